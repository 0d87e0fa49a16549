"""The cost of a projection: the rows that are nearer to another class's projected mean.

No row is projected. A row x goes to the class k with the highest x . W'W m_k - |W m_k|^2 / 2, so a
projection W folds into one linear rule a class. The likeliest errors are looked for first, so most
candidates exceed the limit, and are dropped, after a small part of the work.
"""

from functools import partial
from itertools import product
from threading import Lock

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints, UInt32
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.jit import kernel
from hybridsel._numba.vectors import LANES, aligned_zeros, fma, load, padded, splat, store
from hybridsel.reduction.projections.pairwise_errors import (
    TILE,
    CostArrays,
    TileShard,
    count_pairwise_errors,
)

_SHARD_PRODUCTS = 200_000_000  # a few milliseconds
_ROUNDS = 12  # shards keep in step, so that each soon learns of the errors that the others find
_STRIPE = 32  # tiles in a row that go to one shard, so that the CPU can read ahead
_GRADES = 64  # of a row's margin


class NearestMeanCost:
    """Counts the errors of `n_candidates` projections at a time. The lower class wins a tie."""

    def __init__(self, rows: Float32, labels: Ints, n_candidates: int) -> None:
        self.rows, self.labels, self.n_candidates = rows, labels, n_candidates
        sizes, n_features = np.bincount(labels), rows.shape[1]
        sums = np.zeros((len(sizes), n_features))
        _add_by_class(rows, labels, sums)
        self.means = (sums / sizes[:, None]).astype(np.float32)
        n_tiles = -(-sizes // TILE)
        owners = np.arange(len(sizes)).repeat(n_tiles)
        self.first_places = (n_tiles.cumsum() - n_tiles) * TILE
        # The lanes after a class's last row start as wrong, so they are never counted.
        self.vacant = np.zeros(len(owners), dtype=np.uint32)
        self.vacant[n_tiles.cumsum() - 1] = -2 << (sizes - 1) % TILE
        products = len(owners) * TILE * n_features * (len(sizes) - 1) * n_candidates
        n_shards = max(1, min(len(owners) // _STRIPE, products // _SHARD_PRODUCTS))
        self.arrays = CostArrays(
            aligned_zeros(len(owners), n_features, TILE),
            aligned_zeros(len(sizes), n_features + 1, padded(n_candidates)),
            np.empty((len(owners), n_candidates), dtype=np.uint32),
            np.empty((n_shards, n_candidates + 16), dtype=np.intp),
        )
        self.shards = [self._shard(number, owners) for number in range(n_shards)]
        self.locks = [Lock() for _ in self.shards]
        _lay_out(rows, labels, self.first_places.copy(), self.arrays.tiles)

    def count(self, candidates: Float32, n_components: int, limit: int) -> Ints:
        """The errors of each column of weights. A count above `limit` is only a lower bound."""
        _set_up(candidates, n_components, self.means, self.vacant, self.arrays)
        if len(self.shards) == 1:
            count_pairwise_errors(self.arrays, self.shards[0], 0, len(self.shards[0].order), limit)
            return self.arrays.errors[0, : self.n_candidates]
        parallel_map(partial(self._count_round, limit), product(range(_ROUNDS), self.shards))
        return self.arrays.errors[:, : self.n_candidates].sum(axis=0)

    def put_likely_errors_first(self) -> None:
        """Sort coarsely, so that comparisons of the same two classes can still share a rule."""
        for shard in self.shards:
            halvings = np.log2(2 * TILE / shard.error_rates).astype(np.uint8)
            shard.order[:] = halvings.argsort(kind="stable")

    def gather_hard_rows(self, weights: Float32) -> None:
        """Sort each class by its margin under one projection, so that errors fill a few tiles."""
        margins = self._margins(weights)
        step = np.abs(margins).mean() * 4 / _GRADES or 1
        grades = np.clip(margins / step + _GRADES / 2, 0, _GRADES - 1).astype(np.intp)
        bins = self.labels * _GRADES + grades
        sizes = np.bincount(bins, minlength=len(self.means) * _GRADES).reshape(-1, _GRADES)
        places = self.first_places[:, None] + sizes.cumsum(axis=1) - sizes
        _lay_out(self.rows, bins, places.ravel(), self.arrays.tiles)

    def _margins(self, weights: Float32) -> Float32:
        projected = self.means @ weights.T
        slopes, biases = projected @ weights, (projected**2).sum(axis=1, keepdims=True) / 2
        margins = np.empty(len(self.rows), dtype=np.float32)
        for start, stop in blocks(len(margins), 1 << 13):
            scores = slopes @ self.rows[start:stop].T - biases
            own = self.labels[start:stop] * (stop - start) + np.arange(stop - start)
            margins[start:stop] = scores.take(own)
            scores.put(own, -np.inf)
            margins[start:stop] -= scores.max(axis=0)
        return margins

    def _shard(self, number: int, owners: Ints) -> TileShard:
        tiles = np.flatnonzero(
            np.arange(len(owners)) // _STRIPE % len(self.arrays.errors) == number
        )
        place, rival = np.nonzero(owners[tiles, None] != np.arange(len(self.means)))
        comparisons = np.column_stack((tiles[place], owners[tiles[place]], rival)).astype(np.uint32)
        comparisons = comparisons[np.lexsort(np.sort(comparisons[:, 1:], axis=1).T)]
        rule = aligned_zeros(*self.arrays.rules.shape[1:])
        live = np.empty(rule.shape[1] + 3, dtype=np.uint32)
        allowed = np.empty(rule.shape[1], dtype=np.intp)
        error_rates = np.ones(len(comparisons), dtype=np.float32)
        return TileShard(
            number, comparisons, error_rates, np.arange(len(comparisons)), rule, live, allowed
        )

    def _count_round(self, limit: int, task: tuple[int, TileShard]) -> None:
        step, shard = task
        start, stop = (len(shard.order) * part // _ROUNDS for part in (step, step + 1))
        with self.locks[shard.number]:
            count_pairwise_errors(self.arrays, shard, start, stop, limit)


@kernel
def _add_by_class(rows: Float32, labels: Ints, sums: Float64) -> None:
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            sums[labels[row], feature] += rows[row, feature]


@kernel
def _lay_out(rows: Float32, bins: Ints, places: Ints, tiles: Float32) -> None:
    """Put each row in the next place of its bin."""
    for row in range(len(rows)):
        place = places[bins[row]]
        places[bins[row]] = place + 1
        tile, lane = tiles[place // TILE], place & (TILE - 1)
        for feature in range(rows.shape[1]):
            tile[feature, lane] = rows[row, feature]


@kernel
def _set_up(
    candidates: Float32, n_components: int, means: Float32, vacant: UInt32, arrays: CostArrays
) -> None:
    """Clear the errors, and fold each candidate into its rules."""
    _, rules, wrong, errors = arrays
    for shard in range(len(errors)):
        for candidate in range(errors.shape[1]):
            errors[shard, candidate] = 0
    for tile in range(len(wrong)):
        lanes = vacant[tile]
        for candidate in range(wrong.shape[1]):
            wrong[tile, candidate] = lanes
    n_features = means.shape[1]
    for label in range(len(means)):
        rule, class_mean = rules[label], means[label]
        for lane in range(0, rules.shape[2], LANES):
            for feature in range(n_features):
                store(rule, (feature, lane), 0.0)
            bias = splat(0.0)
            for component in range(n_components):
                weights, mean = candidates[component * n_features :], splat(0.0)
                for feature in range(n_features):
                    mean = fma(load(weights, (feature, lane)), class_mean[feature], mean)
                for feature in range(n_features):
                    slope = fma(load(weights, (feature, lane)), mean, load(rule, (feature, lane)))
                    store(rule, (feature, lane), slope)
                bias = fma(mean * -0.5, mean, bias)
            store(rule, (n_features, lane), bias)
