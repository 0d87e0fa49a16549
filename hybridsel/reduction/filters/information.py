"""Entropy, mutual information and symmetrical uncertainty (SU) of binned columns, in bits."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints, Mask, UInt32
from hybridsel._core.threads import blocks, checkpoint, parallel_map
from hybridsel._numba.jit import kernel
from hybridsel.reduction.filters.discretisation import Bins, discretise
from hybridsel.reduction.filters.tallies import ColumnsByClass

DECIMALS = 12  # scores are rounded, so that noise in the last bits decides no tie

_BLOCK_CELLS = 1 << 20
_TURNS = 4  # counters for each pair of bins, which rows take in turn so that none has to wait
_SMALL_TABLE = 1 << 14  # pairs of bins that are counted in a table however few the rows


def map_columns(work: Callable[[Ints], None], columns: Ints, n_rows: int) -> None:
    """Make a pass over some columns, in parallel where that is worth a thread."""
    size = max(1, _BLOCK_CELLS // max(1, n_rows))
    if len(columns) <= size:
        checkpoint()
        work(columns)
    else:
        parallel_map(work, [columns[start:stop] for start, stop in blocks(len(columns), size)])


class Pivot(NamedTuple):
    """A column's rows outside its fullest bin. The totals give the counts inside that bin."""

    rows: UInt32
    cells: UInt32  # _TURNS * bin + the row's turn
    n_bins: int


class Information:
    """Measures between one column and several. Nothing is computed for pairs that nobody asks."""

    def __init__(self, table: ColumnsByClass, categorical: Mask) -> None:
        bins, self.cuts = discretise(table, categorical)
        self.table, self.bins = table, bins
        self.columns = np.arange(len(bins.constant))
        self.target = len(self.columns)  # the class, as a column of the bins
        self.n_rows = bins.codes.shape[1]
        self._widest = int(bins.sizes.max())
        # Entropies are in the units of `entropy_terms`, times the rows.
        own_terms = np.add.reduceat(bins.terms[bins.counts], bins.firsts)
        self._entropies = bins.terms[self.n_rows] - own_terms
        self._scratch = np.empty((2, self.n_rows), dtype=np.uint32)
        self.relevance = self.uncertainty(self.target, self.columns)

    def mutual(self, pivot: int, columns: Ints) -> Float64:
        """The mutual information of the pivot with each of the columns."""
        bit = self.bins.terms[2] / 2  # see entropy_terms
        return self._shared(pivot, columns) / (self.n_rows * bit)

    def uncertainty(self, pivot: int, columns: Ints) -> Float64:
        """The SU of the pivot with each of the columns."""
        total = self._entropies[columns] + max(self._entropies[pivot], 1)
        return (2 * self._shared(pivot, columns) / total).round(DECIMALS)

    def _shared(self, pivot: int, columns: Ints) -> Ints:
        """The mutual information, in the units of the entropies."""
        sizes, counts, firsts, terms, _, codes = self.bins
        n_bins = int(sizes[pivot])
        fullest = int(counts[firsts[pivot] :][:n_bins].argmax())
        rows, cells = self._scratch
        n_listed = _list_rows(codes[pivot], fullest, rows, cells)
        listed = Pivot(rows[:n_listed], cells[:n_listed], n_bins)
        pivot_terms = terms[self.n_rows] - self._entropies[pivot]
        sums = np.full(len(sizes), pivot_terms)  # right as it is for a column of one bin
        # With more levels a table of counts would be nearly empty, and could be rows x rows.
        widest = min(self._widest, max(4 * self.n_rows, _SMALL_TABLE) // n_bins)

        def count(block: Ints) -> None:
            tally = np.empty(_TURNS * n_bins * widest, dtype=np.uint32)
            _sum_terms(self.bins, listed, block, tally, sums)

        def sort(column: int) -> None:
            pairs = codes[column].astype(np.intp) * n_bins + codes[pivot]
            sums[column] = terms[np.unique(pairs, return_counts=True)[1]].sum()

        dense = columns[sizes[columns] > 1]
        if widest < self._widest:
            dense = dense[sizes[dense] <= widest]
            parallel_map(sort, columns[sizes[columns] > widest])
        map_columns(count, dense, n_listed)
        return np.maximum(self._entropies[columns] + sums[columns] - pivot_terms, 0)


@kernel
def _list_rows(codes: NDArray[Any], skipped: int, rows: UInt32, cells: UInt32) -> int:
    length = 0
    for row in range(len(codes)):
        place = np.uintp(length)  # a skipped row is overwritten by the next, which needs no branch
        rows[place], cells[place] = row, _TURNS * int(codes[row]) + length % _TURNS
        length += int(codes[row] != skipped)
    return length


@kernel
def _sum_terms(bins: Bins, pivot: Pivot, columns: Ints, tally: UInt32, sums: Ints) -> None:
    """Count the rows in each pair of bins, and add up the terms of their joint entropy."""
    sizes, counts, firsts, terms, _, codes = bins
    rows, cells, n_bins = pivot
    for place in range(len(columns)):
        column = columns[place]
        own, stride, total = codes[column], np.uintp(_TURNS * n_bins), 0
        for counter in range(_TURNS * n_bins * sizes[column]):
            tally[counter] = 0
        for member in range(len(rows)):
            tally[own[rows[member]] * stride + cells[member]] += 1
        for code in range(sizes[column]):
            line, rest = tally[_TURNS * n_bins * code :], counts[firsts[column] + code]
            for other in range(n_bins):
                count = 0
                for turn in range(_TURNS):
                    count += int(line[_TURNS * other + turn])
                total, rest = total + terms[count], rest - np.intp(count)
            total += terms[rest]
        sums[column] = total
