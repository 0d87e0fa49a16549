"""Stopping when the loss on rows set aside from training no longer falls."""

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float32, Ints, Mask
from hybridsel.errors import InputError
from hybridsel.networks.engine.inference import outputs
from hybridsel.networks.engine.layers import Net
from hybridsel.preprocessing.duplicates import default_groups
from hybridsel.preprocessing.stratify import assign_parts


def set_aside(
    X: Float32, labels: Ints, groups: ArrayLike | None, share: float, rng: np.random.Generator
) -> Mask:
    """Mark about `share` of each class, in whole groups. No class loses all of its rows."""
    if groups is not None and np.shape(groups) != labels.shape:
        raise InputError(f"groups should hold one value for each of the {len(labels)} rows.")
    codes = default_groups(X) if groups is None else np.unique(groups, return_inverse=True)[1]
    aside = assign_parts(labels, codes, (1 - share, share), rng) == 1
    untrained = ~np.isin(labels, labels[~aside])
    return aside & ~np.isin(codes, codes[untrained])


class EarlyStop:
    """Called after each epoch, it says whether `patience` of them have passed since the best."""

    def __init__(self, net: Net, X: Float32, labels: Ints, patience: int) -> None:
        self.net, self.X, self.labels, self.patience = net, X, labels, patience
        self.losses: list[float] = []
        self.best = net.parameters.copy()
        self.best_epoch = 0

    def __call__(self) -> bool:
        likelihoods = outputs(self.net, None, self.X)[np.arange(len(self.X)), self.labels]
        self.losses.append(-np.log(likelihoods).mean())
        epoch = len(self.losses) - 1
        if self.losses[epoch] <= self.losses[self.best_epoch]:
            self.best[:], self.best_epoch = self.net.parameters, epoch
        return epoch - self.best_epoch >= self.patience
