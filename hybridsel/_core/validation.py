"""The checks on input that every estimator makes, which also fix the array types for kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import check_params
from hybridsel.errors import InputError

LARGEST = 1e15  # squares, summed over the features, must fit in float32
_FLOATS = [np.float64, np.float32]
_LAYOUT: Any = ["C", "W", "A"]  # one array type, so one compilation


def training_data(
    estimator: Any, X: Any, y: Any, dtype: Any = np.float32
) -> tuple[NDArray[Any], Ints, NDArray[Any]]:
    """Check the parameters and the data. Return X, each row's class number, and the classes.

    With no `dtype`, a plain float32 array stays so, to save a copy; all else becomes float64.
    """
    check_params(estimator)
    if _is_plain(estimator, X) and _are_numbers(y) and len(X) == len(y):
        data, target, estimator.n_features_in_ = np.require(X, dtype, _LAYOUT), y, X.shape[1]
    else:
        data, target = validate_data(estimator, X, y, dtype=_FLOATS)
        data = for_kernels(estimator, data, dtype or np.float64)
        if not _are_numbers(target):
            check_classification_targets(target)
    classes, labels = np.unique(target, return_inverse=True)
    return data, labels, classes


def new_data(estimator: Any, X: Any, dtype: Any = np.float32) -> NDArray[Any]:
    """Check rows that a fitted estimator is applied to."""
    if _is_plain(estimator, X) and X.shape[1] == getattr(estimator, "n_features_in_", None):
        return np.require(X, dtype, _LAYOUT)
    check_is_fitted(estimator)
    return for_kernels(estimator, validate_data(estimator, X, dtype=_FLOATS, reset=False), dtype)


def _is_plain(estimator: Any, X: Any) -> bool:
    """Whether X needs none of scikit-learn's checks, which take longer than a small fit."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in _FLOATS
        and X.size > 0
        and not hasattr(estimator, "feature_names_in_")
        and _in_range(X)
    )


def _are_numbers(y: Any) -> bool:
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iub"


def _in_range(X: NDArray[Any]) -> bool:
    return bool(X.min() >= -LARGEST and X.max() <= LARGEST)  # false for NaN too


def for_kernels(estimator: Any, data: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Checked data as `dtype`, unless its values are too large for that."""
    if dtype == np.float32 and not _in_range(data):
        position = int(np.abs(data).max(axis=0).argmax())
        name = getattr(estimator, "feature_names_in_", range(data.shape[1]))[position]
        raise InputError(f"Column {name!r} holds values beyond {LARGEST:.0e}. Scale it first.")
    return np.require(data, dtype, _LAYOUT)
