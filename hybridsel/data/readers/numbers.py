"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64, Mask
from hybridsel.data.readers.raw import as_text

BLANKS = ("", "?", "<null>")
# Missing in any column. They are spelt out, since Na is sodium and Nan a name.
GAPS = frozenset(
    {
        *BLANKS,
        *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "#NA", "#N/A", "#N/A N/A"),
        *("NaN", "nan", "NAN", "-NaN", "-nan", "NaT", "NULL", "Null", "null", "\\N"),
        *("1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
        *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    }
)
# Missing among numbers, in any case.
NO_NUMBER = {*map(str.lower, GAPS), "none", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
EITHER_MARK = ".,"  # for a decimal mark: not even 1.234 can be taken for a fraction

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


def _form(decimal: str, thousands: str) -> str:
    """The pattern of a number with these marks, which both Python and Arrow can use."""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}'][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    return rf"(?i)^[+-]?(?:{digits}|inf|infinity)$"


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_POINT, _COMMA = re.compile(_FORMS["."]), re.compile(_FORMS[","])
_REWRITES = (
    ("\N{MINUS SIGN}", "-"),
    (r"^\((.+)\)$", r"-\1"),  # an accountant's negative
    (r"^(.+[.,][0-9]+)-$", r"-\1"),  # a minus at the end
    (r"^([+-]?)[$€£¥]\s*", r"\1"),  # a currency in front
    (f"[{_SPACES}]*[$€£¥%]$", ""),  # a currency or a percent sign at the end
)


class ParsedNumbers(NamedTuple):
    values: Float64  # NaN for all but numbers
    words: Mask  # neither a number nor a mark for a missing one
    unclear: Mask  # a number such as 1,234 whose mark could be for decimals or thousands
    mark: str = "."  # what was taken for the decimal mark
    thousands: bool = False  # whether the other mark occurs


def is_number(cell: str) -> bool:
    return bool(_POINT.match(cell) or _COMMA.match(cell))


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The mark that the columns of numbers agree on, if any of their cells allows only one."""
    marks = set()
    for cells in columns:
        texts = set(cells) - {""}
        with_point, with_comma = set(filter(_POINT.match, texts)), set(filter(_COMMA.match, texts))
        if len(with_point | with_comma) > len(texts) / 2:
            if with_point - with_comma:
                marks.add(".")
            if with_comma - with_point:
                marks.add(",")
    return marks.pop() if len(marks) == 1 else None


def plain_numbers(cells: pa.Array, decimal: str | None) -> Float64 | None:
    """The quick way for a clean column: its values, or None if any cell needs a closer look."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type == pa.float64() or pa.types.is_integer(cells.type):
        return cells.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    is_text = cells.type in (pa.string(), pa.large_string())
    cells = as_text(cells)  # through text, a float32 0.1 becomes the 0.1 that a CSV file gives
    if is_text and decimal in (",", EITHER_MARK):
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
    values = _cast(cells)
    if values is None:
        cells = pc.ascii_trim_whitespace(cells)
        values = _cast(pc.if_else(pc.is_in(cells, pa.array([*BLANKS, "NA"])), None, cells))
    return values


def _cast(cells: pa.Array) -> Float64 | None:
    try:
        if len(cells) and cells[0].is_valid:
            float(cells[0].as_py())  # Arrow's cast goes on after a failure, and failing is slow
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except ValueError:
        return None


def parse_numbers(texts: pa.Array, decimal: str | None) -> ParsedNumbers:
    """Read one column's texts by the mark that fits more of them. `decimal` settles a tie."""
    absent = _mask(pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER)))
    if not pc.any(pc.match_substring_regex(texts, r"(?i)\d|inf")).as_py():
        return ParsedNumbers(np.full(len(texts), np.nan), ~absent, np.zeros_like(absent))
    for pattern, replacement in _REWRITES:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    fits = {mark: _mask(pc.match_substring_regex(texts, form)) for mark, form in _FORMS.items()}
    lead = int(fits["."].sum() - fits[","].sum())  # of the point over the comma
    mark = "," if lead < 0 or (lead == 0 and decimal == ",") else "."
    digits = pc.replace_substring_regex(texts.filter(fits[mark]), rf"[^-+\w{mark}]", "")
    values = np.full(len(texts), np.nan)
    values[fits[mark]] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    has = {each: fits[mark] & _mask(pc.match_substring(texts, each)) for each in _FORMS}
    other = "," if mark == "." else "."
    # 5,125 among fractions such as 5.13 may be a slip, unless the likes of 1,234.5 are there too.
    mixed = has[mark].any() and fits[other][has[other]].all()
    unclear = has[other] & (mixed or (lead == 0 and decimal not in _FORMS))
    if lead == 0 and decimal == EITHER_MARK:
        unclear |= has[mark]
    return ParsedNumbers(values, ~fits[mark] & ~absent, unclear, mark, bool(has[other].any()))


def marked_numbers(missing: Iterable[str], decimal: str | None) -> list[float]:
    """The values of the user's marks for a missing cell, such as -999, with NaN for a word."""
    return [
        parse_numbers(pa.array([mark]), decimal if "," in mark else ".").values[0]
        for mark in missing
    ]


def is_marked(texts: pa.Array, missing: Sequence[str], decimal: str | None) -> Mask:
    """The texts that are one of these marks, or another spelling of its number."""
    marked = _mask(pc.is_in(texts, pa.array(missing, pa.string())))
    if np.isnan(numbers := marked_numbers(missing, decimal)).all():
        return marked
    return marked | np.isin(parse_numbers(texts, decimal).values, numbers)


def _mask(flags: pa.Array) -> Mask:
    return flags.to_numpy(zero_copy_only=False)
