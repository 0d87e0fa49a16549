"""Which column is the target, which rows have one, and whether it holds classes."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Ints, Mask
from hybridsel.data import limits
from hybridsel.data.columns.values import Cells, TextCells
from hybridsel.data.readers.numbers import NOT_AVAILABLE, plain_numbers
from hybridsel.data.readers.raw import RawTable, as_text
from hybridsel.errors import InputError

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_WAY_OUT = "If another column holds the classes, name it as `target`."


def default_target(table: RawTable, taken: Collection[int]) -> int:
    """The declared target, or else the last column that is neither taken nor mere padding."""
    if table.targets:
        return table.targets[0]
    for index in reversed(range(len(table.header))):
        if index in taken or index in table.excluded:
            continue
        if table.header[index] or any(map(str.strip, as_text(table.column(index)).to_pylist())):
            return index
    raise InputError("No column is left to be the target.")


def join_indicators(table: RawTable) -> RawTable:
    """Turn several declared targets, of which each row marks one with a 1, into one column."""
    names = [table.names[index] for index in table.targets]
    columns = [plain_numbers(table.column(index), ".") for index in table.targets]
    marks = np.array([values for values in columns if values is not None])
    if len(marks) < len(names) or (np.sort(marks.T) != np.eye(len(names))[-1]).any():
        raise InputError(f"There are several targets. Name one: {', '.join(names)}.")
    classes = pa.array(names).take(marks.argmax(axis=0))
    return replace(
        table,
        header=[*table.header, "class"],
        column=lambda index: classes if index == len(table.header) else table.column(index),
        targets=(len(table.header),),
        excluded={**table.excluded, **dict.fromkeys(table.targets, "joined into the target")},
    )


def labelled(target: TextCells) -> Mask:
    """The rows that have a class. NA is a class among words, and a gap among numbers."""
    absent = pc.is_in(pc.utf8_lower(target.texts), pa.array(list(NOT_AVAILABLE)))
    present = ~absent.to_numpy(zero_copy_only=False)
    if present.sum() < 2 or np.isnan(target.parsed.values[present]).any():
        return target.codes >= 0
    return target.among(present)


def ends_in_totals(columns: Iterable[Cells]) -> bool:
    """Whether the last row sums up the others: it begins with a word like Total, as no other."""
    for cells in columns:
        if not isinstance(cells, TextCells):
            if not np.isnan(cells[-1]):
                return False
        elif cells.codes[-1] >= 0:
            return bool(_TOTAL.fullmatch(cells.at(-1))) and cells.counts[cells.codes[-1]] == 1
    return False


def classes_of(name: str, target: TextCells, trusted: bool) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class, and the classes. A `trusted` target is never taken for a quantity."""
    rows, distinct = len(target.codes), len(target.texts)
    if rows == 0:
        raise InputError(f"The target {name!r} has no values. {_WAY_OUT}")
    if rows < limits.MIN_ROWS:
        raise InputError(
            f"There are too few rows to train and test on: {rows} with a class, where "
            f"{limits.MIN_ROWS} is the least."
        )
    values = target.parsed.values
    scattered = distinct > 0.8 * rows or (
        distinct > 20 and (rows < 5 * distinct or np.mean(target.counts == 1) > 0.25)
    )
    fractional = (values != np.floor(values)).any() and distinct > min(20, rows / 2)
    if not trusted and not np.isnan(values).any() and (scattered or fractional):
        raise InputError(
            f"The target {name!r} looks continuous, with {distinct:,} different numbers in "
            f"{rows:,} rows, and hybridsel trains classifiers only. {_WAY_OUT} If these are "
            "classes, list the column under `categorical`."
        )
    if distinct > limits.MAX_CLASSES or (not trusted and distinct > 0.8 * rows):
        raise InputError(
            f"The target {name!r} has {distinct:,} different values in {rows:,} rows. A classifier "
            f"needs several rows a class, and at most {limits.MAX_CLASSES:,} classes. {_WAY_OUT}"
        )
    positions, classes = target.labels()
    if len(classes) == 1:
        raise InputError(
            f"The target {name!r} has only one class, {classes[0]!r}, and a classifier needs two. "
            + _WAY_OUT
        )
    return positions[target.codes], classes
