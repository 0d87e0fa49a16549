"""Choosing rows in rounds: a student trains on those so far, and gets more where it lags."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Learner
from hybridsel._core.threads import checkpoint
from hybridsel.preprocessing.sampling import class_rows
from hybridsel.selection.draws import systematic_draw
from hybridsel.teacher import LabelledRows, Teacher

FIRST_SHARE = 0.3  # of the budget is chosen before any student trains
LEAST_ROWS_A_CLASS = 20
_CANDIDATES, _LEAST_CANDIDATES = 10, 2000  # for each row of the budget, and in all
_ROUNDS, _ROUNDS_OF_FEW_ROWS, _FEW_ROWS = 3, 6, 500


class Candidates(NamedTuple):
    """Rows, in the order of the teacher's answers, and how much of the table each stands for."""

    rows: Ints
    worth: Float64


class PrioritySample(NamedTuple):
    """All rows in a random order that favours the worthy (Duffield, Lund and Thorup, 2007).

    Each budget takes its candidates from the front, so its cost follows its own size.
    """

    order: Ints
    priorities: Float64
    worth: Float64
    places: Float64  # similar answers of the teacher have similar places

    @classmethod
    def of(
        cls, rows: LabelledRows, worth: Float64, places: Float64, rng: np.random.Generator
    ) -> Self:
        worth = worth * (rows.row_weights > 0)
        priorities = worth / (1 - rng.random(len(worth)))
        keys = priorities.copy()
        for members in class_rows(rows.labels):
            keys[members[np.argsort(-priorities[members])[:LEAST_ROWS_A_CLASS]]] = np.inf
        return cls(np.argsort(-keys, stable=True), priorities, worth, places)

    def candidates(self, count: int, classes: int) -> Candidates:
        size = max(_CANDIDATES * count, _LEAST_CANDIDATES + LEAST_ROWS_A_CLASS * classes)
        threshold = self.priorities[self.order[size]] if size < len(self.order) else 0
        rows = self.order[:size]
        rows = rows[np.argsort(self.places[rows], stable=True)]
        worth = self.worth[rows]
        was_lucky = (self.priorities[rows] > threshold) & (worth < threshold)
        return Candidates(rows, np.where(was_lucky, threshold, worth))


def round_sizes(first: int, count: int) -> Ints:
    """Each round adds the same share: it overshoots, and only a later one can correct that."""
    rounds = _ROUNDS_OF_FEW_ROWS if count <= _FEW_ROWS else _ROUNDS
    totals = np.unique(np.geomspace(first, count, rounds + 1).round())
    return np.diff(totals).astype(np.intp)


def add_in_rounds(
    learner: Learner,
    rows: LabelledRows,
    pool: Ints,
    first: Ints,
    count: int,
    need: Callable[[Float64], Float64],
    rng: np.random.Generator,
) -> Ints:
    """Grow `first`, positions in the pool, to `count` rows. `need` reads a student's answers."""
    X, is_chosen = rows.X[pool], np.zeros(len(pool), dtype=np.bool_)
    is_chosen[first] = True
    for size in round_sizes(len(first), count).tolist():
        checkpoint()
        student = Teacher.train(learner, rows.take(np.sort(pool[is_chosen])), rng)
        free = np.flatnonzero(~is_chosen)
        is_chosen[free[systematic_draw(need(student.probabilities(X))[free], size, rng)]] = True
    return pool[is_chosen]
