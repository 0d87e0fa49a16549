"""Running a grid: its tables, its controls and its failures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

import hybridsel
from hybridsel.evaluation.metrics import metrics_of
from hybridsel.experiment.folder import Folder

GRID = {
    "dataset": ["wine", "breast"],
    "selector": ["mfcnn", {"name": "random", "rows": 0.3}],
    "reducer": ["none", {"name": "anteda", "features": 2, "max_iter": 10}],
    "network": ["mlp", "nfn"],
    "evaluation": {"folds": 3, "repeats": 1},
}


def numbers(results):
    return results.folds.drop(columns=results.folds.filter(like="seconds").columns)


def test_the_number_of_jobs_and_the_rest_of_the_grid_change_nothing():
    whole = numbers(hybridsel.run(GRID, jobs=1))
    pd.testing.assert_frame_equal(numbers(hybridsel.run(GRID, jobs=3)), whole)
    part = numbers(hybridsel.run(GRID | {"network": "nfn", "dataset": "breast"}))
    expected = whole.query("network == 'nfn' and dataset == 'breast'").reset_index(drop=True)
    pd.testing.assert_frame_equal(part, expected)
    assert not numbers(hybridsel.run(GRID | {"seed": 1})).equals(whole)


@pytest.mark.parametrize("order", ["rows-first", "features-first"])
def test_controls_see_the_same_folds_and_as_many_rows(order):
    results = hybridsel.run(GRID | {"order": order})
    for line in results.pipelines:
        for own, full, random in zip(*map(line.trials.get, ("own", "full", "random")), strict=True):
            assert own.test_rows.tolist() == full.test_rows.tolist() == random.test_rows.tolist()
            assert len(random.kept_rows) == len(own.kept_rows) < len(full.kept_rows)
            assert random.measures["features_kept"] == own.measures["features_kept"]
            assert full.measures["features_kept"] == full.measures["features"]
    plain = hybridsel.run(GRID | {"selector": "none", "reducer": "none"}).folds
    assert plain["accuracy_random"].isna().all()
    merged = results.folds.merge(plain, on=["dataset", "network", "fold"])
    assert (merged["accuracy_full_x"] == merged["accuracy_y"]).all()


def test_measures_agree_with_the_stored_predictions():
    line = hybridsel.run({"dataset": "lymphography", "selector": "enn"}).pipelines[0]
    for trial in line.finished:
        truth = line.overview.y[trial.test_rows]
        right = pd.Series(100.0 * (trial.predictions == truth))
        assert trial.measures["accuracy"] == pytest.approx(right.mean())
        assert trial.measures["balanced_accuracy"] == pytest.approx(
            right.groupby(truth).mean().mean()
        )


def test_a_data_frame_gives_what_its_file_gives(csv, mixed):
    from_frame, from_file = hybridsel.run({"dataset": [mixed, csv(mixed)]}, output="out").pipelines
    assert from_frame.finished[0].measures["log_loss"] == from_file.finished[0].measures["log_loss"]


def test_filters_report_the_users_columns(csv, mixed):
    reducer = {"name": "mrmr", "features": 2}
    folds = hybridsel.run({"dataset": csv(mixed), "reducer": reducer}).folds
    assert set(folds["features"]) == {5}
    assert folds["columns_kept"].mode()[0] == "height | colour"


def test_a_rare_class_is_named_and_a_column_may_be_empty_in_a_fold(csv, mixed, caplog):
    mixed.loc[:1, "kind"] = "rare"
    mixed.insert(0, "sparse", [1.5, *[np.nan] * 179])
    selectors, network = ["guided", "enn"], {"name": "mlp", "early_stopping": True}
    results = hybridsel.run({"dataset": csv(mixed), "selector": selectors, "network": network})
    assert "'rare' (2)" in caplog.text
    assert "every row of class rare" in caplog.text
    assert len(results.folds) == 20


def test_installed_estimators_get_the_same_folds_and_controls(csv, mixed):
    config = {
        "dataset": csv(mixed),
        "selector": [
            {"class": "imblearn.under_sampling.TomekLinks"},
            {"chain": [{"class": "imblearn.over_sampling.SMOTE"}, "enn"]},
        ],
        "reducer": ["none", {"class": "sklearn.feature_selection.SelectKBest", "k": 4}],
        "network": {"class": "sklearn.svm.LinearSVC", "C": 2},
    }
    results = hybridsel.run(config, allow_import=True)
    assert results.failures.empty
    assert (results.summary[["accuracy", "accuracy_full", "accuracy_random"]] > 80).all(axis=None)
    pd.testing.assert_frame_equal(
        numbers(hybridsel.run(config, allow_import=True)), numbers(results)
    )


def test_a_failed_trial_is_reported_and_stops_no_other(command, config):
    broken = {"class": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 999}
    path = config(dataset="wine", network=[broken, "mlp"])
    result = command("run", path, "-o", "out", "--allow-import", status=1)
    assert "n_neighbors" in result.stderr
    assert "10 trials failed" in result.stderr
    assert pd.read_csv("out/summary.csv")["network"].tolist() == ["mlp"]
    assert "n_neighbors" in Path("out/failures.csv").read_text()
    mended = config(dataset="wine", network=[broken | {"n_neighbors": 3}, "mlp"])
    command("run", mended, "-o", "out", "--allow-import")
    assert not Path("out/failures.csv").exists()


class FirstColumns(BaseEstimator):
    def __init__(self, features=1):
        self.features = features

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X[:, : self.features] if self.features > 1 else X[:, 99]


def test_a_users_reducer_gets_its_features_and_its_error_names_the_line():
    reducer = {"class": FirstColumns, "features": [1, 3]}
    config = {"dataset": "wine", "reducer": reducer, "network": "knn", "evaluation": "holdout"}
    results = hybridsel.run(config)
    assert results.summary["features_kept"].tolist() == [3]
    line = FirstColumns.transform.__code__.co_firstlineno + 1
    assert results.failures["reason"].item().endswith(f"(test_runner.py, line {line})")


def test_a_run_says_that_it_removed_an_outdated_report(command, config):
    path = config(dataset="wine", network="knn")
    assert "removed" not in command("run", path, "-o", "out").stderr
    command("report", "out")
    assert "report.html showed the earlier results" in command("run", path, "-o", "out").stderr


def test_a_pipeline_that_is_its_own_control_fails_once():
    config = {"dataset": "wine", "network": SVC(C=-1), "evaluation": "holdout"}
    assert hybridsel.run(config).failures["cell"].tolist() == ["own"]


def test_every_metric_has_its_columns_and_can_be_had_afterwards(loans):
    config = {"dataset": loans, "selector": {"name": "kmeans", "rows": 0.2}}
    hybridsel.run(config, output="out")
    for name in ("folds.csv", "summary.csv"):
        table = pd.read_csv(f"out/{name}")
        wanted = [
            metric + end
            for metric in metrics_of("classification")
            for end in ("", "_full", "_random")
        ]
        assert table[[*wanted, "accuracy_majority"]].notna().all(axis=None)
    asked = hybridsel.run(config | {"evaluation": {"metric": "auc"}}).summary
    later = Folder("out").read_results().in_metric("auc").summary
    pd.testing.assert_frame_equal(asked.filter(regex="auc|vs_"), later.filter(regex="auc|vs_"))
    assert later["vs_full"][0] == pytest.approx(later["auc"][0] - later["auc_full"][0])
