"""A stored trial is served only for the code and state that computed it."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.neighbors import KNeighborsClassifier

import hybridsel
from hybridsel._core.files.output_folder import MANIFEST_NAME
from hybridsel.config.settings import load_config
from hybridsel.experiment import provenance

BASE = {"dataset": "wine", "network": "tree", "evaluation": "holdout", "controls": False}
HEAD = """
import argparse, dataclasses, enum, functools, logging, os, sys, typing
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
{setup}

class Head(BaseEstimator):
    def fit_resample(self, X, y):
        kept = np.concatenate([np.flatnonzero(y == label)[{rows}] for label in np.unique(y)])
        return X[kept], y[kept]
"""
SETTINGS = "@dataclasses.dataclass\nclass Settings:\n    k: int = 3\nSETTINGS = Settings()"


def trial_names():
    return {path.name for path in Path("out/cells").iterdir()}


def rows_kept(selector, **options):
    results = hybridsel.run(BASE | {"selector": selector}, output="out", jobs=1, **options)
    assert results.failures.empty
    return results.summary["rows_kept"].item()


def python(*arguments, **environment):
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.fixture
def package_copy():
    """A copy of hybridsel in the current folder, which a script there imports."""
    ignored = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(Path(hybridsel.__file__).parent, "hybridsel", ignore=ignored))


@pytest.fixture
def module(monkeypatch, tmp_path):
    """Write the user's module, and import it as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(setup="", rows=":3"):
        Path("mine.py").write_text(HEAD.format(setup=setup, rows=rows))
        sys.modules.pop("mine", None)
        importlib.invalidate_caches()
        return importlib.import_module("mine")

    yield write
    sys.modules.pop("mine", None)


RUN = f"""
import hybridsel
config = {BASE} | {{"selector": Head()}}
results = hybridsel.run(config, output="out", jobs=1, reuse="reuse" in sys.argv)
print(int(results.summary["rows_kept"].item()))
"""


def test_a_scripts_class_is_computed_again_unless_the_user_vouches_for_it():
    setup = "args = argparse.Namespace(k=int(sys.argv[1]))"
    Path("script.py").write_text(HEAD.format(setup=setup, rows=":args.k") + RUN)
    runs = [python("script.py", *given) for given in (["3"], ["20"], ["5", "reuse"])]
    assert [int(run.stdout) for run in runs] == [9, 60, 60]
    assert "Cannot be checked for changes: __main__.Head" in runs[1].stderr
    (reused,) = json.loads(Path("out/run.json").read_text())["reused"]
    assert "__main__.Head" in reused["changed"][0]


ORDINARY = f"""
{SETTINGS}
from lightgbm import LGBMClassifier
from sklearn.base import TransformerMixin
NAMES, TABLE, LOG = {{"a", "b", "c"}}, pd.DataFrame({{"x": ["u", "v"]}}), logging.getLogger("mine")
Colour = enum.Enum("Colour", "RED BLUE")
class Pair(typing.NamedTuple):
    first: int = 0
@functools.cache
def remembered(): return "a" in {{"a", "b", "c"}}
class Other(TransformerMixin, BaseEstimator):
    size = property(lambda self: 1)
    @functools.cached_property
    def once(self): return 2
    @classmethod
    def made(cls): return super().made()
    def fit(self, X, y, sample_weight=None): return self
    def transform(self, X): return X
"""


@pytest.mark.usefixtures("package_copy")
def test_another_process_resumes_a_module_until_any_file_of_ours_changes():
    Path("mine.py").write_text(HEAD.format(setup=ORDINARY, rows=":SETTINGS.k"))
    script = "from mine import *" + RUN.replace("Head()", 'Head(), "network": LGBMClassifier()')
    python("-c", script, PYTHONHASHSEED="1", NUMBA_DISABLE_JIT="1")
    before = trial_names()
    python("-c", script, PYTHONHASHSEED="2", NUMBA_DISABLE_JIT="1")
    assert trial_names() == before
    with Path("hybridsel/registry.py").open("a") as registry:
        registry.write("\nEDITED = True\n")
    edited = python("-c", script, NUMBA_DISABLE_JIT="1")
    assert "Changed since the last run: the code of hybridsel." in edited.stderr
    assert trial_names() > before


@pytest.mark.parametrize(
    ("setup", "k", "change"),
    [
        (SETTINGS, "SETTINGS.k", "SETTINGS.k = 20"),
        ("args = argparse.Namespace(k=3)", "args.k", "args.k = 20"),
        ("SIZES = pd.Series({'k': 3})", "SIZES['k']", "SIZES['k'] = 20"),
        ("class Settings: k = 3", "Settings.k", "Settings.k = 20"),
        ("", "getattr(self, 'k', 3)", "Head.k = 20"),
        ("def k(): return 3", "k()", "k = lambda: 20"),
        ("def made(k): return lambda: k\nk = made(3)", "k()", "k = made(20)"),
    ],
)
def test_a_module_that_is_changed_at_run_time_is_computed_again(module, caplog, setup, k, change):
    mine = module(setup, f":{k}")
    assert rows_kept(mine.Head()) == 9
    before = trial_names()
    rows_kept(mine.Head())
    assert trial_names() == before
    exec(change, vars(mine))
    assert rows_kept(mine.Head()) == 60
    assert "the classes and variables of mine" in caplog.text


@pytest.mark.parametrize(
    ("setup", "k"),
    [
        ("K = int(os.environ['HEAD_K'])", "K"),
        ("def k(value=int(os.environ['HEAD_K'])): return value", "k()"),
        ("", "int(os.getenv('HEAD_' + 'K'))"),
        ("from os import environ", "int(environ['HEAD_K'])"),
    ],
)
def test_a_setting_from_the_environment_counts(module, monkeypatch, setup, k):
    for value in (3, 20):
        monkeypatch.setenv("HEAD_K", str(value))
        assert rows_kept(module(setup, f":{k}").Head()) == 3 * value


def test_a_slice_that_is_edited_after_its_import_counts_once_it_is_loaded(module):
    old = module(rows=":3")
    Path("mine.py").write_text(HEAD.format(setup="", rows=":20"))
    assert rows_kept(old.Head()) == 9
    new = module(rows=":20")
    assert rows_kept(new.Head()) == 60
    assert rows_kept(old.Head()) == 9


def test_a_module_that_cannot_be_hashed_is_computed_again(module, caplog):
    mine = module("import threading\nLOCK = threading.Lock()")
    rows_kept(mine.Head())
    rows_kept(mine.Head())
    assert len(trial_names()) == 2
    assert "mine (it holds an object that cannot be pickled)" in caplog.text


def test_an_installed_module_counts_by_its_files(tmp_path):
    (folder := tmp_path / "site-packages").mkdir()
    for k in (3, 20):
        (folder / "mine.py").write_text(HEAD.format(setup="__version__ = '1.0'", rows=f":{k}"))
        finished = python("-c", "from mine import *" + RUN, PYTHONPATH=str(folder))
        assert int(finished.stdout) == 3 * k
    assert "the files of mine" in finished.stderr


WEIGHTS = """
import threading
class Weights:
    def __init__(self, power): self.power, self.lock = power, threading.Lock()
    def __deepcopy__(self, memo): return self
    def __call__(self, distances): return distances**self.power
"""


def test_a_parameter_that_cannot_be_pickled_is_computed_again(module):
    mine, scores = module(WEIGHTS), []
    for power in (0, 30):
        network = KNeighborsClassifier(100, weights=mine.Weights(power))
        results = hybridsel.run(BASE | {"network": network}, output="out")
        scores.append(results.summary["accuracy"].item())
    assert scores[0] > scores[1]


def test_a_module_whose_file_is_half_edited_is_computed_again(module, caplog):
    mine = module()
    rows_kept(mine.Head())
    Path("mine.py").write_text("def unfinished(")
    assert rows_kept({"class": "mine.Head"}, allow_import=True) == 9
    assert "no longer valid Python" in caplog.text


@pytest.mark.parametrize("reuse", [False, True])
def test_a_folder_of_release_0_2_grows(reuse, caplog):
    """That release had an entry for each of our modules, and gave this trial the key below."""
    old_key = "033a77aac27e8499f8e0586e"
    record = hybridsel.run(BASE, output="out").record
    (trial,) = Path("out/cells").iterdir()
    trial.rename(trial.with_stem(old_key))
    (entries,) = record["provenance"].values()
    del entries["hybridsel"]
    record["provenance"] = {old_key[-8:]: entries | {"hybridsel.teacher": "0593291885f6"}}
    record["datasets"][0]["cells"][0]["own"] = [old_key]
    Path("out/run.json").write_text(json.dumps(record))
    Path("out", MANIFEST_NAME).unlink()
    grown = BASE | {"evaluation": {"protocol": "holdout", "repeats": 2}}
    assert len(hybridsel.run(grown, output="out", reuse=reuse).folds) == 2
    assert len(trial_names()) == (2 if reuse else 3)
    assert "Changed since the last run: the code of hybridsel." in caplog.text


def test_a_trial_depends_on_the_libraries_of_its_own_methods_alone():
    config = BASE | {"network": ["tree", {"class": "lightgbm.LGBMClassifier"}]}
    pipelines = load_config(config, allow_import=True).all_pipelines()
    ours, theirs = map(provenance.ProvenanceReader().of, pipelines)
    assert {"hybridsel", "numpy", "python"} <= ours.keys()
    assert "lightgbm" in theirs.keys() - ours.keys()
    assert "lightgbm" in provenance.versions(pipelines)
