"""Finding the smallest table that meets the criteria."""

import logging
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from hybridsel import registry
from hybridsel.errors import InputError
from hybridsel.evaluation.intervals import Estimate
from hybridsel.pipeline.cell import Cell
from hybridsel.shrinking.criteria import Criteria
from hybridsel.shrinking.recipe import Recipe, Size
from hybridsel.shrinking.trial import Trial

_WIDER = 2  # steps of the ladder of features, between the counts for which rows are searched
_MOST_WIDER_COUNTS = 3

Rung = TypeVar("Rung", int, float)


@dataclass
class Search:
    """It takes the metrics to rise with size, and so bisects on rising ladders of sizes."""

    trial: Trial
    recipe: Recipe
    criteria: Criteria
    rows_ratio: float  # of all training rows to those that the search sees
    tried: dict[Size, bool] = field(default_factory=dict)  # and whether each passed

    def passes(self, size: Size) -> bool:
        if size not in self.tried:
            self.tried[size] = self._is_within_limits(size)
        return self.tried[size]

    def cells(self, size: Size) -> list[Cell]:
        """One for each fold. Of several rounds of folds, a hopeless size gets only the first."""
        pipeline, trial = self.recipe.pipeline(size), self.trial
        if trial.first_round < trial.folds:
            first = trial.cells(pipeline, trial.first_round)
            if self.criteria.are_out_of_reach(self._losses(first)):
                return first
        return trial.cells(pipeline)

    def _is_within_limits(self, size: Size) -> bool:
        if self.recipe.pipeline(size) == self.recipe.full:
            return True
        losses = self._losses(self.cells(size))
        if not self.criteria.pass_with_reserve(losses, [0.0] * len(losses)):
            return False
        if size.rows == 1:
            return True
        return self.criteria.pass_with_reserve(losses, self.gains_from_unseen_rows)

    def _losses(self, cells: list[Cell]) -> list[Estimate]:
        full = self.trial.cells(self.recipe.full, len(cells))
        return self.criteria.losses(cells, full, self.trial.truth)

    @cached_property
    def gains_from_unseen_rows(self) -> list[float]:
        """What the whole table gains from the verdict's rows, and a file of fewer rows forgoes.

        Each doubling of the rows is taken to gain as much as the last one did.
        """
        if self.rows_ratio == 1:
            return [0.0] * len(self.criteria.limits)
        random = self.recipe.with_selector(registry.RANDOM_SELECTOR)
        half = replace(random, reducer=None).pipeline(Size(0.5, self.recipe.features))
        doublings = math.log2(self.rows_ratio)
        return [loss.mean * doublings for loss in self._losses(self.trial.cells(half))]

    def _trains_and_passes(self, size: Size) -> bool:
        """Some learners refuse few rows. Any other error comes again at the largest size."""
        try:
            return self.passes(size)
        except InputError as error:
            note = f"{100 * size.rows:.3g} % of the rows count as too few: {error}"
            logging.getLogger("hybridsel").warning(note)
            return False

    @property
    def best_so_far(self) -> Size | None:
        return min((size for size in self.tried if self.tried[size]), key=_values, default=None)

    def smallest(self, shares: Sequence[float], counts: Sequence[int]) -> Size:
        """The size with the fewest values that passes; else the largest."""
        first = bisect_left(counts[:-1], True, key=lambda n: self.passes(Size(shares[-1], n)))
        best = self.fewest_rows(shares, counts[first]) or Size(shares[-1], counts[first])
        # The fewest features spend the whole tolerance, so a few more can save many rows.
        wider = [*counts[first + _WIDER :: _WIDER], counts[-1]][:_MOST_WIDER_COUNTS]
        for count in dict.fromkeys(wider):
            smaller = [share for share in shares if _values(Size(share, count)) < _values(best)]
            if smaller and self._trains_and_passes(Size(smaller[-1], count)):
                best = self.fewest_rows(smaller, count) or best
            elif best.rows < shares[-1]:
                break
        return best

    def fewest_rows(self, shares: Sequence[float], count: int) -> Size | None:
        sizes = [Size(share, count) for share in shares]
        size = sizes[bisect_left(sizes[:-1], True, key=self._trains_and_passes)]
        return size if self.passes(size) else None


def larger_sizes(size: Size, shares: Sequence[float], counts: Sequence[int]) -> list[Size]:
    """The size, and those to fall back on if its file fails the test."""
    rows = _climb(shares, size.rows, 2)  # which doubles them
    features = _climb(counts, size.features, 1)
    return list(dict.fromkeys(map(Size, rows, features)))


def _climb(ladder: Sequence[Rung], start: Rung, stride: int) -> list[Rung]:
    """The start, a stride further, and at least halfway from there to the top; then the top."""
    first, top = ladder.index(start), len(ladder) - 1
    second = first + stride
    third = max(second + stride, (second + top) // 2)
    return [ladder[min(place, top)] for place in (first, second, third, top)]


def _values(size: Size) -> float:
    return size.rows * size.features
