"""AdamW (Loshchilov and Hutter, 2019) on a flat array, at a rate that falls linearly to zero."""

import math
from typing import NamedTuple

from hybridsel._core.arrays import Float32
from hybridsel._numba.hints import keep_compact
from hybridsel._numba.jit import inline
from hybridsel._numba.vectors import LANES, Vector, aligned_zeros, fma, load, sqrt, store, where

MEAN_MEMORY, SQUARE_MEMORY, EPSILON = 0.9, 0.999, 1e-8
_TINY = 1e-15  # its square is still a normal float32; some CPUs are very slow on denormal ones


class AdamW(NamedTuple):
    """The arrays have one length, in whole vectors. The caller adds into `gradient`."""

    parameters: Float32
    gradient: Float32
    mean: Float32
    square: Float32
    rate: float
    decay: float
    decayed: int  # only so many leading parameters decay: whole vectors again
    steps: int


def new_adamw(parameters: Float32, rate: float, steps: int, decay: float, decayed: int) -> AdamW:
    """An optimiser that will change `parameters` in place."""
    gradient, mean, square = aligned_zeros(3, len(parameters))
    settings = float(rate), float(decay), int(decayed), int(steps)  # one type, one compilation
    return AdamW(parameters, gradient, mean, square, *settings)


@inline
def _flushed(vector: Vector) -> Vector:
    return where((vector < _TINY) & (vector > -_TINY), 0.0, vector)


@inline
def adamw_step(adam: AdamW, step: int) -> None:
    """Take step number `step`, counted from 0, and clear the gradient."""
    keep_compact()
    rate = adam.rate * (1 - step / adam.steps)
    shrinkage = 1 - rate * adam.decay if rate * adam.decay < 1 else 0.0
    unbiased = math.sqrt(1 - SQUARE_MEMORY ** (step + 1.0))
    stride = -rate * unbiased / (1 - MEAN_MEMORY ** (step + 1.0))
    for at in range(0, len(adam.parameters), LANES):
        slope = _flushed(load(adam.gradient, at))
        mean = _flushed(fma(load(adam.mean, at) - slope, MEAN_MEMORY, slope))
        # The floor under the square stands in for Adam's epsilon, and never decays to a denormal.
        energy = fma(slope, slope, EPSILON**2)
        square = fma(load(adam.square, at) - energy, SQUARE_MEMORY, energy)
        kept = load(adam.parameters, at) * (shrinkage if at < adam.decayed else 1.0)
        store(adam.parameters, at, _flushed(fma(mean / sqrt(square), stride, kept)))
        store(adam.mean, at, mean)
        store(adam.square, at, square)
        store(adam.gradient, at, 0.0)
