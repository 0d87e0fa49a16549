"""The parsing of numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64, Mask
from hybridsel.data.readers.amounts import SPACES, matches, may_have_three_decimals, split_amounts
from hybridsel.data.readers.clock_times import CLOCK_TIME, clock_seconds
from hybridsel.data.readers.raw import as_text

BLANKS = ("", "?", "<null>")
# The marks for a missing cell in any column. Case matters, since Na is sodium and Nan a name.
GAPS = frozenset(
    {
        *BLANKS,
        *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "#NA", "#N/A", "#N/A N/A"),
        *("NaN", "nan", "NAN", "-NaN", "-nan", "NaT", "NULL", "Null", "null", "\\N"),
        *("1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
        *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    }
)
# The marks for a missing cell in a column of numbers, in lower case.
NO_NUMBER = {*map(str.lower, GAPS), "none", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
# Stands for a decimal mark that is so uncertain that even 1.234 is ambiguous.
EITHER_MARK = ".,"

# The first cells of a longer column are tried alone, since Arrow's cast goes on after a failure.
_PROBED_CELLS, _SHORT_COLUMN = 50, 2_000
_GROUPING = SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"


def _number_pattern(decimal: str, thousands: str) -> str:
    """Return a regular expression, valid in Python and Arrow, for a number with these marks."""
    in_threes = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUPING}][0-9]{{3}})+"
    in_lakhs = r"|[1-9][0-9]{0,2}(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""  # 5,29,550
    whole = f"(?:[0-9]+|{in_threes}{in_lakhs})"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    return rf"(?i)^[+-]?(?:{digits}|inf|infinity)$"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_WITH_POINT = re.compile(_PATTERNS["."])
_WITH_COMMA = re.compile(_PATTERNS[","])


class ParsedNumbers(NamedTuple):
    """The result of `parse_numbers`, with one entry in each array for each text."""

    values: Float64  # NaN for all but numbers
    words: Mask  # neither a number nor a mark for a missing one
    unclear: Mask  # a number such as 1,234 whose mark could be for decimals or thousands
    percent: Mask  # a number with a percent sign, whose value is in hundredths
    mark: str = "."  # what was taken for the decimal mark
    thousands: bool = False  # whether the other mark occurs
    currencies: tuple[str, ...] = ()


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with either a decimal point or a decimal comma."""
    return bool(_WITH_POINT.match(cell) or _WITH_COMMA.match(cell))


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """Return the decimal mark that the numeric columns show, or None for neither or both."""
    marks = set()
    for cells in columns:
        texts = set(cells) - {""}
        with_point = set(filter(_WITH_POINT.match, texts))
        with_comma = set(filter(_WITH_COMMA.match, texts))
        if len(with_point | with_comma) > len(texts) / 2:
            if with_point - with_comma:
                marks.add(".")
            if with_comma - with_point:
                marks.add(",")
    return marks.pop() if len(marks) == 1 else None


def plain_numbers(cells: pa.Array, decimal: str | None) -> Float64 | None:
    """Quickly convert a column of plain numbers, or return None if it needs `parse_numbers`."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type == pa.float64() or pa.types.is_integer(cells.type):
        return cells.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    if len(cells) > _SHORT_COLUMN and plain_numbers(cells[:_PROBED_CELLS], decimal) is None:
        return None
    is_text = cells.type in (pa.string(), pa.large_string())
    cells = as_text(cells)  # through text, a float32 0.1 becomes the 0.1 that a CSV file gives
    if is_text and decimal in (",", EITHER_MARK):
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
    values = _cast(cells)
    if values is None:
        cells = pc.ascii_trim_whitespace(cells)
        values = _cast(pc.if_else(pc.is_in(cells, pa.array([*BLANKS, "NA"])), "", cells))
    return values


def _cast(cells: pa.Array) -> Float64 | None:
    """Cast texts to floats, with NaN for an empty one, or return None if any is no number."""
    _, bounds, content = cells.buffers()
    ends = np.frombuffer(bounds, np.int32, cells.offset + len(cells) + 1)
    if not (is_filled := ends[1:] > ends[:-1]).all():  # mark the gaps without a copy of the texts
        valid = pa.py_buffer(np.packbits(is_filled, bitorder="little"))
        cells = pa.StringArray.from_buffers(len(cells), bounds, content, valid, -1, cells.offset)
    try:
        if len(cells) > _SHORT_COLUMN:
            cells[:_PROBED_CELLS].cast(pa.float64())
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(
    texts: pa.Array, decimal: str | None, known_numeric: bool = False
) -> ParsedNumbers:
    """Parse a column's texts with the decimal mark that fits more of them, or `decimal` in a tie.

    A column of times such as 13:30 gives seconds. In a column that is `known_numeric`, a text such
    as RM101 is an amount and not a code.
    """
    is_missing = _mask(pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER)))
    if not (known_numeric or matches(texts, r"(?i)\d|inf").any()):
        nowhere = np.zeros_like(is_missing)
        return ParsedNumbers(np.full(len(texts), np.nan), ~is_missing, nowhere, nowhere)
    texts, percent, currencies, implies_point = split_amounts(texts, known_numeric)
    fits = {mark: matches(texts, form) for mark, form in _PATTERNS.items()}
    point_lead = int(fits["."].sum() - fits[","].sum())  # how many more texts a point fits
    mark = "," if point_lead < 0 or (point_lead == 0 and decimal == ",") else "."
    values = np.full(len(texts), np.nan)
    values[fits[mark]] = _to_floats(texts.filter(fits[mark]), mark, percent[fits[mark]])
    is_time = matches(texts, CLOCK_TIME)
    is_time &= (is_time | is_missing).all()  # among other texts, 16:10 may be a ratio
    values[is_time] = [clock_seconds(text) for text in texts.filter(is_time).to_pylist()]
    has_mark = {each: fits[mark] & _mask(pc.match_substring(texts, each)) for each in _PATTERNS}
    other = "," if mark == "." else "."
    # 5,125 among fractions such as 5.13 may be a typo, unless forms like 1,234.5 occur too.
    mixed = has_mark[mark].any() and fits[other][has_mark[other]].all()
    unclear = has_mark[other] & (mixed or (point_lead == 0 and decimal not in _PATTERNS))
    if point_lead == 0 and decimal == EITHER_MARK:
        unclear |= has_mark[mark]
    elif implies_point and mark == ".":  # as in $16,837
        unclear[:] = False
    words, thousands = ~(fits[mark] | is_time | is_missing), bool(has_mark[other].any())
    return ParsedNumbers(values, words, unclear, percent & fits[mark], mark, thousands, currencies)


def decimal_of_amounts(texts: pa.Array, shown: str | None) -> str | None:
    """Return the decimal mark for amounts of money whose only mark has three digits after it.

    Money seldom has three decimals, so the mark in "Rp 25.000" separates thousands. Where it may
    have them, the mark that the other columns have `shown` decides, and a point without such
    evidence gives `EITHER_MARK`. The result is None if this rule does not decide.
    """
    amounts = split_amounts(texts, known_numeric=True)
    fits_point, fits_comma = (matches(amounts.numbers, form) for form in _PATTERNS.values())
    if not amounts.currencies or (fits_point != fits_comma).any():
        return None
    numbers = amounts.numbers.filter(fits_point)
    for mark, other in ((".", ","), (",", ".")):
        if matches(numbers, f"[{mark}]").any():
            values = _to_floats(numbers, mark, amounts.percent[fits_point])
            if not may_have_three_decimals(amounts, mark, largest_magnitude(values)):
                return other
            return EITHER_MARK if mark == "." and shown is None else None
    return None


def _to_floats(numbers: pa.Array, mark: str, percent: Mask) -> Float64:
    """Convert valid numbers with this decimal mark to floats, and divide percentages by 100."""
    digits = pc.replace_substring_regex(numbers, rf"[^-+\w{mark}]", "")
    digits = pc.replace_substring(digits, mark, ".")
    if percent.any():
        # An exponent gives exactly the float 0.246, which 24.6 / 100 is not.
        exact = percent & ~matches(digits, "[a-zA-Z]")
        digits = pc.if_else(exact, pc.binary_join_element_wise(digits, "e-2", ""), digits)
        percent = percent & ~exact
    return digits.cast(pa.float64()).to_numpy() / np.where(percent, 100, 1)


def lacks_percent_sign(magnitudes: Float64 | float, largest_percentage: float) -> Mask:
    """Return which numbers are too large to be fractions beside percentages, as 12 beside 15%."""
    return np.greater(magnitudes, max(1, 10 * largest_percentage))


def largest_magnitude(values: Float64) -> float:
    """Return the largest absolute value, ignoring NaN, or 0 if there is none."""
    return float(np.fmax.reduce(np.abs(values), initial=0))


def marked_numbers(missing: Iterable[str], decimal: str | None) -> list[float]:
    """Return the value of each of the user's `missing` marks, such as -999, with NaN for a word."""
    return [
        parse_numbers(pa.array([mark]), decimal if "," in mark else ".").values[0]
        for mark in missing
    ]


def is_marked(texts: pa.Array, missing: Sequence[str], decimal: str | None) -> Mask:
    """Return a mask of the texts that are a `missing` mark, or another spelling of its number."""
    marked = _mask(pc.is_in(texts, pa.array(missing, pa.string())))
    if np.isnan(numbers := marked_numbers(missing, decimal)).all():
        return marked
    return marked | np.isin(parse_numbers(texts, decimal).values, numbers)


def _mask(flags: pa.Array) -> Mask:
    return flags.to_numpy(zero_copy_only=False)
