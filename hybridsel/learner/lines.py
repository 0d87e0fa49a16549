"""Checks of whether a learner can be trained on soft labels.

A learner without a `soft_labels` argument is trained on *lines*: each row is repeated once for each
class, with the probability of that class as its sample weight.
"""

from typing import Any

from hybridsel._core.estimators.class_weights import searched_balancing_flags
from hybridsel._core.estimators.inspection import (
    estimators_in,
    has_parameter,
    parameter_values,
    seeded_clone,
)
from hybridsel._core.estimators.libraries import is_sklearn
from hybridsel._core.estimators.routing import (
    parts_without_weights,
    takes_weights,
    wrapping_selectors,
)


def soft_label_obstacle(prototype: Any) -> str | None:
    """Return why a learner cannot learn from soft labels, or None if it can."""
    if has_parameter(prototype.fit, "soft_labels"):
        return None
    return obstacle_to_lines(seeded_clone(prototype, 0))


def obstacle_to_lines(learner: Any) -> str | None:
    """Return why an estimator that is ready to fit cannot learn from lines, or None if it can."""
    if unweighted := parts_without_weights(learner) + wrapping_selectors(learner):
        return f"{type(unweighted[0]).__name__} takes no sample weights"
    if not takes_weights(learner):
        return "sample weights cannot reach all its steps and scorers"
    return next(filter(None, map(_misuse_of_lines, estimators_in(learner))), None)


def _misuse_of_lines(part: Any) -> str | None:
    """Return how one estimator would take lines for independent rows, or None if it would not."""
    name = type(part).__name__
    if _stops_on_random_lines(part):
        return (
            f"{name} would stop early on repeats of the rows that it trains on, since soft labels "
            "repeat each row once per class, so turn its early stopping off"
        )
    has_svc = any(is_sklearn(inner, "SVC", "NuSVC") for inner in estimators_in(part))
    if has_svc and any(value is True for value in parameter_values(part, ["probability"])):
        return (
            "`probability=True` calibrates on folds that separate the lines of a row (one per "
            "class), which inverts the probabilities, so use CalibratedClassifierCV instead"
        )
    if "sampling_strategy" in part.get_params(deep=False):
        return (
            f"{name} balances the classes by counting lines, and soft labels give every class the "
            'same number of lines, so use a learner with `class_weight="balanced"` instead'
        )
    if flags := searched_balancing_flags(part):
        return (
            f"`{flags[0]}` balances the classes by counting lines, and soft labels give every "
            "class the same number of lines, so search over `class_weight` with None and "
            '"balanced" instead'
        )
    return None


def _stops_on_random_lines(part: Any) -> bool:
    """Return whether the estimator stops early on a random split, which divides a row's lines."""
    parameters = part.get_params(deep=False)
    if not parameters.get("validation_fraction") or has_parameter(part.fit, "groups"):
        return False
    return parameters.get("early_stopping", parameters.get("n_iter_no_change") is not None) is True


def subsamples_lines(prototype: Any) -> bool:
    """Return whether a learner is set to train each tree on a random share of its lines."""
    shares = parameter_values(prototype, ("subsample", "bagging_fraction", "max_samples"))
    return any(isinstance(share, float) and share < 1 for share in shares)
