"""Indicators of the common levels of categories, and of the gaps in any column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel

# A column has a slot for a gap, one for any number or new level, and then one for each code.
_GAP, _OTHER, _FIRST_CODE = range(3)
_RAREST_SHARE = 0.0005
_HEIGHT, _LONE_HEIGHT = 1.5, 2.0  # two levels then lie about as far apart as two numbers do


@dataclass(frozen=True)
class Indicators:
    """Each is centred, but not standardised: that would make a rare level a huge input."""

    columns: Ints
    starts: Ints  # each column's first slot, and last the count of slots
    slots: Ints  # this and the next two have an entry for each input
    shares: Float32  # of the training rows
    heights: Float32

    @classmethod
    def fit(cls, X: Float64, categorical: Mask, most_levels: int) -> tuple[Self, Ints]:
        """The indicators, and how many levels each column of X has, a gap among them.

        A column with more than `most_levels` has indicators for at most half that many.
        """
        columns = np.flatnonzero(categorical | np.isnan(X.min(axis=0)))
        highest = np.where(categorical, np.fmax.reduce(X, initial=-1), -1)[columns]
        sizes = highest.astype(np.intp) + 1 + _FIRST_CODE
        starts = np.concatenate(([0], sizes.cumsum()))
        counts, owners = np.zeros(starts[-1], np.intp), np.repeat(np.arange(len(columns)), sizes)
        _count(X, columns, starts, counts)
        levels = np.bincount(owners, counts > 0, len(columns)).astype(np.intp)
        least = np.where(levels > most_levels, 2 / most_levels, _RAREST_SHARE) * len(X)
        used = counts >= np.maximum(least, 2)[owners]
        by_count = np.lexsort((-counts, owners))
        commonest, second = by_count[starts[:-1]], by_count[starts[:-1] + 1]
        used[commonest] = levels != 2  # of two levels, one indicator says all
        used[second[levels == 2]] = True
        # A column of numbers is here only for its gaps.
        numeric = starts[:-1][~categorical[columns]]
        used[numeric + _GAP], used[numeric + _OTHER] = True, False
        slots = np.flatnonzero(used)
        shares = (counts[slots] / len(X)).astype(np.float32)
        lone = ((levels == 2) & categorical[columns])[owners[slots]]
        heights = np.where(lone, _LONE_HEIGHT, _HEIGHT).astype(np.float32)
        all_levels = np.zeros(X.shape[1], np.intp)
        all_levels[columns] = levels
        return cls(columns, starts, slots, shares, heights), all_levels

    @property
    def sources(self) -> Ints:
        return self.columns[self._owners]

    @property
    def _owners(self) -> Ints:
        return np.searchsorted(self.starts, self.slots, side="right") - 1

    def fill(self, X: Float64, out: Float32, start: int) -> None:
        """Write the inputs of each row of X to out[row, start:]."""
        places = np.full(self.starts[-1], -1, dtype=np.intp)
        places[self.slots] = np.arange(len(self.slots))
        out[:, start : start + len(self.slots)] = -self.shares * self.heights
        _mark(X, self.columns, self.starts, places, self.heights, out, start)

    def names(self, columns: list[str], levels: Sequence[Sequence[str] | None]) -> list[str]:
        codes = self.slots - self.starts[self._owners] - _FIRST_CODE
        return [
            f"{columns[source]}={(levels[source] or ())[code]}"
            if code >= 0
            else f"{columns[source]} is missing"
            for source, code in zip(self.sources, codes, strict=True)
        ]


@inline
def _slot(value: float, start: int, stop: int) -> int:
    if 0 <= value < stop - start - _FIRST_CODE:
        return start + _FIRST_CODE + int(value)
    return start + (_GAP if np.isnan(value) else _OTHER)


@kernel
def _count(X: Float64, columns: Ints, starts: Ints, counts: Ints) -> None:
    for row in range(len(X)):
        for at in range(len(columns)):
            counts[_slot(X[row, columns[at]], starts[at], starts[at + 1])] += 1


@kernel
def _mark(
    X: Float64,
    columns: Ints,
    starts: Ints,
    places: Ints,
    heights: Float32,
    out: Float32,
    start: int,
) -> None:
    X, columns, starts, places, heights, out = borrowed((X, columns, starts, places, heights, out))
    for row in range(len(X)):
        for at in range(len(columns)):
            place = places[_slot(X[row, columns[at]], starts[at], starts[at + 1])]
            if place >= 0:
                out[row, start + place] += heights[place]
