"""Scoring sizes of a table on held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.threads import parallel_map
from hybridsel.config.parsing import parse_choices
from hybridsel.config.settings import Evaluation
from hybridsel.data.dataset import Dataset
from hybridsel.evaluation.intervals import Estimate, over_folds, over_rows
from hybridsel.evaluation.splitters import splits
from hybridsel.pipeline.description import Pipeline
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
    network: str

    def pipeline(self, size: Size, selector: str = "guided") -> Pipeline:
        rows = "none" if size.rows == 1 else {"name": selector, "rows": size.rows}
        reducer = {
            "name": "guided" if self.project else "guided-columns",
            "features": size.features,
        }
        columns = "none" if size.features == self.features else reducer
        (chosen,) = parse_choices("reducer", columns, "refused")
        return Pipeline(
            parse_choices("selector", rows, "refused")[0],
            chosen[0] if chosen else None,
            parse_choices("network", self.network, "refused")[0][0],
            "features-first",
        )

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
        self._trainers = [
            Fitter(dataset, groups, train, "onehot", (*seed, index))
            for index, (train, _) in enumerate(folds)
        ]
        self._right: dict[Pipeline, list[Mask]] = {}
        self.tried: dict[Size, None] = {}

    @property
    def test_rows(self) -> int:
        return len(np.unique(np.concatenate(self._tests)))

    def accuracy(self, size: Size, selector: str = "guided") -> Estimate:
        return self._estimate([right * 1.0 for right in self._score(size, selector)])

    def gain(self, size: Size, other: Size, others_selector: str = "guided") -> Estimate:
        """The paired difference in points: guided rows at `size`, less the other."""
        pairs = zip(self._score(size, "guided"), self._score(other, others_selector), strict=True)
        return self._estimate([own * 1.0 - theirs for own, theirs in pairs])

    def balanced_gain(self, size: Size) -> Estimate:
        """The same against all the data, in balanced accuracy: each class counts the same."""
        y = self._dataset.y
        sizes = np.bincount(y[np.concatenate(self._tests)])
        weights = sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1)
        scores = self._score(size, "guided"), self._score(self.recipe.whole, "guided")
        folds = zip(*scores, self._tests, strict=True)
        return self._estimate([(own * 1.0 - full) * weights[y[test]] for own, full, test in folds])

    def _estimate(self, scores: list[NDArray[Any]]) -> Estimate:
        tests = self._tests
        if all(test is tests[0] for test in tests):
            return over_rows(np.mean(scores, axis=0), self._groups[tests[0]])
        accuracies = np.array([100 * fold.mean() for fold in scores])
        return over_folds(accuracies, float(np.mean([len(t) for t in tests])), self.train_rows)

    def _score(self, size: Size, selector: str) -> list[Mask]:
        """For each fold, which test rows the pipeline gets right."""
        self.tried[size] = None
        pipeline = self.recipe.pipeline(size, selector)

        def score_fold(fold: tuple[Fitter, Ints]) -> Mask:
            trainer, test = fold
            predictions, _ = trainer.train(pipeline).model.classify(self._dataset.X[test])
            return predictions == self._dataset.y[test]

        if pipeline not in self._right:
            folds = zip(self._trainers, self._tests, strict=True)
            self._right[pipeline] = parallel_map(score_fold, folds)
            self._scored()
        return self._right[pipeline]


def cross_validation(y: Ints, groups: Ints, rows: Ints, seed: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows, in as many folds as it takes to score enough of `rows`."""
    members = np.unique(groups[rows], return_inverse=True)[1]
    folds = min(_FOLDS, int(members.max()) + 1)
    count = min(math.ceil(folds * _SCORED_ROWS / len(rows)), folds * _MOST_REPEATS)
    plan = splits(Evaluation(folds=folds, repeats=_MOST_REPEATS), seed)[:count]
    masks = [split.test_mask(y[rows], members) for split in plan]
    return [(rows[~mask], rows[mask]) for mask in masks]


def set_aside(y: Ints, groups: Ints, seed: int) -> tuple[Ints, Ints]:
    """The rows that a search may use, and the quarter that is kept for the verdict."""
    split = splits(Evaluation(protocol="holdout"), seed)[0]
    mask = replace(split, repeat=_MOST_REPEATS).test_mask(y, groups)
    return np.flatnonzero(~mask), np.flatnonzero(mask)
