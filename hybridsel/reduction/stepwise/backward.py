"""Backward elimination, on the advice of brief networks and of the forward ranking."""

from functools import partial

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.folds import Folds, distinct_sets
from hybridsel.reduction.stepwise.network_models import NetworkModels
from hybridsel.reduction.stepwise.tree_models import TreeModels

_DROPPED_SHARE = 0.25
_LEAST_ASIDE_TO_TRY = 1000  # on fewer rows, a trial of the offers is mostly chance


def backward_ranking(
    forward: Ints, protected: int, folds: Folds, networks: NetworkModels, trees: TreeModels | None
) -> Ints:
    """The forward ranking's columns in a new order. The first `protected` keep their places."""
    columns, dropped = forward, forward[:0]
    while len(columns) > max(1, protected):
        offers = _offers_to_drop(columns, protected, networks)
        rests, best = [columns[~np.isin(columns, each)] for each in offers], 0
        if len(offers) > 1 and len(folds.aside) >= _LEAST_ASIDE_TO_TRY:
            best = _best_set(rests, folds, networks, trees)
        columns, dropped = rests[best], np.append(dropped, offers[best])
    return np.append(columns, dropped[::-1])


def _offers_to_drop(columns: Ints, protected: int, networks: NetworkModels) -> list[Ints]:
    """Sets of equal size, the safest first: the weakest by both, by the networks, and forward."""
    free, importances = columns[protected:], networks.importances(columns)[protected:]
    count = max(1, int(_DROPPED_SHARE * len(free)))
    weakest = free[np.argsort(-importances, kind="stable")[::-1][:count]]
    weakest = networks.still_replaceable(columns, weakest)
    offers = [weakest, free[::-1][: len(weakest)]]
    if count > 1:
        offers.insert(0, free[_weak_by_both(importances)[: len(weakest)]])
    return distinct_sets(offers)


def _weak_by_both(importances: Float64) -> Ints:
    """Places in the forward ranking, the worst first, each by the better of its two ranks."""
    forward = np.arange(len(importances))
    backward = np.argsort(-importances, kind="stable").argsort()
    return np.lexsort((forward + backward, np.minimum(forward, backward)))[::-1]


def _best_set(
    column_sets: list[Ints], folds: Folds, networks: NetworkModels, trees: TreeModels | None
) -> int:
    """By the mean of both kinds of model, so that the columns suit either."""
    jobs = [partial(networks.predictions, columns) for columns in column_sets]
    if trees:
        jobs += [partial(trees.predictions, columns) for columns in column_sets]
    found = [each.probabilities for each in parallel_map(lambda job: job(), jobs)]
    means = [np.mean(found[at :: len(column_sets)], axis=0) for at in range(len(column_sets))]
    return folds.best([folds.predictions([each]) for each in means])
