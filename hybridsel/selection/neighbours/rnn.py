"""The reduced nearest neighbour rule (Gates 1972)."""

from functools import partial

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.selection.neighbours.cnn import CNN, condense
from hybridsel.selection.neighbours.copies import find_copies
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.index import Index
from hybridsel.selection.neighbours.nearest import NOBODY, no_neighbours
from hybridsel.selection.neighbours.space import Space, prepare
from hybridsel.selection.neighbours.thinning import Web, follow, new_web, remove, try_each


class RNN(CNN):
    """Run CNN, then drop each kept row without which every other row still gets its class.

    Rows are tried in rising order, and passes repeat until one drops none. A kept row counts as
    right. The lower row wins a distance tie. Takes O(rows x CNN's rows x features) time.

    Parameters
    ----------
    partition_size : run on separate regions of at most this many rows. None is the exact rule.
    random_state : the seed of CNN's order.
    """

    def _apply(self, X: FloatRows, labels: Ints, seed: int) -> Ints:
        space = prepare(X)
        copies = find_copies(space)
        members = condense(space, copies, labels, seed)
        web = new_web(copies, members, no_neighbours(len(X), 2), width=2)
        trials = partial(_trials, space, follow(space, web, space.order), web, labels)
        while True:
            try_each(trials, members)
            if web.kept[members].all():
                return members
            members = np.flatnonzero(web.kept)


@kernel
def _trials(space: Space, index: Index, web: Web, labels: Ints, members: Ints) -> None:
    space, index, web, labels = borrowed((space, index, web, labels))
    for member in members:
        if _can_go(web, labels, member):
            remove(space, index, web, member)


@inline
def _can_go(web: Web, labels: Ints, member: int) -> bool:
    nearest, link = web.found.rows, web.first_link[member]
    if nearest[member, 0] == NOBODY or labels[nearest[member, 0]] != labels[member]:
        return False
    while link != NOBODY:
        row = link // web.width
        relies = nearest[row, 0] == member and not web.kept[row]
        if relies and labels[nearest[row, 1]] != labels[row]:
            return False
        link = web.next_link[link]
    return True
