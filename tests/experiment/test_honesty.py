"""Held-out rows stay held out."""

import logging

import numpy as np
import pandas as pd
import pytest

import hybridsel
from tests.methods import quick_entries

ONE_REPEAT = {"folds": 5, "repeats": 1}


def every_method():
    return [
        {"selector": quick_entries("selector"), "reducer": "none"},
        {"selector": "mfcnn", "reducer": quick_entries("reducer")},
        {"selector": "mfcnn", "reducer": "guided", "order": "features-first"},
        {"network": [*quick_entries("network"), {"name": "mlp", "early_stopping": True}]},
    ]


def check_that_a_test_row_has_no_effect(csv, mixed, grids):
    def trials():
        config = {"dataset": csv(mixed), "pipelines": grids, "evaluation": "holdout"}
        results = hybridsel.run(config)
        if not results.failures.empty:
            raise RuntimeError(results.failures)
        return [result.trials["own"][0] for result in results.pipelines]

    before = trials()
    mixed.loc[before[0].test_rows[0], ["height", "noise", "colour"]] = [1e6, -1e6, "zinc"]
    for old, new in zip(before, trials(), strict=True):
        assert np.array_equal(old.test_rows, new.test_rows)
        assert np.array_equal(old.kept_rows, new.kept_rows)
        assert np.array_equal(old.predictions[1:], new.predictions[1:])
        assert all(np.array_equal(old.curves[name], new.curves[name]) for name in old.curves)
        assert not np.intersect1d(old.kept_rows, old.test_rows).size


def test_a_test_row_has_no_effect_on_what_is_learnt(csv, mixed):
    check_that_a_test_row_has_no_effect(csv, mixed, every_method())


def test_that_check_notices_a_scaler_that_has_seen_the_test_rows(csv, mixed, monkeypatch):
    fit = hybridsel.MLPClassifier.fit

    def fit_on_a_leaked_scale(network, X, y):
        return fit(network, X / mixed["noise"].std(), y)

    monkeypatch.setattr(hybridsel.MLPClassifier, "fit", fit_on_a_leaked_scale)
    with pytest.raises(AssertionError):
        check_that_a_test_row_has_no_effect(csv, mixed, [{}])


def check_that_test_labels_have_no_effect(csv, train, test, new_labels, grids):
    """Relabel the rows of a `test` file, which leaves the split alone, and compare all trials."""

    def trials():
        dataset = {"source": csv(train), "test": csv(test, name="test.csv")}
        results = hybridsel.run({"dataset": dataset, "pipelines": grids})
        if not results.failures.empty:
            raise RuntimeError(results.failures)
        by_kind = (trials for result in results.pipelines for trials in result.trials.values())
        return [trial for trials in by_kind for trial in trials]  # the controls too

    before = trials()
    test["kind"] = new_labels
    after = trials()
    if all(
        old.measures["accuracy"] == new.measures["accuracy"]
        for old, new in zip(before, after, strict=True)
    ):
        raise RuntimeError("The new labels were not read.")
    for old, new in zip(before, after, strict=True):
        assert old.test_rows.tolist() == new.test_rows.tolist()
        assert old.kept_rows.tolist() == new.kept_rows.tolist()
        assert old.columns == new.columns
        np.testing.assert_array_equal(old.predictions, new.predictions)
        np.testing.assert_array_equal(old.scores, new.scores)
        np.testing.assert_equal(old.curves, new.curves)


@pytest.fixture
def train_and_test(mixed):
    """Two tables with a column of many levels, whose encoding is computed from the labels."""
    mixed.insert(0, "town", [f"town {row % 45}" for row in range(len(mixed))])
    return mixed[:140].copy(), mixed[140:].copy()


def test_a_test_rows_label_has_no_effect_on_what_is_learnt(csv, train_and_test):
    train, test = train_and_test
    labels = test["kind"].tolist()
    labels[0] = "hid" if labels[0] == "Na" else "Na"
    check_that_test_labels_have_no_effect(csv, train, test, labels, every_method())


def test_test_labels_that_change_which_class_is_rarer_have_no_effect(csv, train_and_test):
    """The rarer class of the whole table is the positive one, but only for scoring."""
    train, test = train_and_test
    train["kind"] = np.where(train["width"].rank(method="first") > 68, "wide", "narrow")
    test["kind"] = ["narrow"] * 5 + ["wide"] * 35
    labels = ["narrow"] * 35 + ["wide"] * 5
    grids = [*every_method(), {"selector": {"name": "guided", "metric": "f1"}}]
    check_that_test_labels_have_no_effect(csv, train, test, labels, grids)


def test_that_check_notices_weights_that_have_seen_a_test_label(csv, train_and_test, monkeypatch):
    train, test = train_and_test
    fit = hybridsel.MLPClassifier.fit

    def fit_with_leaked_shares(network, X, y):
        sizes = pd.concat([train, test])["kind"].value_counts().sort_index().to_numpy()
        return fit(network, X, y, sample_weight=sizes.mean() / sizes[y])

    monkeypatch.setattr(hybridsel.MLPClassifier, "fit", fit_with_leaked_shares)
    labels = test["kind"].tolist()
    labels[0] = "hid" if labels[0] == "Na" else "Na"
    with pytest.raises(AssertionError):
        check_that_test_labels_have_no_effect(csv, train, test, labels, [{}])


@pytest.mark.slow
def test_noise_scores_at_chance(csv):
    rng = np.random.default_rng(0)
    noise = csv(rng.normal(size=(150, 500)).round(3), rng.permutation(150) % 2)
    results = hybridsel.run(
        {"dataset": noise, "pipelines": every_method(), "evaluation": ONE_REPEAT, "controls": False}
    )
    accuracy = results.summary["accuracy"]
    assert results.failures.empty
    assert accuracy.between(35, 65).all()  # 3.7 standard deviations of a coin's 150 tosses
    assert accuracy.mean() == pytest.approx(50, abs=5)


def test_a_doubled_table_scores_as_the_plain_one(csv):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)), rng.integers(2, size=200)
    sources = [csv(X, y), csv(np.vstack([X, X]), np.tile(y, 2), "doubled.csv")]
    plain, doubled = hybridsel.run({"dataset": sources, "network": "knn"}).summary["accuracy"]
    assert doubled == pytest.approx(plain, abs=1)


def test_rows_that_repeat_by_nature_are_split_plainly(csv, caplog):
    rng = np.random.default_rng(0)
    X = rng.choice(["a", "b"], size=(400, 2))
    y = (X[:, 0] == X[:, 1]) ^ (rng.random(400) < 0.15)
    with caplog.at_level(logging.WARNING):
        assert hybridsel.run({"dataset": csv(X, y)}).summary["accuracy"][0] > 80
    assert "split like any others" in caplog.text


@pytest.mark.parametrize("protocol", ["cv", "holdout"])
def test_a_group_stays_on_one_side(csv, protocol):
    rng = np.random.default_rng(0)
    patients = rng.integers(60, size=400)
    frame = pd.DataFrame(rng.normal(size=(60, 5))[patients] + rng.normal(0, 0.01, (400, 5)))
    source = csv(frame.assign(patient=[f"p{n}" for n in patients]), patients % 2)
    dataset = {"source": source, "groups": "patient"}
    results = hybridsel.run({"dataset": dataset, "network": "knn", "evaluation": protocol})
    for trial in results.pipelines[0].finished:
        assert not set(patients[trial.test_rows]) & set(patients[trial.kept_rows])
    assert results.summary["accuracy"][0] < 80


def test_no_fold_is_empty_however_uneven_the_groups(csv):
    sites = np.repeat(list("abcde"), [200, 3, 3, 2, 2])
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=210), "site": sites})
    dataset = {"source": csv(frame, np.arange(210) % 2), "groups": "site"}
    results = hybridsel.run({"dataset": dataset, "evaluation": ONE_REPEAT})
    assert sorted(results.folds["test_rows"]) == [2, 2, 3, 3, 200]
    trials, y = results.pipelines[0].finished, np.arange(210) % 2
    right = sum((trial.predictions == y[trial.test_rows]).sum() for trial in trials)
    assert results.summary["accuracy"][0] == pytest.approx(100 * right / 210)


def test_the_paper_protocol_tests_on_the_rest_and_says_so(command, config):
    path = config(dataset="pima", selector="mfcnn", evaluation="paper")
    assert "Optimistic" in command("run", path, "-o", "out").stdout
    for name in ("folds.csv", "summary.csv"):
        assert pd.read_csv(f"out/{name}")["protocol"].tolist() == ["paper (optimistic)"]
    row = pd.read_csv("out/folds.csv").iloc[0]
    assert row["rows_kept"] + row["test_rows"] == row["train_rows"] == 768
    assert row[["accuracy_full", "accuracy_random"]].isna().all()
