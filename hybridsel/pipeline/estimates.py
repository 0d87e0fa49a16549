"""Estimates from several trials: the mean of a metric or of a difference, with its interval."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hybridsel.evaluation.intervals import Estimate, over_folds, over_rows, unseen_error
from hybridsel.evaluation.metrics import Answers, Metric
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.task import Regression

Pair = tuple[Trial, Trial | None]  # a trial, and perhaps its control on the same split


def mean_of(trials: Sequence[Trial], measure: str) -> float:
    """Return a measure's mean over the trials, each weighted by its test rows' total weight.

    Trials in which the measure is NaN are left out. If all are, the mean is NaN.
    """
    known = [trial.measures for trial in trials if not np.isnan(trial.measures[measure])]
    total = sum(each["test_weight"] for each in known)
    return sum(each[measure] * each["test_weight"] for each in known) / total if known else np.nan


def estimate_over_folds(pairs: Sequence[Pair], metric: Metric, truth: Truth) -> Estimate:
    """Estimate the metric, with an interval from its variation between test sets.

    If the pairs have controls, the estimate is of the trials' metric minus their controls'.
    """
    if not (pairs := _scored(pairs, metric)):
        return Estimate(np.nan)
    by_test_set = defaultdict(list)  # repeats of one split are one observation
    for pair in pairs:
        by_test_set[pair[0].test_bits.tobytes()].append(pair)
    values = np.array([_difference(runs, metric) for runs in by_test_set.values()])
    sizes, test, train = (
        np.array([runs[0][0].measures[size] for runs in by_test_set.values()], dtype=float)
        for size in ("test_weight", "test_rows", "train_rows")
    )
    if isinstance(truth.task, Regression):
        step = 0 if np.ptp(values) else metric.score(pairs[0][0].answers(truth)).step
        half_a_row = step / 2 * test[0] / (test + train).mean()
    else:
        half_a_row = metric.scale / 2 / (test + train).mean()
    estimate = over_folds(values, sizes, test.sum() / train.sum(), half_a_row)
    return _bounded(_widened_for_tails(estimate, pairs, metric, truth), pairs, metric)


def estimate_over_rows(pairs: Sequence[Pair], metric: Metric, truth: Truth) -> Estimate:
    """Estimate the metric, with an interval from each test row's influence on it.

    If the pairs have controls, the estimate is of the trials' metric minus their controls'. The
    interval holds for the models that were trained, and ignores how they would vary with other
    training rows. With a numeric target it need not be symmetric about the mean.
    """
    if not (pairs := _scored(pairs, metric)):
        return Estimate(np.nan)
    mean = _difference(pairs, metric)
    total_weight = sum(trial.measures["test_weight"] for trial, _ in pairs)
    influences, steps = np.zeros((2, len(truth.y)))
    tested = np.zeros(len(truth.y), dtype=bool)
    for trial, control in pairs:
        answers, rows = trial.answers(truth), trial.test_rows
        if not metric.can_score(answers):  # a trial of format 1 has a log loss, but not its parts
            return Estimate(mean)
        score, share = metric.score(answers), trial.measures["test_weight"] / total_weight
        influences[rows] += share * score.influences
        steps[rows] += share * score.step
        tested[rows] = True
        if control:
            influences[rows] -= share * metric.score(control.answers(truth)).influences
    # Errors in numbers show their own spread unless they all agree, and a step would swamp it.
    step = 0 if isinstance(truth.task, Regression) and influences.any() else steps[tested].mean()
    estimate = over_rows(mean, influences[tested], truth.groups[tested], step)
    return _bounded(_widened_for_tails(estimate, pairs, metric, truth), pairs, metric)


def _widened_for_tails(
    estimate: Estimate, pairs: Sequence[Pair], metric: Metric, truth: Truth
) -> Estimate:
    """Extend a regression interval to the value that one more, badly predicted group would give.

    Most test sets lack the rare large errors of a heavy tail, so they understate both the error
    and its variance. A trial and its control miss the added group alike. That moves their
    difference towards 0 and never past it, so the p-value stands.
    """
    if not isinstance(truth.task, Regression) or np.isnan(estimate.high):
        return estimate
    sides = [[trial for trial in side if trial] for side in zip(*pairs, strict=True)]
    pooled = [_pooled_answers(trials, truth) for trials in sides if trials]
    weights = pooled[0].weights
    squares = np.mean([np.square(each.predictions - each.truth) for each in pooled], axis=0)
    rows = np.concatenate([trial.test_rows for trial in sides[0]])
    groups = np.unique(truth.groups[rows[weights > 0]], return_inverse=True)[1]
    errors = np.sqrt(np.bincount(groups, squares[weights > 0]) / np.bincount(groups))
    error, weight = unseen_error(errors), weights.sum() / len(errors)
    value, *control = (metric.score(_with_miss(each, error, weight)).value for each in pooled)
    if control:
        value = min(max(value - control[0], min(0, estimate.mean)), max(0, estimate.mean))
    return estimate._replace(low=min(estimate.low, value), high=max(estimate.high, value))


def _pooled_answers(trials: Sequence[Trial], truth: Truth) -> Answers:
    """Join the trials' answers, each centred on its test rows' mean, as its own R² is."""
    parts = []
    for answers in (trial.answers(truth) for trial in trials):
        centre = np.average(answers.truth, weights=answers.weights)
        parts.append((answers.truth - centre, answers.predictions - centre, answers.weights))
    values, predictions, weights = np.hstack(parts)
    return Answers(values, predictions, None, weights)


def _with_miss(centred: Answers, error: float, weight: float) -> Answers:
    """Add a row that is predicted to be average, and lies `error` away from the average."""
    truth, predictions = np.append(centred.truth, error), np.append(centred.predictions, 0)
    return Answers(truth, predictions, None, np.append(centred.weights, weight))


def _scored(pairs: Sequence[Pair], metric: Metric) -> list[Pair]:
    """Return the pairs whose trials all have the metric: a fold with no positive row has no AUC."""
    return [
        pair
        for pair in pairs
        if not any(np.isnan(trial.measures[metric.name]) for trial in pair if trial)
    ]


def _difference(pairs: Sequence[Pair], metric: Metric) -> float:
    """Return the trials' mean metric, minus that of their controls if they have any."""
    controls = [control for _, control in pairs if control]
    mean = mean_of([trial for trial, _ in pairs], metric.name)
    return mean - mean_of(controls, metric.name) if controls else mean


def _bounded(estimate: Estimate, pairs: Sequence[Pair], metric: Metric) -> Estimate:
    """Clip the interval to the values that the metric, or a difference in it, can take."""
    lowest, highest = metric.bounds
    if any(control for _, control in pairs):
        lowest, highest = lowest - highest, highest - lowest
    low, high = np.clip((estimate.low, estimate.high), lowest, highest).tolist()
    return estimate._replace(low=low, high=high)
