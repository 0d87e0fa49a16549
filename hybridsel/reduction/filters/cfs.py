"""Hall's correlation-based feature selection, as Weka does it."""

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Count, estimator
from hybridsel.reduction.filters.binned_filter import BinnedFilter, by_relevance
from hybridsel.reduction.filters.information import DECIMALS, Information
from hybridsel.reduction.filters.subset_search import Subset, best_first, subset_score

_NEARLY_ZERO = 1e-6  # Weka counts a lower symmetrical uncertainty between two columns as 1


class Merit:
    """Hall's merit of a subset of columns, as an `ExtensionScores` function.

    The merit is sum(SU(i, class)) / sqrt(size + 2 * sum(SU(i, j))), where SU is the symmetrical
    uncertainty, i runs over the subset's columns, and (i, j) over their pairs.
    """

    def __init__(self, information: Information) -> None:
        self.information = information
        self._redundancies: dict[int, Float64] = {}

    def __call__(self, subset: Subset, columns: Ints) -> Float64:
        """Return the merit of `subset` extended by each one of `columns` in turn."""
        relevance, members = self.information.relevance, np.array(subset, dtype=np.intp)
        overlap = np.zeros(len(relevance))
        for member in subset:
            overlap += self.redundancy(member)
        squared_denominator = 2 * overlap[columns] + (overlap[members].sum() + 1)
        total_relevance = relevance[columns] + relevance[members].sum()
        return (total_relevance / np.sqrt(squared_denominator)).round(DECIMALS)

    def redundancy(self, pivot: int) -> Float64:
        """Return the SU of column `pivot` with every column. As in Weka, nearly 0 counts as 1."""
        if pivot not in self._redundancies:
            values = np.zeros(len(self.information.columns))
            values[pivot] = 1
            for column, known in self._redundancies.items():  # SU is symmetric
                values[column] = known[pivot]
            unknown = (values == 0).nonzero()[0]
            values[unknown] = self.information.symmetrical_uncertainty(pivot, unknown)
            values[values < _NEARLY_ZERO] = 1
            self._redundancies[pivot] = values
        return self._redundancies[pivot]


@estimator
class CFS(BinnedFilter):
    """Keep columns that are related to the class and not to each other.

    It runs a best-first search for the subset with the highest merit. Ties go to the earlier
    column. Takes about O(rows * columns * (log(rows) + columns kept)) time. `fit` stores the merit
    in `subset_score_`.

    Args:
        locally_predictive: After the search, add each column that is at least as related to the
            class as to any kept one. This can lower the merit.
        patience: The search ends after this many consecutive expansions without a gain.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
    """

    locally_predictive: bool = True
    patience: Count = 5

    def _select(self, information: Information) -> list[int]:
        merit = Merit(information)
        selected = best_first(
            merit, len(information.columns), empty_score=0.0, patience=self.patience
        )
        selected = self._or_most_relevant(selected, information)
        if self.locally_predictive:
            selected = _with_locally_predictive(selected, merit)
        self.subset_score_ = subset_score(merit, selected)
        return selected


def _with_locally_predictive(selected: list[int], merit: Merit) -> list[int]:
    """Return `selected`, followed by each other column that no kept column makes redundant.

    A column is redundant if it is more related to a kept column than to the class. The most
    relevant columns are tried first.
    """
    relevance = merit.information.relevance

    def not_redundant_with(kept: int, columns: Ints) -> Ints:
        return columns[(merit.redundancy(kept)[columns] <= relevance[columns]) & (columns != kept)]

    others, added = by_relevance(merit.information), []
    for column in selected:
        others = not_redundant_with(column, others)
    while len(others):
        added.append(int(others[0]))
        others = not_redundant_with(added[-1], others)
    return selected + added
