"""Calling any scikit-learn estimator in the same way, ours or the user's."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from hybridsel.errors import InputError, suggest

# What a library needs in order to keep off the standard output, or to take categories.
_LIBRARY_SETTINGS: dict[str, dict[str, Any]] = {
    "lightgbm": {"verbose": -1},
    "xgboost": {"enable_categorical": True},
}
_CLASS_WEIGHTS = ("class_weight", "class_weights")  # the second is CatBoost's


def fresh(estimator: Any, seed: int) -> Any:
    """An unfitted copy that is seeded wherever it was not, and starts no threads of its own."""
    new = unfitted(estimator)
    for part in parts_of(new):
        if is_estimator(part):
            part.set_params(**_settings_for(part, seed))
        elif getattr(part, "random_state", seed) is None:
            part.random_state = seed
    return new


def unfitted(estimator: Any) -> Any:
    """As `clone`, which refuses CatBoost once a parameter is a list or a mapping."""
    if is_catboost(estimator):
        return type(estimator)(**estimator.get_params())
    if is_catboost(teacher := getattr(estimator, "teacher", None)):
        without_teacher = copy.copy(estimator).set_params(teacher=None)
        return clone(without_teacher).set_params(teacher=unfitted(teacher))
    return clone(estimator)


def _settings_for(estimator: Any, seed: int) -> dict[str, Any]:
    own, settings = estimator.get_params(deep=False), {}
    if is_catboost(estimator):
        return _catboost_settings(own, seed)
    if own.get("random_state", seed) is None:
        settings["random_state"] = seed
    if own.get("n_jobs") is not None:
        settings["n_jobs"] = 1
    if library := _LIBRARY_SETTINGS.get(type(estimator).__module__.partition(".")[0]):
        settings |= {"n_jobs": 1} | {key: own.get(key) or value for key, value in library.items()}
    return settings


def is_catboost(estimator: Any) -> bool:
    return hasattr(estimator, "get_cat_feature_indices")


def _catboost_settings(own: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """CatBoost lists only the parameters that were given, and refuses two names for one thing."""
    settings: dict[str, Any] = {"thread_count": 1}
    if own.keys().isdisjoint({"random_seed", "random_state"}):
        settings["random_seed"] = seed
    if own.keys().isdisjoint({"logging_level", "silent", "verbose"}):
        settings["logging_level"] = "Silent"
    if "allow_writing_files" not in own:
        settings["allow_writing_files"] = False
    return settings


def parts_of(value: Any) -> Iterator[Any]:
    """Every estimator and splitter in it, also those that a search has in its grid."""
    if is_estimator(value):
        yield value
        yield from parts_of(value.get_params(deep=False))
    elif is_splitter(value):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from parts_of(item)


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_splitter(value: Any) -> bool:
    """Whether it is one of scikit-learn's kind, or the class of one. They share no base class."""
    return hasattr(value, "split") and hasattr(value, "get_n_splits")


def takes(function: Callable[..., Any], keyword: str) -> bool:
    return keyword in inspect.signature(function).parameters


def call_with(fit: Callable[..., Any], X: Any, y: Any, **extras: Any) -> Any:
    """Call `fit` with those of the extras, such as `groups`, that it takes and that are given."""
    return fit(X, y, **_taken_by(fit, extras))


def _taken_by(fit: Callable[..., Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in extras.items() if value is not None and takes(fit, name)}


def weight_keyword(estimator: Any) -> str | None:
    """The keyword by which its `fit` takes row weights, also for an estimator inside it."""
    if takes(estimator.fit, "sample_weight"):
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    inner = getattr(estimator, "estimator", None)
    passes_on = is_estimator(inner) and inspect.getfullargspec(estimator.fit).varkw
    return weight_keyword(inner) if passes_on else None


def fit_keywords(learner: Any, name: str, sample_weight: Any, **extras: Any) -> dict[str, Any]:
    """The extras that are given and that its `fit` takes; and the weights, which it must take."""
    keywords = _taken_by(learner.fit, extras)
    if sample_weight is not None:
        if (keyword := weight_keyword(learner)) is None:
            raise InputError(f"{name} cannot use weights, and its rows have them.")
        keywords[keyword] = sample_weight
    return keywords


def number_class_weights(
    estimator: Any, classes: Sequence[Any], present: Sequence[int], renumbered: bool = True
) -> None:
    """The user names the classes, and an estimator sees those that are present as numbers.

    If `renumbered`, these run from 0 without a gap. Otherwise they are places in `classes`.
    """
    names = [str(name) for name in classes]
    for path, weights in estimator.get_params().items():
        if path.rpartition("__")[2] in _CLASS_WEIGHTS and isinstance(weights, dict):
            by_name = {str(name): weight for name, weight in weights.items()}
            if unknown := [name for name in by_name if name not in names]:
                hint = suggest(unknown[0], names)
                raise InputError(f"class_weight names no class {unknown[0]!r}. {hint}")
            numbered = {
                new if renumbered else old: by_name.get(names[old], 1.0)
                for new, old in enumerate(present)
            }
            estimator.set_params(**{path: numbered})
