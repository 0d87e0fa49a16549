"""The choice of the target column, and the reading of its classes or values."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64, Mask, Target
from hybridsel._core.phrases import counted, listed
from hybridsel.data import limits
from hybridsel.data.columns.reader import ColumnReader
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.dataset import ClassType, Column
from hybridsel.data.readers.amounts import matches
from hybridsel.data.readers.numbers import plain_numbers
from hybridsel.data.readers.raw import RawTable, as_text
from hybridsel.errors import InputError
from hybridsel.task import Classification, Regression, Task, TaskName
from hybridsel.task_guess import guess_task

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_TARGET_NAMES = ("class", "target", "label")
_NUMBERED = re.compile(r"(.*?)(\d+)")
_MAX_CLASSES_PER_ROW = 0.8  # a target with more distinct values for each row holds no classes
_MAX_WORD_SHARE = 1 / 20  # up to this many distinct words for each number are mistakes
_FEW_CLASSES = 10  # more numbers than these get a note if they are taken for classes
_PADDED_CODE = r"^0\d+$"
_TARGET_ADVICE = "If another column is the one to predict, name it as `target`."


class ReadTarget(NamedTuple):
    """A target's class numbers or values, its task, and the way in which it is written."""

    y: Target
    task: Task
    column: Column


def default_target(table: RawTable, taken: Collection[int]) -> int:
    """Return the position of the declared target, or else of the last column with no other role.

    `taken` holds the columns that have a role, and empty, unnamed columns are skipped. If another
    column is named like a target, the choice is ambiguous and raises InputError.
    """
    if table.targets:
        return table.targets[0]
    free = [i for i in range(len(table.header)) if i not in taken and i not in table.excluded]
    last = next((i for i in reversed(free) if table.header[i] or _has_values(table, i)), None)
    if last is None:
        raise InputError("No column is left to be the target.")
    named_like_target = [index for index in free if table.names[index].casefold() in _TARGET_NAMES]
    if named_like_target and last not in named_like_target:
        raise InputError(
            f"The target could be {table.names[named_like_target[0]]!r}, by its name, or "
            f"{table.names[last]!r}, the last column. Name one as `target`."
        )
    return last


def _has_values(table: RawTable, index: int) -> bool:
    """Return whether a column has any cell that is not blank."""
    return any(map(str.strip, as_text(table.column(index)).unique().to_pylist()))


def join_indicators(table: RawTable) -> RawTable:
    """Return the table with its several one-hot targets joined into one new target column.

    Targets that are not one-hot raise InputError.
    """
    names = [table.names[index] for index in table.targets]
    columns = [plain_numbers(table.column(index), ".") for index in table.targets]
    marks = np.array([values for values in columns if values is not None])
    zeros_and_a_one = [*[0] * (len(names) - 1), 1]
    if len(marks) < len(names) or (np.sort(marks.T) != zeros_and_a_one).any():
        raise InputError(f"There are several targets. Name one: {', '.join(names)}.")
    classes = pa.array(names).take(marks.argmax(axis=0))
    return replace(
        table,
        header=[*table.header, "class"],
        column=lambda index: classes if index == len(table.header) else table.column(index),
        targets=(len(table.header),),
        excluded={**table.excluded, **dict.fromkeys(table.targets, "joined into the target")},
    )


def labelled_rows(
    reader: ColumnReader, target: int, classes: tuple[str, ...] | None = None
) -> ColumnReader:
    """Return a reader of the rows that have a target, without a last row of totals.

    For a test file, the training file's `classes` say whether a word such as NA is a class.
    """
    missing = reader.options.missing
    cells = TextCells.read(reader.cells(target), missing, reader.decimal, classes, is_target=True)
    keep = cells.rows_with(_are_classes(cells))
    if not keep.any():
        raise InputError(
            f"The target {reader.table.names[target]!r} has no values. {_TARGET_ADVICE}"
        )
    if not keep.all():
        written = as_text(reader.cells(target).filter(~keep)).unique().to_pylist()
        marks = sorted({repr(text.strip()) for text in written if text.strip()})
        reader.notes.append(
            f"Left out {counted(int((~keep).sum()), 'row')} with no target, the first on "
            f"{reader.location(int(keep.argmin()))}."
        )
        if marks:
            reader.notes[-1] += f" These values were read as missing: {listed(marks)}."
    if keep[-1] and keep[:-1].any() and _ends_in_totals(reader):
        keep[-1] = False
        reader.notes.append(f"Left out {reader.location(len(keep) - 1)}, which holds totals.")
    return reader.select_rows(keep)


def _are_classes(cells: TextCells) -> Mask:
    """Return a mask of the texts that are classes. A dash or a point among numbers is missing."""
    is_number = ~np.isnan(cells.parsed.values)
    if cells.declared or is_number.sum() < 2 or cells.parsed.words.any():
        return np.ones(len(cells.texts), dtype=np.bool_)
    return is_number | pc.equal(pc.utf8_lower(cells.texts), "none").to_numpy(zero_copy_only=False)


def _ends_in_totals(reader: ColumnReader) -> bool:
    """Return whether the last row begins with a word such as Total, as no other row does."""
    for index in range(len(reader.table.header)):
        cells = as_text(reader.cells(index))
        if last := cells[-1].as_py().strip():
            return bool(_TOTAL.fullmatch(last)) and pc.sum(pc.equal(cells, cells[-1])).as_py() == 1
    return False


def read_target(reader: ColumnReader, index: int, is_listed: bool) -> ReadTarget:
    """Read the target as classes or as numbers, by the option `task` or else by its cells.

    `is_listed` means that the user listed the target under `categorical`.
    """
    name, cells, task_name = reader.table.names[index], reader.text(index), reader.options.task
    if len(cells.codes) < limits.MIN_ROWS:
        raise InputError(
            f"There are too few rows to train and test on: {len(cells.codes)} with a target, but "
            f"at least {limits.MIN_ROWS} are needed."
        )
    if is_listed and task_name == "regression":
        raise InputError(
            f"The target {name!r} is listed under `categorical`, but `task` is regression."
        )
    if not cells.declared and not cells.parsed.words.any():
        infinite = cells.rows_with(np.isinf(cells.parsed.values))
        reader.refuse(
            index, infinite, "which is not a valid target. Correct it, or list it under `missing`"
        )
    is_declared = is_listed or index in reader.table.nominal
    if task_name is None and not is_declared:
        task_name = _guessed_task(cells, name)
    if task_name == "regression":
        target = _read_values(reader, index)
    else:
        target = _read_classes(reader, index, cells, is_declared or bool(reader.options.task))
        is_guessed = not (is_declared or reader.options.task or cells.parsed.words.any())
        if is_guessed and len(target.task.classes) > _FEW_CLASSES:
            reader.notes.append(
                f"The numbers of the target {name!r} look like class codes, so they are read as "
                "classes. If they are quantities, set `task` (--task) to regression."
            )
    _note_numbered_target(reader, index)
    return target


def _guessed_task(cells: TextCells, name: str) -> TaskName:
    """Return the task that a target's cells call for. Words and codes such as 007 are classes.

    A few words among many numbers are taken for mistakes, which reading the numbers then reports.
    """
    values = cells.parsed.values
    is_number, n_words = ~np.isnan(values), cells.parsed.words.sum()
    has_words = n_words > _MAX_WORD_SHARE * is_number.sum() or not is_number.any()
    if has_words or matches(cells.texts, _PADDED_CODE).any():
        return "classification"
    numbers = np.repeat(values[is_number], cells.counts[is_number])
    return guess_task(numbers, f"The target {name!r}")


def _read_values(reader: ColumnReader, index: int) -> ReadTarget:
    """Read a numeric target, and refuse one that does not vary."""
    column, values = reader.numbers(index)
    check_values(reader, index, values)
    if values.min() == values.max():
        raise InputError(
            f"The target {column.name!r} is {values[0]:g} in every row. {_TARGET_ADVICE}"
        )
    return ReadTarget(values + 0.0, Regression(), column)  # one bit pattern for zero


def check_values(reader: ColumnReader, index: int, values: Float64) -> None:
    """Refuse a cell of a numeric target that is not marked as missing, and yet has no value."""
    reader.refuse(
        index, np.isnan(values), "among numbers", "Correct it, or list it under `missing`"
    )


def _read_classes(reader: ColumnReader, index: int, cells: TextCells, trusted: bool) -> ReadTarget:
    """Read a target of classes. Unless it is `trusted` to be one, its classes must repeat."""
    name, rows, distinct = reader.table.names[index], len(cells.codes), len(cells.texts)
    if distinct > limits.MAX_CLASSES or (not trusted and distinct > _MAX_CLASSES_PER_ROW * rows):
        raise InputError(
            f"The target {name!r} has {distinct:,} different values in {rows:,} rows. A classifier "
            f"needs several rows per class, and at most {limits.MAX_CLASSES:,} classes. "
            + _TARGET_ADVICE
        )
    codes, classes, *_ = reader.levels(index, cells)
    if len(classes) == 1:
        raise InputError(
            f"The target {name!r} has only one class, {classes[0]!r}, and a classifier needs two. "
            + _TARGET_ADVICE
        )
    return ReadTarget(codes[cells.codes], Classification(classes), Column(name, classes))


def _note_numbered_target(reader: ColumnReader, index: int) -> None:
    """Add a note if the default target ends a series such as F1, F2, and other columns exist."""
    table = reader.table
    if reader.options.target or table.targets or not table.header[index]:
        return
    stems = [match[1] if (match := _NUMBERED.fullmatch(name)) else None for name in table.names]
    others = [repr(n) for n, stem in zip(table.names, stems, strict=True) if stem != stems[index]]
    if stems[index] is not None and others and len(stems) - len(others) > 1:
        reader.notes.append(
            f"The target is the last column, {table.names[index]!r}, though it is one of a "
            f"numbered series. If one of the others ({listed(others)}) is the target, name it "
            "as `target`."
        )


def class_type(table: RawTable, index: int, classes: Sequence[str] | None) -> ClassType:
    """Return the type of the labels in the user's data frame, or in one that pandas would read."""
    if classes is None:  # a numeric target
        return "float"
    if table.typed:
        kind = table.column(index).type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        if pa.types.is_floating(kind):
            return "float"
        if not (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
            return "str"
    if sorted(label.lower() for label in classes) == ["false", "true"]:
        return "bool"
    numbers = pd.to_numeric(pd.Series(classes), errors="coerce")
    if numbers.isna().any() or not numbers.is_unique:
        return "str"
    if numbers.dtype.kind == "i":
        return "int"
    return "float" if numbers.abs().max() < 2**53 else "str"
