"""Where the table lies in a text file or a sheet: titles, the header, and the data rows."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise, takewhile, zip_longest

from hybridsel.data import limits
from hybridsel.data.numbers import BLANKS, NO_NUMBER, decimal_mark, is_number
from hybridsel.data.table import Record, Table, batched, placer
from hybridsel.errors import InputError

_MOST_TITLES = 50
_SAMPLE_CELLS = 5_000


class Layout:
    """What the first rows of a grid of cells say about all of it."""

    def __init__(
        self, records: Callable[[], Iterable[Record]], header: bool | None, unit: str = "line"
    ) -> None:
        self._records, self._unit = records, unit
        self.skipped_rows, self.first_line = False, sys.maxsize
        lines, rows = _sample(self._filled_records())
        # The later half of the sample is taken to be data.
        self.width = Counter(map(len, reversed(rows[len(rows) // 2 :]))).most_common(1)[0][0]
        self._columns = list(zip_longest(*rows, fillvalue=""))[: self.width]
        self._numeric = [_holds_numbers(cells[len(rows) // 2 :][-9:]) for cells in self._columns]
        self._used = sum(map(any, self._columns))

        top, named = self._top(rows, header)
        start = top + named
        start += named and start < len(rows) and self._is_units(rows[start])
        if start == len(rows):
            raise InputError("There are no data rows.")
        self.first_line = lines[start]
        self.header = self._names(rows[top]) if named else [""] * self.width
        self.width = len(self.header)
        self.decimal = decimal_mark(cells[start:][:50] for cells in self._columns[:100])
        self.notes = []
        if skipped := lines[:top] + lines[top + named : start]:
            where = f"{unit}{'s' * (len(skipped) > 1)} {', '.join(map(str, skipped))}"
            self.notes.append(f"Skipped {where}: neither column names nor data.")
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

    def table(self) -> Table:
        return Table(
            self.header,
            lambda: batched(self.data(), self.width),
            placer(self.data, self._unit),
            self.decimal,
            notes=tuple(self.notes),
            skipped_rows=lambda: self.skipped_rows,
        )

    def data(self) -> Iterator[Record]:
        """The data rows, all of one width. Lines of one cell below the last are footnotes."""
        footnote = None
        for line, cells in self._filled_records():
            if line < self.first_line:
                continue
            if len(cells) == 1 < self.width:
                footnote = footnote or (line, cells)
            elif footnote:
                raise self._ragged(*footnote)
            elif len(cells) == self.width:
                yield line, cells
            elif len(cells) < self._reach or any(map(str.strip, cells[self.width :])):
                raise self._ragged(line, cells)
            else:  # a separator at the end of some lines only
                yield line, (cells + [""] * self.width)[: self.width]

    @property
    def _reach(self) -> int:
        """The width without the columns at the end that have no name and no values."""
        reach = self.width
        while reach > len(self._columns) or not any(self._columns[reach - 1]):
            reach -= 1
        return reach

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        return InputError(
            f"{self._unit.capitalize()} {line} has {len(cells)} cell{'s' * (len(cells) > 1)} "
            f"where the table has {self.width}. Look for a lost or extra separator or quote."
        )

    def _filled_records(self) -> Iterator[Record]:
        for line, cells in self._records():
            if any(map(str.strip, cells)):
                yield line, cells
            elif cells and line > self.first_line:
                self.skipped_rows = True

    def _top(self, rows: list[list[str]], header: bool | None) -> tuple[int, bool]:
        """The first row below the titles, and whether it names the columns."""
        lead = list(takewhile(self._is_heading, rows[:_MOST_TITLES]))
        full = [index for index, row in enumerate(lead) if not self._is_sparse(row)]
        if not full or header is False:
            titles = len(list(takewhile(self._is_sparse, lead)))
            return titles % len(rows), bool(header)
        # The first cell does not count, since a column of row numbers often has no name.
        return max(full, key=lambda index: sum(map(bool, rows[index][1:]))), True

    def _is_sparse(self, row: list[str]) -> bool:
        return 2 * sum(map(bool, row)) <= self._used

    def _is_heading(self, row: list[str]) -> bool:
        """Whether a row differs from the data as a title or a header does."""
        filled = [(index, cell) for index, cell in enumerate(row[: self.width]) if cell]
        numbers = [cell for _, cell in filled if is_number(cell)]
        over_numbers = unusual = usual = usual_numbers = 0
        for index, cell in filled:
            cells = self._columns[index]
            if self._numeric[index] and _is_word(cell):
                over_numbers += 1
            elif cell in BLANKS or cells.count(cell) > 1:
                usual += 1
                usual_numbers += is_number(cell)
            elif not self._numeric[index] and 2 * len(set(cells)) <= len(cells) + 2:
                unusual += 1
        if not usual and (not numbers or (self._is_sparse(row) and _is_word(filled[0][1]))):
            return True
        if not numbers:
            return over_numbers + unusual > usual
        if not _could_be_names(numbers):
            return over_numbers > len(numbers)
        if len(numbers) < 3:
            return over_numbers + unusual > usual
        # pandas names the columns of an array 0, 1, 2 and so on.
        counting = row == [str(index) for index in range(len(row))]
        return counting or over_numbers + unusual > usual - usual_numbers

    def _is_units(self, row: list[str]) -> bool:
        under_numbers = [cell for cell, kind in zip(row, self._numeric, strict=False) if kind]
        return (
            (any(map(_is_word, under_numbers)) or set(row) == {"-"})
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


def _sample(records: Iterator[Record]) -> tuple[list[int], list[list[str]]]:
    sample = list(islice(records, 2 * _MOST_TITLES))
    if not sample:
        raise InputError("The file is empty.")
    width = max(len(cells) for _, cells in sample)
    limits.check_shape(0, width)
    sample += islice(records, _SAMPLE_CELLS // width)
    return [line for line, _ in sample], [list(map(str.strip, cells)) for _, cells in sample]


def _is_word(cell: str) -> bool:
    return not (cell in BLANKS or cell.lower() in NO_NUMBER or is_number(cell))


def _holds_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > 2 * sum(map(_is_word, cells))


def _could_be_names(numbers: list[str]) -> bool:
    """Whether numbers rise or fall throughout as years or wavelengths do, and not by chance."""
    if len(numbers) < 8 and not all(map(str.isdecimal, numbers)):
        return False
    # Padded, their texts sort as they do.
    keys = [number.partition(".")[0].zfill(20) + number.partition(".")[2] for number in numbers]
    return all(a < b for a, b in pairwise(keys)) or all(a > b for a, b in pairwise(keys))
