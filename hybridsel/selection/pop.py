"""Patterns by ordered projections (Riquelme et al. 2003)."""

import numpy as np

from hybridsel._threads import checkpoint
from hybridsel._typing import Ints
from hybridsel.kernels.distance import Table
from hybridsel.selection.base import Selector, class_rows


class POP(Selector):
    """Drop the rows that lie between two rows of their own class along every feature.

    Rows are sorted by value, then class, then position. With more than a few features it drops
    almost nothing. Takes O(rows x log(rows) x features) time at worst, and has no parameters.
    """

    def _select(self, X: Table, labels: Ints) -> Ints:
        by_class = np.concatenate(class_rows(labels))
        classes = labels[by_class].astype(np.min_scalar_type(labels.max()))
        places = np.empty_like(by_class)
        places[by_class] = np.arange(len(X))
        border = np.zeros(len(X), dtype=np.bool_)
        for column in X.T:
            checkpoint()
            # Sorting whole numbers that hold both keys is several times faster than an argsort.
            order = np.sort(_ordinals(column) << 32 | places) & 0xFFFFFFFF
            ordered = classes[order]
            change = np.flatnonzero(ordered[1:] != ordered[:-1])
            border[order[change]] = border[order[change + 1]] = border[order[[0, -1]]] = True
            if border.all():
                break
        return by_class[border]


def _ordinals(column: Table) -> Ints:
    """Whole numbers of 32 bits that compare as the values do."""
    if column.dtype != np.float32:
        return np.unique(column, return_inverse=True)[1]
    patterns = column.view(np.int32).astype(np.intp)
    return np.where(patterns < 0, -(2**31) - patterns, patterns)
