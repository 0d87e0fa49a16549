"""Rows from which a network learns the most."""

import numpy as np

from hybridsel._params import Budget, Seed, generator
from hybridsel._typing import Ints
from hybridsel.kernels.clusters import Part, representatives
from hybridsel.kernels.distance import Table
from hybridsel.networks.teacher import train
from hybridsel.selection.base import BudgetedSelector, class_quotas, class_rows


class GuidedSelector(BudgetedSelector):
    """Keep the rows from which a network learns what a teacher learnt from all rows."""

    def __init__(self, *, rows: Budget = 0.25, random_state: Seed = None) -> None:
        self.rows = rows
        self.random_state = random_state

    def _choose(self, X: Table, labels: Ints, count: int) -> Ints:
        rng, data = generator(self.random_state), X.astype(np.float32, copy=False)
        own = train(data, labels, rng).predict_proba(data)[np.arange(len(X)), labels]
        parts = list(map(Part, class_rows(labels), class_quotas(np.bincount(labels), count)))
        return representatives(data, (own > 0.5) * (1 - own) + 1e-3, parts, rng)
