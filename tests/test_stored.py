"""What users stored with a released version must keep opening. Never regenerate these files."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel.experiment.folder import Folder

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.model")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did(path):
    expected = pd.read_csv(path.with_name("probabilities.csv")).query("model == @path.stem")
    found = hybridsel.load(path).predict_proba(path.with_name("rows.csv"))
    np.testing.assert_allclose(found, expected.drop(columns="model"), atol=1e-4)
    with zipfile.ZipFile(path) as archive:
        assert not any(b"|O" in archive.read(name)[:80] for name in archive.namelist())  # pickle


@pytest.mark.parametrize("path", sorted(STORED.glob("*/results")), ids=lambda p: p.parent.name)
def test_a_stored_results_folder_opens_whole(path, command):
    results, expected = Folder(path).read_results(), pd.read_csv(path / "folds.csv")
    numbers = expected.select_dtypes("number").columns
    pd.testing.assert_frame_equal(results.folds[numbers], expected[numbers], check_dtype=False)
    shutil.copytree(path, "copy")
    command("report", "copy")
    assert "Kept rows" in Path("copy/report.html").read_text()
