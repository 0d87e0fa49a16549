"""Rows from which a network learns the most."""

import math

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.parameters import Budget, Seed, generator
from hybridsel._core.validation import for_kernels
from hybridsel.networks.mlp import MLPClassifier
from hybridsel.preprocessing.sampling import class_quotas
from hybridsel.preprocessing.scaling import moments, reciprocal
from hybridsel.selection.base import BudgetedSelector
from hybridsel.selection.clusters import Part, representatives
from hybridsel.selection.exchange import best_few
from hybridsel.selection.kmeans import typical_rows
from hybridsel.selection.neighbours.distance import FloatRows
from hybridsel.selection.random import RandomSelector
from hybridsel.teacher import Effort, belief, train

_TEACHER = Effort(40, 200, 6000)
_SCEPTIC = Effort(3, 100, 450)  # too brief to memorise wrong labels, as the teacher may
_FIRST_ROWS, _POOL = 32, 384
_FEW_CLASSES, _FIRST_ROWS_A_CLASS = 10, 3
_ROUNDS = 8
_CANDIDATES = 4  # for each row that a round adds
_DISTRUST = 1e-9
_LEAST_LAG = 0.03  # where the student has caught up, trust alone decides


class GuidedSelector(BudgetedSelector):
    """Keep the rows from which a network learns what a teacher learnt from all rows.

    The teacher is the default MLP. The first 32 rows are those that bring a closed-form stand-in
    for a network closest to it, or with over 10 classes, typical rows of each. In up to 8 rounds, a
    student then trains on the rows so far, and rows on which it lags most behind the teacher are
    added, one from each cluster of them. A row whose label the teacher and a briefly trained MLP
    together dispute is a last resort. Every class keeps a row, but not its share.

    It expects scaled features, and takes the time of a few trainings of the MLP on all rows.

    Parameters
    ----------
    rows : how many rows to keep, as a count or as a share.
    random_state : the seed of the networks and the draws.
    """

    def __init__(self, *, rows: Budget = 0.25, random_state: Seed = None) -> None:
        self.rows = rows
        self.random_state = random_state

    def _choose(self, X: FloatRows, labels: Ints, count: int) -> Ints:
        if count == len(X):
            return np.arange(count)
        rng, data = generator(self.random_state), for_kernels(self, X, np.float32)
        teacher = train(data, labels, _TEACHER, rng)
        taught, rival = belief(teacher, data, labels)
        second_opinion = belief(train(data, labels, _SCEPTIC, rng), data, labels)
        trust = _trust((taught + second_opinion[0]) / 2, (rival + second_opinion[1]) / 2)
        if len(teacher.classes_) <= _FEW_CLASSES:
            chosen = _best_rows(data, labels, teacher, min(count, _FIRST_ROWS), rng)
        else:
            first = min(count, _FIRST_ROWS_A_CLASS * len(teacher.classes_))
            chosen = typical_rows(data, labels, trust + 1e-3, first, rng)
        spreads = moments(data).spread
        effort = Effort(40, 120, min(len(X) // 6, 1500))  # at most a quarter of the teacher's
        for size in round_sizes(count - len(chosen)):
            student = _student(data.take(chosen, axis=0), labels[chosen], spreads, effort, rng)
            lag = np.maximum(taught - belief(student, data, labels)[0], _LEAST_LAG)
            need = trust * np.square(lag * lag)
            need[chosen] = 0
            chosen = np.append(chosen, _draw_apart(data, need, size, rng))
        return chosen


def round_sizes(total: int) -> Ints:
    """Sizes that fall evenly: a round overshoots, and only a later one can correct it."""
    rounds = min(_ROUNDS, math.ceil(math.sqrt(total / 2)))
    return class_quotas(np.arange(rounds, 0, -1), total)


def _trust(own: Float64, rival: Float64) -> Float64:
    return np.where(own >= rival, own**2, _DISTRUST * (own + _DISTRUST))


def _best_rows(
    X: Float32, labels: Ints, teacher: MLPClassifier, count: int, rng: np.random.Generator
) -> Ints:
    draw = RandomSelector(rows=min(len(X), _POOL), random_state=int(rng.integers(2**31)))
    pool = draw.fit(X, labels).sample_indices_
    return pool[best_few(X[pool], labels[pool], teacher.predict_proba(X[pool]), count)]


def _student(
    X: Float32, labels: Ints, spreads: Float64, effort: Effort, rng: np.random.Generator
) -> MLPClassifier:
    """Train on rows that are scaled anew, as the user's network will. It takes rows like X."""
    own = moments(X)
    factors = spreads * reciprocal(own.spread)
    student = train(((X - own.mean) * factors).astype(np.float32), labels, effort, rng)
    student.coefs_[0] *= factors[:, None]
    student.intercepts_[0] -= own.mean @ student.coefs_[0]
    return student


def _draw_apart(X: Float32, need: Float64, count: int, rng: np.random.Generator) -> Ints:
    """Draw candidates in proportion to their need, and keep one from each cluster of them."""
    size = min(_CANDIDATES * count, int(np.count_nonzero(need)))
    candidates = np.argpartition(-need / rng.exponential(size=len(X)), size - 1)[:size]
    return representatives(X, need, [Part(np.sort(candidates), count)], rng)
