"""The base class of the neighbour rules, with the partitioned mode and the warning of slow runs."""

import logging
import math
import time
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import blocks, parallel_map, threads
from hybridsel.selection.base import Selector
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.neighbours.space import spatial_order, within_range

PartitionSize = Annotated[int, Field(ge=100)] | None
Rule = Callable[[FloatRows, Ints], Ints]  # from rows and labels to the rows kept

# These only decide whether to warn of a slow run, and bound the time of the trials that predict it.
_LONG_SECONDS = 20.0  # a run that is predicted to take longer gets the warning
_MIN_TIMED_WORK = 1e11  # rows^2 x features, below which a run is surely short
_TRIAL_WORK = 2e10  # rows^2 x features of the first trial
_TRIAL_DIVISOR = 6  # no trial has over a sixth of the rows
_TRIAL_SECONDS = 0.6  # the growth between shorter trials is too uncertain to extrapolate far


class NeighbourRule(Selector):
    """Base class for selectors whose exact cost can be quadratic. A subclass implements `_rule`."""

    partition_size: PartitionSize

    def _rule(self) -> Rule:
        """Return the rule as a pure function, which threads may apply to several tables at once."""
        raise NotImplementedError

    def _select(self, X: FloatRows, labels: Ints) -> Ints:
        rule, X = self._rule(), within_range(X)
        if self.partition_size is None:
            self._warn_if_slow(rule, X, labels)
        if self.partition_size is None or len(X) <= self.partition_size:
            return rule(X, labels)
        parts = partition(X, self.partition_size)
        self.notes_.append(
            f"{type(self).__name__} ran on {len(parts)} regions of the data separately, "
            "so its rows differ from those of the exact rule."
        )
        return np.concatenate(parallel_map(lambda part: part[rule(X[part], labels[part])], parts))

    def _warn_if_slow(self, rule: Rule, X: FloatRows, labels: Ints) -> None:
        """Time the rule on samples of a large table, and warn if the whole will take long."""
        if len(X) * X.size < _MIN_TIMED_WORK:
            return
        seconds = estimate_seconds(rule, X, labels)
        if seconds > _LONG_SECONDS:
            logging.getLogger("hybridsel").warning(
                "Exact %s on %s rows will take roughly %s on one core, less on several. Setting "
                "partition_size: 20000 gives an approximate result in nearly linear time.",
                type(self).__name__,
                f"{len(X):,}",
                f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes",
            )


def partition(X: FloatRows, max_rows: int) -> list[Ints]:
    """Return the rows of the fewest equally full boxes that hold at most `max_rows` rows each."""
    size = math.ceil(len(X) / math.ceil(len(X) / max_rows))
    order = spatial_order(X, size)
    return [np.sort(order[start:stop]) for start, stop in blocks(len(X), size)]


def estimate_seconds(rule: Rule, X: FloatRows, labels: Ints) -> float:
    """Return an estimate of the rule's time on all rows, on one core.

    The rule is timed on samples that double in size, and the last growth is extrapolated.
    """
    size = min(len(X) // _TRIAL_DIVISOR, math.isqrt(int(_TRIAL_WORK) // X.shape[1]))
    rng = np.random.default_rng(0)

    def timed(count: int) -> float:
        rows = rng.choice(len(X), max(2, count), replace=False)
        start = time.thread_time()
        with threads(1):
            rule(X[rows], labels[rows])
        return max(time.thread_time() - start, 1e-4)

    timed(size // 8)  # loads or compiles the kernels
    previous_seconds = timed(size // 2)
    while True:
        trial_seconds = timed(size)
        measured_power = math.log2(trial_seconds / previous_seconds)
        power = min(2.0, max(1.0, measured_power))  # from linear to quadratic
        seconds = trial_seconds * (len(X) / size) ** power
        if (
            trial_seconds > _TRIAL_SECONDS
            or 2 * size > len(X) // _TRIAL_DIVISOR
            or seconds < _LONG_SECONDS / 10
        ):
            return seconds
        previous_seconds, size = trial_seconds, 2 * size
