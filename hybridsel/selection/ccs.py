"""Coverage-centric coreset selection (Zheng, Liu, Lai and Prakash, 2023)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.parameters import Count, estimator, generator
from hybridsel._core.validation import for_kernels
from hybridsel.networks.brief import TrainingBudget, train_briefly
from hybridsel.sampling.draws import proportional_quotas, rows_by_stratum
from hybridsel.selection.base import BudgetedSelector
from hybridsel.selection.neighbours.distance import FloatRows

# A short training bounds the time; the network only has to rank the rows by difficulty.
_TRAINING = TrainingBudget(epochs=10, min_steps=50, max_steps=3000)


@estimator
class CCS(BudgetedSelector):
    """Drop the hardest rows, then draw evenly from strata of difficulty, class by class.

    A row's difficulty is the probability of its strongest rival class minus that of its own, in a
    briefly trained MLP. Each class keeps its share of `rows`. The selector expects scaled features,
    and takes less time than one fit of the MLP.

    Args:
        rows: How many rows to keep, as a count or as a share.
        cutoff: The share of each class to drop as too hard, as far as `rows` allows. Small samples
            need a larger cutoff, so the default is 0.02 divided by the share of rows kept, up to
            0.3.
        strata: How many equally wide ranges of difficulty there are.
        random_state: The seed of the network and the draw.
        task: Set it to "classification" if `y` holds class codes that could be taken for a
            quantity.
    """

    cutoff: Annotated[float, Field(ge=0, lt=1)] | None = None
    strata: Count = 50

    def _choose(self, X: FloatRows, labels: Ints, count: int) -> Ints:
        rng, data = generator(self.random_state), for_kernels(self, X, np.float32)
        difficulty = _difficulty(data, labels, rng)
        quotas = proportional_quotas(np.bincount(labels), count)
        cutoff = min(0.3, 0.02 * len(X) / count) if self.cutoff is None else self.cutoff
        chosen = []
        for rows, quota in zip(rows_by_stratum(labels), quotas, strict=True):
            easiest = rows[np.argsort(difficulty[rows], kind="stable")]
            easiest = easiest[: max(quota, len(rows) - int(cutoff * len(rows)))]
            chosen.append(easiest[draw_evenly(difficulty[easiest], quota, self.strata, rng)])
        return np.concatenate(chosen)


def _difficulty(X: Float32, labels: Ints, rng: np.random.Generator) -> Float64:
    """Return each row's highest probability of a wrong class, minus that of its own class."""
    proba = train_briefly(X, labels, _TRAINING, rng).predict_proba(X)
    proba_of_label = proba[np.arange(len(X)), labels]
    proba[np.arange(len(X)), labels] = 0
    return proba.max(axis=1) - proba_of_label


def draw_evenly(scores: Float64, count: int, n_strata: int, rng: np.random.Generator) -> Ints:
    """Return `count` positions in the sorted `scores`, spread evenly over the range of the scores.

    The range is cut into strata of equal width. Each gives the same number of rows, or all its rows
    if it has fewer.
    """
    edges = np.linspace(scores[0], scores[-1], n_strata + 1)[1:-1]
    stratum = edges.searchsorted(scores, side="right")
    # A shuffle within each stratum gives each row a turn; all first turns come before any second.
    shuffled = np.argsort(stratum + rng.random(len(scores)))
    turn = np.arange(len(scores)) - stratum.searchsorted(stratum)
    return shuffled[np.argsort(turn + rng.random(len(scores)))[:count]]
