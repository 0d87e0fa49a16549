"""The other sizes of a verdict agree with the measurements and with the answer."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import hybridsel
from hybridsel.shrinking import sentences
from hybridsel.shrinking.alternatives import Alternative
from hybridsel.shrinking.curve_fit import Loss, Reading
from hybridsel.shrinking.plausible import held_to_readings
from hybridsel.shrinking.verdict import within_bounds

CLIFF = {0.05: 49, 0.25: 0.9, 1.0: 0.3}  # the learner learns nothing from the fewest rows


@pytest.mark.parametrize(
    ("losses", "share", "fitted", "expected"),
    [
        (CLIFF, 1.0, -6, 0.3),
        (CLIFF, 0.5, -3, 0.6),
        (CLIFF, 0.5, 0.5, 0.5),
        (CLIFF, 0.5, 4, 0.6),
        ({0.05: 49, 0.25: 0.9}, 1.0, -6, 0.9),
        ({0.25: 0.9}, 0.1, 0.2, np.inf),
        ({0.25: 0.1, 1.0: 0.0}, 0.5, -0.1, 0),
        ({0.25: -0.5, 1.0: -0.6}, 0.5, -0.55, -0.55),
    ],
)
def test_a_fitted_loss_is_held_to_the_readings_around_it(losses, share, fitted, expected):
    readings = {at: Reading(loss, 0.01, 0, 5, 1000) for at, loss in losses.items()}
    loss = held_to_readings(Loss.around(fitted, 5), share, readings, limit=2, file_variance=0.03)
    margin = 5 if abs(fitted - expected) < 0.2 else 1.645 * 0.2  # the fit's, or the readings'
    assert (loss.mean, loss.high) == pytest.approx((expected, expected + margin))


@pytest.fixture(scope="module")
def verdict():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = 6 * X.sum(axis=1) + rng.logistic(size=600) > 0
    options = {"network": LogisticRegression(), "selector": "random", "reducer": "none"}
    return hybridsel.shrink(X, y, rows=0.5, tolerance=4, **options).verdict


def with_losses(verdict, **losses):
    changed = {name: verdict.metrics[name]._replace(loss=loss) for name, loss in losses.items()}
    return replace(verdict, metrics=verdict.metrics | changed)


def test_the_size_of_the_answer_has_no_second_figure(verdict):
    own = [each for each in verdict.alternatives if each.rows == verdict.rows_kept]
    assert all(each.loss == verdict.metrics["auc"].loss for each in own if "soft" not in each.kind)
    same = Alternative("rows-only", 300, 2, verdict.metrics["auc"].loss)
    smaller = Alternative("random-rows", 100, 2, Loss(1, 0, 2))
    listing = replace(verdict, searched=True, alternatives=[same, smaller])
    _, first, second = sentences.alternatives_table(listing)
    assert first[-1] == "this size"
    assert "unconfirmed" in second[0]


def test_a_list_without_another_size_is_left_out(verdict):
    whole = Alternative("half-tolerance", 600, 2, Loss(0, 0, 0))
    assert sentences.alternatives_table(replace(verdict, alternatives=[whole])) == []


def test_no_estimate_exceeds_the_best_possible_score(verdict):
    other = Alternative("random-rows", 100, 2, Loss(0, -9, 9))
    bounded = within_bounds(replace(verdict, alternatives=[other], more_rows=Loss(8, 0, 9)))
    auc = verdict.metrics["auc"]
    room = 100 - auc.value + auc.vs_full.mean
    assert bounded.alternatives[0].loss == pytest.approx((0, -room, 9))
    assert bounded.more_rows == pytest.approx((room, 0, room))


def test_the_headline_names_the_tightest_limit_and_no_amount_of_zero(verdict):
    small = Loss(-0.001, -0.3, 0.3)
    tight = with_losses(verdict, auc=small, accuracy=Loss(2, 0.1, 3.9), balanced_accuracy=small)
    text = sentences.conclusion(tight)
    assert "about the same AUC" in text
    assert "accuracy: the loss is at most 3.90" in text
    assert "tightest" not in sentences.conclusion(with_losses(tight, accuracy=Loss(0, 0, 0.1)))
    assert "0.00" not in sentences.more_rows(replace(verdict, more_rows=Loss(0.001, -0.3, 0.3)))
