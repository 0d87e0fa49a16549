"""From what a config says of an estimator, or from a Python object, to the estimator itself."""

import inspect
from difflib import get_close_matches
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, OutlierMixin, RegressorMixin, is_regressor

from hybridsel._core.estimators import is_splitter
from hybridsel._core.module_text import load_users_imports
from hybridsel._core.parameters import check_values, defaults
from hybridsel.config.bounds import check_grid_size
from hybridsel.errors import InputError, suggest
from hybridsel.pipeline.description import SET_BY_RUNNER
from hybridsel.registry import Role, methods

_INTERFACES = {
    "selector": ("fit_resample", "an imbalanced-learn sampler"),
    "reducer": ("transform", "a scikit-learn transformer"),
    "network": ("predict", "a scikit-learn classifier"),
}
_NO_CLASSIFIERS = (RegressorMixin, ClusterMixin, OutlierMixin)
_LEARNER_PARAMETERS = ("teacher", "estimator")  # these take a network as the config writes one


def swept(value: Any) -> list[Any]:
    """The value once for each combination of the sweeps inside it."""
    if isinstance(value, dict) and "sweep" in value:
        items = value["sweep"]
        items = items.tolist() if isinstance(items, np.ndarray) else items
        if len(value) > 1 or not isinstance(items, list | tuple | range) or not items:
            raise InputError("a sweep is a list of values, such as {sweep: [1, 3, 5]}.")
        check_grid_size(len(items))
        return [variant for item in items for variant in swept(item)]
    if not isinstance(value, dict | list):
        return [value]
    choices = list(map(swept, value.values() if isinstance(value, dict) else value))
    check_grid_size(*map(len, choices))
    if isinstance(value, list):
        return list(map(list, product(*choices)))
    return [dict(zip(value, items, strict=True)) for items in product(*choices)]


def class_of(given: Any, allow_import: bool) -> Any:
    """The class behind an import path, a class or an instance."""
    if not isinstance(given, str):
        return given if isinstance(given, type) else type(given)
    module, _, name = given.rpartition(".")
    if not allow_import and module != "hybridsel":
        raise InputError(
            f"class {given!r} runs outside code. If you trust it, pass --allow-import."
        )
    try:
        found = getattr(import_module(module), name)
    except Exception as error:  # importing runs the user's module
        raise InputError(f"cannot import class {given!r} (as package.Name): {error}") from None
    load_users_imports([module])  # while the config's folder is on the search path
    return found


def check_classifier(network: Any) -> None:
    """What a class cannot tell: a Pipeline or a search is whatever it wraps."""
    if is_regressor(network):
        raise InputError("it is a regressor, and a network must be a classifier.")


def check_role(role: Role, estimator_class: Any, name: str) -> None:
    needed, kind = _INTERFACES[role]
    fits = _is_estimator_class(estimator_class) and hasattr(estimator_class, needed)
    if not fits or (role == "network" and issubclass(estimator_class, _NO_CLASSIFIERS)):
        raise InputError(f"{name!r} is not an estimator class: a {role} must be {kind}.")


def parameters_for(
    estimator_class: Any, settings: dict[str, Any], allow_import: bool, ours: tuple[str, ...] = ()
) -> dict[str, Any]:
    """The settings, checked and with the estimators inside them built. `ours` are other keys."""
    known = [name for name in defaults(estimator_class) if name not in SET_BY_RUNNER]
    is_ours = estimator_class.__module__.startswith("hybridsel.")
    unknown = [
        name for name in settings if name not in (known if is_ours else defaults(estimator_class))
    ]
    if inspect.getfullargspec(estimator_class).varkw:
        # It takes any name, as LightGBM and XGBoost do, so only a near miss is a mistake.
        known = list(construct(estimator_class, {}).get_params(deep=False))
        unknown = [n for n in unknown if n not in known and get_close_matches(n, known, 1, 0.9)]
    if unknown:
        raise InputError(f"unknown option {unknown[0]!r}. {suggest(unknown[0], [*known, *ours])}")
    parameters = {
        name: _built(value, allow_import, _takes_learner(estimator_class, name))
        for name, value in settings.items()
    }
    if is_ours:
        check_values(estimator_class, parameters)
    return parameters


def construct(estimator_class: Any, parameters: dict[str, Any]) -> Any:
    try:
        return estimator_class(**parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"{error}.") from None


def _takes_learner(estimator_class: Any, name: str) -> bool:
    return name in _LEARNER_PARAMETERS and not isinstance(defaults(estimator_class).get(name), str)


def _built(value: Any, allow_import: bool, is_learner: bool = False) -> Any:
    if is_learner and isinstance(value, str):
        value = {"name": value}
    if type(value) in (list, tuple):
        return type(value)(_built(item, allow_import) for item in value)
    if not isinstance(value, dict):
        return value
    settings = dict(value)
    if is_learner and "name" in settings and "class" not in settings:
        if (network := str(settings.pop("name"))) not in methods("network"):
            raise InputError(f"unknown network {network!r}. {suggest(network, methods('network'))}")
        inner = methods("network")[network].load()
    elif isinstance(settings.get("class"), str) and "." in settings["class"]:
        inner = class_of(path := settings.pop("class"), allow_import)
        is_splitter_class = isinstance(inner, type) and is_splitter(inner)
        if not (_is_estimator_class(inner) or is_splitter_class):
            raise InputError(f"{path!r} is neither an estimator class nor a splitter.")
    else:
        return {key: _built(item, allow_import) for key, item in settings.items()}
    return construct(inner, parameters_for(inner, settings, allow_import))


def _is_estimator_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseEstimator)
