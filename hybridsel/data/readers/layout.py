"""The layout of a text file or a sheet: its titles, header, data rows and footnotes."""

import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, product

import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.phrases import counted, listed, plural
from hybridsel.data import limits
from hybridsel.data.readers.first_rows import MAX_TITLES, FirstRows, TableTop, names_a_unit
from hybridsel.data.readers.numbers import decimal_mark, is_number
from hybridsel.data.readers.raw import INVISIBLE, RawTable, normalise_text, table_of
from hybridsel.data.readers.records import Piece, Record, records_of
from hybridsel.data.readers.stream import Block, RowLimit
from hybridsel.errors import InputError

_MAX_FOOTNOTES = 5  # more lines of one cell below the table are broken rows
_SAMPLE_CELLS = 5_000  # sampled to find the header, beyond the rows that titles may take up
_WIDE_COLUMNS = 1_000  # a table of more columns gets a shorter sample
_WIDE_SAMPLE_ROWS = 20  # the length of that sample
_MARK_ROWS = 50  # the decimal mark is detected in this many data rows
_MARK_COLUMNS = 100  # and in this many columns


class TableLayout:
    """The header, first data row and decimal mark of a table, detected from its first records.

    `header` is the user's option, or None to detect a header. `unit` is "line" or "row", for
    messages. For new rows, `expected` holds the names of the training columns. Then the header is
    the row that holds them, and a row of empty cells is data, as it is to pandas.
    """

    def __init__(
        self, pieces: Iterator[Piece], header: bool | None, expected: Collection[str], unit: str
    ) -> None:
        sample, self._pieces = _sample(pieces)
        self._unit = unit
        self._are_new_rows = bool(expected)
        self._notes: list[str] = []
        lines = [line for line, cells in sample if _is_filled(cells)]
        rows = [list(map(str.strip, cells)) for _, cells in sample if _is_filled(cells)]
        if not rows:
            raise InputError("The file is empty.")
        self._first_rows = first_rows = FirstRows(rows)

        top = first_rows.top(header, expected)
        below_header = start = top.row + 1 if top.is_header else top.row
        names = top.stacked.names if top.stacked else rows[top.row]
        if top.stacked:
            start = top.row + top.stacked.height
            if names != rows[top.row]:  # the lower rows are part of the names
                below_header = start
        elif top.is_header and start < len(rows) and self._is_units(rows[start]):
            start += 1
        skipped = lines[: top.row] + lines[below_header:start]
        self._note_skipped(skipped, "neither column names nor data")
        if header is None and not top.stacked:
            self._review_guess(top, lines[top.row])
        self._check_separator(lines[: top.row], start)

        if top.is_header:
            self._header, self._first_line = first_rows.names(names), lines[start - 1] + 1
        else:
            self._header, self._first_line = [""] * first_rows.width, lines[start]
        self._decimal = decimal_mark(
            cells[start:][:_MARK_ROWS] for cells in first_rows.columns[:_MARK_COLUMNS]
        )

    def table(self, row_limit: RowLimit | None = None) -> RawTable:
        """Read all data rows into a raw table. This consumes the records, so call it only once."""
        table = table_of(self._header, self._data_rows(), self._unit, row_limit)
        return replace(table, decimal=self._decimal, notes=self._notes)

    def _is_units(self, row: list[str]) -> bool:
        """Return whether the row below the header holds units, and is to be skipped."""
        if self._are_new_rows and not names_a_unit(row):
            return False  # a few new rows say too little about their columns
        return self._first_rows.is_units(row)

    def _review_guess(self, top: TableTop, line: int) -> None:
        """Refuse a guess at the header that is too uncertain, and note one that may surprise."""
        row, location = self._first_rows.rows[top.row], f"{self._unit.capitalize()} {line}"
        if not top.is_header:
            self._notes.append(
                f"{location} looks like data, so the columns are named column1, column2 and so on. "
                "If it is a header, set `header` to true (--header)."
            )
        elif self._first_rows.could_be_data(row):
            raise InputError(
                f"{location} could be the header or data, since only some of its words recur below "
                "it. Set `header` to true (--header) or false (--no-header)."
            )
        elif any(map(is_number, row)):
            self._notes.append(
                f"{location} is taken for the header, though it has numbers. If it is data, set "
                "`header` to false (--no-header)."
            )

    def _check_separator(self, title_lines: list[int], first_data_row: int) -> None:
        """Raise InputError if a supposed title may be the header, under another separator."""
        rows = self._first_rows.rows
        for (line, title), mark in product(zip(title_lines, rows, strict=False), ";\t"):
            if all(mark in "".join(cells) for cells in (title, *rows[first_data_row:])):
                raise InputError(
                    f"{self._unit.capitalize()} {line} and every row have {mark!r}, but another "
                    "mark could be the separator too. Remove any titles, or save it as xlsx."
                )

    def _data_rows(self) -> Iterator[Piece]:
        """Yield the data rows, all of one width, without repeated headers and footnotes.

        A footnote is a line of one cell below the last row. Other ragged rows raise InputError.
        """
        width, names = len(self._header), list(map(normalise_text, self._header))
        # Joined files repeat their header. One with numbers could equal a row of data.
        may_repeat = any(names) and not any(map(is_number, names))
        footnotes: list[Record] = []
        repeats, empty = [], []
        for piece in self._below_header(names):
            if isinstance(piece, Block):
                if footnotes:
                    raise self._ragged_row_error(*footnotes[0])
                yield piece
                continue
            line, cells = piece
            # The first cell settles most rows, and so saves a look at all of them.
            if not (cells and cells[0].strip()) and not _is_filled(cells):
                if self._are_new_rows and len(cells) == width and not footnotes:
                    empty.append(line)
                    yield line, cells
            elif len(cells) == 1 and width > 1:
                footnotes.append((line, cells))
                if len(footnotes) > _MAX_FOOTNOTES or _is_row(cells[0], width):
                    raise self._ragged_row_error(*footnotes[0])
            elif footnotes:
                raise self._ragged_row_error(*footnotes[0])
            elif may_repeat and names[0] in cells[0] and list(map(normalise_text, cells)) == names:
                repeats.append(line)
            elif len(cells) == width:
                yield line, cells
            elif len(cells) < self._first_rows.filled_width or _is_filled(cells[width:]):
                raise self._ragged_row_error(line, cells)
            else:  # a separator at the end of some lines only
                yield line, (cells + [""] * width)[:width]
        self._note_skipped(repeats, "the header again")
        self._note_skipped([line for line, _ in footnotes], "text below the table")
        if empty:
            self._notes.append(f"Every cell is empty on {self._locations(empty)}.")

    def _below_header(self, names: list[str]) -> Iterator[Piece]:
        """Yield the rows from the first data row on. A block stays whole only if it is all data."""
        for piece in self._pieces:
            if isinstance(piece, Block):
                start = int(piece.lines.searchsorted(self._first_line))
                rest = Block(piece.cells.slice(start), piece.lines[start:])
                yield from [rest] if _is_all_data(rest.cells, names) else records_of(rest)
            elif piece[0] >= self._first_line:
                yield piece

    def _note_skipped(self, lines: list[int], reason: str) -> None:
        if lines:
            self._notes.append(f"Skipped {self._locations(lines)}: {reason}.")

    def _locations(self, lines: list[int]) -> str:
        """Return line numbers as text for a message, such as "lines 2, 5"."""
        return f"{plural(self._unit, len(lines))} {listed(list(map(str, lines)))}"

    def _ragged_row_error(self, line: int, cells: list[str]) -> InputError:
        """Return the error for a row that has the wrong number of cells."""
        return InputError(
            f"{self._unit.capitalize()} {line} has {counted(len(cells), 'cell')} "
            f"where the table has {len(self._header)}. Look for a lost or extra separator or "
            "quote. An empty cell needs its separator too, even at the end of a line."
        )


def _is_all_data(cells: pa.Table, names: list[str]) -> bool:
    """Return whether there are rows of the table's width, and none can be blank or a header."""
    if not len(cells) or cells.num_columns != len(names):
        return False
    doubtful = None
    for index, name in enumerate(names):  # the first column settles most rows
        texts = pc.utf8_trim(pc.utf8_trim_whitespace(cells.column(index)), INVISIBLE)
        is_like = pc.is_in(texts, pa.array(["", name, unicodedata.normalize("NFD", name)]))
        doubtful = is_like if doubtful is None else pc.and_(doubtful, is_like)
        if not pc.any(doubtful).as_py():
            return True
    return False


def _sample(pieces: Iterator[Piece]) -> tuple[list[Record], Iterator[Piece]]:
    """Return enough records to pass any titles, more for a narrow table, and all pieces again."""
    sample, rows, width, seen = [], 0, 1, []

    def records() -> Iterator[Record]:
        for piece in pieces:
            seen.append(piece)
            yield from records_of(piece)

    for line, cells in records():
        sample.append((line, cells))
        rows += _is_filled(cells)
        width = max(width, len(cells))
        limits.check_shape(0, width)
        enough = (
            _WIDE_SAMPLE_ROWS if width > _WIDE_COLUMNS else 2 * MAX_TITLES + _SAMPLE_CELLS // width
        )
        if rows >= enough:
            break
    return sample, chain(seen, pieces)


def _is_filled(cells: list[str]) -> bool:
    """Return whether any cell is not blank."""
    return any(map(str.strip, cells))


def _is_row(text: str, width: int) -> bool:
    """Return whether a lone cell is a row that was written with another separator."""
    return any(text.count(separator) == width - 1 for separator in ";\t|")
