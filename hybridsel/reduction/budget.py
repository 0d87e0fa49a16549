"""How many features a reducer gives."""

import math

from hybridsel._core.parameters import Budget, count_of
from hybridsel.errors import InputError


def feature_count(budget: Budget, n_columns: int) -> int:
    """A budget as a count, which the data must be able to meet."""
    count = count_of(budget, n_columns)
    if count > n_columns:
        raise InputError(f"Cannot reduce to {count} features: the data has only {n_columns}.")
    return count


def component_count(budget: Budget | None, n_columns: int, n_classes: int = 1) -> int:
    """The same, by default the root of the columns, or classes - 1 up to half of the columns."""
    if budget is not None:
        return feature_count(budget, n_columns)
    return max(math.ceil(math.sqrt(n_columns)), min(n_classes - 1, math.ceil(n_columns / 2)))
