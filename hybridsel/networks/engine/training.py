"""Mini-batch descent on cross-entropy: the one training loop of the gradient-trained networks."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64
from hybridsel._core.threads import blocks, checkpoint, parallel_map
from hybridsel._numba.hints import borrowed, keep_compact, prefetch
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.splitmix import State, below, new_state
from hybridsel._numba.vectors import aligned_zeros
from hybridsel.errors import InputError
from hybridsel.networks.engine.gaussians import Gaussians, chain_gradient, derive_weights
from hybridsel.networks.engine.layers import BLOCK, Buffers, Net, new_buffers
from hybridsel.networks.engine.optimiser import AdamW, adamw_step, new_adamw
from hybridsel.networks.engine.passes import Examples, add_gradient
from hybridsel.networks.engine.schedule import Schedule

# Work is counted in rows x parameters.
_CALL_WORK = 1 << 29  # well under 0.1 s
_SHARD_WORK = 1 << 24  # about 0.5 ms: much less does not repay starting a thread at each step
_SHARD_ROWS = 4 * BLOCK  # with fewer, adding up the shards' gradients would cost too much
_MOST_SHARDS = 16
_WINDOW = 1 << 14  # after the first shuffle, swaps reach no further, and so stay in the cache


class BatchShard(NamedTuple):
    """Some examples, which give a share of every batch, with the room to work on them."""

    examples: Examples
    batches: int  # each epoch shuffles the examples and cuts them into so many, of even size
    weight: float  # in the gradient, of a row whose own weight is 1
    state: State
    buffers: Buffers
    gradient: Float32
    losses: Float64  # a sum for each epoch


class Trainer:
    """Trains a net in place. Only a batch of much work is divided among shards, and so threads."""

    def __init__(
        self,
        net: Net,
        gaussians: Gaussians | None,
        examples: Examples,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        self.net, self.gaussians, self.schedule = net, gaussians, schedule
        order = rng.permutation(examples.order)
        self.rows = len(order)
        self.total_weight = float(examples.targets.weights[order].sum(dtype=np.float64))
        self.batches = math.ceil(self.rows / schedule.batch_size)
        batch = min(schedule.batch_size, self.rows)
        self.step_work = max(batch, BLOCK) * len(net.parameters)
        trained = net.parameters if gaussians is None else gaussians.trained
        steps, weight_count = schedule.epochs * self.batches, net.layers["biases"][0]
        self.adam = new_adamw(trained, schedule.rate, steps, schedule.decay, weight_count)
        count = max(1, min(self.step_work // _SHARD_WORK, batch // _SHARD_ROWS, _MOST_SHARDS))
        count = 2 ** (count.bit_length() - 1)  # a power of two loads the usual core counts evenly
        self.shards = [
            BatchShard(
                examples._replace(order=order[index::count].copy()),
                self.batches,
                self.batches / self.total_weight,
                new_state(rng),
                new_buffers(net),
                aligned_zeros(len(trained)) if index else self.adam.gradient,
                np.zeros(schedule.epochs),
            )
            for index in range(count)
        ]

    def run(self, should_stop: Callable[[], bool] | None = None) -> Float64:
        """Train, asking `should_stop` after each epoch. Return each epoch's mean loss."""
        epochs, rate = self.schedule.epochs, self.schedule.rate
        for first, last in blocks(epochs, 1 if should_stop else epochs):
            self._advance(first * self.batches, last * self.batches)
            losses = np.sum([shard.losses[:last] for shard in self.shards], axis=0)
            losses /= self.total_weight
            # Decay and the clamped softmax keep all numbers finite, so only the loss shows it. At
            # a lower rate, such a loss comes from unscaled features, and training may recover.
            overshot = rate > 1 and losses.max() > 1 + 2 * np.log(self.net.layers["units"][-1])
            check_converged(self.adam.parameters, rate, overshot)
            if should_stop and should_stop():
                break
        return losses

    def _advance(self, start: int, stop: int) -> None:
        span = max(1, _CALL_WORK // self.step_work) if len(self.shards) == 1 else 1
        for step in range(start, stop, span):
            checkpoint()
            if len(self.shards) == 1:
                steps = (step, min(step + span, stop))
                _descend(self.net, self.gaussians, self.shards[0], self.adam, steps, True)
            else:
                self._share_step(step)

    def _share_step(self, step: int) -> None:
        net, gaussians, adam = self.net, self.gaussians, self.adam
        steps = (step, step + 1)
        parallel_map(lambda shard: _descend(net, gaussians, shard, adam, steps, False), self.shards)
        for shard in self.shards[1:]:
            np.add(adam.gradient, shard.gradient, out=adam.gradient)
            shard.gradient.fill(0)
        _update(net, gaussians, adam, step)


def check_converged(parameters: Float32, rate: float, overshot: bool = False) -> None:
    if overshot or not np.abs(parameters).max() < 1e9:
        raise InputError(f"Training diverged. Lower learning_rate, which is {rate:g}.")


@inline
def _draw(shard: BatchShard, first: int, last: int) -> None:
    """Fill order[first:last] by Fisher and Yates's shuffle, and prefetch those rows."""
    keep_compact()
    X, targets, order = shard.examples
    for at in range(first, last):
        other = at + below(shard.state, min(len(order) - at, _WINDOW))
        order[at], order[other] = order[other], order[at]
        prefetch(targets.labels, order[at])
        prefetch(targets.weights, order[at])
        prefetch(X, order[at] * X.shape[1])
        prefetch(X, (order[at] + 1) * X.shape[1] - 1)


@kernel
def _update(net: Net, gaussians: Gaussians | None, adam: AdamW, step: int) -> None:
    if gaussians is not None:
        chain_gradient(net, gaussians, adam.gradient)
    adamw_step(adam, step)
    if gaussians is not None:
        derive_weights(net, gaussians)


@kernel
def _descend(
    net: Net,
    gaussians: Gaussians | None,
    shard: BatchShard,
    adam: AdamW,
    steps: tuple[int, int],
    update: bool,
) -> None:
    """For each step in the range, draw a batch, add up its gradient and perhaps apply it."""
    net, gaussians, shard, adam, steps = borrowed((net, gaussians, shard, adam, steps))
    keep_compact()
    (X, targets, order), batches, weight, _, buffers, gradient, losses = shard
    for step in range(steps[0], steps[1]):
        first = step % batches * len(order) // batches
        last = (step % batches + 1) * len(order) // batches
        _draw(shard, first, last)
        batch = Examples(X, targets, order[first:last])
        losses[step // batches] += add_gradient(net, gaussians, buffers, batch, weight, gradient)
        if update:
            _update(net, gaussians, adam, step)
