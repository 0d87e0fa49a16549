"""Calling any scikit-learn estimator in the same way, ours or the user's."""

import inspect
from collections.abc import Callable
from typing import Any

from sklearn.base import clone


def fresh(estimator: Any, seed: int) -> Any:
    """An unfitted copy that is seeded wherever it was not, and starts no threads of its own."""
    copy = clone(estimator)
    settings = {}
    for path, value in copy.get_params().items():
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            settings[path] = seed
        elif name == "n_jobs":
            settings[path] = 1
    return copy.set_params(**settings)


def call_with(fit: Callable[..., Any], X: Any, y: Any, **extras: Any) -> Any:
    """Call `fit` with those of the extras, such as `groups`, that it takes and that are given."""
    taken = inspect.signature(fit).parameters
    return fit(X, y, **{k: v for k, v in extras.items() if k in taken and v is not None})
