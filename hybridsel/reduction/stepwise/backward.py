"""Backward elimination. Several orders say which columns should go, and a judge decides."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.folds import Fold, Folds, Predictions
from hybridsel.reduction.stepwise.network_models import NetworkModels
from hybridsel.reduction.stepwise.tree_models import TreeModels
from hybridsel.teacher import Teacher

_DROPPED_SHARE = 0.25

Judge = Callable[[list[Ints]], int]  # from sets of columns to the place of the best one


def backward_ranking(
    forward: Ints,
    protected: int,
    networks: NetworkModels | None,
    judge: Judge | None,
    other_orders: Sequence[Ints] = (),
) -> Ints:
    """The forward ranking's columns in a new order. The first `protected` keep their places."""
    columns, dropped = forward, forward[:0]
    while len(columns) > max(1, protected):
        free = columns[protected:]
        count = max(1, int(_DROPPED_SHARE * len(free)))
        advice = [order[np.isin(order, free)][::-1][:count] for order in (forward, *other_orders)]
        if networks:
            importances = networks.importances(columns)[protected:]
            weakest = free[np.argsort(-importances, kind="stable")[::-1][:count]]
            advice.insert(0, networks.still_replaceable(columns, weakest))
            advice[1:] = [each[: len(advice[0])] for each in advice[1:]]
            if count > 1:
                advice.insert(0, free[_weak_by_both(importances)[: len(advice[0])]])
        advice = _distinct(advice)
        rests = [columns[~np.isin(columns, each)] for each in advice]
        best = judge(rests) if judge and len(rests) > 1 else 0
        columns, dropped = rests[best], np.append(dropped, advice[best])
    return np.append(columns, dropped[::-1])


def _distinct(column_sets: list[Ints]) -> list[Ints]:
    firsts: dict[frozenset[int], Ints] = {}
    for columns in column_sets:
        firsts.setdefault(frozenset(columns.tolist()), columns)
    return list(firsts.values())


def _weak_by_both(importances: Float64) -> Ints:
    """Places in the forward ranking, the worst first, each by the better of its two ranks."""
    forward, backward = (
        np.arange(len(importances)),
        np.argsort(-importances, kind="stable").argsort(),
    )
    return np.lexsort((forward + backward, np.minimum(forward, backward)))[::-1]


def judge_by_quick_models(folds: Folds, networks: NetworkModels, trees: TreeModels | None) -> Judge:
    """By the mean of both kinds of model, so that the columns suit either."""

    def judge(column_sets: list[Ints]) -> int:
        jobs = [partial(networks.predictions, columns) for columns in column_sets]
        if trees:
            jobs += [partial(trees.predictions, columns) for columns in column_sets]
        found = [each.probabilities for each in parallel_map(lambda job: job(), jobs)]
        means = [np.mean(found[at :: len(column_sets)], axis=0) for at in range(len(column_sets))]
        return folds.best([folds.predictions([each]) for each in means])

    return judge


def judge_by_teacher(learner: Any, binned: BinnedRows, folds: Folds, seed: int) -> Judge:
    def probabilities(columns: Ints, fold: Fold) -> Float32:
        rows = binned.rows.with_columns(np.sort(columns))
        teacher = Teacher.train(learner, rows.take(fold.train), np.random.default_rng(seed))
        return teacher.probabilities(rows.X[fold.aside]).T.astype(np.float32)

    def predictions(columns: Ints) -> Predictions:
        return folds.predictions(parallel_map(partial(probabilities, columns), folds.splits))

    return lambda column_sets: folds.best(parallel_map(predictions, column_sets))
