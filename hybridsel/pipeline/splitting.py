"""Preparing a data set for splitting: its rows, its splitter, and checks that they suit."""

from typing import Any

import numpy as np
import pandas as pd

from hybridsel._core.arrays import Ints
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError, suggest
from hybridsel.evaluation.splitters import IN_TIME, GivenSplits, Split, Splitter
from hybridsel.sampling.duplicates import equal_rows
from hybridsel.sampling.rows import Rows, column_kinds

_MANY_COPIES = 0.1  # the share of the rows from which copies get a note


def rows_of(dataset: Dataset, positive: object = None) -> tuple[Rows, list[str]]:
    """Bundle all rows of a data set, and return them with notes on how they will be split.

    `positive` is the user's label for the class that AUC and F1 are about.
    """
    groups, notes = dataset.groups, []
    if groups is None:
        groups, by_chance = equal_rows(dataset.X, dataset.y)
        if by_chance:
            groups = np.arange(len(groups))
            notes = [
                "The columns allow few combinations of values, so rows repeat by chance. Identical "
                "rows are therefore split like any others."
            ]
        elif (n_copies := len(groups) - groups.max() - 1) >= _MANY_COPIES * len(groups):
            notes = [
                f"{n_copies:,} of the {len(groups):,} rows are copies of another row, and stay "
                "with it in every split. If they are separate observations, set `groups` "
                "(--groups) to none."
            ]
    positive_number = None if positive is None else _class_number(dataset, positive)
    rows = Rows(
        dataset.X,
        dataset.y,
        dataset.task.with_positive(dataset.y, positive_number),
        groups,
        column_kinds(dataset.categorical, dataset.dates),
        dataset.weights,
        dataset.time,
        dataset.soft_labels,
        ids=np.arange(len(groups)),
        names=tuple(column.name for column in dataset.columns),
    )
    return rows, notes


def splitter_for(dataset: Dataset, kind: type[Splitter], settings: dict[str, Any]) -> Splitter:
    """Return the splitter for a data set, from the config's kind of splitter and its settings.

    A data set's own splits replace that splitter, and a `time` column turns it into its counterpart
    that tests on later rows.
    """
    if not (dataset.splits or dataset.time is not None):
        return kind(**settings)
    if kind not in IN_TIME:
        raise InputError(f"{dataset.name} has its own test rows, which this protocol would ignore.")
    if not dataset.splits:
        return IN_TIME[kind](**settings)
    splits = {(each.repeat, each.fold): Split(each.train, each.test) for each in dataset.splits}
    return GivenSplits(
        source=dataset.split_source, splits=splits, repeats=settings.get("repeats", 1)
    )


def training_rows(dataset: Dataset) -> Ints:
    """Return the positions of all rows except those that came from a `test` file."""
    return np.flatnonzero(dataset.source_rows >= 0)


def _class_number(dataset: Dataset, label: object) -> int:
    """Return the position of the class that the user's label names.

    YAML reads `TRUE` as a truth value and `1.0` as a number, so those are matched by value and not
    by spelling.
    """
    if not dataset.classes:
        raise InputError(f"`positive` names a class, but the task of {dataset.name} is regression.")
    if str(label) in dataset.classes:
        return dataset.classes.index(str(label))
    for number, name in enumerate(dataset.classes):
        if isinstance(label, bool):
            if name.lower() == str(label).lower():
                return number
        elif isinstance(label, int | float) and pd.to_numeric(name, errors="coerce") == label:
            return number
    hint = suggest(label, dataset.classes)
    raise InputError(f"{dataset.name} has no class {str(label)!r} to be the positive one. {hint}")


def check_splittable(dataset: Dataset, rows: Rows, splitter: Splitter) -> list[str]:
    """Refuse a table that the splitter cannot split; return notes on its rare classes."""
    if dataset.splits:
        return _check_given(dataset, rows)
    parts = splitter.parts
    if (count := rows.groups.max() + 1) < parts:
        unit = "distinct rows" if dataset.groups is None else "groups"
        raise InputError(
            f"{dataset.name} has only {count} {unit}, too few to split into {parts} parts."
        )
    sizes = zip(
        dataset.classes, np.bincount(dataset.strata), strict=False
    )  # a number has no classes
    rare = ", ".join(f"{name!r} ({size})" for name, size in sizes if size < parts)
    return (
        [f"These classes have too few rows to appear in all {parts} parts of the split: {rare}."]
        if rare
        else []
    )


def _check_given(dataset: Dataset, rows: Rows) -> list[str]:
    """Check a data set's own splits, and return a note if a group lies on both sides of one.

    The splits are used as they are, but are refused if they contradict the `time` column.
    """
    time, shared, tested = dataset.time, 0, 0
    for _, _, train, test in dataset.splits:
        if time is not None and time[train].max() >= time[test].min():
            raise InputError(
                f"{dataset.name}: not every test row of the {dataset.split_source} is later than "
                "every training row, which `time` requires."
            )
        shared += int(np.isin(rows.groups[test], rows.groups[train]).sum())
        tested += len(test)
    what = "have a copy among" if dataset.groups is None else "share a group with"
    note = (
        f"{100 * shared / tested:.3g} % of the test rows of the {dataset.split_source} {what} "
        "the training rows."
    )
    return [note] if shared else []
