"""Letting the user's learner choose among rankings, in a few fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.preprocessing.sampling import stratified_draw
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.folds import LEAST_ASIDE, Folds, Predictions
from hybridsel.teacher import Teacher

_COUNTS = (2, 5, 12)
_MOST_TRAINING_ROWS = 12_000
_ASIDE_SHARE, _MOST_ASIDE = 0.3, 6000


def teachers_choice(
    rankings: list[Ints],
    protected: int,
    learner: Any,
    binned: BinnedRows,
    origins: Ints,
    metrics: Sequence[str],
    rng: np.random.Generator,
) -> Ints:
    """Fill the places up to each of a few counts from the ranking whose columns suit it best.

    The first ranking wins unless another is clearly better, and fills the remaining places.
    """
    folds = Folds(binned, 1, min(_ASIDE_SHARE, _MOST_ASIDE / len(binned.rows)), metrics, rng)
    if len(folds.aside) < LEAST_ASIDE:
        return rankings[0]
    ((train, aside),), seed = folds.splits, int(rng.integers(2**31))
    if len(train) > _MOST_TRAINING_ROWS:
        train = np.sort(train[stratified_draw(binned.rows.labels[train], _MOST_TRAINING_ROWS, rng)])

    def predictions(columns: Ints) -> Predictions:
        own = binned.rows.with_columns(np.flatnonzero(np.isin(origins, columns)))
        teacher = Teacher.train(learner, own.take(train), np.random.default_rng(seed))
        return folds.predictions([teacher.probabilities(own.X[aside]).T.astype(np.float32)])

    chosen = rankings[0][:protected]
    for count in _COUNTS:
        offers = _distinct([_continued(chosen, each)[: protected + count] for each in rankings])
        chosen = offers[folds.best(parallel_map(predictions, offers)) if offers[1:] else 0]
    return _continued(chosen, rankings[0])


def _continued(chosen: Ints, ranking: Ints) -> Ints:
    return np.append(chosen, ranking[~np.isin(ranking, chosen)])


def _distinct(column_sets: list[Ints]) -> list[Ints]:
    """The first of each that hold the same columns."""
    firsts: dict[frozenset[int], Ints] = {}
    for columns in column_sets:
        firsts.setdefault(frozenset(columns.tolist()), columns)
    return list(firsts.values())
