"""A teacher's outputs for its own training rows, which must not just repeat `y`."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hybridsel._core.arrays import Float64
from hybridsel._core.parameters import Learner
from hybridsel._core.threads import parallel_map
from hybridsel.networks.temperature import fit_confidence, scale_logits, weighted_one_hot
from hybridsel.preprocessing.targets import TargetScale
from hybridsel.sampling.draws import subsample_positions
from hybridsel.sampling.inner_splits import split_into_parts
from hybridsel.sampling.rows import Rows
from hybridsel.selection.guided.correction import corrected_by_trees
from hybridsel.task import Classification
from hybridsel.teacher import Teacher

_FOLDS = 4  # Halving it loses 1.0 points of accuracy on small tables.
# This bounds the time on very tall tables, where half of the rows make a good teacher.
_TWO_FOLDS_ABOVE_ROWS = 200_000  # Checked in one run only, against 100,000.
# With so many rows for each column, the default teacher predicts its own training rows.
_MIN_ROWS_PER_COLUMN = 20  # No clear change from 10 to 40 on small tables.
# The weight of the class shares in each prediction, which keeps every probability above 0.
_SMOOTHING = 1e-4  # No clear change from 5e-5 to 2e-4 on small tables.
# The rows on which the temperature is fitted, which bounds the time.
_MAX_CALIBRATION_ROWS = 20_000  # No clear change from 10,000 to 40,000 on one real table.
# The bounds of the inverse temperature, which is the factor on a teacher's logits.
_CONFIDENCE_BOUNDS = (0.01, 1.5)  # Halving the 1.5 loses 0.7 points of accuracy on small tables.


class TeacherOutputs(NamedTuple):
    """The teacher's value for each training row, or its positive probability of each class."""

    raw: Float64
    is_in_sample: bool  # the default teacher predicted its own training rows

    def calibrated(self, rows: Rows, rng: np.random.Generator) -> Float64:
        """Return the outputs after `calibrated_outputs`, unless the teacher calibrated itself."""
        return self.raw if self.is_in_sample else calibrated_outputs(self.raw, rows, rng)


def teacher_outputs(learner: Learner, rows: Rows, rng: np.random.Generator) -> TeacherOutputs:
    """Train a teacher, and return its outputs for the training rows.

    The predictions are out of fold: they come from copies of `learner` that were trained neither on
    the row nor on its group. The exception is `learner=None`, the default teacher, on a table with
    many more rows than columns. Its MLP uses validation rows to stop before it memorises, and to
    calibrate itself, so one fit on all rows is both cheaper and better.

    Only the default teacher is corrected by trees. So `None` and `MLPClassifier()` run different
    algorithms: a learner that the user names is always used as it is, and cross-validated.
    """
    is_in_sample = learner is None and len(rows) >= _MIN_ROWS_PER_COLUMN * rows.X.shape[1]
    if is_in_sample:
        outputs = Teacher.training_outputs(learner, rows, rng)
    else:
        outputs = _out_of_fold_outputs(learner, rows, rng)
    if learner is None:
        outputs = corrected_by_trees(outputs, rows, rng.spawn(1)[0])
    return TeacherOutputs(smoothed(outputs, rows), is_in_sample)


def smoothed(outputs: Float64, rows: Rows) -> Float64:
    """Mix a little of the class shares into probabilities, in place. Values stay as they are."""
    if isinstance(rows.task, Classification):
        outputs *= (1 - _SMOOTHING) / outputs.sum(axis=1, keepdims=True)
        outputs += _SMOOTHING * rows.class_shares()
    return outputs


def _out_of_fold_outputs(learner: Learner, rows: Rows, rng: np.random.Generator) -> Float64:
    """Predict each fold with a teacher that is trained on the other folds.

    If the other folds have no weight, the fold's rows get the class shares or the mean.
    """
    n_folds = _FOLDS if len(rows) <= _TWO_FOLDS_ABOVE_ROWS else 2
    fold_of_row = split_into_parts(rows, [1 / n_folds] * n_folds, rng)
    has_classes = isinstance(rows.task, Classification)
    constant = rows.class_shares() if has_classes else rows.task.constant(rows.y, rows.weights)
    outputs = np.tile(constant, (len(rows), 1))

    def predict_fold(job: tuple[int, np.random.Generator]) -> None:
        fold, fold_rng = job
        held_out = fold_of_row == fold
        if held_out.any() and rows.weights_or_ones[~held_out].any():
            teacher = Teacher.train(learner, rows.take(np.flatnonzero(~held_out)), fold_rng)
            outputs[held_out] = teacher.outputs(rows.X[held_out])

    parallel_map(predict_fold, enumerate(rng.spawn(n_folds)))
    return outputs


def calibrated_outputs(outputs: Float64, rows: Rows, rng: np.random.Generator) -> Float64:
    """Return out-of-fold outputs after temperature scaling, or after its analogue for values.

    The temperature minimises the log loss. It scales the logits' difference from the log of the
    class shares, so a useless teacher ends near those shares.
    """
    if not isinstance(rows.task, Classification):
        return _calibrated_values(outputs, rows)
    logits, log_prior = np.log(outputs).T, np.log(rows.class_shares())
    subset = subsample_positions(len(rows), _MAX_CALIBRATION_ROWS, rng)
    targets = weighted_one_hot(rows.y[subset], rows.weights_or_ones[subset], len(log_prior))
    confidence = fit_confidence(logits[:, subset], log_prior, targets, _CONFIDENCE_BOUNDS)
    return softmax(scale_logits(logits, log_prior, confidence).T, axis=1)


def _calibrated_values(values: Float64, rows: Rows) -> Float64:
    """Shrink a column of predictions by the slope of `y` on them, and give them the mean of `y`."""
    scale, weights = TargetScale.of(rows.y, rows.weights), rows.weights_or_ones
    predicted = scale.standardise(values[:, 0])
    predicted -= np.average(predicted, weights=weights)
    slope = (weights * predicted) @ scale.standardise(rows.y) / (weights @ predicted**2 or 1)
    return scale.restore(np.clip(slope, 0, 1) * predicted)[:, None]


def rebalanced_probabilities(
    proba: Float64, class_shares: Float64, balance: float, sharpness: float = 1
) -> Float64:
    """Return the probabilities under a more even class prior, and optionally sharpened.

    A `balance` of 0 keeps the prior, and 1 makes all classes equally common. `sharpness` is an
    inverse temperature: it then multiplies the logits.
    """
    odds = proba / class_shares**balance
    odds /= odds.max(axis=1, keepdims=True)
    odds **= sharpness
    return odds / odds.sum(axis=1, keepdims=True)


def label_uncertainty(proba: Float64, class_shares: Float64) -> Float64:
    """Return how uncertain each row's label is: the root of its probabilities' Gini impurity.

    The classes are first balanced halfway, so that rows near a rare class count as uncertain too.
    """
    balanced = rebalanced_probabilities(proba, class_shares, 0.5)
    return np.sqrt((1 - np.einsum("ij,ij->i", balanced, balanced)).clip(min=1e-6))
