"""OpenML's tasks and suites, with the real client against a loopback server."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from hybridsel import InputError, load_dataset
from hybridsel.data import catalog
from hybridsel.data.remote import cache, servers
from hybridsel.data.sources import expand_source
from tests.data.samples import as_arff, names, patients

FRAME = patients().assign(row=np.arange(40) + 0.5)


def published_splits(n_rows=40, repeats=2, folds=4):
    splits = {}
    for repeat in range(repeats):
        order = np.random.default_rng(repeat).permutation(n_rows)
        for fold in range(folds):
            test = order[fold::folds]
            splits[repeat, fold] = order[~np.isin(order, test)].tolist(), test.tolist()
    return splits


SPLITS = published_splits()
IN_ORDER = {key: tuple(map(sorted, split)) for key, split in SPLITS.items()}


@pytest.fixture(autouse=True)
def sample_tasks(server, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    server.add_openml(9001, "patients", as_arff(FRAME), default_target_attribute="income")
    server.add_task(31, 9001, "outcome", SPLITS)
    server.add_task(32, 9001, "outcome", {(0, 0): (range(30), range(30, 40))})
    server.add_suite(99, "Some-Tasks", [31, 32])


def file_rows(data):
    """Return each split as rows of the server's file, which the column `row` identifies."""
    rows = data.X[:, names(data).index("row")].astype(int)
    return {
        (s.repeat, s.fold): (rows[s.train].tolist(), rows[s.test].tolist()) for s in data.splits
    }


def test_a_task_has_its_own_target_and_splits():
    data = load_dataset("openml-task:31")
    assert (data.name, data.target, data.split_source) == (
        "openml-task:31",
        "outcome",
        "OpenML task",
    )
    assert names(data) == ["age", "dose", "income", "city", "row"]
    assert file_rows(data) == IN_ORDER
    assert data.origin["id"] == "9001"
    assert data.digest != load_dataset("openml-task:32").digest


@pytest.mark.parametrize("form", ["arff", "parquet"])
def test_row_ids_stay_right_when_rows_are_left_out(form, server):
    frame, gone = FRAME.astype({"outcome": float, "age": float}), {0, 11, 12, 20, 39}
    frame.loc[list(gone), "outcome"] = np.nan
    frame.loc[20] = np.nan
    file = as_arff(frame) if form == "arff" else frame.to_parquet()
    server.add_openml(9001, "patients", **{form: file})
    assert file_rows(load_dataset("openml-task:31")) == {
        key: tuple([row for row in rows if row not in gone] for rows in split)
        for key, split in IN_ORDER.items()
    }


def test_a_task_downloads_its_data_once_and_nothing_else(server):
    load_dataset("openml-task:31")
    files = [path for path in server.requests if not re.search(r"/xml/(task|data)/\d", path)]
    assert files == ["/splits/31.arff", "/file/9001.arff"]


def test_the_catalog_leaves_a_task_as_published(server):
    frame = pd.read_csv(catalog.entries()["ionosphere"].path).assign(a02=0)
    server.add_openml(59, "ionosphere", as_arff(frame))
    server.add_task(57, 59, "class", published_splits(351))
    assert load_dataset("openml-task:57").X.shape == (351, 34)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (3, "type is Learning Curve.*openml:9001"),
        (5, "type is Clustering"),
        (8, "not one of Supervised Classification"),
        (11, "not one of Supervised Classification"),
    ],
)
def test_other_kinds_of_task_are_refused_before_any_download(kind, message, server):
    server.add_task(33, 9001, "income", SPLITS, kind)
    with pytest.raises(InputError, match=f"^openml-task:33: .*{message}"):
        load_dataset("openml-task:33")
    assert all(path.startswith("/api") for path in server.requests)


@pytest.mark.parametrize(
    ("target", "split", "message"),
    [
        ("label", (range(30), range(30, 40)), "target, 'label', is not in its file"),
        ("outcome", (range(30), range(30, 41)), "outside the 40 of its data set"),
        ("outcome", (range(-1, 30), range(30, 39)), "outside the 40 of its data set"),
        ("outcome", (range(40), range(40)), "test on training rows"),
        ("outcome", (range(40), []), "no rows to train or to test on"),
    ],
)
def test_a_task_that_does_not_fit_its_data(target, split, message, server):
    server.add_task(33, 9001, target, {(0, 0): split})
    with pytest.raises(InputError, match=message):
        load_dataset("openml-task:33")


@pytest.mark.parametrize("option", ["groups", "folds", "time"])
def test_a_task_is_not_split_another_way(option):
    with pytest.raises(InputError, match=f"`{option}` cannot apply.*openml:9001"):
        load_dataset("openml-task:31", **{option: "age"})


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("stall", "no answer"),
        ("502", "status 502"),
        ("cut", "cut short"),
        ("html", "not a complete"),
    ],
)
def test_a_fault_in_the_splits_spares_the_cache(fault, message, server, monkeypatch):
    digest = load_dataset("openml-task:31").digest
    server.faults["splits"] = fault
    monkeypatch.setattr(servers, "TIMEOUT", 0.3 if fault == "stall" else 15)
    with pytest.raises(InputError, match=message):
        cache.fetch("openml-task:31", refresh=True)
    assert load_dataset("openml-task:31").digest == digest


@pytest.mark.parametrize("source", ["openml-suite:99", "OpenML-Suite:Some-Tasks"])
def test_a_suite_stands_for_its_tasks(source):
    assert expand_source(source) == ["openml-task:31", "openml-task:32"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("openml-suite:404", "no such suite"),
        ("openml-suite:1", "a study of runs"),
        ("openml-suite:2", "no tasks"),
        ("openml-suite:a/b", "openml-suite:ID"),
    ],
)
def test_unusable_suites(source, message, server):
    server.add_suite(1, "runs", [31], main_entity_type="run")
    server.add_suite(2, "empty", [])
    with pytest.raises(InputError, match=f"^{source}: .*{message}"):
        expand_source(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("openml-task:404", "no such task"),
        ("openml-task:iris", "openml-task:ID"),
        ("openml-suite:99", "several tasks"),
    ],
)
def test_sources_that_are_no_task(source, message):
    with pytest.raises(InputError, match=message):
        load_dataset(source)


def test_a_fetched_suite_serves_offline(server, command):
    lines = command("fetch", "openml-suite:99").stdout.splitlines()
    assert [line.split(": ")[0] for line in lines] == ["openml-task:31", "openml-task:32"]
    assert server.requests.count("/file/9001.arff") == 1
    server.reset()
    first, second = map(load_dataset, expand_source("openml-suite:99"))
    assert file_rows(first) == IN_ORDER
    assert len(second.splits) == 1
    assert server.requests == []


def test_fetch_refreshes_a_suite_and_goes_on_after_a_bad_task(server, command):
    command("fetch", "openml-suite:99")
    server.add_suite(99, "Some-Tasks", [404, 32])
    server.add_task(32, 9001, "outcome", SPLITS)
    result = command("fetch", "--refresh", "openml-suite:99", status=1)
    assert "openml-task:404: OpenML has no such task" in result.stderr
    server.reset()
    assert file_rows(load_dataset("openml-task:32")) == IN_ORDER


def test_damaged_splits_are_downloaded_again():
    load_dataset("openml-task:31")
    path = cache.folder() / "openml-task" / "31.npz"
    path.write_bytes(path.read_bytes()[:-100])
    assert file_rows(load_dataset("openml-task:31")) == IN_ORDER


@pytest.mark.parametrize(
    ("splits", "percentage", "lost_lines", "message"),
    [
        (published_splits(repeats=1), "", 85, "2 of 4 folds"),
        (SPLITS, "", 160, "4 of 8 folds"),
        (SPLITS, "", 5, "ends within a fold"),
        ({(0, 0): (range(30), range(30, 40))}, 25, 5, "ends within a fold"),
    ],
)
def test_splits_that_end_early_are_not_cached(splits, percentage, lost_lines, message, server):
    server.add_task(33, 9001, "outcome", splits, percentage=percentage)
    whole = server.pages["/splits/33.arff"]
    server.pages["/splits/33.arff"] = b"".join(whole.splitlines(keepends=True)[:-lost_lines])
    with pytest.raises(InputError, match=message):
        load_dataset("openml-task:33")
    server.pages["/splits/33.arff"] = whole
    assert len(load_dataset("openml-task:33").splits) == len(splits)


def test_run_scores_a_task_on_its_published_splits(server, command, config):
    wine = pd.read_csv(catalog.entries()["wine"].path).iloc[:, [2, 3, 4, -1]].astype(float)
    wine.loc[[0, 70, 177], "class"] = np.nan
    splits = published_splits(178, repeats=2, folds=3)
    server.add_openml(9002, "wine", as_arff(wine))
    server.add_task(33, 9002, "class", splits)
    network = {"class": "sklearn.naive_bayes.GaussianNB"}  # which scaling does not change
    command("run", config(dataset="openml-task:33", network=network), "--allow-import", "-o", "out")
    folds = pd.read_csv("out/folds.csv")
    expected = []
    for rows in splits.values():
        train, test = (wine.iloc[part].dropna() for part in rows)
        model = GaussianNB().fit(train.iloc[:, :3], train["class"])
        expected.append(100 * model.score(test.iloc[:, :3], test["class"]))
    assert folds["accuracy"].tolist() == pytest.approx(expected)
    assert len(set(expected)) > 3


def test_run_takes_a_fetched_suite_offline(server, command, config):
    command("fetch", "openml-suite:99")
    server.reset()
    command("run", config(dataset="openml-suite:99", network="knn"), "-o", "out")
    folds = pd.read_csv("out/folds.csv")
    assert folds.groupby("dataset")["test_rows"].agg(list).to_dict() == {
        "openml-task:31": [10] * 8,
        "openml-task:32": [10],
    }
    origins = [each["origin"] for each in json.loads(Path("out/run.json").read_text())["datasets"]]
    assert [origin["id"] for origin in origins] == ["9001", "9001"]
    assert server.requests == []
    command("report", "out")
    assert "openml-task:32" in Path("out/report.html").read_text()


def test_shrink_tests_on_a_tasks_folds_and_writes_only_rows_with_a_class(server, command):
    frame = patients(200).assign(row=np.arange(200) + 0.5)
    frame["outcome"] = np.where(frame["age"] > 35, "old", "young")
    frame.loc[[0, 50], "outcome"] = None
    splits = published_splits(200)
    server.add_openml(9002, "patients", as_arff(frame))
    server.add_task(33, 9002, "outcome", splits)
    command("shrink", "openml-task:33", "--rows", 60, "--network", "tree", "-o", "out")
    written, rows = load_dataset("out/data.csv"), pd.read_csv("out/rows.csv")["row"] - 1
    assert len(rows) == 60
    assert set(rows).isdisjoint({0, 50})
    assert written.X[:, names(written).index("row")].tolist() == (rows + 0.5).tolist()
    assert np.array(written.classes)[written.y].tolist() == frame["outcome"][rows].tolist()
    assert "OpenML task" in Path("out/verdict.txt").read_text()
