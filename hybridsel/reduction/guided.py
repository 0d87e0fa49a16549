"""The directions that a trained network uses."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._params import Budget, Seed, generator
from hybridsel._validation import training_data
from hybridsel.networks.teacher import sensitivity, train
from hybridsel.reduction.base import Projection
from hybridsel.reduction.budget import component_count


class GuidedProjection(Projection):
    """Project on the directions along which a teacher's prediction changes most."""

    def __init__(self, *, n_components: Budget | None = None, random_state: Seed = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the directions."""
        data, labels, classes = training_data(self, X, y)
        count = component_count(self.n_components, data.shape[1], len(classes))
        fisher = sensitivity(train(data, labels, generator(self.random_state)), data[:20000])
        self.mean_ = data.mean(axis=0, dtype=np.float64)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(data.T, bias=True)))
        spreads = np.sqrt(np.maximum(variances, 0) + 1e-6)
        values, vectors = np.linalg.eigh((axes * spreads).T @ fisher @ (axes * spreads))
        scales = (np.maximum(values, 0) / (values[-1] or 1)) ** 0.25
        self.components_ = (axes / spreads @ vectors * scales).T[::-1][:count].copy()
        return self
