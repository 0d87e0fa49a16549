"""What the nearest-neighbour rules share: the partitioned mode, and the notice of a long run."""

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

_LONG_SECONDS = 20.0
_SURELY_SHORT = 1e11  # rows^2 x features
_TRIAL_WORK = 2e10  # likewise, of the first sample
_TRIAL_DIVISOR = 6  # no sample is over a sixth of the rows
_TRIAL_SECONDS = 0.6  # the growth between shorter trials is too uncertain to extend far


class NeighbourRule(Selector):
    """A selector whose exact cost can grow with rows^2. A subclass implements `_rule`."""

    partition_size: PartitionSize

    def _rule(self) -> Rule:
        """The rule as a pure function, which may be applied to several tables at once."""
        raise NotImplementedError

    def _select(self, X: FloatRows, labels: Ints) -> Ints:
        rule, X = self._rule(), within_range(X)
        if self.partition_size is None:
            self._announce_if_long(rule, X, labels)
        if self.partition_size is None or len(X) <= self.partition_size:
            return rule(X, labels)
        parts = partition(X, self.partition_size)
        self.notes_.append(
            f"{type(self).__name__} ran on {len(parts)} regions of the data separately, "
            "so its rows differ from those of the exact rule."
        )
        return np.concatenate(parallel_map(lambda part: part[rule(X[part], labels[part])], parts))

    def _announce_if_long(self, rule: Rule, X: FloatRows, labels: Ints) -> None:
        if len(X) * X.size < _SURELY_SHORT:
            return
        seconds = estimate_seconds(rule, X, labels)
        if seconds > _LONG_SECONDS:
            logging.getLogger("hybridsel").warning(
                "Exact %s on %s rows will take roughly %s on one core, less on several. "
                "The partitioned mode (partition_size: 20000) is approximate, and near-linear.",
                type(self).__name__,
                f"{len(X):,}",
                f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes",
            )


def partition(X: FloatRows, most: int) -> list[Ints]:
    """Cut the rows into the fewest boxes of at most `most` rows, about equal in number."""
    size = math.ceil(len(X) / math.ceil(len(X) / most))
    order = spatial_order(X, size)
    return [np.sort(order[start:stop]) for start, stop in blocks(len(X), size)]


def estimate_seconds(rule: Rule, X: FloatRows, labels: Ints) -> float:
    """Time the rule on samples that double, and extend the last growth to all the rows."""
    size = min(len(X) // _TRIAL_DIVISOR, math.isqrt(int(_TRIAL_WORK) // X.shape[1]))
    rng = np.random.default_rng(0)

    def timed(count: int) -> float:
        rows = rng.choice(len(X), max(2, count), replace=False)
        start = time.thread_time()
        with threads(1):
            rule(X[rows], labels[rows])
        return max(time.thread_time() - start, 1e-4)

    timed(size // 8)  # loads or compiles the kernels
    small = timed(size // 2)
    while True:
        large = timed(size)
        power = min(2.0, max(1.0, math.log2(large / small)))  # from linear to quadratic
        seconds = large * (len(X) / size) ** power
        if (
            large > _TRIAL_SECONDS
            or 2 * size > len(X) // _TRIAL_DIVISOR
            or seconds < _LONG_SECONDS / 10
        ):
            return seconds
        small, size = large, 2 * size
