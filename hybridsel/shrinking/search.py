"""Scoring sizes, fitting their losses, and solving for the smallest size within the limits."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from hybridsel._core.arrays import Float64
from hybridsel.errors import InputError
from hybridsel.pipeline.trial import Trial
from hybridsel.shrinking.criteria import Limits
from hybridsel.shrinking.curve_fit import (
    Loss,
    LossCurve,
    Reading,
    fit_curve,
    margin_for_one_file,
    nearness,
)
from hybridsel.shrinking.recipe import Recipe, Size
from hybridsel.shrinking.scorer import FoldScorer

# Students are most of what guided selection costs. One member chooses a little worse than the
# default, which the confirmation and the file get, so the search errs on the safe side.
_SEARCH_STUDENTS = {"student_members": 1}
# On real tables, the standard deviation between files near the limit is about this share of it.
_USUAL_SPREAD = 0.23
_TRUST_IN_ESTIMATE = 0.2  # the weight of a search's own estimate, beside that
FIRST_SHARE = 0.12
_MAX_EXTRAPOLATION = 4  # a solution has at least the smallest scored share, divided by this
_NEARBY = 1.5  # a share within this factor of a scored one needs no score of its own
_MAX_REFINEMENTS = 6
_WIDER_STEPS = (2, 4)  # up the ladder of counts, from the fewest columns that would do
_BRACKET = 1.5  # the grid has the first solution's share times this, and divided by it


@dataclass(frozen=True)
class Curves:
    """The fitted loss of each metric that has a say, and the margin that confirming will add."""

    by_metric: Mapping[str, LossCurve]
    limits: Limits
    noise: Mapping[str, Reading]  # that a confirmation is expected to have
    file_variances: Mapping[str, float]  # between files of selected rows
    costs: Sequence[float] = ()  # of each count of columns from 0, if the columns have costs

    def losses(self, size: Size) -> dict[str, Loss]:
        """Return each metric's expected loss at a size, with the range for one file."""
        losses = {}
        for name in self.limits:
            (mean,), (margin,) = self._predict(name, [size])
            losses[name] = Loss.around(mean, margin)
        return losses

    def used_shares(self, sizes: Sequence[Size]) -> Float64:
        """Return, for each size, the largest share of a limit that its upper bound takes."""
        used = [
            np.add(*self._predict(name, sizes)) / (limit or 1e-12)
            for name, limit in self.limits.items()
        ]
        return np.max(used, axis=0)

    def smallest(self, sizes: Sequence[Size]) -> Size | None:
        """Return the size with the fewest values whose bounds are all within their limits.

        With costs, a value counts for the cost of its column.
        """
        if not sizes:
            return None
        passing = (s for s, used in zip(sizes, self.used_shares(sizes), strict=True) if used <= 1)
        return min(passing, key=self.expense, default=None)

    def expense(self, size: Size) -> tuple[float, float]:
        """Return the key by which one size is smaller than another."""
        return size.rows * self.costs[size.features] if self.costs else 0, size.values

    def _predict(self, name: str, sizes: Sequence[Size]) -> tuple[Float64, Float64]:
        """Return the expected losses, and their margins with the error of the fit added."""
        shares, counts = map(np.array, zip(*sizes, strict=True))
        means, errors = self.by_metric[name].predict(shares, counts)
        with_all_rows = margin_for_one_file(self.noise[name], self.noise[name].fold_variance / 2)
        with_selection = margin_for_one_file(self.noise[name], self.file_variances[name])
        margins = np.where(shares == 1, min(with_all_rows, with_selection), with_selection)
        return means, np.hypot(margins, errors)


@dataclass
class Search:
    """The sizes of one recipe that have been scored so far, and the curves through them."""

    scorer: FoldScorer
    recipe: Recipe
    limits: Limits
    shares: Sequence[float]  # that a solution may have, in rising order
    confirmation: FoldScorer  # whose folds decide the margins
    # The variance between files for each metric, in case this search scores only one fold.
    default_file_variances: Mapping[str, float] = field(default_factory=dict)
    costs: Sequence[float] = ()  # as `Curves` has them
    folds_scored: dict[Size, int] = field(default_factory=dict)
    failed: list[Size] = field(default_factory=list)  # those that could not be confirmed

    @cached_property
    def searched_recipe(self) -> Recipe:
        return self.recipe.with_defaults(**_SEARCH_STUDENTS)

    def find_size(self, counts: Sequence[int], pilot_folds: int) -> Size | None:
        """Locate the smallest size on a few folds, then score a grid around it on all of them."""
        count = self._screen_columns(counts, pilot_folds)
        rough = self.find_rows(count, FIRST_SHARE, pilot_folds) or Size(self.shares[-1], count)
        place = counts.index(rough.features)
        wider = counts[min(place + _WIDER_STEPS[0], len(counts) - 1)]
        shares = {self._nearest(min(rough.rows, 0.5) * _BRACKET**power) for power in (-1, 1)}
        if rough.rows == 1:  # selecting many rows is slow, and does not seem to pay here
            shares = {1.0}
        grid = [Size(share, each) for share in shares for each in {rough.features, wider}]
        self.score(sorted(grid), self.scorer.folds)
        return self._refine(self.scorer.folds)

    def find_rows(self, count: int, first_share: float, folds: int) -> Size | None:
        """Score this count of columns with all rows and with a first share, and then refine."""
        self.score([Size(self.shares[-1], count), Size(self._nearest(first_share), count)], folds)
        return self._refine(folds)

    def score(self, sizes: Iterable[Size], folds: int) -> None:
        """Score sizes on the first few folds. A share that the learner refuses is doubled."""
        pipelines = {size: self.searched_recipe.pipeline(size) for size in sizes}
        self.scorer.prepare([self.scorer.full, *pipelines.values()], folds)
        for size, pipeline in pipelines.items():
            try:
                self.scorer.trials(pipeline, folds)
            except InputError as error:
                if size.rows >= self.shares[-1]:
                    raise
                self.scorer.note_refusal(size.rows, error)
                self.shares = [share for share in self.shares if share > size.rows]
                self.score([Size(self._nearest(2 * size.rows), size.features)], folds)
            else:
                self.folds_scored[size] = max(folds, self.folds_scored.get(size, 0))

    def readings(self, metric: str) -> list[tuple[Size, Reading]]:
        """Return every measurement of the metric's loss, where the folds could give one."""
        scored = [(self.scorer, self.searched_recipe, *each) for each in self.folds_scored.items()]
        judge, recipe = self.confirmation, self.recipe
        scored += [(judge, recipe, size, judge.folds) for size in self.failed]
        readings = [
            (size, scorer.reading(recipe.pipeline(size), metric, folds))
            for scorer, recipe, size, folds in scored
        ]
        return [(size, each) for size, each in readings if not math.isnan(each.row_variance)]

    def trials_with(self, count: int) -> list[Trial]:
        """Return a trial with this count of columns for each fold that has scored one."""
        scored = [each for each in self.folds_scored.items() if each[0].features == count]
        if not scored:
            return []
        size, folds = max(scored, key=lambda each: each[1])
        return self.scorer.trials(self.searched_recipe.pipeline(size), folds)

    def curves(self, limits: Limits | None = None) -> Curves | None:
        """Fit the curves, for other limits if they are given. None if a metric has no reading."""
        limits, by_metric, noise, variances = limits or self.limits, {}, {}, {}
        for name, limit in limits.items():
            if not any(reading.folds for _, reading in self.readings(name)):
                return None
            sizes, readings = zip(*self.readings(name), strict=True)
            shares, counts = map(np.array, zip(*sizes, strict=True))
            by_metric[name] = curve = fit_curve(shares, counts, list(readings), limit)
            expected = curve.expected_reading(self.confirmation.folds, self.confirmation.test_rows)
            noise[name] = expected._replace(fold_variance=_steadied(curve.fold_variance, limit))
            variances[name] = _steadied(self.file_variance(name, limit) or 0, limit)
        return Curves(by_metric, limits, noise, variances, self.costs)

    def file_variance(self, metric: str, limit: float) -> float | None:
        """Estimate the variance between files whose loss is near the limit, if there is a way.

        It is half the variance of the difference between two such sizes on one fold. Differences
        from all the data would also hold the luck of that one model, which no file is to blame for.
        """
        scorer, estimates, weights = self.scorer, [], []
        sizes = [size for size, folds in self.folds_scored.items() if folds == scorer.folds > 1]
        pipelines = [
            each for each in map(self.searched_recipe.pipeline, sizes) if each != scorer.full
        ]
        for pair in combinations(pipelines, 2):
            losses = np.array([scorer.reading(each, metric, scorer.folds).loss for each in pair])
            if not np.isnan(losses).any():
                estimates.append(
                    scorer.reading(pair[0], metric, scorer.folds, pair[1]).fold_variance
                )
                weights.append(nearness(losses, limit).prod())
        if not estimates:
            return self.default_file_variances.get(metric)
        return max(float(np.average(estimates, weights=weights)) / 2, 0)

    def file_variances(self) -> dict[str, float]:
        """Return the variance between files, for each metric that has an estimate."""
        variances = {name: self.file_variance(name, limit) for name, limit in self.limits.items()}
        return {name: variance for name, variance in variances.items() if variance is not None}

    def candidates(self) -> list[Size]:
        """Return the sizes that the curves can speak for, without the whole table."""
        least = min((size.rows for size in self.folds_scored), default=1) / _MAX_EXTRAPOLATION
        counts = sorted({size.features for size in self.folds_scored})
        sizes = [Size(share, count) for count in counts for share in self.shares if share >= least]
        return [size for size in sizes if size != self.recipe.whole]

    def solve(self, limits: Limits | None = None) -> Size | None:
        """Return the smallest size that is expected to be confirmed within the limits."""
        curves = self.curves(limits)
        return curves.smallest(self.candidates()) if curves else None

    def _screen_columns(self, counts: Sequence[int], folds: int) -> int:
        """Bisect for the fewest columns that would do with all rows. Return a few more than those.

        The fewest columns use up the limit, so with a few more, far fewer rows may do.
        """

        def is_enough(count: int) -> bool:
            self.score([size := Size(self.shares[-1], count)], folds)
            pipeline = self.searched_recipe.pipeline(size)
            losses = (self.scorer.reading(pipeline, name, folds).loss for name in self.limits)
            return all(
                loss <= limit for loss, limit in zip(losses, self.limits.values(), strict=True)
            )

        fewest = bisect_left(counts[:-1], True, key=is_enough)
        wider = [counts[min(fewest + steps, len(counts) - 1)] for steps in _WIDER_STEPS]
        self.score([Size(self.shares[-1], count) for count in wider], folds)
        return wider[0]

    def _refine(self, folds: int) -> Size | None:
        """Solve and score in turn, until the solution lies near a size that these folds scored."""
        for _ in range(_MAX_REFINEMENTS):
            size = self.solve()
            if size is None and (untried := self._beyond_the_scored_shares()):
                self.score([untried], folds)
                continue
            if size is None or any(
                scored.features == size.features
                and 1 / _NEARBY <= scored.rows / size.rows <= _NEARBY
                and scored_folds >= folds
                for scored, scored_folds in self.folds_scored.items()
            ):
                return size
            self.score([size], folds)
        return self.solve()

    def _beyond_the_scored_shares(self) -> Size | None:
        """Return a larger size to score, if all selections so far were too small to tell much."""
        largest = max((size for size in self.folds_scored if size.rows < 1), default=None)
        if largest is None or largest.rows >= FIRST_SHARE or len(self.shares) == 1:
            return None
        return Size(self._nearest(_MAX_EXTRAPOLATION * largest.rows), largest.features)

    def _nearest(self, share: float) -> float:
        return min(self.shares, key=lambda each: abs(math.log(each / share)))


def _steadied(variance: float, limit: float) -> float:
    """Move an estimated variance towards the usual one, since its noise could double the size.

    Only the aim of the search is steadied. The confirmation uses what was measured.
    """
    usual = (_USUAL_SPREAD * limit) ** 2
    return usual + _TRUST_IN_ESTIMATE * (variance - usual)
