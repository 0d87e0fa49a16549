"""Minimal variance sampling (Ibragimov and Gusev, 2019)."""

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import NonNegative, estimator
from hybridsel.sampling.rows import Rows
from hybridsel.selection.base import WeightingMixin
from hybridsel.selection.draws import importance_sample
from hybridsel.selection.guided.base import TeacherSelector
from hybridsel.selection.guided.outputs import TeacherOutputs


@estimator
class MVSSelector(WeightingMixin, TeacherSelector[Float64]):
    """Draw rows by the size of the log loss's gradient, at a teacher's probabilities.

    A row's inclusion probability is proportional to sqrt(gradient^2 + regularization * hessian^2),
    up to 1. Train with `sample_weight_`, which is the inverse of that probability, scaled to a mean
    of 1 and multiplied by the row's own weight.

    Args:
        rows: How many rows to keep, as a count or as a share.
        teacher: The classifier whose gradients count, which is cross-validated. Default: the MLP,
            corrected by small boosted trees where that helps, and fitted once if rows are many.
        regularization: Evens out the probabilities of the rows that the teacher gets right.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: A mask, or the positions, of the columns that hold days since 1970.
        prescaled: Give the teacher the columns as they are, as after `GuidedProjection`.
        random_state: The seed of the teacher and the draw.
        task: "classification" says that the numbers in `y` are classes, if that is not clear.
    """

    regularization: NonNegative = 0.1  # No clear change from 0.05 to 0.2 on five real tables.

    def _prepare(self, rows: Rows, outputs: TeacherOutputs, rng: np.random.Generator) -> Float64:
        """Return the sampling weight of each row."""
        teacher_proba = outputs.calibrated(rows, rng)
        hessians = teacher_proba * (1 - teacher_proba)
        gradients = teacher_proba.copy()
        gradients[np.arange(len(rows)), rows.y] -= 1
        penalty = self.regularization * np.square(hessians).sum(axis=1)
        return np.sqrt(penalty + np.square(gradients).sum(axis=1)) * rows.weights_or_ones

    def _choose_for_budget(
        self, rows: Rows, state: Float64, count: int, rng: np.random.Generator
    ) -> Ints:
        chosen, weights = importance_sample(state, rows.strata, count, rng)
        self.sample_weight_ = weights * rows.weights_or_ones[chosen]
        return chosen
