"""Three rankings of one sample's columns: a discriminant's, trees', and networks' from both."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from hybridsel._core.arrays import Ints
from hybridsel.reduction.stepwise.backward import backward_ranking
from hybridsel.reduction.stepwise.bins import FEW_ROWS, BinnedRows
from hybridsel.reduction.stepwise.discriminant import forward_ranking
from hybridsel.reduction.stepwise.folds import LEAST_ASIDE, Folds
from hybridsel.reduction.stepwise.tree_models import screened

_SHORTLIST = 64  # the columns that the networks put in order
_FROM_TREES = 24  # at most so many of those
_MOST_TREE_CLASSES = 8  # with more, a few trees are too weak
_CROWDED_ROWS = 500
_ASIDE_SHARE, _MOST_ASIDE = 0.25, 9000  # by each network


class Rankings:
    """Each lists the user's columns that vary, and begins with those that must stay.

    `origins` gives the column behind each binned feature, and `first` the features that must stay.
    """

    def __init__(
        self, binned: BinnedRows, origins: Ints, first: list[int], rng: np.random.Generator
    ) -> None:
        self._binned, self._origins, self._rng = binned, origins, rng
        self.protected = len(set(origins[first]))
        self.forward: Ints = pd.unique(origins[forward_ranking(binned, first)])

    @property
    def has_a_choice(self) -> bool:
        return len(self.forward) - self.protected > 1 and len(self._binned.rows.classes) > 1

    @cached_property
    def by_trees(self) -> Ints:
        if len(self._binned.rows.classes) > _MOST_TREE_CLASSES:
            return self.forward
        ranked = self._origins[screened(self._binned, self._rng)]
        return np.asarray(pd.unique(np.append(self.forward[: self.protected], ranked)))

    def backward(self, metrics: Sequence[str]) -> Ints:
        """The forward ranking stands where trees and networks would only fit chance."""
        binned, rows = self._binned, len(self._binned.rows)
        networks, share = 4 if rows < FEW_ROWS else 2, min(_ASIDE_SHARE, _MOST_ASIDE / rows)
        folds = Folds(binned, networks, share, metrics, self._rng)
        is_crowded = rows <= min(len(self.forward), _CROWDED_ROWS)
        if is_crowded or len(folds.aside) < LEAST_ASIDE:
            return self.forward
        shortlist, others = np.split(self._first_order(), [self.protected + _SHORTLIST])
        ranked = backward_ranking(
            binned, self._origins, shortlist, self.protected, folds, self._rng
        )
        return np.append(ranked, others)

    def _first_order(self) -> Ints:
        """If the shortlist cannot take all columns, the trees and the discriminant take turns."""
        if len(self.forward) <= self.protected + _SHORTLIST:
            return self.forward
        turns = self.protected + _FROM_TREES
        pairs = np.column_stack((self.forward[:turns], self.by_trees[:turns]))
        return np.asarray(pd.unique(np.append(pairs, self.forward)))
