"""The gradient polish: L-BFGS on all weights of an evolved network, absent links included.

It sees a node as (exp(c * u . v) - 1) / c, where u holds the centred and scaled logarithms of the
inputs, and c makes the mean square length of c * u one. That is a product unit still, and for
short v it is nearly linear in u. So a penalty on the squared weights pulls the network towards
logistic regression on the logarithms, and it bends only as far as the data pay for.
"""

import math

import numpy as np
from scipy.optimize import minimize

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.vectors import aligned_zeros
from hybridsel.networks.engine.activations import RADIAL
from hybridsel.networks.engine.layers import new_buffers, new_net, views
from hybridsel.networks.engine.passes import Examples, add_gradient
from hybridsel.networks.tsea.weights import Weights
from hybridsel.preprocessing.scaling import moments, reciprocal
from hybridsel.preprocessing.targets import new_targets

_ITERATIONS = 300
_LOSS_FLOOR = 0.05  # keeps some penalty on classes that can be told apart perfectly
_FEW_ROWS = 60  # below this a stronger penalty would flatten the network to one class
_BIAS_PENALTY = 0.001  # as a share of the weights' penalty
_NEW_LENGTH, _LONGEST, _STEEPEST = 0.5, 2.0, 3.0  # at the start: of v, and of a coefficient
_IDLE = 1e-3  # a node whose slope ends below this is dropped
_SHARD_WORK, _MOST_SHARDS = 1 << 23, 16  # rows x parameters: about 0.3 ms


def polish(
    evolved: Weights, objective: "Objective", rng: np.random.Generator
) -> tuple[Weights, Float64]:
    """Return the polished network, and the objective after each iteration."""
    curve: list[float] = []
    result = minimize(
        objective,
        objective.start(evolved, rng),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: curve.append(intermediate_result.fun),
        options={"maxiter": _ITERATIONS, "ftol": 1e-7},
    )
    return objective.weights(result.x), np.array(curve)


class Objective:
    """ln(mean cross-entropy + floor) + penalty * sum of squared weights / (2 * rows).

    The logarithm makes the penalty count in proportion to the loss, so noisy data get more of it.
    """

    def __init__(
        self, logs: Float64, labels: Ints, nodes: int, classes: int, penalty: float
    ) -> None:
        rows, inputs = logs.shape
        _, _, self.centre, spread = moments(logs)
        # Only half way to equal spreads: a rare level would otherwise dominate the exponentials.
        self.scale = reciprocal(np.sqrt(spread * spread.sum()))
        self.curvature = max(1, int(np.count_nonzero(spread))) ** -0.5
        self.X = ((logs - self.centre) * self.scale).astype(np.float32)
        self.targets = new_targets(labels, classes)
        self.shape = inputs, nodes, classes
        strength = penalty / max(rows, _FEW_ROWS)
        self.penalties = np.full((inputs + classes) * nodes + classes, strength)
        self.penalties[-classes:] *= _BIAS_PENALTY
        self.net = new_net(self.shape, RADIAL)  # the derivative of exp, as for a radial unit
        size = len(self.net.parameters)
        count = min(max(1, rows * size // _SHARD_WORK), _MOST_SHARDS)
        self.spans = blocks(rows, -(-rows // count))
        self.buffers = [new_buffers(self.net) for _ in self.spans]
        self.gradients = aligned_zeros(len(self.spans), size)

    def __call__(self, point: Float64) -> tuple[float, Float64]:
        """The objective and its gradient."""
        directions, slopes, offsets = self._parts(point)
        (exponents, coefficients), (_, biases) = views(self.net.parameters, self.net.layers)
        exponents[:], coefficients[:] = directions, slopes / self.curvature
        biases[:] = offsets - slopes.sum(axis=0) / self.curvature
        self.gradients.fill(0)
        total = sum(parallel_map(self._shard, range(len(self.spans)))) + _LOSS_FLOOR * len(self.X)
        summed = self.gradients.sum(axis=0)
        (by_exponent, by_coefficient), (_, by_bias) = views(summed, self.net.layers)
        by_slope = (by_coefficient - by_bias) / self.curvature
        gradient = _joined(by_exponent, by_slope, by_bias) / total
        pull = self.penalties * point
        return math.log(total / len(self.X)) + (pull * point).sum() / 2, gradient + pull

    def start(self, evolved: Weights, rng: np.random.Generator) -> Float64:
        """The evolved network, with steep nodes flattened and new nodes that have no effect yet."""
        inputs, nodes, classes = self.shape
        scale, shape = self.scale[:, None], evolved.exponents.shape
        directions = np.divide(evolved.exponents, scale, np.zeros(shape), where=scale > 0)
        excess = np.maximum(1, np.linalg.norm(directions, axis=0) / _LONGEST)
        gains = evolved.units(self.centre) * excess * self.curvature
        new = nodes - len(gains)
        fresh = rng.normal(0, _NEW_LENGTH / inputs**0.5, (inputs, new))
        slopes = _clipped(evolved.coefficients * gains[:, None])
        return _joined(
            np.hstack((directions / excess, fresh)),
            np.vstack((slopes, np.zeros((new, classes)))),
            _clipped(evolved.scores(self.centre)),
        )

    def weights(self, point: Float64) -> Weights:
        """The network at a point, in the paper's form and without idle nodes."""
        directions, slopes, offsets = self._parts(point)
        exponents = directions * self.scale[:, None]
        busy = np.linalg.norm(directions, axis=0) * np.linalg.norm(slopes, axis=1) > _IDLE
        factors = (slopes - slopes[:, -1:])[busy] / self.curvature
        centred = Weights(exponents[:, busy], factors, offsets - offsets[-1] - factors.sum(axis=0))
        return centred._replace(coefficients=factors / centred.units(self.centre)[:, None])

    def _parts(self, point: Float64) -> tuple[Float64, Float64, Float64]:
        """Each node's direction v, its slope on each class's score, and the classes' offsets."""
        inputs, nodes, classes = self.shape
        directions, slopes = point[: inputs * nodes], point[inputs * nodes : -classes]
        return directions.reshape(inputs, nodes), slopes.reshape(nodes, classes), point[-classes:]

    def _shard(self, index: int) -> float:
        examples = Examples(self.X, self.targets, np.arange(*self.spans[index]))
        gradient = self.gradients[index]
        return add_gradient(self.net, None, self.buffers[index], examples, 1.0, gradient)


def _joined(*parts: Float64 | Float32) -> Float64:
    return np.concatenate([part.ravel() for part in parts], dtype=np.float64)


def _clipped(scores: Float64) -> Float64:
    return np.clip(scores - scores.mean(axis=-1, keepdims=True), -_STEEPEST, _STEEPEST)
