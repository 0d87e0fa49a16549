"""scikit-learn's PCA and LDA, as projections that say when they give fewer features than asked."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import validate_data

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.frames import as_pandas
from hybridsel._core.parameters import Budget, check_params, estimator
from hybridsel._core.validation import training_data
from hybridsel.errors import InputError
from hybridsel.networks.small_classes import allowing_many_classes, ignoring_warning
from hybridsel.reduction.base import Projection, component_count, feature_count

Shrinkage = Annotated[float, Field(ge=0, le=1)] | Literal["auto"] | None

_MIN_RANGE = 1e-140  # a column that varies less counts as constant: its squares would vanish
_ROUNDING = 1e-14  # a variance below this share of the greatest is a rounding error
_NO_DIRECTION = "The rows give no direction to project on, so only the first column is passed on."


@estimator
class PCA(Projection):
    """The directions of greatest variance, by scikit-learn's exact solvers. It ignores the target.

    Directions in which the rows do not vary are left out, and `notes_` says so.

    Args:
        n_components: How many features to make, as a count or a share of the columns (not of the
            variance). The default is the square root of the number of columns.
        whiten: Scale each feature to unit variance.
    """

    n_components: Budget | None = None
    whiten: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the components. `y` is ignored."""
        from sklearn import decomposition

        check_params(self)
        # Rounding depends on the memory layout, so without `order` a frame and its array differ.
        data = validate_data(self, as_pandas(X), dtype=np.float64, order="C")
        self._refuse_huge_values(data)
        n_wanted = component_count(self.n_components, data.shape[1])
        self.mean_ = data.mean(axis=0)
        if (np.abs(data - data[0]) < _MIN_RANGE).all():
            self.components_, self.notes_ = np.eye(1, data.shape[1]), [_NO_DIRECTION]
            return self
        solver = "covariance_eigh" if len(data) >= data.shape[1] else "full"
        model = decomposition.PCA(min(n_wanted, len(data)), svd_solver=solver, copy=False)
        model.fit(data - self.mean_)  # its covariance loses digits unless the rows are centred
        variances = model.explained_variance_
        is_significant = variances > _ROUNDING * variances[0]
        self.components_ = model.components_[is_significant]
        if self.whiten:
            self.components_ /= np.sqrt(variances[is_significant, None])
        self.explained_variance_ratio_ = model.explained_variance_ratio_[is_significant]
        self.notes_ = _shortfall_notes(
            is_significant.sum(), n_wanted, "the data has no further direction with any variance"
        )
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


@estimator
class FDA(Projection):
    """Fisher's discriminants, by scikit-learn's LDA. There are at most classes - 1 of them.

    If the data allows fewer than you asked for, it returns fewer, and `notes_` says why.

    Args:
        n_components: How many features to make, as a count or a share of the columns. The default
            is as many as possible.
        shrinkage: Pull the within-class covariance towards a multiple of the identity; "auto" is
            Ledoit and Wolf's rule. It helps when there are few rows per column.
    """

    n_components: Budget | None = None
    shrinkage: Shrinkage = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the discriminants."""
        data, labels, classes = training_data(self, X, y, np.float64)
        self._refuse_huge_values(data)
        n_columns, limit = data.shape[1], len(classes) - 1
        n_wanted = feature_count(self.n_components or max(1, min(limit, n_columns)), n_columns)
        self.mean_ = data.mean(axis=0)
        self.notes_: list[str] = []
        discriminants = self._discriminants(data, labels)[: min(n_wanted, limit)]
        if not len(discriminants):
            self.components_, self.notes_ = np.eye(1, n_columns), [_NO_DIRECTION]
            return self
        reason = "the class means differ in no further direction"
        if len(discriminants) == limit:
            reason = f"the limit is classes - 1, and the rows hold {len(classes)} classes"
        self.components_ = discriminants
        self.notes_ += _shortfall_notes(len(discriminants), n_wanted, reason)
        return self

    def _discriminants(self, data: Float64, labels: Ints) -> Float64:
        """Return all discriminant directions as rows, the most discriminating first."""
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        examples = data[np.unique(labels, return_index=True)[1]]
        constant_in_class = (np.abs(data - examples[labels]) < _MIN_RANGE).all(axis=0)
        if constant_in_class.all():
            # With no spread inside the classes, LDA has nothing to divide by: span their means.
            centred = examples - examples.mean(axis=0)
            return np.linalg.svd(centred, full_matrices=False)[2][: np.linalg.matrix_rank(centred)]
        if not self.shrinkage and np.ptp(examples[:, constant_in_class], axis=0).any():
            self.notes_.append(
                "A column differs between the classes and never within one. "
                "FDA cannot use it unless shrinkage is set."
            )
        solver = "eigen" if self.shrinkage else "svd"
        model = LinearDiscriminantAnalysis(solver=solver, shrinkage=self.shrinkage or None)
        single_row_classes: AbstractContextManager[None] = nullcontext()
        if self.shrinkage and np.bincount(labels).min() == 1:
            # A class of one row is harmless: it adds no variance.
            single_row_classes = ignoring_warning("Only one sample available")
        try:
            # Equal class means explain 0 / 0 of the variance.
            with np.errstate(invalid="ignore"), allowing_many_classes(labels), single_row_classes:
                return np.ascontiguousarray(model.fit(data, labels).scalings_.T)
        except np.linalg.LinAlgError:
            raise InputError(
                f"shrinkage={self.shrinkage!r} is too small for these rows. Try 0.1 or more."
            ) from None


def _shortfall_notes(n_made: int, n_wanted: int, reason: str) -> list[str]:
    """Return a note that gives the reason if fewer features were made than wanted."""
    return [f"Made {n_made} of {n_wanted} features: {reason}."] if n_made < n_wanted else []
