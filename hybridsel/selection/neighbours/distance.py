"""Distances and centroids in float64, which decide every close case of the neighbour rules."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints
from hybridsel._numba.jit import inline, kernel

FloatRows = NDArray[Any]  # C-ordered rows of float32 or float64

_WIDTH = 8
_CENTROID_TIE = 1 + 1e-10  # far above the rounding of a mean


@inline
def squared_distance(X: FloatRows, row: int, other: int) -> float:
    """`((X[row] - X[other]) ** 2).sum()` in float64; to the last bit, up to 128 features."""
    octets = X.shape[1] // _WIDTH
    total = _sum_octets(X[row], X[other], octets)
    for feature in range(octets * _WIDTH, X.shape[1]):
        difference = np.float64(X[row, feature]) - np.float64(X[other, feature])
        total += difference * difference
    return total


def _sum_octets(a: FloatRows, b: FloatRows, octets: int) -> float:
    """The squared distance over the first features, in eight running sums, as NumPy adds."""
    return float(((a.astype(np.float64) - b)[: octets * _WIDTH] ** 2).sum())


type_callable(_sum_octets)(lambda _: lambda a, b, octets: types.float64)


@lower_builtin(_sum_octets, types.Array, types.Array, types.Integer)
def _lower_sum_octets(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    doubles, lanes = ir.VectorType(ir.DoubleType(), _WIDTH), ir.VectorType(ir.IntType(32), _WIDTH)
    sums = cgutils.alloca_once_value(builder, doubles(None))

    def octet(side: int, position: Any) -> Any:
        data = context.make_array(signature.args[side])(context, builder, values[side]).data
        kind = ir.VectorType(context.get_data_type(signature.args[side].dtype), _WIDTH)
        address = builder.gep(builder.bitcast(data, kind.as_pointer()), [position])
        return builder.fpext(builder.load(address, align=4), doubles)

    with cgutils.for_range(builder, values[2]) as loop:
        difference = builder.fsub(octet(0, loop.index), octet(1, loop.index))
        builder.store(builder.fadd(builder.load(sums), builder.fmul(difference, difference)), sums)
    total = builder.load(sums)
    for step in (1, 2, 4):
        partners = lanes([lane ^ step for lane in range(_WIDTH)])
        total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
    return builder.extract_element(total, ir.IntType(32)(0))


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
