"""The multi-layer perceptron, for classes and for a numeric target."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hybridsel._core.arrays import Float64, Target
from hybridsel._core.parameters import Count, NonNegative, Positive, Seed, estimator, generator
from hybridsel._core.validation import checked_data, checked_values, new_data
from hybridsel.errors import InputError
from hybridsel.networks import tuning
from hybridsel.networks.base import ClassWeight, Network, Regressor, Storable, training_examples
from hybridsel.networks.engine.activations import LOGISTIC, RELU
from hybridsel.networks.engine.early_stopping import EarlyStop
from hybridsel.networks.engine.inference import outputs
from hybridsel.networks.engine.layers import (
    CROSS_ENTROPY,
    SQUARED_ERROR,
    Net,
    assign,
    new_net,
    randomise,
    views,
)
from hybridsel.networks.engine.passes import Examples
from hybridsel.networks.engine.schedule import default_decay, default_units, new_schedule
from hybridsel.networks.engine.training import Trainer
from hybridsel.networks.objectives import CrossEntropy, Objective, SquaredError
from hybridsel.preprocessing.targets import TargetScale, new_targets
from hybridsel.sampling.inner_splits import validation_sets
from hybridsel.sampling.rows import Rows
from hybridsel.sampling.stratify import group_equal_inputs
from hybridsel.task import Classification, Regression, Task

# See docs/methods/networks.md for the method.
_LEARNING_RATE = 0.02  # no clear change from 0.01 to 0.04 on seven real tables
# Above this, the rate falls with the square root of a layer's inputs. On five wide tables there is
# no clear change from 64 to 256, nor for powers from 0.25 to 1.
_WIDE_LAYER_INPUTS = 128
_LOGISTIC_RATE_FACTOR = 5  # no clear change from 3 to 10 on small tables
_LOGISTIC_DECAY_FACTOR = 1 / 8  # halving it loses 0.3 points of AUC on small tables


@estimator
class _MLP(Storable):
    """The parameters and the training that the MLP has for either task."""

    _loss: ClassVar[int]
    _objective: ClassVar[type[Objective]]

    hidden_layer_sizes: Count | Annotated[list[Count], Field(min_length=1)] | None = None
    activation: Literal["relu", "logistic", "sigmoid"] = "relu"
    max_iter: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_decay: NonNegative | None = None
    tune: bool = True
    n_members: Count | None = None
    gates: bool = True
    early_stopping: bool = False
    validation_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1
    n_iter_no_change: Count = 10
    warm_start: bool = False
    random_state: Seed = None

    def _train(
        self,
        examples: Examples,
        y: Target,
        task: Task,
        groups: ArrayLike | None,
        time: ArrayLike | None,
    ) -> None:
        """Train on the examples. The other arguments decide which rows are held out to validate."""
        rng = generator(self.random_state)
        self.notes_: list[str] = []
        wants_tuning = self.tune and not (self.max_iter or self.early_stopping or self.warm_start)
        if not wants_tuning and (self.n_members or 1) > 1:
            raise InputError(
                "n_members needs tuning, which is turned off by max_iter, early_stopping, "
                "warm_start or tune=False."
            )
        rows = None  # needed only to split off validation rows
        if wants_tuning or self.early_stopping:
            groups = group_equal_inputs(examples.X) if groups is None else groups
            rows = Rows.from_arrays(examples.X[:, :0], y, task, groups=groups, time=time)
            rows = rows.take(examples.order)
        is_fitted = wants_tuning and rows and self._fit_tuned(examples, rows, rng)
        if not is_fitted:
            self._fit_untuned(examples, rows, rng)
        self.n_iter_ = len(self.loss_curve_)

    def _outputs(self, X: ArrayLike) -> Float64:
        data = new_data(self, X)
        return outputs(self._fitted_net(), None, data)

    @property
    def _is_warm(self) -> bool:
        return self.warm_start and hasattr(self, "coefs_")

    def _fit_tuned(self, examples: Examples, weighted_rows: Rows, rng: np.random.Generator) -> bool:
        """Fit by `tuning.tune`, and return True, or False if too few rows can validate.

        `weighted_rows` are the rows of `examples.order`, from which the validation sets are drawn.
        """
        rows, classes = len(examples.order), examples.targets.classes
        sizes = self._layer_sizes(examples, tuning.member_layers(rows, classes))
        n_kept = self.n_members or (tuning.N_MEMBERS if self.hidden_layer_sizes is None else 1)
        # With few rows, more members than are kept validate, unless the user gave their number.
        is_small = tuning.can_afford_extra_members(rows, sizes)
        n_trained = self.n_members or (tuning.N_MEMBERS if is_small else n_kept)
        share = tuning.validation_share(examples, n_trained)
        validation_masks = validation_sets(weighted_rows, n_trained, share, rng)
        if not tuning.has_enough_validation_rows(examples, validation_masks):
            return False
        nets = [self._random_net(sizes, rng) for _ in validation_masks]
        stages = tuning.plan_stages(self, rows, sizes, *self._rate_and_decay_factor(sizes))
        objective = self._objective(examples.targets)
        tuned = tuning.tune(
            nets, examples, objective, validation_masks, stages, n_kept, self.gates, rng
        )
        self.coefs_, self.intercepts_ = tuned.weights, tuned.biases
        self.loss_curve_, self.stage_losses_ = tuned.losses, tuned.stage_losses
        self.weight_decay_, self.gates_ = tuned.decay, tuned.gates
        return True

    def _fit_untuned(
        self, examples: Examples, weighted_rows: Rows | None, rng: np.random.Generator
    ) -> None:
        """Train one network on one schedule, with early stopping if that is asked for."""
        sizes = self._layer_sizes(examples, [default_units(examples.targets.classes)])
        rows = examples.order
        is_validation = np.zeros(len(rows), dtype=np.bool_)
        if self.early_stopping and weighted_rows:
            (is_validation,) = validation_sets(weighted_rows, 1, self.validation_fraction, rng)
        net, stop = self._initial_net(sizes, rng), None
        if is_validation.any():
            validation = examples._replace(order=rows[is_validation])
            stop = EarlyStop(net, validation, self.n_iter_no_change)
        elif self.early_stopping:
            self.notes_.append("The MLP had too few rows to hold any out for early stopping.")
        rows = rows[~is_validation]
        rate, factor = self._rate_and_decay_factor(sizes)
        decay = factor * default_decay(len(rows), sizes[0], sizes[-1])
        schedule = new_schedule(self, len(rows), rate, decay)
        trainer = Trainer(net, None, examples._replace(order=rows), schedule, rng)
        self.loss_curve_ = trainer.run(stop)
        if self.early_stopping:
            self.validation_loss_curve_ = np.array(stop.losses if stop else [])
        weights, biases = views(stop.best_parameters if stop else net.parameters, net.layers)
        self.coefs_ = [matrix.copy() for matrix in weights]
        self.intercepts_ = [vector.copy() for vector in biases]
        self.weight_decay_, self.gates_ = schedule.decay, np.ones(sizes[0], np.float32)

    def _layer_sizes(self, examples: Examples, default: list[int]) -> list[int]:
        """Return the numbers of inputs, of each hidden layer's units, and of outputs."""
        hidden = default if self.hidden_layer_sizes is None else self.hidden_layer_sizes
        return [examples.X.shape[1], *np.atleast_1d(hidden).tolist(), examples.targets.classes]

    def _rate_and_decay_factor(self, sizes: list[int]) -> tuple[float, float]:
        """Return the default learning rate, and the activation's factor on the default decay."""
        # Adam moves each weight by about the rate, so a unit with many inputs needs a lower one.
        rate = _LEARNING_RATE * min(1, _WIDE_LAYER_INPUTS / max(sizes[:-1])) ** 0.5
        if self.activation == "relu":
            return rate, 1
        # The logistic function's slope is small, so it needs larger weights.
        return _LOGISTIC_RATE_FACTOR * rate, _LOGISTIC_DECAY_FACTOR

    def _initial_net(self, sizes: list[int], rng: np.random.Generator) -> Net:
        """Return the network to start from: the fitted one for a warm start, or a random one."""
        if not self._is_warm:
            return self._random_net(sizes, rng)
        if sizes != self._fitted_sizes():
            raise InputError("warm_start needs the same features and layers as the last fit.")
        return self._fitted_net()

    def _random_net(self, sizes: list[int], rng: np.random.Generator) -> Net:
        net = self._empty_net(sizes)
        randomise(net, rng)
        return net

    def _fitted_sizes(self) -> list[int]:
        return [len(self.coefs_[0]), *map(len, self.intercepts_)]

    def _fitted_net(self) -> Net:
        """Return a network in the engine's layout, with a copy of the fitted weights."""
        net = self._empty_net(self._fitted_sizes())
        assign(net.parameters, net.layers, [*self.coefs_, *self.intercepts_])
        return net

    def _empty_net(self, sizes: list[int]) -> Net:
        return new_net(sizes, RELU if self.activation == "relu" else LOGISTIC, self._loss)


@estimator
class MLPClassifier(_MLP, Network):
    """A multi-layer perceptron with a softmax output, trained on cross-entropy by AdamW.

    By default it tunes itself. A small ensemble of networks, the members, uses held-out rows to
    choose the weight decay, the number of epochs and the inputs to ignore. The members then train
    on all rows, and are merged into one network. With `max_iter`, `early_stopping`, `warm_start` or
    `tune=False`, it trains a single network without tuning.

    It expects scaled features, such as `TableEncoder` gives. An epoch takes O(rows * weights) time.
    Ties go to the first class. `coefs_` and `intercepts_` are laid out as scikit-learn's, except
    that two classes have two outputs. `loss_curve_` holds each epoch's mean training loss,
    `weight_decay_` the final weight decay, and `gates_` each input's gate: a factor of at most 1,
    which `coefs_` already include.

    Args:
        hidden_layer_sizes: The number of units in each hidden layer. The default depends on the
            numbers of rows and classes.
        activation: The activation function of the hidden units. "sigmoid" is another name for
            "logistic".
        max_iter: The exact number of epochs. By default it is tuned. Without tuning it is 40,
            adjusted to give between 200 and 6,000 gradient steps.
        batch_size: The maximum number of rows in a batch. The default is 64, rising to 512 for
            tables with many rows.
        learning_rate: The initial learning rate, which falls linearly to 0. The default is 0.02, or
            0.1 with logistic units, and is lower for wide networks.
        weight_decay: AdamW's weight decay, which does not apply to the biases. By default it is
            tuned. Without tuning, it is stronger for fewer rows.
        tune: Choose the weight decay and the number of epochs from the training rows.
        n_members: How many tuned networks of `hidden_layer_sizes` are averaged. Default: 4, or 1 if
            the layers are given.
        gates: While tuning, scale down the inputs that do not help on the held-out rows. This needs
            two or more members.
        early_stopping: Hold rows out, stop when their loss stalls, and keep the best epoch's
            weights.
        validation_fraction: The share of rows to hold out. Copies of a row, and rows of one group,
            stay together.
        n_iter_no_change: How many epochs early stopping waits for a lower loss.
        warm_start: Start from the fitted weights, with a new optimiser and schedule.
        class_weight: "balanced", or a weight for each class by its label.
        random_state: The seed of the initial weights, the batches and the held-out rows.
    """

    stored_state = (*Network.stored_state, "coefs_", "intercepts_")
    _loss = CROSS_ENTROPY
    _objective = CrossEntropy

    class_weight: ClassWeight = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        soft_labels: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Train the network. `groups` and `time` decide which rows are held out to validate."""
        examples, classes = training_examples(self, X, y, sample_weight, soft_labels)
        if self._is_warm and not np.array_equal(classes, self.classes_):
            raise InputError("warm_start needs the same classes as the last fit.")
        self._train(examples, examples.targets.labels, Classification(classes), groups, time)
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        return self._outputs(X)


class MLPRegressor(_MLP, Regressor):
    """The regression form of `MLPClassifier`, with the same tuning, trained on squared error.

    It has the same parameters, except `class_weight`. It predicts the mean in the target's own
    unit, within `target_range_`, the range of the training targets. It trains on the standardised
    target, so `coefs_` and `intercepts_` give (target - offset) / scale, where `target_scale_` is
    (offset, scale). Its losses are half the squared error on that scale.
    """

    stored_state = (
        *Regressor.stored_state,
        "coefs_",
        "intercepts_",
        "target_scale_",
        "target_range_",
    )
    _loss = SQUARED_ERROR
    _objective = SquaredError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Train the network. `groups` and `time` decide which rows are held out to validate."""
        data, target = checked_data(self, X, y)
        values, task = checked_values(target), Regression()
        targets = new_targets(task.strata(values), 1, sample_weight)
        order = np.flatnonzero(targets.weights)
        seen = values[order]
        if self._is_warm:  # the weights keep their scale
            seen = np.append(seen, self.target_range_)
        else:
            weights = targets.weights[order].astype(np.float64)
            self.target_scale_: Float64 = np.array([*TargetScale.of(seen, weights)])
        self.target_range_: Float64 = np.array([seen.min(), seen.max()])
        standardised = np.zeros((len(values), 1), np.float32)
        standardised[order, 0] = TargetScale(*self.target_scale_).standardise(values[order])
        examples = Examples(data, targets._replace(soft=standardised), order)
        self._train(examples, values, task, groups, time)
        return self

    def predict(self, X: ArrayLike) -> Float64:
        """Return each row's expected target."""
        standardised = self._outputs(X)[:, 0]
        return TargetScale(*self.target_scale_).restore(standardised).clip(*self.target_range_)
