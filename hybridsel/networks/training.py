"""Mini-batch descent on cross-entropy: the one training loop of the gradient-trained networks."""

from typing import NamedTuple

import numpy as np

from hybridsel._jit import kernel
from hybridsel._threads import blocks, checkpoint
from hybridsel._typing import Doubles, Floats, Ints
from hybridsel.errors import InputError
from hybridsel.kernels.optimiser import AdamW, adamw_step, new_adamw
from hybridsel.kernels.splitmix import State, below, new_state
from hybridsel.networks.activations import cross_entropy, softmax
from hybridsel.networks.layers import BLOCK, Net, Scratch, new_scratch
from hybridsel.networks.passes import backward, copy_row, forward

_CALL_WORK = 1 << 29  # rows x parameters in one kernel call: well under 0.1 s


class Plan(NamedTuple):
    """How long and how hard to train."""

    epochs: int
    batch_size: int
    rate: float
    decay: float


class Examples(NamedTuple):
    """The rows to train on. Each epoch shuffles `order` and cuts it into even batches."""

    X: Floats
    labels: Ints
    order: Ints
    batches: int
    state: State


def train(
    net: Net, X: Floats, labels: Ints, rows: Ints, plan: Plan, rng: np.random.Generator
) -> Doubles:
    """Train `net` in place on the given rows. Return each epoch's mean loss."""
    batches = -(-len(rows) // plan.batch_size)
    examples = Examples(X, labels, rows, batches, new_state(rng))
    steps, weights = plan.epochs * batches, net.layers["biases"][0]
    adam = new_adamw(net.parameters, plan.rate, steps, plan.decay, weights)
    scratch, losses = new_scratch(net), np.zeros(plan.epochs)
    span = max(1, _CALL_WORK // (max(plan.batch_size, BLOCK) * len(net.parameters)))
    for start, stop in blocks(steps, span):
        checkpoint()
        _descend(net, scratch, examples, adam, start, stop, losses)
    if not np.abs(net.parameters).max() < 1e9:
        raise InputError(f"Training diverged. Lower learning_rate, which is {plan.rate:g}.")
    return losses / len(rows)


@kernel
def _descend(
    net: Net,
    scratch: Scratch,
    examples: Examples,
    adam: AdamW,
    start: int,
    stop: int,
    losses: Doubles,
) -> None:
    X, labels, order, batches, state = examples
    output = net.layers[-1]
    for step in range(start, stop):
        first = step % batches * len(order) // batches
        last = (step % batches + 1) * len(order) // batches
        for at in range(first, last):
            other = at + below(state, len(order) - at)
            order[at], order[other] = order[other], order[at]
        for block in range(first, last, BLOCK):
            rows = min(BLOCK, last - block)
            for row in range(BLOCK):
                scratch.targets[row] = labels[order[block + row]] if row < rows else -1
            for row in range(rows):
                copy_row(scratch.values, row * net.layers[0].input_step, X, order[block + row])
            forward(net, scratch, rows)
            softmax(scratch.values, net.parameters, output, rows)
            losses[step // batches] += cross_entropy(
                scratch.values, scratch.targets, adam.gradient, output, 1 / (last - first)
            )
            backward(net, scratch, rows, adam.gradient)
        adamw_step(adam, step)
