"""The product-unit network of Tallón-Ballesteros et al. (2013), evolved by TSEA."""

from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import (
    Budget,
    Count,
    NonNegative,
    Seed,
    count_of,
    estimator,
    generator,
)
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._core.validation import new_data, training_data
from hybridsel.errors import InputError
from hybridsel.networks.base import Network
from hybridsel.networks.tsea.evolution import Evolution
from hybridsel.networks.tsea.fitness import TiledRows
from hybridsel.networks.tsea.polish import Objective, polish
from hybridsel.networks.tsea.weights import Weights, write_formula
from hybridsel.preprocessing.scaling import moments
from hybridsel.sampling.draws import stratified_draw

_EVOLVED_NODES = 4  # the default of `max_nodes`
_SAMPLE_WORK = 50_000  # rows x (classes + inputs / 4) of the default sample for evolution
_MIN_SAMPLE_ROWS = 500
_POLISH_ROWS = 100_000  # of a taller table, the polish uses a sample
_POLISH_ROWS_PER_NODE = 200  # by default the polish has a node for every this many rows,
_MAX_NODES_FOR_ROWS = 32  # up to this many nodes
_PREDICT_ROWS = 4096  # in one thread's task


@estimator
class ProductUnitClassifier(Network):
    """A network whose hidden nodes multiply powers of the inputs, found by evolution.

    It scales each input to [1, 2] itself, and clips new rows to that range. Networks evolve by
    mutation alone; ties in fitness go to the earlier one in the population. The fittest is then
    refined by gradient descent. This step, the polish, is not in the paper (Tallón-Ballesteros et
    al., 2013). `print` shows a fitted network as a formula. Evolution takes O(generations *
    population_size * sampled rows * nodes * (inputs + classes)) time.

    Class scores are `prod(x ** exponents_.T) @ coefficients_ + biases_` for scaled inputs x.
    `fitness_curve_` holds each generation's best fitness, `polish_curve_` the polish's objective,
    and `n_evaluations_` the number of networks scored on the `sample_rows_` sampled rows.

    Args:
        max_nodes: The maximum number of hidden nodes, which the paper calls neu. TSEA's second
            population and second stage may have one more. The default is 4, and lets the polish add
            nodes.
        generations: The maximum number of generations in the last stage, which the paper calls gen.
        population_size: The number of networks in a population. They are chosen from ten times as
            many random ones.
        two_stage: Use the two-stage evolutionary algorithm (TSEA), instead of the one-stage base
            algorithm.
        annealing: Use simulated annealing: scale the noise by the temperature, and accept some
            mutations that lower the fitness. By default the noise is unscaled, is tried a node at a
            time, and is undone if it lowers the fitness.
        sample_size: The count or share of rows that networks evolve on, as a stratified sample. The
            default is 50,000 / (classes + inputs / 4) rows, and at least 500.
        polish: Finish with penalised gradient descent on every connection, including those that
            evolution left out. It uses up to 100,000 rows, or `sample_size` if that is more.
        polish_nodes: The polish adds nodes up to this many. Unless `max_nodes` is set, the default
            is two per class, or one for every 200 rows (up to 32) if that is more.
        penalty: The strength of the polish's penalty, which pulls the weights towards 0.
        random_state: The seed.
    """

    stored_state = (
        *Network.stored_state,
        "lows_",
        "spans_",
        "exponents_",
        "coefficients_",
        "biases_",
    )

    max_nodes: Count | None = None
    generations: Count = 200
    population_size: Annotated[int, Field(ge=10)] = 1000
    two_stage: bool = True
    annealing: bool = False
    sample_size: Budget | None = None
    polish: bool = True
    polish_nodes: Count | None = None
    penalty: NonNegative = 15.0
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Evolve a network, and polish it."""
        data, labels, self.classes_ = training_data(self, X, y, np.float64)
        rng = generator(self.random_state)
        self.lows_, self.spans_, _, _ = moments(data)
        self.fitness_curve_, self.polish_curve_ = np.zeros(0), np.zeros(0)
        self.n_evaluations_ = self.sample_rows_ = 0
        self.notes_: list[str] = []
        weights = Weights(np.zeros((data.shape[1], 0)), np.zeros((0, 1)), np.zeros(1))
        if len(self.classes_) > 1:
            weights = self._evolve(data, labels, rng)
            if self.polish:
                weights = self._polish(weights, data, labels, rng)
        weights.exponents[self.spans_ == 0] = 0  # a constant column is 1, whatever its power
        self.exponents_, self.coefficients_, self.biases_ = weights
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        data = new_data(self, X, np.float64)

        def block(span: tuple[int, int]) -> Float64:
            return softmax(self._weights().scores(self._log_inputs(data[slice(*span)])), axis=1)

        return np.concatenate(parallel_map(block, blocks(len(data), _PREDICT_ROWS)))

    def formula(
        self,
        feature_names: Iterable[object] | None = None,
        class_names: Iterable[object] | None = None,
    ) -> str:
        """Return the fitted network as a formula in text, which evaluates to `predict_proba`.

        Names default to the data frame's columns, or else x0, x1 and so on, and to `classes_`.
        """
        check_is_fitted(self)
        columns = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(self.lows_))])
        inputs = _checked_names("feature_names", feature_names, list(columns))
        classes = _checked_names("class_names", class_names, list(self.classes_))
        return write_formula(self._weights(), self.lows_, self.spans_, inputs, classes)

    def __str__(self) -> str:
        return self.formula() if hasattr(self, "exponents_") else repr(self)

    def _evolve(self, data: Float64, labels: Ints, rng: np.random.Generator) -> Weights:
        """Run the evolution on a sample of the rows, and return the fittest network."""
        classes = len(self.classes_)
        affordable = max(_MIN_SAMPLE_ROWS, int(_SAMPLE_WORK / (classes + data.shape[1] / 4)))
        count = count_of(self.sample_size or affordable, len(data))
        rows = self._sample_rows("evolution", labels, count, rng)
        sample = TiledRows.of(self._log_inputs(data[rows]), labels[rows], classes)
        evolution = Evolution(sample, self.population_size, self.annealing, rng)
        run = evolution.two_stage if self.two_stage else evolution.one_stage
        population = run(self.max_nodes or _EVOLVED_NODES, self.generations)
        self.fitness_curve_ = np.array(evolution.curve)
        self.n_evaluations_, self.sample_rows_ = evolution.evaluations, len(rows)
        return population.weights(population.ranking()[0], sample.layout)

    def _polish(
        self, evolved: Weights, data: Float64, labels: Ints, rng: np.random.Generator
    ) -> Weights:
        """Return the evolved network after gradient descent, perhaps with more nodes."""
        classes = len(self.classes_)
        rows = self._sample_rows("polish", labels, max(_POLISH_ROWS, self.sample_rows_), rng)
        nodes_for_rows = min(len(rows) // _POLISH_ROWS_PER_NODE, _MAX_NODES_FOR_ROWS)
        default_nodes = 0 if self.max_nodes else max(2 * classes, nodes_for_rows)
        nodes = max(len(evolved.coefficients), self.polish_nodes or default_nodes)
        objective = Objective(
            self._log_inputs(data[rows]), labels[rows], nodes, classes, self.penalty
        )
        weights, self.polish_curve_ = polish(evolved, objective, rng)
        return weights

    def _sample_rows(self, stage: str, labels: Ints, count: int, rng: np.random.Generator) -> Ints:
        """Return a stratified sample of at most `count` rows, and note it if rows are left out."""
        if count >= len(labels):
            return np.arange(len(labels))
        self.notes_.append(
            f"The product-unit network's {stage} used a sample of {count:,} training rows."
            " Set sample_size to 1.0 to use them all."
        )
        return stratified_draw(labels, count, rng)

    def _log_inputs(self, data: Float64) -> Float64:
        """Scale each column to [1, 2], clipping to its training range, and take logarithms."""
        shifted = np.clip(data - self.lows_, 0, self.spans_)
        return np.log(1 + shifted / np.where(self.spans_ > 0, self.spans_, 1))

    def _weights(self) -> Weights:
        return Weights(self.exponents_, self.coefficients_, self.biases_)


def _checked_names(
    argument: str, given: Iterable[object] | None, default: list[object]
) -> list[str]:
    """Return the given names as text, or else the defaults. Their numbers must agree."""
    names = [str(name) for name in (default if given is None else given)]
    if len(names) != len(default):
        raise InputError(f"{argument} should hold {len(default)} names, got {len(names)}.")
    return names
