"""The cells of a source before anything is decided about them. Every reader returns a RawTable."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from hybridsel.data import limits
from hybridsel.errors import InputError, suggest

Record = tuple[int, list[str]]  # a line's number, and its cells
Batch = list[pa.Array]  # some rows: an array of text, or of float64, for each column


@dataclass(frozen=True)
class RawTable:
    """The rows come in batches, and can come again, so a large file is never in memory as text."""

    header: Sequence[str]  # as written, "" where there is no name
    batches: Callable[[], Iterator[Batch]]
    place: Callable[[int], str]  # where the user finds a data row, such as "line 12"
    decimal: str | None = "."  # None if the file does not show it
    nominal: frozenset[int] = frozenset()  # columns that the source declares categorical
    targets: tuple[int, ...] = ()  # columns that it declares to be targets
    excluded: Mapping[int, str] = field(default_factory=dict)  # those it rules out, and why
    notes: list[str] = field(default_factory=list)  # complete once the batches have been read
    skipped_rows: Callable[[], bool] = bool  # whether the batches so far passed over empty rows
    # Given the columns to keep as text, all rows in one quicker batch, if the source is clean.
    at_once: Callable[[Collection[int]], Batch | None] = lambda labels: None

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column under a name of its own: `column3` if it has none, `age.2` for a repeat."""
        limits.check_shape(0, len(self.header))
        positions: dict[str, int] = {}
        for index, written in enumerate(self.header):
            name = stem = tidy(written) or f"column{index + 1}"
            copy = 1
            while name in positions:
                copy += 1
                name = f"{stem}.{copy}"
            positions[name] = index
        return positions

    @cached_property
    def names(self) -> list[str]:
        return list(self.positions)

    def match(self, name: str) -> int | None:
        """The column of this name, or the only one that differs from it by case alone."""
        if (name := tidy(name)) in self.positions:
            return self.positions[name]
        alike = [i for i, own in enumerate(self.names) if own.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, option: str) -> int:
        """The column that an option gives by name, or else by its number from 1."""
        if (index := self.match(name)) is not None:
            return index
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"There is no column {name!r} for `{option}`. {suggest(name, self.names)}")


def tidy(text: str) -> str:
    """Text without padding, and with accents stored one way."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\ufeff\u200b"))


def as_text(cells: pa.Array) -> pa.Array:
    """Cells as a CSV file would hold them: 1 and not 1.0, and nothing for a missing one."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if isinstance(cells.type, pa.BaseExtensionType):  # such as pandas' intervals
        cells = pa.array(cells.to_pandas().astype("str"))
    elif pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    elif pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    cells = cells.cast(pa.string())
    return cells.fill_null("") if cells.null_count else cells


def batched(records: Iterable[Record], width: int) -> Iterator[Batch]:
    """Batches from records that all have `width` cells."""
    rows = (cells for _, cells in records)
    while block := list(islice(rows, max(64, 100_000 // width))):
        yield [pa.array(cells, pa.string()) for cells in zip(*block, strict=True)]


def placer(records: Callable[[], Iterable[Record]], unit: str = "line") -> Callable[[int], str]:
    """Finds a row's line by reading up to it again: only messages need one."""
    return lambda row: f"{unit} {next(islice(records(), row, None))[0]}"
