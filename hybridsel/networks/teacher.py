"""The network that the guided methods ask what matters."""

import numpy as np

from hybridsel._typing import Doubles, Floats, Ints
from hybridsel.networks.mlp import MLPClassifier


def train(X: Floats, labels: Ints, rng: np.random.Generator) -> MLPClassifier:
    return MLPClassifier(random_state=int(rng.integers(2**31))).fit(X, labels)


def sensitivity(network: MLPClassifier, X: Floats) -> Doubles:
    """The mean over rows of the Fisher information that the prediction has about the input."""
    (first, second), probabilities = network.coefs_, network.predict_proba(X)
    active = X @ first + network.intercepts_[0] > 0
    total = np.zeros((X.shape[1], X.shape[1]))
    for label, share in enumerate(probabilities.T):
        slopes = (active * (second[:, label] - probabilities @ second.T)) @ first.T
        total += slopes.T * share @ slopes
    return total / len(X)
