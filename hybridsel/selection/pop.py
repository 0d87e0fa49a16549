"""Patterns by ordered projections (Riquelme et al. 2003)."""

import numpy as np

from hybridsel._threads import checkpoint
from hybridsel._typing import Ints
from hybridsel.kernels.distance import Table
from hybridsel.selection.base import Selector


class POP(Selector):
    """Drop the rows that lie between two rows of their own class along every feature.

    Rows are sorted by value, then class, then position. With more than a few features it drops
    almost nothing. Takes O(rows x log(rows) x features) time at worst, and has no parameters.
    """

    def _select(self, X: Table, labels: Ints) -> Ints:
        by_class = np.argsort(labels, kind="stable")
        classes = labels[by_class]
        border = np.zeros(len(X), dtype=np.bool_)
        for column in X.T:
            checkpoint()
            order = _stable_order(column[by_class])
            ordered = classes[order]
            change = np.flatnonzero(ordered[1:] != ordered[:-1])
            border[order[change]] = border[order[change + 1]] = border[order[[0, -1]]] = True
            if border.all():
                break
        return by_class[border]


def _stable_order(values: Table) -> Ints:
    """A stable argsort from two of NumPy's vectorised sorts, which are much faster than its own."""
    order = np.argsort(values)
    ordered = values[order]
    rises = ordered[1:] != ordered[:-1]
    if rises.all():
        return order
    order[1:] += np.cumsum(rises) << 32
    return np.sort(order) & 0xFFFFFFFF
