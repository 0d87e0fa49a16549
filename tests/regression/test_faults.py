"""Proof that the guards can fail: each fault, put into a copy of the package, turns a test red."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REGRESSION = "tests/regression/test_accuracy.py::test_figures_are_as_recorded[slice]"
LEAK = "tests/experiment/test_honesty.py::test_a_test_row_has_no_effect_on_what_is_learnt[plain]"
FAULTS = {
    "a gradient with the wrong sign": (
        "networks/engine/activations.py",
        {"value * (1.0 - value)": "value * (value - 1.0)"},
        REGRESSION,
    ),
    "a selector that skips level 2": (
        "selection/neighbours/mfcnn.py",
        {"if self.levels == 1 else": "if True else"},
        REGRESSION,
    ),
    "a scaler fitted on test rows": (
        "pipeline/fitting.py",
        {
            "self.rows = rows": "self.rows, self.all_rows = rows, dataset.X",
            "encoder = sample.encoder(self._encoding, pipeline.network.scale)": (
                "encoder = Encoder.fit(impute(self.all_rows, self._fillers), sample.categorical)"
            ),
        },
        LEAK,
    ),
}


@pytest.mark.parametrize(("module", "edits", "test"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_caught(module, edits, test, tmp_path):
    for folder in ("hybridsel", "tests"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", ".")
    source = Path("hybridsel", module).read_text()
    for right, wrong in edits.items():
        assert source.count(right) == 1, f"{module} has changed: move this fault."
        source = source.replace(right, wrong)
    Path("hybridsel", module).write_text(source)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=line", test],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "1 failed" in result.stdout
    assert (
        "assert" in result.stdout and "Failed on" not in result.stdout
    )  # a wrong figure, no crash
