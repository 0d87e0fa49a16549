"""The columns that say how rows are split and counted: groups, folds, time and weights."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hybridsel._core.arrays import Float64, Ints
from hybridsel.data import limits
from hybridsel.data.columns.dates import holds_dates
from hybridsel.data.columns.reader import ColumnReader, Feature
from hybridsel.data.columns.spellings import levels_of
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.dataset import GivenSplit, Notation
from hybridsel.errors import InputError


def number_groups(parts: Sequence[pa.Array], reader: ColumnReader) -> Ints:
    """Return a group number for each cell of an id column, whose `parts` come from several files.

    Equal ids get one number across the parts. A row with no id is a group of its own.
    """
    cells = TextCells.read(pa.concat_arrays(parts), reader.options.missing, reader.decimal)
    levels = levels_of(cells)
    groups = cells.per_row(levels.codes, gap=-1)
    if n_without_id := int((groups < 0).sum()):
        groups[groups < 0] = len(levels.labels) + np.arange(n_without_id)
        reader.notes.append(
            f"Each row with no group ({n_without_id:,} in all) is a group of its own."
        )
    return groups


def read_folds(reader: ColumnReader, index: int) -> tuple[GivenSplit, ...]:
    """Return one split for each value of a column, with the rows of that value as its test rows."""
    cells = reader.text(index)
    reader.refuse(index, cells.codes < 0, "but `folds` needs a fold for every row")
    levels = reader.levels(index, cells)
    max_folds = min(limits.MAX_FOLDS, limits.MAX_CELLS // len(cells.codes))
    if not 2 <= len(levels.labels) <= max_folds:
        raise InputError(
            f"Each value of {reader.table.names[index]!r} is one test fold, so the column needs "
            f"from 2 to {max_folds:,} different values, but it has {len(levels.labels):,}."
        )
    folds = levels.codes[cells.codes]
    return tuple(
        GivenSplit(0, fold, np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(len(levels.labels))
    )


def read_time(reader: ColumnReader, index: int) -> Feature:
    """Read the column that orders the rows, as numbers or as dates converted to UTC."""
    cells = reader.text(index, levels=())
    if len(cells.texts) and holds_dates(cells.texts):
        time = reader.dates(index, cells, reader.parse_dates(cells, Notation(in_utc=True)))
    else:
        words = cells.rows_with(cells.parsed.words)
        reader.refuse(index, words, "but `time` needs numbers, or dates such as 2024-01-31")
        time = reader.numbers(index)
    check_time(reader, index, time.values)
    return time


def check_time(reader: ColumnReader, index: int, values: Float64) -> None:
    """Raise CellError if a row has no time."""
    reader.refuse(index, np.isnan(values), "but `time` needs a time for every row")


def read_weights(reader: ColumnReader, index: int) -> Float64:
    """Read a column of row weights, which must all be 0 or more, and not all 0."""
    weights = reader.numbers(index).values + 0.0  # turns -0.0 into 0.0
    reader.refuse(index, ~(weights >= 0), "but every row needs a weight of 0 or more")
    if not weights.any():
        raise InputError(f"Every weight in {reader.table.names[index]!r} is 0.")
    return weights
