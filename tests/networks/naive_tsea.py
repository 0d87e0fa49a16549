"""Product-unit networks in plain NumPy."""

import numpy as np
from scipy.special import log_softmax


def fitness(X, labels, exponents, coefficients, biases):
    """The fitness of one network on inputs in [1, 2], as the paper writes it."""
    hidden = np.prod(X[:, None, :].astype(np.float64) ** exponents, axis=2)
    scores = np.column_stack((hidden @ coefficients + biases, np.zeros(len(X))))
    return 1 / (1 - log_softmax(scores, axis=1)[np.arange(len(X)), labels].mean())


def batched_fitness(logs, indicators, exponents, coefficients, biases):
    """The fitness of many networks of one size, in float32 with rows innermost, for speed.

    logs: inputs x rows. indicators: outputs x rows. exponents: networks x nodes x inputs.
    coefficients: networks x outputs x nodes. biases: networks x outputs x 1.
    """
    networks, nodes, inputs = exponents.shape
    hidden = exponents.reshape(-1, inputs) @ logs
    np.exp(np.clip(hidden, -60, 60, out=hidden), out=hidden)
    scores = coefficients @ hidden.reshape(networks, nodes, -1)
    scores += biases
    top = scores.max(axis=1, initial=0)
    losses = top - np.einsum("nor,or->nr", scores, indicators)
    scores -= top[:, None]
    # The floor keeps exp clear of denormal numbers, which are slow.
    sums = np.exp(np.maximum(scores, -60, out=scores), out=scores).sum(axis=1)
    sums += np.exp(np.maximum(-top, -60))
    losses += np.log(sums, out=sums)
    return 1 / (1 + losses.mean(axis=1))
