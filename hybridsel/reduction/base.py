"""The two kinds of reducer: linear projections, and filters that keep original columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from hybridsel._params import Whole
from hybridsel._typing import Doubles, Mask
from hybridsel._validation import new_data
from hybridsel.errors import InputError

CategoricalFeatures = Sequence[bool] | Sequence[Whole] | None  # a mask, or column positions


class _Supervised(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Supervised):
    """A reducer whose `fit` sets `components_` (outputs x features) and `mean_`."""

    components_: Doubles
    mean_: Doubles

    def transform(self, X: ArrayLike) -> Doubles:
        """Project the rows: (X - mean_) @ components_.T."""
        return (new_data(self, X, np.float64) - self.mean_) @ self.components_.T

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


class ColumnFilter(SelectorMixin, _Supervised):
    """A reducer whose `fit` sets the mask `support_`."""

    categorical_features: CategoricalFeatures
    support_: Mask

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def _categorical_mask(self) -> Mask:
        mask = np.zeros(self.n_features_in_, dtype=np.bool_)
        if self.categorical_features is not None and len(self.categorical_features):
            try:
                mask[np.asarray(self.categorical_features)] = True
            except IndexError:
                raise InputError(
                    f"categorical_features does not fit the data's {len(mask)} columns."
                ) from None
        return mask
