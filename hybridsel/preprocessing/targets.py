"""The training targets of rows: their classes, soft labels or values, and their weights."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel.errors import InputError
from hybridsel.sampling.rows import Rows
from hybridsel.task import Regression

_NO_WEIGHT = "The weights are all zero, so there is nothing to learn from."
_GRID_BITS = 12  # of precision, relative to a typical distance from the median


class Targets(NamedTuple):
    """Labels and weights in the form that kernels take, where an absent part is empty, not None.

    For a numeric target, `labels` holds the strata and `soft` one column of standardised values.
    """

    labels: Ints
    weights: Float32  # the mean of those above 0 is 1
    soft: Float32  # rows x classes, in place of the labels; or 0 x classes

    @property
    def classes(self) -> int:
        """The number of outputs: the classes, or 1 for a numeric target."""
        return int(self.soft.shape[1])

    def matrix(self, rows: Ints | slice = slice(None)) -> Float32:
        """Return these rows' soft labels or, if there are none, their one-hot labels."""
        if len(self.soft):
            return self.soft[rows]
        return (self.labels[rows, None] == np.arange(self.classes)).astype(np.float32)

    def shares(self) -> Float64:
        """Return the share of the total weight that each class, or each stratum, has."""
        if len(self.soft) and self.classes > 1:
            totals = np.einsum("i,ij->j", self.weights, self.soft, dtype=np.float64)
        else:
            totals = np.bincount(self.labels, self.weights, self.classes)
        return totals / totals.sum()


class TargetScale(NamedTuple):
    """The centre and the spread of a numeric target, by which float32 code gets it near 0."""

    centre: float
    spread: float

    @classmethod
    def of(cls, y: Float64, weights: Float64 | None = None) -> Self:
        """Return the weighted mean and standard deviation. A constant has a spread of 1."""
        offsets = y - y[0]  # exactly 0 for a constant
        mean = np.average(offsets, weights=weights)
        spread = np.sqrt(np.average(np.square(offsets - mean), weights=weights))
        return cls(float(y[0] + mean), float(spread) or 1.0)

    def standardise(self, y: Float64) -> Float64:
        """Return the standardised values, rounded to a fine binary grid.

        On that grid they are the same in any unit of the target, and their sums are exact. Without
        it, rounding errors break a tree's ties, and move its R² by several points with the unit.
        """
        standardised = (y - self.centre) / self.spread
        deviations = np.abs(standardised - np.median(standardised))
        typical = np.median(deviations[deviations > 0]) if deviations.any() else 1
        step = 2.0 ** (np.floor(np.log2(typical)) - _GRID_BITS)
        return np.round(standardised / step) * step

    def restore(self, standardised: NDArray[Any]) -> Float64:
        """Return standardised values in the target's own unit, as float64."""
        return standardised.astype(np.float64) * self.spread + self.centre


UNSCALED = TargetScale(0, 1)


def training_values(rows: Rows) -> Float64:
    """Return the numeric target to train on: a teacher's values if the rows have them, or `y`."""
    return rows.y if rows.soft_labels is None else rows.soft_labels[:, 0]


def targets_of(rows: Rows) -> Targets:
    """Return the rows' targets and weights in the form that kernels take."""
    if isinstance(rows.task, Regression):
        values, targets = training_values(rows), new_targets(rows.strata, 1, rows.weights)
        standardised = TargetScale.of(values, rows.weights).standardise(values)
        return targets._replace(soft=standardised.astype(np.float32)[:, None])
    return new_targets(rows.y, rows.task.n_outputs, rows.weights, rows.soft_labels)


def new_targets(
    labels: Ints,
    classes: int,
    sample_weight: ArrayLike | None = None,
    soft_labels: ArrayLike | None = None,
    class_weights: Float64 | None = None,
) -> Targets:
    """Check the weights and soft labels, and bundle them with the labels.

    Class weights are folded into the rows' weights and soft labels. The weights are then scaled to
    a mean of 1, so only their ratios count.
    """
    weights = checked_weights(sample_weight, len(labels))
    soft = np.zeros((0, classes))
    if soft_labels is not None:
        soft = np.asarray(soft_labels, dtype=np.float64)
        sums_to_one = soft.ndim == 2 and np.allclose(soft.sum(axis=1), 1, atol=1e-3)
        if soft.shape != (len(labels), classes) or not sums_to_one or soft.min() < 0:
            raise InputError(
                f"soft_labels should hold {len(labels)} rows of {classes} probabilities, "
                "each with a sum of 1."
            )
    if class_weights is not None and len(soft):
        row_weights = soft @ class_weights
        soft = soft * class_weights / np.where(row_weights > 0, row_weights, 1)[:, None]
        weights = weights * row_weights
    elif class_weights is not None:
        weights = weights * class_weights[labels]
    if not weights.any():
        raise InputError(_NO_WEIGHT)
    weights = with_mean_one(weights)
    return Targets(labels, weights.astype(np.float32), soft.astype(np.float32, order="C"))


def with_mean_one(weights: Float64) -> Float64:
    """Scale weights so that those above 0 have a mean of 1."""
    return weights / weight_unit(weights)


def weight_unit(weights: Float64) -> float:
    """Return the mean of the weights above 0, or 1 if there are none."""
    return float(weights.mean(where=weights > 0)) if weights.any() else 1.0


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Float64:
    """Check `sample_weight` and return it as float64, or return ones if it is None."""
    if sample_weight is None:
        return np.ones(rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight should hold {rows} finite numbers, none below 0.")
    if not weights.any():
        raise InputError(_NO_WEIGHT)
    return weights


def relative_weights(sample_weight: ArrayLike | None, rows: int) -> Float64 | None:
    """Check `sample_weight` and scale it to a mean of 1, or return None if it is None."""
    return None if sample_weight is None else with_mean_one(checked_weights(sample_weight, rows))


def with_absent_classes(
    labels: Ints, classes: NDArray[Any], soft_labels: ArrayLike | None
) -> tuple[Ints, NDArray[Any]]:
    """Return the labels and classes, extended by classes that occur only in the soft labels.

    If the soft labels have more columns than there are classes, the classes must be numbers of
    those columns.
    """
    count = 0 if soft_labels is None else np.atleast_2d(soft_labels).shape[1]
    if count <= len(classes):
        return labels, classes
    if not np.isin(classes, np.arange(count)).all():
        raise InputError(
            f"soft_labels has {count} columns, but y has {len(classes)} classes. To include "
            "classes that y lacks, number the classes from 0."
        )
    return classes[labels].astype(np.intp), np.arange(count)
