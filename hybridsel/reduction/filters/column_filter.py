"""The base of reducers that keep original columns. Its mixin takes 0.2 s to import."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.parameters import Whole, estimator
from hybridsel._core.validation import Supervised
from hybridsel.errors import InputError


@estimator
class ColumnFilter(SelectorMixin, Supervised):
    """A reducer whose `fit` calls `_keep`, which sets the mask `support_`."""

    categorical_features: Sequence[bool] | Sequence[Whole] | None = None

    def _keep(self, columns: Ints) -> None:
        self.support_ = np.isin(np.arange(self.n_features_in_), columns)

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
