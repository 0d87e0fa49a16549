"""Rows from which a network learns the most."""

import math

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._core.parameters import generator
from hybridsel._core.validation import for_kernels
from hybridsel.preprocessing.sampling import class_quotas, stratified_draw
from hybridsel.preprocessing.scaling import moments
from hybridsel.reduction.brief_network import BriefNetwork, TrainingBudget
from hybridsel.selection.base import BudgetedSelector
from hybridsel.selection.clusters import Part, representatives
from hybridsel.selection.exchange import best_few
from hybridsel.selection.kmeans import typical_rows
from hybridsel.selection.neighbours.distance import FloatRows

_TEACHER = TrainingBudget(40, 200, 6000)
_BRIEF = TrainingBudget(3, 100, 450)  # too brief to memorise wrong labels, as the teacher may
_FIRST_ROWS, _POOL = 32, 384
_FEW_CLASSES, _FIRST_ROWS_A_CLASS = 10, 3
_ROUNDS = 8
_CANDIDATES = 4  # for each row that a round adds
_DISTRUST = 1e-9
_LEAST_LAG = 0.03  # where the student has caught up, trust alone decides


class GuidedSelector(BudgetedSelector):
    """Keep the rows from which a network learns what a teacher learnt from all rows.

    The teacher is the default MLP. The first 32 rows are those that bring a closed-form surrogate
    for a network closest to it, or with over 10 classes, typical rows of each. In up to 8 rounds, a
    student then trains on the rows so far, and rows on which it lags most behind the teacher are
    added, one from each cluster of them. A row whose label the teacher and a briefly trained MLP
    together dispute is a last resort. Every class keeps a row, but not its share.

    It expects scaled features, and takes the time of a few trainings of the MLP on all rows.

    Args:
        rows: How many rows to keep, as a count or as a share.
        random_state: The seed of the networks and the draws.
    """

    def _choose(self, X: FloatRows, labels: Ints, count: int) -> Ints:
        if count == len(X):
            return np.arange(count)
        rng, data = generator(self.random_state), for_kernels(self, X, np.float32)
        teacher = BriefNetwork.train(data, labels, _TEACHER, rng)
        taught, rival = teacher.own_and_rival(data, labels)
        brief = BriefNetwork.train(data, labels, _BRIEF, rng)
        brief_own, brief_rival = brief.own_and_rival(data, labels)
        trust = _trust((taught + brief_own) / 2, (rival + brief_rival) / 2)
        n_classes = labels.max() + 1
        if n_classes <= _FEW_CLASSES:
            chosen = _best_rows(data, labels, teacher, min(count, _FIRST_ROWS), rng)
        else:
            first = min(count, _FIRST_ROWS_A_CLASS * n_classes)
            chosen = typical_rows(data, labels, trust + 1e-3, first, rng)
        spreads = moments(data).spread
        # At most a quarter of the teacher's.
        training = TrainingBudget(40, 120, min(len(X) // 6, 1500))
        for size in round_sizes(count - len(chosen)):
            # The rows are scaled anew, as they will be for the user's network.
            student = BriefNetwork.train_rescaled(
                data[chosen], labels[chosen], spreads, training, rng
            )
            lag = np.maximum(taught - student.own_and_rival(data, labels)[0], _LEAST_LAG)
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
    X: Float32, labels: Ints, teacher: BriefNetwork, count: int, rng: np.random.Generator
) -> Ints:
    pool = np.sort(stratified_draw(labels, min(len(X), _POOL), generator(int(rng.integers(2**31)))))
    return pool[best_few(X[pool], labels[pool], teacher.probabilities(X[pool]), count)]


def _draw_apart(X: Float32, need: Float64, count: int, rng: np.random.Generator) -> Ints:
    """Draw candidates in proportion to their need, and keep one from each cluster of them."""
    size = min(_CANDIDATES * count, int(np.count_nonzero(need)))
    candidates = np.argpartition(-need / rng.exponential(size=len(X)), size - 1)[:size]
    return representatives(X, need, [Part(np.sort(candidates), count)], rng)
