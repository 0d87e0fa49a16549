"""The columns that a trained network needs most."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._params import Budget, Seed, generator
from hybridsel._validation import training_data
from hybridsel.data.encoding import Encoder
from hybridsel.networks.teacher import sensitivity, train
from hybridsel.reduction.base import CategoricalFeatures, ColumnFilter
from hybridsel.reduction.budget import feature_count


class GuidedColumns(ColumnFilter):
    """Keep the columns that a teacher needs most. `ranking_` lists all, the most needed first."""

    def __init__(
        self,
        *,
        n_features: Budget | None = None,
        categorical_features: CategoricalFeatures = None,
        random_state: Seed = None,
    ) -> None:
        self.n_features = n_features
        self.categorical_features = categorical_features
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the columns."""
        table, labels, _ = training_data(self, X, y, np.float64)
        columns = table.shape[1]
        count = feature_count(self.n_features or math.ceil(columns / 2), columns)
        encoder = Encoder.fit(table, self._categorical_mask())
        data = encoder.transform(table)
        fisher = sensitivity(train(data, labels, generator(self.random_state)), data[:20000])
        self.ranking_ = np.argsort(-np.bincount(encoder.sources, fisher.diagonal()), kind="stable")
        self.support_ = np.isin(np.arange(columns), self.ranking_[:count])
        return self
