"""The figure of the kept rows, and the export of their numbers."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel.report import export
from hybridsel.report.contents import read_report

CONFIG = {"selector": {"name": "random", "rows": 0.4}, "network": "tree"}
THREE_FOLDS = {"evaluation": {"folds": 3, "repeats": 1}}


@pytest.fixture
def table():
    """A table whose first 30 rows have no target."""
    x = np.random.default_rng(0).normal(size=150)
    frame = pd.DataFrame({"x": x, "day": np.arange(150) + 0.5, "y": np.where(x > 0, "a", "b")})
    frame.loc[:29, "y"] = None
    frame.to_csv("mine.csv", index=False)
    return frame


@pytest.mark.parametrize("controls", [True, False])
@pytest.mark.parametrize(("options", "fold"), [({}, 0), ({"time": "day"}, 2)])
def test_the_figure_shows_the_training_rows_of_a_named_fold(table, options, fold, controls):
    dataset = {"source": "mine.csv", **options}
    config = CONFIG | THREE_FOLDS | {"dataset": dataset, "controls": controls}
    trial = hybridsel.run(config, output="a", jobs=1).folds.iloc[fold]
    panels = export.exports(read_report("a"))["mine-kept-rows"].draw.args[-1]
    ((title, (kept, dropped)),) = panels.items()
    assert f"fold {fold}" in title
    assert (kept.sum(), (kept | dropped).sum()) == (trial["rows_kept"], trial["train_rows"])


def test_the_numbers_are_those_of_the_source_file(command, table, monkeypatch):
    results = hybridsel.run(CONFIG | THREE_FOLDS | {"dataset": "mine.csv"}, output="a", jobs=1)
    monkeypatch.setattr(export, "_MAX_UNASKED_LINES", 10)
    path = Path("a/tables/mine-kept-row-numbers.csv")
    assert (
        "--only mine-kept-row-numbers" in command("report", "a", "--no-page", "--tables=csv").output
    )
    assert not path.exists()
    command("report", "a", "--only", "kept-row-numbers")
    numbers = pd.read_csv(path).groupby(["pipeline", "repeat", "fold"])["row"].apply(list)
    trials = results.pipelines[0].finished
    assert numbers.to_dict() == {
        ("random → tree", 0, fold): list(31 + trial.kept_rows) for fold, trial in enumerate(trials)
    }


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_folder_numbers_the_rows_that_have_a_target(command, version):
    shutil.copytree(Path(__file__).parents[1] / f"stored/format-{version}/results", "old")
    path = command("report", "old", "--only", "kept-row-numbers").stdout.strip()
    numbers = pd.read_csv(path)["row_with_target"]
    assert (
        len(numbers) == pd.read_csv("old/folds.csv").query("selector != 'none'")["rows_kept"].sum()
    )
