"""The cost of a projection: the rows that are nearer to another class's projected mean.

No row is projected. A row x goes to the class k with the highest x . W'W m_k - |W m_k|^2 / 2, so a
projection W folds into one linear rule a class. The likeliest errors are looked for first, so most
candidates exceed the limit, and are dropped, after a small part of the work.
"""

from contextlib import suppress
from queue import Empty, SimpleQueue

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints, UInt32
from hybridsel._core.threads import core_count, parallel_map
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import LANES, aligned_zeros, fma, load, padded, splat, store
from hybridsel.reduction.projections.pairwise_errors import (
    FINISHED,
    TILE,
    CostArrays,
    TileShard,
    count_pairwise_errors,
)
from hybridsel.reduction.projections.tiling import Tiling

_SHARD_PRODUCTS = 100_000_000  # half a millisecond, or several times the start of a thread
_STRIPE = 32  # tiles in a row that go to one shard, so that threads seldom touch the same memory
_GAP = 16  # counts between those of two shards: a cache line or more


class NearestMeanCost:
    """Counts the errors of `n_candidates` projections at a time. The lower class wins a tie.

    Counts within the limit are exact, so neither the order of the work nor its shards change them.
    """

    def __init__(self, rows: Float32, labels: Ints, n_candidates: int) -> None:
        sizes, n_features = np.bincount(labels), rows.shape[1]
        sums = np.zeros((len(sizes), n_features))
        _add_by_class(rows, labels, sums)
        self.means = (sums / sizes[:, None]).astype(np.float32)
        self.tiling, self.n_candidates = Tiling(rows, labels), n_candidates
        tiles = self.tiling.tiles
        products = tiles.size * (len(sizes) - 1) * n_candidates
        n_shards = max(1, min(core_count(), len(tiles) // _STRIPE, products // _SHARD_PRODUCTS))
        self.arrays = CostArrays(
            tiles,
            self.tiling.vacant,
            rules=aligned_zeros(len(sizes), n_candidates, padded(n_features + 1)),
            wrong=np.empty((len(tiles), n_candidates), dtype=np.uint32),
            errors=np.empty((n_shards, n_candidates + _GAP), dtype=np.intp),
            progress=np.empty(n_shards, dtype=np.intp),
        )
        self.scratch = aligned_zeros(n_features + 1, LANES)
        self.shards = [self._shard(number) for number in range(n_shards)]

    def count(self, candidates: Float32, n_components: int, wanted: UInt32, limit: int) -> Ints:
        """The errors of the `wanted` columns of weights, and 0 for the other columns.

        A count above `limit` is only a lower bound.
        """
        arrays = self.arrays
        _set_up(candidates, n_components, self.means, self.scratch, arrays)
        if len(self.shards) == 1:
            count_pairwise_errors(arrays, self.shards[0], wanted, limit)
            return arrays.errors[0, : self.n_candidates]
        waiting = SimpleQueue[TileShard]()
        for shard in self.shards:
            waiting.put(shard)

        def work(_: object) -> None:
            """Take the shards in turn, since no other core may be idle to take one."""
            with suppress(Empty):
                while True:
                    shard = waiting.get_nowait()
                    count_pairwise_errors(arrays, shard, wanted, limit)
                    if arrays.progress[shard.number] != FINISHED:
                        waiting.put(shard)

        parallel_map(work, self.shards)
        return arrays.errors[:, : self.n_candidates].sum(axis=0)

    def put_likely_errors_first(self) -> None:
        """Sort coarsely, so that comparisons of the same two classes can still share a rule."""
        for shard in self.shards:
            halvings = np.log2(2 * TILE / shard.error_rates).astype(np.uint8)
            shard.order[:] = halvings.argsort(kind="stable")

    def gather_hard_rows(self, weights: Float32) -> None:
        """Put the rows that one projection gets wrong, or nearly so, in tiles of their own."""
        projected = self.means @ weights.T
        self.tiling.sort_by_margin(projected @ weights, -(projected**2).sum(axis=1) / 2)

    def _shard(self, number: int) -> TileShard:
        owners, n_shards = self.tiling.owners, len(self.arrays.errors)
        tiles = np.flatnonzero(np.arange(len(owners)) // _STRIPE % n_shards == number)
        place, rival = np.nonzero(owners[tiles, None] != np.arange(len(self.means)))
        comparisons = np.column_stack((tiles[place], owners[tiles[place]], rival)).astype(np.uint32)
        pairs = np.sort(comparisons[:, 1:], axis=1)
        return TileShard(
            number,
            tiles,
            comparisons[np.lexsort(pairs.T)],
            error_rates=np.ones(len(comparisons), dtype=np.float32),
            order=np.arange(len(comparisons)),
            leads=aligned_zeros(*self.arrays.rules.shape[1:]),
            live=np.empty(self.n_candidates + 3, dtype=np.uint32),  # to fill the last four
            allowed=np.empty(self.n_candidates, dtype=np.intp),
        )


@kernel
def _add_by_class(rows: Float32, labels: Ints, sums: Float64) -> None:
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            sums[labels[row], feature] += rows[row, feature]


@kernel
def _set_up(
    candidates: Float32, n_components: int, means: Float32, scratch: Float32, arrays: CostArrays
) -> None:
    """Clear the errors, and fold each candidate into its rules."""
    candidates, means, scratch, arrays = borrowed((candidates, means, scratch, arrays))
    rules, errors = arrays.rules, arrays.errors
    for shard in range(len(errors)):
        arrays.progress[shard] = 0
        for candidate in range(errors.shape[1]):
            errors[shard, candidate] = 0
    n_candidates = rules.shape[1]
    for first in range(0, n_candidates, LANES):
        for label in range(len(means)):
            _fold(candidates, n_components, first, means[label], scratch)
            for lane in range(min(LANES, n_candidates - first)):
                rule = rules[label, first + lane]
                for line in range(len(scratch)):
                    rule[line] = scratch[line, lane]


@inline
def _fold(
    candidates: Float32, n_components: int, first: int, class_mean: Float32, rule: Float32
) -> None:
    """One class's slopes, and then its bias, for a vector of candidates."""
    n_features = len(class_mean)
    for feature in range(n_features):
        store(rule, (feature, 0), 0.0)
    bias = splat(0.0)
    for component in range(n_components):
        weights, mean = candidates[component * n_features :], splat(0.0)
        for feature in range(n_features):
            mean = fma(load(weights, (feature, first)), class_mean[feature], mean)
        for feature in range(n_features):
            slope = fma(load(weights, (feature, first)), mean, load(rule, (feature, 0)))
            store(rule, (feature, 0), slope)
        bias = fma(mean * -0.5, mean, bias)
    store(rule, (n_features, 0), bias)
