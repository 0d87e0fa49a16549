"""Columns as they are, for learners that handle categories and gaps themselves."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import get_tags

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.estimators import is_catboost, is_estimator, takes
from hybridsel.preprocessing.calendar_features import Calendar


def handles_columns(learner: Any) -> bool:
    """Whether it reads a data frame's categories and gaps, as the boosting libraries do."""
    learner = _innermost(learner)
    parameters = learner.get_params(deep=False)
    return (
        parameters.get("categorical_features") == "from_dtype"  # scikit-learn
        or "enable_categorical" in parameters  # XGBoost
        or takes(learner.fit, "categorical_feature")  # LightGBM
        or is_catboost(learner)
    )


def _innermost(learner: Any) -> Any:
    """The learner inside a search, which passes its input on."""
    is_search = hasattr(learner, "refit") and is_estimator(getattr(learner, "estimator", None))
    return _innermost(learner.estimator) if is_search else learner


@dataclass(frozen=True)
class FrameEncoder:
    """Makes a data frame, in which a level that training lacked is a gap."""

    calendar: Calendar
    levels: dict[int, Ints]  # the codes of each categorical column
    empty: Ints  # columns without a value, which scikit-learn cannot bin, and so are made constant
    as_codes: bool = False  # CatBoost takes no gap in a category, so it gets the code -1

    @classmethod
    def fit(cls, X: NDArray[Any], categorical: Mask, dates: Mask, learner: Any) -> Self:
        # scikit-learn takes no more levels than bins; the rarest then count as gaps.
        most = getattr(_innermost(learner), "max_bins", None)
        levels, empty = {}, np.isnan(X).all(axis=0)
        for column in np.flatnonzero(categorical & ~empty).tolist():
            codes = X[:, column]
            seen, counts = np.unique(codes[codes >= 0].astype(np.intp), return_counts=True)
            levels[column] = np.sort(seen[np.argsort(-counts, kind="stable")[:most]])
        return cls(
            Calendar.fit(X, dates), levels, np.flatnonzero(empty), is_catboost(_innermost(learner))
        )

    def transform(self, X: NDArray[Any]) -> pd.DataFrame:
        X = self.calendar.transform(X)
        frame = pd.DataFrame(X, columns=[f"x{column}" for column in range(X.shape[1])])
        for column, levels in self.levels.items():
            places = pd.Index(levels.astype(float)).get_indexer(pd.Index(X[:, column]))
            categories = pd.Categorical.from_codes(places, pd.RangeIndex(len(levels)))
            frame[f"x{column}"] = places if self.as_codes else categories
        for column in self.empty:
            frame[f"x{column}"] = 0.0
        return frame


def native_encoder(
    learner: Any, X: NDArray[Any], categorical: Mask, dates: Mask
) -> FrameEncoder | Calendar | None:
    """None unless the learner handles categories and gaps. One that takes codes is told where."""
    if handles_columns(learner):
        encoder = FrameEncoder.fit(X, categorical, dates, learner)
        if encoder.as_codes and encoder.levels:
            # A tuple, since CatBoost copies a list, and scikit-learn's `clone` then refuses it.
            _innermost(learner).set_params(cat_features=tuple(f"x{at}" for at in encoder.levels))
        return encoder
    takes_codes = learner.get_params(deep=False).get("categorical_features", "") is None
    if takes_codes and get_tags(learner).input_tags.allow_nan:
        learner.set_params(categorical_features=np.flatnonzero(categorical).tolist())
        return Calendar.fit(X, dates)
    return None
