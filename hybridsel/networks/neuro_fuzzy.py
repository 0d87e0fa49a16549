"""The neuro-fuzzy network: Wang's fuzzy system (1997), with one consequent a rule and class."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float64
from hybridsel._core.parameters import Count, NonNegative, Positive, Seed, estimator, generator
from hybridsel._core.validation import new_data
from hybridsel.networks.base import ClassWeight, Network, training_examples
from hybridsel.networks.engine.activations import RULES
from hybridsel.networks.engine.schedule import default_units
from hybridsel.networks.gaussian_network import Units, first_units, train_units, unit_outputs
from hybridsel.networks.paper_solver import INITIAL_BREADTH, default_epochs, train_by_rows

_MIN_SCORE = 1e-4  # of the "paper" solver, so that no class is impossible


@estimator
class NeuroFuzzyClassifier(Network):
    """Fuzzy rules with Gaussian memberships, product inference and centre-average output.

    Rule l fires with strength exp(-sum(((x - centres_[l]) / widths_[l])^2)). A class's score is the
    mean of its `consequents_`, weighted by those strengths. Ties go to the first class. An epoch
    takes O(rows * rules * (features + classes)) time. The features need no scaling.

    Args:
        n_rules: The number of rules. The default is 32, or 128 for more than 10 classes, however
            many features there are.
        solver: "adam" fits a softmax of the scores by cross-entropy, as the MLP is trained. "paper"
            fits the scores to 0 and 1 by squared error, row by row (Abroudi et al., 2013).
        max_iter: The exact number of epochs. The default is that of the untuned MLP, or about 20
            for "paper".
        batch_size: The maximum number of rows in a batch, for "adam". The default is that of the
            MLP.
        learning_rate: The initial learning rate, which falls linearly to 0. The default is 0.04, or
            1 for "paper".
        weight_decay: The weight decay, for "adam". It also makes the rules wider, and pulls them
            towards the centre of the data.
        class_weight: "balanced", or a weight for each class by its label.
        random_state: The seed of the initial centres and the order of the rows.
    """

    stored_state = (*Network.stored_state, "centres_", "widths_", "consequents_")

    n_rules: Count | None = None
    solver: Literal["adam", "paper"] = "adam"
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
        """Train the centres, widths and consequents."""
        examples, classes = training_examples(self, X, y, sample_weight, soft_labels)
        rng, rows = generator(self.random_state), len(examples.order)
        count = self.n_rules or default_units(len(classes), usual=32)
        if self.solver == "paper":
            rules, scaling = first_units(examples, RULES, count, INITIAL_BREADTH, rng)
            epochs = self.max_iter or default_epochs(rows)
            rate = float(self.learning_rate or 1)
            rules, self.loss_curve_ = train_by_rows(rules, scaling, examples, epochs, rate, rng)
        else:
            rules, self.loss_curve_ = train_units(self, examples, RULES, count, rng)
        self.centres_, self.widths_ = rules.centres, rules.widths
        self.consequents_ = rules.weights + rules.biases  # the normalised strengths add up to 1
        self.classes_, self.n_iter_ = classes, len(self.loss_curve_)
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        data = new_data(self, X)
        rules = Units(self.centres_, self.widths_, self.consequents_, np.zeros(len(self.classes_)))
        if self.solver == "adam":
            return unit_outputs(rules, RULES, data)
        # Squared error makes the scores estimates of the probabilities, but does not bound them.
        scores = unit_outputs(rules, RULES, data, raw=True).clip(min=_MIN_SCORE)
        return scores / scores.sum(axis=1, keepdims=True)
