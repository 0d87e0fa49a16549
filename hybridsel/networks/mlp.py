"""The multi-layer perceptron."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from hybridsel._core.arrays import Float32, Float64
from hybridsel._core.parameters import Count, NonNegative, Positive, Seed, estimator, generator
from hybridsel._core.validation import new_data
from hybridsel.errors import InputError
from hybridsel.networks.base import ClassWeight, Network, training_examples
from hybridsel.networks.engine.activations import LOGISTIC, RELU
from hybridsel.networks.engine.early_stopping import EarlyStop
from hybridsel.networks.engine.inference import outputs
from hybridsel.networks.engine.layers import Net, assign, new_net, views
from hybridsel.networks.engine.schedule import Schedule, default_decay, default_units, new_schedule
from hybridsel.networks.engine.training import Trainer
from hybridsel.preprocessing.stratify import InnerSplitter


@estimator
class MLPClassifier(Network):
    """A multi-layer perceptron with a softmax output, trained on cross-entropy by AdamW.

    It expects scaled features. An epoch takes O(rows * weights) time. Of equally probable classes
    the first wins. `coefs_` and `intercepts_` are laid out as scikit-learn's, except that two
    classes have two outputs. `loss_curve_` holds each epoch's mean training loss.

    Args:
        hidden_layer_sizes: The units of each hidden layer. Default: 64, or 128 above 10 classes.
        activation: Of the hidden units. "sigmoid" is another name for "logistic".
        max_iter: The exact number of epochs. Default: 40, kept between 200 and 6,000 steps.
        batch_size: The most rows in a step. Default: 64, rising to 512 on tall data.
        learning_rate: It falls linearly to 0. Default: 0.02, or 0.1 if logistic; less if wide.
        weight_decay: AdamW's, on the weights alone. Default: stronger with fewer rows.
        early_stopping: Set rows aside, stop when their loss stalls, and keep the best epoch's
            weights.
        validation_fraction: The share of rows set aside. Copies of a row, or `groups`, stay
            together.
        n_iter_no_change: The epochs that early stopping waits for a lower loss.
        warm_start: Start from the fitted weights, with a new optimiser and schedule.
        class_weight: "balanced", or a weight for each class by its label.
        random_state: Seeds the first weights, the batches and the rows set aside.
    """

    stored_state = (*Network.stored_state, "coefs_", "intercepts_")

    hidden_layer_sizes: Count | Annotated[list[Count], Field(min_length=1)] | None = None
    activation: Literal["relu", "logistic", "sigmoid"] = "relu"
    max_iter: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_decay: NonNegative | None = None
    early_stopping: bool = False
    validation_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1
    n_iter_no_change: Count = 10
    warm_start: bool = False
    class_weight: ClassWeight = None
    random_state: Seed = None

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
        """Train the network. `groups` and `time` decide which rows are set aside to validate."""
        examples, classes = training_examples(self, X, y, sample_weight, soft_labels)
        data, targets, rows = examples
        rng = generator(self.random_state)
        hidden = self.hidden_layer_sizes
        hidden = default_units(len(classes)) if hidden is None else hidden
        sizes = [data.shape[1], *np.atleast_1d(hidden).tolist(), len(classes)]
        aside = np.zeros(len(rows), dtype=np.bool_)
        if self.early_stopping:
            splitter = InnerSplitter.of(data, targets.labels, groups, time).take(rows)
            (aside,) = splitter.validation_sets(1, self.validation_fraction, rng)
        net, stop = self._first_net(sizes, classes, rng), None
        self.notes_: list[str] = []
        if aside.any():
            stop = EarlyStop(net, examples._replace(order=rows[aside]), self.n_iter_no_change)
        elif self.early_stopping:
            self.notes_.append("The MLP had too few rows to set any aside for early stopping.")
        examples = examples._replace(order=rows[~aside])
        schedule = self._schedule(len(examples.order), sizes)
        self.loss_curve_ = Trainer(net, None, examples, schedule, rng).run(stop)
        if self.early_stopping:
            self.validation_loss_curve_ = np.array(stop.losses if stop else [])
        weights, biases = views(stop.best if stop else net.parameters, net.layers)
        self.coefs_: list[Float32] = [matrix.copy() for matrix in weights]
        self.intercepts_: list[Float32] = [vector.copy() for vector in biases]
        self.classes_, self.n_iter_ = classes, len(self.loss_curve_)
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        data = new_data(self, X)
        return outputs(self._fitted_net(), None, data)

    def _schedule(self, rows: int, sizes: list[int]) -> Schedule:
        # Adam moves each weight by about the rate, so a unit with many inputs needs a lower one.
        rate = 0.02 * min(1, 128 / max(sizes[:-1])) ** 0.5
        decay = default_decay(rows, sizes[0], sizes[-1])
        if self.activation != "relu":  # its slope is small, so it needs larger weights
            rate, decay = 5 * rate, decay / 8
        return new_schedule(self, rows, rate, decay)

    def _first_net(self, sizes: list[int], classes: NDArray[Any], rng: np.random.Generator) -> Net:
        if self.warm_start and hasattr(self, "coefs_"):
            if sizes != self._fitted_sizes() or not np.array_equal(classes, self.classes_):
                raise InputError("warm_start needs the last fit's features, layers and classes.")
            return self._fitted_net()
        net = self._empty_net(sizes)
        for matrix in views(net.parameters, net.layers)[0]:
            limit = (6 / sum(matrix.shape)) ** 0.5  # Glorot and Bengio (2010)
            matrix[:] = rng.uniform(-limit, limit, matrix.shape)
        return net

    def _fitted_sizes(self) -> list[int]:
        return [len(self.coefs_[0]), *map(len, self.intercepts_)]

    def _fitted_net(self) -> Net:
        net = self._empty_net(self._fitted_sizes())
        assign(net.parameters, net.layers, [*self.coefs_, *self.intercepts_])
        return net

    def _empty_net(self, sizes: list[int]) -> Net:
        return new_net(sizes, RELU if self.activation == "relu" else LOGISTIC)
