"""Rows prepared for nearest-neighbour search, with a float32 copy and a spatial order."""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.threads import checkpoint
from hybridsel.selection.neighbours.distance import FloatRows

# The power of two of the largest rounded value. It leaves float32 room for sums of squares above
# it, and 33 decades below.
_MAX_EXPONENT = 48
_MIN_EXPONENT = -400  # of the rows' spread, so that `scale` fits in float64
_SAFE_EXPONENTS = -300, 480  # of the largest value, whose square is then well within float64
# These three affect the speed of a search, but not its result.
_SAMPLE_ROWS = 32  # that choose the centre, and the feature of each split, also in `partition`
MAX_UNORDERED_ROWS = 2000  # up to here, ordering costs more time than it saves
_NODE_ROWS = 8  # in the smallest node of the spatial order


class Space(NamedTuple):
    """The rows of a table, in every form that a search needs."""

    rounded: Float32  # the rows, centred and scaled, in float32; only for ruling candidates out
    norms: Float32  # squared lengths of the rounded rows
    scale: float  # from exact squared distances to those of the rounded rows
    order: Ints  # rows that are close in it are close in space
    rank: Ints  # each row's position in that order
    exact: FloatRows  # last, as its type varies: see `kernel`


def prepare_space(X: FloatRows) -> Space:
    """Return the rows in the forms that a search needs. `X` must come from `within_range`."""
    sample = np.sort(X[:: max(1, len(X) // _SAMPLE_ROWS)], axis=0)
    centre = sample[len(sample) // 2]  # a median, which outliers cannot drag away
    centred = X - centre
    exponent = _MAX_EXPONENT - max(_exponent(centred), _MIN_EXPONENT)
    rounded = np.ldexp(centred, exponent, out=centred).astype(np.float32, copy=False)
    order = spatial_order(rounded, _NODE_ROWS) if len(X) > MAX_UNORDERED_ROWS else np.arange(len(X))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(X))
    return Space(rounded, np.einsum("ij,ij->i", rounded, rounded), 4.0**exponent, order, rank, X)


def in_spatial_order(space: Space, rows: Ints) -> Ints:
    """Return the rows sorted so that consecutive ones tend to be close in space."""
    return space.order[np.sort(space.rank[rows])]


def within_range(X: FloatRows) -> FloatRows:
    """Return `X`, scaled by a power of two if its squares would overflow or underflow float64.

    Such a factor changes no comparison of distances.
    """
    exponent = _exponent(X) if X.dtype == np.float64 else 0
    lowest, highest = _SAFE_EXPONENTS
    shift = min(max(exponent, lowest), highest) - exponent
    return np.ldexp(X, shift) if shift else X


def _exponent(X: FloatRows) -> int:
    """Return the binary exponent of the largest absolute value."""
    return math.frexp(max(X.max(), -X.min()))[1]


def spatial_order(X: FloatRows, node_rows: int) -> Ints:
    """Return the rows in the order of the leaves of a k-d tree.

    Each `node_rows` consecutive rows form a node of the tree, as do twice as many, and so on.
    """
    count = len(X)
    order = np.arange(count)
    size = node_rows << ((count - 1) // node_rows).bit_length()
    # Each pass halves every node, along the feature in which a sample of it varies most.
    while size > node_rows:
        checkpoint()
        starts = np.arange(0, count, size)[:, None]
        n_sampled = min(_SAMPLE_ROWS, size // 2)
        sampled = starts + np.minimum(size, count - starts) * np.arange(n_sampled) // n_sampled
        widest = X[order[sampled.T]].var(axis=0, dtype=np.float64).argmax(axis=1)
        keys = np.full((len(starts), size), np.inf, dtype=X.dtype)
        keys.ravel()[:count] = X.ravel()[order * X.shape[1] + widest.repeat(size)[:count]]
        size //= 2
        moves = (np.argpartition(keys, size, axis=1) + starts).ravel()
        order = order[moves[moves < count]]  # without the last node's padding
    return order
