"""The rows of a text file or a sheet: single records in Python, or blocks of them in Arrow."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

import numpy as np
import pyarrow as pa

from hybridsel.data.readers.stream import Block

Record = tuple[int, list[str]]  # a line's number, and its cells
Piece = Record | Block

# Arrow holds text in a fifth of Python's memory, so records are converted a few at a time.
_BATCH_CELLS = 1 << 15
_MIN_BATCH_ROWS = 32  # so that a column of a wide table is not in very many pieces


def rows_of(cells: pa.Table) -> Iterator[list[str]]:
    """Yield the rows of a table of texts."""
    size = _batch_rows(cells.num_columns)
    for start in range(0, len(cells), size):
        chunks = [chunk for column in cells.slice(start, size).columns for chunk in column.chunks]
        texts = pa.concat_arrays(chunks).to_numpy(zero_copy_only=False)
        yield from texts.reshape(cells.num_columns, -1).T.tolist()


def records_of(piece: Piece) -> Iterable[Record]:
    """Return the records of a block, or a single record by itself."""
    if isinstance(piece, Block):
        return zip(piece.lines.tolist(), rows_of(piece.cells), strict=True)
    return [piece]


def in_blocks(pieces: Iterable[Piece], width: int) -> Iterator[Block]:
    """Yield pieces of `width` columns as blocks, with consecutive records joined."""
    for is_block, run in groupby(pieces, lambda piece: isinstance(piece, Block)):
        if is_block:
            yield from (piece for piece in run if isinstance(piece, Block))
            continue
        while batch := list(islice(run, _batch_rows(width))):
            lines, rows = zip(*batch, strict=True)
            cells = pa.array(list(chain.from_iterable(zip(*rows, strict=True))), pa.string())
            columns = [cells.slice(index * len(rows), len(rows)) for index in range(width)]
            yield Block(pa.table(columns, names=numbered_names(width)), np.array(lines))


def numbered_names(width: int) -> list[str]:
    """Return the names that the columns of every block of text have."""
    return list(map(str, range(width)))


def _batch_rows(width: int) -> int:
    return max(_BATCH_CELLS // width, _MIN_BATCH_ROWS)
