"""The base of linear projections."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from hybridsel._core.arrays import Float64
from hybridsel._core.validation import new_data


class Supervised(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Supervised):
    """A reducer whose `fit` sets `components_` (outputs x features) and `mean_`."""

    components_: Float64
    mean_: Float64

    def transform(self, X: ArrayLike) -> Float64:
        """Project the rows: (X - mean_) @ components_.T."""
        return (new_data(self, X, np.float64) - self.mean_) @ self.components_.T

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
