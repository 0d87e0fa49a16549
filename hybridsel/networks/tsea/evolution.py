"""The evolutionary algorithm and its two-stage form, TSEA."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.vectors import aligned_zeros
from hybridsel.networks.tsea.fitness import TiledRows, Workspace
from hybridsel.networks.tsea.genes import EXTRA_ROWS, NodeLimits, Span
from hybridsel.networks.tsea.population import Noise, Population, Steps, anneal, renew, tune

_DRAWS = 10  # random networks drawn for each place in a new population
_FIRST_STEPS: Steps = (0.5, 1.0)
_ADAPT_EVERY = 5  # generations
_PATIENCE, _LEAST_GAIN = 20, 1e-7
_TASK_WORK = 100_000_000  # about half a millisecond, well above a thread's start
_CLASS_WORK = 6  # a class costs as much as so many inputs
_TUNING_WORK = 3  # a tuned network costs as much as so many restructured ones
_NOISE_STARTS = 1 << 15  # places in the table of normal numbers
_AFRESH, _MUTATED = True, False  # how `renew` makes a network


@dataclass
class Evolution:
    """One run on one sample. `curve` and `evaluations` fill as it goes."""

    sample: TiledRows
    size: int
    annealing: bool
    rng: np.random.Generator
    curve: list[float] = field(default_factory=list)  # the best fitness after each generation
    evaluations: int = 0  # new or changed networks that were scored
    normals: Float32 = field(init=False)

    def __post_init__(self) -> None:
        length = _NOISE_STARTS + self.sample.layout.width
        self.normals = self.rng.standard_normal(length, np.float32)

    def one_stage(self, most_nodes: int, generations: int) -> Population:
        """Run the base algorithm, and return its last population."""
        fewest = max(1, most_nodes // 3)
        population = self.draw((fewest, max(1, most_nodes // 2)), most_nodes)
        self.curve = self.evolve(population, (fewest, most_nodes), generations)
        return population

    def two_stage(self, nodes: int, generations: int) -> Population:
        """Evolve two populations briefly, then their better halves together."""
        halves, curves = [], []
        for most, count in ((nodes, self.size // 2), (nodes + 1, self.size - self.size // 2)):
            limits = (max(1, most - 1), most)
            population = self.draw(limits, nodes + 1)
            curves.append(self.evolve(population, limits, max(1, generations // 10), stops=False))
            halves.append(population.take(population.ranking()[:count]))
        # The halves overwrite the second population, whose genes are aligned.
        for whole, *parts in zip(population, *halves, strict=True):
            np.concatenate(parts, out=whole)
        self.curve = np.max(curves, axis=0).tolist()
        self.curve += self.evolve(population, (max(1, nodes - 1), nodes + 1), generations)
        return population

    def draw(self, limits: NodeLimits, room: int) -> Population:
        """The fittest tenth of many random networks, each with room for that many nodes."""
        population = Population(
            aligned_zeros(self.size, room + EXTRA_ROWS, self.sample.layout.width),
            np.zeros(self.size, dtype=np.intp),
            np.zeros(self.size, dtype=np.float32),
            np.zeros((self.size, 1), dtype=np.uint64),
        )

        def fill(seeds: Any) -> Any:
            population.streams[:] = seeds
            self._apply(renew, population, np.arange(self.size), limits, _AFRESH)
            return population.fitness.copy()

        # Only the seeds are kept, and the winners drawn again: a tenth of the memory.
        seeds = self.rng.integers(2**64, size=(_DRAWS, self.size, 1), dtype=np.uint64)
        scores = np.concatenate([fill(batch) for batch in seeds])
        fill(seeds.reshape(-1, 1)[np.argsort(-scores, kind="stable")[: self.size]])
        self.evaluations += len(scores)
        return population

    def evolve(
        self, population: Population, limits: NodeLimits, generations: int, stops: bool = True
    ) -> list[float]:
        """Evolve in place, and return the best fitness after each generation."""
        steps, curve = _FIRST_STEPS, []
        gains = trials = stagnant = 0
        records = np.zeros(2)
        ranking = population.ranking()
        for generation in range(1, generations + 1):
            new_gains, new_trials = self.generation(population, ranking, limits, steps)
            gains, trials = gains + new_gains, trials + new_trials
            if generation % _ADAPT_EVERY == 0:
                steps, gains, trials = adapted(steps, gains, trials), 0, 0
            ranking = population.ranking()
            elite = population.fitness[ranking[: _tenth(self.size)]]
            curve.append(float(elite[0]))
            progress = np.array([elite[0], elite.sum(dtype=float) / len(elite)])
            stagnant = 0 if (progress > records + _LEAST_GAIN).any() else stagnant + 1
            records = np.maximum(records, progress)
            if stops and stagnant == _PATIENCE:
                break
        return curve

    def generation(
        self, population: Population, ranking: Ints, limits: NodeLimits, steps: Steps
    ) -> tuple[int, int]:
        """Replicate and mutate. Return how many parametric trials gained, and how many ran."""
        elite, worst = ranking[: _tenth(self.size)], ranking[-_tenth(self.size) :]
        champion = population.take(ranking[:1])
        population.overwrite(worst, population.take(elite))
        mutated = ranking[: -len(worst)] if self.annealing else ranking
        tuned, restructured = mutated[: _tenth(len(mutated))], mutated[_tenth(len(mutated)) :]
        noise = Noise(self.normals, steps)
        gains = sum(self._apply(anneal if self.annealing else tune, population, tuned, noise))
        trials = len(tuned)
        if not self.annealing:  # each node has a trial of its own, as have the biases
            trials += int(population.nodes[tuned].sum())
        self._apply(renew, population, restructured, limits, _MUTATED)
        self.evaluations += trials + len(restructured)
        weakest = np.array([population.fitness.argmin()])
        if champion.fitness > population.fitness[weakest]:
            population.overwrite(weakest, champion)
        return gains, trials

    def _apply(
        self, kernel: Callable[..., Any], population: Population, members: Ints, *settings: Any
    ) -> list[Any]:
        def task(block: Span) -> Any:
            work = Workspace.of(self.sample, population.genes[0], keeps_values=kernel is tune)
            return kernel(population, members[slice(*block)], self.sample, work, *settings)

        inputs, outputs, _ = self.sample.layout
        row_work = population.genes.shape[1] * (inputs + _CLASS_WORK * (outputs + 1))
        work_each = row_work * self.sample.rows * (_TUNING_WORK if kernel is tune else 1)
        return parallel_map(task, blocks(len(members), max(1, _TASK_WORK // work_each)))


def adapted(steps: Steps, gains: int, trials: int) -> Steps:
    """The 1/5 rule: longer steps if over a fifth of the trials gained, shorter if under."""
    if 5 * gains == trials:
        return steps
    factor = 1.1 if 5 * gains > trials else 0.9
    return steps[0] * factor, steps[1] * factor


def _tenth(count: int) -> int:
    return max(1, count // 10)
