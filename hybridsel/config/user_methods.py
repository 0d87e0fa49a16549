"""Building and checking the estimators that a config names or that a user passes as objects."""

import inspect
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sklearn.base import ClusterMixin, OutlierMixin

from hybridsel._core.estimators.inspection import is_splitter, safe_clone
from hybridsel._core.estimators.libraries import library_of
from hybridsel._core.parameters import check_values, defaults
from hybridsel._core.user_modules import load_users_imports
from hybridsel.errors import InputError, suggest
from hybridsel.learner.tasks import LEARNER_PARAMETERS
from hybridsel.pipeline.description import SET_BY_RUNNER
from hybridsel.registry import LIBRARY_NETWORKS, Role, methods, names

# For each role: the methods that a class needs, and what users know such a class as.
_INTERFACES = {
    "selector": (("fit_resample",), "an imbalanced-learn sampler"),
    "reducer": (("fit", "transform"), "a scikit-learn transformer"),
    "network": (("fit", "predict"), "a scikit-learn classifier or regressor"),
}
_TYPO_SIMILARITY = 0.9  # difflib's ratio from which a name counts as a misspelling of another
_UNSUPERVISED_MIXINS = (ClusterMixin, OutlierMixin)
_XGBOOST_CATEGORIES = "enable_categorical"


def is_ours(estimator_class: Any) -> bool:
    """Return whether the class is defined in hybridsel."""
    return estimator_class.__module__.startswith("hybridsel.")


def class_of(given: Any, allow_import: bool) -> Any:
    """Return the class for an import path, a library's short name, a class or an instance.

    An import path outside hybridsel needs `allow_import`, since importing runs the module's code.
    """
    if not isinstance(given, str):
        return given if isinstance(given, type) else type(given)
    if given in LIBRARY_NETWORKS:
        if find_spec(given) is None:
            raise InputError(f"{given} is not installed. Install it with: pip install {given}")
        given, allow_import = LIBRARY_NETWORKS[given].path, True
    module, _, name = given.rpartition(".")
    if not allow_import and module != "hybridsel":
        raise InputError(
            f"class {given!r} runs code from outside hybridsel. If you trust it, pass "
            "--allow-import."
        )
    try:
        imported = getattr(import_module(module), name)
    except Exception as error:  # importing runs the user's module
        raise InputError(f"cannot import class {given!r} (as package.Name): {error}") from None
    load_users_imports([module])  # while the config's folder is on the search path
    return imported


def check_role(role: Role, estimator_class: Any, name: str) -> None:
    """Refuse a class that lacks the methods of its role, or a network that is unsupervised."""
    needed, kind = _INTERFACES[role]
    has_methods = _is_estimator_class(estimator_class) and all(
        hasattr(estimator_class, method) for method in needed
    )
    if not has_methods or (role == "network" and issubclass(estimator_class, _UNSUPERVISED_MIXINS)):
        raise InputError(
            f"{name!r} cannot be a {role}: that must be {kind}, with {' and '.join(needed)}."
        )


def parameters_for(
    estimator_class: Any,
    settings: dict[str, Any],
    allow_import: bool,
    runner_keys: tuple[str, ...] = (),
) -> dict[str, Any]:
    """Check the settings, and return them as keyword arguments with nested estimators built.

    `runner_keys` are the keys that the caller has already removed. They serve only as suggestions
    for a misspelt name.
    """
    _check_names(estimator_class, settings, runner_keys)
    if not allow_import:
        _check_unrestricted(estimator_class, settings)
    parameters = {}
    for name, value in settings.items():
        try:
            parameters[name] = _built(value, allow_import, _takes_learner(estimator_class, name))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if is_ours(estimator_class):
        check_values(estimator_class, parameters)
    return parameters


def _check_unrestricted(estimator_class: Any, given: Iterable[str]) -> None:
    """Refuse a library's options that write files or connect to other machines."""
    network = LIBRARY_NETWORKS.get(estimator_class.__module__.partition(".")[0])
    if network and (restricted := [name for name in given if name in network.restricted]):
        raise InputError(
            f"option {restricted[0]!r} writes files or connects to other machines. "
            "If you trust it, pass --allow-import."
        )


def _check_names(estimator_class: Any, given: Iterable[str], runner_keys: tuple[str, ...]) -> None:
    """Refuse an option that the class does not take, and suggest a similar name."""
    known = list(defaults(estimator_class))
    if is_ours(estimator_class):
        known = [name for name in known if name not in SET_BY_RUNNER]
    unknown = [name for name in given if name not in known]
    if inspect.getfullargspec(estimator_class).varkw:
        # It takes any name, so only a near miss is surely a mistake.
        instance = construct(estimator_class, {})
        if library_of(instance):  # `check_booster_options` knows all their names
            return
        known = list(instance.get_params(deep=False))
        unknown = [
            name
            for name in unknown
            if name not in known and get_close_matches(str(name), known, cutoff=_TYPO_SIMILARITY)
        ]
    if unknown:
        hint = suggest(unknown[0], [*known, *runner_keys])
        raise InputError(f"unknown option {unknown[0]!r}. {hint}")


def construct(estimator_class: Any, parameters: dict[str, Any]) -> Any:
    """Instantiate the class, and report a constructor's refusal as an `InputError`."""
    if (
        estimator_class.__module__.startswith("xgboost.")
        and parameters.get(_XGBOOST_CATEGORIES) is False
    ):
        parameters = parameters | {_XGBOOST_CATEGORIES: None}  # also off, but not the same as unset
    try:
        return estimator_class(**parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"{error}.") from None


def copy_of(estimator: Any) -> Any:
    """Return an unfitted clone, or raise an `InputError` if scikit-learn cannot make one."""
    try:
        return safe_clone(estimator)
    except (AttributeError, RuntimeError, TypeError) as error:
        raise InputError(f"scikit-learn cannot clone this estimator: {error}.") from None


def _takes_learner(estimator_class: Any, name: str) -> bool:
    """Return whether the parameter holds a learner, so that a string in it names a network."""
    return name in LEARNER_PARAMETERS and not isinstance(defaults(estimator_class).get(name), str)


def _built(value: Any, allow_import: bool, is_learner: bool = False) -> Any:
    """Return a parameter's value, with each `{class: ...}` in it replaced by an instance.

    With `is_learner`, a network's name or `{name: ...}` is instantiated too.
    """
    if is_learner and isinstance(value, str):
        value = {"name": value}
    if type(value) in (list, tuple):
        return type(value)(_built(item, allow_import) for item in value)
    if not isinstance(value, dict):
        return value
    settings = dict(value)
    if is_learner and "name" in settings and "class" not in settings:
        if (network := str(settings.pop("name"))) not in names("network"):
            raise InputError(f"unknown network {network!r}. {suggest(network, names('network'))}")
        registered = methods("network").get(network)
        inner_class = registered.load() if registered else class_of(network, allow_import)
    elif _names_a_class(settings.get("class")):
        path = settings.pop("class")
        inner_class = class_of(path, allow_import)
        is_splitter_class = isinstance(inner_class, type) and is_splitter(inner_class)
        if not (_is_estimator_class(inner_class) or is_splitter_class):
            raise InputError(f"{path!r} is neither an estimator class nor a splitter.")
    else:
        return {key: _built(item, allow_import) for key, item in settings.items()}
    return construct(inner_class, parameters_for(inner_class, settings, allow_import))


def _names_a_class(value: Any) -> bool:
    """Return whether the value is an import path, or a library's short name such as `xgboost`."""
    return isinstance(value, str) and ("." in value or value in LIBRARY_NETWORKS)


def _is_estimator_class(value: Any) -> bool:
    """Return whether it is a class with `get_params` and `set_params`.

    It need not derive from `BaseEstimator`, which CatBoost's classes do not.
    """
    return isinstance(value, type) and hasattr(value, "get_params") and hasattr(value, "set_params")
