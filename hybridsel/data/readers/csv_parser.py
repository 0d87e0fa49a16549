"""The parsing of delimited text by Arrow, with the number of the line on which each row starts."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hybridsel.data import limits
from hybridsel.data.readers.records import Piece, numbered_names, rows_of
from hybridsel.data.readers.stream import Block
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError

# A block of text stays in the CPU's cache, unless a column would then be in very many pieces.
_BLOCK_CHARACTERS, _BLOCK_LINES, _MAX_BLOCK_CHARACTERS = 1 << 21, 1_000, 1 << 24
_MAX_ARROW_BLOCK = 1 << 30
_MAX_OPEN_CHARACTERS = 1 << 19  # a longer cell of several lines most likely starts at a stray quote


class Dialect(NamedTuple):
    """The separator and the quoting of a delimited file."""

    separator: str = ","  # a space stands for any run of spaces and tabs
    quote: str = '"'
    has_escapes: bool = False  # whether a backslash protects a quote or a separator


def parse(file: TextFile, dialect: Dialect) -> Iterator[Piece]:
    """Yield a file's rows without its blank lines, and refuse a quote that is not closed.

    A stretch in which each line is a row of the same width comes as one block, and any other
    stretch as single records.
    """
    top = list(islice(file.lines(), 3)) or [""]
    size = min(max(_BLOCK_CHARACTERS, _BLOCK_LINES * max(map(len, top))), _MAX_BLOCK_CHARACTERS)
    width = top[0].count(dialect.separator) + 1  # only a guess, which each block corrects
    texts, unfinished, line = file.blocks(size), "", 1
    following = next(texts, None)
    while following is not None:
        text, following = _tidied(unfinished + following, dialect), next(texts, None)
        data, unfinished = text.encode(), ""
        table, ragged = _read(data, dialect, width)
        if len(table) == _count_lines(data) and not _ends_line(table.column(-1)[-1:].to_pylist()):
            yield Block(table, np.arange(line, line + len(table)))
            line += len(table)
            continue
        rows, lines, at = _all_rows(table, ragged, dialect), _lines_of(text), 0
        for count, cells in enumerate(rows, 1):
            while not lines[at].strip("\r\n"):
                at += 1
            if count == len(rows) and following is not None and _ends_line(cells):
                # The last quote may be closed in the next block, which then starts with this row.
                lines, unfinished = lines[:at], "".join(lines[at:])
                if len(cells[-1]) > _MAX_OPEN_CHARACTERS:
                    raise _open_quote_error(line + at)
                break
            height = _height(cells)
            if height > 1 and _swallows_rows(cells, dialect.separator):
                raise _open_quote_error(line + at)
            yield line + at, cells
            at += height
        line += len(lines)
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else width


def _read(data: bytes, dialect: Dialect, width: int) -> tuple[pa.Table, list[pa.csv.InvalidRow]]:
    """Return the rows that have `width` cells as a table of texts, and the other rows unparsed."""
    names, ragged = numbered_names(min(width, limits.MAX_COLUMNS)), []
    block_size = min(len(data) + 2, _MAX_ARROW_BLOCK)

    def set_aside(row: pa.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    table = pa.csv.read_csv(
        pa.BufferReader(b"\n" + data),  # Arrow would drop a byte-order mark at the very start
        pa.csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names),
        pa.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.has_escapes and "\\",
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return table, ragged


def _all_rows(
    table: pa.Table, ragged: list[pa.csv.InvalidRow], dialect: Dialect
) -> list[list[str]]:
    """Parse the ragged rows, one width at a time, and put them in their places among the others."""
    by_width, parsed = defaultdict(list), dict[int, list[str]]()
    for row in ragged:
        by_width[row.actual_columns].append(row)
    for width, rows in by_width.items():
        limits.check_shape(0, width)
        cells, _ = _read("\n".join(row.text for row in rows).encode() + b"\n", dialect, width)
        parsed.update(zip((row.number for row in rows), rows_of(cells), strict=True))
    regular = rows_of(table)
    return [parsed.get(at + 1) or next(regular) for at in range(len(table) + len(ragged))]


def _tidied(text: str, dialect: Dialect) -> str:
    """Rewrite what Arrow has no option for: padding before a cell, and a literal backslash."""
    separator, quote = map(re.escape, dialect[:2])
    if "\0" in text:  # Arrow can overlook a separator after one
        text = text.replace("\0", "")
    if dialect.separator == " ":
        text = "".join(f"{line.strip()}\n" for line in _lines_of(text.replace("\t", " ")))
    if dialect.has_escapes:  # Arrow would drop a backslash that escapes nothing, as in \N
        text = re.sub(rf"(\\[\\{quote}{separator}])|\\", lambda match: match[1] or "\\\\", text)
    is_aligned = dialect.separator == " " and "  " in text
    if is_aligned and dialect.quote not in text:
        text = re.sub("  +", " ", text)
    elif is_aligned or _has_space_before(dialect.quote, text):
        escape = r"\\." if dialect.has_escapes else "(?!)"
        quoted = rf"{quote}(?:{escape}|{quote}{quote}|[^{quote}])*+"
        spaces = " +" if is_aligned else "(?!)"
        # Spaces at the start of a cell are dropped. Quoted and escaped text is matched to keep it.
        pattern = rf"(?<![^{separator}\r\n])(?: *({quoted})|{spaces})|({escape})"
        text = "".join(filter(None, re.split(pattern, text)))
    return text if text.endswith(("\n", "\r")) else f"{text}\n"


def _has_space_before(mark: str, text: str) -> bool:
    if mark not in text:
        return False
    codes = np.frombuffer(text.encode(), np.uint8)  # `in` is slow for two characters
    return bool((codes[np.flatnonzero(codes == ord(mark)) - 1] == ord(" ")).any())


def _lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _count_lines(data: bytes) -> int:
    """Return the number of line ends in a text, where CR LF is one."""
    codes = np.frombuffer(data, np.uint8)  # NumPy counts several times as fast as `bytes`
    ends = codes == ord("\n")
    if b"\r" in data:
        ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))


def _height(cells: list[str]) -> int:
    """Return the number of lines that a row takes up."""
    text = ",".join(cells)
    return 1 + text.count("\n") + text.count("\r") - text.count("\r\n")


def _ends_line(cells: list[str]) -> bool:
    """Return whether the last cell ends with a line end, as it does if its quote is still open."""
    return cells[-1].endswith(("\n", "\r"))


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Return whether a record of several lines is really several rows, joined by a stray quote."""
    lines = [line for line in separator.join(cells).splitlines() if line]
    if not lines:
        return False
    n_separators, n_lines_alike = Counter(line.count(separator) for line in lines).most_common(1)[0]
    fills_a_row = n_separators >= max(len(cells) - 1, 1)
    return fills_a_row and n_lines_alike > max(1, 2 * len(lines) / 3)


def _open_quote_error(line: int) -> InputError:
    return InputError(
        f"Line {line} has a quote that is never closed on its row, or an overlong cell."
    )
