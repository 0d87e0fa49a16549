"""How a network lies in memory while it evolves: a float32 matrix of genes.

Row j holds node j's exponents, one an input, and then its coefficients, one for each class but the
last. A weight of 0 is an absent link, and zeros pad both parts to whole vectors. Two more rows
follow the nodes: a spare one, and one that holds the biases in the coefficients' columns.
"""

from typing import NamedTuple, Self

from hybridsel._core.arrays import Float32
from hybridsel._numba.hints import keep_compact
from hybridsel._numba.jit import inline
from hybridsel._numba.vectors import LANES, Vector, bits, load, maximum, minimum, padded, store

SPARE, BIASES = -2, -1  # rows, counted from the end
EXTRA_ROWS = 2
WEIGHT_LIMIT = 25.0

Span = tuple[int, int]  # start, stop
NodeLimits = tuple[int, int]  # the fewest and the most


class GeneLayout(NamedTuple):
    """The columns of the genes."""

    inputs: int
    outputs: int
    split: int  # the first coefficient's column

    @classmethod
    def of(cls, inputs: int, outputs: int) -> Self:
        return cls(inputs, outputs, padded(inputs))

    @property
    def width(self) -> int:
        return self.split + padded(self.outputs)


@inline
def linked(weights: Vector) -> int:
    """A bit for each link that is present."""
    return bits(weights == 0.0) ^ ((1 << LANES) - 1)


@inline
def bounded(weights: Vector) -> Vector:
    return minimum(maximum(weights, -WEIGHT_LIMIT), WEIGHT_LIMIT)


@inline
def copy_row(genes: Float32, source: int, target: int) -> None:
    keep_compact()
    for column in range(0, genes.shape[1], LANES):
        store(genes, (target, column), load(genes, (source, column)))
