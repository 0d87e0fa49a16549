"""Scoring sizes of a table on held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.data.dataset import Dataset
from hybridsel.evaluation.intervals import Estimate
from hybridsel.evaluation.metrics import METRICS
from hybridsel.evaluation.splitters import CrossValidation, Holdout, RowFacts
from hybridsel.pipeline.cell import Cell, Pair, Truth, estimate_over_folds, estimate_over_rows
from hybridsel.pipeline.description import Pipeline, Step
from hybridsel.pipeline.evaluate import evaluate
from hybridsel.pipeline.fitting import Fitter

_FOLDS = 5
_SCORED_ROWS = 8000  # enough to resolve about a third of a point
_MOST_REPEATS = 4


class Size(NamedTuple):
    rows: float  # a share, so that a fold loses as much of its training rows as the table will
    features: int


@dataclass(frozen=True)
class Recipe:
    """How a size becomes a pipeline."""

    features: int  # all that the table has
    project: bool
    network: Step

    def pipeline(self, size: Size, selector: str = "guided") -> Pipeline:
        rows = () if size.rows == 1 else (Step.registered("selector", selector, size.rows),)
        reducer = Step.registered(
            "reducer", "guided" if self.project else "guided-columns", size.features
        )
        columns = None if size.features == self.features else reducer
        return Pipeline(rows, columns, self.network, "features-first")

    @property
    def whole(self) -> Size:
        return Size(1.0, self.features)


class Trial:
    """Fixed folds over some rows of a data set. Every size is scored on the same ones."""

    def __init__(
        self,
        dataset: Dataset,
        groups: Ints,
        folds: Sequence[tuple[Ints, Ints]],
        recipe: Recipe,
        seed: tuple[int, ...],
        scored: Callable[[], None],
    ) -> None:
        self.recipe = recipe
        self.train_rows = min(len(train) for train, _ in folds)
        self._dataset, self._groups, self._scored = dataset, groups, scored
        self._tests = [test for _, test in folds]
        self._fitters = [
            Fitter(dataset, groups, train, "onehot", (*seed, index))
            for index, (train, _) in enumerate(folds)
        ]
        self._cells: dict[Pipeline, list[Cell]] = {}
        self.tried: dict[Size, None] = {}

    @property
    def test_rows(self) -> int:
        return len(np.unique(np.concatenate(self._tests)))

    def accuracy(self, size: Size, selector: str = "guided") -> Estimate:
        return self._estimate([(cell, None) for cell in self._score(size, selector)], "accuracy")

    def gain(
        self, size: Size, other: Size, others_selector: str = "guided", metric: str = "accuracy"
    ) -> Estimate:
        """The paired difference in points: guided rows at `size`, less the other."""
        pairs = zip(self._score(size, "guided"), self._score(other, others_selector), strict=True)
        return self._estimate(list(pairs), metric)

    def balanced_gain(self, size: Size) -> Estimate:
        return self.gain(size, self.recipe.whole, metric="balanced_accuracy")

    def _estimate(self, pairs: list[Pair], metric: str) -> Estimate:
        # The spread of two or three folds says little, so a large table's test rows are pooled.
        if len(pairs) < _FOLDS:
            return estimate_over_rows(pairs, METRICS[metric], Truth(self._dataset.y, self._groups))
        return estimate_over_folds(pairs, METRICS[metric])

    def _score(self, size: Size, selector: str) -> list[Cell]:
        self.tried[size] = None
        pipeline = self.recipe.pipeline(size, selector)
        if pipeline not in self._cells:
            self._cells[pipeline] = parallel_map(
                lambda fold: evaluate(self._dataset, fold[0], pipeline, fold[1]),
                zip(self._fitters, self._tests, strict=True),
            )
            self._scored()
        return self._cells[pipeline]


def cross_validation(y: Ints, groups: Ints, rows: Ints, seed: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows, in as many folds as it takes to score enough of `rows`."""
    facts = RowFacts(y[rows], np.unique(groups[rows], return_inverse=True)[1])
    splitter = CrossValidation(folds=min(_FOLDS, facts.groups.max() + 1), repeats=_MOST_REPEATS)
    count = math.ceil(splitter.folds * _SCORED_ROWS / len(rows))
    splits = [splitter.split(facts, seed, *fold) for fold in splitter.fold_ids()[:count]]
    return [(rows[train], rows[test]) for train, test in splits]


def set_aside(y: Ints, groups: Ints, seed: int) -> tuple[Ints, Ints | None]:
    """The rows that a search may use, and the quarter that is kept for the verdict."""
    return Holdout().split(RowFacts(y, groups), seed, _MOST_REPEATS, 0)
