"""The intervals of R², RMSE and MAE: their coverage by simulation, their width and their unit."""

from functools import cache

import numpy as np
import pytest

from hybridsel.evaluation.metrics import METRICS, metrics_of
from hybridsel.pipeline.estimates import estimate_over_folds, estimate_over_rows
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.task import Regression

NAMES = list(metrics_of("regression"))


def two_models(rng, normal, sigma, multiplies=False):
    """Targets, and the predictions of a worse and a better model. Sigma 0 is normal noise."""
    variance = np.expm1(sigma**2)
    noise = np.expm1(sigma * normal - sigma**2 / 2) / np.sqrt(variance) if sigma else normal
    signal, shared, own = rng.normal(size=(3, len(normal)))
    mean = np.exp(signal / 2) if multiplies else 1.5 * signal
    scale = 0.7 * mean if multiplies else 1
    better = mean + 0.1 * scale * shared
    return mean + scale * noise, better + 0.25 * scale * own, better


def scored(y, worse, better, folds=1, groups=None, weights=None):
    """The two models' trials in each fold, and the truth."""
    groups = np.arange(len(y)) if groups is None else groups
    truth = Truth(y, groups, weights, Regression())

    def trial(predictions, is_tested):
        rows, bits = np.flatnonzero(is_tested), np.packbits(is_tested)
        measures = truth.measures(truth.answers(rows, predictions[rows], None, False))
        measures |= {"test_rows": len(rows), "train_rows": len(y) - len(rows)}
        return Trial(measures, bits, bits, predictions[rows], None, None, {}, [])

    masks = [groups % folds == fold for fold in range(folds)]
    return [(trial(worse, mask), trial(better, mask)) for mask in masks], truth


def estimate(pairs, truth, name, paired):
    method = estimate_over_folds if pairs[1:] else estimate_over_rows
    return method([(own, other if paired else None) for own, other in pairs], METRICS[name], truth)


@cache
def true_value(sigma, multiplies=False, rows=100_000):
    """The population's values by metric and pairing, from rows that oversample the tail."""
    rng = np.random.default_rng(1)
    normal = rng.uniform(-6, 9, rows)
    models = two_models(rng, normal, sigma, multiplies)
    [(own, other)], _ = scored(*models, weights=np.exp(-(normal**2) / 2))
    return {
        (name, paired): own.measures[name] - paired * other.measures[name]
        for name in NAMES
        for paired in (False, True)
    }


def draw(rng, rows, sigma, design, multiplies=False):
    groups = np.arange(rows) // (5 if design == "groups" else 1)
    # The rows of a group share half of the variance behind their noise.
    normal = (rng.normal(size=rows)[groups] + rng.normal(size=rows)) / np.sqrt(2)
    weights = rng.exponential(size=rows) if design == "weights" else None
    models = two_models(rng, normal, sigma, multiplies)
    return scored(*models, 5 if design == "folds" else 1, groups, weights)


@pytest.mark.parametrize(
    ("sigma", "design"), [(0, "rows"), (1.5, "rows"), (1, "groups"), (1, "weights"), (1.5, "folds")]
)
def test_the_intervals_cover_the_true_values(sigma, design):
    rng = np.random.default_rng(0)
    draws = [draw(rng, 400, sigma, design) for _ in range(50 if design == "folds" else 100)]
    covered = []
    for case, true in true_value(sigma).items():
        estimates = [estimate(*each, *case) for each in draws]
        covered.append(np.mean([each.low <= true <= each.high for each in estimates]))
    print(f"sigma {sigma}, {design}: {np.round(covered, 2)}")
    assert np.mean(covered) >= 0.9
    assert min(covered) >= 0.86  # so few draws have a standard error of 0.03


def test_small_normal_errors_get_the_textbook_interval():
    y, noise = np.random.default_rng(0).normal(size=(2, 500))
    rmse = estimate(*scored(y, y + noise / 1000, y), "rmse", paired=False)
    assert rmse.high - rmse.low == pytest.approx(2 * 1.96 / 1000 / np.sqrt(2 * 500), rel=0.15)


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_the_intervals_follow_the_targets_unit(folds, factor, offset):
    rng = np.random.default_rng(0)
    models = np.array(two_models(rng, rng.normal(size=200), 1))
    plain, moved = scored(*models, folds), scored(*(models * factor + offset), folds)
    for name, paired in true_value(1):
        *ends, p = estimate(*moved, name, paired)
        in_plain_unit = np.divide(ends, 1 if name == "r2" else factor)
        assert (*in_plain_unit, p) == pytest.approx(estimate(*plain, name, paired), rel=1e-4)


@pytest.mark.parametrize("folds", [1, 5])
def test_one_wild_prediction_keeps_the_bounds_and_proves_no_difference(folds):
    y, noise = np.random.default_rng(0).normal(size=(2, 100))
    trials = scored(y, y + noise + 1000 * (np.arange(100) == 7), y + noise, folds)
    r2, rmse = (estimate(*trials, name, paired=False) for name in ("r2", "rmse"))
    assert r2.low < r2.mean < 0 < r2.high <= 100
    assert 0 <= rmse.low < rmse.mean < rmse.high
    assert estimate(*trials, "r2", paired=True).p > 0.05


@pytest.mark.parametrize("folds", [1, 5])
def test_exact_predictions_are_not_certain(folds):
    y = np.arange(100.0)
    r2 = estimate(*scored(y, y, y, folds), "r2", paired=False)
    assert 95 < r2.low < r2.high == 100
    constant = np.ones(100)
    assert estimate(*scored(constant, constant, constant, folds), "mae", paired=False).mean == 0
