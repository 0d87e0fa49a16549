"""Exact nearest-neighbour search, the core of every neighbour rule.

Queries are processed four at a time. They skip the leaves whose bounding boxes are too far, and
compute float32 distances to the members of the other leaves. Those distances only rule members out,
with a margin for all their rounding. The remaining members are measured in float64, and the lower
row wins a tie, so the result does not depend on the order of the work.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import (
    LANES,
    FourVectors,
    Vector,
    bits,
    fma,
    has_avx512,
    lane_min,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    where,
)
from hybridsel.selection.neighbours.distance import squared_distance
from hybridsel.selection.neighbours.index import LEAF, LEAF_BLOCK, LeafIndex
from hybridsel.selection.neighbours.space import Space

NO_ROW = -1  # an empty entry in a list of rows
FAR = 1e38  # a squared distance between rounded rows: beyond every member, short of an empty slot
# These three affect only the speed.
_BATCH = 64  # queries that pass through a block of leaves while it is in the cache
_MAX_UNPRUNED_BLOCKS = 16  # up to here, ruling blocks out for a whole batch does not pay
_TASK_WORK = 1e8  # multiplications in one task: about two milliseconds
# Only AVX-512 has registers for the sums of a whole leaf. With AVX2, scanning one half after the
# other is about 1.5 times as fast, and gives the same bits.
_WHOLE_LEAF = has_avx512()

FourRows = tuple[int, int, int, int]


class Neighbours(NamedTuple):
    """A list for each row of the nearest members that were found so far, the nearest first."""

    rows: Ints
    distances: Float64  # squared
    limits: Float32  # no member whose rounded row is farther than this can enter the list
    includes_self: bool  # whether a row can be its own neighbour


def empty_neighbours(count: int, depth: int, *, includes_self: bool = False) -> Neighbours:
    """Return empty lists for `count` rows, each with room for `depth` neighbours."""
    limits = np.full(count, FAR, dtype=np.float32)
    shape = count, depth
    return Neighbours(np.full(shape, NO_ROW), np.full(shape, np.inf), limits, includes_self)


def search(space: Space, index: LeafIndex, queries: Ints, neighbours: Neighbours) -> None:
    """Update the neighbours of the `queries` with the members of the index, on several threads.

    It is fastest if the queries are in spatial order. A list with room for several neighbours must
    not hold any of these members yet.
    """
    size = len(index.members)
    batches_per_task = 1 + int(_TASK_WORK / (_BATCH * (index.leaves.size + 1)))
    parallel_map(
        lambda span: scan(space, index, size, queries[slice(*span)], neighbours),
        blocks(len(queries), batches_per_task * _BATCH),
    )


@kernel
def scan(space: Space, index: LeafIndex, size: int, queries: Ints, neighbours: Neighbours) -> None:
    """Update the neighbours of the `queries` with the members in the first `size` slots."""
    space, index, queries, neighbours = borrowed((space, index, queries, neighbours))
    n_blocks = (size + LEAF_BLOCK - 1) // LEAF_BLOCK
    for start in range(0, len(queries), _BATCH):
        batch = queries[start : start + _BATCH]
        # Go outwards from the queries' own position, as near members tighten the limits soonest.
        home = _home_slot(space, index, size, batch[0]) // LEAF_BLOCK
        radius = _batch_radius(space, batch) if n_blocks > _MAX_UNPRUNED_BLOCKS else np.inf
        limit = FAR
        for step in range(2 * n_blocks):
            block = home - 1 - step // 2 if step % 2 else home + step // 2
            if 0 <= block < n_blocks and _block_is_near(space, index, block, batch[0], limit):
                for first in range(0, len(batch), 4):
                    _scan_block(space, index, block, batch[first : first + 4], neighbours)
                max_distance = radius + _search_radius(batch, neighbours)
                limit = _rounded_limit(space, batch[0], max_distance**2)


@inline
def _batch_radius(space: Space, batch: Ints) -> float:
    """Return the largest distance from the batch's first row to another of its rows.

    By the triangle inequality, the first row can then rule out blocks for the whole batch.
    """
    largest = 0.0
    for row in batch:
        largest = max(largest, squared_distance(space.exact, batch[0], row))
    return math.sqrt(largest)


@inline
def _search_radius(batch: Ints, neighbours: Neighbours) -> float:
    """Return how far a member can be from some row of the batch, and still enter its list."""
    largest = 0.0
    for row in batch:
        largest = max(largest, neighbours.distances[row, -1])
    return math.sqrt(largest)


@inline
def _block_is_near(space: Space, index: LeafIndex, block: int, row: int, limit: float) -> bool:
    """Return whether the box of any leaf in the block is within `limit`, a squared distance."""
    gap = splat(0.0)
    for feature in range(index.boxes.shape[1]):
        low = load(index.boxes, (block, feature, 0))
        high = load(index.boxes, (block, feature, LANES))
        gap = _add_squared_gap(gap, space.rounded[row, feature], low, high)
    return bits(gap <= limit) != 0


@inline
def _home_slot(space: Space, index: LeafIndex, size: int, row: int) -> int:
    """Return a slot that is within one leaf of the row's position in the spatial order."""
    low, high = 0, size - 1
    while high - low > LEAF:
        middle = (low + high) // 2
        if space.rank[index.members[middle]] < space.rank[row]:
            low = middle
        else:
            high = middle
    return high


@inline
def _scan_block(
    space: Space, index: LeafIndex, block: int, rows: Ints, neighbours: Neighbours
) -> None:
    """Scan the leaves that are near to any of up to four rows, the nearest leaf first."""
    count, limits = len(rows), neighbours.limits
    last = count - 1  # the last row is repeated if there are fewer than four
    a, b, c, d = queries = rows[0], rows[min(1, last)], rows[min(2, last)], rows[last]
    gap_a = gap_b = gap_c = gap_d = splat(0.0)
    for feature in range(index.boxes.shape[1]):
        low = load(index.boxes, (block, feature, 0))
        high = load(index.boxes, (block, feature, LANES))
        gap_a = _add_squared_gap(gap_a, space.rounded[a, feature], low, high)
        gap_b = _add_squared_gap(gap_b, space.rounded[b, feature], low, high)
        gap_c = _add_squared_gap(gap_c, space.rounded[c, feature], low, high)
        gap_d = _add_squared_gap(gap_d, space.rounded[d, feature], low, high)
    gaps = gap_a + gap_b + gap_c + gap_d
    while True:
        near = (gap_a <= limits[a]) | (gap_b <= limits[b])
        gaps = where(near | (gap_c <= limits[c]) | (gap_d <= limits[d]), gaps, np.inf)
        smallest = lane_min(gaps)
        if smallest == np.inf:
            return
        lanes = bits(gaps == smallest)
        gaps = where(gaps == smallest, np.inf, gaps)
        while lanes:
            _scan_leaf(space, index, block * LANES + lowest_bit(lanes), queries, count, neighbours)
            lanes &= lanes - 1


@inline
def _add_squared_gap(total: Vector, value: float, low: Vector, high: Vector) -> Vector:
    """Return `total` plus the squared distance from the value to each interval [low, high]."""
    gap = maximum(minimum(splat(value), high), low) - value
    return fma(gap, gap, total)


@inline
def _scan_leaf(
    space: Space, index: LeafIndex, leaf: int, queries: FourRows, count: int, neighbours: Neighbours
) -> None:
    """Update the neighbours of the first `count` of four queries with the members of one leaf."""
    a, b, c, d = queries
    X, norms, limits = space.rounded, space.norms, neighbours.limits
    left, right = load(index.norms, leaf * LEAF), load(index.norms, leaf * LEAF + LANES)
    lefts, rights = (left, left, left, left), (right, right, right, right)
    for feature in range(X.shape[1]):
        lefts = _add_products(lefts, X, queries, feature, load(index.leaves, (leaf, feature, 0)))
        if _WHOLE_LEAF:
            right = load(index.leaves, (leaf, feature, LANES))
            rights = _add_products(rights, X, queries, feature, right)
    if not _WHOLE_LEAF:
        for feature in range(X.shape[1]):
            right = load(index.leaves, (leaf, feature, LANES))
            rights = _add_products(rights, X, queries, feature, right)
    (a0, b0, c0, d0), (a1, b1, c1, d1) = lefts, rights
    hits = (
        (bits(minimum(a0, a1) + norms[a] <= limits[a]) != 0)
        | (bits(minimum(b0, b1) + norms[b] <= limits[b]) != 0) << 1
        | (bits(minimum(c0, c1) + norms[c] <= limits[c]) != 0) << 2
        | (bits(minimum(d0, d1) + norms[d] <= limits[d]) != 0) << 3
    ) & ((1 << count) - 1)  # a bit for each row that may gain a neighbour
    while hits:
        hit = lowest_bit(hits)
        hits &= hits - 1
        _insert_from_leaf(space, index, leaf, queries[hit], lefts[hit], rights[hit], neighbours)


@inline
def _add_products(
    sums: FourVectors, X: Float32, queries: FourRows, feature: int, members: Vector
) -> FourVectors:
    """Return each query's sum, plus its value of the feature times the members' values."""
    return (
        fma(X[queries[0], feature], members, sums[0]),
        fma(X[queries[1], feature], members, sums[1]),
        fma(X[queries[2], feature], members, sums[2]),
        fma(X[queries[3], feature], members, sums[3]),
    )


@inline
def _insert_from_leaf(
    space: Space,
    index: LeafIndex,
    leaf: int,
    row: int,
    left: Vector,
    right: Vector,
    neighbours: Neighbours,
) -> None:
    """Try the leaf's members that float32 cannot rule out as the row's neighbours, nearest first.

    `left` and `right` hold |m|^2 - 2 q.m for the row q and the members m of each half of the leaf.
    """
    left, right = left + space.norms[row], right + space.norms[row]
    while True:
        smallest = lane_min(minimum(left, right))
        if smallest > neighbours.limits[row]:
            return
        slots = bits(left == smallest) | bits(right == smallest) << LANES
        left, right = where(left == smallest, np.inf, left), where(right == smallest, np.inf, right)
        while slots:
            member = index.members[leaf * LEAF + lowest_bit(slots)]
            _insert_if_nearer(space, row, member, neighbours)
            slots &= slots - 1


@inline
def _insert_if_nearer(space: Space, row: int, member: int, neighbours: Neighbours) -> None:
    """Insert the member into the row's sorted list, if its exact distance beats the last entry."""
    rows, distances = neighbours.rows[row], neighbours.distances[row]
    if member == row and not neighbours.includes_self:
        return
    distance = squared_distance(space.exact, row, member)
    position = last = len(rows) - 1
    if not _precedes(distance, member, distances[last], rows[last]):
        return
    while position and _precedes(distance, member, distances[position - 1], rows[position - 1]):
        rows[position], distances[position] = rows[position - 1], distances[position - 1]
        position -= 1
    rows[position], distances[position] = member, distance
    neighbours.limits[row] = _rounded_limit(space, row, distances[last])


@inline
def _rounded_limit(space: Space, row: int, distance: float) -> float:
    """Return an upper bound on what an exact squared distance from the row measures in float32.

    For a query q and a member m at squared distance D, that measure errs by less than
    (features + 8) * 2^-23 * (|q|^2 + |m|^2), and |m|^2 <= 2 |q|^2 + 2 D. Underflow adds 1e-30.
    """
    scaled = distance * space.scale
    margin = (space.rounded.shape[1] + 8) * 2.0**-23 * (3 * space.norms[row] + 2 * scaled) + 1e-30
    return scaled + margin if scaled < FAR else FAR


@inline
def _precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """Return whether a row ranks before another: it is nearer, or as near and lower."""
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))
