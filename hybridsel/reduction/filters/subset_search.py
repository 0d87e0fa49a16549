"""Two searches for a subset of columns with a high score."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.threads import checkpoint

Subset = tuple[int, ...]
# The score of a subset with each of some other columns added to it alone.
ExtensionScores = Callable[[Subset, Ints], Float64]

LEAST_GAIN = 1e-5


def best_first(scores: ExtensionScores, n_columns: int, empty: float, patience: int) -> list[int]:
    """Weka's forward best-first search, whose open list is as long as its patience.

    `empty` is the score of no columns.
    """
    best: Subset = ()
    record, stale = empty, 0
    waiting = [(record, best)]
    while waiting and stale < patience:
        checkpoint()
        subset = waiting.pop(0)[1]
        free = np.ones(n_columns, dtype=np.bool_)
        free[list(subset)] = False
        others = free.nonzero()[0]
        found = scores(subset, others)
        stale += 1
        for column, score in zip(others.tolist(), found.tolist(), strict=True):
            if score - record > LEAST_GAIN:
                best, record, stale = (*subset, column), score, 0
        leaders = (-found).argsort(kind="stable")[:patience]
        extended = [(*subset, column) for column in others[leaders].tolist()]
        waiting += zip(found[leaders].tolist(), extended, strict=True)
        waiting = sorted(waiting, key=itemgetter(0), reverse=True)[:patience]
    return list(best)


def walk_down(scores: ExtensionScores, ranking: Ints) -> list[int]:
    """Keep the first column of the ranking, then each that raises the score."""
    subset: Subset = ()
    record, start, reach = -np.inf, 0, 1
    while start < len(ranking):
        checkpoint()
        found = scores(subset, ranking[start : start + reach])
        gains = (found - record > LEAST_GAIN).nonzero()[0]
        if len(gains):
            subset, record = (*subset, int(ranking[start + gains[0]])), found[gains[0]]
            start, reach = start + gains[0] + 1, 1
        else:  # refusals come in runs, so look further ahead
            start, reach = start + reach, 2 * reach
    return list(subset)


def subset_score(scores: ExtensionScores, subset: list[int]) -> float:
    """The score of a subset that is not empty."""
    return float(scores(tuple(subset[:-1]), np.array(subset[-1:]))[0])
