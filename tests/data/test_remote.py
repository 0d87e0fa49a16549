"""The real clients against a loopback server."""

import hashlib
import json
import logging
import socket
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from hybridsel import InputError, load_dataset
from hybridsel.cli.fetch import fetch
from hybridsel.data import catalog
from hybridsel.data.remote import cache, servers
from tests.data.samples import as_arff, as_csv, names, patients

FRAME = patients()
SOURCES = ["openml:9001", "uci:9001"]


@pytest.fixture(autouse=True)
def sample_sets(server):
    server.add_openml(9001, "patients", as_arff(FRAME), default_target_attribute="outcome")
    server.add_uci(9001, as_csv(FRAME), {"outcome": "Target"})


def bundled(name):
    return pd.read_csv(catalog.entries()[name].path)


def cached_files():
    return {path: path.is_file() and path.read_bytes() for path in cache.folder().glob("*/**/*")}


@pytest.mark.parametrize("source", [*SOURCES, "openml:patients"])
def test_a_download_equals_the_file_and_is_cached(source, server, save):
    data = load_dataset(source)
    assert data.digest == load_dataset(save(as_csv(FRAME))).digest and data.name == source
    server.requests.clear()
    assert load_dataset(source).origin == data.origin and server.requests == []


def test_origin():
    origin = load_dataset("openml:patients").origin
    assert (origin["source"], origin["id"], origin["version"]) == ("openml:patients", "9001", "3")
    assert origin["sha256"] == hashlib.sha256(as_arff(FRAME).encode()).hexdigest()


def test_the_openml_package_is_left_as_it_was():
    import openml

    before = openml.config.get_config_as_dict(), list(logging.root.handlers)
    load_dataset("openml:9001")
    assert (openml.config.get_config_as_dict(), logging.root.handlers) == before


def test_openml_roles(server):
    roles = {"default_target_attribute": "city", "row_id_attribute": "age"}
    server.add_openml(9002, "other", as_arff(FRAME), ignore_attribute="dose", **roles)
    data = load_dataset("openml:9002")
    assert data.target == "city" and names(data) == ["income", "outcome"]
    assert load_dataset("openml:9002", groups="age").groups is not None


def test_the_catalog_picks_the_target(server):
    frame = bundled("bupa").rename(columns={"class": "selector"})
    roles = {"default_target_attribute": frame.columns[5], "ignore_attribute": "selector"}
    server.add_openml(8, "liver-disorders", as_arff(frame), **roles)
    data = load_dataset("openml:8")
    assert data.digest == load_dataset("bupa").digest and "'selector'" in data.notes[0]


def test_the_catalog_drops_columns(server):
    server.add_openml(59, "ionosphere", as_arff(bundled("ionosphere").assign(a02=0)))
    data = load_dataset("openml:59")
    assert data.digest == load_dataset("ionosphere").digest and "'a02'" in data.notes[0]


def test_the_table_can_take_its_sets_from_openml(server, command):
    server.add_openml(187, "wine", as_arff(bundled("wine")), default_target_attribute="class")
    for source in ("openml", "bundled"):
        command("table", "--datasets", "wine", "--repeats", 1, "--source", source, "-o", source)
    record = json.loads(Path("openml/heldout/run.json").read_text())
    assert record["datasets"][0]["origin"].keys() >= {"id", "version", "sha256"}
    ours, theirs = (Path(source, "table2-heldout.csv") for source in ("bundled", "openml"))
    assert ours.read_text() == theirs.read_text()


def test_uci_roles(server):
    roles = {"age": "ID", "dose": "Target", "city": "Target"}
    server.add_uci(
        9002,
        as_csv(FRAME, na_rep="NaN"),
        roles,
        {"outcome": "Categorical"},
        missing_values_symbol="NaN",
    )
    with pytest.raises(InputError, match="several targets"):
        load_dataset("uci:9002")
    data = load_dataset("uci:9002", target="city")
    assert names(data) == ["income", "outcome"] and data.categorical[1] and len(data.y) == 39


def test_indicator_targets_become_one(server):
    marks = pd.get_dummies(FRAME["outcome"], prefix="fault", dtype=int)
    server.add_uci(198, as_csv(FRAME.iloc[:, :3].join(marks)), dict.fromkeys(marks, "Target"))
    data = load_dataset("uci:198")
    assert data.classes == tuple(marks) and data.X.shape[1] == 3
    assert data.y.tolist() == (FRAME["outcome"] - 1).tolist()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("stage", "fault", "message"),
    [
        ("description", "stall", "no answer within"),
        ("description", "502", "HTTP status 502"),
        ("description", "html", "not a description"),
        ("file", "stall", "no answer within"),
        ("file", "502", "HTTP status 502"),
        ("file", "html", "checksum|not a whole table"),
        ("file", "cut", "cut short"),
        ("file", "fewer rows", "checksum|of 40 rows"),
    ],
)
def test_a_fault_gives_one_line_and_spares_the_cache(
    source, stage, fault, message, server, monkeypatch
):
    digest, before = load_dataset(source).digest, cached_files()
    server.faults[stage] = fault
    monkeypatch.setattr(servers, "TIMEOUT", 0.4 if fault == "stall" else 15)
    with pytest.raises(InputError, match=f"^[^\n]*({message})[^\n]*give its path[^\n]*$"):
        cache.fetch(source, refresh=True)
    assert cached_files() == before and load_dataset(source).digest == digest


@pytest.mark.parametrize("source", SOURCES)
def test_a_refused_connection(source, monkeypatch):
    digest = load_dataset(source).digest
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for service in ("OPENML", "UCI"):
            monkeypatch.setenv(
                f"HYBRIDSEL_{service}_URL", f"http://127.0.0.1:{closed.getsockname()[1]}"
            )
        assert load_dataset(source).digest == digest
        with pytest.raises(InputError, match="failed: Connection refused"):
            load_dataset(source + "0")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("openml:404", "OpenML has no such"),
        ("openml:nameless", "OpenML has no such"),
        ("uci:404", "UCI has no such"),
        ("uci:9002", "no CSV file"),
        ("uci:wine", "uci:ID"),
        ("openml:a/b", "openml:NAME"),
    ],
)
def test_unknown_sets(source, message, server):
    server.add_uci(9002, as_csv(FRAME), data_url=None)
    with pytest.raises(InputError, match=message):
        load_dataset(source)
    assert not cached_files()


def test_a_damaged_cache_is_filled_again():
    digest = load_dataset("uci:9001").digest
    cache.fetch("uci:9001").path.write_text(as_csv(FRAME[:20]), encoding="utf-8")
    assert load_dataset("uci:9001").digest == digest


def test_a_cache_that_cannot_be_written(monkeypatch, save):
    monkeypatch.setenv("HYBRIDSEL_CACHE", str(save("a file")))
    with pytest.raises(InputError, match="HYBRIDSEL_CACHE"):
        load_dataset("uci:9001")


def test_fetch_goes_on_after_a_failure(server):
    result = CliRunner().invoke(fetch, ["uci:404", "wine", *SOURCES])
    assert str(result.exception) == "uci:404: UCI has no such data set."
    assert [line.split(": ")[0] for line in result.stdout.splitlines()] == ["wine", *SOURCES]
    server.faults["description"] = "502"
    assert all(len(load_dataset(source).y) == 40 for source in SOURCES)
