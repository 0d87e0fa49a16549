"""What all classifiers share."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from hybridsel._core.arrays import Float64


class Network(ClassifierMixin, BaseEstimator):
    """A classifier that predicts its most probable class.

    `stored_state` names the fitted attributes that prediction needs: numbers, text, arrays or lists
    of arrays. A model file stores exactly those, so a change to them needs a migration.
    """

    stored_state: ClassVar[tuple[str, ...]] = ("classes_", "n_features_in_")
    classes_: NDArray[Any]

    def predict_proba(self, X: ArrayLike) -> Float64:
        """The probability of each class, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        winners = np.argmax(self.predict_proba(X), axis=1)
        return self.classes_[winners]
