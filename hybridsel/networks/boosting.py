"""scikit-learn's histogram gradient boosting, as a reference that can be saved without pickle.

scikit-learn has no public way to read out these trees. Storing the rows to fit them again would
put the data in the model file, and let its predictions change with the library's version. So
fitting and predicting use the public interface alone. Only saving reads private attributes, and it
checks what it has read against the predictions. `check_savable` tries that before a long fit.
"""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from scipy.special import softmax
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from hybridsel._core.arrays import Float64
from hybridsel._core.frames import as_pandas
from hybridsel._core.parameters import Count, NonNegative, Positive, Seed, check_params, estimator
from hybridsel._core.validation import CategoricalFeatures, categorical_mask, checked_values
from hybridsel.errors import InputError
from hybridsel.networks.base import Network, Regressor, Storable
from hybridsel.networks.small_classes import allowing_many_classes
from hybridsel.preprocessing.targets import TargetScale, relative_weights

_MAX_LEVELS = 254  # scikit-learn takes 255, and the last stands for all the rarer ones
_PROBE_ROWS = 512  # on which saved trees must agree with scikit-learn
_WORD_BITS = 32
_LEVEL_WORDS = 8  # in a split's bit set, which has a bit for each of 256 levels
_STORED_TREES = ("categorical_", "levels_", "trees_")

Trees = dict[str, NDArray[Any]]


@estimator
class _Boosting(Storable):
    """The parameters, the inputs and the stored trees that boosting has for either task."""

    takes_category_codes: ClassVar[bool] = True

    max_iter: Count = 100
    learning_rate: Positive = 0.1
    max_leaf_nodes: Annotated[int, Field(ge=2)] = 31
    min_samples_leaf: Count = 20
    l2_regularization: NonNegative = 0.0
    categorical_features: CategoricalFeatures = None
    random_state: Seed = None

    def _checked(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Float64, NDArray[Any], Float64 | None]:
        """Validate the parameters and the arguments of `fit`, and return those as arrays."""
        check_params(self)
        X, y = as_pandas(X), as_pandas(y)
        data, target = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        return data, target, relative_weights(sample_weight, len(data))

    def _grow(
        self, booster_class: Any, data: Float64, target: NDArray[Any], weights: Float64 | None
    ) -> Self:
        """Fit one of scikit-learn's two classes."""
        self.categorical_ = categorical_mask(self)
        self.levels_ = [_commonest_levels(codes) for codes in data.T[self.categorical_]]
        inputs = self._inputs(data)
        inputs[:, np.isnan(inputs).all(axis=0)] = 0  # scikit-learn cannot bin an empty column
        is_categorical = np.arange(data.shape[1]) < len(self.levels_)
        settings = self.get_params() | {
            "categorical_features": is_categorical,
            "early_stopping": False,
        }
        with threadpool_limits(1, "openmp"):
            self._booster = booster_class(**settings).fit(inputs, target, weights)
        self._probe_rows = inputs[:: 1 + len(inputs) // _PROBE_ROWS].copy()
        self.n_iter_ = self._booster.n_iter_
        self.__dict__.pop("trees_", None)  # those of an earlier fit
        return self

    def _outputs(self, X: ArrayLike) -> Float64:
        """Return the booster's outputs for new rows."""
        check_is_fitted(self)
        X = as_pandas(X)
        data = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        if not hasattr(self, "_booster"):  # it comes from a model file
            return self._stored_outputs(self.trees_, self._inputs(data))
        with threadpool_limits(1, "openmp"):
            return self._booster_outputs(self._inputs(data))

    def _booster_outputs(self, inputs: Float64) -> Float64:
        """Return the outputs of scikit-learn's booster."""
        raise NotImplementedError

    def _stored_outputs(self, trees: Trees, inputs: Float64) -> Float64:
        """Return the same outputs from stored trees."""
        raise NotImplementedError

    @cached_property
    def trees_(self) -> Trees:
        """The nodes of all trees, as the arrays that a model file stores."""
        booster, rows = self._booster, self._probe_rows
        try:
            trees = _read_trees(booster)
            if np.allclose(
                self._stored_outputs(trees, rows), self._booster_outputs(rows), atol=1e-9
            ):
                return trees
        except (AttributeError, IndexError, KeyError, ValueError):
            pass
        raise InputError(
            "The boosted trees of this version of scikit-learn cannot be saved. "
            "Upgrade hybridsel, or install an earlier scikit-learn."
        )

    @classmethod
    def check_savable(cls) -> None:
        """Raise InputError if this scikit-learn's trees cannot be read, by trying a tiny fit."""
        # The target depends on a number with gaps and on a category, so both kinds of split occur.
        X = np.array([[number, code] for number in (0, 1, np.nan) for code in (0, 1, 2)] * 30)
        y = (X[:, 0] == 1) | (X[:, 1] == 1)
        _ = cls(max_iter=1, categorical_features=[1]).fit(X, y).trees_

    def _inputs(self, data: Float64) -> Float64:
        """Return the booster's inputs: the renumbered categorical columns, and then the others.

        That is the order in which scikit-learn's trees number the features.
        """
        inputs = data[:, np.argsort(~self.categorical_, kind="stable")]
        for column, levels in enumerate(self.levels_):
            codes = inputs[:, column]
            known, gaps = np.isin(codes, levels), np.isnan(codes)
            other = _MAX_LEVELS if len(levels) > _MAX_LEVELS else np.nan
            codes[known] = np.argsort(levels)[np.searchsorted(np.sort(levels), codes[known])]
            codes[~known & ~gaps] = other
        return inputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BoostingClassifier(_Boosting, Network):
    """Boosted trees, which accept missing values (NaN) and category codes, and need no scaling.

    The defaults are scikit-learn's, but it never stops early: that would split the rows without
    regard to groups or time. It runs on one thread, so that one seed gives one result.

    Args:
        max_iter: The number of boosting iterations.
        learning_rate: The factor by which each tree's contribution is shrunk.
        max_leaf_nodes: The maximum number of leaves in a tree.
        min_samples_leaf: The minimum number of training rows in a leaf.
        l2_regularization: The L2 penalty on the leaf values.
        categorical_features: A mask, or the positions, of the columns that hold category codes. All
            but a column's 254 most common levels are merged into one.
        random_state: The seed of the sample from which the bins of a large table are computed.
    """

    stored_state = (*Network.stored_state, *_STORED_TREES)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        data, target, weights = self._checked(X, y, sample_weight)
        self.classes_, labels = np.unique(target, return_inverse=True)
        with allowing_many_classes(labels):
            check_classification_targets(target)
            return self._grow(HistGradientBoostingClassifier, data, labels, weights)

    def predict_proba(self, X: ArrayLike) -> Float64:
        probabilities = self._outputs(X)
        return probabilities if len(self.classes_) > 1 else np.ones((len(probabilities), 1))

    def _booster_outputs(self, inputs: Float64) -> Float64:
        return self._booster.predict_proba(inputs)

    def _stored_outputs(self, trees: Trees, inputs: Float64) -> Float64:
        scores = _scores(trees, inputs)
        if scores.shape[1] == 1:
            scores = np.column_stack((np.zeros(len(inputs)), scores))
        return softmax(scores, axis=1)


class BoostingRegressor(_Boosting, Regressor):
    """The regression form of `BoostingClassifier`, with the same parameters and squared error."""

    stored_state = (*Regressor.stored_state, *_STORED_TREES, "target_scale_")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees, on the standardised target."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        data, target, weights = self._checked(X, y, sample_weight)
        scale = TargetScale.of(values := checked_values(target), weights)
        self.target_scale_ = np.array(scale)
        standardised = scale.standardise(values)
        return self._grow(HistGradientBoostingRegressor, data, standardised, weights)

    def predict(self, X: ArrayLike) -> Float64:
        """Return the predicted value of each row."""
        standardised = self._outputs(X)
        return TargetScale(*self.target_scale_).restore(standardised)

    def _booster_outputs(self, inputs: Float64) -> Float64:
        return self._booster.predict(inputs)

    def _stored_outputs(self, trees: Trees, inputs: Float64) -> Float64:
        return _scores(trees, inputs)[:, 0]


def _commonest_levels(codes: Float64) -> Float64:
    """Return a column's commonest codes, in falling order of their counts.

    There is one more than _MAX_LEVELS if some codes must share the level for rare ones.
    """
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")][: _MAX_LEVELS + 1]


def _read_trees(booster: Any) -> Trees:
    """Copy a fitted booster's trees out of scikit-learn's private attributes, into flat arrays."""
    trees = [tree for iteration in booster._predictors for tree in iteration]
    nodes = np.concatenate([tree.nodes for tree in trees])
    sizes = np.array([len(tree.nodes) for tree in trees])
    roots = sizes.cumsum() - sizes
    children = np.column_stack((nodes["left"], nodes["right"])) + np.repeat(roots, sizes)[:, None]
    left_levels = np.zeros((len(nodes), _LEVEL_WORDS), dtype=np.uint32)
    for root, tree in zip(roots, trees, strict=True):
        splits = np.flatnonzero(tree.nodes["is_categorical"])
        left_levels[root + splits] = tree.raw_left_cat_bitsets[tree.nodes["bitset_idx"][splits]]
    return {
        "baseline": booster._baseline_prediction.ravel(),  # one score if there are two classes
        "roots": roots,  # tree i adds to score i modulo the number of scores
        "children": np.where(nodes["is_leaf"][:, None], -1, children),
        "features": nodes["feature_idx"].copy(),
        "thresholds": np.where(nodes["is_categorical"], np.nan, nodes["num_threshold"]),
        "left_levels": left_levels,  # a bit for each level
        "gaps_go_left": nodes["missing_go_to_left"].astype(np.bool_),
        "values": nodes["value"].copy(),
    }


def _scores(trees: Trees, X: Float64) -> Float64:
    """Return the sums that stored trees give, rows x scores, without using scikit-learn."""
    scores = np.tile(trees["baseline"], (len(X), 1))
    for number, root in enumerate(trees["roots"]):
        nodes, descending = np.full(len(X), root), np.arange(len(X))
        while len(descending := descending[trees["children"][nodes[descending], 0] >= 0]):
            current = nodes[descending]
            cells = X[descending, trees["features"][current]]
            thresholds = trees["thresholds"][current]
            goes_left, gaps = cells <= thresholds, np.isnan(cells)
            by_level = np.isnan(thresholds) & ~gaps
            word, bit = np.divmod(cells[by_level].astype(np.intp), _WORD_BITS)
            goes_left[by_level] = trees["left_levels"][current[by_level], word] >> bit & 1
            goes_left[gaps] = trees["gaps_go_left"][current[gaps]]
            nodes[descending] = trees["children"][current, np.where(goes_left, 0, 1)]
        scores[:, number % scores.shape[1]] += trees["values"][nodes]
    return scores
