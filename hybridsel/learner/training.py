"""The one function that trains any learner, on rows with weights or soft labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.estimators.class_weights import balance_classes, number_class_weights
from hybridsel._core.estimators.column_constraints import (
    number_lightgbm_constraints,
    rename_constrained_columns,
)
from hybridsel._core.estimators.inspection import (
    change_parameters,
    has_parameter,
    seeded_clone,
    taken_by,
)
from hybridsel._core.estimators.routing import fit_routed, takes_weights
from hybridsel._core.estimators.target_units import is_unit_free_tree
from hybridsel._core.frames import take_rows
from hybridsel.errors import InputError
from hybridsel.learner.encoding import AnyEncoder, EncoderSettings, encode_for
from hybridsel.learner.fitted import FittedClassifier, FittedLearner, FittedRegressor
from hybridsel.learner.inner_cv import bind_inner_folds
from hybridsel.learner.lines import obstacle_to_lines
from hybridsel.learner.tasks import set_task
from hybridsel.preprocessing.native import FrameEncoder
from hybridsel.preprocessing.soft_labels import as_lines
from hybridsel.preprocessing.targets import UNSCALED, TargetScale, training_values, with_mean_one
from hybridsel.sampling.rows import Rows
from hybridsel.task import Regression

_MAX_FLOAT32_OFFSET = 100  # of a target's mean, in its standard deviations


def train_learner(
    estimator: Any, name: str, rows: Rows, settings: EncoderSettings
) -> tuple[FittedLearner, Any]:
    """Encode the rows, fit the estimator in place, and return the learner and the encoded rows.

    `name` stands for the estimator in error messages.
    """
    rename_constrained_columns(estimator, rows.names)
    set_task(rows.task.name, estimator)
    if isinstance(rows.task, Regression):
        return _train_regressor(estimator, name, rows, settings)
    known = known_classes(rows)
    number_class_weights(estimator, rows.task.classes, known.tolist())
    if rows.soft_labels is not None and rows.population_shares is not None:
        # Soft labels keep the whole table's odds, whichever rows were picked.
        balance_classes(estimator, rows.population_shares)
    encoder, inputs = _encoded(estimator, rows, settings)
    # Some libraries need their classes numbered without a gap.
    fit_on_inputs(estimator, name, inputs, replace(rows, y=np.searchsorted(known, rows.y)))
    return FittedClassifier(encoder, estimator, rows.task, known), inputs


def _train_regressor(
    estimator: Any, name: str, rows: Rows, settings: EncoderSettings
) -> tuple[FittedRegressor, Any]:
    """Do `train_learner` for a numeric target, which a teacher's values replace if there are any.

    Other libraries' trees compute in float32 or with fixed thresholds, so they get the target
    standardised wherever that changes nothing but rounding. Any other learner gets it as it is.
    """
    encoder, inputs = _encoded(estimator, rows, settings)
    values = training_values(rows)
    scale = TargetScale.of(values, rows.weights)
    if is_unit_free_tree(estimator):
        values = scale.standardise(values)
    else:
        if abs(scale.centre) > _MAX_FLOAT32_OFFSET * scale.spread and isinstance(
            inputs, np.ndarray
        ):
            inputs = inputs.astype(np.float64)  # scikit-learn casts the target to the inputs' type
        scale = UNSCALED
    fit_on_inputs(estimator, name, inputs, replace(rows, y=values, soft_labels=None))
    return FittedRegressor(encoder, estimator, scale), inputs


def _encoded(estimator: Any, rows: Rows, settings: EncoderSettings) -> tuple[AnyEncoder, Any]:
    """Encode the rows for the estimator, and make its constraints refer to those inputs."""
    encoder, inputs = encode_for(estimator, rows, settings)
    if isinstance(encoder, FrameEncoder):
        number_lightgbm_constraints(estimator, list(inputs.columns))
    return encoder, inputs


def known_classes(rows: Rows) -> Ints:
    """Return the classes that a learner is shown: those in `y`, or with soft labels all of them."""
    return np.unique(rows.y) if rows.soft_labels is None else np.arange(rows.task.n_outputs)


def fit_on_inputs(learner: Any, name: str, inputs: Any, rows: Rows) -> None:
    """Fit a learner in place on encoded `inputs`, with the targets, weights and groups of `rows`.

    If there are soft labels and the learner takes none, each row is repeated once for each class,
    weighted by that class's probability. The rows' weights are scaled to a mean of 1, so that their
    unit cannot act as regularisation.
    """
    weights, soft_labels = rows.weights, rows.soft_labels
    weights = None if weights is None else with_mean_one(weights)
    labels, row_of_line = rows.y, np.arange(len(rows))
    if soft_labels is not None and not has_parameter(learner.fit, "soft_labels"):
        if obstacle := obstacle_to_lines(learner):
            raise InputError(f"{name} cannot learn from soft labels: {obstacle}.")
        row_of_line, labels, weights = as_lines(soft_labels, weights)
        inputs, soft_labels = take_rows(inputs, row_of_line), None
        # Histogram boosting would otherwise validate on lines of the rows that it trains on.
        change_parameters(learner, ["early_stopping"], lambda value: value != "auto" and value)
    elif weights is not None and not takes_weights(learner):
        raise InputError(
            f"{name} cannot use weights, but its training rows have them. Choose a learner that "
            "takes `sample_weight`."
        )
    if weights is not None and soft_labels is None and len(rows.task.classes):
        balance_classes(learner, np.bincount(labels, weights).astype(np.float64))
    has_nested_folds = bind_inner_folds(learner, rows, row_of_line)
    time = None if rows.time is None else rows.time[row_of_line]
    offered = {"groups": rows.groups[row_of_line], "time": time, "soft_labels": soft_labels}
    row_numbers = row_of_line if has_nested_folds else None
    fit_routed(learner, inputs, labels, weights, row_numbers, taken_by(learner.fit, offered))


def can_use_weights(prototype: Any) -> bool:
    """Return whether sample weights can reach the learner."""
    return takes_weights(seeded_clone(prototype, 0))
