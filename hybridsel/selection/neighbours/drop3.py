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
from hybridsel.selection.neighbours.editing import supported_rows, wins_vote
from hybridsel.selection.neighbours.index import LeafIndex, build_index, hide_members
from hybridsel.selection.neighbours.nearest import NO_ROW, Neighbours, empty_neighbours, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import Space, prepare_space
from hybridsel.selection.neighbours.thinning import (
    Associates,
    new_associates,
    remove,
    run_in_blocks,
    track_rows,
)

# These four affect only the speed, and never which rows are kept.
_MAX_HIDDEN_SHARE = 0.2  # of an index's members; hiding more would leave its boxes too loose
_STAGE_SHARE = 0.2  # of the remaining candidates for removal, which form the next stage
_MAX_LAST_STAGE = 200  # candidates that are not split into further stages
_SPARE_NEIGHBOURS = 4  # listed beyond those in use, so that few lists need a new search


@estimator
class DROP3(NeighbourRule):
    """Run ENN, then drop each row whose removal does not lower the nearest-neighbour accuracy.

    Rows far from other classes are tried first. A dropped row no longer votes, but it still counts
    among the rows that must be classified correctly. Ties go to the row that comes first, and
    dropping stops at `n_neighbors` + 1 rows.
    Takes O(rows^2 x features) time at worst.

    Args:
        n_neighbors: How many nearest rows vote.
        partition_size: Split the data into regions of at most this many rows, and run on each
            separately, which is faster but approximate. None runs the exact method.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    n_neighbors: Count = 3
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        """Return DROP3 as a function from features and labels to the positions of the kept rows."""
        return partial(_drop3, n_voters=int(self.n_neighbors))


class _Voting(NamedTuple):
    """The labels and the size of the vote. Copies of one class are tracked by their first row."""

    labels: Ints
    n_voters: int
    class_copies: Copies
    copy_counts: Ints  # how many rows each such first row stands for


def _drop3(X: FloatRows, labels: Ints, n_voters: int) -> Ints:
    """Return the rows that DROP3 keeps, in ascending order."""
    space = prepare_space(X)
    copies = find_copies(space)
    members = supported_rows(space, copies, labels, n_voters, n_voters)
    if len(members) <= n_voters + 1:
        return members
    class_copies = copies.by_class(labels)
    voting = _Voting(labels, n_voters, class_copies, class_copies.counts())
    enemies = _nearest_enemies(space, members, voting)
    to_enemy = enemies.distances[class_copies.first_copy[members], 0]
    stages = _split_into_stages(members[np.argsort(-to_enemy, kind="stable")])
    # Copies share one list of neighbours. It includes them, and is one longer, so that each copy
    # can leave itself out.
    width = n_voters + 2 if copies.is_grouped else n_voters + 1
    neighbours = empty_neighbours(
        len(X), width + _SPARE_NEIGHBOURS, includes_self=copies.is_grouped
    )
    associates = new_associates(copies, members, neighbours, width)
    for stage, rows in zip(stages, _rows_at_risk(space, stages, enemies, voting), strict=True):
        index = track_rows(space, associates, rows)
        run_in_blocks(partial(_try_removals, space, index, associates, voting), stage)
    return np.flatnonzero(associates.kept)


def _nearest_enemies(space: Space, members: Ints, voting: _Voting) -> Neighbours:
    """Return the nearest member of another class, for the first row of each group of copies."""
    enemies, rows = empty_neighbours(len(space.order), 1), voting.class_copies.distinct(space.order)
    index = build_index(space, voting.class_copies.earliest(members, 1))
    member_labels, row_labels = voting.labels[index.members], voting.labels[rows]
    for label in np.unique(row_labels):
        is_same_class = member_labels == label
        if is_same_class.mean() > _MAX_HIDDEN_SHARE:
            others = build_index(space, index.members[~is_same_class])
        else:
            others = hide_members(index, is_same_class)
        search(space, others, rows[row_labels == label], enemies)
    return enemies


def _split_into_stages(candidates: Ints) -> list[Ints]:
    """Cut the candidates for removal into consecutive stages, which get ever shorter.

    Later stages are shorter because ever more rows are at risk: see `_rows_at_risk`.
    """
    if len(candidates) <= _MAX_LAST_STAGE:
        return [candidates]
    cut = int(len(candidates) * _STAGE_SHARE)
    return [candidates[:cut], *_split_into_stages(candidates[cut:])]


def _rows_at_risk(
    space: Space, stages: list[Ints], enemies: Neighbours, voting: _Voting
) -> list[Ints]:
    """Return, for each stage, the rows that a removal could first misclassify in that stage.

    Until then, a row needs no list of neighbours. Half of its voters are sure to have its class,
    because that many members of later stages are nearer to it than its nearest enemy.
    """
    needed = (voting.n_voters + 1) // 2
    if voting.class_copies.is_grouped:  # a copy cannot vote for itself
        needed += 1
    friends = empty_neighbours(len(space.order), needed)
    friends.distances[:], friends.limits[:] = enemies.distances, enemies.limits
    at_risk, rows = [], voting.class_copies.distinct(space.order)
    for stage in reversed(stages[1:]):
        index = build_index(space, voting.class_copies.earliest(stage, needed + 1))
        search(space, index, rows, friends)
        safe_before = friends.rows[rows, -1] != NO_ROW
        at_risk.append(rows[safe_before])
        rows = rows[~safe_before]
    return [rows, *reversed(at_risk)]


@kernel
def _try_removals(
    space: Space, index: LeafIndex, associates: Associates, voting: _Voting, members: Ints
) -> None:
    """Remove each of the members in turn, unless fewer rows would be classified correctly."""
    space, index, associates, voting = borrowed((space, index, associates, voting))
    for member in members:
        if (
            associates.n_kept[0] > voting.n_voters + 1
            and _gain_without(associates, voting, member) >= 0
        ):
            remove(space, index, associates, member)


@inline
def _gain_without(associates: Associates, voting: _Voting, member: int) -> int:
    """Return how many more associates are classified correctly without the member than with it.

    A member's associates are the rows that have it among their nearest neighbours.
    """
    gain, link, length = 0, associates.first_link[member], voting.n_voters + 1
    while link != NO_ROW:
        row = link // associates.width
        nearest, n_unlisted = associates.neighbours.rows[row], voting.copy_counts[row]
        if associates.neighbours.includes_self:
            # Each copy that is in the shared list votes without itself.
            for own_position in range(length):
                if voting.class_copies.first_copy[nearest[own_position]] == row:
                    n_unlisted -= 1
                    for position in range(length):
                        source = position if position < own_position else position + 1
                        associates.scratch[position] = nearest[source]
                    gain += _change_in_vote(voting.labels, row, associates.scratch[:length], member)
        gain += n_unlisted * _change_in_vote(voting.labels, row, nearest[:length], member)
        link = associates.next_link[link]
    return gain


@inline
def _change_in_vote(labels: Ints, row: int, nearest: Ints, member: int) -> int:
    """Return 1 if removing the member corrects the row's prediction, -1 if it spoils it, or 0.

    `nearest` holds the row's voters and one reserve, which votes in place of the removed member.
    """
    reserve = nearest[-1]
    if labels[reserve] != labels[member]:
        for voter in nearest:
            if voter == member:
                before = wins_vote(labels, row, nearest, reserve)
                return wins_vote(labels, row, nearest, member) - before
    return 0
