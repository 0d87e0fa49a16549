"""The rules for how many rows an estimator gets, and which selector chooses them."""

import re
from typing import Any

import numpy as np

from hybridsel._core.estimators.inspection import estimators_in, has_parameter, parameter_values
from hybridsel._core.estimators.libraries import is_catboost, is_sklearn
from hybridsel._core.parameters import Budget, count_of
from hybridsel.coreset.subsets import column_positions
from hybridsel.learner.lines import soft_label_obstacle, subsamples_lines
from hybridsel.registry import RANDOM_SELECTOR, SOFT_SELECTOR
from hybridsel.sampling.rows import Rows
from hybridsel.selection.guided.distilled import DistilledSelector
from hybridsel.selection.guided.guided_rows import GuidedSelector
from hybridsel.table_encoder import TableEncoder

# A share is raised to so many rows, in all and for each class: fewer would save no time.
_MIN_ROWS = 30
_MIN_ROWS_PER_CLASS = 10
# The rows that are set aside for calibration. Fewer than the minimum would add noise.
_CALIBRATION_SHARE = 0.15
_MIN_CALIBRATION_ROWS = 100
_MAX_CALIBRATION_ROWS = 2000
_MAX_ONE_HOT_LEVELS = 255  # CatBoost's own limit
_LOSS_PARAMETERS = ("loss", "loss_function", "objective", "criterion")
# The names of such losses in scikit-learn, LightGBM, XGBoost and CatBoost, and of such classes.
_NOT_THE_MEAN = re.compile(
    "quantile(?!transformer)|expectile|absolute|huber|epsilon_insensitive|svr$|l1$|^map?e$|^fair$",
    re.IGNORECASE,
)


def row_count(budget: Budget, rows: Rows) -> int:
    """Return how many rows to keep. It is at least one for each class, and at most all."""
    least = rows.task.n_outputs
    if isinstance(budget, float):
        least = max(_MIN_ROWS, _MIN_ROWS_PER_CLASS * least)
    return min(len(rows), max(least, count_of(budget, len(rows))))


def calibration_count(estimator: Any, rows: Rows, n_kept: int) -> int:
    """Return how many rows to set aside, or 0 if the estimator cannot be calibrated on them."""
    count = min(int(_CALIBRATION_SHARE * len(rows)), _MAX_CALIBRATION_ROWS, len(rows) - n_kept - 1)
    has_scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    scores_pairs = "ovo" in parameter_values(estimator, ["decision_function_shape"])
    has_threshold = _holds(estimator, "FixedThresholdClassifier", "TunedThresholdClassifierCV")
    is_possible = len(rows.task.classes) > 1 and has_scores and not (scores_pairs or has_threshold)
    return count if is_possible and count >= _MIN_CALIBRATION_ROWS else 0


def default_selector(estimator: Any, rows: Rows, n_kept: int) -> Any:
    """Return the selector that suits an estimator, by its name or as an instance."""
    if not len(rows.task.classes):
        # A teacher's values are means. On a skewed target, those are far from any quantile.
        return SOFT_SELECTOR if _predicts_the_mean(estimator) else RANDOM_SELECTOR
    if has_parameter(estimator.fit, "soft_labels") or _lines_pay(estimator, rows, n_kept):
        # On two tables, this takes 40 % less time than its defaults, for 0.05 points of AUC.
        return DistilledSelector(max_rounds=3, student_members=1)
    if _holds(estimator, "KNeighborsClassifier", "RadiusNeighborsClassifier"):
        return RANDOM_SELECTOR  # they need rows everywhere, and guided rows gather at the borders
    # Rows for the AUC make the classes equally common, which only calibration can undo.
    is_calibrated = calibration_count(estimator, rows, n_kept) > 0
    # On two tables, a student of one member saves a quarter of the time, and loses no AUC.
    return GuidedSelector(metric="auc" if is_calibrated else "log_loss", student_members=1)


def _lines_pay(estimator: Any, rows: Rows, n_kept: int) -> bool:
    """Return whether the estimator learns well and quickly from a line for each row and class."""
    n_classes = rows.task.n_outputs
    if n_classes > 2 and n_classes * n_kept > len(rows) / 2:
        return False
    if soft_label_obstacle(estimator) or subsamples_lines(estimator):
        return False
    if _has_unweighted_statistics(estimator, rows):
        return False
    # Both lines of an uncertain row become support vectors: three times as slow, and no better.
    return not _holds(estimator, "SVC", "NuSVC")


def _has_unweighted_statistics(estimator: Any, rows: Rows) -> bool:
    """Return whether levels would get statistics of the lines' labels, without their weights."""
    if is_catboost(estimator):
        parameters = estimator.get_params()
        columns = column_positions(parameters.get("cat_features", []), rows.names)
        most_levels = max((len(np.unique(rows.X[:, at])) for at in columns), default=0)
        return most_levels > parameters.get("one_hot_max_size", _MAX_ONE_HOT_LEVELS)
    has_encoder = any(isinstance(part, TableEncoder) for part in estimators_in(estimator))
    has_catboost = any(each is not None for each in parameter_values(estimator, ["cat_features"]))
    return has_catboost or (has_encoder and bool(rows.categorical.any()))


def prepare_for_lines(estimator: Any) -> None:
    """Make CatBoost encode levels one-hot, in place, unless the user has set when it does."""
    for part in filter(is_catboost, estimators_in(estimator)):
        part.set_params(**{"one_hot_max_size": _MAX_ONE_HOT_LEVELS} | part.get_params())


def _predicts_the_mean(estimator: Any) -> bool:
    """Return whether a regressor aims at the mean, and not at the median or another quantile."""
    losses = parameter_values(estimator, _LOSS_PARAMETERS)
    names = (type(part).__name__ for part in estimators_in(estimator))
    if any(_NOT_THE_MEAN.search(text) for text in (*losses, *names) if isinstance(text, str)):
        return False
    transforms = parameter_values(estimator, ["inverse_func", "transformer"])
    return not (_holds(estimator, "TransformedTargetRegressor") and any(map(_bends, transforms)))


def _bends(transform: Any) -> bool:
    """Return whether a transform of the target may be more than a change of its unit."""
    return transform is not None and not type(transform).__name__.endswith("Scaler")


def _holds(estimator: Any, *class_names: str) -> bool:
    """Return whether an estimator is or contains one of these classes of scikit-learn."""
    return any(is_sklearn(part, *class_names) for part in estimators_in(estimator))
