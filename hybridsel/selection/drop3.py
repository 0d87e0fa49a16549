"""The third decremental reduction optimisation procedure (Wilson and Martinez 2000)."""

from functools import partial

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._params import Count
from hybridsel._typing import Ints
from hybridsel.kernels.distance import Table
from hybridsel.kernels.neighbours import NOBODY, Index, in_spatial_order, no_neighbours, search
from hybridsel.kernels.space import Space, prepare
from hybridsel.selection.editing import is_right, supported_rows
from hybridsel.selection.neighbour_rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.thinning import Web, remove, thin, weave

SPARE = [4]


class DROP3(NeighbourRule):
    """Run ENN, then drop each row without which as many rows get their class by vote.

    Rows far from other classes are tried first, and dropped rows go on being counted. The lower
    row wins any tie, and dropping stops at `n_neighbors` + 1 rows.
    Takes O(rows^2 x features) time at worst.

    Parameters
    ----------
    n_neighbors : how many nearest rows vote.
    partition_size : run on separate regions of at most this many rows. None is the exact rule.
    """

    def __init__(self, *, n_neighbors: Count = 3, partition_size: PartitionSize = None) -> None:
        self.n_neighbors = n_neighbors
        self.partition_size = partition_size

    def _rule(self) -> Rule:
        return partial(_drop, voters=int(self.n_neighbors))


def _drop(X: Table, labels: Ints, voters: int) -> Ints:
    space = prepare(X)
    members = supported_rows(space, labels, voters, voters)
    if len(members) <= voters + 1:
        return members
    enemies = no_neighbours(len(X), 1, tags=labels)
    search(space, members, in_spatial_order(space, members), enemies)
    candidates = members[np.argsort(-enemies.distances[members, 0], kind="stable")]
    web = weave(space, members, width=voters + 1, spare=SPARE[0])
    thin(space, web, candidates, partial(_try_each, space, web, labels))
    return np.flatnonzero(web.kept)


@kernel
def _try_each(space: Space, web: Web, labels: Ints, index: Index, members: Ints) -> None:
    left = len(index.members)
    for member in members:
        if left > web.width and _gain_without(web, labels, member) >= 0:
            remove(space, index, web, member)
            left -= 1


@inline
def _gain_without(web: Web, labels: Ints, member: int) -> int:
    """How many more of the member's associates are right without it than with it."""
    gain, link = 0, web.first_link[member]
    while link != NOBODY:
        row = link // web.width
        nearest = web.found.rows[row, : web.width]
        gain += is_right(labels, row, nearest, member) - is_right(labels, row, nearest, nearest[-1])
        link = web.next_link[link]
    return gain
