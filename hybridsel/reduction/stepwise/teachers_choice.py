"""Letting the user's learner choose among rankings, in a few fits."""

from typing import Any

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.reduction.stepwise.folds import Folds, Predictions, distinct_sets
from hybridsel.teacher import LabelledRows, Teacher

_COUNTS = (2, 5, 12)


def teachers_choice(
    rankings: list[Ints], protected: int, learner: Any, rows: LabelledRows, folds: Folds, seed: int
) -> Ints:
    """Fill the places up to each of a few counts from the ranking whose columns suit it best.

    The first ranking wins unless another is clearly better, and fills the remaining places.
    """

    def predictions(columns: Ints) -> Predictions:
        own, by_fold = rows.with_columns(np.sort(columns)), []
        for train, aside in folds.splits:
            teacher = Teacher.train(learner, own.take(train), np.random.default_rng(seed))
            by_fold.append(teacher.probabilities(own.X[aside]).T.astype(np.float32))
        return folds.predictions(by_fold)

    chosen = rankings[0][:protected]
    for count in _COUNTS:
        offers = distinct_sets([_continued(chosen, each)[: protected + count] for each in rankings])
        chosen = offers[folds.best(parallel_map(predictions, offers)) if offers[1:] else 0]
    return _continued(chosen, rankings[0])


def _continued(chosen: Ints, ranking: Ints) -> Ints:
    return np.append(chosen, ranking[~np.isin(ranking, chosen)])
