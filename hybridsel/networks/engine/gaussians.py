"""A hidden layer of Gaussian units, computed as a linear layer on the inputs and their squares.

A unit's exponent -sum(p * (x - c)^2) is x . 2pc - x^2 . p - sum(p * c^2). What is trained is the
centres c and the logarithms of the precisions p, laid out like those weights. A unit has a
precision for each feature, or one for all, and then one square: the row's squared length.
"""

import math
from typing import NamedTuple

from hybridsel._core.arrays import Float32
from hybridsel._numba.elementary import exp
from hybridsel._numba.hints import keep_compact
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import (
    LANES,
    fma,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    store,
)
from hybridsel.networks.engine.activations import FLOOR, RULES
from hybridsel.networks.engine.layers import Layer, Net

FARTHEST = 1e6  # a standardised value is cut here, so that no sum overflows


class Gaussians(NamedTuple):
    """Rows are standardised first: near the origin, the expanded square loses few digits."""

    means: Float32  # padded with zeros to whole vectors, as are the factors
    factors: Float32
    features: int
    trained: Float32  # the parameters, from which the net's weights derive
    precision: float  # the unit of the precisions: decay pulls them towards it


@inline
def add_squares(values: Float32, layer: Layer, rows: int, gaussians: Gaussians) -> None:
    """Standardise the block's rows, and write their squares behind them."""
    keep_compact()
    means, factors, features, _, _ = gaussians
    shared = layer.inputs == features + 1
    for row in range(rows):
        start, length = row * layer.input_step, splat(0)
        # Backwards, because the last vector's padding overlaps the first squares.
        for feature in range(len(means) - LANES, -1, -LANES):
            value = (load(values, start + feature) - load(means, feature)) * load(factors, feature)
            value = minimum(FARTHEST, maximum(-FARTHEST, value))
            store(values, start + feature, value)
            if shared:
                length = fma(value, value, length)
            else:
                store(values, start + features + feature, value * value)
        if shared:
            values[start + features] = lane_sum(length)


@inline
def fire(values: Float32, net: Net, rows: int) -> None:
    """Turn the exponents into Gaussians. Those of rules are normalised, in log space."""
    keep_compact()
    layer, parameters = net.layers[0], net.parameters
    start, step, biases = layer.start, layer.step, layer.biases
    # Separate passes keep each row's chain of dependent steps short, so the CPU overlaps rows.
    for row in range(rows):
        at, highest = start + row * step, splat(-math.inf)
        for unit in range(0, step, LANES):
            exponent = load(values, at + unit) + load(parameters, biases + unit)
            store(values, at + unit, exponent)
            highest = maximum(highest, exponent)
        if net.activation == RULES:
            peak = lane_max(highest)
            for unit in range(at, at + step, LANES):
                store(values, unit, load(values, unit) - peak)
    for at in range(start, start + rows * step, LANES):
        store(values, at, exp(minimum(0.0, maximum(FLOOR, load(values, at)))))
    if net.activation != RULES:
        return
    for row in range(rows):
        at, total = start + row * step, splat(0)
        for unit in range(at, at + step, LANES):
            total += load(values, unit)
        scale = 1.0 / splat(lane_sum(total))
        for unit in range(at, at + step, LANES):
            store(values, unit, load(values, unit) * scale)


@inline
def centre_deltas(deltas: Float32, values: Float32, layer: Layer, rows: int) -> None:
    """Take the deltas back through the normalisation: subtract each row's weighted mean."""
    keep_compact()
    for row in range(rows):
        at, total = layer.start + row * layer.step, splat(0)
        for unit in range(at, at + layer.step, LANES):
            total = fma(load(deltas, unit), load(values, unit), total)
        mean = lane_sum(total)
        for unit in range(at, at + layer.step, LANES):
            store(deltas, unit, load(deltas, unit) - mean)


@kernel
def derive_weights(net: Net, gaussians: Gaussians) -> None:
    """Set the net's weights from the trained parameters."""
    keep_compact()
    layer, weights, trained = net.layers[0], net.parameters, gaussians.trained
    features, step = gaussians.features, layer.step
    for at in range(net.layers[1].weights, len(weights), LANES):
        store(weights, at, load(trained, at))
    for unit in range(0, step, LANES):
        bias = precision = splat(0)
        for feature in range(features):
            at = feature * step + unit
            if features + feature < layer.inputs:
                logarithm = minimum(-FLOOR, maximum(FLOOR, load(trained, at + features * step)))
                precision = exp(logarithm) * gaussians.precision
                store(weights, at + features * step, 0.0 - precision)
            centre = load(trained, at)
            store(weights, at, 2.0 * precision * centre)
            bias -= precision * centre * centre
        store(weights, layer.biases + unit, bias)
    for unit in range(layer.units, step):
        weights[layer.biases + unit] = -math.inf  # the padding never fires


@inline
def chain_gradient(net: Net, gaussians: Gaussians, gradient: Float32) -> None:
    """Turn the gradient of the net's weights into that of the trained parameters."""
    keep_compact()
    layer, features = net.layers[0], gaussians.features
    step = layer.step
    for unit in range(0, step, LANES):
        by_bias = load(gradient, layer.biases + unit)
        store(gradient, layer.biases + unit, 0.0)
        for feature in range(features):
            at = feature * step + unit
            own = features + feature < layer.inputs
            square = features * step + (at if own else unit)
            precision = 0.0 - load(net.parameters, square)
            centre, by_weight = load(gaussians.trained, at), load(gradient, at)
            store(gradient, at, 2.0 * precision * (by_weight - centre * by_bias))
            so_far = load(gradient, square) * (0.0 - precision if own else splat(1))
            by_square = fma(precision * centre, 2.0 * by_weight - centre * by_bias, so_far)
            store(gradient, square, by_square)
