"""Products and transposes of small matrices that lie in flat arrays.

A product is computed in tiles of 4 rows and 32 columns, which stay in the CPU's registers. So all
matrices must be padded to whole tiles.
"""

from typing import Any

import numpy as np

from hybridsel._core.arrays import Float32
from hybridsel._numba.hints import keep_compact
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import (
    LANES,
    FourVectors,
    fma,
    has_avx512,
    load,
    splat,
    store,
    zip_high,
    zip_low,
)

TILE_ROWS = 4
TILE_COLUMNS = 2 * LANES
# Only AVX-512 has registers for a whole tile. Elsewhere we do half at a time, with the same bits.
_WHOLE_TILE = has_avx512()
_STRIP = TILE_COLUMNS if _WHOLE_TILE else LANES  # the columns that are computed at once
_LAST = _STRIP - LANES  # where a strip's last vector starts
# How to multiply. They are NumPy integers because Numba would compile anew for each Python one.
PLAIN, TRANSPOSED, ADD = np.arange(3)  # TRANSPOSED applies to `left`; ADD adds to `out`

Integer = Any  # a Python or NumPy integer
Matrix = tuple[Float32, Integer, Integer]  # the array, its start, the step between its rows


@inline
def _load_four(array: Float32, at: int, step: int) -> FourVectors:
    """Load four vectors that lie `step` apart, starting at array[at]."""
    return (
        load(array, at),
        load(array, at + step),
        load(array, at + 2 * step),
        load(array, at + 3 * step),
    )


@inline
def _store_four(array: Float32, at: int, step: int, four: FourVectors) -> None:
    """Store four vectors `step` apart, starting at array[at]."""
    store(array, at, four[0])
    store(array, at + step, four[1])
    store(array, at + 2 * step, four[2])
    store(array, at + 3 * step, four[3])


@kernel
def multiply(
    out: Matrix, left: Matrix, right: Matrix, shape: tuple[int, int, int], mode: Integer
) -> None:
    """Compute out = left @ right, where `shape` is (rows, inner dimension, columns).

    `mode` holds the flags TRANSPOSED and ADD. The padding of `out` may be overwritten.
    """
    keep_compact()
    target, target_start, target_step = out
    factors, factor_start, row_step = left
    vectors, vector_start, vector_step = right
    rows, depth, columns = shape
    depth_step = 1
    if mode & TRANSPOSED:
        row_step, depth_step = depth_step, row_step
    for column in range(0, columns, _STRIP):
        for row in range(0, rows, TILE_ROWS):
            corner = target_start + row * target_step + column
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
            if mode & ADD:
                a0, a1, a2, a3 = _load_four(target, corner, target_step)
                b0, b1, b2, b3 = _load_four(target, corner + _LAST, target_step)
            for k in range(depth):
                at = vector_start + k * vector_step + column
                a, b = load(vectors, at), load(vectors, at + _LAST)
                at = factor_start + row * row_step + k * depth_step
                factor = factors[np.uintp(at)]  # unsigned, to spare the test for a negative index
                a0, b0 = fma(factor, a, a0), fma(factor, b, b0)
                factor = factors[np.uintp(at + row_step)]
                a1, b1 = fma(factor, a, a1), fma(factor, b, b1)
                factor = factors[np.uintp(at + 2 * row_step)]
                a2, b2 = fma(factor, a, a2), fma(factor, b, b2)
                factor = factors[np.uintp(at + 3 * row_step)]
                a3, b3 = fma(factor, a, a3), fma(factor, b, b3)
            _store_four(target, corner, target_step, (a0, a1, a2, a3))
            if _WHOLE_TILE:  # otherwise the compiler drops all work on b
                _store_four(target, corner + _LAST, target_step, (b0, b1, b2, b3))


@inline
def _interleave(four: FourVectors) -> FourVectors:
    """Interleave four vectors lane by lane (a[0], b[0], c[0], d[0], a[1], ...) into four more."""
    a, b, c, d = four
    a, b, c, d = zip_low(a, c), zip_high(a, c), zip_low(b, d), zip_high(b, d)
    return zip_low(a, c), zip_high(a, c), zip_low(b, d), zip_high(b, d)


@kernel
def transpose(out: Matrix, matrix: Matrix, rows: int, columns: int) -> None:
    """Compute out = matrix.T, in squares of 16 x 16. The padding of `out` may be overwritten."""
    keep_compact()
    target, target_start, target_step = out
    source, source_start, step = matrix
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            at = source_start + row * step + column
            a = _interleave(_load_four(source, at, 4 * step))
            b = _interleave(_load_four(source, at + step, 4 * step))
            c = _interleave(_load_four(source, at + 2 * step, 4 * step))
            d = _interleave(_load_four(source, at + 3 * step, 4 * step))
            at, band = target_start + column * target_step + row, 4 * target_step
            _store_four(target, at, target_step, _interleave((a[0], b[0], c[0], d[0])))
            _store_four(target, at + band, target_step, _interleave((a[1], b[1], c[1], d[1])))
            _store_four(target, at + 2 * band, target_step, _interleave((a[2], b[2], c[2], d[2])))
            _store_four(target, at + 3 * band, target_step, _interleave((a[3], b[3], c[3], d[3])))
