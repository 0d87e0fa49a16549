"""Recursive feature elimination (Guyon and others, 2002), by boosted trees."""

import math

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Count, estimator
from hybridsel.reduction.filters.ranking_filter import RankingFilter
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.trees import Growth, split_gains, tree_rows
from hybridsel.sampling.rows import Rows

_MAX_ROWS = 1 << 16  # a larger table is sampled
_GROWTH = Growth(depth=5, rate=0.1)
_DROPPED_SHARE, _DROPPED_SHARE_OF_MANY, _MANY_COLUMNS = 0.25, 0.6, 100


@estimator
class TreeElimination(RankingFilter):
    """Train boosted trees, drop the columns whose splits gain least, and train again.

    A round drops a quarter of the columns, or 60 % while over 100 remain. The trees have a depth of
    five, and are trained on at most 65,536 rows. `ranking_` lists all columns, the last dropped
    first.

    Args:
        n_features: How many columns to keep, as a count or a share. The default is half, rounded
            up.
        keep: The names, positions or mask of columns that are always kept. They count towards
            `n_features`.
        n_estimators: The number of trees in each round.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: A mask, or the positions, of the columns that hold days since 1970.
        task: "classification" or "regression". By default, it is inferred from `y`.
        random_state: The seed for sampling a large table, and for the target encoding of columns
            with many levels.
    """

    n_estimators: Count = 60

    def _rank(self, rows: Rows, origins: Ints, required: Ints, rng: np.random.Generator) -> Ints:
        binned = BinnedRows.of(rows, _MAX_ROWS, rng)
        kept = np.flatnonzero(np.isin(origins, required))
        training = tree_rows(binned, np.arange(len(binned.rows)))
        left, dropped = np.setdiff1d(np.flatnonzero(binned.varies), kept), kept[:0]
        while len(left) > 1:
            offered, n_classes = np.append(kept, left), len(binned.class_weights)
            gains = split_gains(training, n_classes, offered, self.n_estimators, _GROWTH)
            order = left[np.argsort(-gains[len(kept) :], kind="stable")]
            share = _DROPPED_SHARE_OF_MANY if len(left) > _MANY_COLUMNS else _DROPPED_SHARE
            n_left = len(left) - math.ceil(share * len(left))
            left, dropped = order[:n_left], np.append(order[n_left:], dropped)
        return origins[np.concatenate((kept, left, dropped))]
