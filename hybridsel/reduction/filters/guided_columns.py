"""The columns that a trained network needs most."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._core.parameters import Budget, Seed, estimator, generator
from hybridsel._core.validation import training_data
from hybridsel.preprocessing.encoder import Encoder
from hybridsel.preprocessing.sampling import some_rows
from hybridsel.reduction.base import feature_count
from hybridsel.reduction.brief_network import BriefNetwork, TrainingBudget
from hybridsel.reduction.filters.column_filter import ColumnFilter

_TRAINING = TrainingBudget(10, 60, 3000)
_TRAINING_ROWS, _SAMPLE = 1 << 16, 2048
_DROPPED_SHARE = 0.25
_RIDGE = 0.01


@estimator
class GuidedColumns(ColumnFilter):
    """Drop, round by round, the quarter of the columns that a briefly trained MLP misses least.

    A column's importance is the rise in the MLP's Brier score when it is replaced by its linear
    prediction from the others, divided by its number of indicators. So of two copies one goes, and
    columns that only matter together stay. Constant columns go first; of equals, the later one.

    `ranking_` lists all columns, the most needed first, and each prefix of it is a good subset.
    It takes a few trainings of the MLP on at most 65,536 rows, and O(indicators^3) time.

    Args:
        n_features: Columns to keep, as a count or a share; by default half, rounded up.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        random_state: The seed of the networks.
    """

    n_features: Budget | None = None
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the columns."""
        table, labels, _ = training_data(self, X, y, np.float64)
        columns, categorical = table.shape[1], self._categorical_mask()
        count = feature_count(self.n_features or math.ceil(columns / 2), columns)
        rng = generator(self.random_state)
        rows = some_rows(len(table), _TRAINING_ROWS, rng)
        table = table[rows]
        table = np.ldexp(table, -np.frexp(np.abs(table).max(axis=0))[1])  # keeps squares finite
        for column in np.flatnonzero(categorical):  # any numbers can serve as codes
            table[:, column] = np.unique(table[:, column], return_inverse=True)[1]
        encoder = Encoder.fit(table, categorical)
        varies = encoder.factors > 0
        ranked = _rank(
            encoder.transform(table)[:, varies], labels[rows], encoder.sources[varies], rng
        )
        self.ranking_ = np.append(ranked, np.setdiff1d(np.arange(columns), ranked))
        self._keep(self.ranking_[:count])
        return self


def _rank(X: Float32, labels: Ints, sources: Ints, rng: np.random.Generator) -> Ints:
    """Backward elimination. `sources` names the user's column behind each of X, in rising order."""
    correlations = (X.T @ X).astype(np.float64) / len(X) + _RIDGE * np.eye(len(sources))
    columns, dropped = np.unique(sources), sources[:0]
    while len(columns) > 1:
        inputs = np.flatnonzero(np.isin(sources, columns))
        data = X.take(inputs, axis=1)
        teacher, rows = (
            BriefNetwork.train(data, labels, _TRAINING, rng),
            some_rows(len(X), _SAMPLE, rng),
        )
        precision = np.linalg.inv(correlations[np.ix_(inputs, inputs)]).astype(np.float64)
        groups = np.split(np.arange(len(inputs)), sources[inputs].searchsorted(columns[1:]))
        importances = teacher.column_importances(data[rows], labels[rows], precision, groups)
        n_dropped = math.ceil(_DROPPED_SHARE * len(columns))
        weakest = np.argsort(-importances, kind="stable")[::-1][:n_dropped]
        weakest = weakest[_still_replaceable(precision, [groups[at] for at in weakest])]
        dropped, columns = np.append(dropped, columns[weakest]), np.delete(columns, weakest)
    return np.append(columns, dropped[::-1])


def _still_replaceable(precision: Float64, groups: list[Ints]) -> Mask:
    """Whether each group's unexplained variance less than doubles when the earlier groups go."""
    inputs, owners = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
    joint = precision[np.ix_(inputs, inputs)]
    alone = np.where(owners[:, None] == owners, joint, 0)
    growth = np.linalg.cholesky(alone).diagonal() / np.linalg.cholesky(joint).diagonal()
    return np.bincount(owners, np.log2(growth**2)) < np.bincount(owners)
