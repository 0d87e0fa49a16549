"""Liu and Setiono's consistency filter, as Weka does it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints, UInt32
from hybridsel._core.parameters import Count, estimator
from hybridsel._numba.jit import kernel
from hybridsel.reduction.filters.binned_filter import BinnedFilter
from hybridsel.reduction.filters.discretisation import Bins
from hybridsel.reduction.filters.information import Information, map_columns
from hybridsel.reduction.filters.subset_search import Subset, best_first, subset_score

_REMEMBERED = 8  # groupings; a search nearly always goes on from a recent one


class Groups(NamedTuple):
    """Rows that agree on a subset, by group and then by class.

    A group of one class is left out: however it is split, none of its rows is outvoted.
    """

    rows: UInt32
    group: UInt32  # for each of those rows, a number that rises with the group
    run: UInt32  # and one that rises with the group and the class


class Consistency:
    """The share of rows that have the commonest class among the rows with their values."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        labels = bins.codes[-1].astype(np.uint32)
        rows = np.arange(len(labels), dtype=np.uint32)
        self._everything = Groups(rows, np.zeros_like(rows), labels)
        self._recent: dict[Subset, Groups] = {}

    def __call__(self, subset: Subset, columns: Ints) -> Float64:
        codes, sizes = self.bins.codes, self.bins.sizes
        groups = self._groups(subset)
        outvoted = np.empty(len(sizes), dtype=np.intp)

        def count(block: Ints) -> None:
            votes = np.empty((sizes[block].max(initial=0), 2), dtype=np.intp)
            _count_outvoted(codes, sizes, block, groups, votes, outvoted)

        # All columns of one bin score alike, so the first stands for the rest.
        one_bin = sizes[columns] == 1
        distinct = np.concatenate((columns[~one_bin], columns[one_bin][:1]))
        map_columns(count, distinct, len(groups.rows))
        outvoted[columns[one_bin]] = outvoted[columns[one_bin][:1]]
        return (codes.shape[1] - outvoted[columns]) / codes.shape[1]

    def _groups(self, subset: Subset) -> Groups:
        """Go on from the longest start of the subset that is remembered."""
        known = len(subset)
        while known and subset[:known] not in self._recent:
            known -= 1
        groups = self._recent.pop(subset[:known], self._everything)
        self._recent[subset[:known]] = groups  # now the most recent
        for column in subset[known:]:
            codes = self.bins.codes[column].take(groups.rows)
            finer = np.empty((3, len(codes)), dtype=np.uint32)
            n_mixed = _split(groups, codes, codes.argsort(kind="stable"), Groups(*finer))
            groups = Groups(*finer[:, :n_mixed])
        self._recent[subset] = groups
        self._recent = dict(list(self._recent.items())[-_REMEMBERED:])
        return groups


@estimator
class ConsistencyFilter(BinnedFilter):
    """Keep the few columns on which equal rows most often have equal classes.

    Searches best-first; the lower column wins a tie. A further column never lowers the score, so
    with many rows it may keep every column that has a cut. Takes about
    O(rows * columns * (log(rows) + columns kept)) time. `fit` stores the score in `subset_score_`.

    Args:
        patience: Expansions in a row without a gain that end the search.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
    """

    patience: Count = 5

    def _select(self, information: Information) -> list[int]:
        consistency = Consistency(information.bins)
        majority = information.table.class_sizes.max() / information.n_rows
        selected = best_first(consistency, len(information.columns), majority, self.patience)
        selected = self._or_most_relevant(selected, information)
        self.subset_score_ = subset_score(consistency, selected)
        return selected


@kernel
def _count_outvoted(
    codes: NDArray[Any], sizes: Ints, columns: Ints, groups: Groups, votes: Ints, outvoted: Ints
) -> None:
    """Follow each bin's votes for the present class, and the most for any class of the group.

    A count starts from its run's or group's number, shifted, so a stale one is always lower and
    nothing needs clearing between groups.
    """
    rows, group, run = groups
    for place in range(len(columns)):
        column = columns[place]
        own, losers = codes[column], 0
        for code in range(sizes[column]):
            votes[code, 0] = votes[code, 1] = 0
        for member in range(len(rows)):
            code = own[rows[member]]
            run_zero, group_zero = np.intp(run[member]) << 32, np.intp(group[member]) << 32
            count, most = max(votes[code, 0], run_zero) + 1, max(votes[code, 1], group_zero)
            votes[code, 0], votes[code, 1] = count, max(most, count - run_zero + group_zero)
            # A row that does not raise its bin's majority is outvoted.
            losers += int(count - run_zero <= most - group_zero)
        outvoted[column] = losers


@kernel
def _split(groups: Groups, codes: NDArray[Any], order: Ints, finer: Groups) -> int:
    """Split the groups by their rows' codes, given a stable order of those. Count the rows left."""
    start = stop = run = 0
    for place in range(len(order)):
        member, before = order[place], order[max(place - 1, 0)]
        if (codes[member] != codes[before]) | (groups.group[member] != groups.group[before]):
            if run == start:  # the group that ends here has one class, so it is overwritten
                stop = start
            start = run = stop
        elif groups.run[member] != groups.run[before]:
            run = stop
        finer.rows[stop], finer.group[stop], finer.run[stop] = groups.rows[member], start, run
        stop += 1
    return start if run == start else stop
