"""Evolutionary discriminant analysis (Sierra and Echeverría 2006)."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from hybridsel._core.arrays import Float32
from hybridsel._core.parameters import Budget, Count, Positive, Seed, estimator
from hybridsel._numba.jit import kernel
from hybridsel._numba.splitmix import State, below
from hybridsel._numba.vectors import (
    LANES,
    aligned_zeros,
    fma,
    load,
    maximum,
    minimum,
    padded,
    store,
)
from hybridsel.reduction.projections.evolved import Elite, ErrorRate, EvolvedProjection

_QUANTILE_BITS = 12  # the bits that pick a normal quantile, so one random integer picks four
_QUANTILE_MASK = (1 << _QUANTILE_BITS) - 1
_MAX_STEP = 10.0  # beyond this nearly every weight is clipped anyway


@estimator
class EDA(EvolvedProjection):
    """The projection with the fewest nearest-mean errors that an evolution strategy finds.

    The first generation is uniform in [-1, 1]. After that a child is a random parent plus normal
    noise, clipped to [-1, 1]; it inherits the size of that noise, slightly changed. The best of the
    parents and children become the next parents, and ties go to the younger. The running time, the
    default number of evaluations and the fitted attributes are those of `AntEDA`.

    Args:
        n_components: How many features to make, as a count or a share of the columns. The default
            depends on the shape of the data.
        n_children: How many projections are tried in each generation.
        n_parents: How many projections survive each generation.
        max_iter: The maximum number of generations.
        target_error: Stop once the share of misclassified rows is at most this.
        step_size: The initial standard deviation of the noise.
        standardize: Let the weights act on standardised columns, so that units do not matter.
        random_state: The seed of the search.
    """

    n_components: Budget | None = None
    n_children: Count = 48
    n_parents: Count = 10
    max_iter: Count = 200
    target_error: ErrorRate = 0.0
    step_size: Positive = 0.3
    standardize: bool = True
    random_state: Seed = None

    def _start_search(self, n_weights: int, state: State) -> tuple[int, Elite, Iterator[Float32]]:
        # The last gene is the step size.
        elite = Elite.unfilled(min(self.n_parents, self.n_children), n_weights + 1)
        children = aligned_zeros(n_weights + 1, padded(self.n_children))
        parents = np.empty(children.shape[1], dtype=np.uint32)
        noise = aligned_zeros(children.shape[1])

        def generations() -> Iterator[Float32]:
            children[:-1] = np.random.default_rng(state).uniform(-1, 1, children[:-1].shape)
            children[-1] = min(self.step_size, _MAX_STEP)
            while True:
                yield children
                _breed(elite.genes, _normal_quantiles(), state, parents, noise, children)

        return self.n_children, elite, generations()


@cache
def _normal_quantiles() -> Float32:
    """Return evenly spaced quantiles of the standard normal, from which noise is drawn."""
    return ndtri((np.arange(1 << _QUANTILE_BITS) + 0.5) / (1 << _QUANTILE_BITS)).astype(np.float32)


@kernel
def _breed(
    genes: Float32,
    quantiles: Float32,
    state: State,
    parents: NDArray[np.uint32],
    noise: Float32,
    children: Float32,
) -> None:
    """Fill each column of `children` with a random parent's `genes`, mutated by normal noise.

    The step size mutates first, and then scales the noise. `parents` and `noise` are scratch space.
    """
    n_weights, width = len(children) - 1, len(parents)
    for child in range(width):
        parents[child] = below(state, len(genes))
        change = math.exp(quantiles[below(state, len(quantiles))] / math.sqrt(n_weights))
        children[n_weights, child] = min(genes[parents[child], n_weights] * change, _MAX_STEP)
    for weight in range(n_weights):
        for four in range(width // 4):
            bits = below(state, 1 << (4 * _QUANTILE_BITS))
            for turn in range(4):
                child = 4 * four + turn
                noise[child] = quantiles[(bits >> (turn * _QUANTILE_BITS)) & _QUANTILE_MASK]
                children[weight, child] = genes[parents[child], weight]
        for first in range(0, width, LANES):
            step, inherited = load(children, (n_weights, first)), load(children, (weight, first))
            moved = fma(load(noise, first), step, inherited)
            store(children, (weight, first), minimum(maximum(moved, -1.0), 1.0))
