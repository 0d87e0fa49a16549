"""From what a config says under selector, reducer or network to checked steps."""

import json
from dataclasses import replace
from itertools import product
from typing import Any, Literal, get_args

import numpy as np
from sklearn.base import BaseEstimator

from hybridsel._core.parameters import Budget, check_value, check_values, defaults
from hybridsel.config.bounds import check_grid_size
from hybridsel.errors import InputError, suggest
from hybridsel.pipeline.description import BUDGET_KEYS, SET_BY_RUNNER, Chain, Like, PerDataset, Step
from hybridsel.registry import Role, Scale, methods

Imports = Literal["allowed", "refused", "unsavable"]
_REFUSALS = {
    "refused": "runs outside code. If you trust it, pass --allow-import.",
    "unsavable": "is imported, and a model file, having no pickle, holds only built-in methods.",
}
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
    step = _named_step(role, settings, imports)
    try:
        return [(variant,) for variant in _configured(step, settings, imports)]
    except InputError as error:
        raise InputError(f"{step.name}: {error}") from None


def _chains(role: Role, entry: dict[str, Any], imports: Imports) -> list[Chain]:
    links = entry["chain"]
    if role != "selector" or len(entry) > 1 or not isinstance(links, list) or not links:
        raise InputError("a chain is a list of selectors, such as {chain: [enn, fcnn]}.")
    choices = [parse_choices(role, link, imports) for link in links]
    check_grid_size(*map(len, choices))
    return [sum(chain, ()) for chain in product(*choices)]


def _named_step(role: Role, settings: dict[str, Any], imports: Imports) -> Step:
    """Take the method's name or import path out of `settings`."""
    if "class" in settings:
        return _imported_step(role, str(settings.pop("class")), imports)
    if "name" not in settings:
        raise InputError(f"the {role} needs a name, as in {{name: {next(iter(methods(role)))}}}.")
    name = str(settings.pop("name"))
    if method := methods(role).get(name):
        return Step(role, name, scale=method.scale)
    for other in get_args(Role):
        if name in methods(other):
            raise InputError(f"{name!r} is a {other}, not a {role}.")
    raise InputError(f"unknown {role} {name!r}. {suggest(name, methods(role))}")


def _imported_step(role: Role, path: str, imports: Imports) -> Step:
    if imports != "allowed":
        raise InputError(f"class {path!r} {_REFUSALS[imports]}")
    step = Step(role, path)
    try:
        found = step.estimator_class
    except Exception as error:  # importing runs the user's module
        raise InputError(f"cannot import class {path!r} (as package.Name): {error}") from None
    needed, kind = _INTERFACES[role]
    fits = isinstance(found, type) and issubclass(found, BaseEstimator) and hasattr(found, needed)
    if "." not in path or not fits or (role == "network" and not _classifies(found)):
        raise InputError(f"{path!r} is not an estimator class: a {role} must be {kind}.")
    return step


def _classifies(estimator_class: type) -> bool:
    mixins = {base.__name__ for base in estimator_class.__mro__}
    return not mixins & {"RegressorMixin", "ClusterMixin", "OutlierMixin"}


def _configured(step: Step, settings: dict[str, Any], imports: Imports) -> list[Step]:
    """The step with the settings checked and its defaults filled in, once for each budget."""
    step = replace(step, scale=_choice(settings, "scale", step.scale, get_args(Scale)))
    if step.role == "reducer":
        step = replace(step, fit_on=_choice(settings, "fit_on", step.fit_on, ("selected", "all")))
    key, parameter = BUDGET_KEYS[step.role], step.budget_parameter
    known = {k: v for k, v in defaults(step.estimator_class).items() if k not in SET_BY_RUNNER}
    budget = None
    if parameter and (step.method or key in settings):
        if key != parameter and key in settings and parameter in settings:
            raise InputError(f"{key} and {parameter} are the same setting: give one.")
        budget = settings.pop(key, settings.pop(parameter, known.pop(parameter)))
    elif key in settings:
        raise InputError(f"it decides for itself how many {key} to keep, so it takes no {key!r}.")
    for name in settings.keys() - known.keys():
        valid = [*known, "scale", *[key] * bool(parameter), *["fit_on"] * (step.role == "reducer")]
        raise InputError(f"unknown option {name!r}. {suggest(name, valid)}")
    settings = {name: _storable(name, value) for name, value in settings.items()}
    if step.method:
        check_values(step.estimator_class, settings)
        settings = known | dict(step.method.preset) | settings
    if settings.get("random_state") is None:
        settings.pop("random_state", None)  # the runner derives it from the seed
    budgets = [None] if budget is None else _budgets(key, budget, imports)
    return [replace(step, options=settings, budget=each) for each in budgets]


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


def _choice(settings: dict[str, Any], key: str, default: Any, valid: tuple[str, ...]) -> Any:
    value = settings.pop(key, default)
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
