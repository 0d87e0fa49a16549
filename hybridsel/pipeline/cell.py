"""One pipeline's result on one split, and what several such results say together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints
from hybridsel.evaluation.intervals import Estimate, over_folds, over_rows
from hybridsel.evaluation.metrics import Answers, Metric


class Truth(NamedTuple):
    """What scoring needs of a data set, for all its rows."""

    y: NDArray[Any]
    groups: NDArray[Any]


@dataclass(frozen=True)
class Cell:
    """Sets of rows are bits over the data set's rows, to stay small."""

    measures: dict[str, float]  # under their names in folds.csv
    kept_bits: NDArray[np.uint8]
    test_bits: NDArray[np.uint8]
    predictions: NDArray[np.uint16]  # class numbers, in the order of `test_rows`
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
        rows = self.test_rows
        return Answers(truth.y[rows], self.predictions.astype(np.intp), None, np.ones(len(rows)))


Pair = tuple[Cell, Cell | None]  # a cell, and perhaps its control on the same split


def mean_of(cells: Sequence[Cell], metric: Metric) -> float:
    """Each cell counts by its test rows, since groups can make folds very uneven."""
    values = [cell.measures[metric.name] for cell in cells]
    return float(np.average(values, weights=[cell.measures["test_rows"] for cell in cells]))


def estimate_over_folds(pairs: Sequence[Pair], metric: Metric) -> Estimate:
    """The metric of each first cell, less its control's, from how the test sets disagree."""
    by_test_set = defaultdict(list)  # repeats of one split are one observation
    for pair in pairs:
        by_test_set[pair[0].test_bits.tobytes()].append(pair)
    values = np.array([_difference(runs, metric) for runs in by_test_set.values()])
    test, train = (
        np.array([runs[0][0].measures[size] for runs in by_test_set.values()], dtype=float)
        for size in ("test_rows", "train_rows")
    )
    half_a_row = metric.scale / 2 / (test + train).mean()
    return _bounded(over_folds(values, test, test.sum() / train.sum(), half_a_row), pairs, metric)


def estimate_over_rows(pairs: Sequence[Pair], metric: Metric, truth: Truth) -> Estimate:
    """The same from the test rows themselves. It holds for the trained models at hand."""
    influences: Float64 = np.zeros(len(truth.y))
    tested = np.zeros(len(truth.y), dtype=np.bool_)
    for own, control in pairs:
        rows = own.test_rows
        tested[rows] = True
        influences[rows] += metric.score(own.answers(truth)).influences * len(rows)
        if control:
            influences[rows] -= metric.score(control.answers(truth)).influences * len(rows)
    influences /= sum(own.measures["test_rows"] for own, _ in pairs)
    step = metric.scale / tested.sum()
    estimate = over_rows(_difference(pairs, metric), influences[tested], truth.groups[tested], step)
    return _bounded(estimate, pairs, metric)


def _difference(pairs: Sequence[Pair], metric: Metric) -> float:
    controls = [control for _, control in pairs if control]
    own = mean_of([own for own, _ in pairs], metric)
    return own - mean_of(controls, metric) if controls else own


def _bounded(estimate: Estimate, pairs: Sequence[Pair], metric: Metric) -> Estimate:
    most = np.inf if metric.is_loss else 100
    low, high = np.clip(estimate[1:3], -most if pairs[0][1] else 0, most).tolist()
    return estimate._replace(low=low, high=high)
