"""The reader of CSV and other delimited text, which detects the separator and the quoting."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from hybridsel.data.readers.csv_parser import Dialect, parse
from hybridsel.data.readers.layout import TableLayout
from hybridsel.data.readers.numbers import EITHER_MARK
from hybridsel.data.readers.raw import RawTable, count_names
from hybridsel.data.readers.stream import RowLimit
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError

_SEPARATORS = ",;\t| "
_NO_SEPARATOR = "\N{INFORMATION SEPARATOR ONE}"  # absent from text, so each line is one cell
# The dialect is guessed from the starts of the first lines, and from fewer if they are long.
_SAMPLE_LINES, _MIN_SAMPLE_LINES = 60, 20
_LINE_CHARACTERS, _SAMPLE_CHARACTERS = 2_000, 4_000


def read_delimited(
    file: TextFile,
    header: bool | None,
    expected: Collection[str],
    known: Dialect | None = None,
    row_limit: RowLimit | None = None,
) -> RawTable:
    """Read a delimited file, whose dialect is detected unless it is `known`.

    `header` says whether there is a header, and None detects that too. For new rows, `expected`
    holds the names of the training columns.
    """
    dialect = known or _guess_dialect(file)
    if expected:
        dialect = _dialect_with_names(file, dialect, expected)
    table = _read_table(file, dialect, header, expected, row_limit)
    if table.decimal is None and dialect.separator == ";":
        # Semicolons come from the countries that write 1.170 for 1170.
        return replace(table, decimal=EITHER_MARK)
    return table


def _read_table(
    file: TextFile,
    dialect: Dialect,
    header: bool | None,
    expected: Collection[str],
    row_limit: RowLimit | None,
) -> RawTable:
    """Read the file in a dialect. If that fails, try quoting that occurs only beyond the sample."""

    def read(attempt: Dialect) -> RawTable:
        return TableLayout(parse(file, attempt), header, expected, "line").table(row_limit)

    try:
        return read(dialect)
    except InputError:
        for mark, has_escapes in (('"', False), ('\\"', True)):
            other = Dialect(dialect.separator, '"', has_escapes)
            if other != dialect and any(mark in line for line in file.lines()):
                with suppress(InputError):
                    return read(other)
        raise


def _guess_dialect(file: TextFile) -> Dialect:
    """Guess the dialect from the file's first lines."""
    import clevercsv  # takes 0.1 s, which the bundled sets do not need

    first = islice(file.lines(), _SAMPLE_LINES)
    lines = [line.strip("\r\n ")[:_LINE_CHARACTERS] for line in first if line.strip()]
    while len(lines) > _MIN_SAMPLE_LINES and sum(map(len, lines)) > _SAMPLE_CHARACTERS:
        lines.pop()
    sample = "\n".join(lines).replace("\0", "")  # which clevercsv refuses
    detected = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    if not detected:
        return Dialect()
    return Dialect(
        detected.delimiter or ",", detected.quotechar or '"', detected.escapechar == "\\"
    )


def _dialect_with_names(file: TextFile, guessed: Dialect, expected: Collection[str]) -> Dialect:
    """Return the dialect under which a line holds the most `expected` names, or else `guessed`.

    A file of only a row or two can mislead the guess.
    """
    lines = list(islice(file.lines(), 20))

    def names_found(dialect: Dialect) -> int:
        rows = (line.replace(dialect.quote, "").split(dialect.separator) for line in lines)
        return max((count_names(row, expected) for row in rows), default=0)

    # If a whole line is a name, there is one column, and a comma in it is part of a number.
    others = [guessed._replace(separator=separator) for separator in _SEPARATORS]
    best = max([guessed._replace(separator=_NO_SEPARATOR), guessed, *others], key=names_found)
    return best if names_found(best) else guessed
