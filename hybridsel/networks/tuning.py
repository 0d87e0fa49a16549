"""The default MLP's search for its own weight decay and length of training.

Several small networks, the members, each hold out different validation rows. They train in stages.
Each stage continues from the weights of the last, for longer and with less decay, until the
validation loss stops falling. So a noisy table takes few stages, and only a clean one pays for long
training. The search then resumes from its best stage with `gates` on the inputs. The best stage of
all runs once more, on all rows, and the members are merged into one network and calibrated.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._core.threads import parallel_map
from hybridsel.networks.engine.inference import outputs
from hybridsel.networks.engine.layers import Net, views
from hybridsel.networks.engine.passes import Examples
from hybridsel.networks.engine.schedule import Schedule
from hybridsel.networks.engine.training import Trainer
from hybridsel.networks.gates import Evidence, gates_from_others, input_evidence
from hybridsel.networks.objectives import Objective

# The measurements below come from halving and doubling each number: docs/methods/networks.md.
# "Flat" means that the scores showed no clear change over that range.

# The members.
N_MEMBERS = 4  # from 2 to 8, AUC rises by about 0.1 points on seven real tables, and time triples
# On seven real tables, 16 units lose 0.15 points of AUC; 64 gain 0.1 and take 1.9 times as long.
_UNITS = 32
_UNITS_FOR_MANY_CLASSES = 64  # halving it loses about 1 point of accuracy
_MANY_CLASSES = 10  # above this, a table has many; flat from 5 to 20
# At 10,000 rows a second layer changes nothing; on all of connect4 it gains 0.85 points of AUC.
_SECOND_LAYER_ROWS = 8000
# A numeric target needs fewer: on 2,500 rows of three real tables it gains 0.9 points of R².
_SECOND_LAYER_ROWS_IF_NUMERIC = 2000

# The validation rows, of all members together unless the name says otherwise.
# Up to this many rows, every row validates one of four members. Flat from 1,000 to 4,000.
SMALL_TABLE_ROWS = 2000
# Members that only validate are trained for networks of up to this many weights. For 512 x 512
# units they would make 1,000 rows slower than 10,000.
_MAX_WEIGHTS_OF_EXTRA_MEMBERS = 100_000
_VALIDATION_SHARE = 0.2  # the usual share; flat from 0.1 to 0.4 on three real tables
_VALIDATION_ROWS = 4000  # the share rises to give this many; flat from 2,000 to 8,000
# The share also rises to give this many of the rarest class. Without that, tall tables with 15 rare
# rows lose 5 points of AUC; 50 to 200 do equally well.
_RARE_VALIDATION_ROWS = 100
_MAX_VALIDATION_ROWS = 40_000  # limits the cost on very tall tables; 20,000 was tried in one run
_MAX_MEMBER_SHARE = 0.15  # flat from 0.075 to 0.3 on tables of 1,500 to 5,000 rows
_MAX_MEMBER_SHARE_IF_SMALL = 0.25  # flat from 0.125 to 0.25
# With fewer, there is no tuning. Doubling it loses 0.5 points of AUC on tables of 16 to 120 rows.
_MIN_INFORMATIVE_ROWS = 6

# The first stage's batch size and length.
_MIN_BATCH_SIZE = 64  # flat from 32 to 128 on seven real tables
# Row counts. The first two are flat from half to double; the last saves time on very tall tables.
_BATCH_DOUBLES_AT = (4000, 16_000, 200_000)
_MIN_EPOCHS = 2  # halving it loses 0.2 points of accuracy on seven real tables; 4 gain nothing
# Few rows get at least this many steps over the number of inputs, since many inputs fit them at
# once. Flat from 20,000 to 80,000 on five wide tables.
_STEPS_TIMES_INPUTS = 40_000
_MIN_STEPS_BOUNDS = (10, 80)  # on that quotient; each is flat from half to double
_MAX_ROW_VISITS = 200_000  # limits the cost on very tall tables; half and double were run once

# The first stage's weight decay. Its powers of 0.5 in the rows and shape are flat from 0.25 to 1.
_DECAY_TIMES_ROOT_OF_ROWS = 200  # flat from 100 to 400 on seven real tables
_MIN_FIRST_DECAY = 1.5  # flat from 0.75 to 3 on three real tables
# A compromise: 12 gains 1.5 points of accuracy on tiny samples, but loses 0.6 on guided rows.
_MAX_FIRST_DECAY = 6
# Above this, the decay falls further. In one run on 105,000 rows, half lost 0.1 points of AUC.
_TALL_TABLE_ROWS = 100_000
_TALL_TABLE_ROWS_IF_NUMERIC = 3000  # saves a fifth of the time on three real tables; R² is level
_FEW_INPUTS = 12  # below this, the decay falls too; flat from 6 to 24 on small tables

# From one stage to the next, and when to stop.
_MAX_STAGES = 7  # flat from 4 to 7 on small tables
_DECAY_DIVISOR = 3.0  # flat from 1.5 to 6 on seven real tables
_LENGTH_FACTOR = 1.3  # doubling it takes over three times as long, for no gain on small tables
# A smaller gain, as a share of the loss of the constant answer, is a stall. Flat from 0.002
# to 0.008 on seven real tables.
_MIN_GAIN = 0.004
_SMALL_FIT_PATIENCE = 2  # stalled stages; flat from 2 to 4 on small tables
_SMALL_FIT_WORK = 1 << 21  # rows x parameters; flat from half to double
# Gates must save the mean loss of this many validation rows. Without that, they lose 1.3 points of
# accuracy on the condensed rows of small tables.
_GATES_GAIN_IN_ROWS = 6


class Stage(NamedTuple):
    """One stage of the search."""

    schedule: Schedule
    max_rows: int  # if there are more training rows, the stage uses a new sample of this many


class Tuned(NamedTuple):
    """The result of tuning: the members as one network, and the history of its training."""

    weights: list[Float32]
    biases: list[Float32]
    losses: Float64  # the members' mean training loss in each epoch that led to the weights
    stage_losses: Float64  # the validation loss after each stage that was tried
    decay: float  # of the best stage
    gates: Float32  # the members' mean gate on each input; all 1 if gates did not help


def member_layers(rows: int, n_outputs: int) -> list[int]:
    """Return a member's default hidden layer sizes. A second layer pays only with many rows."""
    units = _UNITS if n_outputs <= _MANY_CLASSES else _UNITS_FOR_MANY_CLASSES
    second_layer_rows = _SECOND_LAYER_ROWS if n_outputs > 1 else _SECOND_LAYER_ROWS_IF_NUMERIC
    return [units] if rows < second_layer_rows else [units, units]


def can_afford_extra_members(rows: int, sizes: list[int]) -> bool:
    """Return whether a fit is so small that members may be trained only to validate."""
    n_weights = sum(inputs * units for inputs, units in pairwise(sizes))
    return rows <= SMALL_TABLE_ROWS and n_weights <= _MAX_WEIGHTS_OF_EXTRA_MEMBERS


def validation_share(examples: Examples, members: int) -> float:
    """Return the share of the rows that each member holds out for validation.

    Between them the members hold out a fifth, or more if the table or one of its classes is small.
    """
    rows = len(examples.order)
    class_sizes = np.bincount(examples.targets.labels[examples.order])
    rarest = class_sizes[class_sizes > 0].min()
    total_share = max(_VALIDATION_SHARE, _VALIDATION_ROWS / rows, _RARE_VALIDATION_ROWS / rarest)
    total_share = min(total_share, 1, _MAX_VALIDATION_ROWS / rows)
    max_share = _MAX_MEMBER_SHARE_IF_SMALL if rows <= SMALL_TABLE_ROWS else _MAX_MEMBER_SHARE
    return float(min(total_share / members, max_share))


def has_enough_validation_rows(examples: Examples, validation_sets: list[Mask]) -> bool:
    """Return whether the validation sets hold enough rows to compare stages by.

    With hard labels, the rows of the commonest class do not count.
    """
    labels, _, soft = examples.targets
    counts = np.bincount(labels[examples.order[np.any(validation_sets, axis=0)]], minlength=1)
    informative_rows = counts.sum() if len(soft) else counts.sum() - counts.max()
    # One class, or a constant target, leaves nothing to tune.
    return bool(len(examples.targets.shares()) > 1 and informative_rows >= _MIN_INFORMATIVE_ROWS)


def plan_stages(
    estimator: Any, rows: int, sizes: list[int], rate: float, decay_factor: float
) -> list[Stage]:
    """Return all stages that may run, with rising length and falling weight decay.

    `sizes` counts the inputs, the hidden units and the outputs. A batch size, learning rate or
    weight decay that the estimator sets holds in every stage.
    """
    doublings = int(np.searchsorted(_BATCH_DOUBLES_AT, rows))
    batch_size = estimator.batch_size or _MIN_BATCH_SIZE * 2**doublings
    batches = math.ceil(rows / batch_size)
    min_steps = np.clip(_STEPS_TIMES_INPUTS / sizes[0], *_MIN_STEPS_BOUNDS)
    first_visits = min(max(_MIN_EPOCHS, min_steps / batches) * rows, _MAX_ROW_VISITS)
    # Few rows need strong decay. It bounds each weight, so few inputs or many classes need less.
    first_decay = np.clip(_DECAY_TIMES_ROOT_OF_ROWS / rows**0.5, _MIN_FIRST_DECAY, _MAX_FIRST_DECAY)
    tall_rows = _TALL_TABLE_ROWS if sizes[-1] > 1 else _TALL_TABLE_ROWS_IF_NUMERIC
    first_decay *= min(1, tall_rows / rows) ** 0.5
    first_decay *= decay_factor * (2 / sizes[-1] * min(1, sizes[0] / _FEW_INPUTS)) ** 0.5
    stages = []
    for number in range(_MAX_STAGES):
        visits = first_visits * _LENGTH_FACTOR**number
        decay = first_decay / _DECAY_DIVISOR**number
        schedule = Schedule(
            max(1, round(visits / rows)),
            int(batch_size),
            estimator.learning_rate or rate,
            decay if estimator.weight_decay is None else estimator.weight_decay,
        )
        stages.append(Stage(schedule, int(visits)))
    return stages


class _Member:
    """One network of the ensemble, with its own training and validation rows."""

    def __init__(
        self, net: Net, examples: Examples, is_validation: Mask, rng: np.random.Generator
    ) -> None:
        self.net, self.examples, self.rng = net, examples, rng
        self.training = examples.order[~is_validation]
        self.validation = examples.order[is_validation]
        self.gates = np.ones(examples.X.shape[1], np.float32)

    def train(self, schedule: Schedule, rows: Ints) -> Float64:
        """Continue training on these rows, and return each epoch's loss."""
        examples = self.examples._replace(order=rows)
        gates = self.gates if self.gates.min() < 1 else None
        return Trainer(self.net, None, examples, schedule, self.rng, gates).run()

    def try_stage(self, stage: Stage) -> tuple[Float64, Float64]:
        """Run a stage, and return its epochs' losses and the validation outputs."""
        rows = self.training
        if len(rows) > stage.max_rows:
            rows = self.rng.choice(rows, stage.max_rows, replace=False)
        return self.train(stage.schedule, rows), self.validate()

    def validate(self) -> Float64:
        """Return the outputs for the validation rows."""
        return outputs(self.net, None, self.examples.X[self.validation])

    def evidence(self) -> Evidence:
        """Return what the validation rows say about each input."""
        return input_evidence(self.net, self.examples._replace(order=self.validation))

    def set_gates(self, gates: Float32) -> None:
        """Scale each input's weights by its gate, and likewise their steps from now on."""
        self.gates = gates
        views(self.net.parameters, self.net.layers)[0][0][:] *= gates[:, None]


class _Checkpoint(NamedTuple):
    """The members' state after a stage."""

    stage: int
    loss: float  # of the validation rows
    scores: Float32  # outputs x validation rows
    parameters: list[Float32]
    gates: list[Float32]
    curves: list[Float64]  # the members' mean training losses, in each stage that led here


class _Search:
    """The members' way through the stages. Between calls, they are in the state `best`."""

    def __init__(self, members: list[_Member], stages: list[Stage], objective: Objective) -> None:
        self.members, self.stages, self.objective = members, stages, objective
        # A stage on a sample is short and has many validation rows, so a smaller gain counts.
        sample_share = min(1, stages[0].max_rows / len(members[0].examples.order))
        self.min_gain = _MIN_GAIN * objective.constant_loss * sample_share
        self.targets = self.objective.targets_of(self._validation_rows())
        self.best = _Checkpoint(0, math.inf, np.empty(0, np.float32), [], [], [])
        self.stage_losses: list[float] = []

    def run(self, patience: int, max_loss: float = math.inf) -> None:
        """Run the stages from the best one on, until `patience` in a row have gained too little.

        A stage gains nothing unless its loss is below `max_loss`.
        """
        curves, stalled = self.best.curves, 0
        for number in range(self.best.stage, len(self.stages)):
            try_stage = partial(_Member.try_stage, stage=self.stages[number])
            losses, predicted = zip(*parallel_map(try_stage, self.members), strict=True)
            curves = [*curves, np.mean(losses, axis=0)]
            state = self._checkpoint(number, predicted, curves)
            self.stage_losses.append(state.loss)
            gain = self.best.loss - state.loss if state.loss < max_loss else 0
            if gain > 0:
                self.best = state
            stalled = stalled + 1 if gain < self.min_gain else 0
            if stalled >= patience:
                break
        for at, member in enumerate(self.members):
            member.net.parameters[:], member.gates = self.best.parameters[at], self.best.gates[at]

    def try_gates(self) -> None:
        """Gate the inputs and resume the search, which keeps the gates only if they help.

        Gates that were set earlier would shut out the columns of an interaction not yet learnt.
        """
        first, second, *_ = members = self.members
        if np.array_equal(first.validation, second.validation):
            # With a time, all members hold out the same rows. No row may judge its own gates.
            for at, rows in enumerate(np.array_split(first.validation, len(members))):
                members[at].validation = rows
            self.targets = self.objective.targets_of(self._validation_rows())
            predicted = parallel_map(_Member.validate, members)
            self.best = self._checkpoint(self.best.stage, predicted, self.best.curves)
        evidence = parallel_map(_Member.evidence, members)
        held_out = self._validation_rows()
        overlap = float(np.isin(first.training, held_out).mean())
        for member, gates in zip(members, gates_from_others(evidence, overlap), strict=True):
            member.set_gates(gates)
        # Gates that beat no constant answer only silence a network. That harms it on condensed
        # rows, which are hard to predict from each other but still mark the border.
        loss_to_beat = min(self.best.loss, self.objective.constant_loss)
        self.run(patience=1, max_loss=loss_to_beat * (1 - _GATES_GAIN_IN_ROWS / len(held_out)))

    def _validation_rows(self) -> Ints:
        return np.concatenate([member.validation for member in self.members])

    def _checkpoint(
        self, stage: int, predicted: Sequence[Float64], curves: list[Float64]
    ) -> _Checkpoint:
        scores = self.objective.scores(np.concatenate(predicted)).T.astype(np.float32, order="C")
        parameters = [member.net.parameters.copy() for member in self.members]
        gates = [member.gates for member in self.members]
        loss = self.objective.loss(scores, self.targets)
        return _Checkpoint(stage, loss, scores, parameters, gates, curves)


def tune(
    nets: list[Net],
    examples: Examples,
    objective: Objective,
    validation_sets: list[Mask],
    stages: list[Stage],
    n_kept: int,
    with_gates: bool,
    rng: np.random.Generator,
) -> Tuned:
    """Train the nets through the stages, and return the first `n_kept` as one network.

    Each net has one of the `validation_sets`, which are masks over `examples.order`.
    """
    for net in nets:
        _, biases = views(net.parameters, net.layers)
        biases[-1][:] = objective.constant_scores  # the class shares, or the mean
    member_rngs = rng.spawn(len(nets))
    members = [
        _Member(net, examples, is_validation, member_rng)
        for net, is_validation, member_rng in zip(nets, validation_sets, member_rngs, strict=True)
    ]
    search, rows = _Search(members, stages, objective), len(examples.order)
    # A plateau often ends one stage later, and a small fit can afford to wait for that.
    search.run(_SMALL_FIT_PATIENCE if rows * len(nets[0].parameters) < _SMALL_FIT_WORK else 1)
    if with_gates and len(members) > 1:
        search.try_gates()
    best, schedule = search.best, stages[search.best.stage].schedule
    final_losses = parallel_map(
        lambda member: member.train(schedule, examples.order), members[:n_kept]
    )
    matrices, biases = merge_members(nets[:n_kept])
    objective.calibrate(matrices[-1], biases[-1], best.scores, search.targets)
    losses = np.concatenate([*best.curves, np.mean(final_losses, axis=0)])
    gates = np.mean(best.gates[:n_kept], axis=0)
    return Tuned(matrices, biases, losses, np.array(search.stage_losses), schedule.decay, gates)


def merge_members(nets: list[Net]) -> tuple[list[Float32], list[Float32]]:
    """Return the weights and biases of one network whose scores are the mean of the nets'.

    In each hidden layer, the nets' units lie side by side.
    """
    weights, biases = zip(*(views(net.parameters, net.layers) for net in nets), strict=True)
    first, *inner, last = zip(*weights, strict=True)
    *hidden_biases, last_biases = zip(*biases, strict=True)
    return (
        [np.hstack(first), *(block_diag(*layer) for layer in inner), np.vstack(last) / len(nets)],
        [*map(np.concatenate, hidden_biases), np.mean(last_biases, axis=0)],
    )
