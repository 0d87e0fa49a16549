"""The kernel of the nearest-mean cost, which compares two classes at a time.

A tile holds rows of one class, and a comparison finds those that are nearer to one rival class.
The rows' errors are bits, so the comparisons can run in any order.
"""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints, UInt32
from hybridsel._numba.hints import borrowed, prefetch
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import (
    LANES,
    Vector,
    bits,
    count_bits,
    fma,
    has_avx512,
    load,
    splat,
    store,
)

TILE = 2 * LANES
FINISHED = 1 << 62  # as a shard's progress
_ALL_ROWS = (1 << TILE) - 1
_DROP_EVERY = 8  # comparisons
_CONFER_EVERY = 16 * _DROP_EVERY  # seldom, as reading another thread's counts slows that thread
_LONGEST_LEAD = 0.04  # over another shard, as a share of the comparisons
_CACHED_CELLS = 1 << 20  # more are fetched ahead of their use
_READ_AHEAD = 3  # comparisons
_MEMORY = 0.5  # the weight of the past in a comparison's error rate
_LEAST_RATE = 0.01  # so that comparisons which find nothing sort together
_ROOM_FOR_EIGHT = has_avx512()  # vectors of sums, in the registers

FourCandidates = tuple[int, int, int, int]


class CostArrays(NamedTuple):
    """What all threads share."""

    tiles: Float32  # tiles x features x rows
    vacant: UInt32  # for each tile, a bit for each lane that holds no row
    rules: Float32  # classes x candidates x (features, the bias, padding)
    wrong: UInt32  # tiles x candidates, a bit a row
    errors: Ints  # shards x (candidates, then a gap, so that threads share no cache line)
    progress: Ints  # for each shard, the comparisons made


class TileShard(NamedTuple):
    """The comparisons of some tiles, which one thread takes, and its scratch space."""

    number: int
    tiles: Ints
    comparisons: UInt32  # the tile, its class, the rival class
    error_rates: Float32  # a running mean of each comparison's new errors for a candidate
    order: Ints
    leads: Float32  # for each candidate, the higher class's rule less the lower one's
    live: UInt32  # the candidates that are still within the limit
    allowed: Ints  # the errors that this shard may find before a candidate is over the limit


@kernel
def count_pairwise_errors(arrays: CostArrays, shard: TileShard, wanted: UInt32, limit: int) -> None:
    """Go on with a shard's comparisons for the `wanted` candidates that are within the limit.

    Return when it is finished, or too far ahead of another: a candidate is seen to be over the
    limit soonest if all shards keep in step.
    """
    arrays, shard, wanted = borrowed((arrays, shard, wanted))
    errors, progress, length = arrays.errors, arrays.progress, len(shard.order)
    own, start, n_live = errors[shard.number], progress[shard.number], len(wanted)
    if start == 0:
        _clear_marks(shard.tiles, arrays.vacant, arrays.wrong)
    for place, candidate in enumerate(wanted):
        shard.live[place] = candidate
    while start < length and n_live > 0:
        for candidate in shard.live[:n_live]:
            shard.allowed[candidate] = limit + own[candidate]
            for other in range(len(errors)):  # what another thread has counted is a lower bound
                shard.allowed[candidate] -= errors[other, candidate]
        stop = min(start + _CONFER_EVERY, length)
        n_live = _compare(arrays, shard, start, stop, n_live)
        progress[shard.number] = start = stop
        if stop - _least(progress) > _LONGEST_LEAD * length:
            return
    progress[shard.number] = FINISHED


@inline
def _least(numbers: Ints) -> int:
    least = FINISHED
    for number in numbers:
        least = min(least, number)
    return least


@inline
def _compare(arrays: CostArrays, shard: TileShard, start: int, stop: int, n_live: int) -> int:
    """Make the comparisons order[start:stop], and return how many candidates are left."""
    tiles, _, rules, wrong, errors, _ = arrays
    number, _, comparisons, error_rates, order, leads, live, allowed = shard
    own, pair, uncached = errors[number], -1, tiles.size > _CACHED_CELLS
    for step in range(start, stop):
        if step % _DROP_EVERY == 0:
            n_live = _drop(live, n_live, own, allowed)
            if n_live == 0:
                break
        at = order[step]
        tile, owner, rival = comparisons[at, 0], comparisons[at, 1], comparisons[at, 2]
        coming = comparisons[order[min(step + _READ_AHEAD, len(order) - 1)], 0]
        for candidate in range(0, wrong.shape[1], LANES):
            prefetch(wrong[coming], candidate)
        low, high = min(owner, rival), max(owner, rival)
        if pair != low * len(rules) + high:
            pair = low * len(rules) + high
            _subtract_rules(rules[high], rules[low], live[:n_live], leads)
        found, marks = 0, wrong[tile]
        flip = _ALL_ROWS if owner == high else 0  # the rows are wrong unless their class leads
        for first in range(0, n_live, 4):
            four = live[first], live[first + 1], live[first + 2], live[first + 3]
            if marks[four[0]] & marks[four[1]] & marks[four[2]] & marks[four[3]] == _ALL_ROWS:
                continue
            if uncached and first == 0:
                positive = _positive_rows(tiles[tile], leads, four, tiles[coming])
            else:
                positive = _positive_rows(tiles[tile], leads, four, None)
            found += _mark(positive[0] ^ flip, four[0], marks, own)
            found += _mark(positive[1] ^ flip, four[1], marks, own)
            found += _mark(positive[2] ^ flip, four[2], marks, own)
            found += _mark(positive[3] ^ flip, four[3], marks, own)
        rate = found / n_live + _LEAST_RATE
        error_rates[at] = _MEMORY * error_rates[at] + (1 - _MEMORY) * rate
    return n_live


@inline
def _clear_marks(tiles: Ints, vacant: UInt32, wrong: UInt32) -> None:
    for tile in tiles:
        lanes, marks = vacant[tile], wrong[tile]  # they start as wrong, so they are never counted
        for candidate in range(len(marks)):
            marks[candidate] = lanes


@inline
def _drop(live: UInt32, n_before: int, errors: Ints, allowed: Ints) -> int:
    """Keep the candidates that are within the limit at the front, and return their number."""
    n_live = 0
    for place in range(n_before):
        candidate = live[place]
        live[n_live] = candidate
        n_live += int(errors[candidate] <= allowed[candidate])
    for spare in range(3):  # fills the last four; a repeat finds no new errors
        live[n_live + spare] = live[0]
    return n_live


@inline
def _subtract_rules(high: Float32, low: Float32, live: UInt32, leads: Float32) -> None:
    for candidate in live:
        for first in range(0, leads.shape[1], LANES):
            at = candidate, first
            store(leads, at, load(high, at) - load(low, at))


@inline
def _mark(rows: int, candidate: int, marks: UInt32, errors: Ints) -> int:
    """Mark rows as wrong for a candidate, and return how many were not yet."""
    new = rows & ~int(np.intp(marks[candidate]))
    marks[candidate] |= new
    errors[candidate] += count_bits(new)
    return count_bits(new)


@inline
def _positive_rows(
    tile: Float32, leads: Float32, four: FourCandidates, coming: Float32 | None
) -> FourCandidates:
    """Where each of four candidates' rules is above 0. Eight sums keep the multipliers busy.

    A `coming` tile is fetched meanwhile, a feature at a time: all at once would stall the CPU.
    """
    if not _ROOM_FOR_EIGHT:
        p = _positive_half(tile, 0, leads, four, coming)
        q = _positive_half(tile, LANES, leads, four, coming)
        return p[0] | q[0], p[1] | q[1], p[2] | q[2], p[3] | q[3]
    a, b, c, d = leads[four[0]], leads[four[1]], leads[four[2]], leads[four[3]]
    bias = len(tile)
    a0, b0, c0, d0 = a1, b1, c1, d1 = splat(a[bias]), splat(b[bias]), splat(c[bias]), splat(d[bias])
    for feature in range(len(tile)):
        if coming is not None:
            prefetch(coming, feature * TILE)
            prefetch(coming, feature * TILE + LANES)
        x0, x1 = load(tile, (feature, 0)), load(tile, (feature, LANES))
        a0, a1 = fma(x0, a[feature], a0), fma(x1, a[feature], a1)
        b0, b1 = fma(x0, b[feature], b0), fma(x1, b[feature], b1)
        c0, c1 = fma(x0, c[feature], c0), fma(x1, c[feature], c1)
        d0, d1 = fma(x0, d[feature], d0), fma(x1, d[feature], d1)
    return _positive(a0, a1), _positive(b0, b1), _positive(c0, c1), _positive(d0, d1)


@inline
def _positive_half(
    tile: Float32, lane: int, leads: Float32, four: FourCandidates, coming: Float32 | None
) -> FourCandidates:
    """The same for the vector of rows that starts at `lane`, with four sums."""
    a, b, c, d = leads[four[0]], leads[four[1]], leads[four[2]], leads[four[3]]
    bias = len(tile)
    p, q, r, s = splat(a[bias]), splat(b[bias]), splat(c[bias]), splat(d[bias])
    for feature in range(len(tile)):
        if coming is not None:
            prefetch(coming, feature * TILE + lane)
        x = load(tile, (feature, lane))
        p, q = fma(x, a[feature], p), fma(x, b[feature], q)
        r, s = fma(x, c[feature], r), fma(x, d[feature], s)
    return (
        bits(p > 0.0) << lane,
        bits(q > 0.0) << lane,
        bits(r > 0.0) << lane,
        bits(s > 0.0) << lane,
    )


@inline
def _positive(first: Vector, second: Vector) -> int:
    return bits(first > 0.0) | bits(second > 0.0) << LANES
