"""CSV and its relatives. pandas reads large clean files, Arrow regular rows, and csv the rest."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hybridsel.data.readers.layout import Layout
from hybridsel.data.readers.numbers import BLANKS, EITHER_MARK, plain_numbers
from hybridsel.data.readers.raw import Batch, RawTable, Record, batched, tidy
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError

LARGE_FILE = 1 << 23


class Dialect(NamedTuple):
    separator: str = ","  # a space stands for any run of spaces and tabs
    quote: str = '"'
    padded: bool = False  # spaces come before opening quotes, which Arrow cannot read


def read_delimited(file: TextFile, header: bool | None, known: Dialect | None = None) -> RawTable:
    dialect = known or _dialect(file)
    layout = Layout(lambda: _records(file, dialect), header)

    def batches() -> Iterator[Batch]:
        done = 0
        if file.encoding == "utf_8" and not dialect.padded:
            try:
                for batch in _regular_batches(file, dialect, layout):
                    done += len(batch[0])
                    yield batch
                return
            except pa.ArrowInvalid:
                pass  # an irregular line: the layout mends it, or says what is wrong with it
        yield from batched(islice(layout.data(), done, None), layout.width)

    # Semicolons come from the countries that write 1.170 for 1170.
    decimal = layout.decimal or (EITHER_MARK if dialect.separator == ";" else None)
    table = replace(layout.table(), batches=batches, decimal=decimal)
    if file.encoding == "utf_8" and not dialect.padded and file.path.stat().st_size > LARGE_FILE:
        return replace(table, at_once=partial(_at_once, file, dialect, layout))
    return table


def _at_once(
    file: TextFile, dialect: Dialect, layout: Layout, labels: Collection[int]
) -> Batch | None:
    """A clean table of mostly numbers, by pandas' parallel parser. None for any other."""
    try:
        first = [plain_numbers(c, ".") for c in next(_regular_batches(file, dialect, layout))]
        numbers = {i: head for i, head in enumerate(first) if head is not None and i not in labels}
        if 2 * len(numbers) <= layout.width:
            return None
        gaps: Any = dict.fromkeys(numbers, (*BLANKS, "NA"))  # by position
        frame = pd.read_csv(
            file.path,
            sep=dialect.separator,
            quotechar=dialect.quote,
            compression="gzip" if file.gzipped else None,
            header=None,
            skiprows=layout.first_line - 1,
            dtype={i: "float64" if i in numbers else "str" for i in range(layout.width)},
            keep_default_na=False,
            na_values=gaps,
        )
    except (StopIteration, ValueError):
        return None
    # pandas pads short and empty rows without a word, and counts some title lines differently.
    if frame.shape[1] != layout.width or frame.iloc[:, -1].isin(["", np.nan]).any():
        return None
    batch = []
    for index, (_, cells) in enumerate(frame.items()):
        if index not in numbers:
            batch.append(pa.chunked_array(cells).combine_chunks().cast(pa.string()))
            if b"\n" in batch[-1].buffers()[2].to_pybytes():
                return None
        elif np.array_equal(cells.iloc[: len(numbers[index])], numbers[index], equal_nan=True):
            batch.append(pa.array(cells.to_numpy()))
        else:
            return None
    return batch


def _dialect(file: TextFile) -> Dialect:
    import clevercsv  # takes 0.1 s, which the bundled sets do not need

    lines = [line.strip("\r\n ")[:2000] for line in islice(file.lines(), 60) if line.strip()]
    sample = "\n".join(lines).replace("\0", "")  # which clevercsv refuses
    found = clevercsv.Detector().detect(
        sample, delimiters=",;\t| "
    ) or clevercsv.dialect.SimpleDialect("", "", "")
    separator, quote = found.delimiter or ",", found.quotechar or '"'
    return Dialect(separator, quote, separator == " " or f"{separator} {quote}" in "".join(lines))


def _records(file: TextFile, dialect: Dialect) -> Iterator[Record]:
    lines = file.lines()
    if dialect.separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        lines, delimiter=dialect.separator, quotechar=dialect.quote, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, dialect.separator):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {line} has a quote that is never closed on its row, or an overlong cell."
        ) from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether most lines of a record are rows in their own right, as after a stray quote."""
    counts = [line.count(separator) for line in separator.join(cells).splitlines() if line]
    usual, lines = Counter(counts or [0]).most_common(1)[0]
    return usual >= max(len(cells) - 1, 1) and lines > max(1, 2 * len(counts) / 3)


def _regular_batches(file: TextFile, dialect: Dialect, layout: Layout) -> Iterator[Batch]:
    names = [str(index) for index in range(layout.width)]
    with pa.input_stream(file.path, compression="gzip" if file.gzipped else None) as stream:
        for rows in pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=min(max(1 << 20, layout.width << 13), 1 << 25),
                skip_rows=layout.first_line - 1,
                column_names=names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator, quote_char=dialect.quote, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ):
            batch = rows.columns
            if _needs_a_closer_look(batch, dialect.separator, layout.repeatable):
                raise pa.ArrowInvalid
            batch = _without_empty_rows(batch)
            layout.skipped_rows |= len(batch[0]) < len(rows)
            yield batch


def _needs_a_closer_look(batch: Batch, separator: str, header: list[str] | None) -> bool:
    """Whether the header comes again, or a quote swallows rows."""
    # A search of a column's bytes is much quicker than a look at each cell.
    texts = [cells.buffers()[2].to_pybytes() for cells in batch]
    names = zip(header or (), batch, texts, strict=False)
    if header and all(name.encode() in text and _holds(cells, name) for name, cells, text in names):
        return True
    rows = set()
    for cells, text in zip(batch, texts, strict=True):
        if b"\n" in text or b"\r" in text:
            rows.update(pc.indices_nonzero(pc.match_substring_regex(cells, "[\r\n]")).to_pylist())
    return any(_swallows_rows([cells[row].as_py() for cells in batch], separator) for row in rows)


def _holds(cells: pa.Array, name: str) -> bool:
    return name in map(tidy, cells.unique().to_pylist())


def _without_empty_rows(batch: Batch) -> Batch:
    empty = np.arange(len(batch[0]))
    for index, cells in enumerate(batch):
        lengths = pc.binary_length(pc.ascii_trim_whitespace(cells.take(empty) if index else cells))
        empty = empty[lengths.to_numpy() == 0]
        if len(empty) == 0:
            return batch
    return [cells.take(np.delete(np.arange(len(cells)), empty)) for cells in batch]
