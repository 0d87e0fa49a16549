"""A network that learns with columns hidden at random, and so can tell how it would do without one.

It stays warm while columns go, which costs about one training in all.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel.networks.engine.activations import RELU
from hybridsel.networks.engine.inference import mean_loss, outputs
from hybridsel.networks.engine.layers import Net, assign, new_net, randomise, views
from hybridsel.networks.engine.passes import Examples
from hybridsel.networks.engine.schedule import Schedule
from hybridsel.networks.engine.training import Trainer
from hybridsel.preprocessing.targets import Targets
from hybridsel.reduction.stepwise.bins import FEW_ROWS, effective_rows
from hybridsel.reduction.stepwise.column_inputs import ColumnInputs
from hybridsel.reduction.stepwise.folds import InnerFold
from hybridsel.reduction.stepwise.regressions import Regressions

_HIDDEN_SHARE, _MOST_HIDDEN = 0.12, 2.5  # of a row's columns, on average
_ROUND_EPOCHS, _LEAST_VISITS, _MOST_VISITS = 6, 2000, 24_000  # a round visits so many rows
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 16
_LEAST_GAIN = 0.005  # of the loss, in two rounds
_RETRAINING_SHARE = 0.25  # of the first training's rounds
_FIRST_RATE, _LATER_RATE = 0.015, 0.008
_LEAST_DECAY, _MOST_DECAY, _DECAY_ROWS = 0.1, 3, 1000
_DEEP_ROWS, _MOST_DEEP_CLASSES = 1500, 10  # a second layer needs rows, and starves many classes
_REGRESSION_ROWS = 3000
_MOST_CELLS = 1 << 25  # of the inputs that are written out at once


class Removal(NamedTuple):
    """Columns to do without. Each is hidden, or replaced by its regression on those that stay."""

    hidden: tuple[int, ...] = ()
    replaced: tuple[int, ...] = ()

    @property
    def columns(self) -> list[int]:
        return [*self.hidden, *self.replaced]


class DropoutNetwork:
    """It trains for as long as that helps, so only a table with much to learn takes long."""

    def __init__(
        self, inputs: ColumnInputs, targets: Targets, fold: InnerFold, rng: np.random.Generator
    ) -> None:
        self._inputs, self._targets, self._fold, self._rng = inputs, targets, fold, rng
        # Used again and again, since fresh memory costs as much as the training.
        self._room = np.empty(_MOST_CELLS, np.float32)
        self._effective_rows = effective_rows(targets.weights[fold.train])
        is_deep = self._effective_rows >= _DEEP_ROWS and targets.classes <= _MOST_DEEP_CLASSES
        self._hidden_layers = [32, 32] if is_deep else [64]
        self._net, self._aside = self._empty_net(), inputs.matrix(fold.aside)
        self._regressions = Regressions.of(
            inputs.matrix(rng.permutation(fold.train)[:_REGRESSION_ROWS])
        )
        randomise(self._net, rng)
        _, biases = views(self._net.parameters, self._net.layers)
        biases[-1][:] = np.log(targets.shares().clip(min=1e-6))
        losses: list[float] = []
        while len(losses) < _MOST_ROUNDS:
            self._train(_FIRST_RATE, rounds=1)
            losses.append(mean_loss(self._outputs(self._net), targets, fold.aside))
            if len(losses) >= _LEAST_ROUNDS and losses[-1] > (1 - _LEAST_GAIN) * losses[-3]:
                break
        self._later_rounds = math.ceil(_RETRAINING_SHARE * len(losses))

    def narrow(self, removal: Removal) -> None:
        """Go on without those columns, and learn to do without them."""
        net, stays = self._without(removal), ~self._inputs.of_columns(removal.columns)
        (first, *others), biases = views(net.parameters, net.layers)
        self._inputs = self._inputs.without(removal.columns)
        self._regressions = self._regressions.among(stays)
        self._net, self._aside = self._empty_net(), self._inputs.matrix(self._fold.aside)
        assign(self._net.parameters, self._net.layers, [first[stays], *others, *biases])
        self._train(_LATER_RATE, self._later_rounds)

    def probabilities(self, removal: Removal) -> Float32:
        """Classes x the rows set aside."""
        return self._outputs(self._without(removal)).T.astype(np.float32)

    def explained_share(self, column: int, gone: Removal) -> float:
        """How much of the column's inputs a regression on the remaining ones gives back."""
        removed = self._inputs.of_columns([*gone.columns, column])
        return self._regressions.explained_share(removed, self._inputs.of_columns([column]))

    def _without(self, removal: Removal) -> Net:
        """A copy whose first layer has no weights for those columns."""
        net = self._empty_net()
        net.parameters[:] = self._net.parameters
        (weights, *_), (biases, *_) = views(net.parameters, net.layers)
        removed = self._inputs.of_columns(removal.columns)
        if removal.replaced:
            replaced, means = self._inputs.of_columns(removal.replaced), self._regressions.means
            moved = self._regressions.slopes(removed, replaced) @ weights[replaced]
            biases += means[replaced] @ weights[replaced] - means[~removed] @ moved
            weights[~removed] += moved
        weights[removed] = 0
        return net

    def _outputs(self, net: Net) -> Float64:
        return outputs(net, None, self._aside)

    def _empty_net(self) -> Net:
        sizes = [self._inputs.width, *self._hidden_layers, self._targets.classes]
        return new_net(sizes, RELU)

    def _train(self, rate: float, rounds: int) -> None:
        rng, count = self._rng, len(self._fold.train)
        visits = rounds * int(np.clip(_ROUND_EPOCHS * count, _LEAST_VISITS, _MOST_VISITS))
        rows = np.resize(rng.permutation(self._fold.train), visits)
        columns = len(np.unique(self._inputs.columns))
        share = min(_HIDDEN_SHARE, _MOST_HIDDEN / columns)
        hidden = rng.integers(256, size=(visits, columns), dtype=np.uint8) < round(256 * share)
        decay = float(np.clip(_DECAY_ROWS / self._effective_rows, _LEAST_DECAY, _MOST_DECAY))
        schedule = Schedule(1, 64 if count < FEW_ROWS else 128, rate, decay)
        pieces = math.ceil(visits * self._inputs.width / _MOST_CELLS)
        for piece in np.array_split(np.arange(visits), pieces):
            self._visit(rows[piece], hidden[piece], schedule)

    def _visit(self, rows: Ints, hidden: Mask, schedule: Schedule) -> None:
        labels, weights, no_soft_labels = self._targets
        targets = Targets(labels[rows], weights[rows], no_soft_labels)
        examples = Examples(
            self._inputs.matrix(rows, hidden, self._room), targets, np.arange(len(rows))
        )
        Trainer(self._net, None, examples, schedule, self._rng).run()
