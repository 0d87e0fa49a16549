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
    """Round Gaussian units under a softmax, all trained on cross-entropy as the MLP is.

    Unit l gives exp(-|x - centres_[l]|^2 / widths_[l]^2), and `coef_` and `intercept_` turn those
    into scores. Of equal scores the first class wins. It expects features on one scale. An epoch
    takes O(rows * units * (features + classes)) time.

    Args:
        n_units: Default: 64, or 128 above 10 classes.
        max_iter: The exact number of epochs. Default: as the MLP's.
        batch_size: The most rows in a step. Default: as the MLP's.
        learning_rate: It falls linearly to 0. Default: 0.1.
        weight_decay: AdamW's. It also pulls the units towards broad, central ones.
        class_weight: "balanced", or a weight for each class by its label.
        random_state: Seeds the first centres and the batches.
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
