"""The condensed nearest neighbour rule (Hart 1968)."""

from functools import partial

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Seed, estimator, generator
from hybridsel._core.threads import blocks
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import kernel
from hybridsel.selection.neighbours.copies import Copies, find_copies
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.index import LeafIndex, add_members, build_index, empty_index
from hybridsel.selection.neighbours.nearest import Neighbours, empty_neighbours, scan, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import Space, in_spatial_order, prepare_space

# So many rows search the earlier members together, before they are visited one by one. The number
# affects only the speed.
_BATCH_ROWS = 2048


@estimator
class CNN(NeighbourRule):
    """Visit the rows in random order, and keep each one whose nearest kept row has another class.

    The first row of each class in that order is kept from the start, and passes repeat until one
    adds no row. Ties in distance go to the earlier row. Takes O(rows x kept rows x features) time.

    Args:
        partition_size: Split the data into regions of at most this many rows, and run on each
            separately, which is faster but approximate. None runs the exact method.
        random_state: The seed of the order.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    partition_size: PartitionSize = None
    random_state: Seed = None

    def _rule(self) -> Rule:
        return partial(self._apply, seed=int(generator(self.random_state).integers(2**63)))

    def _apply(self, X: FloatRows, labels: Ints, seed: int) -> Ints:
        """Return the rows that the rule keeps, when they are visited in the order of this seed."""
        space = prepare_space(X)
        return condense(space, find_copies(space), labels, seed)


def condense(space: Space, copies: Copies, labels: Ints, seed: int) -> Ints:
    """Return the rows that CNN keeps, in ascending order."""
    order = np.random.default_rng(seed).permutation(len(labels))
    members = order[np.unique(labels[order], return_index=True)[1]]
    kept = np.zeros(len(labels), dtype=np.bool_)
    kept[members] = True
    neighbours = empty_neighbours(len(labels), 1)
    batches = [order[start:stop] for start, stop in blocks(len(order), _BATCH_ROWS)]
    n_searched = np.zeros(len(batches), dtype=np.intp)  # members that each batch has searched
    # Of several added copies of a row, only the lowest can be a nearest neighbour.
    lowest_added_copy = np.full(len(labels), len(labels))
    while n_searched[0] < len(members):
        for number, batch in enumerate(batches):
            rows = batch[~kept[batch]]
            new_members = build_index(space, copies.earliest(members[n_searched[number] :], 1))
            search(space, new_members, in_spatial_order(space, rows), neighbours)
            n_searched[number] = len(members)
            index = empty_index(space, len(rows), prune=False)
            added = index.members[: _add_misclassified(space, index, rows, labels, neighbours)]
            kept[added] = True
            first_copies = copies.first_copy[added]
            np.minimum.at(lowest_added_copy, first_copies, added)
            members = np.concatenate((members, added[lowest_added_copy[first_copies] == added]))
    return np.flatnonzero(kept)


@kernel
def _add_misclassified(
    space: Space, index: LeafIndex, rows: Ints, labels: Ints, neighbours: Neighbours
) -> int:
    """Add each row whose nearest member has another class to the empty index, and count them.

    The rows are visited in turn, so the nearest member can be one that was just added. `neighbours`
    must already hold each row's nearest among the earlier members.
    """
    space, index, rows, neighbours = borrowed((space, index, rows, neighbours))
    size = int(np.intp(0))  # a literal 0 would compile the callees once more
    for position in range(len(rows)):
        row, only_row = rows[position], rows[position : position + 1]
        scan(space, index, size, only_row, neighbours)
        if labels[neighbours.rows[row, 0]] != labels[row]:
            add_members(space, index, only_row, size)
            size += 1
    return size
