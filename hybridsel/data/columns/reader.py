"""The reading of columns as numbers, dates or categories, with errors that give the line."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from hybridsel._core.arrays import Float64, Ints, Mask
from hybridsel._core.phrases import listed
from hybridsel.data import limits
from hybridsel.data.columns.dates import ParsedDates, parse_dates
from hybridsel.data.columns.spellings import Levels, levels_of
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.dataset import Column, Notation
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.numbers import (
    ParsedNumbers,
    decimal_of_amounts,
    lacks_percent_sign,
    largest_magnitude,
    marked_numbers,
    parse_numbers,
    plain_numbers,
)
from hybridsel.data.readers.raw import RawTable
from hybridsel.errors import InputError

_ADVICE = "Correct it, or list it under `missing`"
_ADVICE_ON_WORDS = f"{_ADVICE}, or list the column under `categorical` or `drop`"


class CellError(InputError):
    """An error in a column's cells. Its `problem` is the message without the advice on options."""

    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(f"{problem} {advice}".rstrip())
        self.problem = problem


class Feature(NamedTuple):
    """A column's description, and its value in each row."""

    column: Column
    values: Float64


@dataclass(frozen=True)
class ColumnReader:
    """A reader of the columns of a raw table, restricted to `rows`.

    Methods take a column by its position, `index`. Remarks for the user are appended to `notes`.
    """

    table: RawTable
    options: SourceOptions
    rows: Ints
    notes: list[str]
    infers_decimal: bool = True  # whether a currency may overrule the table's decimal mark

    @classmethod
    def of(cls, table: RawTable, options: SourceOptions) -> Self:
        """Return a reader of all rows of a table, or raise InputError if it has none."""
        if not table.lines:
            raise InputError("There are no data rows.")
        return cls(table, options, np.arange(len(table.lines)), list(table.notes))

    def select_rows(self, kept: Mask) -> Self:
        """Return a reader of the rows that a mask selects, which shares this one's notes."""
        return replace(self, rows=self.rows[kept])

    @property
    def decimal(self) -> str | None:
        """The decimal mark: the user's option, or else the one that the table shows."""
        return self.options.decimal or self.table.decimal

    def location(self, row: int) -> str:
        """Return where the user finds one of the reader's rows, such as "line 12"."""
        return self.table.location(int(self.rows[row]))

    def cells(self, index: int) -> pa.Array:
        """Return the raw cells of a column in the reader's rows."""
        cells = self.table.column(index)
        return cells if self._reads_every_row else cells.take(self.rows)

    @cached_property
    def _reads_every_row(self) -> bool:
        return np.array_equal(self.rows, np.arange(len(self.table.lines)))

    def text(self, index: int, levels: tuple[str, ...] | None = None) -> TextCells:
        """Return a column as its distinct texts, with a code for each row.

        If `levels` is given, even as (), it replaces the levels that the source declares.
        """
        return TextCells.read(self.cells(index), self.options.missing, self.decimal, levels)

    def plain_numbers(self, index: int) -> Feature | None:
        """Return a column of plainly written numbers, or None if a cell needs the full parser."""
        values = plain_numbers(self.cells(index), self.decimal)
        if values is None:
            return None
        if self.options.missing:
            marks = marked_numbers(self.options.missing, self.decimal)
            values = np.where(np.isin(values, marks), np.nan, values)
        mark = self.decimal if self.decimal in (".", ",") else None
        if mark is None and (values > np.floor(values)).any():
            mark = "."
        notation = Notation(mark, thousands=self.options.decimal == ".")
        return self._numeric_feature(index, values, notation)

    def numbers(self, index: int) -> Feature:
        """Return a column as numbers in any notation, or raise CellError for any other cell."""
        return self.plain_numbers(index) or self.written_numbers(index, self.text(index, levels=()))

    def written_numbers(self, index: int, cells: TextCells) -> Feature:
        """Parse a column of numbers that may have thousands marks, currency or percent signs.

        A word among them, or an ambiguous mark, raises CellError.
        """
        parsed = cells.parsed
        if parsed.words.any():
            parsed = parse_numbers(cells.texts, cells.decimal, known_numeric=True)
        if parsed.currencies and self.infers_decimal and not self.options.decimal:
            shown = None if self.table.typed else self.table.decimal
            if decimal := decimal_of_amounts(cells.texts, shown):
                parsed = parse_numbers(cells.texts, decimal, known_numeric=True)
        self.refuse(index, cells.rows_with(parsed.words), "among numbers", _ADVICE_ON_WORDS)
        if self.options.decimal != parsed.mark:
            self.refuse(
                index,
                cells.rows_with(parsed.unclear),
                "where the mark could be a decimal mark or a thousands separator",
                'Set `decimal` to "," or ".", and write the whole column that way',
            )
        self._check_units(index, cells, parsed)
        thousands = parsed.thousands or self.options.decimal == "."
        notation = Notation(parsed.mark, thousands, has_percent=bool(parsed.percent.any()))
        return self._numeric_feature(index, cells.per_row(parsed.values), notation)

    def _check_units(self, index: int, cells: TextCells, parsed: ParsedNumbers) -> None:
        """Refuse a number that seems to have lost its percent sign, and note mixed currencies."""
        if parsed.percent.any():
            largest = largest_magnitude(parsed.values[parsed.percent])
            bare = cells.rows_with(lacks_percent_sign(np.abs(parsed.values), largest))
            self.refuse(
                index,
                min(bare, cells.rows_with(parsed.percent), key=np.count_nonzero),  # the rarer form
                "but only some of its numbers have a percent sign, and 12% is 0.12",
                "Write all of them with the sign, or none",
            )
        if len(parsed.currencies) > 1:
            self.notes.append(
                f"Column {self.table.names[index]!r} has amounts in {listed(parsed.currencies)}, "
                "which are not converted."
            )

    def parse_dates(self, cells: TextCells, notation: Notation | None = None) -> ParsedDates:
        """Parse dates in the order that they show, or else by `date_order`, or by `notation`."""
        notation = notation or Notation()
        if self.options.date_order:
            notation = replace(notation, day_first=self.options.date_order == "dmy")
        return parse_dates(cells.texts, notation)

    def dates(self, index: int, cells: TextCells, parsed: ParsedDates) -> Feature:
        """Return parsed dates as a feature, or raise CellError for an ambiguous or invalid one."""
        self.refuse(
            index,
            cells.rows_with(parsed.unclear),
            "where the day or the month could come first",
            "Set `date_order` to dmy or mdy, or write dates as 2024-01-31",
        )
        self.refuse(index, cells.rows_with(np.isnan(parsed.days)), "among dates", _ADVICE_ON_WORDS)
        column = Column(self.table.names[index], is_date=True, notation=parsed.notation)
        return Feature(column, cells.per_row(parsed.days))

    def categories(self, index: int, cells: TextCells) -> Feature:
        """Return a column of texts as a categorical feature, with codes as its values."""
        levels = self.levels(index, cells, join_numbers=False)
        notation = Notation(has_gaps=bool((cells.codes < 0).any()))
        column = Column(self.table.names[index], levels.labels, notation=notation)
        return Feature(column, cells.per_row(levels.codes))

    def levels(self, index: int, cells: TextCells, join_numbers: bool = True) -> Levels:
        """Return the levels of a column, with notes on spellings that were joined or kept apart.

        With `join_numbers`, forms of one number such as 250 and 250.0 are one level.
        """
        levels, name = levels_of(cells, join_numbers), self.table.names[index]
        if levels.apart:
            forms = listed([repr(label) for label in levels.apart])
            self.notes.append(
                f"Column {name!r} has several forms of the same number, which are read as "
                f"different categories: {forms}."
            )
        if not cells.declared and "NA" in levels.labels:
            self.notes.append(
                f"In column {name!r}, 'NA' is read as a category. If it marks a missing value, "
                "list it under `missing`."
            )
        if levels.joined:
            pairs = [f"{other!r} to {label!r}" for other, label in sorted(levels.joined.items())]
            self.notes.append(f"Merged spellings in column {name!r}: {listed(pairs)}.")
        self._note_possible_typos(index, cells, levels)
        return levels

    def _note_possible_typos(self, index: int, cells: TextCells, levels: Levels) -> None:
        """Add a note for a rare label that differs from a common one only by case, as a from A."""
        counts = np.bincount(levels.codes, cells.counts)
        commonest: dict[str, int] = {}
        typos = []
        for code in np.argsort(-counts, kind="stable").tolist():
            usual = commonest.setdefault(levels.labels[code].casefold(), code)
            if counts[code] <= counts[usual] / 4:
                typos.append(
                    f"{levels.labels[code]!r} and the more common {levels.labels[usual]!r}"
                )
        if typos:
            self.notes.append(
                f"Column {self.table.names[index]!r} has categories that differ only in case, and "
                f"are not merged: {listed(typos)}."
            )

    def refuse(self, index: int, faulty: Mask, problem: str, advice: str = "") -> None:
        """Raise a CellError that quotes the first `faulty` cell and its line, if there is one."""
        if faulty.any():
            row = int(faulty.argmax())
            cell = self.cells(index)[row].as_py()
            written = "" if cell is None else str(cell).strip()
            shown = repr(written[:60]) if written else "no value"
            raise CellError(
                f"Column {self.table.names[index]!r} has {shown} on {self.location(row)}, "
                f"{problem}.",
                advice and f"{advice}.",
            )

    def _numeric_feature(self, index: int, values: Float64, notation: Notation) -> Feature:
        """Return numbers as a feature, or raise CellError if one is infinite or too large."""
        notation = replace(notation, largest=largest_magnitude(values))
        if notation.largest > limits.MAX_MAGNITUDE:
            self.refuse(
                index,
                np.abs(values) > limits.MAX_MAGNITUDE,
                f"but numbers must lie within ±{limits.MAX_MAGNITUDE:g}",
                _ADVICE,
            )
        return Feature(Column(self.table.names[index], notation=notation), values)


def store_column(X: Float64, position: int, values: Float64) -> None:
    """Write values into a column of X, with one bit pattern for zero and one for NaN.

    Equal tables then have equal hashes.
    """
    values = values + 0.0  # turns -0.0 into 0.0, in a copy
    values[np.isnan(values)] = np.nan
    X[:, position] = values
