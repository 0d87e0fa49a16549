"""Parsing a config's `selector`, `reducer` and `network` entries into checked steps."""

import re
from dataclasses import replace
from itertools import product
from typing import Any, get_args

from hybridsel._core.estimators.inspection import changed_parameters, is_estimator
from hybridsel._core.parameters import Budget, check_value, defaults
from hybridsel.config.booster_options import check_booster_options
from hybridsel.config.bounds import check_grid_size
from hybridsel.config.sweeps import swept
from hybridsel.config.user_methods import (
    check_role,
    class_of,
    construct,
    copy_of,
    is_ours,
    parameters_for,
)
from hybridsel.errors import InputError, suggest
from hybridsel.pipeline.description import (
    BUDGET_KEYS,
    BUDGET_PARAMETERS,
    Chain,
    Like,
    PerDataset,
    Step,
    budget_parameter,
)
from hybridsel.pipeline.plain_values import import_path, plain
from hybridsel.preprocessing.encoder import Scale
from hybridsel.registry import LIBRARY_NETWORKS, Method, Role, methods, names

PERCENTAGE = r"^(\d*\.?\d+) ?%$"  # a share as text
# The keys of an entry that the runner reads itself, and does not pass to the estimator.
_RUNNER_KEYS = ("name", "chain", "rows", "features", "fit_on", "label", "scale")


def parse_choices(role: Role, entry: Any, allow_import: bool) -> list[Chain]:
    """Return every alternative that an entry stands for, with lists and sweeps expanded.

    Each alternative is a tuple of steps: empty for `none`, and longer than one for a chain of
    selectors.
    """
    if isinstance(entry, list | tuple):
        if not entry:
            raise InputError("the list is empty.")
        return [chain for item in entry for chain in parse_choices(role, item, allow_import)]
    if is_estimator(entry) or isinstance(entry, type):
        entry = {"class": entry}
    if entry in (None, "none", {"name": "none"}) and role != "network":
        return [()]
    if not isinstance(entry, str | dict):
        raise InputError(f"expected a name or {{name: ..., OPTION: ...}}, got {entry!r}.")
    if isinstance(entry, dict) and "chain" in entry:
        return _chains(role, entry, allow_import)
    variants = swept({"name": entry} if isinstance(entry, str) else entry)
    if isinstance(entry, dict) and "sweep" in entry:
        return parse_choices(role, variants, allow_import)
    return [(step,) for settings in variants for step in _steps(role, settings, allow_import)]


def _chains(role: Role, entry: dict[str, Any], allow_import: bool) -> list[Chain]:
    """Return every combination of the alternatives for the links of a `{chain: [...]}` entry."""
    links = entry["chain"]
    if role != "selector" or len(entry) > 1 or not isinstance(links, list) or not links:
        raise InputError("a chain is a list of selectors, such as {chain: [enn, fcnn]}.")
    choices = [parse_choices(role, link, allow_import) for link in links]
    check_grid_size(*map(len, choices))
    return [sum(chain, ()) for chain in product(*choices)]


def _steps(role: Role, settings: dict[str, Any], allow_import: bool) -> list[Step]:
    """Build and check the step that the settings describe, and return it once for each budget.

    The method is given by `name`, or by `class` as an import path, a class or an instance. This
    function removes keys from `settings`.
    """
    instance = None
    if role == "network" and str(settings.get("name")) in LIBRARY_NETWORKS:
        settings.setdefault("class", settings.pop("name"))
    if "class" in settings:
        given = settings.pop("class")
        estimator_class = class_of(given, allow_import)
        name = given if isinstance(given, str) else import_path(estimator_class)
        check_role(role, estimator_class, name)
        if is_estimator(given):
            instance = given
        if is_ours(estimator_class):
            if instance is not None:
                settings = changed_parameters(instance) | settings
            name = _name_in_registry(role, estimator_class, settings) or name
    else:
        name = _registered_name(role, settings.pop("name", None))
        estimator_class = methods(role)[name].load()
    is_registered, budget_key = name in methods(role), BUDGET_KEYS[role]
    try:
        runner_settings = _take_runner_settings(role, settings)
        budget = (
            _take_budget(role, estimator_class, settings, is_registered) if budget_key else None
        )
        runner_keys = ("scale", "label", budget_key) if budget_key else ("scale", "label")
        parameters = parameters_for(estimator_class, settings, allow_import, runner_keys)
        if is_registered:
            step = Step.of_class(role, name, estimator_class, parameters)
        elif instance is None:
            step = Step(role, name, construct(estimator_class, parameters), plain(parameters))
        else:
            prototype = copy_of(instance).set_params(**parameters)
            step = Step(role, name, prototype, _instance_options(prototype))
        copy_of(step.prototype)  # every fit gets a copy, so a class must allow that
        check_booster_options(step.prototype)
        budgets = [step.budget] if budget is None else _budgets(budget_key, budget, allow_import)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return [replace(step, budget=each, **runner_settings) for each in budgets]


def _instance_options(instance: Any) -> dict[str, Any]:
    """Return the non-default parameters of a user's instance, as plain JSON.

    A parameter with the name of one of the runner's keys is listed as `self.NAME`, so that it
    cannot be mistaken for that key.
    """
    options = plain(changed_parameters(instance))
    return {f"self.{key}" if key in _RUNNER_KEYS else key: options[key] for key in options}


def _registered_name(role: Role, name: Any) -> str:
    """Return the name if the registry has it for this role, or else raise a helpful error."""
    if name is None:
        raise InputError(f"the {role} needs a name, as in {{name: {next(iter(methods(role)))}}}.")
    if str(name) in methods(role):
        return name
    for other in get_args(Role):
        if str(name) in names(other):
            raise InputError(f"{name!r} is a {other}, not a {role}.")
    if "." in str(name):
        raise InputError(f"unknown {role} {name!r}. Name a class as {{class: {name}}}.")
    raise InputError(f"unknown {role} {name!r}. {suggest(name, names(role))}")


def _name_in_registry(role: Role, estimator_class: Any, settings: dict[str, Any]) -> str | None:
    """Return the registry's name for one of our classes, or None if it has none in this role.

    A class with several names, such as `BIRS`, gets the one whose preset agrees most with the
    settings. The class's defaults for the preset's keys are added to `settings`, so that the preset
    overrides none of them.
    """
    given = dict(defaults(estimator_class)) | settings
    candidates = [
        method
        for method in methods(role).values()
        if estimator_class.__name__ in method.class_names
    ]
    if not candidates:
        return None

    def agreement(method: Method) -> int:
        return sum(given[key] == value for key, value in method.preset.items())

    best = max(candidates, key=agreement)
    settings |= {key: given[key] for key in best.preset}
    return best.name


def _take_runner_settings(role: Role, settings: dict[str, Any]) -> dict[str, Any]:
    """Remove `scale`, `fit_on` and `label` from the settings, and return them checked."""
    valid = {"scale": ("auto", *get_args(Scale))}
    if role == "reducer":
        valid["fit_on"] = ("selected", "all")
    chosen = {key: settings.pop(key) for key in valid if key in settings}
    for key, value in chosen.items():
        if value not in valid[key]:
            raise InputError(f"{key} cannot be {value!r}. {suggest(value, valid[key])}")
    if (label := settings.pop("label", None)) is not None:
        chosen["label"] = str(label)
    return chosen


def _take_budget(
    role: Role, estimator_class: Any, settings: dict[str, Any], is_registered: bool
) -> Any:
    """Remove `rows` or `features` from the settings, and return its value or None.

    A registered method also accepts its budget under the name of its own parameter, such as
    `n_components`.
    """
    key, parameter = BUDGET_KEYS[role], budget_parameter(role, defaults(estimator_class))
    if parameter and (is_registered or key in settings):
        if key != parameter and key in settings and parameter in settings:
            raise InputError(f"{key} and {parameter} are the same setting: give only one of them.")
        return settings.pop(key, settings.pop(parameter, None))
    if key in settings and not is_registered:
        raise InputError(
            f"this class has no parameter that {key!r} could set. Such a parameter must have one "
            f"of these names: {', '.join(BUDGET_PARAMETERS[role])}."
        )
    if key in settings:
        raise InputError(
            f"this method decides for itself how many {key} to keep, so it takes no {key!r}."
        )
    return None


def _budgets(key: str, entry: Any, allow_import: bool) -> list[Any]:
    """Return the budgets that a value of `rows` or `features` lists, each parsed and checked."""
    match entry:
        case [_, *_]:
            return [budget for item in entry for budget in _budgets(key, item, allow_import)]
        case {"like": other, **rest} if key == "rows" and not rest:
            try:
                return [Like(chain) for chain in parse_choices("selector", other, allow_import)]
            except InputError as error:
                raise InputError(
                    f"in `like`, which takes a selector's name or its whole entry: {error}"
                ) from None
        case {"per_dataset": dict(by_name), **rest} if not rest:
            return [PerDataset({str(name): checked_budget(key, by_name[name]) for name in by_name})]
    return [checked_budget(key, entry)]


def checked_budget(key: str, entry: Any) -> int | float:
    """Return the count or share of rows or features that an entry such as 5, 0.25 or 25% means."""
    percent = re.match(PERCENTAGE, entry) if isinstance(entry, str) else None
    try:
        return check_value(key, Budget, float(percent[1]) / 100 if percent else entry)
    except InputError:
        raise InputError(
            f"{key} should be a count such as 5 or a share such as 0.25 or 25%, got {entry!r}."
        ) from None
