"""What brief networks make of some columns, and how much they would miss each."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.brief_network import BriefNetwork, TrainingBudget
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.folds import Folds, Predictions

_TRAINING = TrainingBudget(10, 60, 3000)
_EXAMINED_ROWS = 4096  # in each fold
_RIDGE = 0.01


class _Trained(NamedTuple):
    network: BriefNetwork
    aside: Float32  # its inputs for the rows set aside


class NetworkModels:
    """A network for each fold and set of columns. A column is one input, its normal score."""

    def __init__(self, binned: BinnedRows, folds: Folds, columns: Ints, seed: int) -> None:
        self._folds, self._targets, self._seed = folds, binned.targets, seed
        self._places = np.zeros(len(binned.bins), np.intp)
        self._places[columns] = np.arange(len(columns))
        scores = binned.normal_scores(columns)
        products = (scores * self._targets.weights) @ scores.T / len(binned.rows)
        self._correlations = products + _RIDGE * np.eye(len(columns))
        self._X = np.ascontiguousarray(scores.T)
        self._trained: dict[tuple[int, ...], list[_Trained]] = {}

    def predictions(self, columns: Ints) -> Predictions:
        by_fold = []
        for network, aside in self._train(columns):
            by_fold.append(np.zeros((self._targets.classes, len(aside)), np.float32))
            by_fold[-1][network.classes] = network.probabilities(aside).T
        return self._folds.predictions(by_fold)

    def importances(self, columns: Ints) -> Float64:
        """On the rows set aside. It forgets the networks, as no later set is as large as this."""
        trained, precision = self._train(columns), self._precision(columns)
        self._trained.clear()

        def of_fold(number: int) -> Float64:
            (network, inputs), rows = trained[number], self._folds.splits[number].aside
            some = slice(None, None, 1 + len(rows) // _EXAMINED_ROWS)
            labels, weights = self._targets.labels[rows[some]], self._targets.weights[rows[some]]
            return network.input_importances(inputs[some], labels, weights, precision)

        return np.asarray(np.sum(parallel_map(of_fold, range(len(trained))), axis=0))

    def still_replaceable(self, columns: Ints, weakest: Ints) -> Ints:
        """Those whose unexplained variance less than doubles when the earlier ones go."""
        places = (weakest[:, None] == columns).argmax(axis=1)
        joint = self._precision(columns)[np.ix_(places, places)]
        return weakest[joint.diagonal() < 2 * np.linalg.cholesky(joint).diagonal() ** 2]

    def _precision(self, columns: Ints) -> Float64:
        places = self._places[columns]
        return np.linalg.inv(self._correlations[np.ix_(places, places)]).astype(np.float64)

    def _train(self, columns: Ints) -> list[_Trained]:
        labels, weights, _ = self._targets

        def train(number: int) -> _Trained:
            rows, aside = self._folds.splits[number]
            rng = np.random.default_rng([self._seed, len(columns), number])
            network = BriefNetwork.train(
                X[rows], labels[rows], _TRAINING, rng, sample_weight=weights[rows]
            )
            return _Trained(network, X[aside])

        if (key := tuple(columns.tolist())) not in self._trained:
            X = self._X.take(self._places[columns], axis=1)
            self._trained[key] = parallel_map(train, range(len(self._folds.splits)))
        return self._trained[key]
