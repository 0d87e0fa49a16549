"""Approximate 95 % intervals for a metric, or for a paired difference of two values of it."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from hybridsel._core.arrays import Float64, Ints


class Estimate(NamedTuple):
    mean: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan  # two-sided, against a mean of 0


def over_folds(values: Float64, sizes: Float64, overlap: float, least_error: float) -> Estimate:
    """Nadeau and Bengio's corrected t. Folds share training rows, so plain t is too narrow.

    Each fold counts by its size, and `overlap` is test rows over training rows. Folds that agree
    exactly do not make a result certain, so the standard error is at least `least_error`.
    """
    shares = sizes / sizes.sum()
    mean = float(shares @ values)
    folds = 1 / float(shares @ shares)  # their number if they are even, and less if not
    if len(values) < 2:
        return Estimate(mean)
    spread = float(shares @ (values - mean) ** 2) * folds / (folds - 1)
    variance = max(spread * (1 / folds + overlap), least_error**2)
    return _student(mean, variance, max(1, round(folds) - 1))


def over_rows(mean: float, influences: Float64, groups: Ints, step: float) -> Estimate:
    """A t interval from the test rows' influences. Rows of one group count as one observation.

    `step` is what one row can change. Half of such a change is added each way, as Agresti and Min
    do, since a test set with few disagreements otherwise gets far too narrow an interval.
    """
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], influences)
    if (count := len(sums)) < 2:
        return Estimate(mean)
    variance = float(sums @ sums) * count / (count - 1) + (step * len(groups) / count) ** 2
    return _student(mean, variance, count - 1)


def _student(mean: float, variance: float, freedom: float) -> Estimate:
    error = float(np.sqrt(variance))
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Estimate(mean, mean - margin, mean + margin, p)
