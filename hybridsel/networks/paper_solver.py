"""The neuro-fuzzy network's training as Abroudi et al. (2013) give it, in Eq 6 to 9.

It descends on half the squared error, row by row. The printed Eq 8 squares x - c by mistake, and
Eq 1 and 2 omit the square of sigma that Eq 8 and 9 assume: both are corrected here.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, checkpoint
from hybridsel._numba.elementary import exp
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.vectors import (
    LANES,
    aligned_zeros,
    fma,
    lane_max,
    lane_sum,
    load,
    maximum,
    padded,
    splat,
    store,
)
from hybridsel.networks.engine.activations import FLOOR
from hybridsel.networks.engine.passes import Examples
from hybridsel.networks.engine.training import check_converged
from hybridsel.networks.gaussian_network import Scaling, Units
from hybridsel.preprocessing.targets import Targets

FIRST_BREADTH = 0.6  # see first_units
PREMISE_RATE = 0.3  # the paper's alpha, as a share of its eta
NARROWEST = 0.05  # in standard deviations: Eq 9 alone could take a width through zero
_CALL_WORK = 1 << 26  # rows x parameters in one kernel call


class _Rules(NamedTuple):
    """The rules lie along the last axis, which is padded to whole vectors."""

    centres: Float32
    widths: Float32
    consequents: Float32
    priors: Float32  # 0, or -inf so that the padding never fires
    firing: Float32
    deltas: Float32  # for each rule, the sum over the classes of (f - y)(consequent - f)


def default_epochs(rows: int) -> int:
    """20, or as many as visit from 2,000 to 200,000 rows."""
    return math.ceil(min(max(20 * rows, 2000), 200_000) / rows)


def train_by_rows(
    units: Units,
    scaling: Scaling,
    examples: Examples,
    epochs: int,
    rate: float,
    rng: np.random.Generator,
) -> tuple[Units, Float64]:
    """The trained rules, and each epoch's mean error. The rate falls linearly to zero."""
    X, targets, _ = examples
    rules = _new_rules(units, scaling)
    standard = X - scaling.means.astype(np.float32)
    standard /= scaling.scales.astype(np.float32)
    losses, fall = np.zeros(epochs), rate / (epochs * len(X))
    spans = blocks(len(X), max(1, _CALL_WORK // sum(array.size for array in rules)))
    for epoch in range(epochs):
        order, labels = _draw_epoch(targets, rng)
        for start, stop in spans:
            checkpoint()
            now = rate - fall * (epoch * len(X) + start)
            losses[epoch] += _visit(rules, standard, labels, order[start:stop], now, fall)
    table = np.concatenate((rules.centres, rules.widths, rules.consequents))[
        :, : len(units.centres)
    ]
    check_converged(table, rate)
    centres, widths, weights = np.hsplit(table.T.astype(np.float64), [X.shape[1], 2 * X.shape[1]])
    centres, widths = scaling.means + scaling.scales * centres, scaling.scales * widths
    return Units(centres, widths, weights, units.biases), losses / len(X)


def _draw_epoch(targets: Targets, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The rows to visit, and each row's label.

    A step scaled by a large weight would overshoot, so weights and soft labels are drawn from
    instead. The expected step is the same.
    """
    labels, weights, soft = targets
    if len(soft):
        labels = (soft.cumsum(axis=1)[:, :-1] <= rng.random((len(soft), 1))).sum(axis=1)
    if (weights == 1).all():
        return rng.permutation(len(labels)), labels
    chances = weights.astype(np.float64)
    return rng.choice(len(labels), len(labels), p=chances / chances.sum()), labels


def _new_rules(units: Units, scaling: Scaling) -> _Rules:
    (count, classes), features = units.weights.shape, len(scaling.means)
    centres, widths = (aligned_zeros(features, padded(count)) for _ in range(2))
    consequents = aligned_zeros(classes, padded(count))
    priors, firing, deltas = aligned_zeros(3, padded(count))
    widths[:, count:], priors[count:] = 1, -np.inf
    centres[:, :count] = ((units.centres - scaling.means) / scaling.scales).T
    widths[:, :count] = (units.widths / scaling.scales).T
    consequents[:, :count] = units.weights.T
    return _Rules(centres, widths, consequents, priors, firing, deltas)


@kernel
def _visit(rules: _Rules, X: Float32, labels: Ints, order: Ints, rate: float, fall: float) -> float:
    loss = 0.0
    for row in order:
        _fire(rules, X, row)
        loss += _move_consequents(rules, labels[row], rate)
        _move_premises(rules, X, row, rate * PREMISE_RATE)
        rate -= fall
    return loss


@inline
def _fire(rules: _Rules, X: Float32, row: int) -> None:
    """Z / b of Eq 2 and 3, in log space: as printed, every rule can underflow at once."""
    firing, highest, total = rules.firing, splat(-math.inf), splat(0)
    for rule in range(0, len(firing), LANES):
        exponent = load(rules.priors, rule)
        for feature in range(X.shape[1]):
            at = (feature, rule)
            distance = (X[row, feature] - load(rules.centres, at)) / load(rules.widths, at)
            exponent -= distance * distance
        store(firing, rule, exponent)
        highest = maximum(highest, exponent)
    peak = lane_max(highest)
    for rule in range(0, len(firing), LANES):
        store(firing, rule, exp(maximum(FLOOR, load(firing, rule) - peak)))
        total += load(firing, rule)
    scale = 1 / lane_sum(total)
    for rule in range(0, len(firing), LANES):
        store(firing, rule, load(firing, rule) * scale)
        store(rules.deltas, rule, 0.0)


@inline
def _move_consequents(rules: _Rules, label: int, rate: float) -> float:
    """Eq 7 for each class. Returns the error of Eq 6."""
    loss = 0.0
    for output in range(len(rules.consequents)):
        total = splat(0)
        for rule in range(0, len(rules.firing), LANES):
            total = fma(load(rules.firing, rule), load(rules.consequents, (output, rule)), total)
        value = lane_sum(total)
        error = value - np.float32(output == label)
        loss += error * error / 2
        for rule in range(0, len(rules.firing), LANES):
            old = load(rules.consequents, (output, rule))
            store(rules.deltas, rule, fma(old - value, error, load(rules.deltas, rule)))
            new = fma(load(rules.firing, rule), -rate * error, old)
            store(rules.consequents, (output, rule), new)
    return loss


@inline
def _move_premises(rules: _Rules, X: Float32, row: int, rate: float) -> None:
    """Eq 8 and 9."""
    for rule in range(0, len(rules.firing), LANES):
        pull = load(rules.deltas, rule) * load(rules.firing, rule) * (2 * rate)
        for feature in range(X.shape[1]):
            at = (feature, rule)
            centre, width = load(rules.centres, at), load(rules.widths, at)
            inverse = 1.0 / width
            distance = (X[row, feature] - centre) * inverse
            shift = pull * distance * inverse
            store(rules.centres, at, centre - shift)
            store(rules.widths, at, maximum(NARROWEST, width - shift * distance))
