"""Exact nearest neighbours, the core of every neighbour rule.

The rows that can be found, the members, lie in leaves of 32, feature by feature. Four queries
travel together: they skip the leaves whose bounding boxes are too far, and take float32 dot
products with the rest. That only rules members out, with a margin for all its rounding. The
others are measured in float64, and the lower row wins a tie, so no order of work shows.
"""

from typing import NamedTuple

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._threads import blocks, parallel_map
from hybridsel._typing import Doubles, Floats, Ints
from hybridsel.kernels.distance import squared_distance
from hybridsel.kernels.simd import (
    LANES,
    Vector,
    aligned_zeros,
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
from hybridsel.kernels.space import Space

LEAF = 2 * LANES
GROVE = LANES * LEAF  # the members whose leaves' boxes fill one vector
NOBODY = -1
FAR = 1e38  # beyond every member, short of an empty slot
_TASK_WORK = 3e8  # multiplications in one task: some milliseconds

Four = tuple[int, int, int, int]


class Index(NamedTuple):
    """The members of a search. A slot that is empty has an infinite norm."""

    members: Ints
    leaves: Floats  # leaf, feature, slot: the sketch times -2
    norms: Floats
    tags: Floats
    boxes: Floats  # grove, feature, then the lower ends of its leaves and the upper ends


class Neighbours(NamedTuple):
    """Each row's nearest members so far, the nearest first. It finds none that has its tag."""

    rows: Ints
    distances: Doubles  # squared
    limits: Floats  # in the sketch, no member beyond this can enter the list
    tags: Floats


def no_neighbours(count: int, depth: int, tags: Ints | None = None) -> Neighbours:
    """Empty lists. By default each row has a tag of its own, so it does not find itself."""
    # As bit patterns of normal numbers, the tags stay distinct beyond float32's 2**24.
    patterns = (np.arange(count) if tags is None else tags).astype(np.int32) + (1 << 23)
    return Neighbours(
        np.full((count, depth), NOBODY),
        np.full((count, depth), np.inf),
        np.full(count, FAR, dtype=np.float32),
        patterns.view(np.float32),
    )


def empty_index(space: Space, capacity: int) -> Index:
    leaves, features = -(-capacity // LEAF), space.sketch.shape[1]
    boxes = aligned_zeros(-(-capacity // GROVE), features, LEAF)
    boxes[:, :, :LANES], boxes[:, :, LANES:] = np.inf, -np.inf
    return Index(
        np.empty(capacity, dtype=np.intp),
        aligned_zeros(leaves, features, LEAF),
        np.full(leaves * LEAF, np.inf, dtype=np.float32),
        np.zeros(leaves * LEAF, dtype=np.float32),
        boxes,
    )


def build_index(space: Space, members: Ints, found: Neighbours) -> Index:
    index = empty_index(space, len(members))
    enter(space, index, in_spatial_order(space, members), 0, found)
    return index


def in_spatial_order(space: Space, rows: Ints) -> Ints:
    return space.order[np.sort(space.rank[rows])]


def search(space: Space, members: Ints, queries: Ints, found: Neighbours) -> None:
    """Merge `members` into the lists of `queries`, which is fastest if they are in spatial order.

    A list that is deeper than one must not hold any of these members yet.
    """
    if len(members):
        index = build_index(space, members, found)
        size = int(_TASK_WORK / (len(members) * space.sketch.shape[1])) // 4 * 4 + 64
        parallel_map(
            lambda block: scan(space, index, len(members), queries[slice(*block)], found),
            blocks(len(queries), size),
        )


@kernel
def enter(space: Space, index: Index, rows: Ints, first_slot: int, found: Neighbours) -> None:
    """Make the rows members, in consecutive slots."""
    for position in range(len(rows)):
        row, slot = rows[position], first_slot + position
        index.members[slot] = row
        index.norms[slot] = space.norms[row]
        index.tags[slot] = found.tags[row]
        leaf, box = index.leaves[slot // LEAF], index.boxes[slot // GROVE]
        lane = slot // LEAF % LANES
        for feature in range(len(leaf)):
            value = space.sketch[row, feature]
            leaf[feature, slot % LEAF] = -2 * value
            low, high = box[feature, lane], box[feature, LANES + lane]
            box[feature, lane] = value if value < low else low
            box[feature, LANES + lane] = value if value > high else high


@kernel
def scan(space: Space, index: Index, size: int, queries: Ints, found: Neighbours) -> None:
    """Merge the first `size` slots into the lists of the queries."""
    groves, last = (size + GROVE - 1) // GROVE, len(queries) - 1
    for start in range(0, len(queries), 64):  # these share a grove while it is in the cache
        home = _home_slot(space, index, size, queries[start]) // GROVE
        for step in range(2 * groves):
            grove = home + ((step + 1) // 2 if step % 2 else -(step // 2))
            if 0 <= grove < groves:
                for at in range(start, min(start + 64, len(queries)), 4):
                    four = (
                        queries[at],
                        queries[min(at + 1, last)],
                        queries[min(at + 2, last)],
                        queries[min(at + 3, last)],
                    )
                    _scan_grove(space, index, grove, four, min(4, last + 1 - at), found)


@inline
def _home_slot(space: Space, index: Index, size: int, row: int) -> int:
    """Where the row would stand among the members. Near members first make limits tight soon."""
    low, high = 0, size - 1
    while high - low > LEAF:
        middle = (low + high) // 2
        if space.rank[index.members[middle]] < space.rank[row]:
            low = middle
        else:
            high = middle
    return high


@inline
def _scan_grove(
    space: Space,
    index: Index,
    grove: int,
    four: Four,
    count: int,
    found: Neighbours,
) -> None:
    a, b, c, d = four
    xa, xb, xc, xd = space.sketch[a], space.sketch[b], space.sketch[c], space.sketch[d]
    limits = found.limits
    gap_a = gap_b = gap_c = gap_d = splat(0.0)
    for feature in range(len(xa)):
        low, high = (
            load(index.boxes, (grove, feature, 0)),
            load(index.boxes, (grove, feature, LANES)),
        )
        gap_a = _add_gap(gap_a, xa[feature], low, high)
        gap_b = _add_gap(gap_b, xb[feature], low, high)
        gap_c = _add_gap(gap_c, xc[feature], low, high)
        gap_d = _add_gap(gap_d, xd[feature], low, high)
    gaps = gap_a + gap_b + gap_c + gap_d
    while True:
        near_ab = (gap_a <= limits[a]) | (gap_b <= limits[b])
        gaps = where(near_ab | (gap_c <= limits[c]) | (gap_d <= limits[d]), gaps, np.inf)
        least = lane_min(gaps)
        if least == np.inf:
            return
        lanes = bits(gaps == least)
        gaps = where(gaps == least, np.inf, gaps)
        while lanes:
            _scan_leaf(space, index, grove * LANES + lowest_bit(lanes), four, count, found)
            lanes &= lanes - 1


@inline
def _scan_leaf(
    space: Space, index: Index, leaf: int, four: Four, count: int, found: Neighbours
) -> None:
    a, b, c, d = four
    xa, xb, xc, xd = space.sketch[a], space.sketch[b], space.sketch[c], space.sketch[d]
    limits, norms = found.limits, space.norms
    a0 = b0 = c0 = d0 = load(index.norms, leaf * LEAF)
    a1 = b1 = c1 = d1 = load(index.norms, leaf * LEAF + LANES)
    for feature in range(len(xa)):
        left = load(index.leaves, (leaf, feature, 0))
        right = load(index.leaves, (leaf, feature, LANES))
        a0, a1 = fma(xa[feature], left, a0), fma(xa[feature], right, a1)
        b0, b1 = fma(xb[feature], left, b0), fma(xb[feature], right, b1)
        c0, c1 = fma(xc[feature], left, c0), fma(xc[feature], right, c1)
        d0, d1 = fma(xd[feature], left, d0), fma(xd[feature], right, d1)
    hits = (
        (bits(minimum(a0, a1) + norms[a] <= limits[a]) != 0)
        | (bits(minimum(b0, b1) + norms[b] <= limits[b]) != 0) << 1
        | (bits(minimum(c0, c1) + norms[c] <= limits[c]) != 0) << 2
        | (bits(minimum(d0, d1) + norms[d] <= limits[d]) != 0) << 3
    ) & (1 << count) - 1
    while hits:
        hit = lowest_bit(hits)
        hits &= hits - 1
        left, right = (a0, b0, c0, d0)[hit], (a1, b1, c1, d1)[hit]
        _offer_leaf(space, index, leaf, four[hit], left, right, found)


@inline
def _add_gap(total: Vector, value: float, low: Vector, high: Vector) -> Vector:
    gap = maximum(minimum(splat(value), high), low) - value
    return fma(gap, gap, total)


@inline
def _offer_leaf(
    space: Space, index: Index, leaf: int, row: int, left: Vector, right: Vector, found: Neighbours
) -> None:
    """Offer the row the members that the sketch cannot rule out, the likeliest first."""
    tag, norm = found.tags[row], space.norms[row]
    left = where(load(index.tags, leaf * LEAF) == tag, np.inf, left + norm)
    right = where(load(index.tags, leaf * LEAF + LANES) == tag, np.inf, right + norm)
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
    distance = squared_distance(space.exact, row, member)
    place = last = len(rows) - 1
    if distance > distances[last] or (distance == distances[last] and member >= rows[last]):
        return
    while place and (
        distance < distances[place - 1]
        or (distance == distances[place - 1] and member < rows[place - 1])
    ):
        rows[place], distances[place] = rows[place - 1], distances[place - 1]
        place -= 1
    rows[place], distances[place] = member, distance
    # With q the query and m a member at distance D, the sketch errs by less than
    # (features + 4) * 2**-23 * (|q|^2 + |m|^2), and |m|^2 <= 2 |q|^2 + 2 D. Underflow adds 1e-30.
    reach = distances[last] * space.scale
    margin = (space.sketch.shape[1] + 8) * 2.0**-23 * (3 * space.norms[row] + 2 * reach) + 1e-30
    found.limits[row] = reach + margin if reach < FAR else FAR
