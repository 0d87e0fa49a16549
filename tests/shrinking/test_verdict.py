"""What a verdict finds, and what it advises."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import hybridsel
from hybridsel.shrinking.curve_fit import Loss
from hybridsel.shrinking.sentences import conclusion

pytestmark = pytest.mark.slow  # whole searches, whose libraries other tests cover
QUICK = {"network": LogisticRegression(), "selector": "random", "reducer": "mrmr"}


def table_of_two_columns(rows, seed=0, noise=1):
    """The class follows x0 and x1, of four columns."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 4)).round(4)).add_prefix("x")
    signal = 8 * (table["x0"] + 0.7 * table["x1"]) + noise * rng.logistic(size=rows)
    return table.assign(y=np.where(signal > 0, "a", "b"))


def test_a_small_table_stays_whole_and_is_told_a_tolerance_that_works():
    table = table_of_two_columns(300, noise=4)
    verdict = hybridsel.shrink(table, **QUICK).verdict
    assert (verdict.finding, verdict.is_whole) == ("cannot-shrink", True)
    assert verdict.to_settle.tolerance > 1
    wider = hybridsel.shrink(table, tolerance=1.5 * verdict.to_settle.tolerance, **QUICK).verdict
    assert wider.finding == "within"


def test_an_unclear_budget_is_told_the_rows_and_the_tolerance_that_settle_it():
    def verdict(rows, tolerance=None):
        table = table_of_two_columns(rows, noise=4)
        return hybridsel.shrink(table, rows=0.5, features=2, tolerance=tolerance, **QUICK).verdict

    unclear = verdict(600)
    assert unclear.finding == "unclear"
    rows, _, tolerance = unclear.to_settle
    assert verdict(600, tolerance).finding == verdict(2 * rows).finding == "within"


def test_noise_is_not_shrunk():
    rng = np.random.default_rng(0)
    verdict = hybridsel.shrink((rng.normal(size=(3000, 4)), rng.integers(2, size=3000))).verdict
    assert (verdict.is_whole, verdict.has_learnt, verdict.alternatives) == (True, False, [])


def test_a_budget_of_the_whole_table_loses_nothing():
    verdict = hybridsel.shrink("wine", rows=1.0, network="knn").verdict
    assert (verdict.finding, verdict.is_whole, verdict.to_settle) == ("within", True, None)


def with_a_seasonal_class(rows):
    """Only x3 tells the class c, which occurs among those rows."""
    table = table_of_two_columns(6000).assign(t=np.arange(6000) * 1.5)
    is_c = (table.index % 10 == 0) & table.index.isin(rows)
    table.loc[is_c, "y"] = "c"
    table.loc[is_c, "x3"] += 6
    return table


@pytest.mark.parametrize("rows", [range(900), range(1500), range(5300, 6000)])
def test_a_class_that_the_latest_period_cannot_score_is_named_and_nothing_is_given_up(rows):
    options = {"target": "y", "time": "t", "drop": "t"}
    verdict = hybridsel.shrink(with_a_seasonal_class(rows), **options, **QUICK).verdict
    assert (verdict.finding, verdict.unscored_classes, verdict.is_whole) == ("unclear", ["c"], True)


def test_a_fixed_budget_is_judged_by_five_files_though_there_is_one_fold():
    table = table_of_two_columns(2000).assign(t=np.arange(2000) // 1000)
    curve = hybridsel.shrink(table, target="y", time="t", rows=200, **QUICK).curve
    assert curve.loc[curve["chosen"], "folds"].item() == 5


def test_no_tolerance_is_advised_beyond_half_of_what_was_learnt():
    options = {"rows": 6, "metric": "auc", "network": "tree", "selector": "random"}
    verdict = hybridsel.shrink(table_of_two_columns(3000, noise=12), **options).verdict
    assert verdict.finding != "within"
    assert verdict.to_settle.tolerance is None


def test_a_small_test_file_is_what_needs_more_rows():
    table = table_of_two_columns(3150, noise=4)
    verdict = hybridsel.shrink(table[:3000], test=table[3000:], rows=300, **QUICK).verdict
    assert (verdict.finding, verdict.to_settle.unit) == ("unclear", "test rows")
    assert verdict.to_settle.needed > 150


def test_a_test_file_that_lacks_a_class_is_never_within():
    table = with_a_seasonal_class(range(3000)).drop(columns="t")
    verdict = hybridsel.shrink(
        table[:3000], test=table[3000:], features=3, tolerance=40, rows=0.5, **QUICK
    ).verdict
    assert (verdict.finding, verdict.unscored_classes) == ("unclear", ["c"])


@pytest.mark.parametrize("change", ["shuffled", "reversed"])
def test_a_model_that_is_useless_on_the_latest_rows_is_never_within(change):
    table = table_of_two_columns(8000).assign(t=np.arange(8000) * 1.5)
    latest = table["y"][6000:]
    changed = (
        latest.sample(frac=1, random_state=0)
        if change == "shuffled"
        else latest.map({"a": "b", "b": "a"})
    )
    table.loc[6000:, "y"] = changed.to_numpy()
    verdict = hybridsel.shrink(table, target="y", time="t", drop="t", rows=1000, **QUICK).verdict
    assert verdict.finding != "within"
    assert not verdict.has_learnt


def test_a_copy_of_the_target_is_named_first_with_the_score_without_it():
    table = table_of_two_columns(2000, noise=8)
    table.insert(2, "refund", (table["y"] == "a") * 1)
    verdict = hybridsel.shrink(table, **QUICK).verdict
    assert verdict.leaks == ["refund"]
    assert 70 < verdict.without_leaks < 85
    assert "'refund'" in str(verdict).splitlines()[0]


def test_rows_in_the_order_of_a_date_are_pointed_out():
    table = table_of_two_columns(400)
    table.insert(0, "day", pd.date_range("2021", periods=400))
    assert hybridsel.shrink(table, rows=0.5, **QUICK).verdict.ordered_by == "day"
    assert hybridsel.shrink(table, rows=0.5, time="day", **QUICK).verdict.ordered_by is None


def test_the_text_gives_the_answer_before_the_evidence():
    """The figures may differ between machines, so only the words are compared."""
    golden = Path(__file__).with_name("verdict.txt")
    verdict = hybridsel.shrink(
        table_of_two_columns(4000, noise=4), rows=0.5, features=2, **QUICK
    ).verdict
    assert (
        re.sub(r"[-\d.,]*\d| +", " ", str(verdict)).split()
        == re.sub(r"[-\d.,]*\d| +", " ", golden.read_text()).split()
    )


def test_a_budget_that_costs_too_much_is_called_so(easy):
    verdict = hybridsel.shrink(easy, rows=50, features=1).verdict
    assert verdict.finding == "outside"
    # A metric that is only uncertain is not given as the reason.
    accuracy = verdict.metrics["accuracy"]._replace(loss=Loss(0, -1000, 1000))
    verdict = replace(verdict, metrics=verdict.metrics | {"accuracy": accuracy})
    loss, limit = verdict.losses[verdict.closest_metric]
    assert loss.low > limit
    assert f"at least {loss.low:.2f}" in conclusion(verdict)


def test_a_tolerance_on_log_loss_is_a_share_of_it():
    verdict = hybridsel.shrink("pima", metric="log_loss", tolerance=20, rows=0.5).verdict
    assert list(verdict.losses) == ["log_loss"]
    result = verdict.metrics["log_loss"]
    assert result.limit == pytest.approx(0.2 * (result.value - result.vs_full.mean), rel=0.5)


def test_the_interval_narrows_as_the_table_grows():
    def margin(rows):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(rows, 3))
        frame = pd.DataFrame(X).assign(y=X.sum(axis=1) + rng.normal(size=rows) > 0)
        gain = hybridsel.shrink(frame, rows=0.25, network="tree").verdict.vs_full
        return gain.high - gain.mean

    assert margin(41_000) < margin(21_000) < min(1.6, margin(4000))
