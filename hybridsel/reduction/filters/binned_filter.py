"""What the filters share: binning first, and never a silent empty or useless selection."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Ints
from hybridsel._core.validation import categorical_mask, training_data
from hybridsel.reduction.filters.column_filter import ColumnFilter
from hybridsel.reduction.filters.information import Information
from hybridsel.reduction.filters.tallies import ColumnsByClass

_FEW_LEVELS = 10  # so many never suggest a column of names, however few the rows


class BinnedFilter(ColumnFilter, ABC):
    """A filter on MDL-discretised columns.

    `fit` stores `cuts_` (for each column; None if it is categorical), `relevance_` (each column's
    symmetrical uncertainty with the class), `selected_` (in the order chosen) and `notes_`.
    """

    @abstractmethod
    def _select(self, information: Information) -> list[int]:
        """Choose at least one column."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the columns."""
        data, labels, _ = training_data(self, X, y, np.float64)
        information = Information(ColumnsByClass(data, labels), categorical_mask(self))
        self.cuts_, self.relevance_ = information.cuts, information.relevance
        self.notes_: list[str] = []
        self.selected_ = np.array(self._select(information))
        self._keep(self.selected_)
        self._note_doubts(information.bins.sizes[self.selected_], len(data))
        return self

    def _or_most_relevant(self, selected: list[int], information: Information) -> list[int]:
        """The selection, unless it is empty or of one-bin columns alone."""
        if (information.bins.sizes[selected] > 1).any():
            return selected
        if information.relevance.any():
            self.notes_.append("No column raised the score, so the most relevant one is kept.")
        return by_relevance(information)[:1].tolist()

    def _note_doubts(self, sizes: Ints, n_rows: int) -> None:
        if not self.relevance_.any():
            self.notes_.append("No column by itself is related to the class: distrust this choice.")
        elif unrelated := np.count_nonzero(sizes == 1):
            self.notes_.append(
                f"Kept columns that show no relation to the class: {unrelated} of {len(sizes)}."
            )
        if sizes.max() > max(_FEW_LEVELS, n_rows / 2):
            self.notes_.append(
                f"A kept column has {sizes.max()} levels in {n_rows} rows. "
                "It may only name the rows, and then says nothing about new ones."
            )


def by_relevance(information: Information) -> Ints:
    """The columns by falling SU with the class. Of equals, constant ones are last."""
    return np.lexsort((information.bins.constant, -information.relevance))
