"""The multi-layer perceptron."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hybridsel._params import Count, NonNegative, Positive, Seed, generator
from hybridsel._typing import Doubles
from hybridsel._validation import new_data, training_data
from hybridsel.networks.activations import LOGISTIC, RELU
from hybridsel.networks.base import Network
from hybridsel.networks.inference import probabilities
from hybridsel.networks.layers import Net, assign, new_net, views
from hybridsel.networks.training import Plan, train

Sizes = Count | Annotated[list[Count], Field(min_length=1)]


class MLPClassifier(Network):
    """A perceptron with a softmax output, trained on cross-entropy by AdamW."""

    def __init__(
        self,
        *,
        hidden_layer_sizes: Sizes | None = None,
        activation: Literal["relu", "logistic", "sigmoid"] = "relu",
        max_iter: Count | None = None,
        batch_size: Count | None = None,
        learning_rate: Positive | None = None,
        weight_decay: NonNegative | None = None,
        early_stopping: bool = False,
        warm_start: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.early_stopping = early_stopping
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        data, labels, self.classes_ = training_data(self, X, y)
        rng = generator(self.random_state)
        hidden = self.hidden_layer_sizes or (128 if len(self.classes_) > 10 else 32)
        net = self._new_net([data.shape[1], *np.atleast_1d(hidden).tolist(), len(self.classes_)])
        weights, biases = views(net.parameters, net.layers)
        if self.warm_start and hasattr(self, "coefs_"):
            assign(net, self.coefs_, self.intercepts_)
        else:
            for matrix in weights:
                matrix[:] = rng.uniform(-1, 1, matrix.shape) * (6 / sum(matrix.shape)) ** 0.5
        batch = self.batch_size or 64
        batches = -(-len(data) // batch)
        epochs = self.max_iter or -(-min(max(40 * batches, 200), 6000) // batches)
        decay = min(1, 60 / len(data)) if self.weight_decay is None else self.weight_decay
        plan = Plan(epochs, batch, self.learning_rate or 0.02, decay)
        self.loss_curve_ = train(net, data, labels, np.arange(len(data)), plan, rng)
        self.coefs_ = [matrix.copy() for matrix in weights]
        self.intercepts_ = [vector.copy() for vector in biases]
        self.n_iter_ = len(self.loss_curve_)
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        data = new_data(self, X)
        net = self._new_net([data.shape[1], *map(len, self.intercepts_)])
        assign(net, self.coefs_, self.intercepts_)
        return probabilities(net, data)

    def _new_net(self, sizes: list[int]) -> Net:
        return new_net(sizes, RELU if self.activation == "relu" else LOGISTIC)
