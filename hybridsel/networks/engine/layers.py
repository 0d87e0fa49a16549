"""Where a network's weights and values lie in the flat arrays that its kernels work on.

Hidden layers keep their units along the vectors. The output layer keeps the rows of a block along
them, so that two classes waste no lanes and the softmax needs no sum across lanes.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridsel._core.arrays import Float32
from hybridsel._numba.vectors import LANES, aligned_zeros, padded
from hybridsel.networks.engine.matrices import TILE_COLUMNS, TILE_ROWS

BLOCK = 64  # rows that pass through the network together

Layer = Any  # a record of these fields:
_FIELDS = (
    "inputs",
    "units",
    "input_step",  # the padded width of the layer below
    "step",  # the padded width of this layer
    "input_start",  # in `values` and `deltas`
    "start",
    "weights",  # in the parameters, where all weights come before all biases
    "biases",
)
_LAYER = np.dtype((np.record, [(name, np.intp) for name in _FIELDS]))


class Net(NamedTuple):
    """A network's parameters and their layout."""

    parameters: Float32
    layers: NDArray[Any]
    activation: int


class Buffers(NamedTuple):
    """One thread's room for one block."""

    values: Float32
    deltas: Float32
    transposed: Float32  # a transposed matrix
    targets: Float32  # a class to a line: weight times probability, and 0 past the last row


def new_net(sizes: Sequence[int], activation: int) -> Net:
    """A network of zeros. `sizes` counts the inputs, each hidden layer's units and the classes."""
    inputs, *hidden, classes = sizes
    # An odd number of vectors spreads a column over the cache; the spare one takes overruns.
    steps = [(padded(inputs) + LANES) | LANES, *(padded(size, TILE_COLUMNS) for size in hidden)]
    heights = [padded(inputs, TILE_ROWS), *steps[1:-1], padded(classes, TILE_ROWS)]
    matrices = [height * step for height, step in zip(heights, steps[1:] + steps[-1:], strict=True)]
    steps.append(padded(classes))
    layers, start, weights, biases = [], 0, 0, sum(matrices)
    for below, size in enumerate(matrices):
        above = start + BLOCK * steps[below]
        pair = slice(below, below + 2)
        layers.append((*sizes[pair], *steps[pair], start, above, weights, biases))
        start, weights, biases = above, weights + size, biases + steps[below + 1]
    return Net(aligned_zeros(biases), np.array(layers, dtype=_LAYER), activation)


def new_buffers(net: Net) -> Buffers:
    steps = net.layers["step"].tolist()
    size = int(net.layers["start"][-1]) + BLOCK * steps[-1]
    widest = max(steps[:-1])
    transposed = widest * (BLOCK if len(steps) == 2 else max(BLOCK, widest))
    # One allocation, as a small fit makes hundreds. Each length is in whole vectors.
    stops = list(accumulate((size, size, transposed, BLOCK * steps[-1]), initial=0))
    room = aligned_zeros(stops[-1])
    return Buffers(*(room[start:stop] for start, stop in pairwise(stops)))


def views(parameters: Float32, layers: NDArray[Any]) -> tuple[list[Float32], list[Float32]]:
    """Each layer's weights (inputs x units) and biases, as views without the padding."""
    matrices, vectors = [], []
    for index, layer in enumerate(layers.tolist(), 1):
        inputs, units, input_step, step, _, _, weights, biases = layer
        if index < len(layers):
            matrix = parameters[weights : weights + inputs * step].reshape(inputs, step)
        else:
            matrix = parameters[weights : weights + units * input_step].reshape(units, -1).T
        matrices.append(matrix[:inputs, :units])
        vectors.append(parameters[biases : biases + units])
    return matrices, vectors


def randomise(net: Net, rng: np.random.Generator) -> None:
    """Draw the first weights, as Glorot and Bengio (2010) do."""
    for matrix in views(net.parameters, net.layers)[0]:
        limit = (6 / sum(matrix.shape)) ** 0.5
        matrix[:] = rng.uniform(-limit, limit, matrix.shape)


def assign(parameters: Float32, layers: NDArray[Any], arrays: Sequence[ArrayLike]) -> None:
    """Copy in all weights and then all biases, in the shapes that `views` gives."""
    matrices, vectors = views(parameters, layers)
    for view, array in zip([*matrices, *vectors], arrays, strict=True):
        view[...] = array
