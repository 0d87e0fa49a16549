"""The distilled selector, which keeps real rows and labels them with a teacher's outputs."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.frames import as_pandas, take_rows
from hybridsel._core.parameters import estimator
from hybridsel.learner.lines import soft_label_obstacle
from hybridsel.preprocessing.soft_labels import as_lines
from hybridsel.sampling.draws import stratified_draw
from hybridsel.sampling.rows import Rows
from hybridsel.selection.base import WeightingMixin
from hybridsel.selection.draws import stratified_systematic_draw
from hybridsel.selection.guided.outputs import TeacherOutputs
from hybridsel.selection.guided.rounds import (
    PrioritySample,
    Scores,
    add_in_rounds,
    top_up_rare_classes,
)
from hybridsel.selection.guided.student import StudentSelector
from hybridsel.selection.guided.values import ValueGuide
from hybridsel.task import Regression

# An exponent above 1 favours the rows on which the student is farthest from the soft label.
_DISTANCE_POWER = 1.5  # No clear change from 0.75 to 3 on seven real tables at 2 %.


class DistilledState(NamedTuple):
    """The results that `DistilledSelector` shares among all budgets."""

    soft_labels: Float64  # of all rows
    guide: PrioritySample | ValueGuide


@estimator
class DistilledSelector(WeightingMixin, StudentSelector[DistilledState]):
    """Keep real rows, and label them with the outputs of a teacher that saw all rows.

    The teacher is a model that has not memorised the rows, and its outputs are their soft labels.
    In a few rounds, a second model, the student, trains on the rows so far, and gets more rows
    where its predictions are farthest from the soft labels. Soft labels are a model's output, not
    observations: never test on them.

    `sample_indices_` are the distinct rows, and `soft_labels_` has a column for each of `classes_`.
    `fit_resample` repeats each row once for each class, and any classifier can train on these lines
    with `sample_weight_`. Without those weights the lines carry no information, so the selector
    refuses to be a step of a pipeline.

    For a numeric target, `soft_labels_` is one column of the teacher's values, which `fit_resample`
    returns in place of `y`. There is one line for each row, and no `sample_weight_`. With
    `task="regression"`, the selector can be a step of a pipeline.

    The selector takes unscaled columns with missing values, and a data frame's strings and dates.

    Args:
        rows: How many distinct rows to keep, as a count or as a share.
        teacher: A learner to label the rows, which is cross-validated. Default: the MLP, corrected
            by small boosted trees where that helps, and fitted once if rows are many.
        student: The learner that the rows are for, which trains only on small sets of rows. If it
            clearly beats the default teacher, it replaces it. Default: a copy of the teacher.
        choice: "random" labels a stratified draw instead, which is the control.
        max_rounds: The maximum number of rounds in which a student trains. Default: 8.
        student_members: The `n_members` of a student that is the default MLP. Fewer are quicker.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: A mask, or the positions, of the columns that hold days since 1970.
        prescaled: Give the teacher the columns as they are, as after `GuidedProjection`.
        random_state: The seed of the teacher and the draws.
        task: "classification" or "regression". By default, the values of `y` decide.
    """

    needs_classes = False

    choice: Literal["guided", "random"] = "guided"

    def fit_resample(self, X: Any, y: Any, **fit_parameters: Any) -> tuple[Any, Any]:
        """Choose rows, and return each once for each class, or once with the teacher's value."""
        self.fit(X, y, **fit_parameters)
        if not len(self.classes_):
            kept_y = take_rows(y, self.sample_indices_)
            return take_rows(X, self.sample_indices_), _with_values(kept_y, self.soft_labels_)
        lines = as_lines(self.soft_labels_)
        kept = take_rows(X, self.sample_indices_[lines.rows])
        # Taking the labels from `y` itself preserves its container and its type.
        row_of_class = np.unique(np.ravel(y), return_index=True)[1]
        labels = take_rows(y, row_of_class[lines.labels])
        if isinstance(labels, pd.Series | pd.DataFrame):
            labels.index = y.index[self.sample_indices_[lines.rows]]
        return kept, labels

    def _prepare(
        self, rows: Rows, outputs: TeacherOutputs, rng: np.random.Generator
    ) -> DistilledState:
        soft_labels = outputs.calibrated(rows, rng)
        if isinstance(rows.task, Regression):
            return DistilledState(soft_labels, ValueGuide.of(rows, soft_labels, rng))
        # This sorts by the predicted class, and then by the teacher's confidence.
        sort_key = soft_labels.argmax(axis=1) + soft_labels.max(axis=1)
        sample = PrioritySample.draw(rows, np.ones(len(rows)), sort_key, rng)
        return DistilledState(soft_labels, sample)

    def _choose_for_budget(
        self, rows: Rows, state: DistilledState, count: int, rng: np.random.Generator
    ) -> Ints:
        if self.choice == "random" or count == len(rows):
            chosen = np.sort(stratified_draw(rows.strata, count, rng, rows.weights))
        else:
            chosen = np.sort(self._guided_rows(rows, state, count, rng))
        self.classes_ = np.asarray(rows.task.classes)
        self.soft_labels_ = state.soft_labels[chosen]
        if isinstance(rows.task, Regression):
            self.__dict__.pop("sample_weight_", None)  # of an earlier fit to classes
        else:
            self.sample_weight_ = as_lines(self.soft_labels_, rows.weights_or_ones[chosen]).weights
        return chosen

    def _guided_rows(
        self, rows: Rows, state: DistilledState, count: int, rng: np.random.Generator
    ) -> Ints:
        """Return `count` rows, chosen in rounds by students that train on the soft labels."""
        soft_labelled = replace(rows, soft_labels=state.soft_labels)
        student = self._student()
        if student is not None and len(rows.task.classes) and soft_label_obstacle(student):
            student = None  # the default MLP stands in for it
        plan = self._plan(rows, count, student)
        if isinstance(state.guide, ValueGuide):
            return state.guide.choose(soft_labelled, plan, rng)
        pool, inverse_inclusion = state.guide.pool(count)
        sampling_weight = state.guide.sampling_weight[pool] * inverse_inclusion
        root_labels, labels = np.sqrt(state.soft_labels[pool]), rows.y[pool]

        def acquisition(candidates: Ints, student_proba: Float64) -> Scores:
            """Score rows by the squared Hellinger distance of the student from their soft label."""
            distances = np.square(root_labels[candidates] - np.sqrt(student_proba)).sum(axis=1)
            return Scores(sampling_weight[candidates] * distances**_DISTANCE_POWER)

        size = max(plan.initial_size, min(count, rows.task.n_outputs))
        initial = stratified_systematic_draw(sampling_weight, rows.strata[pool], size, rng)
        initial = top_up_rare_classes(initial, labels, sampling_weight, count, rng)
        return add_in_rounds(plan, soft_labelled, pool, initial, acquisition, rng)


def _with_values(y: Any, values: Float64) -> Any:
    """Return a column of values in place of `y`: with its index and name, or as an array."""
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame):
        return pd.DataFrame(values, y.index, y.columns, copy=True)
    if isinstance(y, pd.Series):
        return pd.Series(values[:, 0], y.index, name=y.name, copy=True)
    return values.reshape(np.shape(y)).copy()
