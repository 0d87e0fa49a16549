"""The base of linear projections, and how many features a reducer gives."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from hybridsel._core.arrays import Float64
from hybridsel._core.parameters import Budget, count_of
from hybridsel._core.validation import Supervised, new_data
from hybridsel.errors import InputError

_LARGEST_VALUE = 1e140  # squares, summed over the rows, must fit in float64


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Supervised):
    """A reducer whose `fit` sets `components_` (outputs x features) and `mean_`."""

    components_: Float64
    mean_: Float64

    def transform(self, X: ArrayLike) -> Float64:
        """Project the rows: (X - mean_) @ components_.T."""
        return (new_data(self, X, np.float64) - self.mean_) @ self.components_.T

    def _refuse_huge_values(self, data: NDArray[Any]) -> None:
        if data.dtype == np.float64 and max(data.max(), -data.min()) > _LARGEST_VALUE:
            raise InputError(f"The data holds values beyond {_LARGEST_VALUE:.0e}. Scale it first.")

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def feature_count(budget: Budget, n_columns: int, least: int = 0) -> int:
    """A budget as a count, which the data must be able to meet. `least` columns must stay."""
    count = count_of(budget, n_columns)
    if count > n_columns:
        raise InputError(f"Cannot reduce to {count} features: the data has only {n_columns}.")
    if count < least:
        raise InputError(f"Cannot reduce to {count} features: `keep` names {least} columns.")
    return count


def component_count(budget: Budget | None, n_columns: int, n_classes: int = 1) -> int:
    """The same, by default the root of the columns, or classes - 1 up to half of the columns."""
    if budget is not None:
        return feature_count(budget, n_columns)
    return max(math.ceil(math.sqrt(n_columns)), min(n_classes - 1, math.ceil(n_columns / 2)))
