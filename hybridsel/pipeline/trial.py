"""One pipeline's result on one split, and the true values that it is scored against."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints, Target
from hybridsel.evaluation.metrics import METRICS, Answers, metrics_of
from hybridsel.task import Classification, Task


class Truth(NamedTuple):
    """The targets, groups and weights of all rows of a data set, which scoring needs."""

    y: Target
    groups: NDArray[Any]
    weights: Float64 | None
    task: Task

    def answers(
        self,
        rows: Ints,
        predictions: NDArray[Any],
        scores: NDArray[Any] | None,
        are_probabilities: bool,
    ) -> Answers:
        """Pair the predictions for these rows with their targets and weights, for a metric."""
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        truth = self.y[rows].astype(np.promote_types(self.y.dtype, np.intp))
        return Answers(truth, predictions, scores, weights, self.task.positive, are_probabilities)

    def measures(self, answers: Answers) -> dict[str, float]:
        """Return the value of each of the task's metrics, by name, and some further measures.

        `accuracy_majority` is the accuracy of always predicting the largest class, if there are
        classes, and `test_weight` is the total weight of the test rows.
        """
        metrics = metrics_of(self.task.name)
        measures = {name: metric.score(answers).value for name, metric in metrics.items()}
        if isinstance(self.task, Classification):
            largest = np.full(len(answers.truth), self.task.constant(self.y, self.weights).argmax())
            majority = METRICS["accuracy"].score(answers._replace(predictions=largest))
            measures["accuracy_majority"] = majority.value
        return measures | {"test_weight": float(answers.weights.sum())}


@dataclass(frozen=True)
class Trial:
    """The result of one pipeline on one split: its measures, predictions and what it kept.

    To stay small, a set of rows is stored as a packed bit mask over all rows of the data set.
    """

    measures: dict[str, float]  # under their names in folds.csv
    kept_bits: NDArray[np.uint8]
    test_bits: NDArray[np.uint8]
    predictions: Target  # class numbers or values, in the order of `test_rows`
    scores: NDArray[Any] | None  # test rows x classes: probabilities, or else margins
    columns: list[int] | None  # the positions of the kept columns; None after a projection
    curves: dict[str, NDArray[Any]]  # such as "reducer.error" and "network.fitness"
    notes: list[str]

    @property
    def kept_rows(self) -> Ints:
        """The positions in the data set of the rows that the network was trained on."""
        return np.flatnonzero(np.unpackbits(self.kept_bits))

    @property
    def test_rows(self) -> Ints:
        """The positions in the data set of the rows that were scored."""
        return np.flatnonzero(np.unpackbits(self.test_bits))

    def answers(self, truth: Truth) -> Answers:
        """Pair the stored predictions with the test rows' targets and weights, for a metric."""
        are_probabilities = not np.isnan(self.measures.get("log_loss", np.nan))
        return truth.answers(self.test_rows, self.predictions, self.scores, are_probabilities)
