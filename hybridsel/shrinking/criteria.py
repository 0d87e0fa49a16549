"""How much of each metric a smaller table may lose, and measuring that loss on folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hybridsel.evaluation.intervals import Estimate
from hybridsel.evaluation.metrics import METRICS, Metric
from hybridsel.pipeline.estimates import estimate_over_rows, mean_of
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.shrinking.curve_fit import Reading, excess_variance
from hybridsel.task import Regression

# How many tolerances each metric may lose. The first also tells whether anything was learnt.
DEFAULT = {
    "classification": {"auc": 1, "accuracy": 1, "balanced_accuracy": 3},
    "regression": {"r2": 1, "mae": 5},
}
WITHOUT_SCORES = {"balanced_accuracy": 1, "accuracy": 1}  # for a learner that only names a class
_MAX_LOST_SKILL = 0.5  # the share that a size may lose of the gain over a constant answer
_Z_OF_INTERVALS = 1.96

Limits = dict[str, float]  # the largest loss that is allowed, for each metric that has a say


def limits_of(
    full: Sequence[Trial], truth: Truth, multiples: dict[str, int], tolerance: float
) -> Limits:
    """Return the limits for a tolerance, from the trials of the model on all the data."""
    limits = {
        name: METRICS[name].allowed_loss(multiple * tolerance, mean_of(full, name))
        for name, multiple in multiples.items()
    }
    first = next(iter(limits))
    gain = skill(full, truth, METRICS[first])
    if gain.low > 0:
        # No size may pass by a tie with a useless model, however wide the tolerance.
        limits[first] = min(limits[first], _MAX_LOST_SKILL * gain.mean)
    return limits


def skill(trials: Sequence[Trial], truth: Truth, metric: Metric) -> Estimate:
    """Return how much better the trials' model is than the best constant answer."""
    pairs = [(trial, _constant_answer(trial, truth, metric)) for trial in trials]
    gain = estimate_over_rows(pairs, metric, truth)
    return Estimate(-gain.mean, -gain.high, -gain.low, gain.p) if metric.lower_is_better else gain


def read_loss(own: Sequence[Trial], full: Sequence[Trial], truth: Truth, metric: Metric) -> Reading:
    """Measure what a smaller table loses against all the data, from their trials on equal folds."""
    pairs = list(zip(own, full, strict=True))
    pooled = estimate_over_rows(pairs, metric, truth)
    by_fold = [estimate_over_rows([pair], metric, truth) for pair in pairs] if pairs[1:] else []
    by_fold = [each for each in by_fold if not np.isnan(each.high)]
    return Reading(
        loss=-metric.sign * pooled.mean,
        row_variance=_variance(pooled, metric),
        fold_variance=excess_variance(
            np.array([each.mean for each in by_fold]),
            np.array([_variance(each, metric) for each in by_fold]),
        ),
        folds=len(pairs),
        test_rows=sum(int(trial.measures["test_rows"]) for trial in own),
    )


def _variance(estimate: Estimate, metric: Metric) -> float:
    """Return the variance that an interval's worse end implies. Few groups make it larger."""
    worst = estimate.high if metric.lower_is_better else estimate.low
    return ((worst - estimate.mean) / _Z_OF_INTERVALS) ** 2


def _constant_answer(like: Trial, truth: Truth, metric: Metric) -> Trial:
    """Return the trial of the best model that ignores the features, on the same test rows."""
    rows, task = like.test_rows, truth.task
    constant = task.constant(truth.y, truth.weights)
    if isinstance(task, Regression):  # the median has the least absolute error
        scores, answers = None, [constant[0], np.median(truth.y)]
    else:
        scores = np.tile(constant.astype(np.float32), (len(rows), 1))
        answers = [int(constant.argmax()), task.positive or 0]
    trials = []
    for answer in dict.fromkeys(answers):
        predictions = np.full(len(rows), answer, dtype=task.prediction_type)
        measures = like.measures | truth.measures(truth.answers(rows, predictions, scores, True))
        trials.append(replace(like, measures=measures, predictions=predictions, scores=scores))
    return max(trials, key=lambda trial: metric.sign * trial.measures[metric.name])
