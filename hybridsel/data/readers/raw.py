"""The `RawTable` that every reader returns: a source's cells, before any type is inferred."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import IO, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Ints
from hybridsel._core.task_name import TaskName
from hybridsel.data import limits
from hybridsel.data.readers.records import Piece, in_blocks
from hybridsel.data.readers.stream import Block, RowLimit, Stream, joined_blocks, spooled
from hybridsel.errors import InputError, suggest

INVISIBLE = "\0\ufeff\u200b"


class Stored(NamedTuple):
    """The cells of a Parquet source, with the types that they have there."""

    schema: pa.Schema
    column: Callable[[int], pa.Array]


@dataclass(frozen=True)
class RawTable:
    """The uninterpreted cells of a source, with what its format declares about the columns."""

    header: Sequence[str]  # as written, "" where there is no name
    column: Callable[[int], pa.Array]  # the cells at a position: text, or the source's own type
    lines: Sequence[int] | Ints  # where the user finds each data row
    unit: str = "line"  # what `lines` counts
    decimal: str | None = "."  # None if the file does not show it
    nominal: frozenset[int] = frozenset()  # columns that the source declares categorical
    targets: tuple[int, ...] = ()  # columns that the source declares to be targets
    excluded: Mapping[int, str] = field(default_factory=dict)  # no features, with the reason
    ids: frozenset[int] = frozenset()  # the excluded columns that the source calls ids
    ids_give_groups: bool = True  # whether a repeating id becomes the groups by default
    groups: int | None = None  # the column that the format defines as the rows' group
    notes: list[str] = field(default_factory=list)
    hints: tuple[str, ...] = ()  # the notes that may also explain an error
    typed: bool = False  # whether the cells come with their types, as from a data frame
    declares_types: bool = False  # whether the source declares each column's type, as ARFF does
    curated: bool = False  # whether the source says which columns are features, as a server does
    stored: Stored | None = None
    stream: Stream | None = None  # all rows, if they are too many and `column` has only the first
    guessed_task: TaskName | None = None  # from the whole source, if these rows are a sample

    def with_hint(self, note: str) -> Self:
        """Return the table with a note that is also appended to any error about it."""
        return replace(self, notes=[*self.notes, note], hints=(*self.hints, note))

    def location(self, row: int) -> str:
        """Return where the user finds a data row, such as "line 12"."""
        return f"{self.unit} {self.lines[row]}"

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each column by a unique name.

        A column with no name is called `column3`, and a second `age` is called `age.2`.
        """
        limits.check_shape(0, len(self.header))
        positions: dict[str, int] = {}
        for index, written in enumerate(self.header):
            name = stem = normalise_text(written) or f"column{index + 1}"
            copy = 1
            while name in positions:
                copy += 1
                name = f"{stem}.{copy}"
            positions[name] = index
        return positions

    @cached_property
    def names(self) -> list[str]:
        """The unique name of each column, in order."""
        return list(self.positions)

    def match(self, name: str) -> int | None:
        """Return the position of the named column, or None. Case is ignored where it can be."""
        if (name := normalise_text(name)) in self.positions:
            return self.positions[name]
        return self._caseless_positions.get(name.casefold())

    @cached_property
    def _caseless_positions(self) -> dict[str, int | None]:
        """The position of each case-folded name, or None if several columns share it."""
        positions: dict[str, int | None] = {}
        for index, name in enumerate(map(str.casefold, self.names)):
            positions[name] = None if name in positions else index
        return positions

    def find(self, name: str, option: str) -> int:
        """Return the position of a column that is given by name, or else by its number from 1.

        If there is no such column, raise an InputError that names the `option`.
        """
        if (index := self.match(name)) is not None:
            return index
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"There is no column {name!r} for `{option}`. {suggest(name, self.names)}")


def kept_in_file(table: RawTable, file: IO[bytes]) -> RawTable:
    """Write a table's cells to an empty file, and return a table that reads them from there.

    This frees their memory. The file must stay open while the table is used.
    """

    def moved(column: Callable[[int], pa.Array]) -> Callable[[int], pa.Array]:
        starts = []
        for index in range(len(table.header)):
            starts.append(file.tell())
            batch = pa.record_batch([column(index)], ["cells"])
            with pa.ipc.new_stream(file, batch.schema) as writer:
                writer.write_batch(batch)

        def read(index: int) -> pa.Array:
            file.seek(starts[index])
            return pa.ipc.open_stream(file).read_next_batch()["cells"]

        return read

    stored = table.stored and table.stored._replace(column=moved(table.stored.column))
    return replace(table, column=moved(table.column), stored=stored)


def normalise_text(text: str) -> str:
    """Return text without padding or invisible marks at its ends, in Unicode's normal form NFC."""
    return unicodedata.normalize("NFC", text.strip().strip(INVISIBLE))


def count_names(cells: Iterable[str], names: Collection[str]) -> int:
    """Return how many of these names occur among a row's cells, ignoring case."""
    if not names:
        return 0
    return len(
        {normalise_text(cell).casefold() for cell in cells}.intersection(map(str.casefold, names))
    )


def as_text(cells: pa.Array) -> pa.Array:
    """Return cells as text, as a CSV file would hold them: 1 for 1.0, and "" for a missing one."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if isinstance(cells.type, pa.BaseExtensionType):  # such as pandas' intervals
        texts = pa.array(cells.drop_null().to_pandas().astype("string")).cast(pa.string())
        cells = pc.replace_with_mask(pa.nulls(len(cells), pa.string()), cells.is_valid(), texts)
    elif pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    elif pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if cells.type != pa.string():
        cells = cells.cast(pa.string())
    return cells.fill_null("") if cells.null_count else cells


def table_of(
    header: Sequence[str],
    pieces: Iterable[Piece],
    unit: str = "line",
    row_limit: RowLimit | None = None,
) -> RawTable:
    """Collect rows that have one cell for each name in `header` into a raw table.

    If they exceed the `row_limit`, the table holds only the first ones, and has a `stream` of all.
    """
    width, n_rows, held = len(header), 0, list[Block]()
    blocks = in_blocks(pieces, width)
    for block in blocks:
        held.append(block)
        n_rows += len(block.lines)
        if row_limit and n_rows > row_limit(width):
            return replace(_joined(header, held[:1], unit), stream=spooled(chain(held, blocks)))
        limits.check_shape(n_rows, width)
    return _joined(header, held, unit)


def _joined(header: Sequence[str], blocks: Sequence[Block], unit: str) -> RawTable:
    if not blocks:
        return RawTable(header, lambda _: pa.array([], pa.string()), [], unit)
    cells, lines = joined_blocks(blocks)
    return RawTable(header, lambda index: cells.column(index).combine_chunks(), lines, unit)
