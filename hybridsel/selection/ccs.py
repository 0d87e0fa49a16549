"""Coverage-centric coreset selection (Zheng, Liu, Lai and Prakash, 2023)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from hybridsel._params import Budget, Count, Seed, generator
from hybridsel._typing import Doubles, Ints
from hybridsel.kernels.distance import Table
from hybridsel.networks.mlp import MLPClassifier
from hybridsel.selection.base import BudgetedSelector, class_quotas, class_rows


class CCS(BudgetedSelector):
    """Drop the hardest rows, then draw evenly from strata of difficulty, class by class."""

    def __init__(
        self,
        *,
        rows: Budget = 0.25,
        cutoff: Annotated[float, Field(ge=0, lt=1)] = 0.1,
        strata: Count = 50,
        random_state: Seed = None,
    ) -> None:
        self.rows = rows
        self.cutoff = cutoff
        self.strata = strata
        self.random_state = random_state

    def _choose(self, X: Table, labels: Ints, count: int) -> Ints:
        rng = generator(self.random_state)
        network = MLPClassifier(max_iter=10, random_state=int(rng.integers(2**31))).fit(X, labels)
        difficulty = 1 - network.predict_proba(X)[np.arange(len(X)), labels]
        chosen = []
        for rows, quota in zip(
            class_rows(labels), class_quotas(np.bincount(labels), count), strict=True
        ):
            easiest = rows[np.argsort(difficulty[rows], kind="stable")]
            easiest = easiest[: max(quota, len(rows) - int(self.cutoff * len(rows)))]
            chosen.append(easiest[draw_evenly(difficulty[easiest], quota, self.strata, rng)])
        return np.concatenate(chosen)


def draw_evenly(scores: Doubles, count: int, strata: int, rng: np.random.Generator) -> Ints:
    """Positions in rising `scores`: as many from each stratum of equal width as its size allows."""
    edges = np.linspace(scores[0], scores[-1], strata + 1)[1:-1]
    stratum = edges.searchsorted(scores, side="right")
    # A shuffle within each stratum gives each row a turn; all first turns come before any second.
    shuffled = np.argsort(stratum + rng.random(len(scores)))
    turn = np.arange(len(scores)) - stratum.searchsorted(stratum)
    return shuffled[np.argsort(turn + rng.random(len(scores)))[:count]]
