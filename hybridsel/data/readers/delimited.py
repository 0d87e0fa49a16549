"""CSV and its relatives."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from hybridsel.data.readers.layout import TableLayout
from hybridsel.data.readers.numbers import EITHER_MARK
from hybridsel.data.readers.raw import RawTable, Record, count_names
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError

_SEPARATORS = ",;\t| "
_NO_SEPARATOR = "\N{INFORMATION SEPARATOR ONE}"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 2_000  # what the dialect is guessed from


class Dialect(NamedTuple):
    separator: str = ","  # a space stands for any run of spaces and tabs
    quote: str = '"'


def read_delimited(
    file: TextFile, header: bool | None, expected: Collection[str], known: Dialect | None = None
) -> RawTable:
    dialect = known or _dialect(file)
    if expected:
        dialect = _dialect_with_names(file, dialect, expected)
    table = TableLayout(_records(file, dialect), header, expected, "line").table()
    if table.decimal is None and dialect.separator == ";":
        # Semicolons come from the countries that write 1.170 for 1170.
        return replace(table, decimal=EITHER_MARK)
    return table


def _dialect(file: TextFile) -> Dialect:
    import clevercsv  # takes 0.1 s, which the bundled sets do not need

    first = islice(file.lines(), _SAMPLE_LINES)
    lines = [line.strip("\r\n ")[:_SAMPLE_CHARACTERS] for line in first if line.strip()]
    sample = "\n".join(lines).replace("\0", "")  # which clevercsv refuses
    found = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    return Dialect(found.delimiter or ",", found.quotechar or '"') if found else Dialect()


def _dialect_with_names(file: TextFile, guessed: Dialect, expected: Collection[str]) -> Dialect:
    """The dialect that brings out the most known names. A row or two can mislead the guess."""
    lines = list(islice(file.lines(), 20))

    def names_found(dialect: Dialect) -> int:
        rows = (line.replace(dialect.quote, "").split(dialect.separator) for line in lines)
        return max((count_names(row, expected) for row in rows), default=0)

    # If a whole line is a name, there is one column, and a comma in it is part of a number.
    others = [guessed._replace(separator=separator) for separator in _SEPARATORS]
    best = max([guessed._replace(separator=_NO_SEPARATOR), guessed, *others], key=names_found)
    return best if names_found(best) else guessed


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
    lines = [line for line in separator.join(cells).splitlines() if line]
    if not lines:
        return False
    separators, alike = Counter(line.count(separator) for line in lines).most_common(1)[0]
    fills_a_row = separators >= max(len(cells) - 1, 1)
    return fills_a_row and alike > max(1, 2 * len(lines) / 3)
