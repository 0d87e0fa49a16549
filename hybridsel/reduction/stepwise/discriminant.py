"""Stepwise linear discriminant analysis, which turns to relevance where its gains are chance."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri, xlogy

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import checkpoint
from hybridsel.reduction.stepwise.bins import BINS, BinnedRows

_FALSE_ALARMS = 0.3  # the chance that some column of noise passes for a useful one
_LEAST_RIDGE = 0.01
_QUARTERS = 4
_TRUSTED_ROWS = 64  # what so many rows show is no luck, however small a share they are
_LEAST_STEPS, _MOST_STEPS = 128, 1024  # later columns are ranked all at once
_NONLINEAR_SHARE = 0.35  # of a column's relevance: the quarters see any shape, but are noisier
_LEAST_PAIRED, _MOST_PAIRED = 32, 2048  # columns, for every pair's product to be tested
_PAIR_PRODUCTS = 1 << 31  # rows are skipped, so that the test multiplies no more


def forward_ranking(binned: BinnedRows, first: Sequence[int]) -> Ints:
    """`first`, and then all the columns that vary.

    The steps go on while they gain, since the remainder would list copies side by side.
    """
    discriminant, chosen = Discriminant(binned), list(first)
    for column in first:
        discriminant.add(column)
    for step in range(_MOST_STEPS):
        if discriminant.free.sum() <= 1 or (step >= _LEAST_STEPS and not discriminant.can_gain()):
            break
        checkpoint()
        chosen.append(discriminant.proposal())
        discriminant.add(chosen[-1])
    return np.append(chosen, discriminant.remainder()).astype(np.intp)


class Discriminant:
    """Proposes columns, one at a time. A step takes O(rows * columns) time.

    Evidence is on the scale of a chi-square statistic throughout.
    """

    def __init__(self, binned: BinnedRows) -> None:
        targets, scores = binned.targets, binned.normal_scores(np.arange(len(binned.bins)))
        weights = targets.weights / targets.weights.sum()
        members = targets.matrix() * np.sqrt(weights[:, None] / (targets.shares() + 1e-12))
        scores *= np.sqrt(weights)
        self._scores, self._means = scores, scores @ members.astype(np.float32)
        self._rows = float(1 / np.square(weights).sum())
        columns, freedom = len(scores), max(1, targets.classes - 1)
        # With few rows for the columns, correlations are mostly chance, and count for less.
        crowding = min(1, columns / self._rows) * math.log1p(columns) / self._rows
        ridge = _LEAST_RIDGE + 4 * math.sqrt(crowding)
        between = np.square(self._means).sum(axis=1, dtype=np.float64).clip(max=0.999)
        self._total = _Residuals(np.full(columns, 1 + ridge))
        self._within = _Residuals(1 + ridge - between)
        # Ordering a column's levels by these very labels gains this much by chance.
        self._fitted = np.maximum(binned.fitted_orders - 2, 0)
        self._threshold = chdtri(freedom, _FALSE_ALARMS / columns)
        linear = -self._rows * np.log1p(-between) - freedom - self._fitted
        any_shape = _dependence(binned, weights, self._rows)
        self._relevance = (linear + _NONLINEAR_SHARE * (any_shape - linear)).clip(1e-3)
        self._is_crowded = columns > self._rows
        # Among so many, a column that is nearly constant stands out by the luck of a few rows.
        self._trust = _trust(binned) if self._is_crowded else np.ones(columns)
        self._relevance *= self._trust
        if _LEAST_PAIRED < columns <= min(_MOST_PAIRED, len(weights)):
            self._relevance = np.maximum(self._relevance, _pair_evidence(scores, members))
        self._overlaps = np.zeros(columns)  # the largest squared correlation with a chosen column
        self.free = binned.varies

    def proposal(self) -> int:
        """The column that lowers Wilks' lambda most or, if by chance, the most relevant one."""
        gains = np.where(self.free, self._gains(), -np.inf)
        merits = self._merits()
        needed = max(self._threshold, merits.max()) if self._is_crowded else self._threshold
        return int(gains.argmax() if gains.max() > needed else merits.argmax())

    def can_gain(self) -> bool:
        """Whether a free column would lower Wilks' lambda by more than chance."""
        return bool((self._gains()[self.free] > self._threshold).any())

    def add(self, column: int) -> None:
        covariances, gain = self._scores @ self._scores[column], self._gains()[column]
        self._total.remove(column, covariances)
        self._within.remove(column, covariances - self._means @ self._means[column])
        overlaps = np.square(covariances).clip(max=1)
        self._overlaps = np.maximum(self._overlaps, overlaps)
        # What resembles a useful column is no noise, even if it tells nothing by itself.
        if gain > self._threshold:
            self._relevance = np.maximum(self._relevance, overlaps * gain)
        self.free[column] = False

    def remainder(self) -> Ints:
        """The free columns, the most relevant first."""
        return np.argsort(-self._merits(), kind="stable")[: self.free.sum()]

    def _gains(self) -> Float64:
        gains = self._rows * np.log(self._total.variances / self._within.variances)
        return (gains - self._fitted) * self._trust

    def _merits(self) -> Float64:
        return np.where(self.free, self._relevance * np.sqrt(1 - self._overlaps), -1)


class _Residuals:
    """Each column's variance beside the chosen ones, by a pivoted Cholesky factorisation."""

    def __init__(self, variances: Float64) -> None:
        self.variances = variances
        self._factor, self._count = np.empty((1, len(variances)), np.float32), 0

    def remove(self, column: int, covariances: Float32) -> None:
        if self._count == len(self._factor):
            self._factor = np.vstack((self._factor, self._factor))
        factor, line = self._factor[: self._count], self._factor[self._count]
        line[:] = (covariances - factor[:, column] @ factor) / self.variances[column] ** 0.5
        line[column] = 0
        self._count += 1
        self.variances = np.maximum(self.variances - line**2, 1e-6)


def _pair_evidence(scores: Float32, members: Float64) -> Float64:
    """How surely each column's product with some other tells of the class, beyond chance.

    No step finds two such columns among many, as neither shows anything alone.
    """
    some = slice(None, None, 1 + scores.size * len(scores) // _PAIR_PRODUCTS)
    is_member = members[some] > 0
    target = is_member[:, is_member.std(axis=0).argmax()].astype(np.float32)
    cells = scores[:, some] * np.float32(np.sqrt(scores.shape[1]))
    tilted = cells * (target - target.mean())
    statistics = np.square(tilted @ cells.T) / (np.square(tilted) @ np.square(cells).T + 1e-9)
    best = statistics.max(axis=1).astype(np.float64)
    return np.where(best > chdtri(1, 0.01 / statistics.size), best, 0)


def _dependence(binned: BinnedRows, weights: Float32, rows: float) -> Float64:
    """The G statistic of each column's quarters and the class, less what chance would give."""
    quarters = binned.bins // (BINS // _QUARTERS)
    masses = binned.targets.matrix() * weights[:, None]
    shares = np.stack(
        [(quarters == each).astype(np.float32) @ masses for each in range(_QUARTERS)], 1
    )
    expected = shares.sum(axis=1, keepdims=True) * shares.sum(axis=2, keepdims=True)
    freedom = (np.count_nonzero(shares.sum(axis=2), axis=1) - 1) * (masses.shape[1] - 1)
    information = xlogy(shares, shares / np.maximum(expected, 1e-30)).sum(axis=(1, 2), dtype=float)
    return np.asarray(2 * rows * information - freedom)


def _trust(binned: BinnedRows) -> Float64:
    """For each column, 1 if some cut parts off half the rows or enough of them; else less."""
    rows = len(binned.rows)
    middles = np.sort(binned.bins, axis=1, kind="stable")[:, [rows // 2]]
    parted = np.maximum((binned.bins < middles).sum(axis=1), (binned.bins > middles).sum(axis=1))
    return np.asarray(np.minimum(1, parted / min(rows / 2, _TRUSTED_ROWS)) ** 2)
