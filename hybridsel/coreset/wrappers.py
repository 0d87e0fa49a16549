"""`CoresetClassifier` and `CoresetRegressor`, which train an estimator on a part of the table."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hybridsel._core.arrays import Float64
from hybridsel._core.estimators.class_weights import (
    balance_classes,
    number_class_weights,
    without_class_weights,
)
from hybridsel._core.estimators.inspection import (
    change_parameters,
    has_parameter,
    parameter_values,
    safe_clone,
)
from hybridsel._core.estimators.libraries import is_catboost
from hybridsel._core.estimators.routing import fit_routed, takes_weights
from hybridsel._core.frames import as_pandas, is_frame, take_rows
from hybridsel._core.parameters import Budget, Learner, Seed, generator
from hybridsel._core.validation import Supervised
from hybridsel.coreset.defaults import (
    calibration_count,
    default_selector,
    prepare_for_lines,
    row_count,
)
from hybridsel.coreset.selecting import Coreset, Request, remembered_coreset, selector_step
from hybridsel.coreset.subsets import allow_unseen_levels, forget_dropped_columns, take_columns
from hybridsel.errors import InputError
from hybridsel.learner.tasks import check_task
from hybridsel.learner.training import fit_on_inputs
from hybridsel.pipeline.fit.calibration import fit_calibration
from hybridsel.pipeline.fitted import Calibration, logarithms
from hybridsel.preprocessing.estimator_input import checked_rows
from hybridsel.preprocessing.targets import training_values
from hybridsel.registry import RANDOM_SELECTOR
from hybridsel.sampling.rows import Rows
from hybridsel.task import Classification, TaskName


def _estimator_has(method: str) -> Callable[[Any], bool]:
    """Return the test of whether a wrapper's estimator, fitted or not, has this method."""
    return lambda wrapper: hasattr(getattr(wrapper, "estimator_", wrapper.estimator), method)


class _Coreset(MetaEstimatorMixin, Supervised):
    """The parameters, the selection and the training that both wrappers share."""

    # With metadata routing, the wrappers get these without being told to ask for them.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "time": True}

    def __init__(
        self,
        estimator: Learner,
        rows: Budget = 0.1,
        features: Budget | None = None,
        selector: str | Learner = None,
        memory: Any = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator: Any = estimator
        self.rows = rows
        self.features = features
        self.selector = selector
        self.memory = memory
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Select, and train a clone. All splits of the rows respect `groups` and `time`."""
        X = _as_table(X)
        rows = checked_rows(self, _with_column_types(X), y, sample_weight, groups, time)
        if not hasattr(self.estimator, "fit"):
            raise InputError(f"estimator should have a `fit`, got {self.estimator!r}.")
        check_task(rows.task.name, self.estimator, type(self.estimator).__name__)
        rows = self._learn_target(rows)
        seed = (
            None if self.random_state is None else int(generator(self.random_state).integers(2**31))
        )
        coreset = remembered_coreset(rows, self._request(rows, seed), self.memory)
        assert coreset.rows.ids is not None
        self.sample_indices_, self.notes_ = coreset.rows.ids, list(coreset.notes)
        self.support_ = np.isin(np.arange(self.n_features_in_), coreset.columns)
        learner = safe_clone(self.estimator)
        change_parameters(learner, ["random_state"], lambda own: seed if own is None else own)
        if not self.support_.all():
            forget_dropped_columns(learner, self.support_, rows.names)
        if len(coreset.rows) < len(rows):
            allow_unseen_levels(learner)
        self._train(learner, take_columns(X, self.support_), rows, coreset)
        return self

    def _learn_target(self, rows: Rows) -> Rows:
        """Record what the wrapper must know of the target, and return the rows to select from."""
        return rows

    def _request(self, rows: Rows, seed: int | None) -> Request:
        """Return what to select from these rows."""
        count, selector = row_count(self.rows, rows), self.selector
        if selector is None:
            selector = default_selector(self.estimator, rows, count)
        step = selector_step(selector)
        # Weights, soft labels and a random draw all keep the odds of the classes.
        keeps_odds = step.name == RANDOM_SELECTOR or getattr(step.prototype, "weighs_rows", False)
        if not step.budget_parameter:
            count = 0  # the selector decides for itself
        n_set_aside = 0 if keeps_odds else calibration_count(self.estimator, rows, count)
        return Request(selector, count, self.features, n_set_aside, seed)

    def _train(self, learner: Any, X: Any, rows: Rows, coreset: Coreset) -> None:
        """Fit the learner on the coreset, as `estimator_`. `X` holds the kept columns."""
        kept = coreset.rows
        if not len(kept.task.classes):
            kept = replace(kept, y=training_values(kept), soft_labels=None)
        if kept.weights is not None and kept.soft_labels is None and not takes_weights(learner):
            kept = _repeated_by_weight(kept)
        assert kept.ids is not None
        inputs = take_rows(X, kept.ids)
        if kept.soft_labels is not None and not has_parameter(learner.fit, "soft_labels"):
            prepare_for_lines(learner)
        is_whole_table = len(coreset.rows) == len(rows) and kept.soft_labels is None
        if is_whole_table and not _splits_need_care(learner, kept):
            fit_routed(learner, inputs, kept.y, kept.weights, None, {})  # as without the wrapper
        else:
            fit_on_inputs(learner, type(learner).__name__, inputs, kept)
        self.estimator_ = learner

    def _inputs(self, X: Any) -> Any:
        """Check new rows against the training table, and return their kept columns."""
        check_is_fitted(self)
        X = _as_table(X)
        validate_data(
            self, as_pandas(X[:0]) if is_frame(X) else X, reset=False, skip_check_array=True
        )
        return take_columns(X, self.support_)

    def __sklearn_clone__(self) -> Self:
        if not is_catboost(self.estimator):
            return super().__sklearn_clone__()
        # `clone` refuses CatBoost with a list of categorical columns, which would stop any search.
        without = copy.copy(self).set_params(estimator=None)
        return clone(without).set_params(estimator=safe_clone(self.estimator))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan = inner.allow_nan
            tags.input_tags.positive_only = inner.positive_only
        return tags


class CoresetClassifier(ClassifierMixin, _Coreset):
    """Select rows and columns, and train a clone of any classifier on them.

    The classifier gets the caller's own columns, so it can be a `Pipeline` for a data frame with
    text, dates and missing values. If it learns well from soft labels, it gets distilled rows.
    Otherwise it gets guided rows with their own labels, and its scores are calibrated on rows set
    aside. Nearest neighbours get random rows.

    `estimator_` is the fitted clone, which knows the classes by their positions in `classes_`.
    `sample_indices_` are the kept rows, and `support_` is the mask of the kept columns.

    Args:
        estimator: The classifier to train.
        rows: How many rows to keep, as a count or as a share. A share keeps at least 30, and ten
            for each class.
        features: How many columns `GuidedColumns` keeps, as a count or as a share. Default: all.
        selector: A selector or its name, in place of the default. `rows` replaces its own budget.
        memory: A folder or a `joblib.Memory`, in which fits on the same table share one selection.
        random_state: The seed of the selection, and of the classifier if that has none.
    """

    def _learn_target(self, rows: Rows) -> Rows:
        self.classes_ = np.asarray(rows.task.classes)
        return replace(rows, task=Classification([str(label) for label in self.classes_]))

    def _train(self, learner: Any, X: Any, rows: Rows, coreset: Coreset) -> None:
        numbers = list(range(len(self.classes_)))
        if self.classes_.tolist() != numbers:
            number_class_weights(learner, self.classes_, numbers)
        if len(coreset.rows) < len(rows):
            balance_classes(learner, rows.class_shares())
        self.calibration_: Calibration | None = None
        if not len(coreset.set_aside):
            super()._train(learner, X, rows, coreset)
            return
        # The selector has already favoured the rare classes, so weighting them again would
        # overshoot. Only the calibration applies the weights of the classes.
        unweighted = coreset._replace(rows=_with_classes_weighted_alike(coreset.rows))
        super()._train(without_class_weights(learner), X, rows, unweighted)
        held = rows.take(coreset.set_aside)
        weights = held.weights_or_ones * _class_weights(learner, len(numbers))[held.y]
        logits = self._logits(take_rows(X, coreset.set_aside))
        self.calibration_ = fit_calibration(logits, held.y, weights)

    def predict(self, X: Any, **options: Any) -> NDArray[Any]:
        """Return the class of each row."""
        inputs = self._inputs(X)
        if self.calibration_ is not None:
            return self.classes_[self._calibrated_logits(inputs, **options).argmax(axis=1)]
        return self.classes_[np.ravel(self.estimator_.predict(inputs, **options)).astype(np.intp)]

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any, **options: Any) -> Float64:
        """Return the probability of each of `classes_`, for each row."""
        inputs = self._inputs(X)
        if self.calibration_ is not None:
            return softmax(self._calibrated_logits(inputs, **options), axis=1)
        return self.estimator_.predict_proba(inputs, **options)

    @available_if(_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Float64:
        """Return the logarithms of the probabilities."""
        inputs = self._inputs(X)
        if self.calibration_ is not None:
            return log_softmax(self._calibrated_logits(inputs), axis=1)
        return self.estimator_.predict_log_proba(inputs)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Float64:
        """Return each row's margin for each class or, of two classes, for the second."""
        inputs = self._inputs(X)
        if self.calibration_ is None:
            return self.estimator_.decision_function(inputs)
        logits = self._calibrated_logits(inputs)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def _logits(self, inputs: Any, **options: Any) -> Float64:
        """Return the estimator's log probabilities or, failing those, its margins."""
        if hasattr(self.estimator_, "predict_proba"):
            return logarithms(self.estimator_.predict_proba(inputs, **options))
        return np.asarray(Classification.outputs(self.estimator_, inputs), dtype=np.float64)

    def _calibrated_logits(self, inputs: Any, **options: Any) -> Float64:
        assert self.calibration_ is not None
        slopes, offsets = self.calibration_
        return slopes * self._logits(inputs, **options) + offsets


class CoresetRegressor(RegressorMixin, _Coreset):
    """Select rows and columns, and train a clone of any regressor on them.

    The regressor gets the caller's own columns, so it can be a `Pipeline` for a data frame with
    text, dates and missing values. It gets distilled rows, whose targets are predicted values.
    One that aims at the median or a quantile, as `SVR` does, gets random rows as they are.

    `estimator_` is the fitted clone, `sample_indices_` are the kept rows, and `support_` is the
    mask of the kept columns.

    Args:
        estimator: The regressor to train.
        rows: How many rows to keep, as a count or as a share. A share keeps at least 30.
        features: How many columns `GuidedColumns` keeps, as a count or as a share. Default: all.
        selector: A selector or its name, in place of the default. `rows` replaces its own budget.
        memory: A folder or a `joblib.Memory`, in which fits on the same table share one selection.
        random_state: The seed of the selection, and of the regressor if that has none.
    """

    task: TaskName = "regression"

    def predict(self, X: Any, **options: Any) -> Any:
        """Return the estimator's predictions. Options such as `return_std` are passed on."""
        inputs = self._inputs(X)
        return self.estimator_.predict(inputs, **options)


def _as_table(X: Any) -> Any:
    """Return a data frame as it is, and anything else as a dense array of two dimensions."""
    if is_frame(X):
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # its numbers would otherwise become text
    return check_array(X, dtype=None, ensure_all_finite=False)


def _with_column_types(X: Any) -> Any:
    """Return an array that holds text as a data frame, so that each column has its own type."""
    if is_frame(X) or X.dtype.kind not in "OU":
        return X
    has_text = any(isinstance(cell, str) for cell in X.flat)
    return pd.DataFrame(X).infer_objects() if has_text else X


def _splits_need_care(learner: Any, rows: Rows) -> bool:
    """Return whether the learner may split the rows in a way that groups or time could change."""
    has_folds = any(True for _ in parameter_values(learner, ["cv"]))
    is_structured = rows.time is not None or rows.groups.max() + 1 < len(rows)
    return is_structured and (has_folds or has_parameter(learner.fit, "groups"))


def _repeated_by_weight(rows: Rows) -> Rows:
    """Return the rows repeated in proportion to their weights, for a learner that takes none.

    Whole weights are counts of copies, if that at most doubles the rows. Otherwise the number of
    rows stays the same. Each class keeps a row.
    """
    assert rows.weights is not None
    counts = rows.weights.astype(np.intp)
    if (counts != rows.weights).any() or counts.sum() > 2 * len(rows):
        cumulative = np.append(0, rows.weights.cumsum()) * len(rows) / rows.weights.sum()
        counts = np.diff(cumulative.round()).astype(np.intp)
    if len(rows.task.classes):
        first_of_class = np.unique(rows.y, return_index=True)[1]
        counts[first_of_class[np.bincount(rows.y, counts) == 0]] = 1
    return replace(rows.take(np.arange(len(rows)).repeat(counts)), weights=None)


def _with_classes_weighted_alike(rows: Rows) -> Rows:
    """Return the rows with their weights rescaled, so that each class has the same mean weight."""
    if rows.weights is None:
        return rows
    class_means = pd.Series(rows.weights).groupby(rows.y).transform("mean").to_numpy()
    return replace(rows, weights=rows.weights * rows.weights.mean() / class_means)


def _class_weights(learner: Any, n_classes: int) -> Float64:
    """Return the weight that a learner gives each class."""
    for setting in parameter_values(learner, ["class_weight", "class_weights"]):
        if isinstance(setting, dict):
            return np.array([setting.get(number, 1.0) for number in range(n_classes)])
        if isinstance(setting, list | tuple):
            return np.array(setting, dtype=np.float64)
    positive = next(filter(None, parameter_values(learner, ["scale_pos_weight"])), 1)
    return np.array([1.0, positive]) if n_classes == 2 else np.ones(n_classes)
