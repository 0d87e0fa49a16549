"""A learner that learnt nothing is named as the cause, in `run`'s summary and in the report."""

import numpy as np

import hybridsel
from hybridsel.experiment.constant_models import MARK, MARK_MEANING
from hybridsel.report.contents import read_report
from hybridsel.report.export import exports

SETTINGS = {"dataset": "wine", "evaluation": {"folds": 2, "repeats": 1}}


def test_too_few_rows_for_the_learner_are_marked_everywhere(command, config):
    selector = {"name": "random", "rows": [15, 70]}
    network = {"name": "tree", "min_samples_leaf": 10}
    printed = command("run", config(**SETTINGS, selector=selector, network=network), "-o", "a")
    marked, note = (line for line in printed.stdout.splitlines() if MARK in line)
    assert "rows=15" in marked
    assert "tree learnt nothing from so few rows (15) on wine" in note
    report = read_report("a")
    assert note in report.limits
    exhibits = exports(report)
    flags = exhibits["answer-summary"].frame().set_index("pipeline")["accuracy learnt nothing"]
    assert list(flags.index[flags]) == ["random(rows=15) → tree"]
    for name in ("answer-summary", "wine-results", "wine-accuracy-against-size"):
        assert MARK_MEANING in exhibits[name].caption


def test_the_rows_are_not_blamed_if_all_the_data_fails_too():
    network = {"name": "tree", "min_samples_leaf": 100}
    hybridsel.run(SETTINGS | {"selector": "random", "network": network}, output="a", jobs=1)
    (note,) = (each for each in read_report("a").limits if MARK in each)
    assert "so few rows" not in note


def test_a_constant_model_is_not_picked_although_it_is_as_accurate(csv):
    x = np.random.default_rng(0).normal(size=(1000, 2))
    settings = {
        "dataset": csv(x, x[:, 0] > 2),
        "selector": {"name": "random", "rows": [50, 400]},
        "network": {"name": "tree", "min_samples_leaf": 60},
    }
    summary = hybridsel.run(SETTINGS | settings, output="a", jobs=1).summary
    assert summary["accuracy"].nunique() == 1  # neither ever predicts the rare class
    answer = read_report("a").answer
    assert "rows=400" in answer
    assert "rows=50" not in answer
