"""The base class of the selectors with a student, which replaces a teacher that it beats."""

import numpy as np

from hybridsel._core.arrays import Float64
from hybridsel._core.estimators.class_weights import without_class_weights
from hybridsel._core.parameters import Count, Learner, estimator
from hybridsel.learner.tasks import learner_for
from hybridsel.sampling.draws import subsample_positions
from hybridsel.sampling.inner_splits import split_into_parts
from hybridsel.sampling.rows import Rows
from hybridsel.selection.guided.base import State, TeacherSelector
from hybridsel.selection.guided.correction import is_clear_gain
from hybridsel.selection.guided.outputs import (
    TeacherOutputs,
    calibrated_outputs,
    smoothed,
    teacher_outputs,
)
from hybridsel.selection.guided.rounds import RoundPlan, train_student

# The student is tried on a small set, so that a slow learner stays affordable.
_TRAINING_SHARE, _MAX_TRAINING_ROWS = 0.25, 5000
_MIN_JUDGING_ROWS, _MAX_JUDGING_ROWS = 200, 4000
# It must make less than this share of the MLP's squared error there, by two standard errors. Noise
# in the labels adds to both errors, so that happens only on a clean table.
_PROMISING_ERROR_SHARE = 0.9
# A teacher with less than this share of the constant answer's error leaves nothing to gain.
_NEGLIGIBLE_ERROR_SHARE = 0.05


@estimator
class StudentSelector(TeacherSelector[State]):
    """Base class for selectors that add rows in rounds, by what a student has yet to learn."""

    student: Learner = None
    max_rounds: Count | None = None
    student_members: Count | None = None

    def _student(self) -> Learner:
        """Return the student without class weights, or None for the default MLP."""
        if self.student is None:
            return self._teacher_without_class_weights()
        return without_class_weights(self.student)

    def _plan(self, rows: Rows, count: int, student: Learner) -> RoundPlan:
        return RoundPlan.for_budget(
            count, len(rows), self.max_rounds, student, self.student_members
        )

    def _teacher_outputs(
        self, rows: Rows, rng: np.random.Generator
    ) -> tuple[TeacherOutputs, list[str]]:
        learner_for(rows.task.name, self.student)  # refuses a learner for the other task
        outputs, notes = super()._teacher_outputs(rows, rng)
        if self.teacher is not None or self.student is None:
            return outputs, notes
        better = _students_outputs_if_better(self._student(), outputs, rows, rng.spawn(1)[0])
        if better is None:
            return outputs, notes
        note = (
            f"{type(self.student).__name__} predicts this table better than the default teacher, "
            "so it was used as the teacher."
        )
        return better, [note]


def _students_outputs_if_better(
    student: Learner, outputs: TeacherOutputs, rows: Rows, rng: np.random.Generator
) -> TeacherOutputs | None:
    """Return the student's outputs as a teacher if they beat `outputs`, or else None.

    It is trained on all rows only after it has beaten the MLP on a small set.
    """
    error = _squared_errors(outputs.calibrated(rows, rng), rows).mean()
    constant_error = _squared_errors(rows.task.constant(rows.y, rows.weights), rows).mean()
    if error <= _NEGLIGIBLE_ERROR_SHARE * constant_error or not _beats_mlp(student, rows, rng):
        return None
    own = teacher_outputs(student, rows, rng)
    return own if _squared_errors(own.calibrated(rows, rng), rows).mean() < error else None


def _beats_mlp(learner: Learner, rows: Rows, rng: np.random.Generator) -> bool:
    """Return whether a learner clearly beats the default MLP when both train on a few rows."""
    share = min(_TRAINING_SHARE, _MAX_TRAINING_ROWS / len(rows))
    is_training = split_into_parts(rows, (share, 1 - share), rng) == 0
    others = np.flatnonzero(~is_training & (rows.weights_or_ones > 0))
    if len(others) < _MIN_JUDGING_ROWS or not is_training.any():
        return False
    training = rows.take(np.flatnonzero(is_training))
    judging = rows.take(others[subsample_positions(len(others), _MAX_JUDGING_ROWS, rng)])

    def errors(prototype: Learner) -> Float64:
        outputs = smoothed(train_student(prototype, training, rng).outputs(judging.X), judging)
        return _squared_errors(calibrated_outputs(outputs, judging, rng), judging)

    return is_clear_gain(_PROMISING_ERROR_SHARE * errors(None) - errors(learner))


def _squared_errors(outputs: Float64, rows: Rows) -> Float64:
    """Return each row's weighted squared error, which for classes is the Brier score."""
    return rows.weights_or_ones * np.square(outputs - rows.task.matrix(rows.y)).sum(axis=1)
