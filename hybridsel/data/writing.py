"""The export of some rows and columns of a source, with their cells as the user wrote them."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hybridsel._core.arrays import Float64, Ints, Target
from hybridsel._core.files.writing import is_formula, replacing
from hybridsel._core.phrases import listed
from hybridsel.data.columns.dates import unambiguous_dates
from hybridsel.data.columns.features import infer_column
from hybridsel.data.columns.reader import ColumnReader, Feature
from hybridsel.data.columns.splitting_columns import read_time
from hybridsel.data.dataset import Column, Dataset
from hybridsel.data.options import WEIGHTS_NAME, SourceOptions
from hybridsel.data.readers.clock_times import clock_seconds
from hybridsel.data.readers.numbers import GAPS, is_marked, parse_numbers, plain_numbers
from hybridsel.data.readers.raw import RawTable, as_text
from hybridsel.data.sources import LoadedSource
from hybridsel.errors import InputError


def cells_of_rows(
    source: LoadedSource,
    rows: Ints,
    columns: Sequence[str],
    *,
    labels: Target | None = None,
    row_weights: Float64 | None = None,
) -> pa.Table:
    """Return some of a data set's rows as a table of texts, ready to be written as CSV.

    The table has `columns`, the target, and any columns of groups, folds, time and weights, all in
    the source's order and with its cells. A cell changes only if it would not read back by itself:
    1.234,50 becomes 1234.5, 12% becomes 0.12, 01/02/2024 becomes 2024-02-01, and a mark named under
    `missing` becomes an empty cell.

    A row may be repeated in `rows`. `labels` gives each written row a class number or a value in
    place of its own, and `row_weights` gives it a `sample_weight` in place of the source's weights.
    """
    dataset, table, options, _ = source
    if (dataset.source_rows[rows] < 0).any():
        raise ValueError("The rows of a test file are not in the source.")
    wanted = [*columns, dataset.target, dataset.folds_column, dataset.time_column]
    dropped = {table.names[table.find(name, "drop")] for name in options.drop}
    if options.groups or dataset.groups_column not in dropped:  # a dropped id may be a secret
        wanted.append(dataset.groups_column)
    if row_weights is None:
        wanted.append(dataset.weights_column)
    reader = ColumnReader(table, options, dataset.source_rows[rows], [])
    positions = sorted({table.find(name, "columns") for name in wanted if name})
    if options.target is None:  # the source may declare any column, but in a CSV file it is last
        positions.sort(key=lambda index: index in table.targets[:1])
    cells = {table.names[index]: trimmed_cells(reader, index) for index in positions}
    values = _values_by_name(dataset)
    for column in parsed_columns(source, list(cells)):
        cells[column.name] = readable_cells(cells[column.name], column, values[column.name][rows])
    if labels is not None and not np.array_equal(labels, dataset.y[rows]):
        written = pa.array(dataset.classes).take(labels) if dataset.classes else pa.array(labels)
        cells[dataset.target] = as_text(written)
    if row_weights is not None:
        if WEIGHTS_NAME in cells and dataset.weights_column != WEIGHTS_NAME:
            raise InputError(f"The weights need the name {WEIGHTS_NAME!r}, which a column has.")
        cells[WEIGHTS_NAME] = as_text(pa.array(row_weights))
    return pa.table(cells)


def write_cells(blocks: Iterable[pa.Table], path: Path) -> None:
    """Write tables of texts with the same columns as one UTF-8 CSV file."""
    with replacing(path) as partial, partial.open("wb") as file:
        for cells in blocks:
            file.write(_csv_lines(cells, with_header=not file.tell()))


def _csv_lines(cells: pa.Table, with_header: bool) -> bytes:
    """Return a table's lines with as few quotes as possible. Arrow quotes all cells, or none."""
    plain: pa.BufferOutputStream | None = pa.BufferOutputStream()
    try:
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(cells, plain, options)
    except pa.ArrowInvalid:  # a cell needs quotes
        plain = None
    # The csv module may leave a lone carriage return unquoted, which would end the row.
    has_return = plain is None and any(
        pc.any(pc.match_substring(texts, "\r")).as_py() for texts in cells.columns
    )
    writer = csv.writer(
        text := io.StringIO(),
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
    )
    if with_header:
        writer.writerow(cells.column_names)
    if plain is not None:
        return text.getvalue().encode() + plain.getvalue().to_pybytes()
    for block in cells.to_batches(8192):
        writer.writerows(zip(*(texts.to_pylist() for texts in block.columns), strict=True))
    return text.getvalue().encode()


def frame_of_cells(cells: pa.Table, dataset: Dataset) -> pd.DataFrame:
    """Return the data frame that pandas would read from these cells, but keep codes as text.

    A column of codes such as 010 would otherwise become numbers.
    """
    numeric = {c.name for c in dataset.columns if c.levels is None and not c.is_date}
    numeric |= set() if dataset.classes else {dataset.target}
    labels = {c.name: c.levels or () for c in dataset.columns} | {dataset.target: dataset.classes}
    codes = [
        name
        for name in set(cells.column_names) - numeric
        if name not in (dataset.weights_column, dataset.time_column, WEIGHTS_NAME)
        and _is_lossy_as_numbers({*labels.get(name, ()), *cells[name].unique().to_pylist()})
    ]
    with TemporaryDirectory() as scratch:
        write_cells([cells], path := Path(scratch, "cells.csv"))
        frame = pd.read_csv(
            path, dtype=dict.fromkeys(codes, str), keep_default_na=False, na_values=["", "?"]
        )
    for name in numeric.intersection(frame.select_dtypes(exclude="number")):
        frame[name] = parse_numbers(cells[name].combine_chunks(), ".", known_numeric=True).values
    return frame


def _is_lossy_as_numbers(texts: set[str]) -> bool:
    """Return whether reading texts as numbers loses something, as for 010, or 250 beside 250.0."""
    numbers: dict[str, float] = {}
    for text in texts:
        with suppress(ValueError):
            numbers[text] = float(text)
    return len(set(numbers.values())) < len(numbers) or any(
        text.removesuffix(".0") != repr(number).removesuffix(".0")
        for text, number in numbers.items()
    )


def notes_on_reading_back(cells: pa.Table, dataset: Dataset) -> list[str]:
    """Return warnings about what would be misread in a CSV file of these cells.

    They cover categories that would not be recognised, labels that would be read as missing, and
    text that a spreadsheet would run as a formula.
    """
    table = RawTable(cells.column_names, lambda at: cells[at].combine_chunks(), range(len(cells)))
    reader = ColumnReader.of(table, SourceOptions())
    levels = {c.name: c.levels for c in dataset.columns if c.levels and c.name in table.positions}
    notes = []
    if misread := [repr(name) for name in levels if not _reads_as_categories(reader, name)]:
        notes.append(f"To read the rows back, list under `categorical`: {', '.join(misread)}.")
    for name, labels in (levels | {dataset.target: dataset.classes}).items():
        marks = GAPS.intersection(labels)
        if marks and name in table.positions:
            marks -= set(reader.text(table.positions[name]).texts.to_pylist())
        if marks:
            shown = listed(sorted(map(repr, marks)))
            notes.append(f"In a CSV file, {shown} in column {name!r} reads as a missing value.")
    if formulas := [repr(name) for name in cells.column_names if _has_formula(name, cells[name])]:
        notes.append(
            f"A spreadsheet would run text in {listed(formulas)} as a formula. Import the file as "
            "text instead of opening it."
        )
    return notes


def _has_formula(name: str, texts: pa.ChunkedArray) -> bool:
    """Return whether a spreadsheet would run the name or any cell of a column as a formula."""
    if is_formula(name):
        return True
    distinct = texts.unique()
    return plain_numbers(distinct, ".") is None and any(map(is_formula, distinct.to_pylist()))


def _reads_as_categories(reader: ColumnReader, name: str) -> bool:
    """Return whether a column is recognised as categorical without any option."""
    try:
        outcome = infer_column(reader, reader.table.positions[name])
    except InputError:  # such as a word among numbers
        return False
    return isinstance(outcome, Feature) and outcome.column.levels is not None


def trimmed_cells(reader: ColumnReader, index: int) -> pa.Array:
    """Return a column's cells as trimmed text, with the marks under `missing` made empty."""
    cells = pc.utf8_trim_whitespace(as_text(reader.cells(index)))
    return pc.if_else(is_marked(cells, reader.options.missing, reader.decimal), "", cells)


def parsed_columns(source: LoadedSource, names: Sequence[str]) -> list[Column]:
    """Return those of the named columns that hold numbers or dates, with their notation."""
    dataset, table, options, _ = source
    wanted = set(names)
    columns = {c.name: c for c in dataset.columns if c.levels is None and c.name in wanted}
    if not dataset.classes:
        columns[dataset.target] = Column(dataset.target)
    if dataset.weights_column and dataset.weights_column in wanted:
        columns[dataset.weights_column] = Column(dataset.weights_column)
    if dataset.time_column and dataset.time_column not in columns:
        # The time is no feature, and only all its rows tell how it is written.
        every_row = ColumnReader(table, options, dataset.source_rows[dataset.source_rows >= 0], [])
        time = read_time(every_row, table.find(dataset.time_column, "time"))
        columns[dataset.time_column] = time.column
    return list(columns.values())


def _values_by_name(dataset: Dataset) -> dict[str | None, Any]:
    """Return the data set's values for each column that may be among the `parsed_columns`."""
    return {
        **{column.name: dataset.X[:, at] for at, column in enumerate(dataset.columns)},
        dataset.target: dataset.y,
        dataset.weights_column: dataset.weights,
        dataset.time_column: dataset.time,
    }


def readable_cells(cells: pa.Array, column: Column, values: Float64) -> pa.Array:
    """Return the cells of numbers or dates, rewritten if they would not read back as `values`."""
    if column.is_date:
        return unambiguous_dates(cells, column.notation)
    read = plain_numbers(cells, ".")
    if read is not None and np.array_equal(read, values, equal_nan=True):
        return cells
    return pa.array(map(_readable_number, cells.to_pylist(), values.tolist()))


def _readable_number(cell: str, value: float) -> str:
    """Return a text that reads back as `value`, keeping the cell's own digits where possible."""
    with suppress(ValueError):
        if float(with_point := cell.replace(",", ".")) == value:
            return with_point
        if math.isnan(value):
            return ""
    is_readable = math.isnan(value) or clock_seconds(cell) == value
    return cell if is_readable else repr(value).removesuffix(".0")
