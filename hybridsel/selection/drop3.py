"""The third decremental reduction optimisation procedure (Wilson and Martinez 2000)."""

from functools import partial

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._params import Count
from hybridsel._typing import Ints
from hybridsel.kernels.distance import Table
from hybridsel.kernels.leaves import Index, build_index, without
from hybridsel.kernels.neighbours import NOBODY, Neighbours, no_neighbours, search
from hybridsel.kernels.space import Space, prepare
from hybridsel.selection.editing import is_right, supported_rows
from hybridsel.selection.neighbour_rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.thinning import Web, follow, new_web, remove, try_each

_STAGE_SHARE = 0.25  # of the trials that are left
_LAST_STAGE = 200
_SPARE = 4  # neighbours listed beyond those in use, so that few lists need a new search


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
    enemies = _nearest_enemies(space, members, labels)
    farthest_first = members[np.argsort(-enemies.distances[members, 0], kind="stable")]
    stages = _stages(farthest_first)
    web = new_web(len(X), members, width=voters + 1, spare=_SPARE)
    for stage, rows in zip(stages, _rows_at_risk(space, stages, enemies, voters), strict=True):
        try_each(partial(_trials, space, follow(space, web, rows), web, labels), stage)
    return np.flatnonzero(web.kept)


def _nearest_enemies(space: Space, members: Ints, labels: Ints) -> Neighbours:
    """Each row's nearest member of another class."""
    enemies = no_neighbours(len(labels), 1)
    index = build_index(space, members)
    member_labels, row_labels = labels[index.members], labels[space.order]
    for label in np.unique(labels):
        others = without(index, member_labels == label)
        search(space, others, space.order[row_labels == label], enemies)
    return enemies


def _stages(trials: Ints) -> list[Ints]:
    """Cut the trials into ever shorter stages, as ever more rows are at risk."""
    if len(trials) <= _LAST_STAGE:
        return [trials]
    cut = int(len(trials) * _STAGE_SHARE)
    return [trials[:cut], *_stages(trials[cut:])]


def _rows_at_risk(space: Space, stages: list[Ints], enemies: Neighbours, voters: int) -> list[Ints]:
    """For each stage of the trials, the rows whose vote can first be lost in it.

    Until then a row needs no list of neighbours: half of its voters are sure to have its class,
    since so many members of later stages are nearer than its nearest enemy.
    """
    friends = no_neighbours(len(space.order), (voters + 1) // 2)
    friends.distances[:], friends.limits[:] = enemies.distances, enemies.limits
    at_risk, rows = [], space.order
    for stage in stages[:0:-1]:
        search(space, build_index(space, stage), rows, friends)
        safe_before = friends.rows[rows, -1] != NOBODY
        at_risk.append(rows[safe_before])
        rows = rows[~safe_before]
    return [rows, *at_risk[::-1]]


@kernel
def _trials(space: Space, index: Index, web: Web, labels: Ints, members: Ints) -> None:
    for member in members:
        if web.left[0] > web.width and _gain_without(web, labels, member) >= 0:
            remove(space, index, web, member)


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
