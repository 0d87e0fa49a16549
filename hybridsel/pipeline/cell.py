"""One pipeline's result on one split, and what several such results say together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints
from hybridsel.evaluation.intervals import Estimate, over_folds, over_rows
from hybridsel.evaluation.metrics import METRICS, Answers, Metric


class Truth(NamedTuple):
    """What scoring needs of a data set, for all its rows."""

    y: NDArray[Any]
    groups: NDArray[Any]
    weights: Float64 | None = None
    positive: int | None = None

    def answers(
        self,
        rows: Ints,
        predictions: NDArray[Any],
        scores: NDArray[Any] | None,
        are_probabilities: bool,
    ) -> Answers:
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        truth = self.y[rows].astype(np.intp)
        return Answers(truth, predictions, scores, weights, self.positive, are_probabilities)

    def measures(self, answers: Answers) -> dict[str, float]:
        """Each metric, the accuracy of always naming the largest class, and what the rows weigh."""
        largest = np.full(len(answers.truth), np.bincount(self.y, self.weights).argmax())
        majority = METRICS["accuracy"].score(answers._replace(predictions=largest))
        return {name: metric.score(answers).value for name, metric in METRICS.items()} | {
            "accuracy_majority": majority.value,
            "test_weight": float(answers.weights.sum()),
        }


def default_positive(y: NDArray[Any]) -> int | None:
    """Of two classes the rarer, or the second if they tie. More classes have no positive one."""
    sizes = np.bincount(y)
    return int(sizes[1] <= sizes[0]) if len(sizes) == 2 else None


@dataclass(frozen=True)
class Cell:
    """Sets of rows are bits over the data set's rows, to stay small."""

    measures: dict[str, float]  # under their names in folds.csv
    kept_bits: NDArray[np.uint8]
    test_bits: NDArray[np.uint8]
    predictions: NDArray[np.uint16]  # class numbers, in the order of `test_rows`
    scores: NDArray[Any] | None  # for those rows and each class; probabilities if it has them
    columns: list[int] | None  # the kept ones; None after a projection
    curves: dict[str, NDArray[Any]]  # such as "reducer.error" and "network.fitness"
    notes: list[str]

    @property
    def kept_rows(self) -> Ints:
        return np.flatnonzero(np.unpackbits(self.kept_bits))

    @property
    def test_rows(self) -> Ints:
        return np.flatnonzero(np.unpackbits(self.test_bits))

    def answers(self, truth: Truth) -> Answers:
        are_probabilities = not np.isnan(self.measures["log_loss"])
        return truth.answers(self.test_rows, self.predictions, self.scores, are_probabilities)


Pair = tuple[Cell, Cell | None]  # a cell, and perhaps its control on the same split


def mean_of(cells: Sequence[Cell], measure: str) -> float:
    """The mean over the cells that have it. Each counts by its test rows, which can be uneven."""
    known = [cell.measures for cell in cells if not np.isnan(cell.measures[measure])]
    total = sum(each["test_weight"] for each in known)
    return sum(each[measure] * each["test_weight"] for each in known) / total if known else np.nan


def estimate_over_folds(pairs: Sequence[Pair], metric: Metric) -> Estimate:
    """The metric of each first cell, less its control's, from how the test sets disagree."""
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
    half_a_row = metric.scale / 2 / (test + train).mean()
    return _bounded(over_folds(values, sizes, test.sum() / train.sum(), half_a_row), pairs, metric)


def estimate_over_rows(pairs: Sequence[Pair], metric: Metric, truth: Truth) -> Estimate:
    """The same from the test rows themselves. It holds for the trained models at hand."""
    if not (pairs := _scored(pairs, metric)):
        return Estimate(np.nan)
    mean, total = _difference(pairs, metric), sum(own.measures["test_weight"] for own, _ in pairs)
    influences, steps = np.zeros((2, len(truth.y)))
    for own, control in pairs:
        answers, rows = own.answers(truth), own.test_rows
        if not metric.can_score(answers):  # a cell of format 1 has a log loss, but not its parts
            return Estimate(mean)
        score, share = metric.score(answers), own.measures["test_weight"] / total
        influences[rows] += share * score.influences
        steps[rows] += share * score.step
        if control:
            influences[rows] -= share * metric.score(control.answers(truth)).influences
    tested = steps > 0
    estimate = over_rows(mean, influences[tested], truth.groups[tested], steps[tested].mean())
    return _bounded(estimate, pairs, metric)


def _scored(pairs: Sequence[Pair], metric: Metric) -> list[Pair]:
    """The pairs that have the metric: a fold without a positive row has no AUC."""
    return [p for p in pairs if not any(np.isnan(c.measures[metric.name]) for c in p if c)]


def _difference(pairs: Sequence[Pair], metric: Metric) -> float:
    controls = [control for _, control in pairs if control]
    own = mean_of([own for own, _ in pairs], metric.name)
    return own - mean_of(controls, metric.name) if controls else own


def _bounded(estimate: Estimate, pairs: Sequence[Pair], metric: Metric) -> Estimate:
    """With its interval cut to the values that the metric, or a difference in it, can take."""
    most = np.inf if metric.is_loss else 100
    is_difference = any(control for _, control in pairs)
    least = -most if is_difference else 0
    low, high = np.clip((estimate.low, estimate.high), least, most).tolist()
    return estimate._replace(low=low, high=high)
