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

_CACHED_SUBSETS = 8  # a search nearly always extends one of the subsets that it saw last


class Groups(NamedTuple):
    """The rows, grouped by their bins in a subset of the columns, and by class within a group.

    A row is *outvoted* if it is not of its group's most frequent class. Groups of a single class
    are left out: however they are split, none of their rows is outvoted.
    """

    rows: UInt32
    group: UInt32  # for each of those rows, a number that rises with the group
    run: UInt32  # likewise for the run: the rows of one class within a group


class Consistency:
    """The consistency of a subset of columns, as an `ExtensionScores` function.

    Rows are grouped by their bins in those columns. The consistency is the share of the rows that
    have the most frequent class of their group.
    """

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        labels = bins.codes[-1].astype(np.uint32)
        rows = np.arange(len(labels), dtype=np.uint32)
        self._one_group = Groups(rows, np.zeros_like(rows), labels)
        self._recent: dict[Subset, Groups] = {}

    def __call__(self, subset: Subset, columns: Ints) -> Float64:
        """Return the consistency of `subset` extended by each one of `columns` in turn."""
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
        """Return the groups of a subset, by splitting those of its longest cached prefix."""
        prefix_length = len(subset)
        while prefix_length and subset[:prefix_length] not in self._recent:
            prefix_length -= 1
        groups = self._recent.pop(subset[:prefix_length], self._one_group)
        self._recent[subset[:prefix_length]] = groups  # now the most recent
        for column in subset[prefix_length:]:
            codes = self.bins.codes[column].take(groups.rows)
            finer = np.empty((3, len(codes)), dtype=np.uint32)
            n_mixed = _split_groups(groups, codes, codes.argsort(kind="stable"), Groups(*finer))
            groups = Groups(*finer[:, :n_mixed])
        self._recent[subset] = groups
        self._recent = dict(list(self._recent.items())[-_CACHED_SUBSETS:])
        return groups


@estimator
class ConsistencyFilter(BinnedFilter):
    """Keep a small set of columns such that rows that agree on them mostly share their class.

    It runs a best-first search, and ties go to the earlier column. A further column never lowers
    the score, so with many rows it may keep every column that is discretised into more than one
    bin. Takes about O(rows * columns * (log(rows) + columns kept)) time. `fit` stores the score in
    `subset_score_`.

    Args:
        patience: The search ends after this many consecutive expansions without a gain.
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
    """Set `outvoted[column]` to the outvoted rows once that column splits the groups.

    `votes` is scratch space with two counts for each bin: the rows of the current class, and the
    most rows of any class of the current group. A count starts from its run's or group's number
    times 2^32, so a stale count is always lower and nothing needs clearing between groups.
    """
    rows, group, run = groups
    for index in range(len(columns)):
        column = columns[index]
        column_codes, n_outvoted = codes[column], 0
        for code in range(sizes[column]):
            votes[code, 0] = votes[code, 1] = 0
        for member in range(len(rows)):
            code = column_codes[rows[member]]
            run_zero, group_zero = np.intp(run[member]) << 32, np.intp(group[member]) << 32
            count, majority = max(votes[code, 0], run_zero) + 1, max(votes[code, 1], group_zero)
            votes[code, 0], votes[code, 1] = count, max(majority, count - run_zero + group_zero)
            # A row that does not raise its bin's majority is outvoted.
            n_outvoted += int(count - run_zero <= majority - group_zero)
        outvoted[column] = n_outvoted


@kernel
def _split_groups(groups: Groups, codes: NDArray[Any], order: Ints, finer: Groups) -> int:
    """Split the groups by their rows' `codes` into `finer`, and return its number of rows.

    `order` is a stable argsort of the codes. New groups of a single class are dropped.
    """
    start = stop = run = 0
    for index in range(len(order)):
        member, before = order[index], order[max(index - 1, 0)]
        if (codes[member] != codes[before]) | (groups.group[member] != groups.group[before]):
            if run == start:  # the group that ends here has one class, so it is overwritten
                stop = start
            start = run = stop
        elif groups.run[member] != groups.run[before]:
            run = stop
        finer.rows[stop], finer.group[stop], finer.run[stop] = groups.rows[member], start, run
        stop += 1
    return start if run == start else stop
