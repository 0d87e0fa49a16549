"""The base class of the selectors with a teacher, in which one teacher serves every budget."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Ints
from hybridsel._core.estimators.class_weights import without_class_weights
from hybridsel._core.parameters import Learner, check_params, estimator, generator
from hybridsel._core.validation import CategoricalFeatures
from hybridsel.errors import InputError
from hybridsel.preprocessing.estimator_input import checked_rows
from hybridsel.sampling.rows import ColumnKind, Rows
from hybridsel.selection.base import BudgetedSelector
from hybridsel.selection.guided.outputs import TeacherOutputs, teacher_outputs

State = TypeVar("State")  # what a selector computes once, and uses for every budget


class Prepared(NamedTuple, Generic[State]):
    """The results of the work that is the same for every budget."""

    state: State
    seed: int  # of the later draws
    notes: list[str]


@estimator
class TeacherSelector(BudgetedSelector, Generic[State]):
    """Base class for selectors that choose rows by the outputs of a teacher.

    Fitting has two steps, which a subclass implements. `_prepare` does the work that is the same
    for every budget, and `_choose_for_budget` chooses the rows for one. `X` holds the table's own
    columns, which may be unscaled, categorical or missing.
    """

    teacher: Learner = None
    categorical_features: CategoricalFeatures = None
    date_features: CategoricalFeatures = None
    prescaled: bool = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Choose the rows. `groups` and `time` decide how the teacher's rows are split."""
        rows = self._checked_rows(X, y, sample_weight, groups, time)
        self._count(len(rows))  # refuses too large a budget before the teacher trains
        return self._fit_to_budget(rows, self._train_teacher_and_prepare(rows))

    def fit_path(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Callable[[int | float | None], Self]:
        """Train the teacher once, and return a function that fits this selector at any budget.

        The function takes a value for `rows`, or None for the selector's own, and returns a fitted
        copy. The selector itself is left as it is.
        """
        template = copy.copy(self)
        rows = template._checked_rows(X, y, sample_weight, groups, time)
        prepared = template._train_teacher_and_prepare(rows)

        def fit_at(budget: int | float | None) -> Any:
            fitted = copy.copy(template)
            fitted.rows = template.rows if budget is None else budget
            check_params(fitted)
            return fitted._fit_to_budget(rows, prepared)

        return fit_at

    def _checked_rows(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        time: ArrayLike | None,
    ) -> Rows:
        """Validate the arguments of `fit`, and bundle them."""
        rows = checked_rows(self, X, y, sample_weight, groups, time)
        self._check_task(rows.task)
        if self.prescaled and (rows.categorical.any() or np.isnan(rows.X).any()):
            raise InputError("With prescaled=True, the columns must be numbers, none missing.")
        if self.prescaled:
            return replace(rows, kinds=np.full_like(rows.kinds, ColumnKind.PRESCALED))
        return rows

    def _train_teacher_and_prepare(self, rows: Rows) -> Prepared[State]:
        """Train the teacher, and call `_prepare` with its outputs."""
        rng = generator(self.random_state)
        seed = int(rng.integers(2**31))
        outputs, notes = self._teacher_outputs(rows, rng)
        return Prepared(self._prepare(rows, outputs, rng), seed, notes)

    def _teacher_outputs(
        self, rows: Rows, rng: np.random.Generator
    ) -> tuple[TeacherOutputs, list[str]]:
        """Return the teacher's outputs, and any notes on them for the user."""
        return teacher_outputs(self._teacher_without_class_weights(), rows, rng), []

    def _teacher_without_class_weights(self) -> Learner:
        """Return the teacher without class weights, which the final learner would apply again."""
        return None if self.teacher is None else without_class_weights(self.teacher)

    def _fit_to_budget(self, rows: Rows, prepared: Prepared[State]) -> Self:
        """Choose as many rows as the parameter `rows` asks for, and set the fitted attributes."""
        self.notes_ = list(prepared.notes)
        rng = np.random.default_rng(prepared.seed)
        chosen = self._choose_for_budget(rows, prepared.state, self._count(len(rows)), rng)
        return self._keep(rows.X, rows.y, rows.task, chosen)

    def _prepare(self, rows: Rows, outputs: TeacherOutputs, rng: np.random.Generator) -> State:
        """Return the state that all budgets share, without modifying `outputs`."""
        raise NotImplementedError

    def _choose_for_budget(
        self, rows: Rows, state: State, count: int, rng: np.random.Generator
    ) -> Ints:
        """Return `count` distinct rows, with one of every class if `count` allows it.

        A subclass also sets any fitted attributes of its own here, such as `sample_weight_`.
        """
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
