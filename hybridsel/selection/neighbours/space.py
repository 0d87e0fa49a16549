"""Rows prepared for nearest-neighbour search: a float32 copy, and an order that is spatial."""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.threads import checkpoint
from hybridsel.selection.neighbours.distance import FloatRows

_LARGEST_EXPONENT = 48  # leaves float32 room for sums of squares, and 33 decades below
_LEAST_EXPONENT = -400  # of the rows' spread, so that `scale` fits in float64
_SAFE_EXPONENTS = -300, 480  # of the largest value, whose square is then well within float64
_SAMPLE = 32  # rows that choose the feature of a split
FEW_ROWS = 2000  # up to here, ordering costs more than it saves
_RUN = 8  # rows of the smallest cell


class Space(NamedTuple):
    """The rows of a table, in every form that a search needs."""

    rounded: Float32  # centred and scaled; it only rules candidates out
    norms: Float32  # squared lengths of the rounded rows
    scale: float  # from exact squared distances to those of the rounded rows
    order: Ints  # rows that are close in it are close in space
    rank: Ints  # each row's place in that order
    exact: FloatRows  # last, as its type varies: see `kernel`


def prepare(X: FloatRows) -> Space:
    """Round and order rows that are `within_range`."""
    sample = np.sort(X[:: max(1, len(X) // _SAMPLE)], axis=0)
    centre = sample[len(sample) // 2]  # a median, which outliers cannot drag away
    centred = X - centre
    exponent = _LARGEST_EXPONENT - max(_exponent(centred), _LEAST_EXPONENT)
    rounded = np.ldexp(centred, exponent, out=centred).astype(np.float32, copy=False)
    order = spatial_order(rounded, _RUN) if len(X) > FEW_ROWS else np.arange(len(X))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(X))
    return Space(rounded, np.einsum("ij,ij->i", rounded, rounded), 4.0**exponent, order, rank, X)


def in_spatial_order(space: Space, rows: Ints) -> Ints:
    return space.order[np.sort(space.rank[rows])]


def within_range(X: FloatRows) -> FloatRows:
    """X, times a power of two if its squares would leave float64. That changes no comparison."""
    exponent = _exponent(X) if X.dtype == np.float64 else 0
    lowest, highest = _SAFE_EXPONENTS
    shift = min(max(exponent, lowest), highest) - exponent
    return np.ldexp(X, shift) if shift else X


def _exponent(X: FloatRows) -> int:
    return math.frexp(max(X.max(), -X.min()))[1]


def spatial_order(X: FloatRows, run: int) -> Ints:
    """Order the rows as a k-d tree does: each `run` rows form a cell, as do twice as many, etc."""
    count = len(X)
    order = np.arange(count)
    size = run << ((count - 1) // run).bit_length()
    while size > run:  # halve every cell along the feature in which a sample of it varies most
        checkpoint()
        starts = np.arange(0, count, size)[:, None]
        picks = min(_SAMPLE, size // 2)
        places = starts + np.minimum(size, count - starts) * np.arange(picks) // picks
        widest = X[order[places.T]].var(axis=0, dtype=np.float64).argmax(axis=1)
        keys = np.full((len(starts), size), np.inf, dtype=X.dtype)
        keys.ravel()[:count] = X.ravel()[order * X.shape[1] + widest.repeat(size)[:count]]
        size //= 2
        moves = (np.argpartition(keys, size, axis=1) + starts).ravel()
        order = order[moves[moves < count]]  # without the last cell's padding
    return order
