"""The baseline that every selector has to beat."""

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Budget, Seed, generator
from hybridsel.selection.base import BudgetedSelector, class_quotas, class_rows
from hybridsel.selection.neighbours.distance import FloatRows


class RandomSelector(BudgetedSelector):
    """A random draw that keeps the shares of the classes, and a row of each if `rows` allows it.

    Parameters
    ----------
    rows : how many rows to keep, as a count or as a share.
    random_state : the seed of the draw.
    """

    def __init__(self, *, rows: Budget = 0.25, random_state: Seed = None) -> None:
        self.rows = rows
        self.random_state = random_state

    def _choose(self, X: FloatRows, labels: Ints, count: int) -> Ints:
        rng = generator(self.random_state)
        draws = zip(class_rows(labels), class_quotas(np.bincount(labels), count), strict=True)
        return np.concatenate([rng.choice(rows, quota, replace=False) for rows, quota in draws])
