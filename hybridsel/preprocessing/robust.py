"""The default encoding, which turns columns with outliers, gaps, levels and dates into inputs.

An input is a column of the encoded table. `scores` makes those of numbers, with their ramps,
`indicators` those of levels and gaps, and `target_statistics` the target encodings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.threads import blocks, parallel_map
from hybridsel.preprocessing.association import association
from hybridsel.preprocessing.calendar_features import Calendar
from hybridsel.preprocessing.indicators import Indicators
from hybridsel.preprocessing.scores import MAX_RAMPS, NumberScores
from hybridsel.preprocessing.target_statistics import LevelTable, Statistic, StatisticLearner
from hybridsel.preprocessing.targets import Targets, targets_of
from hybridsel.sampling.rows import Rows

# See docs/methods/networks.md for the method. "Flat" is no clear change on seven real tables.
_MAX_TOTAL_RAMPS = 192  # of all columns; flat from 96 to 384
_ROWS_PER_RAMP = 40  # flat from 20 to 80
# A row counts in full if the class entropy, in nats, is at least 1 over this. Flat from 2 to 6.
_ENTROPY_FACTOR = 3
# A soft label has little noise, so it counts as this many observed ones. Doubling it lowers the log
# loss by 0.002, for 2 % of the rows of seven real tables. So does a number: on 300 and 2,000 rows
# of five real tables, counting it as 1 loses 4.5 points of R², and as 4 loses 2.1.
_ROWS_PER_SOFT_LABEL = 16
_MAX_LEVELS = 64  # a column with more has indicators only for common levels; flat from 32 to 128
_MAX_LEVELS_COMPACT = 32  # doubling it raises the log loss by 0.002 on three real tables
_STATISTIC_LEVELS_DIVISOR = 2  # above the maximum over this, levels get a statistic; flat, 1 to 4
# A number with more rows for each value may get a statistic. There is no best value: from 5 to 20,
# single tables gain or lose up to 0.8 points of AUC.
_ROWS_PER_REPEATED_VALUE = 10
# The z-score that a statistic needs. Doubling it loses 2.3 points of AUC on tables of many levels.
_MIN_EVIDENCE = 3.0
_MAX_PAIRED_COLUMNS = 8  # on amazon_access, half loses 0.9 points of AUC and double gains nothing

# These bound memory and time.
_MAX_CELLS = 1 << 26  # rows x inputs, of the ramps and again of the indicators
_MAX_PAIR_CELLS = 1 << 23  # of the weighted counts, over all pairs of columns
_MAX_TESTED_COLUMNS = 256  # for an association with the target
_REPEATS_SAMPLE_ROWS = 1 << 16  # in which repeated values are counted
_BLOCK_CELLS = 1 << 20  # in one thread's task


class Terms(NamedTuple):
    """A description of the inputs for a formula. Each is (what its name says - centre) * factor."""

    names: list[str]
    centres: Float64
    factors: Float64
    definitions: list[str]  # of the scores that are not linear


@dataclass(frozen=True)
class RobustEncoder:
    """A fitted encoder whose inputs are the numbers' scores, indicators and target statistics."""

    column_count: int  # of the table, without the calendar's columns
    calendar: Calendar
    scores: NumberScores
    indicators: Indicators
    tables: tuple[LevelTable, ...]

    @classmethod
    def fit_transform(
        cls, rows: Rows, *, ramps: bool, use_target: bool = True, seed: int | Sequence[int] = 0
    ) -> tuple[Self, Float32]:
        """Return the fitted encoder and the rows' inputs. Train on those, never on `transform(X)`.

        Without `ramps` the encoding is compact, as distances and projections need it. Without
        `use_target` it has no target statistics.
        """
        X, categorical = rows.X, rows.categorical
        targets = targets_of(rows) if use_target else None
        calendar = Calendar.fit(X, rows.dates)
        table = calendar.transform(X)
        categorical = np.pad(categorical, (0, len(calendar.sources)))
        numeric = np.flatnonzero(~categorical)
        ramp_counts = _ramp_counts(table, numeric, targets) if ramps else np.zeros_like(numeric)
        scores = NumberScores.fit(table, numeric, ramp_counts)
        max_levels = _MAX_LEVELS if ramps else _MAX_LEVELS_COMPACT
        max_levels = min(max_levels, max(4, _MAX_CELLS // (len(X) * max(1, categorical.sum()))))
        indicators, levels = Indicators.fit(table, categorical, max_levels)
        has_many_levels = levels > max_levels // _STATISTIC_LEVELS_DIVISOR
        high_cardinality = np.flatnonzero(categorical & has_many_levels).tolist()
        with_ramps = numeric[ramp_counts > 0].tolist()
        repeating = [column for column in with_ramps if _has_repeated_values(table[:, column])]
        statistics: list[Statistic] = []
        if targets is not None and (high_cardinality or repeating):
            learner = StatisticLearner.of(rows, np.random.default_rng(seed))
            statistics = _significant_statistics(
                learner, table, high_cardinality, repeating, with_pairs=ramps
            )
        encoder = cls(X.shape[1], calendar, scores, indicators, tuple(s.table for s in statistics))
        return encoder, encoder._encode(table, [each.out_of_fold for each in statistics])

    def transform(self, X: NDArray[Any]) -> Float32:
        """Encode new rows."""
        table = self.calendar.transform(X)
        return self._encode(table, [levels.look_up(table) for levels in self.tables])

    @property
    def sources(self) -> Ints:
        """The column that each input comes from, or the first column of a pair."""
        return self._sources(0)

    def inputs_of(self, columns: ArrayLike) -> Ints:
        """Return the positions of the inputs that depend on these columns alone.

        Taking those inputs encodes a subset of the columns without a second fit.
        """
        is_within = np.isin(self._sources(0), columns) & np.isin(self._sources(-1), columns)
        return np.flatnonzero(is_within)

    def names(self, columns: list[str], levels: Sequence[Sequence[str] | None]) -> list[str]:
        """Return each input's name, from the names of the columns and of their levels."""
        columns = self.calendar.names(columns)
        names = self.scores.names(columns) + self.indicators.names(columns, levels)
        for table in self.tables:
            subject = " and ".join(columns[column] for column in table.columns)
            names += [f"statistic {n + 1} of {subject}" for n in range(table.inputs.shape[1])]
        return names

    def terms(self, columns: list[str], levels: Sequence[Sequence[str] | None]) -> Terms:
        """Describe the inputs of the compact encoding in the units of the user's columns.

        A score that is linear in its column is described as that column. Any other gets a
        definition as an interpolation.
        """
        names, extended = self.names(columns, levels), self.calendar.names(columns)
        centres, factors, definitions = np.zeros(len(names)), np.ones(len(names)), []
        scores, n_scores = self.scores, len(self.scores.lows)
        for at, start in enumerate(scores.starts[:-1]):
            knots, unique = np.unique(scores.knots[at], return_index=True)
            values, name = scores.scores[at, unique], extended[scores.columns[at]]
            slope = np.ptp(values) / np.ptp(knots) if len(knots) > 1 else 0
            if slope and np.allclose(values, values[0] + slope * (knots - knots[0]), atol=1e-5):
                names[start], factors[start] = name, slope
                centres[start] = knots[0] - values[0] / slope
            else:
                xs, ys = (", ".join(f"{n:.7g}" for n in each) for each in (knots, values))
                definitions.append(f"{names[start]} = interp({name}, [{xs}], [{ys}])")
        indicators = slice(n_scores, n_scores + len(self.indicators.slots))
        centres[indicators], factors[indicators] = self.indicators.shares, self.indicators.heights
        return Terms(names, centres, factors, definitions)

    def invert(self, synthetic: NDArray[Any], inputs: Float32, X: NDArray[Any]) -> Float64:
        """Decode the `synthetic` inputs that an over-sampler made from `inputs`, X's encoding.

        Numbers follow from their scores. Levels and gaps are those of the nearest row of X.
        """
        from sklearn.metrics import pairwise_distances_argmin

        is_original = self.scores.columns < self.column_count
        numeric = self.scores.columns[is_original]
        numbers = self.scores.invert(synthetic)[:, is_original]
        if not len(self.indicators.columns):
            return numbers
        table = X[pairwise_distances_argmin(synthetic, inputs)].astype(np.float64)
        table[:, numeric] = np.where(np.isnan(table[:, numeric]), np.nan, numbers)
        return table

    def _sources(self, member: int) -> Ints:
        """Return each input's column. For a pair, `member` 0 gives the first and -1 the last."""
        looked_up = [np.full(t.inputs.shape[1], t.columns[member]) for t in self.tables]
        sources = np.concatenate([self.scores.sources, self.indicators.sources, *looked_up])
        return self.calendar.origins(self.column_count)[sources]

    def _encode(self, table: Float64, statistics: list[Float32]) -> Float32:
        """Return the scores and indicators of the table's rows, followed by their `statistics`."""
        indicators_start = len(self.scores.lows)
        statistics_start = indicators_start + len(self.indicators.slots)
        n_inputs = statistics_start + sum(each.shape[1] for each in statistics)
        out = np.empty((len(table), n_inputs), np.float32)

        def fill(span: tuple[int, int]) -> None:
            rows = slice(*span)
            self.scores.fill(table[rows], out[rows], 0)
            self.indicators.fill(table[rows], out[rows], indicators_start)
            if statistics:
                np.concatenate(
                    [each[rows] for each in statistics], axis=1, out=out[rows, statistics_start:]
                )

        parallel_map(fill, blocks(len(table), max(64, _BLOCK_CELLS // out.shape[1])))
        return out


def _ramp_counts(X: Float64, numeric: Ints, targets: Targets | None) -> Ints:
    """Return the number of ramps of each numeric column.

    The columns that are associated with the target get as many as if there were no others, so
    useless columns do not cost them their ramps. With 40 of those, that gains a point of AUC.
    """
    shared = _ramp_count(len(X), len(numeric), targets)
    counts = np.full(len(numeric), shared)
    is_crowded = shared < _ramp_count(len(X), 1, targets)
    if targets is not None and is_crowded and len(numeric) <= _MAX_TESTED_COLUMNS:
        is_associated = association(X, numeric, targets) > _MIN_EVIDENCE
        counts[is_associated] = _ramp_count(len(X), int(is_associated.sum()), targets)
    return counts


def _ramp_count(rows: int, columns: int, targets: Targets | None) -> int:
    """Return the number of ramps for each numeric column: 0, or a power of two from 2 up.

    Each ramp needs memory, and enough rows to fit its weights. A row carries less information if a
    class is rare, and more if its label is soft or a number.
    """
    information = 1 if targets is None else min(1, _ENTROPY_FACTOR * entr(targets.shares()).sum())
    if targets is not None and len(targets.soft):
        information *= _ROWS_PER_SOFT_LABEL
    total = min(int(rows * information) // _ROWS_PER_RAMP, _MAX_TOTAL_RAMPS, _MAX_CELLS // rows)
    per_column = min(total // max(1, columns), MAX_RAMPS)
    # Round down to a power of two.
    return 2 ** (per_column.bit_length() - 1) if per_column >= 2 else 0


def _has_repeated_values(values: Float64) -> bool:
    """Return whether a numeric column's values repeat enough to be encoded like levels.

    It must have more distinct values than ramps can tell apart, and many rows for each.
    """
    sample = values[:: 1 + len(values) // _REPEATS_SAMPLE_ROWS]
    return MAX_RAMPS < len(np.unique(sample)) < len(sample) / _ROWS_PER_REPEATED_VALUE


def _significant_statistics(
    learner: StatisticLearner,
    X: Float64,
    high_cardinality: list[int],
    repeating: list[int],
    with_pairs: bool,
) -> list[Statistic]:
    """Return the target statistics that predict the rows out of fold, so noise gets none.

    The candidates are the categorical columns in `high_cardinality`, the numeric columns in
    `repeating` and, `with_pairs`, pairs of the strongest of those categorical columns.
    """

    def significant(statistics: list[Statistic]) -> list[Statistic]:
        return [each for each in statistics if each.evidence > _MIN_EVIDENCE]

    singles = significant(
        parallel_map(lambda at: learner.of_levels(X, [at], with_count=True), high_cardinality)
    )
    values = significant(parallel_map(lambda at: learner.of_values(X, at), repeating))
    strongest = sorted(singles, key=lambda each: -each.evidence)[:_MAX_PAIRED_COLUMNS]
    pairs = list(combinations([int(each.table.columns[0]) for each in strongest], 2))
    pairs = pairs[: _MAX_PAIR_CELLS // learner.weighted_counts.size] if with_pairs else []
    of_pairs = significant(parallel_map(lambda pair: learner.of_levels(X, [*pair]), pairs))
    return singles + values + of_pairs
