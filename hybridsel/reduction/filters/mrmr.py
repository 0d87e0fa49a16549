"""Ding and Peng's minimum redundancy, maximum relevance."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Budget, estimator
from hybridsel.preprocessing.estimator_input import data_and_task
from hybridsel.reduction.base import feature_count
from hybridsel.reduction.filters.binned_filter import BinnedFilter
from hybridsel.reduction.filters.information import DECIMALS, Information
from hybridsel.task import TaskName


@estimator
class MRMR(BinnedFilter):
    """Repeatedly add the column with the highest I(column, class) - mean I(column, kept).

    I is mutual information, and the class of a numeric target is its decile. Ties go to the earlier
    column. Columns that are discretised into a single bin come last, with the constant ones at the
    very end. Takes O(rows * columns * (log(rows) + n_features)) time.

    Args:
        n_features: How many columns to keep, as a count or a share. The default is half, rounded
            up.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        task: "classification" or "regression". By default, it is inferred from `y`.
    """

    n_features: Budget | None = None
    task: TaskName | None = None

    def _data_and_classes(self, X: ArrayLike, y: ArrayLike) -> tuple[Float64, Ints]:
        data, target, task = data_and_task(self, X, y, np.float64)
        return data, task.strata(target)

    def _select(self, information: Information) -> list[int]:
        columns, bins = information.columns, information.bins
        n_wanted = feature_count(self.n_features or math.ceil(len(columns) / 2), len(columns))
        relevance = information.mutual_information(information.target, columns)
        redundancy = np.zeros(len(columns))
        # A one-bin column's score of 0 would beat useful columns, whose scores can be negative.
        others, one_bin = columns[bins.sizes[:-1] > 1], columns[bins.sizes[:-1] == 1]
        selected: list[int] = []
        while len(others) and len(selected) < n_wanted:
            if selected:
                redundancy[others] += information.mutual_information(selected[-1], others)
            scores = relevance[others] - redundancy[others] / max(1, len(selected))
            selected.append(int(others[scores.round(DECIMALS).argmax()]))
            others = others[others != selected[-1]]
        padding = one_bin[bins.constant[one_bin].argsort(kind="stable")]
        return selected + padding[: n_wanted - len(selected)].tolist()
