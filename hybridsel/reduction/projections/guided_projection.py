"""A projection on the directions of the input to which trained networks are most sensitive."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float32, Float64
from hybridsel._core.estimators.column_constraints import input_name
from hybridsel._core.parameters import (
    Budget,
    Learner,
    Seed,
    estimator,
    generator,
)
from hybridsel._core.threads import parallel_map
from hybridsel.evaluation.metrics import MetricNames, metrics_named
from hybridsel.networks.brief import TrainingBudget, train_briefly
from hybridsel.preprocessing.estimator_input import data_and_task
from hybridsel.preprocessing.targets import new_targets
from hybridsel.reduction.base import Projection, component_count
from hybridsel.reduction.projections.fisher import fisher_factor
from hybridsel.reduction.stepwise.bins import class_balanced_draw, class_numbers
from hybridsel.sampling.draws import subsample_positions
from hybridsel.sampling.rows import Rows
from hybridsel.task import TaskName
from hybridsel.teacher import Teacher

_NETWORKS = 3  # the Fisher information is summed over this many networks
_TRAINING = TrainingBudget(8, 40, 2400)  # longer training would fit the directions to noise
_SAMPLE_ROWS = 4096  # the rows on which a network's Fisher information is computed
_RIDGE = 0.01  # added to the features' covariance, as a share of their mean variance
_SPREAD_POWER = 1 / 3  # an output's standard deviation is this power of its eigenvalue
_MIN_EIGENVALUE = 1e-6  # a share of the greatest eigenvalue, so that no output is constant


@estimator
class GuidedProjection(Projection):
    """Project on the directions along which three briefly trained MLPs' predictions change most.

    They are the leading eigenvectors of the predictions' Fisher information about the whitened
    features. The outputs are nearly uncorrelated. Their standard deviations grow as the cube root
    of the eigenvalue, so do not standardise them: their scale tells a network which ones matter.

    It expects scaled features. It takes about as long as one untuned fit of the MLP. Time and
    memory grow linearly with the number of features.

    Args:
        n_components: How many features to make, as a count or a share. The default is the square
            root of the number of inputs or, if that is more, classes - 1 up to half of the inputs.
        teacher: An optional learner. The MLPs then learn its predictions in place of the target.
        metric: The metrics that the outputs should score well on. All but accuracy and log loss
            give rare classes more weight. Default: accuracy and AUC, or R².
        task: "classification" or "regression". By default, it is inferred from `y`.
        random_state: The seed of the networks.
    """

    n_components: Budget | None = None
    teacher: Learner = None
    metric: MetricNames = None
    task: TaskName | None = None
    random_state: Seed = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Find the directions. `groups` and `time` decide a teacher's validation rows."""
        fitted = self.fit_path(X, y, sample_weight, groups, time)(self.n_components)
        self.components_ = fitted.components_
        return self

    def fit_path(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Callable[[Budget | None], Self]:
        """Train the networks, and return a function from any `n_components` to a fitted copy."""
        data, target, task = data_and_task(self, X, y)
        rng, classes = generator(self.random_state), task.classes
        rows = Rows(data, target, task, np.arange(len(data)), np.zeros(data.shape[1], np.intp))
        targets = new_targets(class_numbers(rows), task.n_outputs, sample_weight)
        weights, soft_labels = targets.weights, None
        if self.teacher is not None:
            teachers_rows = Rows.from_arrays(
                data,
                target,
                task,
                groups=groups,
                time=time,
                weights=None if sample_weight is None else weights.astype(np.float64),
                names=tuple(map(input_name, range(data.shape[1]))),
            )
            soft_labels = Teacher.train(self.teacher, teachers_rows, rng).outputs(data)
        if any(metric.rare_class_emphasis for metric in metrics_named(self.metric, task.name)):
            weights = (weights / np.sqrt(targets.shares()[targets.labels] + 1e-12)).astype(
                np.float32
            )
        factor = _ensemble_fisher_factor(replace(rows, soft_labels=soft_labels), weights, rng)
        self.mean_ = data.mean(axis=0, dtype=np.float64)
        centred = data[subsample_positions(len(data), 4 * _SAMPLE_ROWS, rng)] - self.mean_.astype(
            np.float32
        )
        seed = int(rng.integers(2**31))

        def fitted_at(budget: Budget | None) -> Any:
            fitted = copy(self).set_params(n_components=budget)
            count = component_count(budget, centred.shape[1], len(classes))
            directions = _directions(factor, centred, count, np.random.default_rng(seed))
            # More classes need finer boundaries, which a network finds sooner in larger inputs.
            fitted.components_ = directions * np.sqrt(np.log2(max(2, len(classes))))
            return fitted

        return fitted_at


def _ensemble_fisher_factor(table: Rows, weights: Float32, rng: np.random.Generator) -> Float64:
    """Train the networks, and return F such that F F' is the sum of their Fisher information.

    Each network is evaluated on a sample that favours small classes, reweighted to stand for all
    rows.
    """
    X, labels = table.X, class_numbers(table)

    def factor_of_one_network(network_rng: np.random.Generator) -> Float64:
        network = train_briefly(
            X,
            table.y,
            _TRAINING,
            network_rng,
            table.task.name,
            sample_weight=weights,
            soft_labels=table.soft_labels,
        )
        rows = class_balanced_draw(labels, _SAMPLE_ROWS, network_rng)
        drawn = labels[rows]
        inverse_inclusion = np.bincount(labels)[drawn] / np.bincount(drawn)[drawn]
        return fisher_factor(network, X[rows], weights[rows] * inverse_inclusion.astype(np.float32))

    return np.hstack(parallel_map(factor_of_one_network, rng.spawn(_NETWORKS)))


def _directions(factor: Float64, centred: Float32, count: int, rng: np.random.Generator) -> Float64:
    """Return the `count` leading directions of the Fisher information F F', as scaled rows.

    `centred` is a sample of the centred rows, by whose covariance the directions are whitened. They
    lie in the span of `factor`, so no matrix of features x features is needed.
    """
    # Tiny random directions make up the count where the networks use too few.
    filler = rng.normal(size=(len(factor), count)) * 1e-5 * (np.abs(factor).max() or 1)
    factor = np.hstack((factor, filler))
    if factor.shape[1] > len(factor):  # a square factor has the same F F'
        factor = np.asarray(np.linalg.qr(factor.T, mode="r")).T
    outputs = centred @ factor
    ridge = _RIDGE * (np.square(centred).mean(dtype=np.float64) or 1)
    eigenvalues, eigenvectors = np.linalg.eigh(
        outputs.T @ outputs / len(centred) + ridge * factor.T @ factor
    )
    eigenvalues = np.maximum(eigenvalues[-count:], 1e-20 * eigenvalues[-1])
    vectors = factor @ eigenvectors[:, -count:] / np.sqrt(eigenvalues)
    spreads = np.maximum(eigenvalues / eigenvalues[-1], _MIN_EIGENVALUE) ** _SPREAD_POWER
    # An eigenvector has either sign, so make its largest entry positive.
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    scaled = vectors * signs * spreads / np.sqrt(np.mean(spreads**2))
    return scaled.T[::-1].copy()  # the greatest eigenvalue first
