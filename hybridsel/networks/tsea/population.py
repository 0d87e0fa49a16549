"""A population of networks, and the kernels that draw, mutate and score its members."""

import math
from typing import Any, NamedTuple

import numpy as np

from hybridsel._jit import inline, kernel
from hybridsel._typing import Doubles, Floats, Ints
from hybridsel.kernels.splitmix import State, normal, uniform
from hybridsel.networks.tsea.fitness import BIASES, SPARE, Sample, Scratch, Span, fitness
from hybridsel.networks.tsea.structure import bounded, copy_row, draw_network, restructure
from hybridsel.networks.tsea.weights import Weights

_FIRST: Any = np.intp(0)  # Numba would compile a callee anew for a Python constant

Steps = tuple[float, float]  # the noise on exponents, and on coefficients and biases


class Population(NamedTuple):
    """Each array has an entry for each network."""

    genes: Floats
    nodes: Ints
    fitness: Doubles
    # A random stream belongs to a place in the population, so no result depends on the threads.
    streams: State

    def take(self, members: Ints) -> "Population":
        return Population(*(array[members] for array in self))

    def ranking(self) -> Ints:
        """The members from the fittest down. The earlier place wins a tie."""
        return np.argsort(-self.fitness, kind="stable")

    def weights(self, member: int, inputs: int) -> Weights:
        genes = np.pad(self.genes[member].astype(np.float64), ((0, 0), (0, 1)))  # the last class
        nodes = genes[: self.nodes[member]]
        return Weights(nodes[:, :inputs].T.copy(), nodes[:, inputs:].copy(), genes[BIASES, inputs:])

    def overwrite(self, members: Ints, source: "Population") -> None:
        self.genes[members] = source.genes
        self.nodes[members] = source.nodes
        self.fitness[members] = source.fitness


@kernel
def renew(
    population: Population,
    members: Ints,
    sample: Sample,
    scratch: Scratch,
    limits: Span,
    afresh: bool,
) -> None:
    """Give each member a structural mutation, or replace it `afresh` by a random network."""
    inputs = sample.logs.shape[1]
    for member in members:
        genes, state = population.genes[member], population.streams[member]
        if afresh:
            nodes = draw_network(genes, inputs, limits, state)
        else:
            temperature = 1 - population.fitness[member]
            nodes = restructure(genes, population.nodes[member], inputs, limits, temperature, state)
        population.nodes[member] = nodes
        population.fitness[member] = fitness(genes, nodes, (_FIRST, nodes), sample, scratch)


@kernel
def tune(
    population: Population, members: Ints, sample: Sample, scratch: Scratch, steps: Steps
) -> int:
    """Try noise on each node in turn and then on the biases, and undo what lowers the fitness.

    Returns the number of trials that raised it.
    """
    inputs, gains = sample.logs.shape[1], 0
    for member in members:
        genes, nodes = population.genes[member], population.nodes[member]
        best = population.fitness[member]
        stale = (_FIRST, nodes)  # the nodes whose stored values are out of date
        for trial in range(nodes + 1):
            row = trial if trial < nodes else len(genes) + BIASES
            copy_row(genes, row, len(genes) + SPARE)
            _add_noise(genes[row], inputs, steps, population.streams[member])
            tried = fitness(genes, nodes, stale, sample, scratch)
            gains += tried > best
            if tried >= best:
                best = tried
            else:
                copy_row(genes, len(genes) + SPARE, row)
            stale = (trial + 1 if tried == best else trial, min(trial + 2, nodes))
        population.fitness[member] = best
    return gains


@kernel
def anneal(
    population: Population, members: Ints, sample: Sample, scratch: Scratch, steps: Steps
) -> int:
    """Try noise on the whole network, scaled by its temperature, and keep it by Metropolis's rule.

    Returns the number of trials that raised the fitness.
    """
    inputs, trial, gains = sample.logs.shape[1], scratch.genes, 0
    for member in members:
        genes, nodes = population.genes[member], population.nodes[member]
        state, temperature = population.streams[member], 1 - population.fitness[member]
        _copy_network(genes, trial)
        for node in range(nodes + 1):
            row = trial[node if node < nodes else BIASES]
            _add_noise(row, inputs, (steps[0] * temperature, steps[1] * temperature), state)
        tried = fitness(trial, nodes, (_FIRST, nodes), sample, scratch)
        change = tried - population.fitness[member]
        gains += change > 0
        if change >= 0 or uniform(state) < math.exp(change / temperature):
            _copy_network(trial, genes)
            population.fitness[member] = tried
    return gains


@inline
def _add_noise(weights: Floats, inputs: int, steps: Steps, state: State) -> None:
    for column in range(len(weights)):
        if weights[column] != 0:
            step = steps[0] if column < inputs else steps[1]
            moved = bounded(weights[column] + step * normal(state))
            weights[column] = moved or weights[column]  # exactly 0 would cut the link


@inline
def _copy_network(source: Floats, target: Floats) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
