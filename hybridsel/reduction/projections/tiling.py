"""The rows of the nearest-mean cost, in tiles of one class each, and their order in a class."""

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.hints import borrowed, prefetch
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import LANES, aligned_zeros, fma, load, maximum, splat, store, where
from hybridsel.reduction.projections.pairwise_errors import TILE

_BLOCK_CELLS = 1 << 20  # of one task: about a millisecond
_GRADES = 64  # of a row's margin, from -2 to 2 times the mean size of a margin
_TILES_A_RIVAL = 4  # with fewer tiles in a class for each rival, grouping by rival gains nothing


class Tiling:
    """A class's last tile is filled up with copies of row 0, which `vacant` marks."""

    def __init__(self, rows: Float32, labels: Ints) -> None:
        sizes = np.bincount(labels)
        n_tiles = -(-sizes // TILE)
        self.owners = np.arange(len(sizes)).repeat(n_tiles)
        self.vacant = np.zeros(len(self.owners), dtype=np.uint32)  # a bit a lane
        filled = (sizes - 1) % TILE + 1
        self.vacant[n_tiles.cumsum() - 1] = (1 << TILE) - (1 << filled)
        self.tiles = aligned_zeros(len(self.owners), rows.shape[1], TILE)
        self._rows, self._sizes = rows, sizes
        self._starts = (n_tiles.cumsum() - n_tiles) * TILE
        self._blocks = blocks(len(self.owners), max(1, _BLOCK_CELLS // self.tiles[0].size))
        self._sources = np.zeros(len(self.owners) * TILE, dtype=np.intp)  # the row in each lane
        _place_by_class(labels, self._starts.copy(), self._sources)
        self._copy_rows()

    def sort_by_margin(self, slopes: Float32, biases: Float32) -> None:
        """Sort each class by its nearest rival and its lead over that, under one rule a class.

        The errors of similar rules then fill a few tiles, and one comparison finds most of them.
        """
        margins = np.empty(len(self._sources), dtype=np.float32)
        rivals = np.empty_like(margins)

        def measure(block: tuple[int, int]) -> None:
            _margins(self.tiles, self.owners, slopes, biases, *block, margins, rivals)

        parallel_map(measure, self._blocks)
        step = float(np.abs(margins).mean()) * 4 / _GRADES or 1.0
        places = np.empty(len(self._sizes) * _GRADES + 1, dtype=np.intp)
        unsorted = self._sources.copy()
        for start, size in zip(self._starts, self._sizes, strict=True):
            own = slice(start, start + size)
            if size < _TILES_A_RIVAL * TILE * (len(self._sizes) - 1):
                rivals[own] = 0
            _sort_class(unsorted[own], rivals[own], margins[own], step, places, self._sources[own])
        self._copy_rows()

    def _copy_rows(self) -> None:
        parallel_map(lambda at: _fill(self._rows, self._sources, *at, self.tiles), self._blocks)


@kernel
def _place_by_class(labels: Ints, places: Ints, sources: Ints) -> None:
    for row, label in enumerate(labels):
        sources[places[label]] = row
        places[label] += 1


@kernel
def _fill(rows: Float32, sources: Ints, start: int, stop: int, tiles: Float32) -> None:
    """Copy the rows into tiles[start:stop]."""
    rows, sources, tiles = borrowed((rows, sources, tiles))
    n_features = rows.shape[1]
    for place in range(start * TILE, stop * TILE):
        coming = sources[min(place + TILE, len(sources) - 1)]
        prefetch(rows, coming * n_features)
        prefetch(rows, (coming + 1) * n_features - 1)
        row, tile, lane = rows[sources[place]], tiles[place // TILE], np.uint32(place % TILE)
        for feature in range(n_features):
            tile[feature, lane] = row[feature]


@kernel
def _margins(
    tiles: Float32,
    owners: Ints,
    slopes: Float32,
    biases: Float32,
    start: int,
    stop: int,
    margins: Float32,
    rivals: Float32,
) -> None:
    """For the rows of tiles[start:stop], the best other class and their own class's lead."""
    for tile in range(start, stop):
        for lane in range(0, TILE, LANES):
            own, best, rival = splat(0.0), splat(-np.inf), splat(0.0)
            for label in range(len(slopes)):
                score = splat(biases[label])
                for feature in range(slopes.shape[1]):
                    score = fma(load(tiles, (tile, feature, lane)), slopes[label, feature], score)
                if label == owners[tile]:
                    own = score
                else:
                    rival, best = where(score > best, label, rival), maximum(score, best)
            store(margins, tile * TILE + lane, own - best)
            store(rivals, tile * TILE + lane, rival)


@kernel
def _sort_class(
    rows: Ints, rivals: Float32, margins: Float32, step: float, places: Ints, ordered: Ints
) -> None:
    """A counting sort of `rows` into `ordered`, by rival and then by the grade of the margin."""
    for key in range(len(places)):
        places[key] = 0
    for at in range(len(rows)):
        places[_key(rivals[at], margins[at] / step) + 1] += 1
    for key in range(1, len(places)):
        places[key] += places[key - 1]
    for at in range(len(rows)):
        key = _key(rivals[at], margins[at] / step)
        ordered[places[key]] = rows[at]
        places[key] += 1


@inline
def _key(rival: float, steps: float) -> int:
    grade = steps + _GRADES / 2
    return int(rival) * _GRADES + (int(min(grade, _GRADES - 1)) if grade > 0 else 0)
