"""Fast condensed nearest neighbour (Angiulli 2007), and its modified form (Abroudi et al. 2013)."""

from functools import partial
from typing import Literal

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import estimator
from hybridsel.selection.neighbours.copies import find_copies
from hybridsel.selection.neighbours.distance import FloatRows, centroids
from hybridsel.selection.neighbours.index import build_index
from hybridsel.selection.neighbours.nearest import empty_neighbours, search
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule
from hybridsel.selection.neighbours.space import prepare_space


@estimator
class FCNN(NeighbourRule):
    """Grow a subset from the class centroids until it classifies every row correctly by 1-NN.

    A kept row's Voronoi region holds the rows to which it is the nearest kept row, and its enemies
    are the rows of other classes in that region. In each round, every kept row that has enemies
    adds one of them to the subset. Ties go to the earlier row. Takes O(rows x kept rows x features)
    time at worst.

    Args:
        variant: Variant 1 adds the nearest enemy. Variant 2 adds the nearest of the centroids of
            the enemies' classes.
        partition_size: Split the data into regions of at most this many rows, and run on each
            separately, which is faster but approximate. None runs the exact method.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    variant: Literal[1, 2] = 1
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        return partial(grow_consistent_subset, by_centroid=self.variant == 2, nearest_only=True)


@estimator
class MFCNN(NeighbourRule):
    """Condense the rows twice, towards the borders between classes.

    Level 1 starts from the class centroids. A kept row's Voronoi region holds the rows to which it
    is the nearest kept row. In each round, every region adds the centroid of each other class in
    it, until the kept rows classify every row correctly by the nearest-neighbour rule. Level 2 runs
    FCNN on that set. A centroid is the row nearest to the mean of its group. Ties go to the earlier
    row. Takes O(rows x kept rows x features) time at worst.

    Args:
        levels: How many of the two levels to run.
        partition_size: Split the data into regions of at most this many rows, and run on each
            separately, which is faster but approximate. None runs the exact method.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    levels: Literal[1, 2] = 2
    partition_size: PartitionSize = None

    def _rule(self) -> Rule:
        return self._condense

    def _condense(self, X: FloatRows, labels: Ints) -> Ints:
        """Return the rows that are left after the one or two levels."""
        level_1 = grow_consistent_subset(X, labels, by_centroid=True, nearest_only=False)
        if self.levels == 1:
            return level_1
        X, labels = X[level_1], labels[level_1]
        return level_1[grow_consistent_subset(X, labels, by_centroid=False, nearest_only=True)]


def grow_consistent_subset(
    X: FloatRows, labels: Ints, *, by_centroid: bool, nearest_only: bool
) -> Ints:
    """Return a subset of the rows with which the 1-NN rule classifies all rows correctly.

    The subset starts from the class centroids, and grows in rounds. Each member owns a Voronoi
    region, whose rows of other classes are its enemies. A region's candidates are its enemies or,
    with `by_centroid`, the centroid of each class of them. A round adds all candidates or, with
    `nearest_only`, the one that is nearest to the region's owner.
    """
    space, neighbours = prepare_space(X), empty_neighbours(len(X), 1, includes_self=True)
    owners, distances = neighbours.rows[:, 0], neighbours.distances[:, 0]
    copies, n_classes = find_copies(space), labels.max() + 1
    # Copies of one class share the region of their first row, and are added in ascending order.
    class_copies = copies.by_class(labels)
    first_copy, next_copy = class_copies.first_copy, class_copies.next_copies()
    # For each group of copies, at its first row: how many are not kept yet, and the lowest of them.
    n_unkept, lowest_unkept = class_copies.counts(), np.arange(len(X))
    kept = np.zeros(len(X), dtype=np.bool_)
    unkept = enemies = class_copies.distinct(space.order)
    added, regions_change = centroids(X, np.arange(len(X)), labels), True
    while len(added):
        kept[added], lowest_unkept[first_copy[added]] = True, next_copy[added]
        n_unkept[first_copy[added]] -= 1
        if regions_change:
            unkept = unkept[n_unkept[unkept] > 0]
            search(space, build_index(space, added), unkept, neighbours)
            enemies = unkept[labels[owners[unkept]] != labels[unkept]]
        else:
            enemies = enemies[n_unkept[enemies] > 0]
        added = np.sort(lowest_unkept[enemies])
        if by_centroid and len(added):
            groups = owners[first_copy[added]] * n_classes + labels[added]
            added = centroids(X, added, groups, n_unkept[first_copy[added]])
        if nearest_only:
            added = _nearest_in_regions(
                added, owners[first_copy[added]], distances[first_copy[added]], len(X)
            )
        regions_change = not copies.are_later_copies(added, owners[first_copy[added]])
    return np.flatnonzero(kept)


def _nearest_in_regions(rows: Ints, owners: Ints, distances: Float64, n_rows: int) -> Ints:
    """Return the row of each region that is nearest to its owner. The lower row wins a tie.

    `owners` and `distances` have an entry for each of the `rows`, and `n_rows` is the table's size.
    """
    # Only the owners' entries are initialised, since filling the arrays in every round is slow.
    min_distance, lowest_row = np.empty(n_rows), np.empty(n_rows, dtype=np.intp)
    min_distance[owners], lowest_row[owners] = np.inf, n_rows
    np.minimum.at(min_distance, owners, distances)
    is_nearest = distances == min_distance[owners]
    np.minimum.at(lowest_row, owners[is_nearest], rows[is_nearest])
    return rows[lowest_row[owners] == rows]
