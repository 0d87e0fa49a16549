"""Case-control sampling, weighted as King and Zeng (2001) describe."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.parameters import generator
from hybridsel.preprocessing.targets import checked_weights
from hybridsel.selection.base import BudgetedSelector, WeightingMixin
from hybridsel.selection.draws import importance_sample


class CaseControlSelector(WeightingMixin, BudgetedSelector):
    """Draw the same number of rows from each class, as far as the class sizes allow.

    Train with `sample_weight_`, which restores the classes' shares. It is the inverse of a row's
    inclusion probability, scaled to a mean of 1 and multiplied by the row's own weight.

    Args:
        rows: How many rows to keep, as a count or as a share.
        random_state: The seed of the draw.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the rows to keep, and their weights."""
        data, labels, task = self._checked_data(X, y)
        row_weights = checked_weights(sample_weight, len(data))
        is_eligible = row_weights > 0
        class_sizes = np.bincount(labels, is_eligible).clip(min=1)
        sampling_weights = is_eligible / class_sizes[labels]
        count, rng = self._count(len(data)), generator(self.random_state)
        chosen, importance_weights = importance_sample(sampling_weights, labels, count, rng)
        self.notes_ = []
        self.sample_weight_ = importance_weights * row_weights[chosen]
        return self._keep(data, labels, task, chosen)
