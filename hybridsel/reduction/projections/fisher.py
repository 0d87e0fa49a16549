"""What a network of one hidden layer tells about its inputs."""

import numpy as np

from hybridsel._core.arrays import Float32, Float64
from hybridsel.networks.mlp import MLPClassifier

_FISHER_PAIRS = 8192


def fisher_factor(network: MLPClassifier, X: Float32, weights: Float32) -> Float64:
    """F, of inputs x hidden units, such that F F' is the Fisher information about the inputs.

    That is the weighted sum over rows and classes of p * g g', for the gradient g of log p.
    p is taken at half the logits, so that a class that is easy to tell apart still counts.
    Only the 8,192 least certain pairs of row and class count: the rest add almost nothing.
    """
    first, second = network.coefs_
    probabilities = np.sqrt(network.predict_proba(X).astype(np.float32))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    variances = probabilities * (1 - probabilities)
    least = np.sort(variances, axis=None)[-_FISHER_PAIRS:][0]
    rows, labels = np.nonzero(variances >= max(least, 1e-12))
    slopes = second.T[labels] - (probabilities @ second.T)[rows]
    slopes *= (X @ first + network.intercepts_[0] > 0)[rows]
    slopes *= np.sqrt(probabilities[rows, labels] * weights[rows])[:, None]
    values, vectors = np.linalg.eigh((slopes.T @ slopes).astype(np.float64))
    return np.asarray(first @ (vectors * np.sqrt(values.clip(min=0))))
