"""What users stored with a released version must keep opening. Never regenerate these files."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel.data.sources import read_new_rows
from hybridsel.experiment.folder import Folder
from hybridsel.pipeline.storage.migrations import FOLDER_FORMAT, MODEL_FORMAT

STORED = Path(__file__).parents[1] / "stored"


def each_stored(*patterns):
    paths = sorted(path for pattern in patterns for path in STORED.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def test_there_are_samples_of_every_format():
    for pattern, newest in (
        ("mlp.model", MODEL_FORMAT),
        ("results", FOLDER_FORMAT),
        ("verdict.json", FOLDER_FORMAT),
    ):
        found = {path.parent.name for path in STORED.glob(f"*/{pattern}")}
        assert found == {f"format-{number}" for number in range(1, newest + 1)}


@each_stored("*.model", "learners/*.model")
def test_a_stored_model_predicts_as_it_did(path):
    expected = pd.read_csv(path.with_name("probabilities.csv")).query("model == @path.stem")
    found = hybridsel.load(path).predict_proba(path.with_name("rows.csv"))
    np.testing.assert_allclose(found, expected.drop(columns="model"), atol=1e-4)
    with zipfile.ZipFile(path) as archive:
        assert not any(b"|O" in archive.read(name)[:80] for name in archive.namelist())  # pickle


@each_stored("regression")
def test_stored_regression_models_and_results_give_the_same_values(path):
    expected = pd.read_csv(path / "predictions.csv")
    for name in ("mlp", "boosting", "knn", "tree"):
        found = hybridsel.load(path / f"{name}.model").predict(path / "rows.csv")
        np.testing.assert_allclose(found, expected[name], atol=1e-3, rtol=0)
    results, folds = (
        Folder(path / "results").read_results(),
        pd.read_csv(path / "results/folds.csv"),
    )
    assert results.task == "regression"
    (result,) = results.pipelines
    rescored = [
        result.truth.measures(trial.answers(result.truth))["r2"] for trial in result.finished
    ]
    np.testing.assert_allclose(rescored, folds["r2"], rtol=1e-6)


@each_stored("notations")
def test_a_stored_model_reads_new_rows_by_the_rules_of_its_format(path):
    """The rows have percentages, offsets, two-digit years, months, currencies, times and codes."""
    model, rows = hybridsel.load(path / "knn.model"), path / "rows.csv"
    values = pd.read_csv(path / "values.csv")
    hybridsel.save(model, "again.model")
    for each in (model, hybridsel.load("again.model")):
        X = read_new_rows(rows, each.columns, missing=each.missing)
        np.testing.assert_allclose(X, values, rtol=1e-12)
        expected = pd.read_csv(path / "probabilities.csv")
        np.testing.assert_allclose(each.predict_proba(rows), expected, atol=1e-4)


def test_a_model_of_format_1_ignores_percent_signs():
    model = hybridsel.load(STORED / "format-1/mlp.model")
    rows = pd.read_csv(STORED / "format-1/rows.csv")
    signed = rows.assign(height=rows["height"].map("{}%".format, na_action="ignore"))
    np.testing.assert_array_equal(model.predict_proba(signed), model.predict_proba(rows))


@each_stored("results")
def test_a_stored_results_folder_opens_whole(path, command):
    results, expected = Folder(path).read_results(), pd.read_csv(path / "folds.csv")
    numbers = expected.select_dtypes("number").columns
    pd.testing.assert_frame_equal(results.folds[numbers], expected[numbers], check_dtype=False)
    shutil.copytree(path, "copy")
    command("report", "copy")
    assert "Kept rows" in Path("copy/report.html").read_text()


@each_stored("verdict.json")
def test_shrink_knows_a_stored_verdict_as_its_own_and_keeps_its_keys(path, command):
    Path("small").mkdir()
    shutil.copy(path, "small")
    quick = ("--rows", 60, "--selector", "random", "--network", "tree")
    command("shrink", "wine", *quick, "--output", "small", "--overwrite")
    stored, new = (json.loads(each.read_text()) for each in (path, Path("small/verdict.json")))
    assert new["rows_kept"] == 60
    assert stored.keys() - new.keys() <= {"untested_rows"}  # the changelog says that it went
