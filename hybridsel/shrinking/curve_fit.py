"""Fitting the loss of one metric against the size of a table, on plain arrays.

The model is `loss = offset[count of columns] + slope * (share of rows ** -0.5 - 1)`: a learning
curve with a fixed exponent, which a few noisy points determine far better than a free one.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from hybridsel._core.arrays import Float64, Ints

Z_95 = 1.645  # the normal quantile of a one-sided 95 % bound
# The model holds only locally. So a point counts as if its error had grown by this share of its
# distance from the loss that is aimed at, and by this share of the limit in any case.
_MISFIT_BY_DISTANCE, _MIN_MISFIT = 0.4, 0.05
_AIM = 0.5  # as a share of the limit: about where a size passes, once its margin is added
_REWEIGHTINGS = 2
_TINY_LIMIT = 1e-6  # in place of a limit of 0
# Learning curves of real tables fall with an exponent between these two.
_EXPONENTS = (0.1, 0.4, 0.9)


class Loss(NamedTuple):
    """The expected loss of one file, with a one-sided 95 % bound on each side."""

    mean: float
    low: float
    high: float

    @classmethod
    def around(cls, mean: float, margin: float) -> "Loss":
        return cls(float(mean), float(mean - margin), float(mean + margin))

    def plus(self, other: "Loss") -> "Loss":
        """Return the sum of two losses. Their errors are independent, so they add in quadrature."""
        mean = self.mean + other.mean
        below = math.hypot(self.mean - self.low, other.mean - other.low)
        above = math.hypot(self.high - self.mean, other.high - other.mean)
        return Loss(mean, mean - below, mean + above)


class Reading(NamedTuple):
    """The loss of one size against all the data, as measured on some folds."""

    loss: float
    row_variance: float  # of that mean, because the test rows are a sample
    fold_variance: float  # between folds, beyond what their test rows explain; it can be negative
    folds: int
    test_rows: int


def excess_variance(losses: Float64, row_variances: Float64) -> float:
    """Estimate how much a difference varies between folds, beyond what their test rows explain.

    That part comes from the training rows and the seeds. The method is that of DerSimonian and
    Laird (1986). The estimate is 0 for one fold, and can be negative.
    """
    if len(losses) < 2:
        return 0.0
    weights = 1 / row_variances
    spread = weights @ np.square(losses - np.average(losses, weights=weights))
    return float((spread - len(losses) + 1) / (weights.sum() - weights @ weights / weights.sum()))


def margin_for_one_file(reading: Reading, file_variance: float, freedom: float = np.inf) -> float:
    """Return by how much one new file may lose more than the reading, 19 times in 20.

    `freedom` is the degrees of freedom with which the variances of folds and files were estimated.
    """
    estimated = max(reading.fold_variance, 0) / max(reading.folds, 1) + file_variance
    quantile = Z_95 if np.isinf(freedom) else stdtrit(max(freedom, 1), 0.95)
    return float(np.sqrt(Z_95**2 * reading.row_variance + quantile**2 * estimated))


def nearness(losses: Float64, limit: float) -> Float64:
    """Return a weight of up to 1 for how near each loss is to that of the size that is sought."""
    aim = _AIM * (limit or _TINY_LIMIT)
    return 1 / (1 + np.square(np.maximum(losses, 0) / aim - 1)) ** 2


@dataclass(frozen=True)
class LossCurve:
    """The fitted loss of one metric, and the noise of the points near its limit."""

    counts: Ints  # the counts of columns that have an offset, in rising order
    coefficients: Float64  # their offsets, and then the slope
    covariance: Float64  # of the coefficients
    variance_of_one_row: float  # a mean loss on n test rows has 1 / n of it
    fold_variance: float

    def predict(self, shares: Float64, counts: Ints) -> tuple[Float64, Float64]:
        """Return the expected loss of each size, and the standard error of the fit there."""
        design = _design(shares, counts, self.counts)
        errors = np.sqrt(np.einsum("ij,jk,ik->i", design, self.covariance, design))
        return design @ self.coefficients, errors

    def expected_reading(self, folds: int, test_rows: int) -> Reading:
        """Return the noise that a reading near the limit would have on so many folds and rows."""
        row_variance = self.variance_of_one_row / test_rows
        return Reading(np.nan, row_variance, self.fold_variance, folds, test_rows)


def fit_curve(
    shares: Float64,
    counts: Ints,
    readings: list[Reading],
    limit: float,
) -> LossCurve:
    """Fit the curve by weighted least squares, most closely where the loss is near the limit.

    A reading of 0 folds is exact, as that of the whole table is.
    """
    losses, row_variances, fold_variances, folds, test_rows = np.array(readings, dtype=float).T
    known_counts = np.unique(counts)
    design, fitted = _design(shares, counts, known_counts), losses
    scale = limit or _TINY_LIMIT
    for _ in range(_REWEIGHTINGS):
        distances = np.abs(np.maximum(fitted, 0) - _AIM * scale)
        misfits = np.square(_MISFIT_BY_DISTANCE * distances) + (_MIN_MISFIT * scale) ** 2
        weights = nearness(fitted, limit)
        between_folds = max(_mean(fold_variances, weights * (folds - 1).clip(0)), 0)
        variances = row_variances + between_folds * (folds > 0) / folds.clip(1) + misfits
        coefficients, covariance = _least_squares(design, losses, variances)
        fitted = design @ coefficients
    of_one_row = _mean(row_variances * test_rows, weights * folds)
    return LossCurve(known_counts, coefficients, covariance, of_one_row, between_folds)


def gain_from_doubling(
    shares: Float64, readings: list[Reading], rows_ratio: float, growth: float = 2
) -> Loss:
    """Extrapolate the losses of random subsets to what twice the table's rows would gain.

    `rows_ratio` is the table's rows over a fold's training rows. The points cannot tell the
    exponent of the learning curve, so the range covers all plausible ones, and their own noise.
    Another `growth` takes the place of twice.
    """
    losses, row_variances, fold_variances, folds, _ = np.array(readings, dtype=float).T
    variances = row_variances + fold_variances.clip(0) / folds
    gains = []
    for exponent in _EXPONENTS:
        design = (shares**-exponent - 1)[:, None]
        (slope,), ((slope_variance,),) = _least_squares(design, losses, variances)
        factor = rows_ratio**-exponent * (1 - growth**-exponent)
        gains.append(Loss.around(factor * slope, factor * Z_95 * np.sqrt(slope_variance)))
    means, lows, highs = zip(*gains, strict=True)
    return Loss(float(np.median(means)), min(lows), max(highs))


def _design(shares: Float64, counts: Ints, known_counts: Ints) -> Float64:
    return np.column_stack((counts[:, None] == known_counts, shares**-0.5 - 1))


def _least_squares(design: Float64, values: Float64, variances: Float64) -> tuple[Float64, Float64]:
    """Return the coefficients and their covariance. The last, a slope, is never negative."""
    weighted = design / variances[:, None]
    precision = weighted.T @ design
    precision[-1, -1] += 1e-9 * precision.max()  # so that one share alone gives a slope of 0
    covariance = np.linalg.inv(precision).astype(np.float64)
    coefficients = covariance @ weighted.T @ values
    if coefficients[-1] < 0:  # the best fit whose slope is 0
        coefficients -= covariance[:, -1] * coefficients[-1] / covariance[-1, -1]
    return coefficients, covariance


def _mean(values: Float64, weights: Float64) -> float:
    return float(np.average(values, weights=weights)) if weights.any() else 0.0
