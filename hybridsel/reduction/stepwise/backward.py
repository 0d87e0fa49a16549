"""Backward elimination: the column that some networks miss least goes, and then the next."""

from functools import partial

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.column_inputs import ColumnInputs
from hybridsel.reduction.stepwise.dropout_network import DropoutNetwork
from hybridsel.reduction.stepwise.folds import Folds, Predictions

_DROPPED_SHARE = 0.2  # of the columns, before the networks train again
_FINALISTS = 3
_METRIC_COLUMNS = 16  # among more, no one column moves a metric
# In nats of the summed loss, from the shortlist's last column to its first. So where the rows are
# too few for the networks to tell, the shortlist's order holds.
_HEAD_START = 8.0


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
        weakest = _weakest(free, networks, inputs.owners, folds)
        free, dropped = [each for each in free if each not in weakest], dropped + weakest
        if len(free) == 1:
            return np.array([*kept, *free, *reversed(dropped)])
        inputs = inputs.without(weakest)
        parallel_map(partial(DropoutNetwork.narrow, inputs=inputs), networks)


def _weakest(
    free: list[int], networks: list[DropoutNetwork], owners: Ints, folds: Folds
) -> list[int]:
    """They are picked one by one, or else two copies would go together."""
    weakest: list[int] = []
    head_starts = dict(zip(free, _HEAD_START * np.linspace(1, 0, len(free)), strict=True))

    def without(column: int) -> Predictions:
        hidden = np.isin(owners, [*weakest, column])
        return folds.predictions([each.probabilities(hidden) for each in networks])

    queue, tried = free, free
    for _ in range(max(1, int(_DROPPED_SHARE * len(free)))):
        found = dict(zip(tried, parallel_map(without, tried), strict=True))
        order = sorted(tried, key=lambda each: found[each].losses.sum() + head_starts[each])
        best = 0
        if len(free) <= _METRIC_COLUMNS:
            best = folds.best_by_metric([found[each] for each in order[:_FINALISTS]], 0)
        weakest.append(order.pop(best))
        # The other columns have hardly become less needed, so only the next few are tried again.
        queue = order + queue[len(tried) :]
        tried = queue[:_FINALISTS]
    return weakest
