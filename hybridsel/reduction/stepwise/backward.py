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
_FINALISTS, _LEAST_TRIED = 3, 8
_METRIC_COLUMNS = 16  # among more, no one column moves a metric
# In nats of the summed loss, from the shortlist's last column to its first. So where the rows are
# too few for the networks to tell, the shortlist's order holds.
_HEAD_START = 8.0
_LEAST_EXPLAINED = 0.4  # of a column, for its regression on the others to be worth trying
# A replaced column keeps this share of its worth, so that a spare copy outlasts a column of noise.
_SPARE_SHARE = 0.15


def backward_ranking(
    binned: BinnedRows,
    origins: Ints,
    shortlist: Ints,
    protected: int,
    folds: Folds,
    rng: np.random.Generator,
) -> Ints:
    """The shortlist in a new order. Its first `protected` columns keep their places."""
    inputs = ColumnInputs.of(binned, origins, shortlist)
    networks = parallel_map(
        lambda own: DropoutNetwork(inputs, binned.targets, *own),
        zip(folds.splits, rng.spawn(len(folds.splits)), strict=True),
    )
    elimination = _Elimination(shortlist[protected:].tolist(), networks, folds)
    return np.append(shortlist[:protected], elimination.run())


class _Attempt(NamedTuple):
    removal: Removal
    loss: float


class _Elimination:
    def __init__(self, columns: list[int], networks: list[DropoutNetwork], folds: Folds) -> None:
        self._networks, self._folds = networks, folds
        self._left = list(columns)  # in the shortlist's order
        self._queue = list(columns)  # the same, the weakest first when they were last tried
        self._dropped: list[int] = []

    def run(self) -> list[int]:
        """The columns, the last to go first.

        A column seldom becomes less needed as others go, so only the weakest are tried again.
        """
        tried = len(self._left)
        while True:
            gone = Removal()
            # One by one, or two copies would go together.
            for _ in range(max(1, int(_DROPPED_SHARE * len(self._left)))):
                gone, tried = self._drop_weakest(tried, gone), _FINALISTS
            if len(self._left) == 1:
                return self._left + self._dropped[::-1]
            parallel_map(partial(DropoutNetwork.narrow, removal=gone), self._networks)
            tried = max(_LEAST_TRIED, len(self._left) // 2)

    def _drop_weakest(self, count: int, gone: Removal) -> Removal:
        """Of the first `count` in the queue. The result is `gone` with that one."""
        tried = self._queue[:count]
        attempts = parallel_map(partial(self._without, gone=gone), tried)
        found = dict(zip(tried, attempts, strict=True))
        nats = np.linspace(_HEAD_START, 0, len(self._left))
        head_starts = dict(zip(self._left, nats, strict=True))
        self._queue[:count] = sorted(tried, key=lambda each: found[each].loss + head_starts[each])
        place = 0
        if len(self._left) <= _METRIC_COLUMNS:
            # Predicted again, as every attempt's predictions would fill the memory.
            finalists = [found[each].removal for each in self._queue[:_FINALISTS]]
            place = self._folds.best_by_metric(parallel_map(self._predict, finalists), favourite=0)
        weakest = self._queue.pop(place)
        self._left.remove(weakest)
        self._dropped.append(weakest)
        return found[weakest].removal

    def _without(self, column: int, gone: Removal) -> _Attempt:
        """The better way to do without one more column.

        A network leans on both of two copies, so it misses a hidden one more than a new one would.
        """
        hidden = self._attempt(gone._replace(hidden=(*gone.hidden, column)))
        if self._networks[0].explained_share(column, gone) < _LEAST_EXPLAINED:
            return hidden
        replaced = self._attempt(gone._replace(replaced=(*gone.replaced, column)))
        if hidden.loss <= replaced.loss:
            return hidden
        return replaced._replace(loss=replaced.loss + _SPARE_SHARE * (hidden.loss - replaced.loss))

    def _attempt(self, removal: Removal) -> _Attempt:
        return _Attempt(removal, float(self._predict(removal).losses.sum()))

    def _predict(self, removal: Removal) -> Predictions:
        return self._folds.predictions([each.probabilities(removal) for each in self._networks])
