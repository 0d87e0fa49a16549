"""Editing rules, which drop the rows that their neighbours outvote."""

from functools import partial

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.parameters import Count, estimator
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.selection.neighbours.copies import Copies, find_copies
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.index import build_index
from hybridsel.selection.neighbours.nearest import NO_ROW, empty_neighbours, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import Space, prepare_space


@estimator
class ENN(NeighbourRule):
    """Wilson's editing (1972): keep the rows whose class wins or ties their neighbours' vote.

    A row's neighbours come from the full data set, and never include the row itself. Ties in
    distance go to the earlier row. Takes O(rows^2 x features) time at worst.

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
        return partial(_edit, min_voters=self.n_neighbors, max_voters=self.n_neighbors)


class AllKNN(ENN):
    """Tomek's editing (1976): keep the rows that ENN keeps for each of 1 to `n_neighbors` voters.

    Neighbours always come from the full data set. The tie rules and the running time are ENN's.

    Args:
        n_neighbors: How many nearest rows take part in the largest vote.
        partition_size: Split the data into regions of at most this many rows, and run on each
            separately, which is faster but approximate. None runs the exact method.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    def _rule(self) -> Rule:
        return partial(_edit, min_voters=1, max_voters=self.n_neighbors)


def _edit(X: FloatRows, labels: Ints, min_voters: int, max_voters: int) -> Ints:
    """Return the `supported_rows` of a table that is not yet prepared for searching."""
    space = prepare_space(X)
    return supported_rows(space, find_copies(space), labels, min_voters, max_voters)


def supported_rows(
    space: Space, copies: Copies, labels: Ints, min_voters: int, max_voters: int
) -> Ints:
    """Return the rows whose class wins or ties the vote of their k nearest other rows.

    A row must pass for every k from `min_voters` to `max_voters`.
    """
    depth = min(max_voters, len(labels))
    neighbours = empty_neighbours(len(labels), depth)
    index = build_index(space, copies.earliest(space.order, depth + 1))
    search(space, index, space.order, neighbours)
    keep = np.ones(len(labels), dtype=np.bool_)
    _hold_votes(neighbours.rows, labels, min(min_voters, depth), keep)
    return np.flatnonzero(keep)


@kernel
def _hold_votes(neighbours: Ints, labels: Ints, min_voters: int, keep: Mask) -> None:
    """Clear `keep[row]` if the row loses a vote of its `min_voters` or more nearest neighbours."""
    neighbours, labels, keep = borrowed((neighbours, labels, keep))
    for row in range(len(labels)):
        for n_voters in range(min_voters, neighbours.shape[1] + 1):
            keep[row] &= wins_vote(labels, row, neighbours[row, :n_voters], NO_ROW)


@inline
def wins_vote(labels: Ints, row: int, voters: Ints, excluded: int) -> bool:
    """Return whether the row's class wins or ties among the voters other than `excluded`."""
    own_votes = _count_votes(labels, labels[row], voters, excluded)
    if 2 * own_votes < len(voters):
        for voter in voters:
            if _count_votes(labels, labels[voter], voters, excluded) > own_votes:
                return False
    return True


@inline
def _count_votes(labels: Ints, label: int, voters: Ints, excluded: int) -> int:
    """Return how many of the voters, other than `excluded`, have this label."""
    votes = 0
    for voter in voters:
        if voter != excluded and voter != NO_ROW and labels[voter] == label:
            votes += 1
    return votes
