"""Indicators of the common levels of categories, and of the gaps in any column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel

# Every cell falls into one slot of its column. A column has a slot for a gap, one for any number
# or new level, and then one for each category code. Only some slots get an indicator.
_GAP, _OTHER, _FIRST_CODE = range(3)

# See docs/methods/networks.md for the method. "Flat" means that there was no clear change.
_MIN_LEVEL_SHARE = 0.0005  # a rarer level has no indicator; flat from half to double
_MIN_LEVEL_ROWS = 2  # nor has a level with fewer rows; flat from 1 to 4 on small tables
# In a column of too many levels, a level needs this over `max_levels` as its share. Flat, 1 to 4.
_COMMON_LEVEL_FACTOR = 2
# At these heights, two levels lie about as far apart as two standardised numbers do.
_HEIGHT = 1.5  # flat from 0.75 to 3 on seven real tables; 3 loses 0.25 points of AUC on small ones
_BINARY_HEIGHT = 2.0  # of the one indicator of a column with two levels; flat from 1 to 4


@dataclass(frozen=True)
class Indicators:
    """A fitted set of indicators, each of which is (is the cell in its slot - share) * height.

    They are centred but not standardised, which would make a rare level a huge input.
    """

    columns: Ints  # those that are categorical or have gaps
    starts: Ints  # each column's first slot, and last the count of slots
    slots: Ints  # this and the next two have an entry for each input
    shares: Float32  # of the training rows
    heights: Float32

    @classmethod
    def fit(cls, X: Float64, categorical: Mask, max_levels: int) -> tuple[Self, Ints]:
        """Return the indicators, and each column's number of levels, with a gap as one level.

        A column with more than `max_levels` levels has indicators for at most half that many.
        """
        columns = np.flatnonzero(categorical | np.isnan(X.min(axis=0)))
        highest = np.where(categorical, np.fmax.reduce(X, initial=-1), -1)[columns]
        sizes = highest.astype(np.intp) + 1 + _FIRST_CODE
        starts = np.concatenate(([0], sizes.cumsum()))
        slot_columns = np.repeat(np.arange(len(columns)), sizes)
        counts = np.zeros(starts[-1], np.intp)
        _count_slots(X, columns, starts, counts)
        levels = np.bincount(slot_columns, counts > 0, len(columns)).astype(np.intp)
        common_share = _COMMON_LEVEL_FACTOR / max_levels
        min_counts = np.where(levels > max_levels, common_share, _MIN_LEVEL_SHARE) * len(X)
        used = counts >= np.maximum(min_counts, _MIN_LEVEL_ROWS)[slot_columns]
        by_count = np.lexsort((-counts, slot_columns))
        commonest, second = by_count[starts[:-1]], by_count[starts[:-1] + 1]
        used[commonest] = levels != 2  # of two levels, one indicator says all
        used[second[levels == 2]] = True
        # A column of numbers is here only for its gaps.
        numeric = starts[:-1][~categorical[columns]]
        used[numeric + _GAP], used[numeric + _OTHER] = True, False
        slots = np.flatnonzero(used)
        shares = (counts[slots] / len(X)).astype(np.float32)
        is_binary = ((levels == 2) & categorical[columns])[slot_columns[slots]]
        heights = np.where(is_binary, _BINARY_HEIGHT, _HEIGHT).astype(np.float32)
        all_levels = np.zeros(X.shape[1], np.intp)
        all_levels[columns] = levels
        return cls(columns, starts, slots, shares, heights), all_levels

    @property
    def sources(self) -> Ints:
        """The column of the table that each indicator comes from."""
        return self.columns[self._slot_columns]

    @property
    def _slot_columns(self) -> Ints:
        """The position in `columns` of each indicator's column."""
        return np.searchsorted(self.starts, self.slots, side="right") - 1

    def fill(self, X: Float64, out: Float32, start: int) -> None:
        """Write the inputs of each row of X to out[row, start:]."""
        input_of_slot = np.full(self.starts[-1], -1, dtype=np.intp)
        input_of_slot[self.slots] = np.arange(len(self.slots))
        out[:, start : start + len(self.slots)] = -self.shares * self.heights
        _add_heights(X, self.columns, self.starts, input_of_slot, self.heights, out, start)

    def names(self, columns: list[str], levels: Sequence[Sequence[str] | None]) -> list[str]:
        """Return each indicator's name, from the names of the columns and of their levels."""
        codes = self.slots - self.starts[self._slot_columns] - _FIRST_CODE
        return [
            f"{columns[source]}={(levels[source] or ())[code]}"
            if code >= 0
            else f"{columns[source]} is missing"
            for source, code in zip(self.sources, codes, strict=True)
        ]


@inline
def _slot(value: float, start: int, stop: int) -> int:
    """Return the slot of a cell, in a column whose slots run from `start` up to `stop`."""
    if 0 <= value < stop - start - _FIRST_CODE:
        return start + _FIRST_CODE + int(value)
    return start + (_GAP if np.isnan(value) else _OTHER)


@kernel
def _count_slots(X: Float64, columns: Ints, starts: Ints, counts: Ints) -> None:
    """Add the number of cells in each slot to `counts`."""
    for row in range(len(X)):
        for at in range(len(columns)):
            counts[_slot(X[row, columns[at]], starts[at], starts[at + 1])] += 1


@kernel
def _add_heights(
    X: Float64,
    columns: Ints,
    starts: Ints,
    input_of_slot: Ints,
    heights: Float32,
    out: Float32,
    start: int,
) -> None:
    """Add its height to the indicator of each cell's slot, if the slot has one."""
    X, columns, starts, input_of_slot, heights, out = borrowed(
        (X, columns, starts, input_of_slot, heights, out)
    )
    for row in range(len(X)):
        for at in range(len(columns)):
            position = input_of_slot[_slot(X[row, columns[at]], starts[at], starts[at + 1])]
            if position >= 0:
                out[row, start + position] += heights[position]
