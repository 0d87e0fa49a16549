"""The index of a nearest-neighbour search: its members in leaves, with their bounding boxes."""

from typing import NamedTuple

import numpy as np

from hybridsel._jit import kernel
from hybridsel._typing import Floats, Ints
from hybridsel.kernels.simd import (
    LANES,
    aligned_zeros,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    where,
)
from hybridsel.kernels.space import Space, in_spatial_order

LEAF = 2 * LANES
GROVE = LANES * LEAF  # the members whose leaves' boxes fill one vector


class Index(NamedTuple):
    """The rows that a search can find. A slot that is empty has an infinite norm."""

    members: Ints
    leaves: Floats  # leaf, feature, slot: the sketch times -2
    norms: Floats
    boxes: Floats  # grove, feature, then the lower ends of its leaves and the upper ends


def empty_index(space: Space, capacity: int) -> Index:
    leaves, features = -(-capacity // LEAF), space.sketch.shape[1]
    storage = aligned_zeros(leaves + -(-capacity // GROVE), features, LEAF)
    storage[leaves:, :, :LANES] = np.inf  # no query is near the box of an empty leaf
    norms = np.full(leaves * LEAF, np.inf, dtype=np.float32)
    return Index(np.empty(capacity, dtype=np.intp), storage[:leaves], norms, storage[leaves:])


def build_index(space: Space, members: Ints) -> Index:
    index = empty_index(space, len(members))
    enter(space, index, in_spatial_order(space, members), 0)
    return index


@kernel
def enter(space: Space, index: Index, rows: Ints, first_slot: int) -> None:
    """Make the rows members, in consecutive slots."""
    features = space.sketch.shape[1]
    for position in range(len(rows)):
        row, slot = rows[position], first_slot + position
        leaf = slot // LEAF
        index.members[slot], index.norms[slot] = row, space.norms[row]
        for feature in range(features):
            index.leaves[leaf, feature, slot % LEAF] = -2 * space.sketch[row, feature]
        if slot % LEAF == LEAF - 1 or position == len(rows) - 1:
            has_left = load(index.norms, leaf * LEAF) < np.inf
            has_right = load(index.norms, leaf * LEAF + LANES) < np.inf
            box, lane = index.boxes[leaf // LANES], leaf % LANES
            for feature in range(features):
                first = index.leaves[leaf, feature, 0]
                left = where(has_left, load(index.leaves, (leaf, feature, 0)), first)
                right = where(has_right, load(index.leaves, (leaf, feature, LANES)), first)
                box[feature, lane] = -0.5 * lane_max(maximum(left, right))
                box[feature, LANES + lane] = -0.5 * lane_min(minimum(left, right))
