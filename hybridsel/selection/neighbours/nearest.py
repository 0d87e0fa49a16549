"""Exact nearest neighbours, the core of every neighbour rule.

Four queries travel together. They skip the leaves whose boxes are too far, and take float32 dot
products with the others. That only rules members out, with a margin for all its rounding. The
rest are measured in float64, and the lower row wins a tie, so no order of work shows.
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
    Vector,
    bits,
    fma,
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

NOBODY = -1
FAR = 1e38  # among the rounded rows: beyond every member, short of an empty slot
_BATCH = 64  # queries that pass through a block of leaves while it is in the cache
_FEW_BLOCKS = 16  # up to here, ruling blocks out for a whole batch does not pay
_TASK_WORK = 1e8  # multiplications in one task: about two milliseconds

FourRows = tuple[int, int, int, int]


class Neighbours(NamedTuple):
    """For each row, the nearest other rows that were found so far, the nearest first."""

    rows: Ints
    distances: Float64  # squared
    limits: Float32  # no member whose rounded row is farther than this can enter the list
    own: bool  # whether a row can be its own neighbour after all


def no_neighbours(count: int, depth: int, *, own: bool = False) -> Neighbours:
    limits = np.full(count, FAR, dtype=np.float32)
    shape = count, depth
    return Neighbours(np.full(shape, NOBODY), np.full(shape, np.inf), limits, own)


def search(space: Space, index: LeafIndex, queries: Ints, found: Neighbours) -> None:
    """Merge the members into the lists of `queries`, which is fastest in spatial order.

    A list that is deeper than one must not hold any of these members yet.
    """
    size = len(index.members)
    batches = 1 + int(_TASK_WORK / (_BATCH * (index.leaves.size + 1)))
    parallel_map(
        lambda span: scan(space, index, size, queries[slice(*span)], found),
        blocks(len(queries), batches * _BATCH),
    )


@kernel
def scan(space: Space, index: LeafIndex, size: int, queries: Ints, found: Neighbours) -> None:
    """Merge the first `size` slots into the lists of the queries."""
    space, index, queries, found = borrowed((space, index, queries, found))
    n_blocks = (size + LEAF_BLOCK - 1) // LEAF_BLOCK
    for start in range(0, len(queries), _BATCH):
        batch = queries[start : start + _BATCH]
        # Outwards from the queries' own place, as near members make the limits tight soon.
        home = _home_slot(space, index, size, batch[0]) // LEAF_BLOCK
        spread = _spread(space, batch) if n_blocks > _FEW_BLOCKS else np.inf
        limit = FAR
        for step in range(2 * n_blocks):
            block = home - 1 - step // 2 if step % 2 else home + step // 2
            if 0 <= block < n_blocks and _is_near(space, index, block, batch[0], limit):
                for at in range(0, len(batch), 4):
                    _scan_block(space, index, block, batch[at : at + 4], found)
                limit = _limit(space, batch[0], (spread + _reach(batch, found)) ** 2)


@inline
def _spread(space: Space, batch: Ints) -> float:
    """How far the batch lies from its first row, which can then rule blocks out for them all."""
    most = 0.0
    for row in batch:
        most = max(most, squared_distance(space.exact, batch[0], row))
    return math.sqrt(most)


@inline
def _reach(batch: Ints, found: Neighbours) -> float:
    """How far a member can be from a row of the batch, and still enter its list."""
    most = 0.0
    for row in batch:
        most = max(most, found.distances[row, -1])
    return math.sqrt(most)


@inline
def _is_near(space: Space, index: LeafIndex, block: int, row: int, limit: float) -> bool:
    gap = splat(0.0)
    for feature in range(index.boxes.shape[1]):
        low = load(index.boxes, (block, feature, 0))
        high = load(index.boxes, (block, feature, LANES))
        gap = _add_gap(gap, space.rounded[row, feature], low, high)
    return bits(gap <= limit) != 0


@inline
def _home_slot(space: Space, index: LeafIndex, size: int, row: int) -> int:
    """A slot within a leaf of where the row would lie among members in spatial order."""
    low, high = 0, size - 1
    while high - low > LEAF:
        middle = (low + high) // 2
        if space.rank[index.members[middle]] < space.rank[row]:
            low = middle
        else:
            high = middle
    return high


@inline
def _scan_block(space: Space, index: LeafIndex, block: int, rows: Ints, found: Neighbours) -> None:
    """Scan the leaves that are near to any of up to four rows, the nearest leaf first."""
    count, limits = len(rows), found.limits
    last = count - 1  # it stands in for those that are missing
    a, b, c, d = four = rows[0], rows[min(1, last)], rows[min(2, last)], rows[last]
    gap_a = gap_b = gap_c = gap_d = splat(0.0)
    for feature in range(index.boxes.shape[1]):
        low = load(index.boxes, (block, feature, 0))
        high = load(index.boxes, (block, feature, LANES))
        gap_a = _add_gap(gap_a, space.rounded[a, feature], low, high)
        gap_b = _add_gap(gap_b, space.rounded[b, feature], low, high)
        gap_c = _add_gap(gap_c, space.rounded[c, feature], low, high)
        gap_d = _add_gap(gap_d, space.rounded[d, feature], low, high)
    gaps = gap_a + gap_b + gap_c + gap_d
    while True:
        near = (gap_a <= limits[a]) | (gap_b <= limits[b])
        gaps = where(near | (gap_c <= limits[c]) | (gap_d <= limits[d]), gaps, np.inf)
        least = lane_min(gaps)
        if least == np.inf:
            return
        lanes = bits(gaps == least)
        gaps = where(gaps == least, np.inf, gaps)
        while lanes:
            _scan_leaf(space, index, block * LANES + lowest_bit(lanes), four, count, found)
            lanes &= lanes - 1


@inline
def _add_gap(total: Vector, value: float, low: Vector, high: Vector) -> Vector:
    gap = maximum(minimum(splat(value), high), low) - value
    return fma(gap, gap, total)


@inline
def _scan_leaf(
    space: Space, index: LeafIndex, leaf: int, four: FourRows, count: int, found: Neighbours
) -> None:
    a, b, c, d = four
    X, norms, limits = space.rounded, space.norms, found.limits
    a0 = b0 = c0 = d0 = load(index.norms, leaf * LEAF)
    a1 = b1 = c1 = d1 = load(index.norms, leaf * LEAF + LANES)
    for feature in range(X.shape[1]):
        left = load(index.leaves, (leaf, feature, 0))
        right = load(index.leaves, (leaf, feature, LANES))
        a0, a1 = fma(X[a, feature], left, a0), fma(X[a, feature], right, a1)
        b0, b1 = fma(X[b, feature], left, b0), fma(X[b, feature], right, b1)
        c0, c1 = fma(X[c, feature], left, c0), fma(X[c, feature], right, c1)
        d0, d1 = fma(X[d, feature], left, d0), fma(X[d, feature], right, d1)
    hits = (
        (bits(minimum(a0, a1) + norms[a] <= limits[a]) != 0)
        | (bits(minimum(b0, b1) + norms[b] <= limits[b]) != 0) << 1
        | (bits(minimum(c0, c1) + norms[c] <= limits[c]) != 0) << 2
        | (bits(minimum(d0, d1) + norms[d] <= limits[d]) != 0) << 3
    ) & ((1 << count) - 1)  # a bit for each row that may gain a neighbour
    while hits:
        hit = lowest_bit(hits)
        hits &= hits - 1
        left, right = (a0, b0, c0, d0)[hit], (a1, b1, c1, d1)[hit]
        _offer_leaf(space, index, leaf, four[hit], left, right, found)


@inline
def _offer_leaf(
    space: Space,
    index: LeafIndex,
    leaf: int,
    row: int,
    left: Vector,
    right: Vector,
    found: Neighbours,
) -> None:
    """Offer the row the members that the rounded rows cannot rule out, the likeliest first."""
    left, right = left + space.norms[row], right + space.norms[row]
    while True:
        least = lane_min(minimum(left, right))
        if least > found.limits[row]:
            return
        slots = bits(left == least) | bits(right == least) << LANES
        left, right = where(left == least, np.inf, left), where(right == least, np.inf, right)
        while slots:
            _offer(space, row, index.members[leaf * LEAF + lowest_bit(slots)], found)
            slots &= slots - 1


@inline
def _offer(space: Space, row: int, member: int, found: Neighbours) -> None:
    rows, distances = found.rows[row], found.distances[row]
    if member == row and not found.own:
        return
    distance = squared_distance(space.exact, row, member)
    place = last = len(rows) - 1
    if not _precedes(distance, member, distances[last], rows[last]):
        return
    while place and _precedes(distance, member, distances[place - 1], rows[place - 1]):
        rows[place], distances[place] = rows[place - 1], distances[place - 1]
        place -= 1
    rows[place], distances[place] = member, distance
    found.limits[row] = _limit(space, row, distances[last])


@inline
def _limit(space: Space, row: int, distance: float) -> float:
    """The most that this squared distance from the row can come to between rounded rows.

    For a query q and a member m at squared distance D, that measure errs by less than
    (features + 8) * 2^-23 * (|q|^2 + |m|^2), and |m|^2 <= 2 |q|^2 + 2 D. Underflow adds 1e-30.
    """
    reach = distance * space.scale
    margin = (space.rounded.shape[1] + 8) * 2.0**-23 * (3 * space.norms[row] + 2 * reach) + 1e-30
    return reach + margin if reach < FAR else FAR


@inline
def _precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))
