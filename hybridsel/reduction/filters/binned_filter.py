"""The base class of the filters that discretise the columns before they select.

Such a filter always keeps at least one column, and says in `notes_` if its choice looks useless.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.validation import categorical_mask, training_data
from hybridsel.reduction.filters.column_filter import ColumnFilter
from hybridsel.reduction.filters.information import Information
from hybridsel.reduction.filters.tallies import ColumnsByClass

_FEW_LEVELS = 10  # up to this many levels never suggest an identifier, however few the rows


class BinnedFilter(ColumnFilter, ABC):
    """A filter on columns that are discretised by minimum description length (MDL).

    `fit` stores `cuts_` (for each column; None if it is categorical), `relevance_` (each column's
    symmetrical uncertainty with the class), `selected_` (in the order chosen) and `notes_`.
    """

    @abstractmethod
    def _select(self, information: Information) -> list[int]:
        """Return the positions of at least one column, in the order chosen."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the columns."""
        data, labels = self._data_and_classes(X, y)
        information = Information(ColumnsByClass(data, labels), categorical_mask(self))
        self.cuts_, self.relevance_ = information.cuts, information.relevance
        self.notes_: list[str] = []
        self.selected_ = np.array(self._select(information))
        self._keep(self.selected_)
        self._note_suspect_columns(information.bins.sizes[self.selected_], len(data))
        return self

    def _data_and_classes(self, X: ArrayLike, y: ArrayLike) -> tuple[Float64, Ints]:
        """Check the arguments of `fit`, and return the data with each row's class number."""
        return training_data(self, X, y, np.float64)[:2]

    def _or_most_relevant(self, selected: list[int], information: Information) -> list[int]:
        """Return `selected`, or the most relevant column if no selected one has several bins."""
        if (information.bins.sizes[selected] > 1).any():
            return selected
        if information.relevance.any():
            self.notes_.append("No column raised the score, so the most relevant one is kept.")
        return by_relevance(information)[:1].tolist()

    def _note_suspect_columns(self, sizes: Ints, n_rows: int) -> None:
        """Add notes on kept columns that are unrelated to the class or look like identifiers.

        `sizes` holds the number of bins of each kept column.
        """
        if not self.relevance_.any():
            self.notes_.append(
                "No column by itself is related to the class, so this choice of columns is "
                "unreliable."
            )
        elif unrelated := np.count_nonzero(sizes == 1):
            self.notes_.append(
                f"{unrelated} of the {len(sizes)} kept columns show no relation to the class."
            )
        if sizes.max() > max(_FEW_LEVELS, n_rows / 2):
            self.notes_.append(
                f"A kept column has {sizes.max()} levels in {n_rows} rows. It may be an id, which "
                "says nothing about new rows."
            )


def by_relevance(information: Information) -> Ints:
    """Return the columns by decreasing symmetrical uncertainty with the class.

    Constant columns come last among ties.
    """
    return np.lexsort((information.bins.constant, -information.relevance))
