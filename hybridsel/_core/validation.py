"""The checks on input that every estimator makes, which also fix the array types for kernels."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hybridsel._core.arrays import Float64, Ints, Mask
from hybridsel._core.frames import as_pandas
from hybridsel._core.parameters import Whole, check_params
from hybridsel.errors import InputError

CategoricalFeatures = Sequence[bool] | Sequence[Whole] | None  # a mask, or column positions

MAX_FLOAT32_INPUT = 1e15  # squares, summed over the features, must fit in float32
_FLOATS = [np.float64, np.float32]
_LAYOUT: Any = ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED"]  # one array type, so one compilation


class Supervised(BaseEstimator):
    """An estimator whose `fit` needs `y`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def check_labels(target: NDArray[Any]) -> None:
    """Raise ValueError unless the target holds class labels. Integers always pass.

    scikit-learn would warn that a small selection of rows with many classes looks like regression.
    """
    if target.dtype.kind not in "iub":
        check_classification_targets(target)


def checked_values(target: NDArray[Any]) -> Float64:
    """Return a numeric target as float64, or raise InputError unless it holds finite numbers."""
    with suppress(TypeError, ValueError):
        if np.isfinite(values := np.require(target, np.float64, _LAYOUT)).all():
            return values
    raise InputError("For regression, y should hold finite numbers.")


def checked_data(
    estimator: Any, X: Any, y: Any, dtype: Any = np.float32
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Validate the arguments of a `fit`. Return X, ready for kernels, and y as an array.

    The estimator's parameters are checked too. If `dtype` is None, float32 data stays float32 where
    its range allows, to save a copy, and all other data becomes float64.
    """
    check_params(estimator)
    data, target = validate_data(estimator, as_pandas(X), as_pandas(y), dtype=_FLOATS)
    if dtype is None:
        dtype = np.float32 if data.dtype == np.float32 and _in_range(data) else np.float64
    return for_kernels(estimator, data, dtype), target


def training_data(
    estimator: Any, X: Any, y: Any, dtype: Any = np.float32
) -> tuple[NDArray[Any], Ints, NDArray[Any]]:
    """Do `checked_data` for a method of classes. Return X, the class numbers, and the classes."""
    data, target = checked_data(estimator, X, y, dtype)
    check_labels(target)
    classes, labels = np.unique(target, return_inverse=True)
    return data, labels, classes


def new_data(estimator: Any, X: Any, dtype: Any = np.float32) -> NDArray[Any]:
    """Validate the input of `predict` or `transform`, and return it ready for kernels."""
    check_is_fitted(estimator)
    data = validate_data(estimator, as_pandas(X), dtype=_FLOATS, reset=False)
    return for_kernels(estimator, data, dtype)


def categorical_mask(estimator: Any, parameter: str = "categorical_features") -> Mask:
    """Return a mask of the columns that the estimator's `parameter` marks as categorical.

    The parameter holds a mask or positions. If it is None or absent, no column is marked.
    """
    mask = np.zeros(estimator.n_features_in_, np.bool_)
    given = getattr(estimator, parameter, None)
    if given is not None and len(given):
        try:
            mask[np.asarray(given)] = True
        except IndexError:
            raise InputError(
                f"{parameter} does not match the data's {len(mask)} columns."
            ) from None
    return mask


def _in_range(X: NDArray[Any]) -> bool:
    """Return whether all values are small enough for float32 kernels."""
    return bool(X.min() >= -MAX_FLOAT32_INPUT and X.max() <= MAX_FLOAT32_INPUT)


def for_kernels(estimator: Any, data: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Return validated data as a C-contiguous, writeable array of `dtype`.

    Values too large for float32 kernels raise an InputError that names the estimator's column.
    """
    if dtype == np.float32 and not _in_range(data):
        position = int(np.abs(data).max(axis=0).argmax())
        name = getattr(estimator, "feature_names_in_", range(data.shape[1]))[position]
        raise InputError(
            f"Column {name!r} holds values beyond {MAX_FLOAT32_INPUT:.0e}. Scale it first."
        )
    return np.require(data, dtype, _LAYOUT)
