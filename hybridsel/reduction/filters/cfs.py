"""Hall's correlation-based feature selection, as Weka does it."""

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Count, estimator
from hybridsel.reduction.filters.binned_filter import BinnedFilter, by_relevance
from hybridsel.reduction.filters.information import DECIMALS, Information
from hybridsel.reduction.filters.subset_search import Subset, best_first, subset_score

_NEARLY_ZERO = 1e-6


class Merit:
    """Sum of SU(i, class) / sqrt(size + 2 * sum of SU(i, j) over pairs)."""

    def __init__(self, information: Information) -> None:
        self.information = information
        self._redundancies: dict[int, Float64] = {}

    def __call__(self, subset: Subset, columns: Ints) -> Float64:
        relevance, members = self.information.relevance, np.array(subset, dtype=np.intp)
        overlap = np.zeros(len(relevance))
        for member in subset:
            overlap += self.redundancy(member)
        spread = 2 * overlap[columns] + (overlap[members].sum() + 1)
        return ((relevance[columns] + relevance[members].sum()) / np.sqrt(spread)).round(DECIMALS)

    def redundancy(self, pivot: int) -> Float64:
        """The pivot's SU with every column. Weka counts an SU of nearly 0 as 1."""
        if pivot not in self._redundancies:
            found = np.zeros(len(self.information.columns))
            found[pivot] = 1
            for column, known in self._redundancies.items():  # SU is symmetric
                found[column] = known[pivot]
            unknown = (found == 0).nonzero()[0]
            found[unknown] = self.information.uncertainty(pivot, unknown)
            found[found < _NEARLY_ZERO] = 1
            self._redundancies[pivot] = found
        return self._redundancies[pivot]


@estimator
class CFS(BinnedFilter):
    """Keep columns that are related to the class and not to each other.

    Searches best-first for the highest merit; the lower column wins a tie. Takes about
    O(rows * columns * (log(rows) + columns kept)) time. `fit` stores the merit in `subset_score_`.

    Args:
        locally_predictive: Then add each column that is at least as related to the class as to any
            kept one. This can lower the merit.
        patience: Expansions in a row without a gain that end the search.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
    """

    locally_predictive: bool = True
    patience: Count = 5

    def _select(self, information: Information) -> list[int]:
        merit = Merit(information)
        selected = best_first(merit, len(information.columns), empty=0.0, patience=self.patience)
        selected = self._or_most_relevant(selected, information)
        if self.locally_predictive:
            selected = _with_locally_predictive(selected, merit)
        self.subset_score_ = subset_score(merit, selected)
        return selected


def _with_locally_predictive(selected: list[int], merit: Merit) -> list[int]:
    """Add, the most relevant first, each column that no kept one makes redundant."""
    relevance = merit.information.relevance

    def spared_by(kept: int, columns: Ints) -> Ints:
        return columns[(merit.redundancy(kept)[columns] <= relevance[columns]) & (columns != kept)]

    others, added = by_relevance(merit.information), []
    for column in selected:
        others = spared_by(column, others)
    while len(others):
        added.append(int(others[0]))
        others = spared_by(added[-1], others)
    return selected + added
