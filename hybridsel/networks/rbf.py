"""The radial basis function network."""

from typing import Self

from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float64
from hybridsel._core.parameters import Count, NonNegative, Positive, Seed, estimator, generator
from hybridsel._core.validation import new_data
from hybridsel.networks.base import ClassWeight, Network, training_examples
from hybridsel.networks.engine.activations import RADIAL
from hybridsel.networks.engine.schedule import default_units
from hybridsel.networks.gaussian_network import Units, train_units, unit_outputs


@estimator
class RBFClassifier(Network):
    """Spherical Gaussian units with a softmax output, all trained on cross-entropy like the MLP.

    Unit l gives exp(-|x - centres_[l]|^2 / widths_[l]^2), and `coef_` and `intercept_` turn those
    into scores. Ties go to the first class. It expects features on one scale. An epoch takes
    O(rows * units * (features + classes)) time.

    Args:
        n_units: The number of Gaussian units. The default is 64, or 128 for more than 10 classes.
        max_iter: The exact number of epochs. The default is that of the untuned MLP.
        batch_size: The maximum number of rows in a batch. The default is that of the MLP.
        learning_rate: The initial learning rate, which falls linearly to 0. The default is 0.1.
        weight_decay: AdamW's weight decay. It also makes the units wider, and pulls them towards
            the centre of the data.
        class_weight: "balanced", or a weight for each class by its label.
        random_state: The seed of the initial centres and the batches.
    """

    stored_state = (*Network.stored_state, "centres_", "widths_", "coef_", "intercept_")

    n_units: Count | None = None
    max_iter: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_decay: NonNegative | None = None
    class_weight: ClassWeight = None
    random_state: Seed = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        soft_labels: ArrayLike | None = None,
    ) -> Self:
        """Train the centres, widths and output weights."""
        examples, classes = training_examples(self, X, y, sample_weight, soft_labels)
        rng = generator(self.random_state)
        count = self.n_units or default_units(len(classes))
        units, self.loss_curve_ = train_units(self, examples, RADIAL, count, rng)
        self.centres_, self.widths_ = units.centres, units.widths[:, 0]
        self.coef_, self.intercept_ = units.weights.T, units.biases
        self.classes_, self.n_iter_ = classes, len(self.loss_curve_)
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        data = new_data(self, X)
        units = Units(self.centres_, self.widths_[:, None], self.coef_.T, self.intercept_)
        return unit_outputs(units, RADIAL, data)
