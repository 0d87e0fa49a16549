"""A sample of the rows, in which each column is binned into one byte for each cell."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._core.threads import blocks, parallel_map
from hybridsel._numba.jit import kernel
from hybridsel.preprocessing.target_statistics import StatisticLearner
from hybridsel.preprocessing.targets import Targets, targets_of
from hybridsel.sampling.draws import rows_by_stratum, subsample_positions
from hybridsel.sampling.rows import Rows
from hybridsel.task import Regression

Bytes = NDArray[np.uint8]
BINS, GAP = 64, 0
FEW_ROWS = 4000

_MAX_CELLS, _MIN_ROWS = 1 << 23, 2048
_MAX_CLASS_CELLS = 1 << 24  # rows x classes
_FIRST_BIN = 4  # the lowest bin of a known value, so that coarser bins still set gaps apart
_FEW_LEVELS, _ROWS_PER_LEVEL = 12, 400
_BLOCK_CELLS = 1 << 16


class BinnedRows(NamedTuple):
    """A binned sample. Numbers are binned in their order, and levels by the classes they favour."""

    bins: Bytes  # columns x rows
    rows: Rows  # the sample, in which rare classes are commoner than in the table
    class_weights: Float64  # the weights that restore the shares of the classes in the table
    fitted_orders: Ints  # for each column, the levels that were ordered by these rows' labels
    targets: Targets

    @classmethod
    def of(cls, table: Rows, max_rows: int, rng: np.random.Generator) -> Self:
        """Draw and bin up to `max_rows` rows, or fewer if the columns or classes are many."""
        columns, classes = table.X.shape[1], table.task.n_outputs
        max_rows = min(max_rows, max_binned_rows(table))
        # A column of many levels is worth more with more rows, so its statistic sees more.
        max_seen = 5 * max_rows if table.categorical.any() else max_rows
        larger = table.take(class_balanced_draw(class_numbers(table), max_seen, rng))
        drawn = class_balanced_draw(class_numbers(larger), max_rows, rng)
        rows, learner = larger.take(drawn), StatisticLearner.of(larger, rng)
        bins, orders = np.empty((columns, len(rows)), np.uint8), np.zeros(columns, np.intp)

        def fill(span: tuple[int, int]) -> None:
            start, stop = span
            values = np.array(rows.X[:, start:stop].T, dtype=np.float64, order="C")
            for at in np.flatnonzero(table.categorical[start:stop]):
                found, orders[start + at] = level_values(larger.X[:, start + at], learner)
                values[at] = found[drawn]
            _bin(values, values.argsort(axis=1), bins[start:stop])

        parallel_map(fill, blocks(columns, max(1, _BLOCK_CELLS // len(rows))))
        before, after = (np.bincount(class_numbers(r), minlength=classes) for r in (table, rows))
        return cls(
            bins, rows, np.maximum(before, 1) / np.maximum(after, 1), orders, targets_of(rows)
        )

    @property
    def is_numeric(self) -> bool:
        """True if the target is a number. `targets` then has its standardised values."""
        return isinstance(self.rows.task, Regression)

    @property
    def strata(self) -> Targets:
        """The targets as classes. A number is replaced by its quantile bin."""
        return targets_of(self.rows.as_classes()) if self.is_numeric else self.targets

    def hiding(self, features: Ints) -> Self:
        """Return the sample with these features constant, so that no ranking lists them."""
        bins = self.bins.copy()
        bins[features] = GAP
        return self._replace(bins=bins)

    @property
    def varies(self) -> Mask:
        """A mask of the features that have more than one bin."""
        return np.asarray(self.bins.min(axis=1) < self.bins.max(axis=1))

    def normal_scores(self, columns: Ints) -> Float32:
        """Return columns x rows of standardised normal quantiles. A gap gets the median."""
        weights = self.targets.weights
        weights = weights / weights.sum()
        scores = np.empty((len(columns), len(self.rows)), dtype=np.float32)

        def fill(span: tuple[int, int]) -> None:
            bins = self.bins[columns[slice(*span)]]
            cells = bins + BINS * np.arange(len(bins))[:, None]  # each column has its own bins
            counts = np.bincount(cells.ravel(), minlength=BINS * len(bins)).reshape(-1, BINS)
            counts[:, GAP] = 0
            found = normal_quantiles(counts).astype(np.float32).take(cells)
            found -= (found @ weights)[:, None]
            scores[slice(*span)] = found / np.sqrt(np.square(found) @ weights + 1e-9)[:, None]

        parallel_map(fill, blocks(len(columns), max(1, _BLOCK_CELLS // len(self.rows))))
        return scores


def max_binned_rows(table: Rows) -> int:
    """Return the most rows of this table that a sample may have, which bounds its memory."""
    affordable = min(_MAX_CELLS // table.X.shape[1], _MAX_CLASS_CELLS // table.task.n_outputs)
    return max(_MIN_ROWS, affordable)


def effective_rows(weights: Float32) -> float:
    """Return Kish's effective sample size for these weights."""
    return float(weights.sum(dtype=np.float64) ** 2 / np.square(weights, dtype=np.float64).sum())


def normal_quantiles(counts: Ints) -> Float64:
    """Return the middle of each bin on a normal scale, from the counts along the last axis."""
    totals = counts.sum(axis=-1, keepdims=True).clip(1)
    places = (counts.cumsum(axis=-1) - counts / 2) / totals
    return np.asarray(ndtri(places, out=np.zeros(places.shape), where=counts > 0))


def class_numbers(rows: Rows) -> Ints:
    """Return each row's class. The rows of a numeric target all count as one class."""
    return rows.y if len(rows.task.classes) else np.zeros(len(rows), np.intp)


def class_balanced_draw(labels: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Draw up to `most` rows: all of the small classes, and equally many of each large one."""
    if len(labels) <= most:
        return np.arange(len(labels))
    drawn, pending = [], sorted(rows_by_stratum(labels), key=len, reverse=True)
    while pending:
        quota, own = max(1, most // len(pending)), pending.pop()
        drawn.append(own[subsample_positions(len(own), quota, rng)])
        most -= len(drawn[-1])
    return np.sort(np.concatenate(drawn))


def level_values(cells: Float64, learner: StatisticLearner) -> tuple[Float64, int]:
    """Return a target statistic for each cell of a category, and a count of levels.

    The statistics of many levels are computed out of fold, and the count is then 0.
    """
    statistic = learner.of_levels(cells[:, None], [0])
    levels = len(statistic.table.keys)
    is_few = levels <= min(BINS, max(_FEW_LEVELS, len(cells) // _ROWS_PER_LEVEL))
    if not is_few:
        return _main_direction(statistic.out_of_fold), 0
    return _main_direction(statistic.table.look_up(cells[:, None])), levels


def _main_direction(shifts: Float32) -> Float64:
    """Project the shifts of the classes on their first principal component."""
    direction = np.linalg.eigh((shifts.T @ shifts).astype(np.float64))[1][:, -1]
    return np.asarray((shifts * direction).sum(axis=1) * np.sign(direction.sum() + 1e-9))


@kernel
def _bin(values: Float64, orders: Ints, bins: Bytes) -> None:
    """Bin by the mean of the quantiles of rows and of distinct values, so a tail gets own bins."""
    for column in range(len(values)):
        cells, order = values[column], orders[column]
        known, distinct = 0, 0
        while known < len(order) and not np.isnan(cells[order[known]]):
            distinct += known == 0 or cells[order[known]] != cells[order[known - 1]]
            known += 1
        for at in range(known, len(order)):
            bins[column, order[at]] = GAP
        seen, current = 0, 0
        for at in range(known):
            if at == 0 or cells[order[at]] != cells[order[at - 1]]:
                place = (seen + 0.5) / distinct
                if distinct > BINS - _FIRST_BIN:
                    place = (place + at / known) / 2
                current = _FIRST_BIN + int(place * (BINS - _FIRST_BIN))
                seen += 1
            bins[column, order[at]] = current
