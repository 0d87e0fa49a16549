"""A network's outputs for new rows."""

import numpy as np

from hybridsel._jit import kernel
from hybridsel._threads import blocks, parallel_map
from hybridsel._typing import Doubles, Floats
from hybridsel.networks.activations import softmax
from hybridsel.networks.layers import BLOCK, Net, Scratch, new_scratch
from hybridsel.networks.passes import copy_row, forward

_TASK_WORK = 1 << 26  # multiplications: about a millisecond, which repays starting a thread


def probabilities(net: Net, X: Floats) -> Doubles:
    """The softmax of the output layer, a row for each row of X."""
    out = np.empty((len(X), net.layers["units"][-1]))

    def fill(span: tuple[int, int]) -> None:
        _predict(net, new_scratch(net), X[span[0] : span[1]], out[span[0] : span[1]])

    parallel_map(fill, blocks(len(X), BLOCK * max(8, _TASK_WORK // BLOCK // len(net.parameters))))
    return out


@kernel
def _predict(net: Net, scratch: Scratch, X: Floats, out: Doubles) -> None:
    values, output = scratch.values, net.layers[-1]
    for start in range(0, len(X), BLOCK):
        rows = min(BLOCK, len(X) - start)
        for row in range(rows):
            copy_row(values, row * net.layers[0].input_step, X, start + row)
        forward(net, scratch, rows)
        softmax(values, net.parameters, output, rows)
        for row in range(rows):
            for label in range(output.units):
                out[start + row, label] = values[np.uintp(output.start + label * BLOCK + row)]
