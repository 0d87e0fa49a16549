"""Writing part of a source back out, in the user's own words."""

import csv
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.files import replacing
from hybridsel.data.columns.dates import iso_date
from hybridsel.data.columns.reader import ColumnReader
from hybridsel.data.columns.splitting_columns import read_time
from hybridsel.data.dataset import Column, Dataset
from hybridsel.data.options import WEIGHTS_NAME, SourceOptions
from hybridsel.data.readers.numbers import is_marked, plain_numbers
from hybridsel.data.readers.raw import as_text
from hybridsel.data.sources import SourceLike, opened
from hybridsel.errors import InputError


def write_rows(
    source: SourceLike,
    dataset: Dataset,
    rows: Ints,
    columns: Sequence[str],
    path: str | Path,
    *,
    labels: Ints | None = None,
    row_weights: Float64 | None = None,
    **options: Any,
) -> None:
    """Write `rows` of a dataset that came from `source` as a UTF-8 CSV file with commas.

    Beside `columns` go the target and any columns of groups, folds, time and weights, all in the
    source's order and with its cells. Only what would not read back by itself changes: 1.234,50
    becomes 1234.5, 01/02/2024 becomes 2024-02-01, and a mark named under `missing` becomes a gap.

    A row may come several times. `labels` gives each line a class in place of its own, and
    `row_weights` a `sample_weight` in place of the source's weights.
    """
    if (dataset.source_rows[rows] < 0).any():
        raise ValueError("The rows of a test file are not in the source.")
    beside = [dataset.target, dataset.groups_column, dataset.folds_column, dataset.time_column]
    if row_weights is None:
        beside.append(dataset.weights_column)
    with opened(source, SourceOptions.checked(options)) as found:
        table = found.table
        if dataset.source_rows.max() >= len(table.lines):
            raise InputError("The file has lost rows since it was read.")
        reader = ColumnReader(table, found.options, dataset.source_rows[rows], [])
        positions = sorted({table.find(name, "columns") for name in [*columns, *beside] if name})
        cells = {table.names[index]: _cells(reader, index) for index in positions}
        values = _values(reader, dataset, rows, list(cells))
    for column, numbers in values.items():
        cells[column.name] = _readable(cells[column.name], column, numbers)
    if labels is not None:
        cells[dataset.target] = pa.array(dataset.classes).take(labels)
    if row_weights is not None:
        if WEIGHTS_NAME in cells and dataset.weights_column != WEIGHTS_NAME:
            raise InputError(f"The weights need the name {WEIGHTS_NAME!r}, which a column has.")
        cells[WEIGHTS_NAME] = as_text(pa.array(row_weights))
    with replacing(Path(path)) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(cells)
        for start in range(0, len(rows), 8192):
            block = [texts[start : start + 8192].to_pylist() for texts in cells.values()]
            writer.writerows(zip(*block, strict=True))


def _cells(reader: ColumnReader, index: int) -> pa.Array:
    cells = pc.utf8_trim_whitespace(as_text(reader.cells(index)))
    return pc.if_else(is_marked(cells, reader.options.missing, reader.decimal), "", cells)


def _values(
    reader: ColumnReader, dataset: Dataset, rows: Ints, names: Sequence[str]
) -> dict[Column, Float64]:
    """What was read from those of the named columns that hold numbers or dates."""
    wanted = set(names)
    values = {
        column: dataset.X[rows, position]
        for position, column in enumerate(dataset.columns)
        if column.levels is None and column.name in wanted
    }
    if dataset.weights is not None and dataset.weights_column in wanted:
        values[Column(dataset.weights_column)] = dataset.weights[rows]
    if dataset.time is not None and dataset.time_column:
        # The time may be no feature, and only all its rows tell how it is written.
        training = dataset.source_rows[dataset.source_rows >= 0]
        every_row = ColumnReader(reader.table, reader.options, training, [])
        time = read_time(every_row, reader.table.find(dataset.time_column, "time"))
        values[time.column] = dataset.time[rows]
    return values


def _readable(cells: pa.Array, column: Column, values: Float64) -> pa.Array:
    if column.is_date:
        if column.notation.day_first is None:
            return cells
        return pa.array(["" if math.isnan(days) else iso_date(days) for days in values.tolist()])
    read = plain_numbers(cells, ".")
    if read is not None and np.array_equal(read, values, equal_nan=True):
        return cells
    return pa.array(map(_plain, cells.to_pylist(), values.tolist()))


def _plain(cell: str, value: float) -> str:
    """The cell with a decimal point if that gives its value, or else the value."""
    with suppress(ValueError):
        if float(pointed := cell.replace(",", ".")) == value:
            return pointed
        if math.isnan(value):
            return ""
    return cell if math.isnan(value) else repr(value).removesuffix(".0")
