"""The kernel of the nearest-mean cost, which compares two classes at a time.

A tile holds rows of one class, and a comparison finds those that are nearer to one rival class.
The rows' errors are bits, so the comparisons can run in any order.
"""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints, UInt32
from hybridsel._numba.hints import prefetch
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import LANES, Vector, bits, count_bits, fma, load, splat, store

TILE = 2 * LANES
_ALL_ROWS = (1 << TILE) - 1
FourCandidates = tuple[int, int, int, int]


class CostArrays(NamedTuple):
    """What all threads share."""

    tiles: Float32  # tiles x features x rows
    rules: Float32  # classes x (features, then the bias) x candidates
    wrong: UInt32  # tiles x candidates, a bit a row
    errors: Ints  # shards x (candidates, then a gap, so that threads share no cache line)


class TileShard(NamedTuple):
    """The comparisons of some tiles, which one thread takes, and its scratch space."""

    number: int
    comparisons: UInt32  # the tile, its class, the rival class
    error_rates: Float32  # a running mean of each comparison's new errors for a candidate
    order: Ints
    rule: Float32
    live: UInt32
    allowed: Ints  # the errors that this shard may find before a candidate is over the limit


@kernel
def count_pairwise_errors(
    arrays: CostArrays, shard: TileShard, start: int, stop: int, limit: int
) -> None:
    """Make the comparisons order[start:stop] for the candidates that are within the limit."""
    tiles, rules, wrong, errors = arrays
    number, comparisons, error_rates, order, rule, live, allowed = shard
    own, n_live, pair = errors[number], wrong.shape[1], -1
    for candidate in range(n_live):
        live[candidate], allowed[candidate] = candidate, limit + own[candidate]
        for other in range(len(errors)):  # what another thread has counted so far is a lower bound
            allowed[candidate] -= errors[other, candidate]
    for step in range(stop - start):
        if step % 8 == 0:
            n_live = _drop(live, n_live, own, allowed)
            if n_live == 0:
                return
        at = order[start + step]
        tile, owner, rival = comparisons[at, 0], comparisons[at, 1], comparisons[at, 2]
        if len(errors) > 1 and step + 2 < stop - start:  # tiles in shards do not fit the cache
            _prefetch_tile(tiles[comparisons[order[start + step + 2], 0]])
        low, high = min(owner, rival), max(owner, rival)
        if pair != low * len(rules) + high:
            pair = low * len(rules) + high
            for line in range(len(rule)):
                for lane in range(0, rule.shape[1], LANES):
                    lead = load(rules, (high, line, lane)) - load(rules, (low, line, lane))
                    store(rule, (line, lane), lead)
        found, marks = 0, wrong[tile]
        flip = _ALL_ROWS if owner == high else 0
        for first in range(0, n_live, 4):
            four = live[first], live[first + 1], live[first + 2], live[first + 3]
            if marks[four[0]] & marks[four[1]] & marks[four[2]] & marks[four[3]] == _ALL_ROWS:
                continue
            positive = _positive_rows(tiles[tile], rule, four)
            for turn in range(4):
                new = (positive[turn] ^ flip) & ~int(np.intp(marks[four[turn]]))
                marks[four[turn]] |= new
                own[four[turn]] += count_bits(new)
                found += count_bits(new)
        error_rates[at] = 0.7 * error_rates[at] + 0.3 * (found / n_live + 0.1)


@inline
def _prefetch_tile(tile: Float32) -> None:
    for position in range(0, tile.size, LANES):
        prefetch(tile, position)


@inline
def _drop(live: UInt32, n_before: int, errors: Ints, allowed: Ints) -> int:
    n_live = 0
    for place in range(n_before):
        candidate = live[place]
        live[n_live] = candidate
        n_live += int(errors[candidate] <= allowed[candidate])
    for spare in range(3):  # fills the last four; a repeat finds no new errors
        live[n_live + spare] = live[0]
    return n_live


@inline
def _positive_rows(tile: Float32, rule: Float32, four: FourCandidates) -> FourCandidates:
    """Where each of four candidates' rules is above 0. Eight sums keep the multipliers busy."""
    a, b, c, d = four
    bias = rule[len(tile)]
    a0, b0, c0, d0 = a1, b1, c1, d1 = splat(bias[a]), splat(bias[b]), splat(bias[c]), splat(bias[d])
    for feature in range(len(tile)):
        x0, x1, slope = load(tile, (feature, 0)), load(tile, (feature, LANES)), rule[feature]
        a0, a1 = fma(x0, slope[a], a0), fma(x1, slope[a], a1)
        b0, b1 = fma(x0, slope[b], b0), fma(x1, slope[b], b1)
        c0, c1 = fma(x0, slope[c], c0), fma(x1, slope[c], c1)
        d0, d1 = fma(x0, slope[d], d0), fma(x1, slope[d], d1)
    return _positive(a0, a1), _positive(b0, b1), _positive(c0, c1), _positive(d0, d1)


@inline
def _positive(first: Vector, second: Vector) -> int:
    return bits(first > 0.0) | bits(second > 0.0) << LANES
