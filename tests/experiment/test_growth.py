"""An experiment grows, and notices the changes of code that bear on it."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import hybridsel
from hybridsel._core.loaded_code import LoadedCode
from hybridsel._core.module_text import syntax_digest
from hybridsel.config.settings import load_config
from hybridsel.experiment.provenance import provenance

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


def cell_files():
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("out/cells").iterdir()
    }


def table(folder, name):
    frame = pd.read_csv(Path(folder, name))
    return frame.drop(columns=frame.filter(like="seconds").columns)


def test_more_sets_repeats_and_values_leave_old_cells_alone_and_give_a_fresh_runs_tables():
    hybridsel.run(BASE, output="out")
    before = cell_files()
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
    assert cell_files().items() >= before.items() and len(cell_files()) == 8 * len(before)
    for name in ("folds.csv", "summary.csv"):
        pd.testing.assert_frame_equal(table("out", name), table("fresh", name))


def test_a_removed_method_needs_no_overwrite_and_comes_back_for_free():
    hybridsel.run(BASE | {"network": ["knn", "tree"]}, output="out")
    before = cell_files()
    assert hybridsel.run(BASE, output="out").summary["network"].tolist() == ["knn"]
    hybridsel.run(BASE | {"network": "tree"}, output="out")
    assert cell_files() == before


def test_a_glob_lists_its_files(csv, mixed):
    for name in "ba":
        csv(mixed.sample(90, random_state=ord(name)), name=f"{name}.csv")
    assert hybridsel.run({"dataset": "*.csv", "network": "knn"}).summary["dataset"].tolist() == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("reuse", [False, True])
def test_an_edit_is_named_and_affects_only_the_cells_that_depend_on_it(reuse, caplog, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(step):
        Path("my_selector.py").write_text(MINE)
        Path("my_step.py").write_text(step)
        for name in ("my_selector", "my_step"):
            sys.modules.pop(name, None)
        config = BASE | {"selector": ["enn", {"class": "my_selector.Thin"}], "controls": False}
        return hybridsel.run(config, output="out", allow_import=True, reuse=reuse)

    first, before = run("STEP = 2").summary, cell_files()
    run('"""Every other row."""\r\nSTEP = (2)  # why\r\n')
    assert cell_files() == before and "Changed" not in caplog.text
    after = run("STEP = 3").summary
    assert "the code of my_step. The 3 cells" in caplog.text
    assert len(cell_files()) == (6 if reuse else 9)
    assert (after["rows_kept"] == first["rows_kept"]).tolist() == [True, reuse]
    recorded = json.loads(Path("out/run.json").read_text())["reused"]
    changed = ["the code of class my_selector.Thin", "the code of my_step"]
    assert recorded == ([{"cells": 3, "changed": changed}] if reuse else [])


def test_a_damaged_cell_of_older_code_is_computed_again_in_spite_of_reuse(monkeypatch):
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


def test_a_cell_depends_on_its_own_methods_and_libraries_alone():
    config = BASE | {"selector": "enn", "network": {"class": "lightgbm.LGBMClassifier"}}
    found = provenance(load_config(config, allow_import=True).all_pipelines()[0])
    assert {"lightgbm", "numpy", "hybridsel.selection.neighbours.nearest"} <= found.keys()
    assert not any("anteda" in name or "report" in name for name in found)
    assert found["python"].count(".") == 1
    assert "lightgbm" in hybridsel.run(config, allow_import=True).record["versions"]


def test_digests_see_code_and_not_comments():
    assert syntax_digest(b"def f():\n  'a'\n  return 1") == syntax_digest(b"def f(): return 1 # b")
    assert syntax_digest(b"x = 1") != syntax_digest(b"x = 2")

    def digest_of(text):
        names = {"__name__": "__main__"}
        exec(text + "\nclass C:\n  def fit(self): return helper()", names)
        return LoadedCode(names["C"]).digest

    first = digest_of("def helper(): return 1")
    assert first == digest_of("# a comment\n\ndef helper(): return 1")
    assert first != digest_of("def helper(): return 2")


SCRIPT = """
import functools
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
SIZES, BY_NAME, ARRAY, X = [11], {"k": 12}, np.array([13]), 19
def made(k): return lambda: k
enclosing = made(14)
@functools.cache
def remembered(): return 15
class C(TransformerMixin, BaseEstimator):
    @staticmethod
    def static(): return 16
    @property
    def size(self): return 17
    def transform(self, rows): return 18
    def fit(self):
        if self.X in {"a", "b"}:
            return SIZES, BY_NAME, ARRAY, enclosing(), remembered()
"""


def script_digest(text):
    names = {"__name__": "__main__"}
    exec(text, names)
    return LoadedCode(names["C"]).digest


@pytest.mark.parametrize("number", range(11, 19))
def test_a_scripts_class_counts_by_all_that_it_uses(number):
    assert script_digest(SCRIPT) != script_digest(SCRIPT.replace(str(number), "0"))


def test_a_scripts_class_does_not_count_by_its_prose_or_by_what_it_does_not_use():
    edited = SCRIPT.replace("19", "0").replace("fit(self):", "fit(self):\n        'Why.'\n")
    assert script_digest(SCRIPT) == script_digest(edited.replace("enclosing(),", "enclosing(\n),"))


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


def test_cells_of_a_module_that_was_not_reloaded_are_not_served_for_its_new_text(rows_kept):
    assert rows_kept(MINE, 2) == rows_kept(MINE, 4, is_new_process=False) == 60
    assert rows_kept(MINE, 4) == 30


def test_a_users_class_depends_on_those_of_ours_that_it_uses():
    class Mine(hybridsel.ENN):
        pass

    found = provenance(load_config(BASE | {"selector": Mine}).all_pipelines()[0])
    assert "hybridsel.selection.neighbours.editing" in found


def test_names_that_clash_are_numbered_until_none_does():
    sets = [{"source": "wine", "name": "a"}, {"source": "labor", "name": "a (2)"}]
    results = hybridsel.run(
        {"dataset": [*sets, {"source": "heart", "name": "a"}], "network": "knn"}
    )
    assert results.summary["dataset"].tolist() == ["a", "a (2)", "a (3)"]


def test_what_a_module_keeps_between_fits_is_no_edit(rows_kept):
    counting = MINE.replace("return", "SEEN[len(SEEN)] = 1; return") + "SEEN = {}"
    rows_kept(counting, 2)
    before = cell_files()
    rows_kept(counting, 2, is_new_process=False)
    assert cell_files() == before
