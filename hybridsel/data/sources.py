"""The entry points for reading: from a source to a `Dataset`, or to the features of new rows."""

import glob
import gzip
import logging
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import pyarrow as pa

from hybridsel._core.arrays import Float64
from hybridsel._core.files.paths import user_path
from hybridsel._core.frames import ArrowTable, as_pandas
from hybridsel.data import catalog
from hybridsel.data.columns.as_trained import had_header, read_as_trained, with_trained_names
from hybridsel.data.columns.assemble import assemble
from hybridsel.data.columns.reader import ColumnReader
from hybridsel.data.columns.target import join_indicators
from hybridsel.data.dataset import Column, Dataset
from hybridsel.data.large.sample import Sample, Sampling, read_sample
from hybridsel.data.options import SourceOptions, is_remote, is_suite
from hybridsel.data.readers import compressed
from hybridsel.data.readers.by_format import read_file
from hybridsel.data.readers.columnar import read_frame
from hybridsel.data.readers.csv_parser import Dialect
from hybridsel.data.readers.delimited import read_delimited
from hybridsel.data.readers.raw import RawTable
from hybridsel.data.readers.stream import RowLimit
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError, suggest

if TYPE_CHECKING:
    from hybridsel.data.remote.remote_set import RemoteSet

SourceLike = str | Path | pd.DataFrame | ArrowTable
_FRAME_NAME = "data frame"  # the name of a source that has no path


class OpenedSource(NamedTuple):
    """A source's raw table, with the options to read it by and a record of where it came from."""

    name: str
    table: RawTable
    options: SourceOptions
    origin: dict[str, str]
    remote: "RemoteSet | None" = None


class LoadedSource(NamedTuple):
    """A data set, with the raw table and the options that it was made from."""

    dataset: Dataset
    table: RawTable
    options: SourceOptions
    sample: Sample | None = None  # if the data set and the table hold only some of the rows


def load_dataset(source: SourceLike, **options: Any) -> Dataset:
    """Read a bundled set, a file, a data frame, `openml:ID`, `openml-task:ID` or `uci:ID`.

    The options are those of a config's data set: `target`, `task`, `drop`, `categorical`,
    `numeric`, `keep`, `groups`, `weights`, `time`, `folds`, `test`, `header`, `decimal`,
    `date_order`, `charset`, `missing`, `sheet` and `strict`. A data frame may come from pandas,
    Polars, Arrow or any library that exports an Arrow C stream.
    """
    dataset = load_source(source, **options).dataset
    pa.default_memory_pool().release_unused()  # Arrow would keep the memory of the cells
    return dataset


def load_source(source: SourceLike, **options: Any) -> LoadedSource:
    """Load a data set and keep its raw cells, so that its rows can be written out again."""
    return _load(source, SourceOptions.checked(options))


def load_or_sample(
    source: SourceLike, options: dict[str, Any], sampling: Sampling | None
) -> LoadedSource:
    """Load a source as `load_source` does, but only a sample of long Parquet or delimited text."""
    return _load(source, SourceOptions.checked(options), sampling)


def _load(
    source: SourceLike, options: SourceOptions, sampling: Sampling | None = None
) -> LoadedSource:
    row_limit = sampling.most_whole_rows if sampling else None
    open_test = None if options.test is None else partial(_open_test_rows, source, options)
    with _opened(source, options, row_limit=row_limit) as opened:
        table = opened.table
        read = partial(
            assemble, opened.name, options=opened.options, origin=opened.origin, open_test=open_test
        )
        if not (sampling and table.stream):
            if sampling and sampling.rows and len(table.lines) > sampling.rows:
                raise InputError(
                    "Only a CSV file, or Parquet that is not in an archive, can be sampled: "
                    "drop --sample-rows."
                )
            dataset = opened.remote.dataset(partial(read, table)) if opened.remote else read(table)
            return LoadedSource(dataset, table, opened.options)
        if (size := sampling.size(table.stream.n_rows, len(table.header))) < table.stream.n_rows:
            dataset, table, sample = read_sample(table, opened.options, read, size, sampling.seed)
            return LoadedSource(dataset, table, opened.options, sample)
    return _load(source, options)  # so many rows are to be kept that a sample would hold them all


def expand_source(source: str) -> list[str]:
    """Return the sources that one source stands for.

    These are the tasks of a suite, the files that a pattern such as `data/*.dat` matches, or else
    the source itself. A pattern that matches no file raises InputError.
    """
    if is_suite(source):
        from hybridsel.data.remote.cache import suite_sources  # with its HTTP modules

        try:
            return suite_sources(source)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    path = user_path(source)
    if is_remote(source) or glob.escape(source) == source or path.exists():
        return [source]
    # Path.glob takes no absolute pattern, and would match hidden files.
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return matches
    raise InputError(f"{source}: No file matches this pattern.")


def read_new_rows(
    source: SourceLike,
    columns: Sequence[Column],
    all_columns: Sequence[Column] = (),
    **options: Any,
) -> Float64:
    """Return the feature matrix of a source, with `columns` found by name and read as in training.

    A category that training did not have gets the code -1, and a missing cell is NaN. If `columns`
    are only some of the training features, `all_columns` locates them in a file with no header.
    """
    names = [column.name for column in all_columns or columns]
    with _open_new_rows(source, SourceOptions.checked(options), names) as reader:
        X = read_as_trained(reader, columns, all_columns)
    for note in reader.notes:
        logging.getLogger("hybridsel").warning(note)
    return X


@contextmanager
def open_table(source: SourceLike, label: str) -> Iterator[ColumnReader]:
    """Yield a reader of a table that has a header. Errors inside the block start with `label`."""
    try:
        with _opened(source, SourceOptions.checked({"header": True})) as opened:
            yield ColumnReader.of(opened.table, opened.options)
    except InputError as error:
        raise InputError(f"{label}: {str(error).removeprefix(f'{_FRAME_NAME}: ')}") from None


@contextmanager
def _open_new_rows(
    source: SourceLike, options: SourceOptions, names: Sequence[str]
) -> Iterator[ColumnReader]:
    """Yield a reader of rows to predict or test on, whose columns have their training `names`."""
    options = options.model_copy(update={"header": had_header(names)})
    with _opened(source, options, expected=names) as opened:
        yield ColumnReader.of(with_trained_names(opened.table, list(names)), opened.options)


def _open_test_rows(
    source: SourceLike, options: SourceOptions, names: Sequence[str]
) -> AbstractContextManager[ColumnReader]:
    """Return a context manager that opens the `test` source with the training source's options."""
    files = [user_path(s) for s in (source, options.test) if isinstance(s, str | Path)]
    if len(files) == 2 and all(map(Path.exists, files)) and files[0].samefile(files[1]):
        raise InputError("`test` is the training file itself.")
    # The training columns remember their date order, which may be another than the option's.
    inherited = options.model_copy(update={"sheet": None, "date_order": None})
    return _open_new_rows(options.test, inherited, names)


@contextmanager
def _opened(
    source: SourceLike,
    options: SourceOptions,
    expected: Collection[str] = (),
    row_limit: RowLimit | None = None,
) -> Iterator[OpenedSource]:
    """Yield an opened source, and report any error inside the block under the source's name.

    Unless the options say otherwise, the groups column that the file declares is used, and several
    declared target columns are joined into one, as indicators of the classes.
    """
    given = as_pandas(source)
    label = _FRAME_NAME if isinstance(given, pd.DataFrame) else given
    if not (isinstance(label, str | PathLike) and label):
        raise InputError("A source is a path, the name of a data set, or a data frame.")
    hints: Sequence[str] = ()
    try:
        opened = _open(given, options, expected, row_limit)
        hints = opened.table.hints
        if opened.table.groups is not None and opened.options.groups is None:
            groups = {"groups": opened.table.names[opened.table.groups]}
            opened = opened._replace(options=opened.options.model_copy(update=groups))
        if len(opened.table.targets) > 1 and options.target is None:
            opened = opened._replace(table=join_indicators(opened.table))
        yield opened
    except InputError as error:
        new_hints = [hint for hint in hints if hint not in str(error)]
        raise InputError(" ".join([f"{label}: {error}", *new_hints])) from None
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"{label}: It cannot be read: {reason}") from None


def _open(
    source: str | Path | pd.DataFrame,
    options: SourceOptions,
    expected: Collection[str],
    row_limit: RowLimit | None,
) -> OpenedSource:
    """Read the raw table of a data frame, a remote set, a bundled set or a file.

    For new rows, `expected` holds the names of the training columns.
    """
    if isinstance(source, pd.DataFrame):
        return OpenedSource(_FRAME_NAME, read_frame(source), options, {"source": _FRAME_NAME})
    origin = {"source": str(source)}
    if is_remote(source):
        from hybridsel.data.remote.remote_set import RemoteSet  # with its HTTP modules

        remote = RemoteSet(str(source), options)
        origin |= remote.origin
        return OpenedSource(str(source), remote.table, remote.options, origin, remote)
    entry = catalog.entries().get(source) if isinstance(source, str) else None
    if entry and entry.bundled:
        text = TextFile(entry.path, "utf-8", gzip.open)  # in place, so a full disk does no harm
        table = read_delimited(text, options.header, expected, Dialect())
        return OpenedSource(entry.name, table, options, origin)
    path = user_path(source)
    if entry and not path.is_file():
        raise InputError(f"This set is not bundled. Use openml:{entry.openml_id}.")
    if not path.exists():
        raise InputError(_not_found_message(path))
    name = Path(path.stem).stem if path.suffix in compressed.SUFFIXES else path.stem
    return OpenedSource(name, read_file(path, options, expected, row_limit), options, origin)


def _not_found_message(path: Path) -> str:
    """Return the message for an absent file, with a suggestion if a bundled set may be meant."""
    if path.suffix or len(path.parts) > 1:
        return "There is no such file."
    bundled = [name for name, entry in catalog.entries().items() if entry.bundled]
    return f"There is no such file or bundled data set. {suggest(path, bundled)}"
