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
    aligned_zeros,
    binary_exponent,
    fma,
    lane_sum,
    load,
    maximum,
    minimum,
    padded,
    power_of_two,
    splat,
    store,
    where,
)

SPARE, BIASES = -2, -1
TILE = 4 * LANES  # rows scored at once: four independent chains hide the latency of each

_LN2 = math.log(2)
_BITS_LIMIT = EXP_LIMIT / _LN2

Span = tuple[int, int]  # start, stop
Tile = tuple[Vector, Vector, Vector, Vector]
# For each row so far: the top score, the sum of exp(score - top), and its own class's score.
Softmax = tuple[Vector, Vector, Vector]


class Sample(NamedTuple):
    """The rows that networks are scored on."""

    logs: Floats  # tiles x inputs x TILE: log2 of the inputs
    labels: Floats  # tiles x 1 x TILE; -1 pads the last tile
    rows: int

    @classmethod
    def of(cls, logs: Doubles, labels: Ints) -> Self:
        """Lay out the natural logarithms of the inputs, and the class numbers."""
        return cls(_tiled(logs / _LN2, 0), _tiled(labels[:, None] * 1.0, -1), len(logs))


def _tiled(table: Doubles, filler: int) -> Floats:
    rows, columns = table.shape
    whole = np.pad(table, ((0, padded(rows, TILE) - rows), (0, 0)), constant_values=filler)
    tiles = aligned_zeros(len(whole) // TILE, columns, TILE)
    tiles[:] = whole.reshape(-1, TILE, columns).swapaxes(1, 2)
    return tiles


class Scratch(NamedTuple):
    """One thread's working memory. It keeps the nodes' values from one trial to the next."""

    values: Floats  # tiles x slots x TILE
    slots: Ints  # where each node's values are, and last a free slot
    links: Ints  # for each node, the inputs that it has, and last their count
    genes: Floats  # a network on trial

    @classmethod
    def of(cls, sample: Sample, genes: Floats) -> Self:
        """Room to score any network of the same shape as `genes`."""
        (tiles, inputs, _), nodes = sample.logs.shape, len(genes) + SPARE
        links = np.empty((nodes, inputs + 1), dtype=np.intp)
        values = aligned_zeros(tiles, nodes + 1, TILE)
        return cls(values, np.arange(nodes + 1), links, np.empty_like(genes))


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
    # A row's loss is its gap to the top score plus the log of its softmax sum. The sums are
    # multiplied, with the powers of two kept apart, so that one log serves all rows.
    gaps, product, twos = splat(0), splat(1), splat(0)
    for tile in range(tiles):
        for node in range(*changed):
            _activate(genes, node, tile, sample, scratch)
        truth = _load_tile(sample.labels, tile, 0)
        a = b = c = d = (splat(0), splat(1), splat(0))  # the last class, whose score is 0
        for output in range(genes.shape[1] - inputs):
            scores = _scores(genes, nodes, inputs + output, tile, scratch)
            label = splat(output)
            a = _add_class(a, scores[0], truth[0] == label)
            b = _add_class(b, scores[1], truth[1] == label)
            c = _add_class(c, scores[2], truth[2] == label)
            d = _add_class(d, scores[3], truth[3] == label)
        if tile == tiles - 1:
            a, b = _unpadded(a, truth[0]), _unpadded(b, truth[1])
            c, d = _unpadded(c, truth[2]), _unpadded(d, truth[3])
        gaps += (a[0] - a[2] + (b[0] - b[2])) + (c[0] - c[2] + (d[0] - d[2]))
        product *= (a[1] * b[1]) * (c[1] * d[1])
        excess = binary_exponent(product)
        product, twos = product * power_of_two(0.0 - excess), twos + excess
    return 1 / (1 + lane_sum(gaps + fma(twos, _LN2, log(product))) / sample.rows)


@inline
def _activate(genes: Floats, node: int, tile: int, sample: Sample, scratch: Scratch) -> None:
    sums = (splat(0), splat(0), splat(0), splat(0))
    for link in range(scratch.links[node, -1]):
        column = np.uintp(scratch.links[node, link])  # unsigned: no test for a negative index
        sums = _add_scaled(sums, genes[node, column], _load_tile(sample.logs, tile, column))
    slot = scratch.slots[node]
    store(scratch.values, (tile, slot, 0), _unit(sums[0]))
    store(scratch.values, (tile, slot, LANES), _unit(sums[1]))
    store(scratch.values, (tile, slot, 2 * LANES), _unit(sums[2]))
    store(scratch.values, (tile, slot, 3 * LANES), _unit(sums[3]))


@inline
def _unit(bits: Vector) -> Vector:
    return rough_exp2(minimum(maximum(bits, -_BITS_LIMIT), _BITS_LIMIT))


@inline
def _scores(genes: Floats, nodes: int, column: int, tile: int, scratch: Scratch) -> Tile:
    bias = splat(genes[BIASES, column])
    sums = (bias, bias, bias, bias)
    for node in range(nodes):
        values = _load_tile(scratch.values, tile, scratch.slots[node])
        sums = _add_scaled(sums, genes[node, column], values)
    return sums


@inline
def _add_class(softmax: Softmax, score: Vector, is_own: Vector) -> Softmax:
    top, total, own = softmax
    new_top = maximum(top, score)
    ratio = rough_exp2(maximum((minimum(top, score) - new_top) * (1 / _LN2), -_BITS_LIMIT))
    total = where(score > top, fma(total, ratio, 1.0), total + ratio)
    return new_top, total, where(is_own, score, own)


@inline
def _unpadded(softmax: Softmax, labels: Vector) -> Softmax:
    top, total, own = softmax
    return where(labels < 0.0, own, top), where(labels < 0.0, 1.0, total), own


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
