"""Boosted trees on some columns, and a quick test of what one more column adds to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.folds import Folds, Predictions
from hybridsel.reduction.stepwise.trees import (
    VALUE_SCALE,
    TreeRows,
    boost,
    class_logits,
    first_logits,
    growth_for,
    tree_rows,
)

_TREES, _COLUMNS_PER_TREE = 16, 8
_TRIAL_TREES, _PARTNERS = 4, 4


class Boosted(NamedTuple):
    """The outputs of a model of boosted trees."""

    logits: list[Float32]  # for each fold
    predictions: Predictions


class TreeModels:
    """A trainer of models on each fold, which predicts the folds' validation rows."""

    def __init__(self, binned: BinnedRows, folds: Folds, seed: int) -> None:
        self._binned, self._folds, self._seed = binned, folds, seed
        self._rows = [tree_rows(binned, *split) for split in folds.splits]
        self._classes = len(binned.class_weights)
        self._growth = growth_for(len(binned.rows))

    def fit(self, columns: Sequence[int]) -> Boosted:
        """Train trees on these columns."""
        lines = self._in_turns(columns, _COLUMNS_PER_TREE, _TREES)

        def train(rows: TreeRows) -> Float32:
            logits = first_logits(rows, self._classes)
            if len(columns):
                boost(rows, lines, self._growth, logits)
            return logits

        return self._boosted(parallel_map(train, self._rows))

    def extended(
        self, base: Boosted, chosen: Sequence[int], candidates: list[int]
    ) -> list[Boosted]:
        """Return, for each candidate, the base plus a few trees on it and some chosen columns."""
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
        """Return `count` of the columns for each tree. It has its own generator, for threads."""
        order = np.random.default_rng([self._seed, len(columns)]).permutation(columns)
        return np.resize(order, (trees, min(count, len(columns))))

    def _boosted(self, logits: list[Float32]) -> Boosted:
        """Convert each fold's logits into predictions for its validation rows."""
        by_fold = []
        for own, rows in zip(logits, self._rows, strict=True):
            validation = own[:, len(rows.weights) :]
            if len(rows.values):
                by_fold.append(validation / np.float32(VALUE_SCALE))
                continue
            validation = class_logits(validation)
            odds = np.exp(validation - validation.max(axis=0))
            by_fold.append(odds / odds.sum(axis=0))
        return Boosted(logits, self._folds.predictions(by_fold))
