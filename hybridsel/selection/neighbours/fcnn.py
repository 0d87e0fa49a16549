"""Fast condensed nearest neighbour (Angiulli 2007), and its modified form (Abroudi et al. 2013)."""

from functools import partial
from typing import Literal

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import estimator
from hybridsel.selection.neighbours.copies import find_copies
from hybridsel.selection.neighbours.distance import FloatRows, centroids
from hybridsel.selection.neighbours.index import build_index
from hybridsel.selection.neighbours.nearest import no_neighbours, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import prepare


@estimator
class FCNN(NeighbourRule):
    """Grow a set from the class centroids until its nearest member gives every row its class.

    Each round, every member whose cell holds rows of other classes, its enemies, adds one of them.
    The lower row wins any tie. Takes O(rows x kept rows x features) time at worst.

    Args:
        variant: 1 adds the nearest enemy; 2 the nearest of the centroids of the enemies' classes.
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
    """

    variant: Literal[1, 2] = 1
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        return partial(grow, by_centroid=self.variant == 2, nearest_only=True)


@estimator
class MFCNN(NeighbourRule):
    """Condense the rows twice, towards the borders between classes.

    Level 1 starts from the class centroids. Each round, every cell adds the centroid of each other
    class in it, until the nearest member gives every row its class. Level 2 is FCNN on that set.
    A centroid is the row nearest to its group's mean, and the lower row wins any tie.
    Takes O(rows x kept rows x features) time at worst.

    Args:
        levels: 1 stops after level 1.
        partition_size: Run on separate regions of at most this many rows. None is the exact rule.
    """

    levels: Literal[1, 2] = 2
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        return self._condense

    def _condense(self, X: FloatRows, labels: Ints) -> Ints:
        first = grow(X, labels, by_centroid=True, nearest_only=False)
        if self.levels == 1:
            return first
        return first[grow(X[first], labels[first], by_centroid=False, nearest_only=True)]


def grow(X: FloatRows, labels: Ints, *, by_centroid: bool, nearest_only: bool) -> Ints:
    """Add enemies to the class centroids, in rounds, until no cell has any.

    A cell's candidates are its enemies, or the centroid of each class of them. It adds them all,
    or only the one nearest to its owner.
    """
    space, found = prepare(X), no_neighbours(len(X), 1, own=True)
    owners, distances = found.rows[:, 0], found.distances[:, 0]
    copies, classes = find_copies(space), labels.max() + 1
    # Copies of one class share the cell of their first, and are added in rising order.
    alike = copies.by_class(labels)
    first, following = alike.first, alike.following()
    left, lowest_left = alike.sizes(), np.arange(len(X))  # of each first's copies, those not kept
    kept = np.zeros(len(X), dtype=np.bool_)
    others = enemies = alike.distinct(space.order)
    added, cells_change = centroids(X, np.arange(len(X)), labels), True
    while len(added):
        kept[added], lowest_left[first[added]] = True, following[added]
        left[first[added]] -= 1
        if cells_change:
            others = others[left[others] > 0]
            search(space, build_index(space, added), others, found)
            enemies = others[labels[owners[others]] != labels[others]]
        else:
            enemies = enemies[left[enemies] > 0]
        added = np.sort(lowest_left[enemies])
        if by_centroid and len(added):
            groups = owners[first[added]] * classes + labels[added]
            added = centroids(X, added, groups, left[first[added]])
        if nearest_only:
            added = _nearest_in_cells(added, owners[first[added]], distances[first[added]], len(X))
        cells_change = not copies.are_later(added, owners[first[added]])
    return np.flatnonzero(kept)


def _nearest_in_cells(rows: Ints, owners: Ints, distances: Float64, count: int) -> Ints:
    """For each owner of some of the rows, the nearest of them."""
    least, first = np.empty(count), np.empty(count, dtype=np.intp)  # too long to fill each round
    least[owners], first[owners] = np.inf, count
    np.minimum.at(least, owners, distances)
    nearest = distances == least[owners]
    np.minimum.at(first, owners[nearest], rows[nearest])
    return rows[first[owners] == rows]
