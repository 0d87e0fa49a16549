"""AntEDA (Abroudi, Shokouhifar and Farokhi 2013): a linear projection found by an ant colony."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.parameters import Budget, Count, Positive, Seed, Share, estimator
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.splitmix import State, fill_uniform
from hybridsel._numba.vectors import LANES, aligned_zeros, load, minimum, padded, rint, store, where
from hybridsel.errors import InputError
from hybridsel.reduction.projections.evolved import Elite, ErrorRate, EvolvedProjection

# The default lower bound of the pheromone makes an ant of a converged colony deviate from the best
# projection in about this many weights.
_EXPLORED_WEIGHTS = 3


class PheromoneRules(NamedTuple):
    """The constants of the paper's Eq 13 (an ant's choice) and Eq 15 (the pheromone's update)."""

    alpha: float
    evaporation: float
    deposit: float
    low: float  # the lower bound of the pheromone
    high: float  # its upper bound


class Trails(NamedTuple):
    """The *marked* grid values of each weight: those with pheromone above the lower bound.

    Most values are never marked, so only the marked ones are stored.
    """

    lengths: Ints  # the number of marked values of each weight
    values: Float32  # marks x weights; a weight uses its first `lengths` entries
    pheromone: Float64  # the pheromone on each of those values

    @classmethod
    def unmarked(cls, n_values: int, n_weights: int) -> "Trails":
        """Return trails in which all pheromone is at the lower bound."""
        shape = n_values, n_weights
        return cls(np.zeros(n_weights, np.intp), np.empty(shape, np.float32), np.empty(shape))


@estimator
class AntEDA(EvolvedProjection):
    """The projection with the fewest nearest-mean errors that an ant colony finds.

    The error is that of a nearest-class-mean classifier on the projected rows. Each ant picks every
    weight from a grid on [-1, 1], in proportion to pheromone ** alpha. All pheromone starts at its
    lower bound. After each iteration it evaporates, and the best ants so far add pheromone to the
    values that they picked. Ties go to the later ant. Takes at most O(max_iter * n_ants * rows *
    columns * classes) time. `fit` stores the grid values in `weights_`, and the least training
    error after each iteration in `error_curve_`.

    Args:
        n_components: How many features to make, as a count or a share of the columns. The default
            depends on the shape of the data.
        n_ants: How many projections are tried in each iteration.
        n_best: How many of the best ants deposit pheromone.
        max_iter: The maximum number of iterations.
        target_error: Stop once the share of misclassified rows is at most this.
        n_values: The number of points in the grid of weights. 201 gives steps of 0.01.
        alpha: The exponent of the pheromone in an ant's choice.
        evaporation: The share of the pheromone that an iteration removes.
        deposit: The pheromone that a best ant adds to each of its values.
        min_pheromone: The lower bound on the pheromone. The default is set so that an ant of a
            converged colony deviates from the best projection in about three weights.
        max_pheromone: The upper bound on the pheromone. The default is the level at which
            evaporation cancels all deposits.
        standardize: Let the weights act on standardised columns, so that units do not matter.
        random_state: The seed of the ants' choices.
    """

    n_components: Budget | None = None
    n_ants: Count = 48
    n_best: Count = 10
    max_iter: Count = 200
    target_error: ErrorRate = 0.0
    n_values: Annotated[int, Field(ge=2, le=10_001)] = 201
    alpha: Annotated[float, Field(ge=0.05, le=20)] = 1.0
    evaporation: Share = 0.5
    deposit: Positive = 1.0
    min_pheromone: Positive | None = None
    max_pheromone: Positive | None = None
    standardize: bool = True
    random_state: Seed = None

    def _start_search(self, n_weights: int, state: State) -> tuple[int, Elite, Iterator[Float32]]:
        elite = Elite.unfilled(min(self.n_best, self.n_ants), n_weights)
        rules = self._rules(n_weights, len(elite.genes))
        trails = Trails.unmarked(self.n_values, n_weights)
        ants = aligned_zeros(n_weights, padded(self.n_ants))
        bounds = np.empty(self.n_values + 1, dtype=np.float32)

        def colonies() -> Iterator[Float32]:
            best = elite.genes[:0]  # no ant has been scored yet
            while True:
                _next_colony(trails, rules, best, state, bounds, ants)
                yield ants
                best = elite.genes

        return self.n_ants, elite, colonies()

    def _rules(self, n_weights: int, n_best: int) -> PheromoneRules:
        """Return the pheromone's constants, with the default bounds where none are given."""
        equilibrium = n_best * self.deposit / self.evaporation
        high = self.max_pheromone or equilibrium
        # The odds of picking a value at the lower bound, against one at the equilibrium.
        odds = min(0.5, _EXPLORED_WEIGHTS / (n_weights * self.n_values))
        low = self.min_pheromone or min(high, equilibrium) * odds ** (1 / self.alpha)
        if low >= high:
            raise InputError(f"min_pheromone should be below max_pheromone, which is {high:g}.")
        return PheromoneRules(*map(float, (self.alpha, self.evaporation, self.deposit, low, high)))


@kernel
def _next_colony(
    trails: Trails,
    rules: PheromoneRules,
    best: Float32,
    state: State,
    bounds: Float32,
    ants: Float32,
) -> None:
    """Update the trails from the `best` ants, and draw new weights into `ants` by Eq 13.

    A weight is drawn by roulette: every grid value has the lower bound's slice of the wheel, and
    each marked value has a further slice for its excess. `bounds` is scratch space for the starts
    of those further slices.
    """
    trails, best, state, bounds, ants = borrowed((trails, best, state, bounds, ants))
    _reinforce(trails, rules, best)
    lengths, values, pheromone = trails
    n_values = len(values)
    base = _attractiveness(rules.low, rules)
    for weight in range(len(ants)):
        total = n_values * base
        for mark in range(lengths[weight]):
            bounds[mark] = total
            total += _attractiveness(pheromone[mark, weight], rules) - base
        fill_uniform(state, ants[weight])
        for first in range(0, ants.shape[1], LANES):
            draw = load(ants, (weight, first)) * total
            step = minimum(rint(draw * (1 / base) - 0.5), n_values - 1)
            choice = (step + step - (n_values - 1)) / (n_values - 1)  # in [-1, 1]
            for mark in range(lengths[weight]):
                choice = where(draw >= bounds[mark], values[mark, weight], choice)
            store(ants, (weight, first), choice)


@inline
def _attractiveness(pheromone: float, rules: PheromoneRules) -> float:
    """Return pheromone ** alpha, relative to its value at the upper bound."""
    share = pheromone * (1 / rules.high)
    return max(share if rules.alpha == 1 else share**rules.alpha, 1e-30)  # must fit in float32


@inline
def _reinforce(trails: Trails, rules: PheromoneRules, best: Float32) -> None:
    """Evaporate the pheromone, add the `best` ants' deposits (Eq 15), and apply the bounds.

    A value that sinks to the lower bound is no longer marked.
    """
    lengths, values, pheromone = trails
    remaining = 1 - rules.evaporation
    for weight in range(len(lengths)):
        length = lengths[weight]
        for mark in range(length):
            pheromone[mark, weight] *= remaining
        for ant in range(len(best)):
            mark = 0
            while mark < length and values[mark, weight] != best[ant, weight]:
                mark += 1
            if mark == length:
                values[mark, weight] = best[ant, weight]
                pheromone[mark, weight] = rules.low * remaining
                length += 1
            pheromone[mark, weight] += rules.deposit
        kept = 0
        for mark in range(length):
            level = min(pheromone[mark, weight], rules.high)
            values[kept, weight], pheromone[kept, weight] = values[mark, weight], level
            kept += level > rules.low
        lengths[weight] = kept
