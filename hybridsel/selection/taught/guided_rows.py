"""Rows, with their own labels, from which a learner learns the most."""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Metrics, estimator, metric_names
from hybridsel.preprocessing.robust import RobustEncoder
from hybridsel.selection.draws import chances_by_class, draw_by_class
from hybridsel.selection.taught.base import TaughtSelector
from hybridsel.selection.taught.exchange import best_few
from hybridsel.selection.taught.probabilities import doubt, teacher_probabilities, tilted
from hybridsel.selection.taught.rounds import (
    FIRST_SHARE,
    LEAST_ROWS_A_CLASS,
    PrioritySample,
    add_in_rounds,
)
from hybridsel.teacher import LabelledRows

_LEAST_LAG = 0.02  # where the student has caught up, a row's worth alone decides
_FEW_ROWS, _SURROGATE_ROWS, _FEW_CLASSES = 32, 384, 10


class Aim(NamedTuple):
    """What the rows should teach: the teacher's probabilities, `tilted` by these."""

    tilt: float
    sharpness: float


# Decisions are learnt best from clean labels, a ranking needs some doubt, and log loss all of it.
_AIMS = {
    "accuracy": Aim(0, 4),
    "balanced_accuracy": Aim(1, 4),
    "f1": Aim(0.5, 4),
    "auc": Aim(1, 1.5),
    "average_precision": Aim(0.5, 1.5),
    "log_loss": Aim(0, 1),
}


class Guidance(NamedTuple):
    targets: Float64  # rows x classes: what a student should answer
    sample: PrioritySample


@estimator
class GuidedSelector(TaughtSelector[Guidance]):
    """Keep the rows from which a learner learns what a teacher learnt from all rows.

    The metric decides what a student should answer: the teacher's probabilities, made sharper for
    a metric of decisions, and tilted to the rare classes for one that counts classes alike. Rows
    whose labels suit those answers are drawn first. In a few rounds, a copy of the teacher then
    trains on the rows so far, and gets more rows where it lags. The rows keep their labels and get
    no weights. Every class keeps a row, but not its share.

    It takes unscaled columns with gaps, and a data frame's words and dates. It costs two or three
    trainings of the default teacher, and about five of any other.

    Args:
        rows: How many rows to keep, as a count or as a share.
        teacher: The classifier that the rows are for. Default: the MLP.
        metric: The metric to serve, or a list. Default: a config's, or else accuracy and AUC.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: The same for dates, as days since 1970.
        random_state: The seed of the teacher and the draws.
    """

    metric: Metrics = None

    @property
    def _aim(self) -> Aim:
        """Of several metrics, the one that allows the least change decides."""
        tilts, sharpnesses = zip(*(_AIMS[name] for name in metric_names(self.metric)), strict=True)
        return Aim(min(tilts), min(sharpnesses))

    def _prepare(self, rows: LabelledRows, rng: np.random.Generator) -> Guidance:
        taught, shares = teacher_probabilities(self.teacher, rows, rng), rows.class_shares()
        targets, own = tilted(taught, shares, *self._aim), (np.arange(len(rows)), rows.labels)
        # The ratio is that of rejection sampling: the labels that are drawn follow the targets.
        worth = targets[own] / taught[own] * doubt(taught, shares)
        return Guidance(targets, PrioritySample.of(rows, worth, rows.labels + taught[own], rng))

    def _take(
        self, rows: LabelledRows, shared: Guidance, count: int, rng: np.random.Generator
    ) -> Ints:
        if count == len(rows):
            return np.arange(count)
        pool, worth = shared.sample.candidates(count, len(rows.classes))
        own = np.arange(len(pool)), rows.labels[pool]
        wanted = _angle(shared.targets[pool][own])

        def need(answers: Float64) -> Float64:
            return worth * np.maximum(wanted - _angle(answers[own]), _LEAST_LAG) ** 2

        first = self._first_rows(rows, shared.targets, pool, worth, count, rng)
        return add_in_rounds(self.teacher, rows, pool, first, count, need, rng)

    def _first_rows(
        self,
        rows: LabelledRows,
        targets: Float64,
        pool: Ints,
        worth: Float64,
        count: int,
        rng: np.random.Generator,
    ) -> Ints:
        """Positions in the pool."""
        labels, classes = rows.labels[pool], len(rows.classes)
        size = max(math.ceil(FIRST_SHARE * count), min(count, max(_FEW_ROWS, 3 * classes)))
        if size > 2 * _FEW_ROWS or classes > _FEW_CLASSES:
            least = min(LEAST_ROWS_A_CLASS, max(1, size // (2 * classes)))
            return draw_by_class(chances_by_class(worth, labels, size, least), labels, rng)
        chances = chances_by_class(worth, labels, min(len(pool), _SURROGATE_ROWS))
        some = draw_by_class(chances, labels, rng)
        table = rows.X[pool[some]], rows.categorical, rows.dates
        inputs = RobustEncoder.fit_transform(*table, None, ramps=False)[1]
        return some[best_few(inputs, labels[some], targets[pool[some]], min(size, _FEW_ROWS))]


def _angle(probabilities: Float64) -> Float64:
    """On this scale, a label tells as much about a probability near 0 as about one near a half."""
    return np.arcsin(np.sqrt(probabilities.clip(0, 1)))
