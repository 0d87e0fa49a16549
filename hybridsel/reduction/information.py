"""Entropy, mutual information and symmetrical uncertainty (SU) of binned columns, in bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsel._jit import kernel
from hybridsel._threads import blocks, parallel_map
from hybridsel._typing import Doubles, Ints
from hybridsel.reduction.discretisation import Bins
from hybridsel.reduction.tallies import Naturals

DECIMALS = 12  # scores are rounded, so that noise in the last bits decides no tie

_BLOCK_CELLS = 1 << 20


def column_blocks(columns: Ints, n_rows: int) -> list[Ints]:
    """Cut a pass over some columns into tasks that are worth a thread."""
    size = max(1, _BLOCK_CELLS // max(1, n_rows))
    return [columns[start:stop] for start, stop in blocks(len(columns), size)]


class Information:
    """Measures between one column and several. Nothing is computed for pairs that nobody asks."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self.columns = np.arange(len(bins.cuts))
        self.target = len(self.columns)
        self.n_rows = bins.codes.shape[1]
        blank = np.zeros_like(bins.codes[0])
        self.entropies = self._joint_entropies(blank, 1, np.arange(self.target + 1))
        self.relevance = self.uncertainty(self.target, self.columns)

    def mutual(self, pivot: int, columns: Ints) -> Doubles:
        """The mutual information of the pivot with each of the columns."""
        codes, sizes = self.bins.codes, self.bins.sizes
        varied = (sizes[columns] > 1) & (sizes[pivot] > 1)
        joint = self._joint_entropies(codes[pivot], sizes[pivot], columns[varied])
        shared = np.zeros(len(columns))
        shared[varied] = self.entropies[pivot] + self.entropies[columns[varied]] - joint
        return shared

    def uncertainty(self, pivot: int, columns: Ints) -> Doubles:
        """The SU of the pivot with each of the columns."""
        total = np.maximum(self.entropies[pivot] + self.entropies[columns], 1e-300)
        return np.abs(2 * self.mutual(pivot, columns) / total).round(DECIMALS)

    def _joint_entropies(self, pivot: NDArray[Any], n_bins: int, columns: Ints) -> Doubles:
        codes, sizes, terms = self.bins.codes, self.bins.sizes, self.bins.terms
        sums = np.empty(len(sizes), dtype=np.intp)
        # With many levels a table of counts would be nearly empty, and could be rows x rows.
        sparse = sizes[columns] * n_bins > max(4 * self.n_rows, 1 << 14)

        def count(block: Ints) -> None:
            table = np.empty(4 * n_bins * sizes[block].max(), dtype=np.uint32)
            _sum_terms(codes, sizes, pivot, n_bins, block, terms, table, sums)

        def sort(column: int) -> None:
            pairs = codes[column].astype(np.intp) * n_bins + pivot
            sums[column] = terms[np.unique(pairs, return_counts=True)[1]].sum()

        parallel_map(count, column_blocks(columns[~sparse], self.n_rows))
        if sparse.any():
            parallel_map(sort, columns[sparse])
        return (terms[self.n_rows] - sums[columns]) / (self.n_rows * (terms[2] / 2))


@kernel
def _sum_terms(
    codes: NDArray[Any],
    sizes: Ints,
    pivot: NDArray[Any],
    n_bins: int,
    columns: Ints,
    terms: Ints,
    table: Naturals,
    sums: Ints,
) -> None:
    """Count each pair of bins. Rows take turns at four counters, so none waits for the last."""
    n_rows, stride = len(pivot), np.uintp(4 * n_bins)
    for place in range(len(columns)):
        column = columns[place]
        own, n_cells = codes[column], sizes[column] * n_bins
        for counter in range(4 * n_cells):
            table[counter] = 0
        for four in range(n_rows // 4):
            for turn in range(4):
                row = np.uintp(4 * four + turn)
                table[own[row] * stride + pivot[row] * np.uintp(4) + np.uintp(turn)] += 1
        for last in range(n_rows - n_rows % 4, n_rows):
            table[own[last] * stride + pivot[last] * np.uintp(4)] += 1
        total = 0
        for cell in range(0, 4 * n_cells, 4):
            total += terms[table[cell] + table[cell + 1] + table[cell + 2] + table[cell + 3]]
        sums[column] = total
