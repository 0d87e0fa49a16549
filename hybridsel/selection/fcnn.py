"""The fast condensed nearest neighbour rule (Angiulli 2007)."""

from functools import partial
from typing import Literal

import numpy as np

from hybridsel._typing import Doubles, Ints
from hybridsel.kernels.distance import Table, centroids
from hybridsel.kernels.leaves import build_index
from hybridsel.kernels.neighbours import no_neighbours, search
from hybridsel.kernels.space import prepare
from hybridsel.selection.neighbour_rule import NeighbourRule, PartitionSize, Rule


class FCNN(NeighbourRule):
    """Grow a set from the class centroids until its nearest member gives every row its class.

    Each round, every member whose cell holds rows of other classes, its enemies, adds one of them.
    The lower row wins any tie. Takes O(rows x kept rows x features) time at worst.

    Parameters
    ----------
    variant : 1 adds the nearest enemy; 2 the nearest of the centroids of the enemies' classes.
    partition_size : run on separate regions of at most this many rows. None is the exact rule.
    """

    def __init__(self, *, variant: Literal[1, 2] = 1, partition_size: PartitionSize = None) -> None:
        self.variant = variant
        self.partition_size = partition_size

    def _rule(self) -> Rule:
        return partial(grow, by_centroid=self.variant == 2, nearest_only=True)


def grow(X: Table, labels: Ints, *, by_centroid: bool, nearest_only: bool) -> Ints:
    """Add enemies to the class centroids, in rounds, until no cell has any.

    A cell's candidates are its enemies, or the centroid of each class of them. It adds them all,
    or only the one nearest to its owner.
    """
    space, found = prepare(X), no_neighbours(len(X), 1)
    owners, distances = found.rows[:, 0], found.distances[:, 0]
    classes = labels.max() + 1
    kept = np.zeros(len(X), dtype=np.bool_)
    others = space.order
    added = centroids(X, np.arange(len(X)), labels)
    while len(added):
        kept[added] = True
        others = others[~kept[others]]
        search(space, build_index(space, added), others, found)
        added = np.flatnonzero((labels[owners] != labels) & ~kept)
        if by_centroid and len(added):
            added = centroids(X, added, owners[added] * classes + labels[added])
        if nearest_only:
            added = _nearest_to_owners(added, owners, distances)
    return np.flatnonzero(kept)


def _nearest_to_owners(rows: Ints, owners: Ints, distances: Doubles) -> Ints:
    """For each owner of some of the rows, the nearest of them."""
    count, cells, reach = len(owners), owners[rows], distances[rows]
    least, first = np.full(count, np.inf), np.full(count, count)
    np.minimum.at(least, cells, reach)
    nearest = reach == least[cells]
    np.minimum.at(first, cells[nearest], rows[nearest])
    return first[first < count]
