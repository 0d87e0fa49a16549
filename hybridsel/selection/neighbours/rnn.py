"""The reduced nearest neighbour rule (Gates 1972)."""

from functools import partial

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.selection.neighbours.cnn import CNN, condense
from hybridsel.selection.neighbours.copies import find_copies
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.index import LeafIndex
from hybridsel.selection.neighbours.nearest import NO_ROW, empty_neighbours
from hybridsel.selection.neighbours.space import Space, prepare_space
from hybridsel.selection.neighbours.thinning import (
    Associates,
    new_associates,
    remove,
    run_in_blocks,
    track_rows,
)


class RNN(CNN):
    """Run CNN, then drop each kept row that is not needed to classify the others correctly.

    Rows are tried in the order of the table, and passes repeat until one drops no row. A kept row
    counts as correctly classified. Ties in distance go to the earlier row. Takes O(rows x CNN's
    rows x features) time.

    Args:
        partition_size: Split the data into regions of at most this many rows, and run on each
            separately, which is faster but approximate. None runs the exact method.
        random_state: The seed of CNN's order.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    def _apply(self, X: FloatRows, labels: Ints, seed: int) -> Ints:
        space = prepare_space(X)
        copies = find_copies(space)
        members = condense(space, copies, labels, seed)
        associates = new_associates(copies, members, empty_neighbours(len(X), 2), width=2)
        index = track_rows(space, associates, space.order)
        try_removals = partial(_try_removals, space, index, associates, labels)
        while True:
            run_in_blocks(try_removals, members)
            if associates.kept[members].all():
                return members
            members = np.flatnonzero(associates.kept)


@kernel
def _try_removals(
    space: Space, index: LeafIndex, associates: Associates, labels: Ints, members: Ints
) -> None:
    """Remove each of the members in turn, if `_is_removable` allows it."""
    space, index, associates, labels = borrowed((space, index, associates, labels))
    for member in members:
        if _is_removable(associates, labels, member):
            remove(space, index, associates, member)


@inline
def _is_removable(associates: Associates, labels: Ints, member: int) -> bool:
    """Return whether the other members classify this one, and all rows that rely on it, correctly.

    A row relies on a member if it is not kept itself, and that member is its nearest.
    """
    nearest, link = associates.neighbours.rows, associates.first_link[member]
    if nearest[member, 0] == NO_ROW or labels[nearest[member, 0]] != labels[member]:
        return False
    while link != NO_ROW:
        row = link // associates.width
        relies_on_member = nearest[row, 0] == member and not associates.kept[row]
        if relies_on_member and labels[nearest[row, 1]] != labels[row]:
            return False
        link = associates.next_link[link]
    return True
