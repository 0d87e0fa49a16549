"""What the MLP's tuning must know of its loss: the constant answer, the scores and the calibration.

Scores are logits or standardised values. They and their targets have one column for each row.
"""

from typing import TypeAlias

import numpy as np
from scipy.special import entr

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel.networks.temperature import cross_entropy, fit_confidence, scale_logits
from hybridsel.preprocessing.targets import Targets

# See docs/methods/networks.md for the method. "Flat" means that there was no clear change.
_MIN_CONFIDENCE = 2**-3.5  # flat from 2**-7 to 2**-1.75 on tables of 16 to 120 rows
# This few rows may well be a selector's. Halving it gains 0.3 points of accuracy on random samples
# of 16 to 120 rows, but was not measured on the condensed rows that it protects.
_SELECTED_ROWS = 60


class CrossEntropy:
    """The objective of a classifier."""

    def __init__(self, targets: Targets) -> None:
        shares, self.targets = targets.shares(), targets
        self.constant_scores = np.log(shares.clip(min=1e-6))
        self.constant_loss = float(entr(shares).sum())

    @staticmethod
    def scores(outputs: Float64) -> Float64:
        """Return logits for a network's probabilities."""
        return np.log(outputs)

    def targets_of(self, rows: Ints) -> Float32:
        """Return the rows' labels, each times its row's share of their weight."""
        weights = self.targets.weights[rows]
        return (self.targets.matrix(rows) * (weights / weights.sum())[:, None]).T.copy()

    @staticmethod
    def loss(scores: Float32, targets: Float32) -> float:
        """Return the cross-entropy after temperature scaling, which the final network gets too.

        Otherwise a stage that is right more often, but too confident, would lose to an underfitted
        one. That costs 0.4 points of accuracy on twelve small tables.
        """
        equal_odds = np.zeros(len(scores))
        confidence = fit_confidence(scores, equal_odds, targets, (_MIN_CONFIDENCE, 1))
        return cross_entropy(scale_logits(scores, equal_odds, confidence), targets)

    def calibrate(
        self, weights: Float32, biases: Float32, scores: Float32, targets: Float32
    ) -> None:
        """Scale the output layer in place by two temperatures, fitted to validation scores.

        The first draws the predictions towards the class shares, and the second towards equal odds.
        """
        # A small table may be a selector's, whose class shares are not those of new rows. So then
        # only the second step, which changes no predicted class, may lower the confidence much.
        first_floor = min(1, _SELECTED_ROWS / int(np.count_nonzero(self.targets.weights)))
        for anchor, floor in ((self.constant_scores, first_floor), (np.zeros(len(biases)), 0)):
            confidence = fit_confidence(scores, anchor, targets, (max(floor, _MIN_CONFIDENCE), 1))
            scores = scale_logits(scores, anchor, confidence)
            weights *= confidence
            biases += (1 - confidence) * (anchor - biases)


class SquaredError:
    """The objective of a regressor: half the squared error of a standardised target."""

    def __init__(self, targets: Targets) -> None:
        self.targets, self.constant_scores, self.constant_loss = targets, np.zeros(1), 0.5

    @staticmethod
    def scores(outputs: Float64) -> Float64:
        """Return a network's outputs as they are."""
        return outputs

    def targets_of(self, rows: Ints) -> Float32:
        """Return the rows' values, and below them the rows' shares of their weight."""
        weights = self.targets.weights[rows]
        return np.stack((self.targets.soft[rows, 0], weights / weights.sum()))

    @staticmethod
    def loss(scores: Float32, targets: Float32) -> float:
        """Return the weighted mean loss."""
        values, shares = targets
        return float((shares * np.square(scores[0] - values)).sum(dtype=np.float64)) / 2

    def calibrate(
        self, weights: Float32, biases: Float32, scores: Float32, targets: Float32
    ) -> None:
        """Shrink the output layer in place towards the mean, by the validation rows' slope."""
        (predicted,), (values, shares) = scores.astype(np.float64), targets
        slope = (shares * predicted * values).sum() / ((shares * predicted**2).sum() or 1)
        for parameters in (weights, biases):
            parameters *= np.clip(slope, 0, 1)


Objective: TypeAlias = CrossEntropy | SquaredError
