"""What the selectors with a teacher share: one teacher serves every budget."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Learner, check_params, estimator, generator
from hybridsel._core.validation import CategoricalFeatures
from hybridsel.errors import InputError
from hybridsel.selection.base import BudgetedSelector
from hybridsel.teacher import LabelledRows

Shared = TypeVar("Shared")


@estimator
class TaughtSelector(BudgetedSelector, Generic[Shared]):
    """It takes a table's own columns, with gaps. A subclass implements `_prepare` and `_take`."""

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
        rows = self._checked(X, y, sample_weight, groups, time)
        self._count(len(rows))
        return self._finish(rows, *self._seed_and_shared(rows))

    def fit_path(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Callable[[int | float | None], Self]:
        """Train the teacher. The result gives a copy that is fitted for any `rows`."""
        template = copy.copy(self)
        rows = template._checked(X, y, sample_weight, groups, time)
        seed, shared = template._seed_and_shared(rows)

        def fit_at(budget: int | float | None) -> Any:
            fitted = copy.copy(template)
            fitted.rows = template.rows if budget is None else budget
            check_params(fitted)
            return fitted._finish(rows, seed, shared)

        return fit_at

    def _checked(self, X: ArrayLike, y: ArrayLike, *row_facts: ArrayLike | None) -> LabelledRows:
        rows = LabelledRows.checked(self, X, y, *row_facts)
        if self.prescaled and (rows.categorical.any() or np.isnan(rows.X).any()):
            raise InputError("With prescaled=True, the columns must be numbers without gaps.")
        return replace(rows, prescaled=self.prescaled)

    def _seed_and_shared(self, rows: LabelledRows) -> tuple[int, Shared]:
        rng = generator(self.random_state)
        return int(rng.integers(2**31)), self._prepare(rows, rng)

    def _finish(self, rows: LabelledRows, seed: int, shared: Shared) -> Self:
        self.notes_ = []
        chosen = self._take(rows, shared, self._count(len(rows)), np.random.default_rng(seed))
        return self._keep(rows.X, rows.labels, rows.classes, chosen)

    def _prepare(self, rows: LabelledRows, rng: np.random.Generator) -> Shared:
        """The work that does not depend on the budget."""
        raise NotImplementedError

    def _take(
        self, rows: LabelledRows, shared: Shared, count: int, rng: np.random.Generator
    ) -> Ints:
        """`count` distinct rows, with one of every class if `count` allows it."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
