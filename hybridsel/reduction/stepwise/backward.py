"""Backward elimination: the column that some networks miss least goes, and then the next."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.column_inputs import ColumnInputs
from hybridsel.reduction.stepwise.dropout_network import DropoutNetwork, Removal
from hybridsel.reduction.stepwise.folds import Folds, Predictions

_DROPPED_SHARE = 0.2  # of the columns, before the networks train again
_FINALISTS = 3
_METRIC_COLUMNS = 16  # among more, no one column moves a metric
# In nats of the summed loss, from the shortlist's last column to its first. So where the rows are
# too few for the networks to tell, the shortlist's order holds.
_HEAD_START = 12.0
_LEAST_EXPLAINED = 0.4  # of a column, for its regression on the others to be worth trying
# A replaced column keeps this share of its worth, so that a spare copy outlasts a column of noise.
_SPARE_SHARE = 0.15


class _Attempt(NamedTuple):
    removal: Removal
    loss: float


def backward_ranking(
    binned: BinnedRows,
    origins: Ints,
    shortlist: Ints,
    protected: int,
    folds: Folds,
    rng: np.random.Generator,
) -> Ints:
    """The shortlist in a new order. Its first `protected` columns keep their places."""
    kept, free = shortlist[:protected], shortlist[protected:].tolist()
    dropped: list[int] = []
    inputs = ColumnInputs.of(binned, origins, shortlist)
    networks = parallel_map(
        lambda own: DropoutNetwork(inputs, binned.targets, *own),
        zip(folds.splits, rng.spawn(len(folds.splits)), strict=True),
    )
    while True:
        weakest, removal = _weakest(free, networks, folds)
        free, dropped = [each for each in free if each not in weakest], dropped + weakest
        if len(free) == 1:
            return np.array([*kept, *free, *reversed(dropped)])
        parallel_map(partial(DropoutNetwork.narrow, removal=removal), networks)


def _weakest(
    free: list[int], networks: list[DropoutNetwork], folds: Folds
) -> tuple[list[int], Removal]:
    """The next few to go, and how. They are picked one by one, or two copies would go together."""
    weakest: list[int] = []
    head_starts = dict(zip(free, np.linspace(_HEAD_START, 0, len(free)), strict=True))
    queue, tried, gone = free, free, Removal()
    for _ in range(max(1, int(_DROPPED_SHARE * len(free)))):
        attempts = parallel_map(partial(_without, gone=gone, networks=networks, folds=folds), tried)
        found = dict(zip(tried, attempts, strict=True))
        order = sorted(tried, key=lambda each: found[each].loss + head_starts[each])
        best = 0
        if len(free) <= _METRIC_COLUMNS:
            # Predicted again, as every attempt's predictions would fill the memory.
            removals = [found[each].removal for each in order[:_FINALISTS]]
            finalists = parallel_map(partial(_predict, networks=networks, folds=folds), removals)
            best = folds.best_by_metric(finalists, favourite=0)
        weakest.append(order.pop(best))
        # The other columns have hardly become less needed, so only the next few are tried again.
        queue, gone = order + queue[len(tried) :], found[weakest[-1]].removal
        tried = queue[:_FINALISTS]
    return weakest, gone


def _without(column: int, gone: Removal, networks: list[DropoutNetwork], folds: Folds) -> _Attempt:
    """The better way to do without one more column.

    A network leans on both of two copies, and so misses a hidden one more than a new network would.
    """

    def attempt(removal: Removal) -> _Attempt:
        return _Attempt(removal, float(_predict(removal, networks, folds).losses.sum()))

    hidden = attempt(gone._replace(hidden=(*gone.hidden, column)))
    if networks[0].explained_share(column, gone) < _LEAST_EXPLAINED:
        return hidden
    replaced = attempt(gone._replace(replaced=(*gone.replaced, column)))
    if hidden.loss <= replaced.loss:
        return hidden
    return replaced._replace(loss=replaced.loss + _SPARE_SHARE * (hidden.loss - replaced.loss))


def _predict(removal: Removal, networks: list[DropoutNetwork], folds: Folds) -> Predictions:
    return folds.predictions([each.probabilities(removal) for each in networks])
