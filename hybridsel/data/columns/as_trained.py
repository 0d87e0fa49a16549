"""The reading of new rows in the same way as the training rows were read."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64
from hybridsel._core.phrases import counted, listed, plural
from hybridsel.data.columns.matrix import ColumnWriter
from hybridsel.data.columns.reader import CellError, ColumnReader
from hybridsel.data.columns.spellings import match_levels
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.dataset import Column
from hybridsel.data.readers.amounts import PERCENT
from hybridsel.data.readers.numbers import EITHER_MARK, GAPS, lacks_percent_sign
from hybridsel.data.readers.raw import RawTable, as_text
from hybridsel.errors import InputError

# The words that pandas reads as a missing value by default.
_PANDAS_GAPS = (GAPS - {"?", "<null>"}) | {"None", "none", "NONE"}
_MIN_ROWS_TO_CALL_EMPTY = 10  # fewer may all have a gap by chance
_RENAMED_SHARE = 0.75  # as many new values as this share of the levels may be their new names


def had_header(names: Sequence[str]) -> bool:
    """Return whether the training file had a header, so its names are not all like `column3`."""
    return not all(re.fullmatch(r"column\d+", name) for name in names)


def with_trained_names(table: RawTable, names: list[str]) -> RawTable:
    """Return the table with its columns renamed to match the training `names`.

    A table with no header is matched by position. The names that pandas gives to repeated or
    unnamed columns are changed back to what the file had.
    """
    has_positions_as_names = list(table.header) == [
        str(index) for index in range(len(table.header))
    ]
    if not any(table.header) or (table.typed and has_positions_as_names and not had_header(names)):
        # Either the features alone, or each where it was in training.
        unnamed = replace(table, header=[""] * len(table.header))
        if len(table.header) == len(names):
            return replace(table, header=names)
        if unnamed.match(names[-1]) is None:
            raise InputError(
                f"The table has {len(table.header)} columns and no header. Give only the model's "
                f"{len(names)} input columns, or all the columns that the training file had."
            )
        return unnamed
    known, written = set(names), set(table.header)

    def as_in_file(name: str) -> str:
        """Undo pandas' renaming of a repeated or unnamed column."""
        stem, _, number = name.rpartition(".")
        # pandas calls a repeated name x.1, where we call it x.2.
        if number.isdecimal() and stem in written and f"{stem}.1" in written - known:
            return stem if f"{stem}.2" in known else name
        return "" if re.fullmatch(r"Unnamed: \d+", name) and name not in known else name

    return replace(table, header=[as_in_file(name) for name in table.header])


def find_columns(table: RawTable, names: Sequence[str]) -> list[int]:
    """Return the position of each named column, or raise InputError for those that are absent."""
    positions = [table.match(name) for name in names]
    if absent := [repr(name) for name, at in zip(names, positions, strict=True) if at is None]:
        raise InputError(
            f"The model needs the {plural('column', len(absent))} {listed(absent)}, but the "
            f"table has only {listed([repr(name) for name in table.names], 20)}."
        )
    return [index for index in positions if index is not None]


def read_as_trained(
    reader: ColumnReader,
    columns: Sequence[Column],
    all_columns: Sequence[Column] = (),
    allow_all_new: bool = False,
) -> Float64:
    """Return the matrix of these training columns, which are found in the table by name.

    A category that training did not have gets the code -1. A column whose levels all seem to have
    been renamed is refused, unless `allow_all_new`. If `columns` are only some of the training
    features, `all_columns` holds them all.
    """
    positions = find_columns(reader.table, [column.name for column in columns])
    if {".", ","} <= {column.notation.decimal for column in all_columns or columns}:
        # Training had both marks, so the mark of one column says nothing about another.
        reader = replace(reader, table=replace(reader.table, decimal=None))
    X = ColumnWriter(len(reader.rows), len(columns))
    for index, column in zip(positions, columns, strict=True):
        if column.levels is not None:
            values = _read_categories(reader, index, column, column.levels, allow_all_new)
        elif column.is_date:
            cells = reader.text(index, levels=())
            values = reader.dates(index, cells, reader.parse_dates(cells, column.notation)).values
        else:
            values = _read_numbers(reader, index, column)
        if len(values) >= _MIN_ROWS_TO_CALL_EMPTY and np.isnan(values).all():
            reader.notes.append(f"Column {column.name!r} is empty in every row.")
        X.append(values)
    return X.matrix()


def _read_numbers(reader: ColumnReader, index: int, column: Column) -> Float64:
    """Read a numeric column in its training notation, and note signs of a changed scale."""
    if column.notation.ignores_percent:
        reader = _without_percent_signs(reader, index)
    new_column, values = _with_trained_decimal(reader, column).numbers(index)
    _note_lost_thousands(reader, index, column, values)
    if not column.notation.ignores_percent:
        _note_other_scale(reader, column, new_column)
    return values


def _without_percent_signs(reader: ColumnReader, index: int) -> ColumnReader:
    """Return a reader for this one column that ignores percent signs, so that 12% is 12."""
    cells = reader.table.column(index)
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return reader
    bare = pc.replace_substring_regex(as_text(cells), rf"\pZ*{PERCENT}", "")
    missing = tuple(re.sub(rf"\s*{PERCENT}", "", mark) for mark in reader.options.missing)
    return replace(
        reader,
        table=replace(reader.table, column=lambda _: bare),
        options=reader.options.model_copy(update={"missing": missing}),
    )


def _note_other_scale(reader: ColumnReader, trained: Column, new: Column) -> None:
    """Add a note if percent signs occur only in training or only now, and the scales differ."""
    without_sign, with_sign = sorted(
        (trained.notation, new.notation), key=lambda each: each.has_percent
    )
    if with_sign.has_percent > without_sign.has_percent and lacks_percent_sign(
        without_sign.largest, with_sign.largest
    ):
        reader.notes.append(
            f"Column {trained.name!r} reaches {new.notation.largest:g} here and reached "
            f"{trained.notation.largest:g} in training, and only one of the two has percent signs. "
            "Check the unit: 12% is read as 0.12, and 12 as 12."
        )


def _with_trained_decimal(reader: ColumnReader, column: Column) -> ColumnReader:
    """Return a reader that uses training's decimal mark, unless the new file shows the other one.

    The mark decides whether 5.250 is 5.25 or 5250.
    """
    table, trained = reader.table, column.notation.decimal
    reader = replace(reader, infers_decimal=trained == ",")
    shown = None if table.typed or table.decimal == EITHER_MARK else table.decimal
    if reader.options.decimal or trained is None or shown not in (None, trained):
        return reader
    if trained == "," or column.notation.thousands:
        return replace(reader, options=reader.options.model_copy(update={"decimal": trained}))
    if table.decimal == EITHER_MARK:
        return replace(reader, table=replace(table, decimal=None))
    return reader


def _note_lost_thousands(reader: ColumnReader, index: int, column: Column, values: Float64) -> None:
    """Add a note if pandas seems to have read points between thousands as decimal points.

    By default it reads 5.250 as 5.25, and the resulting float does not show that.
    """
    had_points = column.notation.decimal == "," and column.notation.thousands
    if not (had_points and reader.table.typed and pa.types.is_floating(reader.cells(index).type)):
        return
    if (values > np.floor(values)).any() and not (np.abs(values) >= 1000).any():
        reader.notes.append(
            f"Column {column.name!r} has only numbers under 1000, but the training file wrote "
            "thousands as 1.000. If you read such a file with pandas, pass decimal=',' and "
            "thousands='.'."
        )


def _read_categories(
    reader: ColumnReader, index: int, column: Column, levels: tuple[str, ...], allow_all_new: bool
) -> Float64:
    """Return each row's code among the training `levels`: -1 if it is new, and NaN if missing."""
    # pandas reads the word None as a gap. Unless training knew the word, it is one by any route.
    gap_like_codes = [code for code, level in enumerate(levels) if level in _PANDAS_GAPS]
    missing = reader.options.missing if gap_like_codes else (*reader.options.missing, "None")
    cells = TextCells.read(reader.cells(index), missing, reader.decimal, levels)
    codes = match_levels(cells, levels)
    if n_unknown := int(cells.counts[codes < 0].sum()):
        examples = listed([repr(text[:40]) for text in cells.texts.filter(codes < 0).to_pylist()])
        if not allow_all_new and (codes < 0).all() and _seems_renamed(cells, levels):
            raise CellError(
                f"Column {column.name!r} has none of the values that it had in training. It has "
                f"{examples}, where training had {listed([repr(level) for level in levels])}.",
                "Write them as in training. If they are all new, train again with the column "
                "listed under `drop`.",
            )
        reader.notes.append(
            f"Column {column.name!r} has a value that training did not have in "
            f"{counted(n_unknown, 'row')}: {examples}."
        )
    if (
        len(gap_like_codes) == 1 and not column.notation.has_gaps
    ):  # so the gaps can only be that word
        return cells.per_row(codes, gap=float(gap_like_codes[0]))
    if (
        gap_like_codes
        and reader.table.typed
        and (cells.codes < 0).any()
        and gap_like_codes[0] not in codes
    ):
        reader.notes.append(
            f"Column {column.name!r} has missing values, and pandas reads its category "
            f"{levels[gap_like_codes[0]]!r} as missing too. Give the file's path, or read it with "
            "keep_default_na=False."
        )
    return cells.per_row(codes)


def _seems_renamed(cells: TextCells, levels: tuple[str, ...]) -> bool:
    """Return whether unknown values seem to be new names of the levels, as 0 and 1 for no and yes.

    Truly new values, such as a new month or shop, are usually fewer than the levels. If no value
    repeats, there are too few rows to tell.
    """
    enough_values = len(cells.texts) >= max(2, _RENAMED_SHARE * len(levels))
    return enough_values and bool(cells.counts.max() > 1)
