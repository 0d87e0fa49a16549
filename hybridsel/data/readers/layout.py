"""Where the table lies in a text file or a sheet: titles, the header, and the data rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, product, takewhile, zip_longest

import numpy as np
import pyarrow as pa

from hybridsel._core.phrases import counted, listed, plural
from hybridsel.data import limits
from hybridsel.data.readers.numbers import BLANKS, NO_NUMBER, decimal_mark, is_number, parse_numbers
from hybridsel.data.readers.raw import RawTable, Record, count_names, table_of, tidy
from hybridsel.errors import InputError

_MOST_TITLES = 50
_MOST_FOOTNOTES = 5
_SAMPLE_CELLS = 5_000
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[/%°µ$€£²³].*|-*|[kcdmnu]?(m|g|l|s|v|w|hz|pa|mol|cal)|mmhg|bpm|ppm|lbs?|in|ft"
    r"|h|min|sec|yrs?|(year|month|week|day|hour|unit)s?|eur|usd|gbp"
)


class TableLayout:
    """What the first rows of a grid of cells say about all of it.

    For new rows, `expected` has the names of the training columns. Then the header is the row that
    holds them, and a row of empty cells is data, as it is to pandas.
    """

    def __init__(
        self, records: Iterator[Record], header: bool | None, expected: Collection[str], unit: str
    ) -> None:
        sample = _sample(records)
        self._records, self._unit = chain(sample, records), unit
        self._expected = expected
        lines = [line for line, cells in sample if _is_filled(cells)]
        rows = [list(map(str.strip, cells)) for _, cells in sample if _is_filled(cells)]
        if not rows:
            raise InputError("The file is empty.")
        self._rows = rows
        # The later half of the sample is taken to be data.
        self.width = Counter(map(len, reversed(rows[len(rows) // 2 :]))).most_common(1)[0][0]
        self._columns = list(zip_longest(*rows, fillvalue=""))[: self.width]
        self._numeric = [_holds_numbers(cells[len(rows) // 2 :][-9:]) for cells in self._columns]
        self._used = sum(map(any, self._columns))

        top, named = self._top(rows, header)
        over_numbers, _, usual, _ = self._signs(rows[top])
        if (
            header is None
            and named
            and usual
            and not (over_numbers or any(map(is_number, rows[top])))
        ):
            raise InputError(
                f"{unit.capitalize()} {lines[top]} could be the header or data, since only some of "
                "its words recur below it. Set `header` to true or false."
            )
        below_names = start = top + 1 if named else top
        if named and start < len(rows) and self._is_units(rows[start]):
            start += 1
        self._check_separator(lines[:top], start)
        self.first_line = lines[start - 1] + 1 if named else lines[start]
        self.header = self._names(rows[top]) if named else [""] * self.width
        # Joined files repeat their header. One with numbers could equal a row of data.
        names = list(map(tidy, self.header))
        self.repeatable = names if any(names) and not any(map(is_number, names)) else None
        self.width = len(self.header)
        self.decimal = decimal_mark(cells[start:][:50] for cells in self._columns[:100])
        self.notes: list[str] = []
        self._note_skipped(lines[:top] + lines[below_names:start], "neither column names nor data")
        if header is None and named and any(map(is_number, rows[top])):
            self.notes.append(
                f"{unit.capitalize()} {lines[top]} is taken for the header, though it has numbers. "
                "If it is data, set `header: false`."
            )
        if header is None and not named:
            self.notes.append(
                f"{unit.capitalize()} {lines[top]} looks like data, so the columns are named "
                "column1, column2 and so on. If it is a header, set `header: true`."
            )

    def _check_separator(self, titles: list[int], start: int) -> None:
        """Refuse a title that may be the header of rows which were split at the wrong mark."""
        for (line, row), mark in product(zip(titles, self._rows, strict=False), ";\t"):
            if all(mark in "".join(cells) for cells in (row, *self._rows[start:])):
                raise InputError(
                    f"{self._unit.capitalize()} {line} and every row have {mark!r}, but another "
                    "mark could be the separator too. Remove any titles, or save it as xlsx."
                )

    def table(self) -> RawTable:
        table = table_of(self.header, self._data(), self._unit)
        return replace(table, decimal=self.decimal, notes=self.notes)

    def _data(self) -> Iterator[Record]:
        """The data rows, all of one width. Lines of one cell below the last are footnotes."""
        footnotes: list[Record] = []
        repeats, empty, names = [], [], self.repeatable
        for line, cells in self._records:
            if line < self.first_line:
                continue
            if not (cells and cells[0].strip()) and not _is_filled(cells):
                if self._expected and len(cells) == self.width and not footnotes:
                    empty.append(line)
                    yield line, cells
            elif len(cells) == 1 < self.width:
                footnotes.append((line, cells))
                if len(footnotes) > _MOST_FOOTNOTES or _is_row(cells[0], self.width):
                    raise self._ragged(*footnotes[0])
            elif footnotes:
                raise self._ragged(*footnotes[0])
            elif names and names[0] in cells[0] and list(map(tidy, cells)) == names:
                repeats.append(line)
            elif len(cells) == self.width:
                yield line, cells
            elif len(cells) < self._reach or any(map(str.strip, cells[self.width :])):
                raise self._ragged(line, cells)
            else:  # a separator at the end of some lines only
                yield line, (cells + [""] * self.width)[: self.width]
        self._note_skipped(repeats, "the header again")
        self._note_skipped([line for line, _ in footnotes], "text below the table")
        if empty:
            self.notes.append(f"Every cell is empty on {self._places(empty)}.")

    def _note_skipped(self, lines: list[int], reason: str) -> None:
        if lines:
            self.notes.append(f"Skipped {self._places(lines)}: {reason}.")

    def _places(self, lines: list[int]) -> str:
        return f"{plural(self._unit, len(lines))} {listed(list(map(str, lines)))}"

    @property
    def _reach(self) -> int:
        """The width without the columns at the end that have no name and no values."""
        reach = self.width
        while reach > len(self._columns) or not any(self._columns[reach - 1]):
            reach -= 1
        return reach

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        return InputError(
            f"{self._unit.capitalize()} {line} has {counted(len(cells), 'cell')} "
            f"where the table has {self.width}. Look for a lost or extra separator or quote."
        )

    def _top(self, rows: list[list[str]], header: bool | None) -> tuple[int, bool]:
        """The first row below the titles, and whether it names the columns."""
        if self._expected:
            found = [count_names(row, self._expected) for row in rows[:_MOST_TITLES]]
            if max(found):
                return found.index(max(found)), True
            if not header:
                return [len(row) for row in rows].index(self.width), False
        lead = list(takewhile(self._is_heading, rows[:_MOST_TITLES]))
        full = [index for index, row in enumerate(lead) if not self._is_sparse(row)]
        if not full or header is False:
            titles = len(list(takewhile(self._is_sparse, lead)))
            return titles if titles < len(rows) else 0, bool(header)
        # The first cell does not count, since a column of row numbers often has no name.
        filled = {index: sum(map(bool, rows[index][1:])) for index in full}
        first, *rivals = (index for index in full if filled[index] == max(filled.values()))
        return max([first, *(i for i in rivals if self._holds_names(rows[i], len(lead)))]), True

    def _holds_names(self, row: list[str], data: int) -> bool:
        """Whether a row has neither units nor anything that the rows from `data` on have."""
        pairs = zip(row, self._columns, strict=False)
        units = [cell for cell in row if _UNIT.fullmatch(cell)]
        return 2 * len(units) < len(row) and not any(
            is_number(cell) or (cell and cell in cells[data:]) for cell, cells in pairs
        )

    def _is_sparse(self, row: list[str]) -> bool:
        return 2 * sum(map(bool, row)) <= self._used

    def _signs(self, row: list[str]) -> tuple[int, int, int, int]:
        """Counts of its words over numbers, rare words, recurring cells and recurring numbers."""
        over_numbers = unusual = usual = usual_numbers = 0
        copies = self._rows.count(row)
        if copies > max(2, len(self._rows) / 10) or any(map(is_number, row)):
            copies = 1  # data, and not the header of several files that were joined
        for cell, cells, numeric in zip(row, self._columns, self._numeric, strict=False):
            if numeric and _is_word(cell):
                over_numbers += 1
            elif cell and (cell in BLANKS or cells.count(cell) > copies):
                usual += 1
                usual_numbers += is_number(cell)
            elif cell and not numeric and 2 * len(set(cells)) <= len(cells) + 2:
                unusual += 1
        return over_numbers, unusual, usual, usual_numbers

    def _is_heading(self, row: list[str]) -> bool:
        """Whether a row differs from the data as a title or a header does."""
        filled = [(index, cell) for index, cell in enumerate(row[: self.width]) if cell]
        numbers = [cell for _, cell in filled if is_number(cell)]
        over_numbers, unusual, usual, usual_numbers = self._signs(row)
        if not usual and (not numbers or (self._is_sparse(row) and _is_word(filled[0][1]))):
            return True
        if not numbers:
            return over_numbers + unusual > usual
        if not _could_be_names(numbers):
            extremes = (
                _is_extreme(cell, self._columns[i]) for i, cell in filled if cell in numbers
            )
            apart = unusual > 0 and not usual and len(numbers) > 1 and all(extremes)
            return apart or over_numbers > len(numbers)
        if len(numbers) < 3:
            return over_numbers + unusual > usual
        return self._is_positions(row) or over_numbers + unusual > usual - usual_numbers

    def _is_positions(self, row: list[str]) -> bool:
        """Whether a row is pandas' names for the columns of an array, 0, 1, 2, or some of them."""
        if row == [str(index) for index in range(len(row))]:
            return True
        classes = self._columns[-1]
        is_no_class = classes.count(row[-1]) == 1 and 4 * len(set(classes)) <= len(classes)
        return is_no_class and all(map(str.isdecimal, row))

    def _is_units(self, row: list[str]) -> bool:
        if self._expected and not any(cell and _UNIT.fullmatch(cell) for cell in row):
            return False  # a few new rows say too little about their columns
        under_numbers = [cell for cell, kind in zip(row, self._numeric, strict=False) if kind]
        return (
            (any(map(_is_word, under_numbers)) or set(row) - {""} == {"-"})
            and not any(map(is_number, row))
            and not any(
                cell and cells.count(cell) > 1
                for cell, cells in zip(row, self._columns, strict=False)
            )
        )

    def _names(self, row: list[str]) -> list[str]:
        if len(row) == self.width - 1 and any(self._columns[-1]):
            return ["", *row]  # R gives its row names no heading
        if len(row) == self.width + 1 and row[0] == "#":
            return row[1:]  # NumPy writes its header as a comment
        names = row + [""] * (self.width - len(row))
        return names if any(names[self.width :]) else names[: self.width]


def _sample(records: Iterator[Record]) -> list[Record]:
    """The first records: enough to see past the titles, and more of a narrow table."""
    sample, rows, width = [], 0, 1
    for line, cells in records:
        if cells:
            sample.append((line, cells))
        rows += _is_filled(cells)
        width = max(width, len(cells))
        limits.check_shape(0, width)
        if rows >= (20 if width > 1000 else 2 * _MOST_TITLES + _SAMPLE_CELLS // width):
            break
    return sample


def _is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _is_word(cell: str) -> bool:
    return not (cell.lower() in NO_NUMBER or is_number(cell))


def _holds_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > 2 * sum(map(_is_word, cells))


def _is_row(text: str, width: int) -> bool:
    """Whether a lone cell is a row that was written with another separator."""
    return any(text.count(separator) == width - 1 for separator in ";\t|")


def _is_extreme(number: str, cells: Sequence[str]) -> bool:
    values = parse_numbers(pa.array(cells), None).values
    return values[cells.index(number)] in (np.fmin.reduce(values), np.fmax.reduce(values))


def _could_be_names(numbers: list[str]) -> bool:
    """Whether numbers rise or fall throughout as years or wavelengths do, and not by chance."""
    if len(numbers) < 8 and not all(map(str.isdecimal, numbers)):
        steps = np.diff(parse_numbers(pa.array(numbers), None).values).round(9)
        return len(steps) > 1 and bool(steps[0] and (steps == steps[0]).all())
    # Padded, their texts sort as they do.
    keys = [number.partition(".")[0].zfill(20) + number.partition(".")[2] for number in numbers]
    return all(a < b for a, b in pairwise(keys)) or all(a > b for a, b in pairwise(keys))
