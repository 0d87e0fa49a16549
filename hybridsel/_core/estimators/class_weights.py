"""Functions that rewrite the class weights of an estimator, its parts and its search grids."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hybridsel._core.arrays import Float64
from hybridsel._core.estimators.inspection import (
    change_parameters,
    estimators_in,
    grids_of,
    safe_clone,
)
from hybridsel._core.estimators.libraries import library_of
from hybridsel.errors import InputError, suggest

_WEIGHT_PARAMETERS = ("class_weight", "class_weights")  # the second is CatBoost's
_LIGHTGBM_BALANCING = ("is_unbalance", "unbalance", "unbalanced_sets")
# For each of CatBoost's `auto_class_weights`, the exponent of the inverse class totals.
_CATBOOST_POWERS = {"Balanced": 1, "SqrtBalanced": 0.5}


def number_class_weights(
    estimator: Any, classes: Iterable[Any], present: Sequence[int], renumbered: bool = True
) -> None:
    """Replace the class names in each `class_weight` by class numbers, in place.

    `present` holds the positions in `classes` of the classes that the training rows have, and only
    those get a weight. If `renumbered`, they are numbered from 0 without a gap. Otherwise each
    keeps its position.
    """
    names = [str(name) for name in classes]

    def numbered(weights: Any) -> Any:
        if not isinstance(weights, dict):
            return weights
        by_name = {str(name): weight for name, weight in weights.items()}
        if unknown := [name for name in by_name if name not in names]:
            hint = suggest(unknown[0], names)
            raise InputError(
                f"class_weight names the class {unknown[0]!r}, which does not exist. {hint}"
            )
        return {
            new if renumbered else old: by_name.get(names[old], 1.0)
            for new, old in enumerate(present)
        }

    change_parameters(estimator, _WEIGHT_PARAMETERS, numbered)


def balance_classes(estimator: Any, totals: Float64) -> None:
    """Replace settings such as `class_weight="balanced"` by explicit weights, in place.

    `totals` holds the total sample weight of each class, and the new weights make these equal.
    Several libraries would balance by counting rows instead. That fails for soft labels, which are
    passed as one weighted copy of each row for every class.
    """
    mean_total = totals.sum() / np.count_nonzero(totals)
    weights = mean_total / np.where(totals > 0, totals, mean_total)
    for part in estimators_in(estimator):
        parameters = part.get_params(deep=False)
        flags = [name for name in _LIGHTGBM_BALANCING if parameters.get(name)]
        if library_of(part) == "lightgbm" and flags:
            part.set_params(class_weight="balanced", **dict.fromkeys(flags, False))
        if power := _CATBOOST_POWERS.get(parameters.get("auto_class_weights")):
            fixed = tuple(((weights / weights.min()) ** power).tolist())
            part.set_params(auto_class_weights="None", class_weights=fixed)
    mapping = dict(enumerate(weights.tolist()))

    def made_explicit(setting: Any) -> Any:
        return mapping if setting in ("balanced", "balanced_subsample") else setting

    change_parameters(estimator, ["class_weight"], made_explicit)


def searched_balancing_flags(search: Any) -> list[str]:
    """Return the keys of a search's grids that turn on LightGBM's own balancing of the classes.

    `balance_classes` cannot rewrite these, since another parameter would have to take their place.
    """
    return [
        path
        for grid in grids_of(search)
        for path in grid
        if str(path).rpartition("__")[2] in _LIGHTGBM_BALANCING
    ]


def without_class_weights(estimator: Any) -> Any:
    """Return a copy that weights all classes alike, so that its probabilities are unbiased."""
    neutral = safe_clone(estimator)
    change_parameters(neutral, ["class_weight"], lambda _: None)
    change_parameters(neutral, _LIGHTGBM_BALANCING, lambda _: False)
    # CatBoost does not accept None as the new value of a parameter.
    change_parameters(neutral, ["scale_pos_weight"], lambda weight: weight and 1)
    change_parameters(neutral, ["auto_class_weights"], lambda _: "None")
    change_parameters(neutral, ["class_weights"], _unit_weights)
    return neutral


def _unit_weights(weights: Any) -> Any:
    """Return a mapping or sequence of class weights with every weight set to 1."""
    if isinstance(weights, dict):
        return dict.fromkeys(weights, 1.0)
    return (1.0,) * len(weights) if isinstance(weights, list | tuple) else weights
