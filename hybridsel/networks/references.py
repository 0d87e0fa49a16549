"""Nearest neighbours and a decision tree, to compare the networks with.

scikit-learn trains both. Their fitted state is plain arrays, so a model file needs no pickle.
"""

from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Count, Seed, estimator
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._core.validation import checked_data, checked_values, new_data, training_data
from hybridsel.networks.base import Network, Regressor, Storable
from hybridsel.networks.small_classes import allowing_many_classes
from hybridsel.preprocessing.targets import TargetScale, relative_weights

_PREDICT_ROWS = 1024  # in one thread's task
_STORED_NODES = ("children_", "features_", "thresholds_", "depth_")


@estimator
class _Neighbours(Storable):
    """The parameter and the search that nearest neighbours have for either task."""

    n_neighbors: Count = 1

    def _ask(self, search_class: Any, target: NDArray[Any], method: str, X: ArrayLike) -> Float64:
        """Fit one of scikit-learn's two classes to the stored rows, and call its `method` on X."""
        data = new_data(self, X)
        search = search_class(min(self.n_neighbors, len(self.rows_)))
        with allowing_many_classes(target) if is_classifier(search) else nullcontext():
            search.fit(self.rows_, target)
        openmp = ThreadpoolController().select(user_api="openmp")

        def ask(span: tuple[int, int]) -> Float64:
            with openmp.limit(limits=1):  # its own threads could change which tied row wins
                return getattr(search, method)(data[slice(*span)])

        return np.concatenate(parallel_map(ask, blocks(len(data), _PREDICT_ROWS)))


class KNNClassifier(_Neighbours, Network):
    """scikit-learn's nearest-neighbour classifier, with Euclidean distance.

    scikit-learn's search decides among equally near rows, and a tied vote goes to the first class.
    Predicting a row takes up to O(rows * features) time.

    Args:
        n_neighbors: The number of neighbours. If there are fewer training rows, all of them are
            used.
    """

    stored_state = (*Network.stored_state, "rows_", "labels_")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the rows."""
        data, self.labels_, self.classes_ = training_data(self, X, y)
        self.rows_ = data.copy()
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        from sklearn.neighbors import KNeighborsClassifier

        check_is_fitted(self)
        return self._ask(KNeighborsClassifier, self.labels_, "predict_proba", X)


class KNNRegressor(_Neighbours, Regressor):
    """The regression form of `KNNClassifier`, which predicts the mean of the neighbours."""

    stored_state = (*Regressor.stored_state, "rows_", "values_")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the rows."""
        data, target = checked_data(self, X, y)
        self.rows_, self.values_ = data.copy(), checked_values(target).copy()
        return self

    def predict(self, X: ArrayLike) -> Float64:
        """Return the predicted value of each row."""
        from sklearn.neighbors import KNeighborsRegressor

        check_is_fitted(self)
        return self._ask(KNeighborsRegressor, self.values_, "predict", X)


@estimator
class _Tree(Storable):
    """The parameters and the stored nodes that a decision tree has for either task."""

    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    random_state: Seed = None

    def _keep_nodes(self, tree: Any) -> None:
        """Copy the splits of scikit-learn's tree."""
        self.children_ = np.column_stack((tree.children_left, tree.children_right))  # -1 in a leaf
        self.features_, self.thresholds_ = tree.feature.copy(), tree.threshold.copy()
        self.depth_ = int(tree.max_depth)

    def _leaves(self, X: ArrayLike) -> Ints:
        """Return the node in which each row ends."""
        data = new_data(self, X)
        nodes, descending = np.zeros(len(data), dtype=np.intp), np.arange(len(data))
        for _ in range(self.depth_):
            descending = descending[self.children_[nodes[descending], 0] >= 0]
            current = nodes[descending]
            goes_right = data[descending, self.features_[current]] > self.thresholds_[current]
            nodes[descending] = self.children_[current, goes_right.astype(np.intp)]
        return nodes


class TreeClassifier(_Tree, Network):
    """scikit-learn's decision tree, split by entropy. Unlike C4.5, it has no gain ratio or pruning.

    A tie within a leaf goes to the first class. Growing takes O(rows * features * log(rows)) time
    for each level.

    Args:
        max_depth: The maximum depth of the tree. By default there is no limit.
        min_samples_leaf: The minimum number of training rows in a leaf.
        random_state: The seed that breaks ties between equally good splits.
    """

    stored_state = (*Network.stored_state, *_STORED_NODES, "shares_")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree, and keep its nodes."""
        from sklearn.tree import DecisionTreeClassifier

        data, labels, self.classes_ = training_data(self, X, y)
        grower = DecisionTreeClassifier(criterion="entropy", **self.get_params())
        with allowing_many_classes(labels):
            grower.fit(data, labels, relative_weights(sample_weight, len(data)))
        self._keep_nodes(grower.tree_)
        self.shares_ = grower.tree_.value[:, 0].copy()
        return self

    def predict_proba(self, X: ArrayLike) -> Float64:
        leaves = self._leaves(X)
        return self.shares_[leaves]


class TreeRegressor(_Tree, Regressor):
    """The regression form of `TreeClassifier`, with the same parameters and squared error."""

    stored_state = (*Regressor.stored_state, *_STORED_NODES, "means_")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree on the standardised target, and keep its nodes and each leaf's mean."""
        from sklearn.tree import DecisionTreeRegressor

        data, target = checked_data(self, X, y)
        values, weights = checked_values(target), relative_weights(sample_weight, len(data))
        grower = DecisionTreeRegressor(**self.get_params())
        grower.fit(data, TargetScale.of(values, weights).standardise(values), weights)
        self._keep_nodes(grower.tree_)
        leaves, weights = grower.apply(data), np.ones(len(data)) if weights is None else weights
        totals = np.bincount(leaves, weights)
        self.means_ = np.bincount(leaves, weights * values) / np.where(totals > 0, totals, 1)
        return self

    def predict(self, X: ArrayLike) -> Float64:
        """Return the predicted value of each row."""
        leaves = self._leaves(X)
        return self.means_[leaves]
