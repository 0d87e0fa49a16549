"""BIRS (Ruiz, Riquelme and Aguilar-Ruiz 2006), and SOAP, one of the rankings that it follows."""

from typing import Literal

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.parameters import estimator
from hybridsel._core.validation import categorical_mask
from hybridsel._numba.jit import kernel
from hybridsel.reduction.filters.binned_filter import BinnedFilter
from hybridsel.reduction.filters.cfs import Merit
from hybridsel.reduction.filters.consistency import Consistency
from hybridsel.reduction.filters.information import Information
from hybridsel.reduction.filters.subset_search import subset_score, walk_down
from hybridsel.reduction.filters.tallies import ColumnsByClass, Tallies

_MIXED = -1  # the class of a value that several classes share


@estimator
class BIRS(BinnedFilter):
    """Keep the best-ranked column, then each later one that raises the subset's score.

    Ties in the ranking go to the earlier column, and constant columns come last. Takes at most
    O(rows * columns * (log(rows) + columns kept)) time. `fit` stores the columns, best first, in
    `order_`, and the score in `subset_score_`.

    Args:
        ranking: How the columns are ranked. "soap" prefers a column along whose sorted values the
            class seldom changes; "consistency" uses the consistency score of each column alone.
        subset_score: How a subset is scored: by the merit of `CFS`, or by the score of
            `ConsistencyFilter`.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
    """

    ranking: Literal["soap", "consistency"] = "soap"
    subset_score: Literal["cfs", "consistency"] = "cfs"

    def _select(self, information: Information) -> list[int]:
        bins = information.bins
        if self.ranking == "soap":
            costs = label_changes(information.table, categorical_mask(self)).astype(np.float64)
        else:
            costs = -Consistency(bins)((), information.columns)
        self.order_ = np.lexsort((bins.constant, costs))
        scores = Merit(information) if self.subset_score == "cfs" else Consistency(bins)
        selected = self._or_most_relevant(walk_down(scores, self.order_), information)
        self.subset_score_ = subset_score(scores, selected)
        return selected


def label_changes(table: ColumnsByClass, categorical: Mask) -> Ints:
    """Return SOAP's score of each column: how often the class changes along its sorted values.

    Rows with equal values count in the order that gives the most changes. Categories have no order,
    so each step from one to the next counts as a change.
    """
    changes = np.empty(len(categorical), dtype=np.intp)
    table.map_blocks(
        lambda span, _, tallies: _count_label_changes(tallies, categorical[span], changes[span])
    )
    return changes


@kernel
def _count_label_changes(tallies: Tallies, categorical: Mask, changes: Ints) -> None:
    """Write the count of `label_changes` for each tallied column into `changes`."""
    for column in range(len(changes)):
        values, length = tallies.values[column], tallies.lengths[column]
        total = -1  # the step to the first value is no change
        size, majority = 0, 0  # the rows with the current value, and those of its largest class
        previous_class = _MIXED
        for entry in range(length):
            count = int(tallies.counts[column, entry])
            size, majority = size + count, max(majority, count)
            if entry + 1 == length or values[entry] < values[entry + 1]:
                sole_class = int(tallies.labels[column, entry]) if majority == size else _MIXED
                total += min(size - 1, 2 * (size - majority))  # among the equal values
                total += int(
                    categorical[column] | (sole_class == _MIXED) | (sole_class != previous_class)
                )
                size, majority, previous_class = 0, 0, sole_class
        changes[column] = total
