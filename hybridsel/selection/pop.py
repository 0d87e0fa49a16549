"""Patterns by ordered projections (Riquelme et al. 2003)."""

from collections.abc import Iterator

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import blocks, checkpoint
from hybridsel.sampling.draws import stratum_order
from hybridsel.selection.base import Selector
from hybridsel.selection.neighbours.distance import FloatRows

# The table is transposed in tiles that fit in the CPU cache. Their size affects only the speed.
_TILE_ROWS = 2048
_TILE_COLUMNS = 8
_RANK_BITS = 32  # the low bits of a sort key, which hold the row's rank by class


class POP(Selector):
    """Drop the rows that lie between two rows of their own class along every feature.

    Rows are sorted by value, then class, then position. With more than a few features it drops
    almost nothing. Takes O(rows x log(rows) x features) time at worst.

    Args:
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    def _select(self, X: FloatRows, labels: Ints) -> Ints:
        by_class = stratum_order(labels)
        classes = labels[by_class].astype(np.min_scalar_type(labels.max()))  # to stay in the cache
        class_rank = np.empty_like(by_class)  # each row's position in `by_class`
        class_rank[by_class] = np.arange(len(X))
        order = np.empty_like(class_rank)
        is_border = np.zeros(len(X), dtype=np.bool_)
        class_changes = np.ones(len(X) + 1, dtype=np.bool_)  # both ends count as a change
        for column in _integer_sort_keys(X):
            checkpoint()
            # Sorting integers that hold both keys is several times faster than an argsort.
            np.left_shift(column, _RANK_BITS, out=order, dtype=np.intp)
            order |= class_rank
            order.sort()
            order &= (1 << _RANK_BITS) - 1
            ordered = classes.take(order)
            np.not_equal(ordered[1:], ordered[:-1], out=class_changes[1:-1])
            is_border[order.compress(class_changes[1:] | class_changes[:-1])] = True
            if np.count_nonzero(is_border) == len(X):
                break
        return by_class[is_border]


def _integer_sort_keys(X: FloatRows) -> Iterator[FloatRows]:
    """Yield, for each column, integers of at most 32 bits that compare as its values do."""
    if X.dtype != np.float32:
        yield from (np.unique(column, return_inverse=True)[1] for column in X.T)
        return
    for start, stop in blocks(X.shape[1], _TILE_COLUMNS):
        keys = np.empty((stop - start, len(X)), dtype=np.int32)
        for low, high in blocks(len(X), _TILE_ROWS):
            part = X[low:high, start:stop].T.view(np.int32).copy()
            # A float is a sign bit, and a magnitude whose bits compare as an integer's do.
            magnitudes, signs = part & 0x7FFFFFFF, (part >> 31) | 1
            np.multiply(magnitudes, signs, out=keys[:, low:high])
        yield from keys
