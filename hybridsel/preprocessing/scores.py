"""Scaling numeric columns to scores that outliers and heavy tails cannot squash.

A column that is well spread, as it is or in logarithms, is standardised, which keeps its shape. Any
other gets normal scores: the standard normal quantile of each value's rank. Either way, the score
is stored as a piecewise linear function of the value, whose corners are called knots.

A ramp is a further input that rises across one range of the score, and is constant outside it.
Ramps let a network's first layer bend at a threshold (Gorishniy et al., 2022).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import kernel
from hybridsel.preprocessing.scaling import moments, reciprocal

# See docs/methods/networks.md for the method. "Flat" means that there was no clear change.
MAX_RAMPS = 16  # of one column; flat from 8 to 32 on seven real tables
_RAMP_HEIGHT = 0.75  # flat from 0.375 to 1.5 on seven real tables
# The intervals between a column's knots: a power of two, for the bisection. Flat from 16 to 64.
_STEPS = 32
_SAMPLE_ROWS = 1 << 15  # that place the knots; flat from half to double on three real tables

# The next five were measured on small numeric tables. `_moments_and_bulk` defines the bulk.
_NORMAL_SCORES_BULK = 0.3  # below this a column gets normal scores; flat from 0.15 to 0.5
_STANDARDISED_BULK = 0.5  # above this it is standardised; flat from 0.3 to 1
# Outliers lie this far from the median, in ranges from the first decile to the ninth. Flat, 2 to 8.
_OUTLIER_DISTANCE = 4.0
_MIN_LIKELIHOOD_RATIO = 1.5  # how much likelier a value must be in logarithms; flat, 0.75 to 3
_MAX_SCORE = 6.0  # in standard deviations; flat from 3 to 12

# A column whose maximum is a smaller multiple of its minimum is close to linear in its logarithm.
# This only saves time: 2 and 6 give the same encoding on ten tables.
_MIN_RATIO_FOR_LOGS = 3
_NORMAL_IQR = 1.349  # the interquartile range of the standard normal distribution
_BLOCK_CELLS = 1 << 17  # in one thread's task


@dataclass(frozen=True)
class NumberScores:
    """The fitted scores and ramps of numeric columns. A gap scores 0, like a central value.

    Each input is its column's score, clipped to [low, high], shifted so that a score of 0 gives 0,
    and multiplied by its slope.
    """

    columns: Ints
    knots: Float64  # for each column, rising values, between which the score is linear
    scores: Float32  # at the knots
    starts: Ints  # each column's first input, which is the whole score; then the count of inputs
    lows: Float32  # this and the next two have an entry for each input
    highs: Float32
    slopes: Float32

    @classmethod
    def fit(cls, X: Float64, columns: Ints, ramps: Ints) -> Self:
        """Fit a score to each of these columns, with up to its `ramps`: 0 or a power of two."""
        rows = np.arange(len(X))
        if len(X) > _SAMPLE_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False))
        knots, ranks = np.empty((2, len(columns), _STEPS + 1))
        scores = np.empty(knots.shape, dtype=np.float32)
        # Even steps in the score put more knots in the tails, where values lie far apart.
        quantiles = ndtr(np.linspace(1, -1, _STEPS + 1) * ndtri(0.5 / len(rows)))

        def fit_columns(span: tuple[int, int]) -> None:
            part = slice(*span)
            ordered = X.T[np.ix_(columns[part], rows)]
            ordered.sort()
            _place_knots(ordered, quantiles, knots[part], ranks[part])
            scores[part] = _scores_at_knots(ordered, knots[part], ranks[part])

        parallel_map(fit_columns, blocks(len(columns), max(1, _BLOCK_CELLS // len(rows))))
        # A column with fewer ramps than the most repeats its last edge.
        edge_knots = np.arange(ramps.max(initial=0) + 1) * (_STEPS // ramps.clip(min=1))[:, None]
        edges = np.take_along_axis(scores, edge_knots.clip(max=_STEPS), axis=1)
        lows = np.column_stack((scores[:, 0], edges[:, :-1]))
        highs = np.column_stack((scores[:, -1], edges[:, 1:]))
        # A ramp is of use if it rises, and is not the whole score again.
        used = (highs > lows) & ((lows > lows[:, :1]) | (highs < highs[:, :1]))
        slopes = np.divide(_RAMP_HEIGHT, highs - lows, out=np.ones_like(lows), where=used)
        used[:, 0] = True
        starts = np.concatenate(([0], used.sum(axis=1).cumsum()))
        return cls(columns, knots, scores, starts, lows[used], highs[used], slopes[used])

    @property
    def sources(self) -> Ints:
        """The column of the table that each input comes from."""
        return np.repeat(self.columns, np.diff(self.starts))

    def fill(self, X: Float64, out: Float32, start: int) -> None:
        """Write the inputs of each row of X to out[row, start:]."""
        offsets = np.clip(np.float32(0), self.lows, self.highs)
        ramps = np.stack((self.lows, self.highs, offsets, self.slopes))
        _fill(X, (self.columns, self.knots, self.scores, self.starts), ramps, out, start)

    def invert(self, inputs: Float32) -> Float64:
        """Return the columns' values that give the scores in these encoded rows."""
        values = np.empty((len(inputs), len(self.columns)))
        for at, start in enumerate(self.starts[:-1]):
            values[:, at] = np.interp(inputs[:, start], self.scores[at], self.knots[at])
        return values

    def names(self, columns: list[str]) -> list[str]:
        """Return each input's name, from the names of the table's columns."""
        return [
            f"ramp {ramp} of {columns[column]}" if ramp else f"score of {columns[column]}"
            for column, count in zip(self.columns, np.diff(self.starts), strict=True)
            for ramp in range(count)
        ]


def _scores_at_knots(ordered: Float64, knots: Float64, ranks: Float64) -> Float64:
    """Return the scores at the knots: standardised values, normal scores, or a mixture.

    Each row of the arguments is one column of the table: its sorted values, its knots, and the
    knots' ranks as shares.
    """
    largest = np.abs(knots).max(axis=1, keepdims=True).clip(min=1e-300)  # keeps squares finite
    ordered, knots = ordered / largest, knots / largest
    mean, spread, bulk = _moments_and_bulk(ordered)
    has_wide_range = knots[:, -1] > _MIN_RATIO_FOR_LOGS * knots[:, 0]
    skewed = np.flatnonzero((ordered[:, 0] > 0) & has_wide_range)
    if len(skewed):
        log_mean, log_spread, log_bulk = _moments_and_bulk(np.log(ordered[skewed]))
        # Box and Cox's likelihood ratio, for each row, of a log-normal to a normal column.
        better = spread[skewed] > _MIN_LIKELIHOOD_RATIO * np.exp(log_mean) * log_spread
        skewed = skewed[better]
        mean[skewed], spread[skewed] = log_mean[better], log_spread[better]
        bulk[skewed] = log_bulk[better]
        knots[skewed] = np.log(knots[skewed])
    standard = ((knots - mean[:, None]) * reciprocal(spread)[:, None]).clip(-_MAX_SCORE, _MAX_SCORE)
    share = np.interp(bulk, (_NORMAL_SCORES_BULK, _STANDARDISED_BULK), (0, 1))[:, None]
    return share * standard + (1 - share) * ndtri(ranks)


def _moments_and_bulk(ordered: Float64) -> tuple[Float64, Float64, Float64]:
    """Return each sorted column's mean, standard deviation and bulk, after clipping outliers.

    The bulk is the interquartile range over that of a normal column with this standard deviation.
    It is small if heavy tails would squash the middle half. Gaps count as the median.
    """
    gaps = np.isnan(ordered)
    known = ordered.shape[1] - gaps.sum(axis=1, keepdims=True)
    percentiles = np.take_along_axis(ordered, known * [10, 25, 50, 75, 90] // 100, axis=1)
    first_decile, lower, median, upper, ninth_decile = np.nan_to_num(percentiles).T
    reach = _OUTLIER_DISTANCE * (ninth_decile - first_decile)
    winsorised = np.where(gaps.T, median, ordered.T).clip(median - reach, median + reach)
    _, _, mean, spread = moments(winsorised)
    return mean, spread, (upper - lower) / _NORMAL_IQR * reciprocal(spread)


@kernel
def _place_knots(ordered: Float64, quantiles: Float64, knots: Float64, ranks: Float64) -> None:
    """Fill `knots` with each sorted column's quantiles, and `ranks` with their mean ranks.

    The ranks are shares of the cells that are not gaps.
    """
    for column in range(len(ordered)):
        values = ordered[column]
        known = _first_not_below(values, np.inf)  # gaps sort last
        for knot in range(len(quantiles)):
            if known == 0:
                knots[column, knot], ranks[column, knot] = 0.0, 0.5
                continue
            value = values[int(quantiles[knot] * known)]
            below = _first_not_below(values, value)
            through = _first_not_below(values, np.nextafter(value, np.inf))
            knots[column, knot], ranks[column, knot] = value, (below + through) / (2 * known)


@kernel
def _first_not_below(values: Float64, value: float) -> int:
    """Return the first position in sorted `values` that is not below `value`, by bisection."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low


@kernel
def _fill(
    X: Float64,
    curves: tuple[Ints, Float64, Float32, Ints],
    ramps: Float32,
    out: Float32,
    start: int,
) -> None:
    """Interpolate each cell's score, and write it and its ramps to out[row, start:].

    `curves` holds the fields of `NumberScores` from `columns` to `starts`. The rows of `ramps` are
    the inputs' lows, highs, offsets and slopes.
    """
    X, (columns, knots, scores, starts), ramps, out = borrowed((X, curves, ramps, out))
    lows, highs, offsets, slopes = ramps[0], ramps[1], ramps[2], ramps[3]
    for row in range(len(X)):
        inputs = out[row, start:]
        # Unsigned positions spare the test for a negative index, so the loops can be vectorised.
        for at in range(np.uintp(len(columns))):
            value, knot, step = X[row, np.uintp(columns[at])], np.uintp(0), np.uintp(_STEPS // 2)
            while step:
                knot += step if knots[at, knot + step] <= value else np.uintp(0)
                step >>= np.uintp(1)
            after = knot + np.uintp(1)
            # Halves cannot overflow. Where knots are equal so are their scores, and any share does.
            low, high = knots[at, knot] / 2, knots[at, after] / 2
            share = min(1.0, (value / 2 - low) / (high - low)) if value / 2 > low else 0.0
            score = np.float32(scores[at, knot] + share * (scores[at, after] - scores[at, knot]))
            score = np.float32(0) if np.isnan(value) else score
            for position in range(np.uintp(starts[at]), np.uintp(starts[at + np.uintp(1)])):
                clipped = min(max(score, lows[position]), highs[position])
                inputs[position] = (clipped - offsets[position]) * slopes[position]
