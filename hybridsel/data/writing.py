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
from hybridsel.data.dataset import Dataset
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.numbers import is_marked, plain_numbers
from hybridsel.data.readers.raw import RawTable, as_text
from hybridsel.data.sources import SourceLike, opened
from hybridsel.errors import InputError


def write_rows(
    source: SourceLike,
    dataset: Dataset,
    rows: Ints,
    columns: Sequence[str],
    path: str | Path,
    **options: Any,
) -> None:
    """Write `rows` of a dataset that came from `source` as a UTF-8 CSV file with commas.

    The columns keep the source's order and cells. Only what would not read back by itself changes:
    1.234,50 becomes 1234.5, and a mark that the `missing` option named becomes an empty cell.
    """
    with opened(source, SourceOptions.checked(options)) as (_, table, chosen, _):
        positions = sorted({table.find(name, "columns") for name in columns})
        texts = _cells(table, dataset.source_rows[rows], positions)
    names = [table.names[index] for index in positions]
    numeric = {c.name: index for index, c in enumerate(dataset.columns) if c.levels is None}
    decimal = chosen.decimal or table.decimal
    with replacing(Path(path)) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(names)
        for start in range(0, len(rows), 8192):
            block, X = [], dataset.X[rows[start : start + 8192]]
            for name, text in zip(names, texts, strict=True):
                cells = pc.utf8_trim_whitespace(text[start : start + 8192])
                cells = pc.if_else(is_marked(cells, chosen.missing, decimal), "", cells)
                plain = name not in numeric or _reads_as(cells, X[:, numeric[name]])
                block.append(
                    cells.to_pylist()
                    if plain
                    else map(_plain, cells.to_pylist(), X[:, numeric[name]].tolist())
                )
            writer.writerows(zip(*block, strict=True))


def _cells(table: RawTable, rows: Ints, positions: list[int]) -> list[pa.Array]:
    """The text of these data rows, in the order given, for each of these columns."""
    if (rows >= len(table.lines)).any():
        raise InputError("The file has lost rows since it was read.")
    return [as_text(table.column(index).take(rows)) for index in positions]


def _reads_as(cells: pa.Array, values: Float64) -> bool:
    read = plain_numbers(cells, ".")
    return read is not None and np.array_equal(read, values, equal_nan=True)


def _plain(cell: str, value: float) -> str:
    """The cell with a decimal point if that gives its value, or else the value."""
    with suppress(ValueError):
        if float(pointed := cell.replace(",", ".")) == value:
            return pointed
        if math.isnan(value):
            return ""
    return cell if math.isnan(value) else repr(value).removesuffix(".0")
