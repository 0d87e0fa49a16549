"""Distances and centroids in float64, which decide every close case of the neighbour rules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.squares import OCTET, sum_squared_differences

FloatRows = NDArray[Any]  # C-ordered rows of float32 or float64

_CENTROID_TIE = 1 + 1e-10  # far above the rounding of a mean


@inline
def squared_distance(X: FloatRows, row: int, other: int) -> float:
    """`((X[row] - X[other]) ** 2).sum()` in float64; to the last bit, up to 128 features."""
    octets = X.shape[1] // OCTET
    total = sum_squared_differences(X[row], X[other], octets)
    for feature in range(octets * OCTET, X.shape[1]):
        difference = np.float64(X[row, feature]) - np.float64(X[other, feature])
        total += difference * difference
    return total


def centroids(X: FloatRows, rows: Ints, groups: Ints, weights: Ints | None = None) -> Ints:
    """For each group of `rows`, by rising number, the row nearest to the group's mean.

    Rows whose squared distances differ by under one part in 1e10 tie, and the earlier one wins.
    `weights` says how often each of the rows counts in its mean.
    """
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    starts = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
    found = np.empty(len(starts) - 1, dtype=np.intp)
    counts = np.ones(len(rows)) if weights is None else weights[order].astype(np.float64)
    _find_centroids(X, rows[order], starts, np.empty(X.shape[1]), counts, found)
    return found


@kernel
def _find_centroids(
    X: FloatRows, rows: Ints, starts: Ints, mean: Float64, weights: Float64, found: Ints
) -> None:
    distances = weights  # each takes the place of a weight that has been used
    for group in range(len(found)):
        start, stop = starts[group], starts[group + 1]
        origin, count = X[rows[start]], 0.0  # measured from here, a large offset costs no digits
        for feature in range(len(mean)):
            mean[feature] = 0.0
        for position in range(start, stop):
            row, weight = X[rows[position]], weights[position]
            count += weight
            for feature in range(len(mean)):
                mean[feature] += weight * (np.float64(row[feature]) - origin[feature])
        for feature in range(len(mean)):
            mean[feature] /= count
        least = np.inf
        for position in range(start, stop):
            row, total = X[rows[position]], 0.0
            for feature in range(len(mean)):
                difference = np.float64(row[feature]) - origin[feature] - mean[feature]
                total += difference * difference
            distances[position] = total
            least = total if total < least else least
        while distances[start] > least * _CENTROID_TIE:
            start += 1
        found[group] = rows[start]
