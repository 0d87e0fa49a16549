"""Choosing rows in rounds, as in pool-based active learning.

In each round, a student is trained on the rows chosen so far. An acquisition function scores the
candidates by the student's predictions for them, and more rows are drawn in proportion to those
scores. The candidates come from a *pool*: a weighted sample of the table, a few times the budget.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.parameters import Learner
from hybridsel._core.threads import checkpoint
from hybridsel.networks.mlp import MLPClassifier, MLPRegressor
from hybridsel.preprocessing.robust import RobustEncoder
from hybridsel.sampling.draws import proportional_quotas, rows_by_stratum, subsample_positions
from hybridsel.sampling.rows import Rows
from hybridsel.selection.clusters import Part, representatives
from hybridsel.selection.draws import systematic_draw
from hybridsel.teacher import Teacher

# The rows of each class in every pool and, as far as the budget allows, among the chosen rows.
_MIN_ROWS_PER_CLASS = 20  # Halving it raises log loss by 0.003 on tables with a rare class.
# The share of the budget that may be spent on reaching that minimum.
_MAX_RESERVED_SHARE = 1 / 8  # Doubling it raises log loss by 0.006 on tables with a rare class.

# The size of the pool, as a multiple of the budget, and its minimum.
_POOL_PER_BUDGET_ROW = 10  # No clear change from 5 to 20 on seven real tables at 2 %.
_MIN_POOL_ROWS = 2000  # No clear change from 1,000 to 4,000 on four real tables at 100 rows.
# For each row that a round adds, the student predicts so many, and `_diverse_draw` draws so many.
_CANDIDATES_PER_ADDED_ROW = 25  # 13 and 50 do equally well on seven real tables.
_DRAWS_PER_CLUSTER = 4  # No clear change from 2 to 8 on seven real tables.
# The spread of a teacher's values in its k-means, as a multiple of that of all columns together.
_VALUE_SPREAD = 2  # No clear change from 1 to 2 on five real tables at 10 %.

# The rounds times the budget come to about this share of the table, and at most to so many rows.
# Both bound the students' time.
_STUDENT_WORK = 0.8  # At 30 %, doubling it lowers log loss by 0.004, and takes 30 % longer.
_MAX_STUDENT_ROWS = 100_000  # Checked in one run only, against 50,000.
_MIN_ROUNDS = 3  # At 30 %, doubling it lowers log loss by 0.006, and takes half as long again.
_MAX_ROUNDS = 8  # No clear change from 4 to 16 on seven real tables at 2 %.


class Scores(NamedTuple):
    """What an acquisition function says of each candidate. No score is negative."""

    for_draw: Float64
    for_clusters: Float64 | None = None  # the weights in `_diverse_draw`, if they differ
    values: Float64 | None = None  # a teacher's, which are one more column there


# From positions in the pool, and a student's outputs for those rows, to their scores.
Acquisition = Callable[[Ints, Float64], Scores]


class Pool(NamedTuple):
    """The candidate rows for one budget, sorted by `PrioritySample.sort_key`."""

    rows: Ints  # positions in the table
    inverse_inclusion: Float64  # how many rows of the table each one stands for


class PrioritySample(NamedTuple):
    """A random order of all rows, of which every prefix is a sample by `sampling_weight`.

    This is priority sampling (Duffield, Lund and Thorup, 2007). Each budget takes its pool from the
    front of the order, so its cost depends on its own size and not on the table's.
    """

    order: Ints  # by descending priority
    priorities: Float64
    sampling_weight: Float64
    sort_key: Float64  # close for rows that the teacher predicts alike

    @classmethod
    def draw(
        cls, rows: Rows, sampling_weight: Float64, sort_key: Float64, rng: np.random.Generator
    ) -> Self:
        """Draw the rows' priorities. The top rows of each stratum get a place in every pool."""
        sampling_weight = sampling_weight * (rows.weights_or_ones > 0)
        priorities = sampling_weight / (1 - rng.random(len(sampling_weight)))
        for members in rows_by_stratum(rows.strata):
            guaranteed = members[np.argsort(-priorities[members])[:_MIN_ROWS_PER_CLASS]]
            priorities[guaranteed] = np.inf
        return cls(np.argsort(-priorities, stable=True), priorities, sampling_weight, sort_key)

    def pool(self, budget: int) -> Pool:
        """Return the rows of the highest priority, as candidates for this budget.

        They are sorted by `sort_key`, so that a systematic draw covers the teacher's predictions
        evenly. A row whose sampling weight is 0 stands for no rows.
        """
        n_guaranteed = np.count_nonzero(np.isinf(self.priorities))
        size = max(_POOL_PER_BUDGET_ROW * budget, _MIN_POOL_ROWS) + n_guaranteed
        threshold = self.priorities[self.order[size]] if size < len(self.order) else 0
        rows = self.order[:size]
        rows = rows[np.argsort(self.sort_key[rows], stable=True)]
        sampling_weight, inverse_inclusion = self.sampling_weight[rows], np.ones(len(rows))
        by_chance = np.isfinite(self.priorities[rows]) & (sampling_weight < threshold)
        inverse_inclusion[by_chance] = threshold / sampling_weight[by_chance]
        return Pool(rows, np.where(sampling_weight > 0, inverse_inclusion, 0))


class RoundPlan(NamedTuple):
    """The number of rows to choose, the limit on the rounds, and the learner that they train."""

    budget: int
    max_rounds: int
    student: Learner

    @classmethod
    def for_budget(
        cls,
        budget: int,
        n_rows: int,
        max_rounds: int | None,
        student: Learner,
        n_members: int | None,
    ) -> Self:
        """Plan the choice of `budget` among `n_rows` rows. A larger budget gets fewer rounds.

        If `student` is None, the student is the default MLP, as an ensemble of `n_members`.
        """
        affordable = round(min(_STUDENT_WORK * n_rows, _MAX_STUDENT_ROWS) / budget)
        max_rounds = min(max(affordable, _MIN_ROUNDS), max_rounds or _MAX_ROUNDS)
        if student is None:
            student = MLPClassifier(n_members=n_members)  # `Teacher` swaps it for a regressor
        return cls(budget, max_rounds, student)

    @property
    def initial_size(self) -> int:
        """The number of rows to choose before the first student is trained."""
        return math.ceil(self.budget / self.max_rounds)


def top_up_rare_classes(
    initial: Ints, labels: Ints, sampling_weight: Float64, budget: int, rng: np.random.Generator
) -> Ints:
    """Return the `initial` positions in the pool, and more of each class that has few among them.

    A learner needs such rows to rank a class, even one that the teacher never predicts.
    """
    members_by_class = rows_by_stratum(labels)
    n_classes = len(members_by_class)
    minimum = min(_MIN_ROWS_PER_CLASS, int(_MAX_RESERVED_SHARE * budget / n_classes))
    chosen, counts = [initial], np.bincount(labels[initial], minlength=n_classes)
    for members, count in zip(members_by_class, counts, strict=True):
        if count < minimum:
            available = np.setdiff1d(members[sampling_weight[members] > 0], initial)
            n_added = min(minimum - count, len(available))
            chosen.append(available[systematic_draw(sampling_weight[available], n_added, rng)])
    return np.concatenate(chosen)[:budget]


def add_in_rounds(
    plan: RoundPlan,
    rows: Rows,
    pool: Ints,
    initial: Ints,
    acquisition: Acquisition,
    rng: np.random.Generator,
    diversify: bool = False,
) -> Ints:
    """Add rows of the pool to the `initial` ones up to the budget, and return all chosen rows.

    `initial` holds positions in `pool`, whereas `pool` and the result hold positions in `rows`. The
    rounds get linearly smaller, because each overcorrects the student, and only a later one can
    repair that. With `diversify` and a small budget, a round avoids adding rows that are alike.
    """
    is_chosen = np.zeros(len(pool), dtype=np.bool_)
    is_chosen[initial] = True
    n_missing = plan.budget - len(initial)
    n_rounds = min(plan.max_rounds, math.isqrt(n_missing))
    round_sizes = proportional_quotas(np.arange(n_rounds, 0, -1), n_missing)
    for size in round_sizes.tolist():
        checkpoint()
        student = train_student(plan.student, rows.take(np.sort(pool[is_chosen])), rng)
        available = np.flatnonzero(~is_chosen)
        max_candidates = max(_CANDIDATES_PER_ADDED_ROW * size, _MIN_POOL_ROWS)
        candidates = available[subsample_positions(len(available), max_candidates, rng)]
        scores = acquisition(candidates, student.outputs(rows.X[pool[candidates]]))
        if diversify and _DRAWS_PER_CLUSTER * plan.budget <= len(rows):
            added = _diverse_draw(rows, pool[candidates], scores, size, rng)
        else:
            added = systematic_draw(scores.for_draw, size, rng)
        is_chosen[candidates[added]] = True
    return pool[is_chosen]


def train_student(learner: Learner, rows: Rows, rng: np.random.Generator) -> Teacher:
    """Train a copy of the learner, or the default MLP if the learner fails on so few rows.

    A learner can have too few rows for its inner folds, for example, or for its neighbours.
    """
    if isinstance(learner, MLPClassifier | MLPRegressor):
        return Teacher.train(learner, rows, rng)
    try:
        student = Teacher.train(learner, rows, rng)
        student.outputs(rows.X[:1])  # nearest neighbours fail only when they predict
    except Exception:  # each library raises its own kind
        return Teacher.train(None, rows, rng)
    return student


def _diverse_draw(
    rows: Rows, candidates: Ints, scores: Scores, count: int, rng: np.random.Generator
) -> Ints:
    """Return `count` positions in `candidates`, of rows that score high and are unlike each other.

    Similar rows are redundant, so several times `count` rows are drawn by their scores. These are
    clustered with k-means, and one row of each cluster is kept.
    """
    n_drawn = max(count, min(_DRAWS_PER_CLUSTER * count, (scores.for_draw > 0).sum()))
    drawn = systematic_draw(scores.for_draw, n_drawn, rng)
    weights = scores.for_draw if scores.for_clusters is None else scores.for_clusters
    weights = np.maximum(weights[drawn] / (weights.max() or 1), 1e-12)
    inputs = distance_inputs(rows, candidates[drawn])
    if scores.values is not None:
        values = scores.values[drawn]
        factor = _VALUE_SPREAD * (np.sqrt(inputs.var(axis=0).sum()) or 1) / (values.std() or 1)
        inputs = np.column_stack((inputs, factor * values)).astype(np.float32)
    return drawn[representatives(inputs, weights, [Part(np.arange(len(drawn)), count)], rng)]


def distance_inputs(rows: Rows, positions: Ints) -> Float32:
    """Encode the rows at these positions, without their labels, for Euclidean distances."""
    if rows.prescaled:
        return rows.X[positions].astype(np.float32)
    return RobustEncoder.fit_transform(rows.take(positions), ramps=False, use_target=False)[1]
