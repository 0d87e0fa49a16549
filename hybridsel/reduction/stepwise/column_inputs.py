"""A network's inputs for each column, kept as small tables that a cell's byte looks up."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import chdtri

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._numba.jit import kernel
from hybridsel._numba.vectors import LANES, load, store
from hybridsel.reduction.stepwise.bins import (
    BINS,
    GAP,
    BinnedRows,
    Bytes,
    effective_rows,
    normal_quantiles,
)

_HIDDEN = BINS  # each table's last line, which is all zeros
_MOST_RAMPS, _ROWS_A_RAMP = LANES - 1, 1500
_LEVEL_RAMPS = 3
_ENOUGH_RAMPS = 3  # with fewer, a network overlooks what only the extreme values tell
_FALSE_ALARMS = 0.001
_MOST_INDICATORS, _LEAST_ROWS_A_LEVEL, _LEAST_SHARE_A_LEVEL = 48, 20, 1 / 400
_RARE_LEVELS_SHARE = 0.03  # if fewer rows than this have no indicator, the indicators say it all


class _Lookup(NamedTuple):
    column: int
    codes: Bytes  # for each row
    table: Float64  # codes x at most LANES inputs


class ColumnInputs(NamedTuple):
    """Ramps for a number, and indicators for common levels. A hidden column's inputs are all 0."""

    codes: Bytes  # rows x lookups
    tables: Float32  # lookups x codes x LANES
    widths: Ints  # how many inputs each lookup gives
    columns: Ints  # and whose they are

    @classmethod
    def of(cls, binned: BinnedRows, origins: Ints, columns: Ints) -> Self:
        """`origins` names the column behind each binned feature: a date has several."""
        features = np.flatnonzero(np.isin(origins, columns) & binned.varies).tolist()
        ramps = int(np.clip(effective_rows(binned.targets.weights) / _ROWS_A_RAMP, 1, _MOST_RAMPS))
        lookups = [each for at in features for each in _lookups(binned, at, origins[at], ramps)]
        tables = np.zeros((len(lookups), _HIDDEN + 1, LANES), np.float32)
        for table, lookup in zip(tables, lookups, strict=True):
            table[:BINS, : lookup.table.shape[1]] = lookup.table
        return cls(
            np.column_stack([each.codes for each in lookups]),
            tables,
            np.array([each.table.shape[1] for each in lookups]),
            np.array([each.column for each in lookups]),
        )

    @property
    def width(self) -> int:
        return int(self.widths.sum())

    def of_columns(self, columns: Sequence[int]) -> Mask:
        """Which inputs are theirs."""
        return np.repeat((self.columns[:, None] == columns).any(axis=1), self.widths)

    def without(self, columns: list[int]) -> "ColumnInputs":
        kept = np.flatnonzero(~np.isin(self.columns, columns))
        return ColumnInputs(
            self.codes.take(kept, axis=1), self.tables[kept], self.widths[kept], self.columns[kept]
        )

    def matrix(
        self, rows: Ints, hidden: Mask | None = None, room: Float32 | None = None
    ) -> Float32:
        """Rows x inputs, written into `room` if that is large enough.

        `hidden` has a line for each row, over the columns in rising order.
        """
        distinct, places = np.unique(self.columns, return_inverse=True)
        if hidden is None:
            hidden = np.zeros((len(rows), len(distinct)), np.bool_)
        size = len(rows) * self.width
        if room is None or len(room) < size + LANES:
            room = np.empty(size + LANES, np.float32)
        _fill(self.codes, self.tables, self.widths, places, rows, hidden, room)
        return room[:size].reshape(len(rows), -1)


def _lookups(binned: BinnedRows, feature: int, column: int, ramps: int) -> list[_Lookup]:
    bins = binned.bins[feature]
    if not binned.rows.categorical[feature]:
        tables = [_ramp_table(bins, ramps)]
        if ramps < _ENOUGH_RAMPS and _tells_of_class(extremes := _extremes(bins), bins, binned):
            tables.append(extremes[:, None])
        return [_Lookup(column, bins, table) for table in tables]
    codes, common = _common_levels(binned.rows.X[:, feature])
    indicators = np.eye(BINS, common)
    lookups = [
        _Lookup(column, codes, indicators[:, start : start + LANES])
        for start in range(0, common, LANES)
    ]
    if np.mean(codes == common) > _RARE_LEVELS_SHARE or common < 2:
        lookups.append(_Lookup(column, bins, _ramp_table(bins, min(ramps, _LEVEL_RAMPS))))
    return lookups


def _common_levels(cells: Float64) -> tuple[Bytes, int]:
    """Each cell's place among the common levels, and their count, which all other levels get."""
    levels = pd.factorize(cells, use_na_sentinel=False)[0]
    counts = np.bincount(levels)
    least = max(_LEAST_ROWS_A_LEVEL, _LEAST_SHARE_A_LEVEL * len(cells))
    common = min(_MOST_INDICATORS, int((counts >= least).sum()))
    places = np.argsort(-counts, kind="stable").argsort()
    return np.minimum(places, common).astype(np.uint8)[levels], common


def _ramp_table(bins: Bytes, most_ramps: int) -> Float64:
    """For each bin: centred ramps that rise one after another, and a sign that it is no gap."""
    counts = np.bincount(bins, minlength=BINS)
    counts[GAP] = 0
    steps = max(1, int(np.count_nonzero(counts)) - 1)
    places, ramps = ((counts > 0).cumsum() - 1) / steps, min(most_ramps, steps)
    table = 2 * np.clip(ramps * places[:, None] - np.arange(ramps), 0, 1)
    table -= counts @ table / counts.sum()
    table[GAP] = 0
    # The sign is never 0, so a network can tell a hidden column from a middling value.
    return np.column_stack((table, np.where(np.arange(BINS) == GAP, -0.5, 0.5)))


def _extremes(bins: Bytes) -> Float64:
    """For each bin: its squared normal score, less what a straight line gives of that."""
    counts = np.bincount(bins, minlength=BINS)
    counts[GAP] = 0
    scores, shares = normal_quantiles(counts), counts / counts.sum()
    scores -= shares @ scores
    squares = np.square(scores) - shares @ np.square(scores)
    squares -= scores * (shares @ (squares * scores)) / (shares @ np.square(scores) + 1e-12)
    return np.where(counts > 0, squares, 0)


def _tells_of_class(table: Float64, bins: Bytes, binned: BinnedRows) -> bool:
    """By a chi-square test of the classes' means."""
    targets = binned.targets
    weighted = table[bins] * targets.weights
    sums = np.bincount(targets.labels, weighted, targets.classes)
    between = (np.square(sums - sums.sum() * targets.shares()) / (targets.shares() + 1e-12)).sum()
    statistic = between / (np.square(weighted).sum() + 1e-6)
    return bool(statistic > chdtri(targets.classes - 1, _FALSE_ALARMS))


@kernel
def _fill(
    codes: Bytes,
    tables: Float32,
    widths: Ints,
    places: Ints,
    rows: Ints,
    hidden: Mask,
    cells: Float32,
) -> None:
    """Each lookup writes a whole vector, and the next one writes over what was too much."""
    start = 0
    for at in range(len(rows)):
        for lookup in range(len(widths)):
            code = np.intp(codes[rows[at], lookup])
            line = max(code, _HIDDEN * np.intp(hidden[at, places[lookup]]))  # without a branch
            store(cells, start, load(tables, (lookup, int(line), 0)))
            start += widths[lookup]
