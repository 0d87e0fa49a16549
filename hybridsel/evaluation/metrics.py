"""The metrics, listed once. Each gives its value, and each test row's influence on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints

_LEAST_PROBABILITY = 1e-15


class Answers(NamedTuple):
    """What a model said about some test rows, beside the truth."""

    truth: Ints
    predictions: Ints
    probabilities: NDArray[Any] | None  # rows x classes
    weights: Float64


class Score(NamedTuple):
    value: float
    # A row's weight times the value's derivative by that weight. Their squares add up to the
    # value's variance, which is how one rule gives an interval for any metric.
    influences: Float64


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    function: Callable[[Answers], Score]
    needs_probabilities: bool = False
    is_loss: bool = False  # lower is better, and the unit is the nat; the others are in percent

    @property
    def scale(self) -> int:
        return 1 if self.is_loss else 100

    def score(self, answers: Answers) -> Score:
        """The value is NaN if the answers cannot give it."""
        if self.needs_probabilities and answers.probabilities is None:
            return Score(np.nan, np.zeros(len(answers.truth)))
        value, influences = self.function(answers)
        return Score(self.scale * value, self.scale * influences)


def _mean(values: NDArray[Any], weights: Float64) -> Score:
    mean = float(np.average(values, weights=weights))
    return Score(mean, weights * (values - mean) / weights.sum())


def _accuracy(answers: Answers) -> Score:
    return _mean(answers.predictions == answers.truth, answers.weights)


def _balanced_accuracy(answers: Answers) -> Score:
    truth, weights = answers.truth, answers.weights
    right, sizes = answers.predictions == truth, np.bincount(truth, weights)
    present = sizes > 0
    sizes[~present] = 1
    recalls = np.bincount(truth, weights * right) / sizes
    influences = weights * (right - recalls[truth]) / sizes[truth] / present.sum()
    return Score(float(recalls[present].mean()), influences)


def _log_loss(answers: Answers) -> Score:
    assert answers.probabilities is not None
    of_truth = answers.probabilities[np.arange(len(answers.truth)), answers.truth]
    return _mean(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY, dtype=float)), answers.weights)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", _accuracy),
        Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy),
        Metric("log_loss", "log loss", _log_loss, needs_probabilities=True, is_loss=True),
    )
}
