"""Parts of the caller's own table, and the changes that an estimator needs to train on one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.estimators.inspection import estimators_in, is_estimator
from hybridsel._core.estimators.libraries import is_sklearn
from hybridsel._core.frames import is_frame
from hybridsel.errors import InputError


def take_columns(X: Any, support: Mask) -> Any:
    """Return the supported columns, in the same kind of data frame or else as an array."""
    if support.all():
        return X
    columns = np.flatnonzero(support).tolist()
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, columns]
    if type(X).__module__.startswith("polars."):
        return X[:, columns]
    return X.select(columns) if is_frame(X) else np.asarray(X)[:, columns]


def allow_unseen_levels(estimator: Any) -> None:
    """Make scikit-learn's encoders accept the levels that only left-out rows have, in place."""
    for part in estimators_in(estimator):
        if getattr(part, "handle_unknown", None) != "error":
            continue
        if is_sklearn(part, "OneHotEncoder") and isinstance(part.categories, str):
            part.set_params(handle_unknown="infrequent_if_exist")
        if is_sklearn(part, "OrdinalEncoder") and isinstance(part.categories, str):
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def forget_dropped_columns(estimator: Any, support: Mask, names: Sequence[str]) -> None:
    """Rewrite the lists of columns in the part that reads the table first, in place.

    The lists are those of a `ColumnTransformer`, and those of categorical columns.
    """
    while (inner := _first_inner(estimator)) is not None:
        estimator = inner
    parameters = estimator.get_params(deep=False) if is_estimator(estimator) else {}
    if is_sklearn(estimator, "ColumnTransformer"):
        estimator.transformers = [
            (name, transformer, _remaining(columns, support, names))
            for name, transformer, columns in estimator.transformers
        ]
    for name in "cat_features", "categorical_features":
        if np.ndim(parameters.get(name, "")):
            estimator.set_params(**{name: _remaining(parameters[name], support, names)})


def _first_inner(estimator: Any) -> Any:
    """Return the part to which a pipeline, a search or another wrapper hands its table, or None."""
    if isinstance(estimator, Pipeline):
        return estimator.steps[0][1]
    return getattr(estimator, "estimator", getattr(estimator, "regressor", None))


def column_positions(columns: Any, names: Sequence[str]) -> Ints:
    """Return the positions of columns that are given as a `ColumnTransformer` takes them."""
    positions: Any = pd.Series(range(len(names)), index=list(names))
    key = columns if isinstance(columns, slice) else np.ravel(columns)
    try:
        return (positions.loc if _are_names(columns) else positions.iloc)[key].to_numpy()
    except (IndexError, KeyError):
        raise InputError(f"The estimator names columns that the table lacks: {columns}.") from None


def _are_names(columns: Any) -> bool:
    given = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
    return any(isinstance(each, str) for each in given)


def _remaining(columns: Any, support: Mask, names: Sequence[str]) -> Any:
    """Return the names or the new positions of those among some columns that are supported."""
    if callable(columns):
        return columns
    chosen = column_positions(columns, names)
    new_keys = np.array(names) if _are_names(columns) else support.cumsum() - 1
    kept = new_keys[chosen[support[chosen]]].tolist()
    return kept[0] if kept and np.isscalar(columns) else kept
