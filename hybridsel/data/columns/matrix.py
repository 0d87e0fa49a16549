"""The feature matrix, filled a column at a time."""

import numpy as np

from hybridsel._core.arrays import Float64

_PENDING_COLUMNS = 8  # they fill a cache line of each row, so writing them together is quicker


class ColumnWriter:
    """A matrix of up to `width` columns, with one bit pattern for zero and one for NaN.

    Equal tables then have equal hashes.
    """

    def __init__(self, n_rows: int, width: int) -> None:
        self._X, self._n_stored = np.empty((n_rows, width)), 0
        self._pending, self._n_pending = np.empty((min(width, _PENDING_COLUMNS), n_rows)), 0

    def append(self, values: Float64) -> None:
        column = np.add(values, 0.0, out=self._pending[self._n_pending])  # turns -0.0 into 0.0
        column[np.isnan(column)] = np.nan
        self._n_pending += 1
        if self._n_pending == len(self._pending):
            self._flush()

    def matrix(self) -> Float64:
        self._flush()
        return np.ascontiguousarray(self._X[:, : self._n_stored])

    def _flush(self) -> None:
        start, end = self._n_stored, self._n_stored + self._n_pending
        self._X[:, start:end] = self._pending[: self._n_pending].T
        self._n_stored, self._n_pending = end, 0
