"""The fitness of one product-unit network, in which the evolution spends its time.

A network is a float32 matrix of genes. Row j holds node j's exponents, one an input, and then its
coefficients, one for each class but the last. A weight of 0 is an absent link. Two more rows
follow the nodes: a spare one, and one that holds the biases in the coefficients' columns.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._typing import Doubles, Floats, Ints
from hybridsel.kernels.elementary import EXP_LIMIT, log, rough_exp2
from hybridsel.kernels.simd import (
    LANES,
    Vector,
    VectorMask,
    aligned_zeros,
    fma,
    lane_sum,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
    where,
)
from hybridsel.kernels.splits import equal_rows

SPARE, BIASES = -2, -1
TILE = 4 * LANES  # rows scored at once: four independent chains hide the latency of each

_LN2 = math.log(2)
_BITS_LIMIT = EXP_LIMIT / _LN2
# Scores are in bits, which saves a product a class: this exponent divides a node by ln 2 for free.
_TO_BITS = -math.log2(_LN2)

Span = tuple[int, int]  # start, stop
Tile = tuple[Vector, Vector, Vector, Vector]
# For each row so far: the top score, the sum of 2 ** (score - top), and its own class's score.
Softmax = tuple[Vector, Vector, Vector]


class Sample(NamedTuple):
    """The rows that networks are scored on. Equal rows are stored once, with their count."""

    logs: Floats  # tiles x inputs x TILE: log2 of the inputs
    labels: Floats  # tiles x 1 x TILE
    counts: Floats  # likewise; 0 pads the last tile
    plain_tiles: int  # in so many leading tiles every count is 1
    rows: int

    @classmethod
    def of(cls, logs: Doubles, labels: Ints) -> Self:
        """Lay out the natural logarithms of the inputs, and the class numbers."""
        codes, _ = equal_rows(np.column_stack((logs, labels)))
        _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        order = np.argsort(counts, kind="stable")
        kept, plain_tiles = firsts[order], int(np.sum(counts == 1)) // TILE
        tiles = _tiled(logs[kept] / _LN2), _tiled(labels[kept, None]), _tiled(counts[order, None])
        return cls(*tiles, plain_tiles, len(logs))


def _tiled(table: Doubles | Ints) -> Floats:
    rows, columns = table.shape
    whole = np.pad(table, ((0, padded(rows, TILE) - rows), (0, 0)))
    tiles = aligned_zeros(len(whole) // TILE, columns, TILE)
    tiles[:] = whole.reshape(-1, TILE, columns).swapaxes(1, 2)
    return tiles


class Scratch(NamedTuple):
    """One thread's working memory. It keeps the nodes' values from one trial to the next."""

    values: Floats  # tiles x nodes x TILE
    links: Ints  # for each node, the inputs that it has, and last their count
    genes: Floats  # a network on trial

    @classmethod
    def of(cls, sample: Sample, genes: Floats) -> Self:
        """Room to score any network of the same shape as `genes`."""
        (tiles, inputs, _), nodes = sample.logs.shape, len(genes) + SPARE
        links = np.empty((nodes, inputs + 1), dtype=np.intp)
        return cls(aligned_zeros(tiles, nodes, TILE), links, np.empty_like(genes))


@kernel
def fitness(genes: Floats, nodes: int, changed: Span, sample: Sample, scratch: Scratch) -> float:
    """1 / (1 + mean cross-entropy). Nodes that have not `changed` keep their stored values."""
    tiles, inputs, _ = sample.logs.shape
    for node in range(*changed):
        count = 0
        for column in range(inputs):
            scratch.links[node, count] = column
            count += genes[node, column] != 0
        scratch.links[node, -1] = count
    for tile in range(tiles):
        for node in range(*changed):
            _activate(genes, node, tile, sample, scratch)
    return 1 / (1 + _summed_loss(genes, nodes, sample, scratch) / sample.rows)


@inline
def _summed_loss(genes: Floats, nodes: int, sample: Sample, scratch: Scratch) -> float:
    (tiles, inputs, _), loss = sample.logs.shape, splat(0)
    for tile in range(tiles):
        truth = _load_tile(sample.labels, tile, 0)
        a = b = c = d = (splat(0), splat(1), splat(0))  # the last class, whose score is 0
        for output in range(genes.shape[1] - inputs):
            scores = _scores(genes, nodes, inputs + output, tile, scratch)
            label = splat(output)
            a = _add_class(a, scores[0], truth[0] == label)
            b = _add_class(b, scores[1], truth[1] == label)
            c = _add_class(c, scores[2], truth[2] == label)
            d = _add_class(d, scores[3], truth[3] == label)
        if tile < sample.plain_tiles:  # one logarithm, of a product, serves four rows
            loss += _row_loss(_merged(_merged(a, b), _merged(c, d)))
        else:
            counts = _load_tile(sample.counts, tile, 0)
            loss += counts[0] * _row_loss(a) + counts[1] * _row_loss(b)
            loss += counts[2] * _row_loss(c) + counts[3] * _row_loss(d)
    return lane_sum(loss)


@inline
def _activate(genes: Floats, node: int, tile: int, sample: Sample, scratch: Scratch) -> None:
    start = splat(_TO_BITS)
    sums = (start, start, start, start)
    for link in range(scratch.links[node, -1]):
        column = np.uintp(scratch.links[node, link])  # unsigned: no test for a negative index
        sums = _add_scaled(sums, genes[node, column], _load_tile(sample.logs, tile, column))
    store(scratch.values, (tile, node, 0), _unit(sums[0]))
    store(scratch.values, (tile, node, LANES), _unit(sums[1]))
    store(scratch.values, (tile, node, 2 * LANES), _unit(sums[2]))
    store(scratch.values, (tile, node, 3 * LANES), _unit(sums[3]))


@inline
def _unit(bits: Vector) -> Vector:
    return rough_exp2(minimum(maximum(bits, -_BITS_LIMIT), _BITS_LIMIT))


@inline
def _scores(genes: Floats, nodes: int, column: int, tile: int, scratch: Scratch) -> Tile:
    bias = splat(genes[BIASES, column] * np.float32(1 / _LN2))
    sums = (bias, bias, bias, bias)
    for node in range(nodes):
        values = _load_tile(scratch.values, tile, node)
        sums = _add_scaled(sums, genes[node, column], values)
    return sums


@inline
def _add_class(softmax: Softmax, score: Vector, is_own: VectorMask) -> Softmax:
    top, total, own = softmax
    new_top = maximum(top, score)
    ratio = rough_exp2(maximum(minimum(top, score) - new_top, -_BITS_LIMIT))
    total = where(score > top, fma(total, ratio, 1.0), total + ratio)
    return new_top, total, where(is_own, score, own)


@inline
def _merged(first: Softmax, second: Softmax) -> Softmax:
    """A softmax whose loss is the sum of both. Gaps are taken first, as scores can be huge."""
    return first[0] - first[2] + (second[0] - second[2]), first[1] * second[1], splat(0)


@inline
def _row_loss(softmax: Softmax) -> Vector:
    top, total, own = softmax
    return fma(top - own, _LN2, log(total))


@inline
def _load_tile(array: Floats, tile: int, row: int | np.uintp) -> Tile:
    return (
        load(array, (tile, row, 0)),
        load(array, (tile, row, LANES)),
        load(array, (tile, row, 2 * LANES)),
        load(array, (tile, row, 3 * LANES)),
    )


@inline
def _add_scaled(sums: Tile, weight: float, values: Tile) -> Tile:
    return (
        fma(weight, values[0], sums[0]),
        fma(weight, values[1], sums[1]),
        fma(weight, values[2], sums[2]),
        fma(weight, values[3], sums[3]),
    )
