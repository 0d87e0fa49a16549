"""A briefly trained MLP, and what its weights tell about its inputs."""

from typing import NamedTuple, Self

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, checkpoint
from hybridsel.networks.engine.schedule import new_schedule
from hybridsel.networks.mlp import MLPClassifier
from hybridsel.preprocessing.scaling import moments, reciprocal

_BLOCK_ROWS = 1 << 16
_FISHER_PAIRS = 8192


class TrainingBudget(NamedTuple):
    """How long to train. The MLP's own default is 40 epochs, within 200 to 6,000 steps."""

    epochs: int
    least_steps: int
    most_steps: int


class BriefNetwork:
    """A trained learner. Labels are class numbers, and rows are scaled."""

    def __init__(self, network: MLPClassifier) -> None:
        self._network = network

    @classmethod
    def train(
        cls, X: Float32, labels: Ints, budget: TrainingBudget, rng: np.random.Generator
    ) -> Self:
        """The default MLP, trained for that long, rounded up to whole epochs."""
        network = MLPClassifier(random_state=int(rng.integers(2**31)))
        batches = -(-len(X) // new_schedule(network, len(X), 0, 0).batch_size)
        steps = max(budget.least_steps, min(budget.epochs * batches, budget.most_steps))
        return cls(network.set_params(max_iter=-(-steps // batches)).fit(X, labels))

    @classmethod
    def train_rescaled(
        cls,
        X: Float32,
        labels: Ints,
        spreads: Float64,
        budget: TrainingBudget,
        rng: np.random.Generator,
    ) -> Self:
        """Train on X centred and scaled to `spreads`. The result takes rows like X."""
        own = moments(X)
        factors = spreads * reciprocal(own.spread)
        trained = cls.train(((X - own.mean) * factors).astype(np.float32), labels, budget, rng)
        network = trained._network
        network.coefs_[0] *= factors[:, None]
        network.intercepts_[0] -= own.mean @ network.coefs_[0]
        return trained

    def probabilities(self, X: Float32) -> Float64:
        """A column for each class that it was trained on."""
        return self._network.predict_proba(X)

    def own_and_rival(self, X: Float32, labels: Ints) -> tuple[Float64, Float64]:
        """The probability of each row's class, and of its strongest rival. It must know each."""
        own, rival = np.empty((2, len(X)))
        for start, stop in blocks(len(X), _BLOCK_ROWS):
            probabilities, rows = self.probabilities(X[start:stop]), np.arange(stop - start)
            own[start:stop] = probabilities[rows, labels[start:stop]]
            probabilities[rows, labels[start:stop]] = 0
            rival[start:stop] = probabilities[rows, probabilities.argmax(axis=1)]
        return own, rival

    def fisher_information(self, X: Float32) -> Float64:
        """The sum over rows and classes of p * g g', where g is the gradient of log p in the row.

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
        slopes *= np.sqrt(probabilities[rows, labels])[:, None]
        return np.linalg.multi_dot([first, (slopes.T @ slopes).astype(np.float64), first.T])

    def column_importances(
        self, X: Float32, labels: Ints, precision: Float64, groups: list[Ints]
    ) -> Float64:
        """Each group's rise in Brier score, per input, when the others' regression replaces it.

        `precision` is the inverse of the inputs' correlations.
        """
        first = self._network.coefs_[0]
        sums = first.T @ X.T + self._network.intercepts_[0][:, None]  # unit, row
        truth = (self._network.classes_[:, None] == labels).astype(np.float32)
        # The residuals of a group's regression are inv(its block of precision) @ its rows of this.
        scaled_residuals = precision.astype(np.float32) @ X.T
        before, importances = self._brier(sums.copy(), truth), np.empty(len(groups))
        for at, group in enumerate(groups):
            checkpoint()
            weights = np.linalg.solve(precision[group][:, group], first[group]).astype(np.float32)
            changed = np.dot(-weights.T, scaled_residuals[group])
            changed += sums
            importances[at] = (self._brier(changed, truth) - before) / len(group)
        return importances

    def _brier(self, sums: Float32, truth: Float32) -> float:
        """The score from the hidden units' sums, which it overwrites."""
        weights, biases = self._network.coefs_[1], self._network.intercepts_[1]
        logits = weights.T @ np.maximum(sums, 0, out=sums) + biases[:, None]
        odds = np.exp(np.maximum(logits - logits.max(axis=0), -30))
        return float(np.square(odds / odds.sum(axis=0) - truth).sum(dtype=np.float64))
