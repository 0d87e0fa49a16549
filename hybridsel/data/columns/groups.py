"""The groups of rows that stay on one side of every split, made from ids and from copies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hybridsel._core.arrays import Float64, Ints, Target
from hybridsel._core.phrases import counted
from hybridsel.data.columns.identifiers import MAX_CODES
from hybridsel.data.columns.reader import ColumnReader
from hybridsel.data.columns.splitting_columns import number_groups
from hybridsel.data.dataset import Column, Dataset
from hybridsel.sampling.duplicates import default_groups
from hybridsel.task import Task

_MAX_GROUP_SHARE = 1 / 5  # joining may not make a group larger than one of five folds
_NESTING_EXCEPTIONS = 0.1  # the share of an inner id's repeats that may lie in another outer id
_TIME_CUTS = np.arange(1, 6) / 6  # the quantiles at which five folds in time begin


def outermost_first(reader: ColumnReader, ids: Sequence[int], time: Float64 | None) -> list[int]:
    """Return the ids, which come in order of priority, with the one that gives the groups first.

    That is the outermost id in which the first one nests. A visit nests in a patient, so keeping
    the patients together keeps the visits together too. An outer id is passed over if it would
    prevent a split by `time`.
    """
    if len(ids) < 2:
        return list(ids)
    codes = {index: reader.text(index).codes for index in ids}
    candidates = [index for index in ids if _can_split_in_time(codes[index], time)]
    main = ids[0]
    while outer_ids := [index for index in candidates if _nests(codes[main], codes[index])]:
        main = outer_ids[0]
        candidates.remove(main)
    return [main, *(index for index in ids if index != main)]


def _can_split_in_time(groups: Ints, time: Float64 | None) -> bool:
    """Return whether most rows before each cut in time belong to groups that end before it.

    A negative number marks a row with no group.
    """
    if time is None:
        return True
    for cut in np.quantile(time, _TIME_CUTS):
        later_groups = groups[(time > cut) & (groups >= 0)]
        if np.isin(groups[time <= cut], later_groups).mean() > 1 / 2:
            return False
    return True


def _nests(inner: Ints, outer: Ints) -> bool:
    """Return whether `outer` is coarser, and rows with one `inner` code nearly always share it."""
    filled = (inner >= 0) & (outer >= 0)
    inner, outer = inner[filled], outer[filled]
    n_inner, n_outer = len(np.unique(inner)), len(np.unique(outer))
    if n_outer >= n_inner:
        return False
    n_pairs = len(np.unique(inner.astype(np.int64) * (outer.max() + 1) + outer))
    return n_pairs - n_inner <= _NESTING_EXCEPTIONS * (len(inner) - n_inner)


def read_groups(
    dataset: Dataset, ids: Mapping[str, Sequence[pa.Array]], reader: ColumnReader, are_named: bool
) -> Ints:
    """Return a group number for each row, and add notes on what could not be kept together.

    The first id gives the groups. Groups that share another id, or a copy of a row, are joined,
    unless that would chain too many rows into one group. Another id is also split if its rows are
    spread over the data set's `time`.

    Args:
        ids: The cells of each id column, from the training file and then from any test file.
        are_named: Whether the user named the groups, which are then never divided.
    """
    main, *others = ids
    groups, notes = number_groups(ids[main], reader), reader.notes
    _note_shared_groups(dataset, groups, notes)
    for name in others:
        joined = _merge_groups(groups, number_groups(ids[name], replace(reader, notes=[])))
        if joined is None:
            notes.append(
                f"The id {name!r} cuts across the groups of {main!r}, so its rows are split "
                "between training and test. It is not used as an input. To test on new values of "
                f"{name!r}, name it as `groups`."
            )
        elif joined is not groups and not _can_split_in_time(joined, dataset.time):
            notes.append(
                f"The id {name!r} recurs over time, so its rows are split between training and "
                "test. It is not used as an input."
            )
        else:
            groups = joined
            notes.append(
                f"The id {name!r} is not used as an input, and rows that share it also stay "
                "together in every split."
            )

    copies = default_groups(dataset.X, dataset.y)
    if (joined := _merge_groups(groups, copies)) is not None:
        groups = joined
    else:
        group_of_first_copy = _group_of_first_linked_row(groups, copies)
        crossing = counted(int((group_of_first_copy != groups).sum()), "row")
        if are_named:
            outcome = (
                "Those copies can be split between training and test, which can inflate the scores."
            )
        else:
            groups = np.unique(group_of_first_copy, return_inverse=True)[1]
            outcome = (
                "Copies stay together in every split, so those rows are separated from their "
                f"{main!r}."
            )
        notes.append(
            f"The table has {crossing} with a copy that has a different {main!r}. {outcome}"
        )

    if not are_named:
        notes.append(
            f"The id {main!r} repeats, so it is taken as `groups`: rows that share it stay "
            "together in every split, and it is not used as an input. List it under `categorical` "
            "to use it as an input, or set `groups` (--groups) to none to split row by row."
        )
    return groups


def ungroup_copies(dataset: Dataset, notes: list[str]) -> Dataset:
    """Return the data set as `groups: none` asks for it, with no rows that stay together.

    Copies would stay together by default, so in a table that has any, each row becomes a group.
    """
    n_rows = len(dataset.y)
    n_copies = n_rows - len(np.unique(default_groups(dataset.X, dataset.y)))
    if not n_copies:
        return dataset
    notes.append(
        "With `groups` set to none, identical rows can be split between training and test. That "
        f"inflates the scores if the {counted(n_copies, 'duplicate')} came from copying."
    )
    return replace(dataset, groups=np.arange(n_rows))


def _merge_groups(groups: Ints, links: Ints) -> Ints | None:
    """Merge the groups whose rows have the same value in `links`, and return each row's group.

    The result is None if a merged group would be too large.
    """
    linked = _group_of_first_linked_row(groups, links)
    if np.array_equal(linked, groups):
        return groups
    from scipy.sparse import coo_array, csgraph  # reading a table seldom needs SciPy

    graph = coo_array((np.ones(len(groups)), (groups, linked)), (groups.max() + 1,) * 2)
    joined = csgraph.connected_components(graph, directed=False)[1][groups].astype(np.intp)
    limit = max(_MAX_GROUP_SHARE * len(groups), np.bincount(groups).max())
    return joined if np.bincount(joined).max() <= limit else None


def _group_of_first_linked_row(groups: Ints, links: Ints) -> Ints:
    """Return, for each row, the group of the first row that has the same link."""
    _, first_rows, positions = np.unique(links, return_index=True, return_inverse=True)
    return groups[first_rows[positions]]


def note_possible_groups(
    X: Float64, y: Target, task: Task, columns: Sequence[Column], notes: list[str]
) -> None:
    """Add a note for each column with many levels, each of which has only one value of the target.

    Such a column may be an id that leaks the target, or a true rule.
    """
    target_codes = np.unique(y, return_inverse=True)[1]
    what = "class" if len(task.classes) else "value of the target"
    for codes, column in zip(X.T, columns, strict=True):
        if column.levels is None or len(column.levels) <= MAX_CODES:
            continue
        filled = ~np.isnan(codes)
        pairs = np.unique(codes[filled] + len(column.levels) * target_codes[filled])
        if len(pairs) == len(column.levels):
            notes.append(
                f"Each of the {len(pairs):,} values of {column.name!r} occurs with only one "
                f"{what}. If the column is an id, name it as `groups`, or the scores will be "
                "inflated."
            )


def _note_shared_groups(dataset: Dataset, groups: Ints, notes: list[str]) -> None:
    """Add a note if a split that came with the data has a group on both of its sides."""
    shared = sum(int(np.isin(groups[s.test], groups[s.train]).sum()) for s in dataset.splits)
    if shared:
        notes.append(
            f"The {dataset.split_source} has {counted(shared, 'test row')} whose "
            f"{dataset.groups_column!r} is among the training rows too, which can inflate the "
            "scores."
        )
