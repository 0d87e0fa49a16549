"""What boosted trees make of some columns, and of one more."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import parallel_map
from hybridsel.preprocessing.sampling import stratified_draw
from hybridsel.reduction.stepwise.bins import FEW_ROWS, BinnedRows
from hybridsel.reduction.stepwise.folds import Folds, Predictions
from hybridsel.reduction.stepwise.trees import Growth, TreeRows, boost, first_logits, split_gains

_TREES, _COLUMNS_A_TREE = 16, 8
_TRIAL_TREES, _PARTNERS = 4, 4
_SCREENING_TREES, _SCREENING_ROWS = 6, 3000


class Boosted(NamedTuple):
    logits: list[Float32]  # for each fold
    predictions: Predictions


class TreeModels:
    def __init__(self, binned: BinnedRows, folds: Folds, seed: int) -> None:
        self._binned, self._folds, self._seed = binned, folds, seed
        self._rows = [tree_rows(binned, *split) for split in folds.splits]
        self._classes = len(binned.factors)
        self._growth = _growth(len(binned.rows))

    def fit(self, columns: Sequence[int]) -> Boosted:
        lines = self._in_turns(columns, _COLUMNS_A_TREE, _TREES)

        def train(rows: TreeRows) -> Float32:
            logits = first_logits(rows, self._classes)
            if len(columns):
                boost(rows, lines, self._growth, logits)
            return logits

        return self._boosted(parallel_map(train, self._rows))

    def extended(
        self, base: Boosted, chosen: Sequence[int], candidates: list[int]
    ) -> list[Boosted]:
        """For each candidate, the base with a few more trees, on it and on some chosen columns."""
        partners = self._in_turns(chosen, _PARTNERS, _TRIAL_TREES)
        growth = self._growth._replace(depth=min(4, self._growth.depth), rate=0.5, forces_root=True)

        def extend(candidate: int) -> Boosted:
            lines = np.column_stack((np.full(_TRIAL_TREES, candidate), partners))
            logits = [each.copy() for each in base.logits]
            for rows, own in zip(self._rows, logits, strict=True):
                boost(rows, lines, growth, own)
            return self._boosted(logits)

        return parallel_map(extend, candidates)

    def _in_turns(self, columns: Sequence[int], count: int, trees: int) -> Ints:
        """For each tree, so many of the columns. Any thread may ask, so no generator is shared."""
        order = np.random.default_rng([self._seed, len(columns)]).permutation(columns)
        return np.resize(order, (trees, min(count, len(columns))))

    def _boosted(self, logits: list[Float32]) -> Boosted:
        by_fold = []
        for own, rows in zip(logits, self._rows, strict=True):
            aside = own[:, len(rows.weights) :]
            if len(aside) == 1:
                aside = np.vstack((np.zeros_like(aside), aside))
            odds = np.exp(aside - aside.max(axis=0))
            by_fold.append(odds / odds.sum(axis=0))
        return Boosted(logits, self._folds.predictions(by_fold))


def _growth(rows: int) -> Growth:
    depth = min(5, max(2, int(math.log2(rows / 30 + 1))))
    return Growth(depth, 0.4, 0 if rows >= FEW_ROWS else 2)


def screened(binned: BinnedRows, rng: np.random.Generator) -> Ints:
    """The columns that vary, best first, by a brief elimination on two samples of the rows."""
    labels, classes = binned.rows.labels, len(binned.factors)
    count = min(_SCREENING_ROWS, len(labels) * 3 // 4)
    draws = [np.sort(stratified_draw(labels, count, rng)) for _ in range(2)]
    samples = [tree_rows(binned, rows, rows[:0]) for rows in draws]
    growth = _growth(len(labels))._replace(coarseness=2)

    def gains(columns: Ints) -> Float64:
        found = parallel_map(
            lambda rows: split_gains(rows, classes, columns, _SCREENING_TREES, growth), samples
        )
        return np.asarray(np.sum(found, axis=0))

    return by_elimination(np.flatnonzero(binned.varies), gains, dropped_shares=(0.5, 0.75))


def tree_rows(binned: BinnedRows, train: Ints, aside: Ints) -> TreeRows:
    order, targets = np.append(train, aside), binned.targets
    return TreeRows(binned.bins.take(order, axis=1), targets.labels[order], targets.weights[train])


def by_elimination(
    columns: Ints, importances: Callable[[Ints], Float64], dropped_shares: tuple[float, float]
) -> Ints:
    """The columns, best first. A round drops the first share, or of over 100 columns the second."""
    dropped = columns[:0]
    while len(columns) > 1:
        order = columns[np.argsort(-importances(columns), kind="stable")]
        share = dropped_shares[1] if len(columns) > 100 else dropped_shares[0]
        kept = len(columns) - math.ceil(share * len(columns))
        columns, dropped = order[:kept], np.append(order[kept:], dropped)
    return np.append(columns, dropped)
