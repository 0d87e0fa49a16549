"""Calendar features of dates, which are days since 1970-01-01."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hybridsel._core.arrays import Float64, Ints, Mask

_YEAR = 365.2425


def _day_of_month(days: Float64) -> Float64:
    whole = np.floor(np.nan_to_num(days)).astype("datetime64[D]")
    return np.where(np.isnan(days), np.nan, (whole - whole.astype("datetime64[M]")).astype(float))


# A model file names them by position: add new ones at the end.
_FEATURES: dict[str, Callable[[Float64], Float64]] = {
    "season's sine": lambda days: np.sin(2 * np.pi * np.floor(days) / _YEAR),
    "season's cosine": lambda days: np.cos(2 * np.pi * np.floor(days) / _YEAR),
    "weekday": lambda days: (np.floor(days) + 3) % 7,
    "day of month": _day_of_month,
    "time of day": lambda days: np.round(days % 1 * 86_400),
}


@dataclass(frozen=True)
class Calendar:
    """Columns to add behind a table's own. The date itself stays, as the trend."""

    sources: Ints
    features: Ints

    @classmethod
    def fit(cls, X: Float64, dates: Mask) -> Self:
        """Keep the features that vary in X."""
        varying = [
            (column, number)
            for column in np.flatnonzero(dates)
            for number, feature in enumerate(_FEATURES.values())
            if np.fmin.reduce(values := feature(X[:, column])) < np.fmax.reduce(values)
        ]
        return cls(*np.array(varying, dtype=np.intp).reshape(-1, 2).T.copy())

    def transform(self, X: Float64) -> Float64:
        """X and the calendar columns, in the layout that kernels take."""
        features = list(_FEATURES.values())
        added = [features[n](X[:, at]) for at, n in zip(self.sources, self.features, strict=True)]
        return np.require(np.column_stack((X, *added)) if added else X, np.float64, ["C", "W", "A"])

    def origins(self, columns: int) -> Ints:
        """For each column of the extended table, the table's own that it comes from."""
        return np.concatenate((np.arange(columns), self.sources))

    def names(self, columns: list[str]) -> list[str]:
        """Those of the extended table."""
        pairs = zip(self.sources, self.features, strict=True)
        return columns + [f"{columns[at]}: {list(_FEATURES)[number]}" for at, number in pairs]
