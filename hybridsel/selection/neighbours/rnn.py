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
from hybridsel.selection.neighbours.nearest import NOBODY, no_neighbours
from hybridsel.selection.neighbours.space import Space, prepare
from hybridsel.selection.neighbours.thinning import (
    Associates,
    follow,
    new_associates,
    remove,
    try_each,
)


class RNN(CNN):
    """Run CNN, then drop each kept row without which every other row still gets its class.

    Rows are tried in rising order, and passes repeat until one drops none. A kept row counts as
    right. The lower row wins a distance tie. Takes O(rows x CNN's rows x features) time.

    Args:
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
        random_state: The seed of CNN's order.
    """

    def _apply(self, X: FloatRows, labels: Ints, seed: int) -> Ints:
        space = prepare(X)
        copies = find_copies(space)
        members = condense(space, copies, labels, seed)
        lists = new_associates(copies, members, no_neighbours(len(X), 2), width=2)
        trials = partial(_trials, space, follow(space, lists, space.order), lists, labels)
        while True:
            try_each(trials, members)
            if lists.kept[members].all():
                return members
            members = np.flatnonzero(lists.kept)


@kernel
def _trials(space: Space, index: LeafIndex, lists: Associates, labels: Ints, members: Ints) -> None:
    space, index, lists, labels = borrowed((space, index, lists, labels))
    for member in members:
        if _can_go(lists, labels, member):
            remove(space, index, lists, member)


@inline
def _can_go(lists: Associates, labels: Ints, member: int) -> bool:
    nearest, link = lists.found.rows, lists.first_link[member]
    if nearest[member, 0] == NOBODY or labels[nearest[member, 0]] != labels[member]:
        return False
    while link != NOBODY:
        row = link // lists.width
        relies = nearest[row, 0] == member and not lists.kept[row]
        if relies and labels[nearest[row, 1]] != labels[row]:
            return False
        link = lists.next_link[link]
    return True
