"""Columns that name a row, or the person or thing behind it, and so are no features."""

import re
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.readers.raw import RawTable

MANY = 20  # more distinct values than a set of codes usually has
_ID_NAME = re.compile(
    r"(?i:(^|[ _.-]|row|record|case|sample|device)(uu|gu)?id(entifier)?:?$|^id[ _.-]"
    r"|^((p|pt|u|usubj)id|mrn|ssn|e-?mail|(full.?)?name|account.?(no|number))$)|[a-z]I[Dd]$"
)
_PERSON = (
    "patient|subject|subj|participant|respondent|volunteer|individual|donor|person|customer"
    "|client|user|employee|speaker|student"
)
_PERSON_NAME = re.compile(rf"(?i)id:?|({_PERSON})[ _.-]?(id|no|nr|nbr|num|number|code|key|name|#)?")
_CODE_NAME = re.compile(r"(?i)(type|kind|category|class|status|source)[ _.-]?id$")
# These also name measurements, so they count only if no value repeats.
_ROW_NAME = re.compile(
    r"(?i)(idx|index|key|row|no|nr|#|unnamed: \d+|(row|record|case|serial|sample)[ _.]?"
    r"(no|nr|num|number|names?))\.?"
)

Rank = tuple[bool, bool, int]  # how good a choice for the groups an id is: the greatest is taken


class Identifier(NamedTuple):
    reason: str  # for leaving it out
    rank: Rank | None = None  # if it can be the groups


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _PERSON_NAME.fullmatch(name))


def id_in_numbers(table: RawTable, index: int, values: Float64) -> Identifier | None:
    """Distinct whole numbers may be measurements, so an id needs a name or a gapless run."""
    name, first = table.names[index], values[:200]
    named = bool(table.header[index]) or not any(table.header)
    if table.curated or (first > np.floor(first)).any():
        return None
    if named and not has_id_name(name) and 2 * len(set(first.tolist())) < len(first):
        return None
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    unique, many = len(distinct) == len(values), len(distinct) > MANY
    identifier = _by_name(name, counts, table.declares_types, "`numeric` keeps such a column")
    if identifier and identifier.rank:
        return identifier
    if (np.diff(distinct) == 1).all() and (unique or (counts == 2).all()):
        ascending = (np.diff(values[: len(distinct)]) == 1).all()
        if (ascending and (unique or many)) or (many and distinct[0] in (0, 1)):
            return Identifier("row numbers; `numeric` keeps such a column")
    if (unique and _ROW_NAME.fullmatch(name)) or (not named and (unique or many)):
        return Identifier("an id; `numeric` keeps such a column")
    return identifier


def id_in_words(table: RawTable, index: int, cells: TextCells) -> Identifier | None:
    name, counts = table.names[index], cells.counts
    declared = table.declares_types or table.curated or index in table.nominal
    way_out = "`categorical` keeps such a column"
    few_words = len(counts) <= MANY and not re.search(r"\d", "".join(cells.texts.to_pylist()))
    # The few words under `subject` or `customer` are kinds, such as Physics or Loyal.
    kinds = few_words and not _ID_NAME.search(name)
    if not (kinds or table.curated) and (identifier := _by_name(name, counts, declared, way_out)):
        return identifier
    reason = f"names, ids or free text; {way_out}"
    if cells.declared:  # a list of levels is believed, unless it merely names the rows
        names_rows = len(counts) == len(cells.codes) and not table.curated
        return Identifier(reason) if names_rows else None
    if len(counts) >= 0.9 * len(cells.codes):
        return Identifier(reason)
    if not declared and len(counts) >= MANY and 2 * len(counts) >= counts.sum():
        # A stock phrase in free text would make one large group.
        small_groups = 1 < counts.max() <= max(5, len(cells.codes) / 100)
        return Identifier(reason, _rank(counts, by_name=False) if small_groups else None)
    return None


def id_left_out(table: RawTable, index: int, cells: TextCells) -> Identifier | None:
    """A column that is no feature anyway, but whose rows must still stay together."""
    if not len(cells.texts):
        return None
    if index in table.ids:  # whatever its name
        return _by_name("id", cells.counts, False, "`keep` keeps it")
    return id_in_words(table, index, cells)


def _by_name(name: str, counts: Ints, declared: bool, way_out: str) -> Identifier | None:
    """Of the columns that are named like ids, those with a few values are codes, and features."""
    is_person = bool(_PERSON_NAME.fullmatch(name))
    if not is_person and not _ID_NAME.search(name):
        return None
    reason = f"an id; {way_out}"
    if counts.max() == 1:
        return Identifier(reason) if len(counts) > 1 else None
    if not is_person and (declared or len(counts) <= MANY or _CODE_NAME.search(name)):
        return None
    if len(counts) < 5 or (len(counts) <= 100 and 4 * counts.max() > counts.sum()):
        return None  # too few or too uneven to make five folds of
    return Identifier(reason, _rank(counts, by_name=True))


def _rank(counts: Ints, by_name: bool) -> Rank:
    """The finest id wins, but not one that repeats only here and there."""
    return by_name, bool(len(counts) < 0.9 * counts.sum()), len(counts)
