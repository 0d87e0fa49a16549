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
from hybridsel.selection.neighbours.nearest import NOBODY, no_neighbours, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import Space, prepare


@estimator
class ENN(NeighbourRule):
    """Wilson's editing (1972): keep the rows whose class wins or ties their neighbours' vote.

    Every row is judged in the full set and never votes for itself. The lower row wins a distance
    tie. Takes O(rows^2 x features) time at worst.

    Args:
        n_neighbors: How many nearest rows vote.
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
    """

    n_neighbors: Count = 3
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        return partial(_edit, fewest=self.n_neighbors, most=self.n_neighbors)


class AllKNN(ENN):
    """Tomek's editing (1976): keep the rows that ENN keeps for each of 1 to `n_neighbors` voters.

    All votes are held in the full set, with the tie rules and the cost of ENN.

    Args:
        n_neighbors: How many nearest rows take part in the largest vote.
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
    """

    def _rule(self) -> Rule:
        return partial(_edit, fewest=1, most=self.n_neighbors)


def _edit(X: FloatRows, labels: Ints, fewest: int, most: int) -> Ints:
    space = prepare(X)
    return supported_rows(space, find_copies(space), labels, fewest, most)


def supported_rows(space: Space, copies: Copies, labels: Ints, fewest: int, most: int) -> Ints:
    """The rows that no vote of their `fewest` to `most` nearest others goes against."""
    depth = min(most, len(labels))
    found = no_neighbours(len(labels), depth)
    search(space, build_index(space, copies.leading(space.order, depth + 1)), space.order, found)
    keep = np.ones(len(labels), dtype=np.bool_)
    _hold_votes(found.rows, labels, min(fewest, depth), keep)
    return np.flatnonzero(keep)


@kernel
def _hold_votes(neighbours: Ints, labels: Ints, fewest: int, keep: Mask) -> None:
    neighbours, labels, keep = borrowed((neighbours, labels, keep))
    for row in range(len(labels)):
        for voters in range(fewest, neighbours.shape[1] + 1):
            keep[row] &= is_right(labels, row, neighbours[row, :voters], NOBODY)


@inline
def is_right(labels: Ints, row: int, voters: Ints, absent: int) -> bool:
    """Whether the row's class wins or ties among the voters other than `absent`."""
    own = _votes(labels, labels[row], voters, absent)
    if 2 * own < len(voters):
        for voter in voters:
            if _votes(labels, labels[voter], voters, absent) > own:
                return False
    return True


@inline
def _votes(labels: Ints, label: int, voters: Ints, absent: int) -> int:
    votes = 0
    for voter in voters:
        if voter != absent and voter != NOBODY and labels[voter] == label:
            votes += 1
    return votes
