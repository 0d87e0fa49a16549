"""The third decremental reduction optimisation procedure (Wilson and Martinez 2000)."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Count, estimator
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.selection.neighbours.copies import Copies, find_copies
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.editing import is_right, supported_rows
from hybridsel.selection.neighbours.index import LeafIndex, build_index, without
from hybridsel.selection.neighbours.nearest import NOBODY, Neighbours, no_neighbours, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import Space, prepare
from hybridsel.selection.neighbours.thinning import (
    Associates,
    follow,
    new_associates,
    remove,
    try_each,
)

_LARGE_CLASS = 0.2  # a share of the members that would leave the others' boxes too loose
_STAGE_SHARE = 0.2  # of the trials that are left
_LAST_STAGE = 200  # trials
_SPARE = 4  # neighbours listed beyond those in use, so that few lists need a new search


@estimator
class DROP3(NeighbourRule):
    """Run ENN, then drop each row without which as many rows get their class by vote.

    Rows far from other classes are tried first, and dropped rows go on being counted. The lower
    row wins any tie, and dropping stops at `n_neighbors` + 1 rows.
    Takes O(rows^2 x features) time at worst.

    Args:
        n_neighbors: How many nearest rows vote.
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
    """

    n_neighbors: Count = 3
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        return partial(_drop, voters=int(self.n_neighbors))


class _Voting(NamedTuple):
    """The rows whose votes count. Copies of one class are followed as one, by their first."""

    labels: Ints
    voters: int
    alike: Copies
    sizes: Ints  # how many rows each first stands for


def _drop(X: FloatRows, labels: Ints, voters: int) -> Ints:
    space = prepare(X)
    copies = find_copies(space)
    members = supported_rows(space, copies, labels, voters, voters)
    if len(members) <= voters + 1:
        return members
    alike = copies.by_class(labels)
    voting = _Voting(labels, voters, alike, alike.sizes())
    enemies = _nearest_enemies(space, members, voting)
    to_enemy = enemies.distances[alike.first[members], 0]
    stages = _stages(members[np.argsort(-to_enemy, kind="stable")])
    # A list that copies share includes them all, and is one longer for each to leave itself out.
    width = voters + 2 if copies.many else voters + 1
    found = no_neighbours(len(X), width + _SPARE, own=copies.many)
    lists = new_associates(copies, members, found, width)
    for stage, rows in zip(stages, _rows_at_risk(space, stages, enemies, voting), strict=True):
        index = follow(space, lists, rows)
        try_each(partial(_trials, space, index, lists, voting), stage)
    return np.flatnonzero(lists.kept)


def _nearest_enemies(space: Space, members: Ints, voting: _Voting) -> Neighbours:
    """Each followed row's nearest member of another class."""
    enemies, rows = no_neighbours(len(space.order), 1), voting.alike.distinct(space.order)
    index = build_index(space, voting.alike.leading(members, 1))
    member_labels, row_labels = voting.labels[index.members], voting.labels[rows]
    for label in np.unique(row_labels):
        own = member_labels == label
        large = own.mean() > _LARGE_CLASS
        others = build_index(space, index.members[~own]) if large else without(index, own)
        search(space, others, rows[row_labels == label], enemies)
    return enemies


def _stages(trials: Ints) -> list[Ints]:
    """Cut the trials into ever shorter stages, as ever more rows are at risk."""
    if len(trials) <= _LAST_STAGE:
        return [trials]
    cut = int(len(trials) * _STAGE_SHARE)
    return [trials[:cut], *_stages(trials[cut:])]


def _rows_at_risk(
    space: Space, stages: list[Ints], enemies: Neighbours, voting: _Voting
) -> list[Ints]:
    """For each stage of the trials, the rows whose vote can first be lost in it.

    Until then a row needs no list of neighbours: half of its voters are sure to have its class,
    since so many members of later stages are nearer than its nearest enemy.
    """
    needed = (voting.voters + 1) // 2
    if voting.alike.many:  # a copy cannot vote for itself
        needed += 1
    friends = no_neighbours(len(space.order), needed)
    friends.distances[:], friends.limits[:] = enemies.distances, enemies.limits
    at_risk, rows = [], voting.alike.distinct(space.order)
    for stage in reversed(stages[1:]):
        search(space, build_index(space, voting.alike.leading(stage, needed + 1)), rows, friends)
        safe_before = friends.rows[rows, -1] != NOBODY
        at_risk.append(rows[safe_before])
        rows = rows[~safe_before]
    return [rows, *reversed(at_risk)]


@kernel
def _trials(
    space: Space, index: LeafIndex, lists: Associates, voting: _Voting, members: Ints
) -> None:
    space, index, lists, voting = borrowed((space, index, lists, voting))
    for member in members:
        if lists.left[0] > voting.voters + 1 and _gain_without(lists, voting, member) >= 0:
            remove(space, index, lists, member)


@inline
def _gain_without(lists: Associates, voting: _Voting, member: int) -> int:
    """How many more of the member's associates are right without it than with it."""
    gain, link, length = 0, lists.first_link[member], voting.voters + 1
    while link != NOBODY:
        row = link // lists.width
        nearest, unlisted = lists.found.rows[row], voting.sizes[row]
        if lists.found.own:  # each copy that is in the shared list votes without itself
            for own in range(length):
                if voting.alike.first[nearest[own]] == row:
                    unlisted -= 1
                    for place in range(length):
                        lists.scratch[place] = nearest[place if place < own else place + 1]
                    gain += _change(voting.labels, row, lists.scratch[:length], member)
        gain += unlisted * _change(voting.labels, row, nearest[:length], member)
        link = lists.next_link[link]
    return gain


@inline
def _change(labels: Ints, row: int, nearest: Ints, member: int) -> int:
    """What the row gains, -1, 0 or 1, if the last of its nearest votes in the member's place."""
    reserve = nearest[-1]
    if labels[reserve] != labels[member]:
        for voter in nearest:
            if voter == member:
                before = is_right(labels, row, nearest, reserve)
                return is_right(labels, row, nearest, member) - before
    return 0
