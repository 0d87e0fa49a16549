"""The index of a nearest-neighbour search: its members in leaves, with their bounding boxes."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints, Mask
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import kernel
from hybridsel._numba.vectors import (
    LANES,
    aligned_zeros,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    where,
)
from hybridsel.selection.neighbours.space import FEW_ROWS, Space, in_spatial_order

LEAF = 2 * LANES
LEAF_BLOCK = LANES * LEAF  # the members whose leaves' boxes fill one vector
_FEW_MEMBERS = 4 * LEAF  # up to here, boxes cost more than they save


class LeafIndex(NamedTuple):
    """The rows that a search can find. A slot that is empty has an infinite norm."""

    members: Ints
    leaves: Float32  # leaf, feature, slot: the rounded rows times -2
    norms: Float32
    boxes: Float32  # leaf block, feature, then the lower ends of its leaves and the upper ones


def empty_index(space: Space, capacity: int, *, prune: bool) -> LeafIndex:
    """Without `prune` the boxes cover one feature, which is enough to tell the empty leaves."""
    leaves, features = -(-capacity // LEAF), space.rounded.shape[1]
    n_blocks, box_features = -(-capacity // LEAF_BLOCK), features if prune else 1
    return LeafIndex(
        members=np.empty(capacity, np.intp),
        leaves=aligned_zeros(leaves, features, LEAF),
        norms=np.full(leaves * LEAF, np.inf, np.float32),
        boxes=np.full((n_blocks, box_features, 2 * LANES), np.inf, np.float32),
    )


def build_index(space: Space, members: Ints) -> LeafIndex:
    prune = len(members) > _FEW_MEMBERS and len(space.order) > FEW_ROWS
    index = empty_index(space, len(members), prune=prune)
    enter(space, index, in_spatial_order(space, members), 0)
    return index


def without(index: LeafIndex, hidden: Mask) -> LeafIndex:
    """The index with these of its members hidden. It shares the leaves, so it is quickly made."""
    norms = np.full(len(index.boxes) * LEAF_BLOCK, np.inf, np.float32)
    np.copyto(norms[: len(hidden)], index.norms[: len(hidden)], where=~hidden)
    empty = np.isinf(norms).reshape(-1, 1, LANES, LEAF).all(axis=3)
    boxes = np.where(np.tile(empty, 2), np.inf, index.boxes)
    return index._replace(norms=norms, boxes=boxes)


@kernel
def enter(space: Space, index: LeafIndex, rows: Ints, first_slot: int) -> None:
    """Make the rows members, in consecutive slots."""
    space, index, rows = borrowed((space, index, rows))
    features = space.rounded.shape[1]
    for position in range(len(rows)):
        row, slot = rows[position], first_slot + position
        leaf = slot // LEAF
        index.members[slot], index.norms[slot] = row, space.norms[row]
        for feature in range(features):
            index.leaves[leaf, feature, slot % LEAF] = -2 * space.rounded[row, feature]
        if slot % LEAF == LEAF - 1 or position == len(rows) - 1:  # renew the leaf's box
            has_left = load(index.norms, leaf * LEAF) < np.inf
            has_right = load(index.norms, leaf * LEAF + LANES) < np.inf
            box, lane = index.boxes[leaf // LANES], leaf % LANES
            for feature in range(len(box)):
                first = index.leaves[leaf, feature, 0]
                left = where(has_left, load(index.leaves, (leaf, feature, 0)), first)
                right = where(has_right, load(index.leaves, (leaf, feature, LANES)), first)
                box[feature, lane] = -0.5 * lane_max(maximum(left, right))
                box[feature, LANES + lane] = -0.5 * lane_min(minimum(left, right))
