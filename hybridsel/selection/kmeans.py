"""The k-means selector, which keeps one typical row of each cluster."""

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import generator
from hybridsel._core.validation import for_kernels
from hybridsel.sampling.draws import proportional_quotas
from hybridsel.selection.base import BudgetedSelector
from hybridsel.selection.clusters import class_parts, representatives
from hybridsel.selection.neighbours.distance import FloatRows


class KMeansSelector(BudgetedSelector):
    """Run k-means within each class, and keep the row nearest to each centre.

    Each class gets its share of `rows`. The selector expects scaled features. It runs k-means++ and
    up to 10 iterations of Lloyd's algorithm. A class with over 128 centres is first halved
    recursively along its principal direction, so the time is about O(rows * features) at any
    budget. The centres take their rows in turn, so no row is taken twice. For a numeric target, up
    to ten quantile bins take the place of the classes.

    Args:
        rows: How many rows to keep, as a count or as a share.
        random_state: The seed of the initial centres.
        task: "classification" or "regression". By default, it is inferred from `y`.
    """

    needs_classes = False

    def _choose(self, X: FloatRows, labels: Ints, count: int) -> Ints:
        data = for_kernels(self, X, np.float32)
        parts = class_parts(labels, proportional_quotas(np.bincount(labels), count))
        return representatives(data, np.ones(len(X)), parts, generator(self.random_state))
