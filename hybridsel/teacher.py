"""Briefly trained MLPs, which the guided methods ask what matters."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks
from hybridsel.networks.engine.schedule import new_schedule
from hybridsel.networks.mlp import MLPClassifier

_BLOCK_ROWS = 1 << 16


class Effort(NamedTuple):
    """How long to train. The MLP's own default is 40 epochs, within 200 to 6,000 steps."""

    epochs: int
    least_steps: int
    most_steps: int


def train(X: Float32, labels: Ints, effort: Effort, rng: np.random.Generator) -> MLPClassifier:
    """The default MLP, trained for that long, rounded up to whole epochs."""
    network = MLPClassifier(random_state=int(rng.integers(2**31)))
    batches = -(-len(X) // new_schedule(network, len(X), 0, 0).batch_size)
    steps = max(effort.least_steps, min(effort.epochs * batches, effort.most_steps))
    network.max_iter = -(-steps // batches)
    return network.fit(X, labels)


def belief(network: MLPClassifier, X: Float32, labels: Ints) -> tuple[Float64, Float64]:
    """The probability of each row's own class, and of its strongest rival. It must know each."""
    own, rival = np.empty((2, len(X)))
    for start, stop in blocks(len(X), _BLOCK_ROWS):
        probabilities, rows = network.predict_proba(X[start:stop]), np.arange(stop - start)
        own[start:stop] = probabilities[rows, labels[start:stop]]
        probabilities[rows, labels[start:stop]] = 0
        rival[start:stop] = probabilities[rows, probabilities.argmax(axis=1)]
    return own, rival


def some_rows(total: int, most: int, rng: np.random.Generator) -> Ints:
    """All rows, or a random draw of `most`, in rising order."""
    return np.arange(total) if total <= most else np.sort(rng.choice(total, most, replace=False))
