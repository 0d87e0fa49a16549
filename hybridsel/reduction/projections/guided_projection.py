"""The directions that a trained network uses."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from hybridsel._core.arrays import Float64
from hybridsel._core.parameters import Budget, Seed, estimator, generator
from hybridsel._core.threads import parallel_map
from hybridsel._core.validation import training_data
from hybridsel.preprocessing.sampling import some_rows
from hybridsel.reduction.base import Projection, component_count
from hybridsel.reduction.brief_network import BriefNetwork, TrainingBudget

_TEACHERS = 3
_TRAINING = TrainingBudget(8, 40, 2400)  # longer training would fit the directions to noise
_SAMPLE = 4096  # rows on which a teacher is examined
_RIDGE = 0.01  # as a share of the mean variance
_EXPONENT = 1 / 3
_LEAST_NEED = 1e-6  # as a share of the greatest, so that no output is constant


@estimator
class GuidedProjection(Projection):
    """Project on the directions along which the predictions of three brief MLPs change most.

    They are the leading eigenvectors of the predictions' Fisher information about the whitened
    features. The outputs are nearly uncorrelated. Their spreads grow as the cube root of the
    eigenvalue, so do not standardise them: the spread tells a network what matters.

    It expects scaled features. It takes about one training of the MLP, and O(features^3) time.

    Args:
        n_components: Outputs, as a count or a share; by default the root of the features, or
            classes - 1 up to half of the features.
        random_state: The seed of the networks.
    """

    n_components: Budget | None = None
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the directions."""
        data, labels, classes = training_data(self, X, y)
        count = component_count(self.n_components, data.shape[1], len(classes))
        rng = generator(self.random_state)

        def ask(own: np.random.Generator) -> Float64:
            teacher = BriefNetwork.train(data, labels, _TRAINING, own)
            return teacher.fisher_information(data[some_rows(len(data), _SAMPLE, own)])

        information = np.sum(parallel_map(ask, rng.spawn(_TEACHERS)), axis=0)
        self.mean_ = data.mean(axis=0, dtype=np.float64)
        centred = data[some_rows(len(data), 4 * _SAMPLE, rng)] - self.mean_
        directions = _directions(information, centred.T @ centred / len(centred), count)
        # More classes need finer borders, which a network finds sooner in larger inputs.
        self.components_ = directions * np.sqrt(np.log2(max(2, len(classes))))
        return self


def _directions(information: Float64, covariance: Float64, count: int) -> Float64:
    features = len(covariance)
    metric = covariance + _RIDGE * (covariance.diagonal().mean() or 1) * np.eye(features)
    top = (features - count, features - 1)
    needs, vectors = eigh(information, metric, type=2, subset_by_index=top)
    spreads = np.maximum(needs / (needs[-1] or 1), _LEAST_NEED) ** _EXPONENT
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return (vectors * signs * spreads / np.sqrt(np.mean(spreads**2))).T[::-1].copy()
