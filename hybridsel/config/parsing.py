"""From what a config says under selector, reducer or network to checked steps."""

import inspect
import json
from dataclasses import replace
from difflib import get_close_matches
from importlib import import_module
from itertools import product
from typing import Any, Literal, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, OutlierMixin, RegressorMixin

from hybridsel._core.parameters import Budget, check_value, check_values, defaults
from hybridsel.config.bounds import check_grid_size
from hybridsel.errors import InputError, suggest
from hybridsel.pipeline.description import (
    BUDGET_KEYS,
    SET_BY_RUNNER,
    Chain,
    Like,
    PerDataset,
    Step,
    budget_parameter,
)
from hybridsel.preprocessing.encoder import Scale
from hybridsel.registry import Role, methods

Imports = Literal["allowed", "refused", "unsavable"]
_REFUSALS = {
    "refused": "runs outside code. If you trust it, pass --allow-import.",
    "unsavable": "is imported, and a model file, having no pickle, holds only built-in methods.",
}
_NO_CLASSIFIERS = (RegressorMixin, ClusterMixin, OutlierMixin)
_INTERFACES = {
    "selector": ("fit_resample", "an imbalanced-learn sampler"),
    "reducer": ("transform", "a scikit-learn transformer"),
    "network": ("predict", "a scikit-learn classifier"),
}


def parse_choices(role: Role, entry: Any, imports: Imports) -> list[Chain]:
    """Each alternative that an entry stands for, as its steps: none, one, or a chain's."""
    if isinstance(entry, list | tuple):
        if not entry:
            raise InputError("the list is empty.")
        return [chain for item in entry for chain in parse_choices(role, item, imports)]
    if entry in (None, "none", {"name": "none"}) and role != "network":
        return [()]
    if isinstance(entry, dict) and "chain" in entry:
        return _chains(role, entry, imports)
    if not isinstance(entry, str | dict):
        raise InputError(f"expected a name or {{name: ..., OPTION: ...}}, got {entry!r}.")
    settings = {"name": entry} if isinstance(entry, str) else dict(entry)
    if "class" in settings:
        name = str(settings.pop("class"))
        estimator_class = _imported_class(role, name, imports)
    else:
        name = _registered_name(role, settings.pop("name", None))
        estimator_class = methods(role)[name].load()
    try:
        return [(step,) for step in _steps(role, name, estimator_class, settings, imports)]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _chains(role: Role, entry: dict[str, Any], imports: Imports) -> list[Chain]:
    links = entry["chain"]
    if role != "selector" or len(entry) > 1 or not isinstance(links, list) or not links:
        raise InputError("a chain is a list of selectors, such as {chain: [enn, fcnn]}.")
    choices = [parse_choices(role, link, imports) for link in links]
    check_grid_size(*map(len, choices))
    return [sum(chain, ()) for chain in product(*choices)]


def _registered_name(role: Role, name: Any) -> str:
    if name is None:
        raise InputError(f"the {role} needs a name, as in {{name: {next(iter(methods(role)))}}}.")
    if str(name) in methods(role):
        return name
    for other in get_args(Role):
        if str(name) in methods(other):
            raise InputError(f"{name!r} is a {other}, not a {role}.")
    raise InputError(f"unknown {role} {name!r}. {suggest(name, methods(role))}")


def _imported_class(role: Role, path: str, imports: Imports) -> Any:
    if imports != "allowed":
        raise InputError(f"class {path!r} {_REFUSALS[imports]}")
    module, _, name = path.rpartition(".")
    try:
        found = getattr(import_module(module), name)
    except Exception as error:  # importing runs the user's module
        raise InputError(f"cannot import class {path!r} (as package.Name): {error}") from None
    needed, kind = _INTERFACES[role]
    fits = isinstance(found, type) and issubclass(found, BaseEstimator) and hasattr(found, needed)
    if not fits or (role == "network" and issubclass(found, _NO_CLASSIFIERS)):
        raise InputError(f"{path!r} is not an estimator class: a {role} must be {kind}.")
    return found


def _steps(
    role: Role, name: str, estimator_class: Any, settings: dict[str, Any], imports: Imports
) -> list[Step]:
    """The step with the settings checked, once for each budget."""
    key, parameter = BUDGET_KEYS[role], budget_parameter(role, defaults(estimator_class))
    ours = {"scale": ("auto", *get_args(Scale))}
    if role == "reducer":
        ours["fit_on"] = ("selected", "all")
    chosen = {
        each: _choice(each, settings.pop(each), ours[each]) for each in ours & settings.keys()
    }
    budget = None
    if parameter and (name in methods(role) or key in settings):
        if key != parameter and key in settings and parameter in settings:
            raise InputError(f"{key} and {parameter} are the same setting: give one.")
        budget = settings.pop(key, settings.pop(parameter, None))
    elif key in settings:
        raise InputError(f"it decides for itself how many {key} to keep, so it takes no {key!r}.")
    _check_names(estimator_class, settings, [*ours, key] if parameter else list(ours))
    options = {option: _storable(option, value) for option, value in settings.items()}
    if name in methods(role):
        check_values(estimator_class, options)
        step = Step.registered(role, name, **options)
    else:
        step = Step(role, name, _construct(estimator_class, options), options)
    budgets = [step.budget] if budget is None else _budgets(key, budget, imports)
    return [replace(step, budget=each, **chosen) for each in budgets]


def _check_names(estimator_class: Any, settings: dict[str, Any], ours: list[str]) -> None:
    known = [name for name in defaults(estimator_class) if name not in SET_BY_RUNNER]
    unknown = [name for name in settings if name not in known]
    if inspect.getfullargspec(estimator_class).varkw:
        # It takes any name, as LightGBM and XGBoost do, so only a near miss is a mistake.
        known = list(_construct(estimator_class, {}).get_params(deep=False))
        unknown = [n for n in unknown if n not in known and get_close_matches(n, known, 1, 0.9)]
    if unknown:
        raise InputError(f"unknown option {unknown[0]!r}. {suggest(unknown[0], known + ours)}")


def _construct(estimator_class: Any, options: dict[str, Any]) -> Any:
    try:
        return estimator_class(**options)
    except (TypeError, ValueError) as error:
        raise InputError(f"{error}.") from None


def _storable(name: str, value: Any) -> Any:
    """A value as run.json can hold it. Only a config given in Python can have any other."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    try:
        json.dumps(value, sort_keys=True)
    except TypeError:
        raise InputError(
            f"{name} should be a number, text, list or mapping, got {value!r}."
        ) from None
    return value


def _choice(key: str, value: Any, valid: tuple[str, ...]) -> Any:
    if value not in valid:
        raise InputError(f"{key} cannot be {value!r}. {suggest(value, valid)}")
    return value


def _budgets(key: str, entry: Any, imports: Imports) -> list[Any]:
    match entry:
        case [_, *_]:
            return [budget for item in entry for budget in _budgets(key, item, imports)]
        case {"like": other, **rest} if key == "rows" and not rest:
            return [Like(chain) for chain in parse_choices("selector", other, imports)]
        case {"per_dataset": dict(by_name), **rest} if not rest:
            return [PerDataset({str(name): amount(key, by_name[name]) for name in by_name})]
    return [amount(key, entry)]


def amount(key: str, entry: Any) -> int | float:
    """A checked number of rows or features."""
    try:
        return check_value(key, Budget, entry)
    except InputError:
        raise InputError(
            f"{key} should be a count such as 5 or a share such as 0.25, got {entry!r}."
        ) from None
