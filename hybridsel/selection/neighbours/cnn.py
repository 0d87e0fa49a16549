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
from hybridsel.selection.neighbours.index import LeafIndex, build_index, empty_index, enter
from hybridsel.selection.neighbours.nearest import Neighbours, no_neighbours, scan, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import Space, in_spatial_order, prepare

_BLOCK = 2048  # rows that meet the earlier members together, before they are visited one by one


@estimator
class CNN(NeighbourRule):
    """Visit the rows in random order, and keep each whose nearest kept row has another class.

    The first row of each class in that order is kept from the start, and passes repeat until one
    keeps none. The lower row wins a distance tie. Takes O(rows x kept rows x features) time.

    Args:
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
        random_state: The seed of the order.
    """

    partition_size: PartitionSize = None
    random_state: Seed = None

    def _rule(self) -> Rule:
        return partial(self._apply, seed=int(generator(self.random_state).integers(2**63)))

    def _apply(self, X: FloatRows, labels: Ints, seed: int) -> Ints:
        space = prepare(X)
        return condense(space, find_copies(space), labels, seed)


def condense(space: Space, copies: Copies, labels: Ints, seed: int) -> Ints:
    """The rows that CNN keeps."""
    order = np.random.default_rng(seed).permutation(len(labels))
    members = order[np.unique(labels[order], return_index=True)[1]]
    kept = np.zeros(len(labels), dtype=np.bool_)
    kept[members] = True
    found = no_neighbours(len(labels), 1)
    batches = [order[start:stop] for start, stop in blocks(len(order), _BLOCK)]
    met = np.zeros(len(batches), dtype=np.intp)  # how many members each batch has met
    lowest = np.full(len(labels), len(labels))  # of the added copies, only it can be the nearest
    while met[0] < len(members):
        for number, batch in enumerate(batches):
            rows = batch[~kept[batch]]
            unmet = build_index(space, copies.leading(members[met[number] :], 1))
            search(space, unmet, in_spatial_order(space, rows), found)
            met[number] = len(members)
            index = empty_index(space, len(rows), prune=False)
            added = index.members[: _visit(space, index, rows, labels, found)]
            kept[added] = True
            np.minimum.at(lowest, copies.first[added], added)
            members = np.concatenate((members, added[lowest[copies.first[added]] == added]))
    return np.flatnonzero(kept)


@kernel
def _visit(space: Space, index: LeafIndex, rows: Ints, labels: Ints, found: Neighbours) -> int:
    """Enter each row whose nearest member, old or just entered, is wrong. Return their number."""
    space, index, rows, found = borrowed((space, index, rows, found))
    size = int(np.intp(0))  # a literal 0 would compile the callees once more
    for position in range(len(rows)):
        row, alone = rows[position], rows[position : position + 1]
        scan(space, index, size, alone, found)
        if labels[found.rows[row, 0]] != labels[row]:
            enter(space, index, alone, size)
            size += 1
    return size
