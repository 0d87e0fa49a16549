"""The checks on input that every estimator makes, which also fix the array types for kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hybridsel._params import check_params
from hybridsel._typing import Ints
from hybridsel.errors import InputError

_LARGEST = 1e15  # squares, summed over the features, must fit in float32


def training_data(
    estimator: Any, X: ArrayLike, y: ArrayLike, dtype: Any = np.float32
) -> tuple[NDArray[Any], Ints, NDArray[Any]]:
    """Check the parameters and the data. Return X, each row's class number, and the classes."""
    check_params(estimator)
    data, target = validate_data(estimator, X, y, dtype=_accepted(dtype))
    if target.dtype.kind not in "iub":
        check_classification_targets(target)
    classes, labels = np.unique(target, return_inverse=True)
    return _for_kernels(estimator, data, dtype), labels, classes


def new_data(estimator: Any, X: ArrayLike, dtype: Any = np.float32) -> NDArray[Any]:
    """Check rows that a fitted estimator is applied to."""
    check_is_fitted(estimator)
    data = validate_data(estimator, X, dtype=_accepted(dtype), reset=False)
    return _for_kernels(estimator, data, dtype)


def _accepted(dtype: Any) -> list[Any]:
    return [np.float64, dtype]


def _for_kernels(estimator: Any, data: NDArray[Any], dtype: Any) -> NDArray[Any]:
    if dtype == np.float32 and max(data.max(), -data.min()) > _LARGEST:
        position = int(np.abs(data).max(axis=0).argmax())
        name = getattr(estimator, "feature_names_in_", range(data.shape[1]))[position]
        raise InputError(f"Column {name!r} holds values beyond {_LARGEST:.0e}. Scale it first.")
    return np.require(data, dtype, ["C", "W", "A"])  # one array type, so one compilation
