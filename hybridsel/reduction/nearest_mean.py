"""The cost of a projection: the rows that are nearer to another class's projected mean.

No row is projected. With class 0's mean as the origin, a row x is given to the class k with the
highest x . W'W m_k - |W m_k|^2 / 2, so a projection W folds into one linear rule a class.
"""

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._threads import blocks, parallel_map
from hybridsel._typing import Doubles, Floats, Ints
from hybridsel.kernels.simd import (
    LANES,
    Vector,
    aligned_zeros,
    count_true,
    fma,
    load,
    maximum,
    padded,
    splat,
    store,
    where,
)

Quad = tuple[Vector, Vector, Vector, Vector]  # a number for each row of a tile

_TILE = 4 * LANES
_BLOCK_PRODUCTS = 1 << 26  # about a millisecond


class NearestMeanCost:
    """Counts the errors of `n_candidates` projections at a time. The lower class wins a tie."""

    def __init__(self, rows: Floats, labels: Ints, n_candidates: int) -> None:
        """Take over `rows`, and move their origin."""
        n_rows, n_features = rows.shape
        means = np.zeros((labels.max() + 1, n_features))
        _add_by_class(rows, labels, means)
        means /= np.bincount(labels)[:, None]
        rows -= means[0].astype(np.float32)
        self.rows, self.labels = rows, labels
        self.means = (means[1:] - means[0]).astype(np.float32)
        # In both, the line after the features is special: a tile's labels, a rule's bias.
        self.tiles = aligned_zeros(padded(n_rows, _TILE) // _TILE, n_features + 1, _TILE)
        self.tiles[-1, -1] = -1
        groups = padded(n_candidates) // LANES
        self.rules = aligned_zeros(groups, len(self.means), n_features + 1, LANES)
        self.blocks = blocks(len(self.tiles), 1 + _BLOCK_PRODUCTS // (1 + self.rules.size * _TILE))
        self.errors = np.zeros((len(self.blocks), n_candidates), dtype=np.intp)
        self.scratch = np.empty((len(self.blocks), 2, padded(n_candidates)), dtype=np.intp)
        _lay_out(rows, labels, np.arange(n_rows), self.tiles)

    def count(self, candidates: Floats, n_components: int, limit: int) -> Ints:
        """The errors of each column of weights. A count above `limit` is only a lower bound."""
        _fold(candidates, n_components, self.means, self.rules)
        self.errors.fill(0)
        if len(self.blocks) == 1:
            self._count_block(0, limit)
            return self.errors[0]
        parallel_map(lambda block: self._count_block(block, limit), range(len(self.blocks)))
        return self.errors.sum(axis=0)

    def put_hard_rows_first(self, weights: Floats) -> None:
        """Sort the rows by their margin under one projection, so that worse ones fail early."""
        projected = self.means @ weights.T
        slopes, biases = projected @ weights, (projected**2).sum(axis=1, keepdims=True) / 2
        margins = np.empty(len(self.rows), dtype=np.float32)
        for start, stop in blocks(len(margins), 1 << 13):
            scores = np.zeros((len(slopes) + 1, stop - start), dtype=np.float32)
            scores[1:] = slopes @ self.rows[start:stop].T - biases
            own = self.labels[start:stop], np.arange(stop - start)
            margins[start:stop], scores[own] = scores[own], -np.inf
            margins[start:stop] -= scores.max(axis=0)
        _lay_out(self.rows, self.labels, margins.argsort(), self.tiles)

    def _count_block(self, block: int, limit: int) -> None:
        start, stop = self.blocks[block]
        n_rows = min(stop * _TILE, len(self.rows)) - start * _TILE
        tiles = self.tiles[start:stop]
        _count(tiles, n_rows, self.rules, limit, self.errors, block, self.scratch[block])


@kernel
def _add_by_class(rows: Floats, labels: Ints, sums: Doubles) -> None:
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            sums[labels[row], feature] += rows[row, feature]


@kernel
def _lay_out(rows: Floats, labels: Ints, order: Ints, tiles: Floats) -> None:
    n_features = rows.shape[1]
    for place in range(len(order)):
        row, tile, lane = order[place], place // _TILE, place % _TILE
        for feature in range(n_features):
            tiles[tile, feature, lane] = rows[row, feature]
        tiles[tile, n_features, lane] = labels[row]


@kernel
def _fold(candidates: Floats, n_components: int, means: Floats, rules: Floats) -> None:
    n_features = means.shape[1]
    for group in range(len(rules)):
        for label in range(len(means)):
            rule = rules[group, label]
            for feature in range(n_features):
                store(rule, (feature, 0), 0.0)
            bias = splat(0.0)
            for component in range(n_components):
                first = component * n_features
                mean = splat(0.0)
                for feature in range(n_features):
                    weight = load(candidates, (first + feature, group * LANES))
                    mean = fma(weight, means[label, feature], mean)
                for feature in range(n_features):
                    weight = load(candidates, (first + feature, group * LANES))
                    store(rule, (feature, 0), fma(weight, mean, load(rule, (feature, 0))))
                bias = fma(mean * -0.5, mean, bias)
            store(rule, (n_features, 0), bias)


@kernel
def _count(
    tiles: Floats, n_rows: int, rules: Floats, limit: int, errors: Ints, block: int, scratch: Ints
) -> None:
    """Set errors[block], and give a candidate up once all blocks together exceed the limit."""
    live, allowed, own = scratch[0], scratch[1], errors[block]
    n_live = len(own)
    for candidate in range(n_live):
        live[candidate], allowed[candidate] = candidate, limit
        # A block that another thread has not finished still gives a lower bound.
        for earlier in range(block):
            allowed[candidate] -= errors[earlier, candidate]
    for tile in range(len(tiles)):
        n_before, n_live = n_live, 0
        for place in range(n_before):
            live[n_live] = live[place]
            n_live += own[live[place]] <= allowed[live[place]]
        size = min(_TILE, n_rows - tile * _TILE)
        for place in range(0, n_live, 2):
            a, b = live[place], live[min(place + 1, n_live - 1)]
            right_a, right_b = _right_in_tile(tiles[tile], rules, a, b)
            own[a], own[b] = own[a] + size - right_a, own[b] + size - right_b


@inline
def _right_in_tile(tile: Floats, rules: Floats, a: int, b: int) -> tuple[int, int]:
    """The rows that each of two candidates gets right: eight sums keep the multipliers busy."""
    n_features = len(tile) - 1
    lane_a, lane_b = a & (LANES - 1), b & (LANES - 1)
    top_a = top_b = winner_a = winner_b = _repeat(0.0)
    for label in range(rules.shape[1]):
        rule_a, rule_b = rules[a // LANES, label], rules[b // LANES, label]
        score_a, score_b = _repeat(rule_a[n_features, lane_a]), _repeat(rule_b[n_features, lane_b])
        for feature in range(n_features):
            values = _line(tile, feature)
            score_a = _add_product(values, rule_a[feature, lane_a], score_a)
            score_b = _add_product(values, rule_b[feature, lane_b], score_b)
        top_a, winner_a = _challenge(top_a, winner_a, score_a, label + 1)
        top_b, winner_b = _challenge(top_b, winner_b, score_b, label + 1)
    labels = _line(tile, n_features)
    return _count_equal(winner_a, labels), _count_equal(winner_b, labels)


@inline
def _repeat(number: float) -> Quad:
    vector = splat(number)
    return vector, vector, vector, vector


@inline
def _line(tile: Floats, line: int) -> Quad:
    return (
        load(tile, (line, 0)),
        load(tile, (line, LANES)),
        load(tile, (line, 2 * LANES)),
        load(tile, (line, 3 * LANES)),
    )


@inline
def _add_product(values: Quad, factor: float, sums: Quad) -> Quad:
    (a, b, c, d), (e, f, g, h) = values, sums
    return fma(a, factor, e), fma(b, factor, f), fma(c, factor, g), fma(d, factor, h)


@inline
def _challenge(top: Quad, winner: Quad, score: Quad, label: int) -> tuple[Quad, Quad]:
    (a, b, c, d), (e, f, g, h), (i, j, k, m) = score, top, winner
    return (maximum(a, e), maximum(b, f), maximum(c, g), maximum(d, h)), (
        where(a > e, label, i),
        where(b > f, label, j),
        where(c > g, label, k),
        where(d > h, label, m),
    )


@inline
def _count_equal(left: Quad, right: Quad) -> int:
    (a, b, c, d), (e, f, g, h) = left, right
    return count_true(a == e) + count_true(b == f) + count_true(c == g) + count_true(d == h)
