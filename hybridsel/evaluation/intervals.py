"""Approximate 95 % intervals for a mean accuracy, or for a paired difference of two."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from hybridsel._core.arrays import Float64, Ints


class Estimate(NamedTuple):
    mean: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan  # two-sided, against a mean of 0


def over_folds(values: Float64, test_rows: float, train_rows: float) -> Estimate:
    """Nadeau and Bengio's corrected t, in percent. Folds share rows, so plain t is too narrow.

    Folds that agree exactly do not make a result certain: the standard error is at least that of
    half a row of the table.
    """
    if len(values) < 2:
        return Estimate(float(values.mean()))
    variance = values.var(ddof=1) * (1 / len(values) + test_rows / train_rows)
    variance = max(variance, (50 / (test_rows + train_rows)) ** 2)
    return _student(float(values.mean()), variance, len(values) - 1)


def over_rows(values: Float64, groups: Ints) -> Estimate:
    """A t interval, in percent, from each test row's score or difference of scores (0 to 1).

    Rows of one group count as one observation. Half a disagreement is added each way, as Agresti
    and Min do, since a test set with few disagreements otherwise gets far too narrow an interval.
    """
    members = np.unique(groups, return_inverse=True)[1]
    residuals = np.bincount(members, values - values.mean())
    count, mean = len(residuals), 100 * float(values.mean())
    if count < 2:
        return Estimate(mean)
    squares = (residuals**2).sum() * count / (count - 1) + (len(values) / count) ** 2
    return _student(mean, squares * (100 / len(values)) ** 2, count - 1)


def _student(mean: float, variance: float, freedom: int) -> Estimate:
    error = float(np.sqrt(variance))
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Estimate(mean, max(mean - margin, -100), min(mean + margin, 100), p)
