"""From the name of a source to a Dataset, or to the features of new rows."""

import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from hybridsel._core.arrays import Float64
from hybridsel.data import catalog
from hybridsel.data.columns.assemble import assemble
from hybridsel.data.columns.features import Interpreter, stack
from hybridsel.data.columns.target import join_indicators
from hybridsel.data.columns.values import read_columns
from hybridsel.data.dataset import Column, Dataset
from hybridsel.data.describe import listed, plural
from hybridsel.data.options import SourceOptions, is_remote
from hybridsel.data.readers.by_format import read_file
from hybridsel.data.readers.columnar import read_frame
from hybridsel.data.readers.delimited import Dialect, read_delimited
from hybridsel.data.readers.raw import RawTable
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError, suggest

SourceLike = str | Path | pd.DataFrame
_FRAME = "data frame"


class OpenedSource(NamedTuple):
    name: str
    table: RawTable
    options: SourceOptions
    origin: dict[str, str]


def load_dataset(source: SourceLike, **options: Any) -> Dataset:
    """Read a bundled set, a file, a data frame, `openml:ID`, `openml:NAME` or `uci:ID`.

    The options are those of `SourceOptions`: `target`, `drop`, `categorical`, `numeric`, `groups`,
    `header`, `decimal`, `missing` and `sheet`.
    """
    with opened(source, SourceOptions.checked(options)) as found:
        return assemble(*found)


def read_features(
    source: SourceLike,
    columns: Sequence[Column],
    all_columns: Sequence[Column] = (),
    **options: Any,
) -> Float64:
    """Every row of a source, with `columns` found by name and read as they were in training.

    A category that training did not have gets the code -1, and a missing cell is NaN. If `columns`
    are only some of the training features, `all_columns` places them in a file with no header.
    """
    chosen = SourceOptions.checked(options)
    order = [column.name for column in all_columns or columns]
    header = not all(re.fullmatch(r"column\d+", name) for name in order)
    if not header:
        with opened(source, chosen.model_copy(update={"header": False})) as bare:
            first_row = [bare.table.column(i)[0].as_py() for i in range(len(bare.table.header))]
        header = columns[0].name in first_row
    with opened(source, chosen.model_copy(update={"header": header})) as (_, table, chosen, _):
        if not any(table.header):
            table = _named_by_position(table, order)
        found = {i: c for c in columns if (i := table.match(c.name)) is not None}
        if len(found) < len(columns):
            absent = [repr(column.name) for column in columns if column not in found.values()]
            raise InputError(
                f"The model needs the {plural('column', len(absent))} {listed(absent)}, but the "
                f"table has only {listed([repr(name) for name in table.names], 20)}."
            )
        labels = {index for index, column in found.items() if column.levels is not None}
        cells = read_columns(table, found, labels, chosen)
        if table.skipped_rows:
            logging.getLogger("hybridsel").warning("Rows whose cells are all empty are skipped.")
        reader = Interpreter(chosen, table.place)
        return stack([reader.as_trained(column, cells.pop(i)) for i, column in found.items()])


def _named_by_position(table: RawTable, features: list[str]) -> RawTable:
    """A table with no header has either the features alone, or each where it was in training."""
    if len(table.header) == len(features):
        return replace(table, header=features)
    if table.match(features[-1]) is None:
        raise InputError(
            f"There are {len(table.header)} columns and no header. Give the {len(features)} "
            "features alone, or all the columns that the training file had."
        )
    return table


@contextmanager
def opened(source: SourceLike, options: SourceOptions) -> Iterator[OpenedSource]:
    """A source's table. Whatever goes wrong with it inside the block is reported under its name."""
    label = _FRAME if isinstance(source, pd.DataFrame) else source
    try:
        found = _open(source, options)
        if len(found.table.targets) > 1 and options.target is None:
            found = found._replace(table=join_indicators(found.table))
        yield found
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    except UnicodeError:
        raise InputError(f"{label}: This is not text in one encoding. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"{label}: It cannot be read: {reason}") from None


def _open(source: SourceLike, options: SourceOptions) -> OpenedSource:
    if isinstance(source, pd.DataFrame):
        return OpenedSource(_FRAME, read_frame(source), options, {"source": _FRAME})
    origin = {"source": str(source)}
    if is_remote(source):
        from hybridsel.data.remote.roles import read_remote  # with its HTTP modules

        table, options, facts = read_remote(str(source), options)
        return OpenedSource(str(source), table, options, origin | facts)
    entry = catalog.entries().get(source) if isinstance(source, str) else None
    if entry and entry.bundled:
        table = read_delimited(TextFile(entry.path, gzipped=True), options.header, Dialect())
        return OpenedSource(entry.name, table, options, origin)
    path = Path(source).expanduser()
    if entry and not path.is_file():
        raise InputError(f"This set is not bundled. Use openml:{entry.openml_id}.")
    if not path.exists():
        raise InputError(_not_found(path))
    name = Path(path.name.removesuffix(".gz")).stem
    return OpenedSource(name, read_file(path, options), options, origin)


def _not_found(path: Path) -> str:
    if path.suffix or len(path.parts) > 1:
        return "There is no such file."
    bundled = [name for name, entry in catalog.entries().items() if entry.bundled]
    return f"There is no such file or bundled data set. {suggest(path, bundled)}"
