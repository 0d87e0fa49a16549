"""The real clients against a loopback server."""

import hashlib
import json
import logging
import shutil
import socket
import ssl
import subprocess
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from click.testing import CliRunner

import hybridsel
from hybridsel import InputError, load_dataset
from hybridsel.cli.fetch import fetch
from hybridsel.data import catalog, limits
from hybridsel.data.remote import cache, servers
from tests.data.samples import as_arff, as_csv, names, patients
from tests.data.server import Server

FRAME = patients()
LEVELS = 1200
SOURCES = ["openml:9001", "uci:9001"]


@pytest.fixture(autouse=True)
def sample_sets(server):
    server.add_openml(9001, "patients", as_arff(FRAME), default_target_attribute="outcome")
    server.add_uci(9001, as_csv(FRAME), {"outcome": "Target"})


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Skip the pauses between retries, and return the list of their lengths in seconds."""
    taken = []
    monkeypatch.setattr("time.sleep", taken.append)
    return taken


def test_a_download_is_written_in_the_cache_folder_itself():
    """On Windows, a file keeps the access rights of the folder in which it was created."""
    during = []
    download, _ = cache.fetch("uci:9001", lambda *_: during.extend(cache.folder().glob("uci/*")))
    assert {path.suffix for path in during} == {".partial"}
    assert {path.name for path in download.path.parent.iterdir()} == {
        download.path.name,
        "9001.json",
    }


def bundled(name):
    return pd.read_csv(catalog.entries()[name].path)


def cached_files():
    return {path: path.is_file() and path.read_bytes() for path in cache.folder().glob("*/**/*")}


@pytest.mark.parametrize("source", [*SOURCES, "openml:patients"])
def test_a_download_equals_the_file_and_is_cached(source, server, save):
    data = load_dataset(source)
    assert data.digest == load_dataset(save(as_csv(FRAME))).digest
    assert data.name == source
    server.requests.clear()
    assert load_dataset(source).origin == data.origin
    assert server.requests == []


def test_origin():
    origin = load_dataset("openml:patients").origin
    assert (origin["source"], origin["id"], origin["version"]) == ("openml:patients", "9001", "3")
    assert origin["sha256"] == hashlib.sha256(as_arff(FRAME).encode()).hexdigest()


def test_the_openml_package_is_left_as_it_was():
    import openml

    def state():
        return (
            openml.config.get_config_as_dict(),
            logging.root.handlers[:],
            requests.Session.request,
        )

    before = state()
    load_dataset("openml:9001")
    with pytest.raises(InputError):
        load_dataset("openml:404")
    assert state() == before


def test_requests_is_not_patched_during_a_download(server, monkeypatch):
    original, during = requests.Session.request, []

    class Log(list):
        def append(self, path):
            during.append(requests.Session.request)

    monkeypatch.setattr(server, "requests", Log())
    load_dataset("openml:9001")
    assert during == [original, original]


def test_a_call_that_timed_out_makes_no_request_when_the_reply_comes_after_all(monkeypatch):
    """By then, the openml package has the user's own server and key again."""
    monkeypatch.setattr(servers, "TIMEOUT", 0.5)
    with Server() as server:
        server.add_openml(9001, "patients", as_arff(FRAME))
        server.faults["description"] = ["late"]
        monkeypatch.setenv("HYBRIDSEL_OPENML_URL", server.url)
        monkeypatch.setattr("openml.config.server", servers.address("openml"))
        earlier = set(threading.enumerate())
        with pytest.raises(InputError, match="no answer within"):
            load_dataset("openml:patients")  # a search for the name, and then the description
        abandoned = set(threading.enumerate()) - earlier
        server.released.set()
        for thread in abandoned:
            thread.join(30)
        assert len(server.requests) == 1


def test_the_users_openml_key_is_not_sent(server, monkeypatch):
    monkeypatch.setattr("openml.config.apikey", "example")
    load_dataset("openml:9001")
    assert server.requests == ["/api/v1/xml/data/9001", "/file/9001.arff"]


def test_openml_roles(server):
    roles = {"default_target_attribute": "city", "row_id_attribute": "age"}
    server.add_openml(9002, "other", as_arff(FRAME), ignore_attribute="dose", **roles)
    data = load_dataset("openml:9002")
    assert data.target == "city"
    assert names(data) == ["income", "outcome"]
    assert load_dataset("openml:9002", groups="age").groups is not None


def test_the_catalog_picks_the_target(server):
    frame = bundled("bupa").rename(columns={"class": "selector"})
    roles = {"default_target_attribute": frame.columns[5], "ignore_attribute": "selector"}
    server.add_openml(8, "liver-disorders", as_arff(frame), **roles)
    data = load_dataset("openml:8")
    assert data.digest == load_dataset("bupa").digest
    assert "'selector'" in data.notes[0]


def test_the_catalog_drops_columns(server):
    server.add_openml(59, "ionosphere", as_arff(bundled("ionosphere").assign(a02=0)))
    data = load_dataset("openml:59")
    assert data.digest == load_dataset("ionosphere").digest
    assert "'a02'" in data.notes[-1]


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
    assert names(data) == ["income", "outcome"]
    assert data.categorical[1]
    assert len(data.y) == 39


def test_indicator_targets_become_one(server):
    marks = pd.get_dummies(FRAME["outcome"], prefix="fault", dtype=int)
    server.add_uci(9002, as_csv(FRAME.iloc[:, :3].join(marks)), dict.fromkeys(marks, "Target"))
    data = load_dataset("uci:9002")
    assert data.classes == tuple(marks)
    assert data.X.shape[1] == 3
    assert data.y.tolist() == (FRAME["outcome"] - 1).tolist()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("stage", "fault", "message"),
    [
        ("description", "stall", "no answer within"),
        ("description", "stall midway", "no answer within"),
        ("description", "502", "HTTP status 502"),
        ("description", "html", "not a description"),
        ("file", "stall", "no answer within"),
        ("file", "stall midway", "no answer within"),
        ("file", "502", "HTTP status 502"),
        ("file", "html", "checksum|not a complete table"),
        ("file", "cut", "cut short"),
        ("file", "fewer rows", "checksum|of 40 rows"),
    ],
)
def test_a_fault_gives_one_line_and_spares_the_cache(
    source, stage, fault, message, server, monkeypatch, pauses
):
    digest, before = load_dataset(source).digest, cached_files()
    server.faults[stage] = fault
    monkeypatch.setattr(servers, "TIMEOUT", 0.2 if "stall" in fault else 15)
    with pytest.raises(InputError, match=f"^[^\n]*({message})[^\n]*give its path[^\n]*$"):
        cache.fetch(source, refresh=True)
    assert cached_files() == before
    assert load_dataset(source).digest == digest
    assert pauses == ([] if "stall" in fault or "description" in message else [1, 2, 3, 4])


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
        ("openml:nameless", "no active data set of this name"),
        ("uci:404", "UCI has no such"),
        ("uci:9002", "no CSV file"),
        ("uci:56", "no CSV file. Use the bundled labor"),
        ("uci:108", "no CSV file. Use openml:60"),
        ("uci:wine", "uci:ID"),
        ("openml:a/b", "openml:NAME"),
    ],
)
def test_unknown_sets(source, message, server):
    for number in (9002, 56, 108):
        server.add_uci(number, as_csv(FRAME), data_url=None)
    with pytest.raises(InputError, match=message):
        load_dataset(source)
    assert not cached_files()


def test_a_damaged_cache_is_filled_again():
    digest = load_dataset("uci:9001").digest
    cache.fetch("uci:9001")[0].path.write_text(as_csv(FRAME[:20]), encoding="utf-8")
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


def test_a_cache_of_the_first_release_serves_offline(server):
    content = as_csv(FRAME).encode()
    sha256 = hashlib.sha256(content).hexdigest()
    record = {"server": servers.address("uci"), "sha256": sha256, "id": 7, "title": "Old"}
    record |= {"version": "", "targets": ["city"], "ignored": [], "nominal": [], "missing": []}
    (cache.folder() / "uci").mkdir(parents=True)
    (cache.folder() / "uci" / f"{sha256}.data").write_bytes(content)
    (cache.folder() / "uci" / "7.json").write_text(json.dumps(record))
    assert load_dataset("uci:7").target == "city"
    assert server.requests == []


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("stage", "faults"), [("description", ["502", "cut"]), ("file", ["429", "cut", "html", "502"])]
)
def test_passing_faults_are_tried_again(source, stage, faults, server, pauses):
    server.faults[stage] = list(faults)
    assert len(load_dataset(source).y) == 40
    assert len(pauses) == len(faults)


def test_high_load_is_tried_again(server):
    server.faults["description"] = ["high load"] * 9
    with pytest.raises(InputError, match="it reports 'High server load'"):
        load_dataset("openml:9001")
    assert len(load_dataset("openml:9001").y) == 40


def test_a_private_set(server):
    server.faults["description"] = "private"
    with pytest.raises(InputError, match="is private"):
        load_dataset("openml:9001")


@pytest.mark.parametrize("source", SOURCES)
def test_transfers_are_compressed(source, server):
    server.faults = {"description": "gzip only", "file": "gzip only"}
    assert len(load_dataset(source).y) == 40


@pytest.mark.parametrize("fault", [None, "gzip only"])
def test_a_download_past_the_limit_is_refused(fault, server, monkeypatch, pauses):
    server.faults["file"] = fault
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load_dataset("openml:9001")
    assert not cached_files()
    assert not pauses


@pytest.mark.parametrize("source", ["openml:patients", "uci:9001"])
def test_the_timeout_is_for_silence_and_not_for_slowness(source, server, monkeypatch):
    server.faults = {"description": "slow", "file": "slow"}  # each reply takes 0.64 s
    monkeypatch.setattr(servers, "TIMEOUT", 0.5)
    assert len(load_dataset(source).y) == 40


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_one_certificate_store_serves_every_request(monkeypatch, pauses):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate.pem", "key.pem")
    sources = [*SOURCES, "openml:9002"]
    with Server(tls) as server:
        server.add_openml(9001, "a", as_arff(FRAME), default_target_attribute="outcome")
        server.add_openml(9002, "b", None, FRAME.to_parquet(), default_target_attribute="outcome")
        server.add_uci(9001, as_csv(FRAME), {"outcome": "Target"})
        for service in ("OPENML", "UCI"):
            monkeypatch.setenv(f"HYBRIDSEL_{service}_URL", server.url)
        for source in sources:
            with pytest.raises(InputError, match=r"not trusted.*REQUESTS_CA_BUNDLE"):
                load_dataset(source)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "certificate.pem")
        assert all(len(load_dataset(source).y) == 40 for source in sources)
        assert not pauses


@pytest.mark.parametrize(
    "arff",
    [{}, {"url": ""}, {"url": None}, {"arff": as_arff(FRAME[:20]), "md5_checksum": "0" * 32}],
)
def test_parquet_serves_where_arff_does_not(arff, server):
    parquet = FRAME.astype({"city": "category"}).to_parquet()
    server.add_openml(9002, "new", parquet=parquet, default_target_attribute="outcome", **arff)
    data = load_dataset("openml:9002")
    assert data.digest == load_dataset("openml:9001").digest
    assert data.origin["sha256"] == hashlib.sha256(parquet).hexdigest()


def test_neither_file_serves(server):
    server.add_openml(9002, "new", parquet=FRAME.to_parquet()[:-20])
    with pytest.raises(
        InputError, match=r"for ARFF, HTTP status 404; for Parquet, .* not a complete"
    ):
        load_dataset("openml:9002")
    assert not cached_files()


def test_a_page_is_not_cached_for_a_file_with_no_checksum(server):
    roles = {"default_target_attribute": "outcome", "md5_checksum": None}
    server.add_openml(9002, "unchecked", as_arff(FRAME), **roles)
    server.faults["file"] = ["html"]
    assert len(load_dataset("openml:9002").y) == 40


def test_a_sparse_set(server):
    rows = [f"{{0 {row % 7}.5, 2 yes}}" if row % 2 else "{}" for row in range(21)]
    header = "@relation s\n@attribute a real\n@attribute b real\n@attribute c {no,yes}\n@data"
    fields = {"format": "Sparse_ARFF", "default_target_attribute": "c"}
    server.add_openml(9002, "sparse", "\n".join([header, *rows]), **fields)
    assert load_dataset("openml:9002").y.tolist() == [row % 2 for row in range(21)]


def test_a_deactivated_set_gives_a_warning_each_time(server, caplog, command):
    load_dataset("openml:9001")
    assert not [record for record in caplog.records if record.name == "hybridsel"]
    fields = {"default_target_attribute": "outcome", "status": "deactivated"}
    server.add_openml(9002, "old", as_arff(FRAME), **fields)
    for _ in range(2):
        assert load_dataset("openml:9002").origin["status"] == "deactivated"
    assert caplog.text.count("version 3 of old (id 9002) as deactivated") == 2
    assert "deactivated" in command("fetch", "openml:9002").stderr


@pytest.mark.parametrize("source", ["openml:9002", "uci:9002"])
@pytest.mark.parametrize(("target", "message"), [(None, "names no target"), ("label", "'label'")])
def test_the_last_column_never_stands_in_for_the_target(source, target, message, server):
    server.add_openml(9002, "other", as_arff(FRAME), default_target_attribute=target)
    server.add_uci(9002, as_csv(FRAME), {target: "Target"} if target else {})
    for strict in (True, False):
        with pytest.raises(InputError, match=f"{message}.*`target`: 'age', 'dose'"):
            load_dataset(source, strict=strict)
    assert load_dataset(source, target="outcome").X.shape == (40, 4)


def test_a_set_with_no_target_can_be_predicted(server):
    server.add_openml(9002, "other", as_arff(FRAME))
    model = hybridsel.fit({"dataset": "openml:9001", "network": "knn"})
    assert list(model.predict("openml:9002")) == list(model.predict("openml:9001"))


@pytest.mark.parametrize("source", ["openml:9002", "uci:9002"])
def test_a_column_to_ignore_must_exist(source, server):
    roles = {"default_target_attribute": "outcome", "ignore_attribute": ["dose", "years"]}
    server.add_openml(9002, "other", as_arff(FRAME), **roles)
    server.add_uci(9002, as_csv(FRAME), {"outcome": "Target", "dose": "Other", "years": "ID"})
    with pytest.raises(InputError, match=r"lacks: 'years'.*--no-strict"):
        load_dataset(source)
    data = load_dataset(source, strict=False, drop="age")
    assert names(data) == ["income", "city"]
    assert "'years'" in data.notes[0]


@pytest.mark.parametrize("ignored", ["age,city", '"age","city"', ["age", "city"]])
def test_openmls_ways_to_list_names(ignored, server):
    frame = FRAME.rename(columns={"outcome": "ill, or not"})
    roles = {"default_target_attribute": "ill, or not", "ignore_attribute": ignored}
    server.add_openml(9002, "other", as_arff(frame), **roles)
    assert names(load_dataset("openml:9002")) == ["dose", "income"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[1:], "350 rows instead of 351"),
        (lambda frame: frame.assign(V2=0), "34 features instead of 33.*lacks: 'a02'"),
        (lambda frame: frame.assign(**{"class": np.arange(351) % 3}), "3 classes instead of 2"),
    ],
)
def test_a_catalog_set_must_have_the_catalogs_shape(change, message, server):
    frame = change(bundled("ionosphere"))
    server.add_openml(59, "ionosphere", as_arff(frame), default_target_attribute="class")
    with pytest.raises(InputError, match=f"{message}.*--no-strict") as error:
        load_dataset("openml:59")
    data = load_dataset("openml:59", strict=False)
    assert len(data.y) == len(frame)
    assert "not the catalog's ionosphere" in data.notes[0]
    file = str(error.value).split("use the file ")[1].removesuffix(".")
    assert load_dataset(file, target="class").digest == data.digest


def test_a_wrong_catalog_name_is_harmless_if_the_shape_is_right(server):
    frame = bundled("heart").rename(columns={"class": "disease"})
    server.add_openml(53, "heart", as_arff(frame), default_target_attribute="disease")
    data = load_dataset("openml:53")
    assert data.digest == load_dataset("heart").digest
    assert "lacks: 'class'" in data.notes[0]


def test_a_wrong_catalog_target_does_not_pass_for_the_servers(server):
    frame = bundled("bupa")
    roles = {"default_target_attribute": frame.columns[5], "ignore_attribute": "class"}
    server.add_openml(8, "liver-disorders", as_arff(frame), **roles)
    with pytest.raises(InputError, match=r"classes instead of 2.*lacks: 'selector'"):
        load_dataset("openml:8")
    assert load_dataset("openml:8", target="class", strict=False).target == "class"


def test_the_users_options_do_not_change_the_shape_that_is_checked(server):
    frame = bundled("wine")
    server.add_uci(109, as_csv(frame.assign(empty=None)), {"class": "Target"})
    assert load_dataset("uci:109", drop=frame.columns[0]).X.shape == (178, 12)


def test_copies_that_are_known_to_differ(server):
    spambase, red = bundled("spambase"), bundled("winequality-red")
    server.add_uci(94, as_csv(pd.concat([spambase, spambase[:4]])), {"class": "Target"})
    server.add_uci(186, as_csv(pd.concat([red, red[:100]])), {"class": "Target"})
    assert [len(load_dataset(source).y) for source in ("uci:94", "uci:186")] == [4601, 1699]


def test_indicator_targets_count_as_classes(server):
    features = pd.DataFrame(np.random.default_rng(0).random((1941, 27)).round(2)).add_prefix("x")
    marks = pd.get_dummies(np.arange(1941) % 7, prefix="fault", dtype=int)
    server.add_uci(198, as_csv(features.join(marks)), dict.fromkeys(marks, "Target"))
    assert len(load_dataset("uci:198").classes) == 7


def test_the_table_takes_from_openml_what_uci_lacks(server, command):
    for name in ("labor", "winequality-red"):
        arguments = "--study", "tsea", "--datasets", name, "--source", "uci"
        command("table", *arguments, status=1)
    assert server.requests == ["/api/v1/xml/data/4", "/api/v1/xml/data/40691"]


def test_adults_labels_are_two_classes(server):
    income = np.array(["<=50K", ">50K", "<=50K", "<=50K.", ">50K."])[np.arange(40) % 5]
    server.add_uci(2, as_csv(FRAME.assign(income=income)), {"income": "Target"})
    assert load_dataset("uci:2").classes == ("<=50K", ">50K")


@pytest.mark.parametrize("source", ["openml:9002", "uci:9002"])
def test_declared_types_beat_guesses(source, server):
    rows = np.arange(LEVELS * 3 // 2)
    frame = pd.DataFrame(
        {
            "station_id": np.random.default_rng(0).permutation(rows) % 300,
            "day": np.random.default_rng(1).permutation(rows),
            "product": [f"p{row % LEVELS}" for row in rows],
            "label": rows % 2,
        }
    )
    types = {"station_id": "Integer", "day": "Integer", "product": "Categorical"}
    server.add_openml(9002, "other", as_arff(frame), default_target_attribute="label")
    server.add_uci(9002, as_csv(frame), {"label": "Target"}, types)
    data = load_dataset(source)
    assert names(data) == ["station_id", "day", "product"]
    assert len(data.columns[2].levels) == LEVELS


@pytest.mark.parametrize("source", ["openml:9002", "openml:9003", "uci:9002"])
def test_a_left_out_id_that_repeats_keeps_its_rows_together(source, server):
    frame = FRAME.assign(visit=np.arange(40), batch=np.arange(40) // 2, patient=np.arange(40) // 4)
    other_name = frame.rename(columns={"patient": "who"})
    target = {"default_target_attribute": "outcome"}
    ignored = {"row_id_attribute": "visit", "ignore_attribute": ["batch", "patient"]}
    server.add_openml(9002, "a", as_arff(frame), **ignored, **target)
    ignored = {"row_id_attribute": "who", "ignore_attribute": ["batch", "visit"]}
    server.add_openml(9003, "b", as_arff(other_name), **ignored, **target)
    roles = {"outcome": "Target", "visit": "ID", "who": "ID", "batch": "Other"}
    server.add_uci(9002, as_csv(other_name), roles)
    data = load_dataset(source)
    assert data.groups.tolist() == frame["patient"].tolist()
    assert data.X.shape[1] == 4
    assert "taken as `groups`" in data.notes[-1]
    assert load_dataset(source, groups="none").groups is None
    assert load_dataset(source, categorical=data.groups_column).X.shape[1] == 5
