"""An experiment grows, and notices the changes of code that bear on it."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import hybridsel

SELECTOR = {"name": "random", "rows": {"per_dataset": {"wine": 30}}}
BASE = {
    "dataset": "wine",
    "selector": SELECTOR,
    "network": "knn",
    "evaluation": {"folds": 3, "repeats": 1},
}
MINE = """
from sklearn.base import BaseEstimator
from my_step import STEP

class Thin(BaseEstimator):
    def fit_resample(self, X, y):
        return X[::STEP], y[::STEP]
"""


def trial_files():
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("out/cells").iterdir()
    }


def table(folder, name):
    frame = pd.read_csv(Path(folder, name))
    return frame.drop(columns=frame.filter(like="seconds").columns)


def test_more_sets_repeats_and_values_leave_old_trials_alone_and_give_a_fresh_runs_tables():
    hybridsel.run(BASE, output="out")
    before = trial_files()
    grown = {
        "dataset": ["heart", "wine"],
        "selector": {
            "name": "random",
            "rows": {"per_dataset": {"wine": 30, "heart": 40}},
            "label": "few",
        },
        "network": {"name": "knn", "n_neighbors": {"sweep": [1, 3]}},
        "evaluation": {"folds": 3, "repeats": 2, "metric": "auc"},
    }
    hybridsel.run(grown, output="out")
    hybridsel.run(grown, output="fresh")
    assert trial_files().items() >= before.items()
    assert len(trial_files()) == 8 * len(before)
    for name in ("folds.csv", "summary.csv"):
        pd.testing.assert_frame_equal(table("out", name), table("fresh", name))


def test_a_removed_method_needs_no_overwrite_and_comes_back_for_free():
    hybridsel.run(BASE | {"network": ["knn", "tree"]}, output="out")
    before = trial_files()
    assert hybridsel.run(BASE, output="out").summary["network"].tolist() == ["knn"]
    hybridsel.run(BASE | {"network": "tree"}, output="out")
    assert trial_files() == before


def test_a_glob_lists_its_files(csv, mixed):
    for name in "ba":
        csv(mixed.sample(90, random_state=ord(name)), name=f"{name}.csv")
    assert hybridsel.run({"dataset": "*.csv", "network": "knn"}).summary["dataset"].tolist() == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("reuse", [False, True])
def test_an_edit_is_named_and_affects_only_the_trials_that_depend_on_it(reuse, caplog, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(step):
        Path("my_selector.py").write_text(MINE)
        Path("my_step.py").write_text(step)
        for name in ("my_selector", "my_step"):
            sys.modules.pop(name, None)
        config = BASE | {"selector": ["enn", {"class": "my_selector.Thin"}], "controls": False}
        return hybridsel.run(config, output="out", allow_import=True, reuse=reuse)

    first, before = run("STEP = 2").summary, trial_files()
    run('"""Every other row."""\r\nSTEP = (2)  # why\r\n')
    assert trial_files() == before
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []
    after = run("STEP = 3").summary
    assert "the code of my_step. The 3 trials" in caplog.text
    assert len(trial_files()) == (6 if reuse else 9)
    assert (after["rows_kept"] == first["rows_kept"]).tolist() == [True, reuse]
    recorded = json.loads(Path("out/run.json").read_text())["reused"]
    changed = ["the classes and variables of my_selector", "the code of my_step"]
    assert recorded == ([{"cells": 3, "changed": changed}] if reuse else [])


def test_a_damaged_trial_of_older_code_is_computed_again_in_spite_of_reuse(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    config = BASE | {"selector": {"class": "my_selector.Thin"}, "controls": False}
    Path("my_selector.py").write_text(MINE)
    for step in (2, 3):
        for path in sorted(Path("out/cells").glob("*.npz"))[:1]:
            path.write_bytes(b"cut short")
        Path("my_step.py").write_text(f"STEP = {step}")
        for name in ("my_selector", "my_step"):
            sys.modules.pop(name, None)
        results = hybridsel.run(config, output="out", allow_import=True, reuse=True)
    assert sorted(results.folds["rows_kept"] > 50) == [False, True, True]


@pytest.fixture
def rows_kept(monkeypatch):
    """Run a selector that lies beside its config, as a new process would or as the same one."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("sub").mkdir()
    config = BASE | {"selector": {"class": "my_selector.Thin"}, "controls": False}
    Path("sub/c.yaml").write_text(json.dumps(config))

    def run(selector, step, is_new_process=True):
        Path("sub/my_selector.py").write_text(selector)
        Path("sub/my_step.py").write_text(f"STEP = {step}")
        for name in ("my_selector", "my_step") if is_new_process else ():
            sys.modules.pop(name, None)
        results = hybridsel.run("sub/c.yaml", output="out", allow_import=True)
        return round(results.summary["rows_kept"].item(), -1)

    return run


def test_a_file_that_is_imported_inside_a_function_is_found_and_counts(rows_kept):
    late = MINE.replace("from my_step import STEP", "")
    late = late.replace("return", "from my_step import STEP; return")
    assert [rows_kept(late, 2), rows_kept(late, 4)] == [60, 30]


def test_trials_of_a_module_that_was_not_reloaded_are_not_served_for_its_new_text(rows_kept):
    assert rows_kept(MINE, 2) == rows_kept(MINE, 4, is_new_process=False) == 60
    assert rows_kept(MINE, 4) == 30


def test_names_that_clash_are_numbered_until_none_does():
    sets = [{"source": "wine", "name": "a"}, {"source": "labor", "name": "a (2)"}]
    results = hybridsel.run(
        {"dataset": [*sets, {"source": "heart", "name": "a"}], "network": "knn"}
    )
    assert results.summary["dataset"].tolist() == ["a", "a (2)", "a (3)"]
