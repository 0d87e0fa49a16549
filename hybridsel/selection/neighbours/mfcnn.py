"""The modified fast condensed nearest neighbour rule (Abroudi et al. 2013)."""

from typing import Literal

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import estimator
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.fcnn import grow
from hybridsel.selection.neighbours.rule import NeighbourRule, PartitionSize, Rule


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
        return _level_one if self.levels == 1 else _both_levels


def _level_one(X: FloatRows, labels: Ints) -> Ints:
    return grow(X, labels, by_centroid=True, nearest_only=False)


def _both_levels(X: FloatRows, labels: Ints) -> Ints:
    first = _level_one(X, labels)
    return first[grow(X[first], labels[first], by_centroid=False, nearest_only=True)]
