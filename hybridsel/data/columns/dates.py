"""Dates and times as people write them, as days since 1970-01-01."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from hybridsel._core.arrays import Float64, Mask

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-31
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",  # 31.01.2024
    r"\d\d?/\d\d?/\d\d",  # 1/31/24
    rf"\d\d?[ -]{_MONTH}[ -]\d{{2,4}}",  # 31-Jan-24
    rf"{_MONTH} \d\d?,? \d{{4}}",  # January 31, 2024
)
_DATE = rf"(?i)^({'|'.join(_DAY_FORMS)})(?:[ T,]+(.*))?$"  # a day, and perhaps a time of day
_DAY_AND_MONTH = re.compile(r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.]")
_MONTHS = 12
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MICROSECONDS_A_DAY = 86_400e6


class _FixedCenturies(parser.parserinfo):
    """Two digits are a year from 1969 to 2068, as in POSIX. dateutil would go by today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        if year >= 100 or century_specified:
            return year
        return year + (1900 if year >= 69 else 2000)


_FIXED_CENTURIES = _FixedCenturies()


class ParsedDates(NamedTuple):
    days: Float64  # NaN for a text that is no date
    unclear: Mask  # a date such as 01/02/2024, if nothing tells its order
    day_first: bool | None


def holds_dates(texts: pa.Array) -> bool:
    """Whether distinct texts are dates, but for a few strays."""
    if 2 * pc.sum(pc.match_substring_regex(texts, _DATE)).as_py() <= len(texts):
        return False
    return bool(np.isnan(parse_dates(texts[:200]).days).mean() < 0.5)  # 12-34-5678 is a code


def parse_dates(texts: pa.Array, day_first: bool | None = None) -> ParsedDates:
    """Read distinct texts. `day_first` serves if none of them shows the order of day and month."""
    fits = pc.match_substring_regex(texts, _DATE).to_numpy(zero_copy_only=False)
    written = texts.to_pylist()
    iso = pd.to_datetime(pd.Index(written), format="ISO8601", utc=True, errors="coerce")
    ticks = iso.tz_localize(None).to_numpy().astype("datetime64[us]").astype(np.int64)
    days = np.where(fits & iso.notna(), ticks / _MICROSECONDS_A_DAY, np.nan)

    # The dates that are not in ISO's form, and of those the ones whose order is open.
    others = np.flatnonzero(fits & iso.isna()).tolist()
    orders = {index: found for index in others if (found := _DAY_AND_MONTH.match(written[index]))}
    if any(int(found["first"]) > _MONTHS for found in orders.values()):
        day_first = True
    elif any(int(found["second"]) > _MONTHS for found in orders.values()):
        day_first = False
    elif day_first is None and any(found["mark"] == "." for found in orders.values()):
        day_first = True  # no country writes the month first with points
    unclear = np.zeros(len(written), dtype=np.bool_)
    for index, found in orders.items():
        unclear[index] = day_first is None and int(found["first"]) != int(found["second"])

    # Days and times of day recur, so each is parsed once.
    microseconds = cache(_microseconds)
    month = "second" if day_first else "first"
    for index in others:
        _, day, clock, _ = re.split(_DATE, written[index])
        if index in orders and int(orders[index][month]) > _MONTHS:
            continue  # the other order: dateutil would swap them without a word
        total = microseconds(day, index in orders and bool(day_first))
        total += microseconds(f"1970-01-01 {clock or ''}", False)
        days[index] = total / _MICROSECONDS_A_DAY
    return ParsedDates(days, unclear, day_first)


def iso_date(days: float) -> str:
    moment = _EPOCH + timedelta(milliseconds=round(days * 86_400_000))
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def _microseconds(text: str, day_first: bool) -> float:
    try:
        moment = _moment(text, day_first)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND
    except (ValueError, OverflowError):
        return np.nan


def _moment(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)  # most times of day, and far quicker than dateutil
    with warnings.catch_warnings(action="ignore"):  # of a zone's name, which is passed over
        return parser.parse(text, _FIXED_CENTURIES, dayfirst=day_first)
