"""Weighted k-means, in time linear in the rows however many centres there are."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, checkpoint, parallel_map
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import (
    LANES,
    FourVectors,
    bits,
    fma,
    lane_min,
    lane_sum,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
    where,
)
from hybridsel.sampling.draws import rows_by_stratum

_MAX_CENTRES = 128  # in one run of k-means, which bounds the time for each row
_MAX_ITERATIONS = 10  # of Lloyd's algorithm, which bounds the time
_DIRECTION_ROWS = 256  # that estimate the principal direction, which bounds the time
_POWER_STEPS = 4  # of the power iteration for that direction, which need not be exact
_CACHED_CELLS = 1 << 16  # projected at a time, so that they fit in the CPU cache
_TILE = 4 * LANES  # rows whose distances to a centre are computed together, in four SIMD vectors
_MIN_THREADED_WORK = 1 << 22  # rows x centres x features, below which threads save no time


class Part(NamedTuple):
    """A set of rows that is clustered on its own, and the number of centres that it gets."""

    rows: Ints
    centres: int


class WeightedTiles(NamedTuple):
    """The rows of a part, transposed in tiles of `_TILE` rows for SIMD, and their k-means state.

    The rows that pad the last tile have a weight of 0.
    """

    tiles: Float32  # tile, feature, row
    weights: Float32
    distances: Float32  # squared, to the nearest centre
    assignments: Float32  # that centre's number


def class_parts(strata: Ints, quotas: Ints) -> list[Part]:
    """Return a part for each stratum, with the stratum's quota as its number of centres."""
    pairs = zip(rows_by_stratum(strata), quotas.tolist(), strict=True)
    return [Part(rows, quota) for rows, quota in pairs]


def representatives(
    X: Float32, weights: Float64, parts: list[Part], rng: np.random.Generator
) -> Ints:
    """Cluster each part with k-means, and return a distinct row for each centre: its nearest.

    The weights must be positive.
    """
    parts = [piece for part in parts for piece in _divide(X, weights, part)]
    jobs = [(part, rng.random(part.centres)) for part in parts]

    def choose(job: tuple[Part, Float64]) -> Ints:
        (rows, centres), draws = job
        if centres == len(rows):
            return rows
        return rows[_cluster(X.take(rows, axis=0), weights[rows], draws)]

    work = sum(len(rows) * centres for rows, centres in parts) * X.shape[1]
    if work <= _MIN_THREADED_WORK:
        return np.concatenate([choose(job) for job in jobs])
    return np.concatenate(parallel_map(choose, jobs))


def _divide(X: Float32, weights: Float64, part: Part) -> list[Part]:
    """Bisect a part recursively along its principal direction, until each has few centres."""
    rows, centres = part
    if centres <= _MAX_CENTRES or centres == len(rows):
        return [part] if centres else []
    checkpoint()
    n_pieces = -(-centres // _MAX_CENTRES)
    cut = len(rows) * (n_pieces // 2) // n_pieces
    is_low = np.zeros(len(rows), dtype=np.bool_)
    is_low[np.argpartition(_principal_coordinates(X, rows), cut)[:cut]] = True
    low, high = rows.compress(is_low), rows.compress(~is_low)  # still in the order of memory
    # The centres are shared by weight, but neither half gets more than it has rows.
    share = 1 / (1 + weights.take(high).sum() / weights.take(low).sum())
    low_centres = min(max(round(centres * share), centres - len(high)), len(low))
    halves = Part(low, low_centres), Part(high, centres - low_centres)
    return [piece for half in halves for piece in _divide(X, weights, half)]


def _principal_coordinates(X: Float32, rows: Ints) -> Float32:
    """Project the rows on their first principal direction, as estimated from a sample of them."""
    sample = X.take(rows[:: 1 + len(rows) // _DIRECTION_ROWS], axis=0).astype(np.float64)
    sample -= sample.mean(axis=0)
    direction = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(_POWER_STEPS):
        direction = sample @ direction @ sample
        direction /= np.abs(direction).max() or 1
    direction = direction.astype(np.float32)
    spans = blocks(len(rows), 1 + _CACHED_CELLS // X.shape[1])
    return np.concatenate([X.take(rows[start:stop], axis=0) @ direction for start, stop in spans])


def _cluster(X: Float32, weights: Float64, draws: Float64) -> Ints:
    """Run k-means, and return a distinct row of `X` for each centre.

    `draws` holds one uniform random number for each centre, with which k-means++ seeds it.
    """
    X = X - X[0]  # a large offset would cost digits
    points = _in_tiles(X, weights)
    centres = np.empty((len(draws), X.shape[1]), dtype=np.float32)
    _seed_centres(points, draws, np.empty(len(points.tiles)), centres)
    sums = np.empty((len(centres), X.shape[1] + 1))  # of the features, and then of the weights
    for _ in range(_MAX_ITERATIONS):
        checkpoint()
        if not _lloyd_step(points, X, centres, sums):
            break
    points.distances[: len(X)] = 0
    points.distances[len(X) :] = np.inf  # so that no centre takes the padding
    chosen = np.empty(len(centres), dtype=np.intp)
    _nearest_rows(points, centres, chosen)
    return chosen


def _in_tiles(X: Float32, weights: Float64) -> WeightedTiles:
    """Return the rows and their weights in the layout of the kernels, ready for seeding."""
    n_tiles = -(-len(X) // _TILE)
    padded = np.zeros((n_tiles * _TILE, X.shape[1]), dtype=np.float32)
    padded[: len(X)] = X
    transposed = padded.reshape(n_tiles, _TILE, -1).transpose(0, 2, 1).copy()
    points = WeightedTiles(transposed, *np.zeros((3, len(padded)), dtype=np.float32))
    points.weights[: len(X)] = np.maximum(weights / weights.max(), 1e-12)  # denormals are slow
    points.distances[:] = 1  # so the first centre is drawn by weight alone
    return points


@inline
def _squared_distances(tile: Float32, centre: Float32) -> FourVectors:
    """Return the squared distance from each row of a tile to the centre, in four vectors."""
    a = b = c = d = splat(0)
    for feature in range(len(centre)):
        value = centre[feature]
        p, q = load(tile, (feature, 0)) - value, load(tile, (feature, LANES)) - value
        r, s = load(tile, (feature, 2 * LANES)) - value, load(tile, (feature, 3 * LANES)) - value
        a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
    return a, b, c, d


@kernel
def _seed_centres(
    points: WeightedTiles, draws: Float64, cumulative: Float64, centres: Float32
) -> None:
    """Fill `centres` by k-means++: draw each in proportion to weight times squared distance.

    `cumulative` is scratch space for the running total of those products after each tile.
    """
    tiles, weights, distances, _ = points
    for centre in range(len(centres)):
        total = 0.0
        for tile in range(len(tiles)):
            tile_total, to_centre = splat(0), _squared_distances(tiles[tile], centres[centre - 1])
            for quarter in range(4):
                start = tile * _TILE + quarter * LANES
                smallest = load(distances, start)
                if centre == 1:
                    smallest = to_centre[quarter]
                elif centre > 1:
                    smallest = minimum(to_centre[quarter], smallest)
                store(distances, start, smallest)
                tile_total = fma(smallest, load(weights, start), tile_total)
            total += lane_sum(tile_total)
            cumulative[tile] = total
        threshold, tile, row = draws[centre] * total, 0, 0
        while cumulative[tile] < threshold:
            tile += 1
        threshold -= cumulative[tile - 1] if tile else 0.0
        for slot in range(_TILE):
            row_total = weights[tile * _TILE + slot] * distances[tile * _TILE + slot]
            if row_total > 0 and threshold >= 0:
                row, threshold = slot, threshold - row_total
        for feature in range(centres.shape[1]):
            centres[centre, feature] = tiles[tile, feature, row]


@kernel
def _lloyd_step(points: WeightedTiles, X: Float32, centres: Float32, sums: Float64) -> bool:
    """Move each centre to the weighted mean of its rows, and return whether any centre moved.

    A row belongs to its nearest centre, and the first centre wins a tie.
    """
    tiles, weights, _, assignments = points
    for tile in range(len(tiles)):
        a = b = c = d = splat(np.inf)
        nearest_a = nearest_b = nearest_c = nearest_d = splat(0)
        for centre in range(len(centres)):
            p, q, r, s = _squared_distances(tiles[tile], centres[centre])
            nearest_a, nearest_b = where(p < a, centre, nearest_a), where(q < b, centre, nearest_b)
            nearest_c, nearest_d = where(r < c, centre, nearest_c), where(s < d, centre, nearest_d)
            a, b, c, d = minimum(p, a), minimum(q, b), minimum(r, c), minimum(s, d)
        for quarter in range(4):
            nearest = (nearest_a, nearest_b, nearest_c, nearest_d)[quarter]
            store(assignments, tile * _TILE + quarter * LANES, nearest)
    features, moved = X.shape[1], False
    sums[:] = 0.0
    for row in range(len(X)):
        assigned, weight = np.uintp(assignments[row]), np.float64(weights[row])
        for feature in range(features):
            sums[assigned, feature] += weight * X[row, feature]
        sums[assigned, features] += weight
    for centre in range(len(centres)):
        if sums[centre, features] == 0:
            continue
        for feature in range(features):
            mean = np.float32(sums[centre, feature] / sums[centre, features])
            moved |= mean != centres[centre, feature]
            centres[centre, feature] = mean
    return moved


@kernel
def _nearest_rows(points: WeightedTiles, centres: Float32, chosen: Ints) -> None:
    """Fill `chosen` by letting each centre in turn take the nearest row that is still free.

    `points.distances` must hold 0 for each real row, and infinity for the padding.
    """
    tiles, _, penalties, scratch = points
    for centre in range(len(centres)):
        smallest = splat(np.inf)
        for tile in range(len(tiles)):
            to_centre = _squared_distances(tiles[tile], centres[centre])
            for quarter in range(4):
                start = tile * _TILE + quarter * LANES
                distance = to_centre[quarter] + load(penalties, start)
                store(scratch, start, distance)
                smallest = minimum(distance, smallest)
        best, start = lane_min(smallest), 0
        while not bits(load(scratch, start) == best):
            start += LANES
        chosen[centre] = start + lowest_bit(bits(load(scratch, start) == best))
        penalties[chosen[centre]] = np.inf
