"""What the neuro-fuzzy and RBF networks share: a hidden layer of trained Gaussians."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64
from hybridsel._core.threads import blocks
from hybridsel._numba.vectors import aligned_zeros, padded
from hybridsel.networks.engine.activations import FLOOR
from hybridsel.networks.engine.gaussians import Gaussians, derive_weights
from hybridsel.networks.engine.inference import outputs
from hybridsel.networks.engine.layers import Net, assign, new_net, views
from hybridsel.networks.engine.schedule import Plan
from hybridsel.networks.engine.training import Examples, Trainer


class Units(NamedTuple):
    """Gaussians exp(-sum(((x - centre) / width)^2)) and what they add to each class's score."""

    centres: Float64  # units x features
    widths: Float64  # units x features, or units x 1
    weights: Float64  # units x classes
    biases: Float64


class Frame(NamedTuple):
    """The origin and scale in which units are trained. `scales` is as long as a unit's widths."""

    means: Float64
    scales: Float64


def frame_of(X: Float32, shared: bool) -> Frame:
    """The means and standard deviations. If `shared`, their root mean square serves all columns."""
    origin, sums, squares = X[0].astype(np.float64), np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for start, stop in blocks(len(X), 4096):
        offsets = X[start:stop] - origin
        sums += np.einsum("ij->j", offsets)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    variances = squares / len(X) - (sums / len(X)) ** 2
    variances = variances.mean(keepdims=True) if shared else variances
    return Frame(origin + sums / len(X), np.sqrt(np.where(variances > 1e-30, variances, 1)))


def first_units(
    examples: Examples, count: int, frame: Frame, breadth: float, rng: np.random.Generator
) -> Units:
    """Units near random rows. They take the classes in turn, and each votes for its own.

    Distances grow with the root of the feature count, so the widths are `breadth` times that.
    """
    X, labels, _ = examples
    sizes = np.bincount(labels)
    owners = np.argsort(-sizes, kind="stable")[np.arange(count) % len(sizes)]
    by_class = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    rows = X[by_class[(np.cumsum(sizes) - sizes)[owners] + rng.integers(sizes[owners])]]
    jitter = frame.scales * rng.uniform(-0.1, 0.1, rows.shape)  # parts units that drew one row
    centres = 0.7 * rows + 0.3 * frame.means + jitter  # a unit on an outlier would rarely fire
    widths = np.tile(breadth * X.shape[1] ** 0.5 * frame.scales, (count, 1))
    votes = (owners[:, None] == np.arange(len(sizes))).astype(np.float64)
    return Units(centres, widths, votes, np.zeros(len(sizes)))


def train_units(
    units: Units, kind: int, frame: Frame, examples: Examples, plan: Plan, rng: np.random.Generator
) -> tuple[Units, Float64]:
    """The trained units, and each epoch's loss. Decay pulls them to their first, common width."""
    precision = float(frame.scales[0] / units.widths[0, 0]) ** 2
    net, gaussians = _as_net(units, kind, frame, precision)
    losses = Trainer(net, gaussians, examples, plan, rng).run()
    (first, weights), (_, biases) = views(gaussians.trained, net.layers)
    centres, logarithms = np.split(first.T.astype(np.float64), [gaussians.features], axis=1)
    widths = frame.scales / np.sqrt(precision * np.exp(logarithms.clip(FLOOR, -FLOOR)))
    centres = frame.means + frame.scales * centres
    return Units(centres, widths, weights.astype(np.float64), biases.astype(np.float64)), losses


def unit_outputs(units: Units, kind: int, X: Float32, raw: bool = False) -> Float64:
    """Each row's class probabilities or, if `raw`, its scores without the biases."""
    frame = Frame(units.centres.mean(axis=0), units.widths.mean(axis=0))
    return outputs(*_as_net(units, kind, frame, 1.0), X, raw)


def _as_net(units: Units, kind: int, frame: Frame, precision: float) -> tuple[Net, Gaussians]:
    features = len(frame.means)
    centres = (units.centres - frame.means) / frame.scales
    logarithms = np.log((frame.scales / units.widths) ** 2 / precision)
    net = new_net([features + len(frame.scales), *units.weights.shape], kind)
    trained = aligned_zeros(len(net.parameters))
    assign(
        trained, net.layers, [np.hstack((centres, logarithms)).T, units.weights, 0, units.biases]
    )
    means, factors = aligned_zeros(2, padded(features))
    means[:features], factors[:features] = frame.means, 1 / frame.scales
    gaussians = Gaussians(means, factors, features, trained, precision)
    derive_weights(net, gaussians)
    return net, gaussians
