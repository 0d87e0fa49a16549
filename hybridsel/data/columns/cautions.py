"""Signs that held-out scores will be too good: a leaked target, and rows in the order of time."""

import math
from dataclasses import replace

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.phrases import listed
from hybridsel.data.dataset import Dataset
from hybridsel.sampling.draws import rows_by_stratum
from hybridsel.sampling.duplicates import default_groups

_MIN_ROWS = 50
_MAX_CHANCE = 1e-3  # that some column sorts the classes of the sample by luck
_MAX_ROWS, _MAX_CELLS = 2000, 1 << 18  # of the sample in which leaks are sought
# A column leaks if its neighbouring values differ in class at most this share as often as random
# rows do. With two even classes, that is a column which is right about 97.5 % of the time.
_MAX_DISAGREEMENT = 0.1
# For a numeric target, the share of the variance of its ranks that a leak leaves at most. One
# honest column can explain 90 %, as a diamond's weight does of its price.
_MAX_UNEXPLAINED = 0.02
_MIN_SORTED_SHARE = 0.99  # of the steps from one row to the next
_MIN_DATES = 3


def with_cautions(dataset: Dataset) -> Dataset:
    """Return the data set with its `leaks` and `ordered_by` set, and with a note for each."""
    leaks, ordered_by, notes = _find_leaks(dataset), _ordering_date(dataset), []
    if leaks:
        names = listed([repr(dataset.columns[position].name) for position in leaks])
        notes.append(
            f"The target can be predicted almost perfectly from {names} alone, which may be a "
            "leak. If it is not available when you predict, leave it out with `drop` (--drop)."
        )
    if ordered_by:
        notes.append(
            f"The rows are sorted by {ordered_by!r}. To test on later rows than you train on, name "
            "that column as `time` (--time)."
        )
    return replace(dataset, leaks=leaks, ordered_by=ordered_by, notes=(*notes, *dataset.notes))


def _find_leaks(dataset: Dataset) -> tuple[int, ...]:
    """Return the columns by which sorting the rows nearly sorts their targets.

    That works for numbers, categories and gaps alike, and it scores no row by itself.
    """
    rows = _balanced_sample(dataset)
    sizes = np.unique(dataset.strata[rows], return_counts=True)[1]
    # The log of how many orders the strata can have, for each one in which they are sorted.
    orders = math.lgamma(len(rows) + 1) - sum(
        math.lgamma(size + 1) for size in [*sizes, len(sizes)]
    )
    if len(dataset.y) < _MIN_ROWS or math.log(len(dataset.columns) / _MAX_CHANCE) > orders:
        return ()
    ranks = np.unique(dataset.y[rows], return_inverse=True)[1]
    in_order = ranks[np.argsort(dataset.X[rows].T, axis=1, kind="stable")]
    leaks = _sorts_classes(in_order, sizes) if dataset.classes else _sorts_values(in_order)
    return tuple(np.flatnonzero(leaks).tolist())


def _sorts_classes(in_order: Ints, sizes: Ints) -> Mask:
    """Return whether neighbours nearly always share their class, in each of these orders."""
    n_rows = in_order.shape[1]
    by_chance = 1 - np.square(sizes / n_rows).sum()
    # Even a copy of the target changes class once between each two classes.
    changes = (in_order[:, 1:] != in_order[:, :-1]).sum(axis=1) - (len(sizes) - 1)
    return changes / (n_rows - len(sizes)) <= _MAX_DISAGREEMENT * by_chance


def _sorts_values(in_order: Ints) -> Mask:
    """Return whether neighbours have nearly the same rank of the target, in each of these orders.

    Half of their mean squared difference is the variance that the column leaves (von Neumann).
    """
    unexplained = np.square(np.diff(in_order, axis=1)).mean(axis=1) / 2
    return unexplained <= _MAX_UNEXPLAINED * in_order[0].var()


def _balanced_sample(dataset: Dataset) -> Ints:
    """Return training rows in a random order, with rare classes whole and without near copies."""
    rng, training = np.random.default_rng(0), np.flatnonzero(dataset.source_rows >= 0)
    strata, n_strata = dataset.strata, dataset.strata.max() + 1
    most = np.clip(_MAX_CELLS // len(dataset.columns), 2 * _MIN_ROWS, _MAX_ROWS)
    quota = max(_MIN_ROWS // 2, most // n_strata)
    drawn = [rng.permutation(members)[:quota] for members in rows_by_stratum(strata[training])]
    rows = rng.permutation(training[np.concatenate(drawn)])
    # The rows of a group, or copies, are neighbours of one stratum in every column.
    if dataset.groups is None:
        units = default_groups(dataset.X[rows], dataset.y[rows])
    else:
        units = dataset.groups[rows]
    firsts = np.unique(units * n_strata + strata[rows], return_index=True)[1]
    return rows[np.sort(firsts)]


def _ordering_date(dataset: Dataset) -> str | None:
    """Return a date column that rises or falls down the table, unless the user chose the split."""
    if dataset.time is not None or dataset.splits:
        return None
    for position in np.flatnonzero(dataset.dates):
        days = dataset.X[:, position]
        steps = np.diff(days[~np.isnan(days)])
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if max(rises, falls) >= max(_MIN_DATES - 1, _MIN_SORTED_SHARE * (rises + falls)):
            return dataset.columns[position].name
    return None
