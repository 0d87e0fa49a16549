"""What boosted trees make of some columns, and of one more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.folds import Folds, Predictions
from hybridsel.reduction.stepwise.trees import TreeRows, boost, first_logits, growth_for, tree_rows

_TREES, _COLUMNS_A_TREE = 16, 8
_TRIAL_TREES, _PARTNERS = 4, 4


class Boosted(NamedTuple):
    logits: list[Float32]  # for each fold
    predictions: Predictions


class TreeModels:
    """Each model is trained once for each fold, and judged on the rows set aside."""

    def __init__(self, binned: BinnedRows, folds: Folds, seed: int) -> None:
        self._binned, self._folds, self._seed = binned, folds, seed
        self._rows = [tree_rows(binned, *split) for split in folds.splits]
        self._classes = len(binned.factors)
        self._growth = growth_for(len(binned.rows))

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
