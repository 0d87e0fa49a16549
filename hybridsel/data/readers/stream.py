"""A table that is too long to hold, whose rows are read a block at a time."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hybridsel._core.arrays import Ints

BLOCK_CELLS = 1 << 21
RowLimit = Callable[[int], int]  # the most rows to hold, for a number of columns


class Block(NamedTuple):
    """Some rows of a source, and where the user finds each."""

    cells: pa.Table
    lines: Ints


class Stream(NamedTuple):
    """The rows of a source, which can be read any number of times."""

    n_rows: int
    blocks: Callable[[Sequence[int]], Iterator[Block]]  # of the columns at some rising positions
    last: Block | None = None  # of a text file, which may end in a row of totals


def joined_blocks(blocks: Sequence[Block]) -> Block:
    cells, lines = zip(*blocks, strict=True)
    return Block(pa.concat_tables(cells), np.concatenate(lines))


def spooled(blocks: Iterable[Block]) -> Stream:
    """Write blocks of text to a temporary file, so that a source is parsed only once."""
    file = TemporaryFile()  # noqa: SIM115
    starts, n_rows, last = list[int](), 0, None

    def read(columns: Sequence[int]) -> Iterator[Block]:
        for start in starts:
            file.seek(start)
            options = pa.ipc.IpcReadOptions(
                included_fields=[0, *(index + 1 for index in columns)], use_threads=False
            )
            table = pa.ipc.open_stream(file, options=options).read_all()
            yield Block(table.remove_column(0), table.column(0).to_numpy())

    weakref.finalize(read, file.close)
    for last in _enlarged(iter(blocks)):
        starts.append(file.tell())
        n_rows += len(last.lines)
        table = last.cells.add_column(0, "line", pa.array(np.asarray(last.lines)))
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)
    return Stream(n_rows, read, last)


def _enlarged(blocks: Iterator[Block]) -> Iterator[Block]:
    """Join consecutive blocks until each has `BLOCK_CELLS`, since every pass pays for each one."""
    for first in blocks:
        parts, n_rows = [first], len(first.lines)
        while n_rows * first.cells.num_columns < BLOCK_CELLS and (part := next(blocks, None)):
            parts.append(part)
            n_rows += len(part.lines)
        cells, lines = joined_blocks(parts)
        yield Block(cells.combine_chunks(), lines)
