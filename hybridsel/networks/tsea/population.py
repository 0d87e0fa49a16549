"""A population of networks, and the kernels that draw, mutate and score its members."""

import math
from typing import Any, NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._numba.hints import borrowed, keep_compact, prefetch
from hybridsel._numba.jit import inline, kernel
from hybridsel._numba.splitmix import State, below, uniform
from hybridsel._numba.vectors import LANES, fma, load, store, where
from hybridsel.networks.tsea.fitness import Candidate, TiledRows, Workspace, copy_values, fitness
from hybridsel.networks.tsea.genes import BIASES, GeneLayout, NodeLimits, bounded, copy_row
from hybridsel.networks.tsea.structure import draw_network, restructure
from hybridsel.networks.tsea.weights import Weights

_FIRST: Any = np.intp(0)  # Numba would compile a callee anew for a Python constant

Steps = tuple[float, float]  # the noise on exponents, and on coefficients and biases


class Noise(NamedTuple):
    """A trial reads a run of the table from a random start, far faster than it could draw one."""

    table: Float32  # standard normal numbers
    steps: Steps


class Population(NamedTuple):
    """Each array has an entry for each network."""

    genes: Float32
    nodes: Ints
    fitness: Float32
    # A random stream belongs to a place in the population, so no result depends on the threads.
    streams: State

    def take(self, members: Ints) -> "Population":
        return Population._make(array[members] for array in self)

    def ranking(self) -> Ints:
        """The members from the fittest down. The earlier place wins a tie."""
        # Floats that are not negative sort as their bits do. This is far faster than `argsort`.
        keys = (-self.fitness.view(np.int32)).astype(np.int64) << 32
        return np.sort(keys + np.arange(len(keys))) & 0xFFFFFFFF

    def weights(self, member: int, layout: GeneLayout) -> Weights:
        genes, nodes = self.genes[member].astype(np.float64), self.nodes[member]
        scores = genes[:, layout.split : layout.split + layout.outputs]
        scores = np.pad(scores, ((0, 0), (0, 1)))  # the last class
        return Weights(genes[:nodes, : layout.inputs].T.copy(), scores[:nodes], scores[BIASES])

    def overwrite(self, members: Ints, source: "Population") -> None:
        self.genes[members] = source.genes
        self.nodes[members] = source.nodes
        self.fitness[members] = source.fitness


@kernel
def renew(
    population: Population,
    members: Ints,
    sample: TiledRows,
    work: Workspace,
    limits: NodeLimits,
    afresh: bool,
) -> None:
    """Give each member a structural mutation, or replace it `afresh` by a random network."""
    population, members, sample, work, limits = borrowed(
        (population, members, sample, work, limits)
    )
    keep_compact()
    for at, member in enumerate(members):
        _prefetch_next(population.genes, members, at)
        genes, state = population.genes[member], population.streams[member]
        if afresh:
            nodes = draw_network(genes, sample.layout, limits, state)
        else:
            nodes, temperature = population.nodes[member], 1 - population.fitness[member]
            nodes = restructure(genes, nodes, sample.layout, limits, temperature, state)
        population.nodes[member] = nodes
        network = Candidate(genes, nodes, nodes)
        population.fitness[member] = fitness(network, (_FIRST, nodes), sample, work)


@kernel
def tune(
    population: Population, members: Ints, sample: TiledRows, work: Workspace, noise: Noise
) -> int:
    """Try noise on each node in turn and then on the biases, and drop what lowers the fitness.

    Returns the number of trials that raised it.
    """
    keep_compact()
    gains = 0
    for at, member in enumerate(members):
        _prefetch_next(population.genes, members, at)
        genes, nodes = population.genes[member], population.nodes[member]
        for trial in range(nodes + 1):
            row = trial if trial < nodes else len(genes) + BIASES
            copy_row(genes, row, nodes)  # the trial is made on a copy, after the last node
            _add_noise(genes[nodes], sample.layout, noise, 1.0, population.streams[member])
            # The first trial fills the stored values. A later one computes only the copy's, and
            # that of the biases computes none.
            changed = (nodes if trial else _FIRST, nodes + 1 if trial < nodes else nodes)
            tried = fitness(Candidate(genes, nodes, row), changed, sample, work)
            gains += tried > population.fitness[member]
            if tried >= population.fitness[member]:
                population.fitness[member] = tried
                copy_row(genes, nodes, row)
                if trial < nodes:
                    copy_values(work, nodes, row)
    return gains


@kernel
def anneal(
    population: Population, members: Ints, sample: TiledRows, work: Workspace, noise: Noise
) -> int:
    """Try noise on the whole network, scaled by its temperature, and keep it by Metropolis's rule.

    Returns the number of trials that raised the fitness.
    """
    keep_compact()
    trial, gains = work.genes, 0
    for member in members:
        genes, nodes = population.genes[member], population.nodes[member]
        state, temperature = population.streams[member], 1 - population.fitness[member]
        _copy_network(genes, trial)
        for node in range(nodes + 1):
            row = trial[node if node < nodes else BIASES]
            _add_noise(row, sample.layout, noise, temperature, state)
        tried = fitness(Candidate(trial, nodes, nodes), (_FIRST, nodes), sample, work)
        change = tried - population.fitness[member]
        gains += change > 0
        if change >= 0 or uniform(state) < math.exp(change / temperature):
            _copy_network(trial, genes)
            population.fitness[member] = tried
    return gains


@inline
def _add_noise(row: Float32, layout: GeneLayout, noise: Noise, scale: float, state: State) -> None:
    keep_compact()
    start = below(state, len(noise.table) - len(row))
    for column in range(0, len(row), LANES):
        weights, step = load(row, column), noise.steps[0 if column < layout.split else 1] * scale
        moved = bounded(fma(step, load(noise.table, start + column), weights))
        # Exactly 0 would cut the link.
        store(row, column, where((weights == 0.0) | (moved == 0.0), weights, moved))


@inline
def _prefetch_next(genes: Float32, members: Ints, at: int) -> None:
    keep_compact()
    member, size = members[min(at + 1, len(members) - 1)], genes.shape[1] * genes.shape[2]
    for position in range(member * size, (member + 1) * size, LANES):
        prefetch(genes, position)


@inline
def _copy_network(source: Float32, target: Float32) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
