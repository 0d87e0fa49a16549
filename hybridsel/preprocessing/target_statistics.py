"""Target encoding: how far each level of a column shifts the log odds of each class, or the mean.

The statistics are learnt out of fold. A training row's never uses its own label, nor those of its
group, nor later ones. So it is as noisy as a new row's will be, and a network learns how far to
trust it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._numba.jit import kernel
from hybridsel.preprocessing.targets import targets_of
from hybridsel.sampling.draws import stratum_order
from hybridsel.sampling.inner_splits import split_into_parts
from hybridsel.sampling.rows import Rows
from hybridsel.task import Regression

# See docs/methods/networks.md for the method. "Flat" means that there was no clear change.
_FOLDS = 10  # flat from 5 to 20 on tables with many levels
# Each level starts as if it had this many rows at the expected shares. Flat from 1.5 to 6.
_PRIOR_ROWS = 3.0
# This bounds the cost of a column. On one table of 26 classes, halving it loses 2.0 points of
# accuracy, and doubling it gains 2.1 for 45 % more time.
_MAX_STATISTICS = 16
_BINS = 16  # of a number's nearby values; flat from 8 to 32 on seven real tables
_LOG_COUNT_DIVISOR = 2  # scales the input that says how common a level is; flat from 1 to 4
_PAIR_BASE = 2.0**26  # two codes make one exact float64


@dataclass(frozen=True)
class LevelTable:
    """A look-up table of inputs, by the level of a column or of a pair, or by a number's value."""

    columns: Ints
    keys: Float64
    inputs: Float32  # a row for each key, and a last one for any other

    def look_up(self, X: Float64) -> Float32:
        """Return the inputs of each row of X."""
        return self.inputs[pd.Index(self.keys).get_indexer(pd.Index(_keys(X, self.columns)))]


class Statistic(NamedTuple):
    """One learnt target encoding: a table for new rows, and the inputs of the training rows."""

    table: LevelTable
    out_of_fold: Float32
    evidence: float  # a z-score: how well it predicts the rows that it has not seen


class StatisticLearner(NamedTuple):
    """The training rows' targets and folds, from which target encodings are learnt."""

    # For each row, its weight on each set of classes or times its standardised value, and then its
    # whole weight.
    weighted_counts: Float64
    order: Ints  # the rows, fold after fold
    stops: Ints  # where each fold ends in `order`
    only_earlier: bool  # a fold learns from the folds before it, not from all the others
    is_numeric: bool = False  # the "shares" are then means of the standardised target

    @classmethod
    def of(cls, rows: Rows, rng: np.random.Generator) -> Self:
        """Return a learner for these rows, with folds that respect their groups and time."""
        targets, is_numeric = targets_of(rows), isinstance(rows.task, Regression)
        class_sets = np.ones((1, 1), np.bool_) if is_numeric else _class_sets(targets.shares(), rng)
        weighted_counts = np.ones((len(targets.labels), class_sets.shape[1] + 1))
        if len(targets.soft):
            weighted_counts[:, :-1] = np.einsum("ij,jk->ik", targets.soft, class_sets)
        else:
            weighted_counts[:, :-1] = class_sets[targets.labels]
        weighted_counts *= targets.weights[:, None]
        folds = split_into_parts(rows, [1 / _FOLDS] * _FOLDS, rng)
        stops = np.bincount(folds).cumsum()
        return cls(weighted_counts, stratum_order(folds), stops, rows.time is not None, is_numeric)

    def of_levels(self, X: Float64, columns: list[int], with_count: bool = False) -> Statistic:
        """Learn how each level of a column, or of a pair, shifts the overall class shares.

        If `with_count` is true, a last input says how common the level is.
        """
        codes, keys = pd.factorize(_keys(X, np.array(columns)), use_na_sentinel=False)
        shares = self._shares_by_bin(np.zeros(len(codes), np.intp))
        return self._learn(columns, keys, codes, np.repeat(shares, len(keys), axis=0), with_count)

    def of_values(self, X: Float64, column: int) -> Statistic:
        """Learn how each exact value of a number shifts the class shares among nearby values.

        The shares among nearby values are the baseline, as the column's ramps give those already.
        """
        codes, keys = pd.factorize(X[:, column], sort=True, use_na_sentinel=False)
        counts = np.bincount(codes)
        # Bins follow the sum of a value's ranks among the rows and among the distinct values.
        positions = (counts.cumsum() - counts) / len(codes) + np.arange(len(keys)) / len(keys)
        bins = np.where(np.isnan(keys), _BINS, (positions * _BINS / 2).astype(np.intp))
        return self._learn([column], keys, codes, self._shares_by_bin(bins[codes])[bins], False)

    def _shares_by_bin(self, bins: Ints) -> Float64:
        """Return the smoothed share of each set of classes in each bin, from each row's bin."""
        by_column = [np.bincount(bins, column) for column in self.weighted_counts.T]
        sums = np.stack(by_column, axis=1, dtype=np.float64)
        overall = sums[:, :-1].sum(axis=0) / sums[:, -1].sum()
        shares = _smoothed_shares(sums, overall)
        return shares if self.is_numeric else shares.clip(1e-6, 1 - 1e-6)

    def _learn(
        self, columns: list[int], keys: Float64, codes: Ints, expected: Float64, with_count: bool
    ) -> Statistic:
        """Learn a statistic, as each key's shift from its `expected` shares.

        `codes` holds each row's position in `keys`, the distinct levels or values.
        """
        sums = np.zeros((len(keys), self.weighted_counts.shape[1]))
        visible_sums = np.empty_like(self.weighted_counts)
        _sum_out_of_fold(
            self.weighted_counts,
            self.order,
            self.stops,
            self.only_earlier,
            codes,
            sums,
            visible_sums,
        )
        shifts = _mean_shifts if self.is_numeric else _log_odds_shifts
        inputs, out_of_fold = shifts(sums, expected), shifts(visible_sums, expected[codes])
        residuals = self.weighted_counts[:, :-1] - self.weighted_counts[:, -1:] * expected[codes]
        agreements = np.einsum("ij,ij->i", residuals, out_of_fold)
        # Under chance, each pair of rows of a level counts twice: once as seen by each.
        evidence = agreements.sum() / np.sqrt(2 * np.square(agreements).sum() + 1e-12)
        inputs = np.vstack((inputs, np.zeros_like(inputs[:1])))
        if with_count:
            # A fold sees only some of the rows, so its counts are scaled up to all of them.
            sizes = np.diff(self.stops, prepend=0)
            visible = self.stops - sizes if self.only_earlier else len(codes) - sizes
            visible_sums[self.order, -1] *= np.repeat(len(codes) / np.maximum(visible, 1), sizes)
            counts = np.log1p(visible_sums[:, -1].clip(min=0).round(6)) / _LOG_COUNT_DIVISOR
            all_counts = np.log1p(np.append(sums[:, -1], 0)) / _LOG_COUNT_DIVISOR
            inputs = np.column_stack((inputs, all_counts - counts.mean())).astype(np.float32)
            out_of_fold = np.column_stack((out_of_fold, counts - counts.mean())).astype(np.float32)
        return Statistic(LevelTable(np.array(columns), keys, inputs), out_of_fold, evidence)


def _class_sets(shares: Float64, rng: np.random.Generator) -> Mask:
    """Return a mask, classes x statistics, of the classes whose share each statistic measures.

    That is the rarer of two classes, or else each class alone. Many classes are told apart by
    random halves of them instead, as by an error-correcting code.
    """
    if len(shares) > _MAX_STATISTICS:
        alternating = np.arange(len(shares)) % 2 == 0
        return np.column_stack([rng.permutation(alternating) for _ in range(_MAX_STATISTICS)])
    single = np.eye(len(shares), dtype=np.bool_)
    return single[:, [shares.argmin()] if len(shares) <= 2 else np.argsort(-shares, kind="stable")]


def _keys(X: Float64, columns: Ints) -> Float64:
    """Return each row's look-up key: its cell, or one number for the codes of two columns."""
    if len(columns) == 1:
        return X[:, columns[0]]
    # A gap becomes 0, and a new level, whose code is -1, becomes 1.
    first, second = (np.nan_to_num(X[:, column], nan=-2) + 2 for column in columns)
    return first * _PAIR_BASE + second


def _smoothed_shares(sums: Float64, expected: Float64) -> Float64:
    """Return the shares of the weighted counts in `sums`, shrunk towards the `expected` ones."""
    return (sums[:, :-1] + _PRIOR_ROWS * expected) / (sums[:, -1:] + _PRIOR_ROWS)


def _mean_shifts(sums: Float64, expected: Float64) -> Float32:
    """Return the smoothed means minus the expected ones.

    A row's own value was added to the sums and subtracted again. Rounding removes the trace that
    this leaves, and adding 0 removes the sign of a zero.
    """
    return ((_smoothed_shares(sums, expected) - expected).round(6) + 0.0).astype(np.float32)


def _log_odds_shifts(sums: Float64, expected: Float64) -> Float32:
    """Return the log odds of the smoothed shares minus those of the expected ones.

    A row's own label was added to the sums and subtracted again. Rounding to float32 removes the
    trace that this leaves.
    """
    observed = _smoothed_shares(sums, expected).astype(np.float32).clip(1e-7, 1 - 1e-7)
    prior = expected.astype(np.float32)
    return np.log(observed * (1 - prior) / (prior * (1 - observed)))


@kernel
def _sum_out_of_fold(
    weighted_counts: Float64,
    order: Ints,
    stops: Ints,
    only_earlier: bool,
    codes: Ints,
    sums: Float64,
    visible_sums: Float64,
) -> None:
    """Add up the weighted counts by level, over all rows and out of fold.

    `sums` gets each level's total. `visible_sums` gets, for each row, its level's total over the
    other folds, or over the earlier ones if `only_earlier`.
    """
    if not only_earlier:
        _add_rows(weighted_counts, order, codes, 1.0, sums)
    start = 0
    for stop in stops:
        fold = order[start:stop]
        if not only_earlier:
            _add_rows(weighted_counts, fold, codes, -1.0, sums)
        for row in fold:
            for column in range(weighted_counts.shape[1]):
                visible_sums[row, column] = sums[codes[row], column]
        _add_rows(weighted_counts, fold, codes, 1.0, sums)
        start = stop


@kernel
def _add_rows(
    weighted_counts: Float64, rows: Ints, codes: Ints, sign: float, sums: Float64
) -> None:
    """Add `sign` times these rows' weighted counts to the sums of their levels."""
    for row in rows:
        for column in range(weighted_counts.shape[1]):
            sums[codes[row], column] += sign * weighted_counts[row, column]
