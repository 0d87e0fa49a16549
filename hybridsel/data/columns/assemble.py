"""From a RawTable and the user's options to a Dataset."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.phrases import counted, listed
from hybridsel.data.columns.as_trained import find_columns, read_as_trained
from hybridsel.data.columns.features import read_features
from hybridsel.data.columns.identifiers import MOST_CODES
from hybridsel.data.columns.reader import ColumnReader
from hybridsel.data.columns.roles import find_roles
from hybridsel.data.columns.spellings import match_levels
from hybridsel.data.columns.splitting_columns import (
    check_time,
    number_groups,
    read_folds,
    read_time,
    read_weights,
)
from hybridsel.data.columns.target import class_type, labelled_rows, read_classes
from hybridsel.data.dataset import Column, Dataset, GivenSplit
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.raw import RawTable, as_text
from hybridsel.preprocessing.duplicates import join_copies

# Opens the test file, given the names of the training file's columns.
TestOpener = Callable[[Sequence[str]], AbstractContextManager[ColumnReader]]


def assemble(
    name: str,
    table: RawTable,
    options: SourceOptions,
    origin: Mapping[str, str],
    open_test: TestOpener | None = None,
) -> Dataset:
    reader = ColumnReader.of(table, options)
    roles = find_roles(table, options)
    reader = labelled_rows(reader, roles.target)
    y, classes = read_classes(reader, roles.target, roles.target in roles.categorical)
    time = None if roles.time is None else read_time(reader, roles.time)
    X, columns, found_groups = read_features(reader, roles)
    groups = roles.groups if found_groups is None else found_groups
    if groups is None and roles.finds_groups:
        _note_possible_groups(X, y, columns, reader.notes)

    def name_of(index: int | None) -> str | None:
        return None if index is None else table.names[index]

    kept = set(map(name_of, roles.keep))
    dataset = Dataset(
        name=name,
        X=X,
        y=y,
        columns=columns,
        target=table.names[roles.target],
        classes=classes,
        source_rows=reader.rows,
        origin=origin,
        weights=None if roles.weights is None else read_weights(reader, roles.weights),
        time=None if time is None else time.values,
        keep=tuple(position for position, column in enumerate(columns) if column.name in kept),
        groups_column=name_of(groups),
        weights_column=name_of(roles.weights),
        time_column=name_of(roles.time),
        folds_column=name_of(roles.folds),
        class_type=class_type(table, roles.target, classes),
    )
    group_cells = [] if groups is None else [as_text(reader.cells(groups))]
    if roles.folds is not None:
        splits = read_folds(reader, roles.folds)
        dataset = replace(dataset, splits=splits, split_source="folds column")
    if open_test:
        with open_test(table.names) as test:
            test = labelled_rows(test, find_columns(test.table, [dataset.target])[0])
            dataset = _with_test_rows(dataset, test, time.column if time else None)
            if dataset.groups_column:
                group_cells.append(_group_cells(test, dataset.groups_column))
        reader.notes.extend(f"In the test file: {note}" for note in test.notes)
    if group_cells:
        numbers = number_groups(group_cells, reader)
        _note_shared_groups(dataset, numbers, reader.notes)
        if found_groups is not None:
            numbers = join_copies(dataset.X, numbers)
            reader.notes.append(
                f"The id {dataset.groups_column!r} repeats, so it is taken as `groups` and is no "
                "feature. `categorical` makes it a feature, and `groups: none` splits plainly."
            )
        dataset = replace(dataset, groups=numbers)
    return replace(dataset, notes=tuple(reader.notes))


def _with_test_rows(dataset: Dataset, test: ColumnReader, time_column: Column | None) -> Dataset:
    n_train, n_test = len(dataset.y), len(test.rows)
    weights, time = dataset.weights, dataset.time
    if weights is not None:
        index = test.table.match(str(dataset.weights_column))
        test_weights = np.ones(n_test) if index is None else read_weights(test, index)
        weights = np.append(weights, test_weights)
    if time is not None and time_column:
        time = np.append(time, _later_times(test, time_column, time.max()))
    split = GivenSplit(repeat=0, fold=0, train=np.arange(n_train), test=n_train + np.arange(n_test))
    return replace(
        dataset,
        X=np.vstack([dataset.X, read_as_trained(test, dataset.columns)]),
        y=np.append(dataset.y, _test_classes(dataset, test)),
        source_rows=np.append(dataset.source_rows, np.full(n_test, -1)),
        weights=weights,
        time=time,
        splits=(split,),
        split_source="test file",
    )


def _test_classes(dataset: Dataset, test: ColumnReader) -> Ints:
    (index,) = find_columns(test.table, [dataset.target])
    cells = test.text(index, dataset.classes)
    y = cells.spread(match_levels(cells, dataset.classes), gap=-1)
    known = listed([repr(label) for label in dataset.classes])
    test.refuse(index, y < 0, f"which is not among the training file's classes: {known}")
    return y


def _later_times(test: ColumnReader, column: Column, latest: float) -> Float64:
    (index,) = find_columns(test.table, [column.name])
    times = read_as_trained(test, [column])[:, 0]
    check_time(test, index, times)
    test.refuse(index, times <= latest, "but `time` needs test rows later than every training row")
    return times


def _group_cells(test: ColumnReader, name: str) -> pa.Array:
    index = test.table.match(name)
    return as_text(pa.nulls(len(test.rows)) if index is None else test.cells(index))


def _note_possible_groups(X: Float64, y: Ints, columns: Sequence[Column], notes: list[str]) -> None:
    """Many levels with one class each may be patients under any name, or a true rule."""
    for codes, column in zip(X.T, columns, strict=True):
        if column.levels is None or len(column.levels) <= MOST_CODES:
            continue
        filled = ~np.isnan(codes)
        pairs = np.unique(codes[filled] + len(column.levels) * y[filled])  # of a level and a class
        if len(pairs) == len(column.levels):
            notes.append(
                f"Each of the {len(pairs):,} values of {column.name!r} has one class. If it is an "
                "id, name it as `groups`, or the scores will be too good."
            )


def _note_shared_groups(dataset: Dataset, groups: Ints, notes: list[str]) -> None:
    shared = sum(int(np.isin(groups[s.test], groups[s.train]).sum()) for s in dataset.splits)
    if shared:
        notes.append(
            f"The {dataset.split_source} has {counted(shared, 'test row')} whose "
            f"{dataset.groups_column!r} is among the training rows too, which can flatter a score."
        )
