"""A briefly trained MLP, and what its weights tell about its inputs."""

from typing import Any, NamedTuple, Self

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel.networks.engine.schedule import new_schedule
from hybridsel.networks.mlp import MLPClassifier

_FISHER_PAIRS = 8192


class TrainingBudget(NamedTuple):
    """How long to train. A plain fit of the MLP takes 40 epochs, within 200 to 6,000 steps."""

    epochs: int
    least_steps: int
    most_steps: int


class BriefNetwork:
    """A trained learner. Labels are class numbers, and rows are scaled."""

    def __init__(self, network: MLPClassifier) -> None:
        self._network = network

    @classmethod
    def train(
        cls,
        X: Float32,
        labels: Ints,
        budget: TrainingBudget,
        rng: np.random.Generator,
        **targets: Any,
    ) -> Self:
        """The default MLP, trained for that long, rounded up to whole epochs.

        `targets` are `sample_weight` and `soft_labels`.
        """
        network = MLPClassifier(random_state=int(rng.integers(2**31)))
        batches = -(-len(X) // new_schedule(network, len(X), 0, 0).batch_size)
        steps = max(budget.least_steps, min(budget.epochs * batches, budget.most_steps))
        return cls(network.set_params(max_iter=-(-steps // batches)).fit(X, labels, **targets))

    def probabilities(self, X: Float32) -> Float64:
        """A column for each class that it was trained on."""
        return self._network.predict_proba(X)

    def fisher_factor(self, X: Float32, weights: Float32) -> Float64:
        """F, of inputs x hidden units, such that F F' is the Fisher information about the inputs.

        That is the weighted sum over rows and classes of p * g g', for the gradient g of log p.
        p is taken at half the logits, so that a class that is easy to tell apart still counts.
        Only the 8,192 least certain pairs of row and class count: the rest add almost nothing.
        """
        first, second = self._network.coefs_
        probabilities = np.sqrt(self.probabilities(X).astype(np.float32))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        variances = probabilities * (1 - probabilities)
        least = np.sort(variances, axis=None)[-_FISHER_PAIRS:][0]
        rows, labels = np.nonzero(variances >= max(least, 1e-12))
        slopes = second.T[labels] - (probabilities @ second.T)[rows]
        slopes *= (X @ first + self._network.intercepts_[0] > 0)[rows]
        slopes *= np.sqrt(probabilities[rows, labels] * weights[rows])[:, None]
        values, vectors = np.linalg.eigh((slopes.T @ slopes).astype(np.float64))
        return np.asarray(first @ (vectors * np.sqrt(values.clip(min=0))))
