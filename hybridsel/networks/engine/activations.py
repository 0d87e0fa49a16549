"""What each kind of unit does to a block of weighted sums, and to the deltas that come back."""

import math

from hybridsel._core.arrays import Float32
from hybridsel._numba.elementary import exp, log
from hybridsel._numba.hints import keep_compact
from hybridsel._numba.jit import inline
from hybridsel._numba.vectors import (
    LANES,
    bits,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from hybridsel.networks.engine.layers import BLOCK, Layer

RELU, LOGISTIC, RULES, RADIAL = range(4)
FLOOR = -25.0  # the least exponent: products of such small values are still not denormal


@inline
def activate(values: Float32, parameters: Float32, layer: Layer, rows: int, kind: int) -> None:
    """Add the biases, and apply ReLU, the logistic function or exp."""
    keep_compact()
    start, step = layer.start, layer.step
    for unit in range(0, step, LANES):
        bias = load(parameters, layer.biases + unit)
        for row in range(rows):
            at = start + row * step + unit
            total = load(values, at) + bias
            if kind == RELU:
                store(values, at, maximum(0.0, total))
            elif kind == LOGISTIC:
                store(values, at, 1.0 / (1.0 + exp(minimum(-FLOOR, 0.0 - total))))
            else:
                store(values, at, exp(minimum(-FLOOR, maximum(FLOOR, total))))


@inline
def differentiate(
    deltas: Float32, values: Float32, gradient: Float32, layer: Layer, rows: int, kind: int
) -> None:
    """Take the deltas back through the activation, and add them to the biases' gradient."""
    keep_compact()
    start, step = layer.start, layer.step
    for unit in range(0, step, LANES):
        total = load(gradient, layer.biases + unit)
        for row in range(rows):
            at = start + row * step + unit
            delta, value = load(deltas, at), load(values, at)
            if kind == RELU:
                delta = where(value > 0.0, delta, 0.0)
            else:
                delta *= value * (1.0 - value) if kind == LOGISTIC else value
            store(deltas, at, delta)
            total += delta
        store(gradient, layer.biases + unit, total)


@inline
def softmax(values: Float32, parameters: Float32, layer: Layer, rows: int) -> None:
    """Turn the output layer's sums, a class to a line, into probabilities."""
    keep_compact()
    for row in range(layer.start, layer.start + rows, LANES):
        highest, total = splat(-math.inf), splat(0)
        for label in range(layer.units):
            score = load(values, row + label * BLOCK) + parameters[layer.biases + label]
            store(values, row + label * BLOCK, score)
            highest = maximum(highest, score)
        for label in range(layer.units):
            share = exp(maximum(load(values, row + label * BLOCK) - highest, FLOOR))  # never NaN
            store(values, row + label * BLOCK, share)
            total += share
        scale = 1.0 / total
        for label in range(layer.units):
            store(values, row + label * BLOCK, load(values, row + label * BLOCK) * scale)


@inline
def cross_entropy(
    values: Float32, targets: Float32, gradient: Float32, layer: Layer, weight: float
) -> float:
    """Replace the probabilities by weighted deltas, and return the sum of the rows' losses."""
    keep_compact()
    loss = splat(0)
    for row in range(0, BLOCK, LANES):
        mass = splat(0)
        for label in range(layer.units):
            mass += load(targets, label * BLOCK + row)
        for label in range(layer.units):
            at, target = layer.start + label * BLOCK + row, load(targets, label * BLOCK + row)
            share = where(mass > 0.0, load(values, at), 1.0)  # the padding may hold anything
            delta = (share * mass - target) * weight
            store(values, at, delta)
            gradient[layer.biases + label] += lane_sum(delta)
            if bits(target > 0.0):
                loss -= target * log(share)
    return lane_sum(loss)
