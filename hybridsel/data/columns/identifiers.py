"""The detection of ids: columns that name a row, or the person or thing behind it.

An id is no feature. One whose values repeat can define the groups of rows that stay together.
"""

import re
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.readers.raw import RawTable

MAX_CODES = 20  # the distinct values that a set of codes usually has at most
# A fraction or many repeats in this many first rows rule out an id, which saves sorting all rows.
PROBED_ROWS = 200
NEARLY_ALL_SHARE = 0.9  # the share of rows that counts as nearly all of them
_MIN_GROUPS = 5  # one for each fold
_FEW_GROUPS = 100  # with at most this many groups, the next limit applies
_MAX_GROUP_SHARE = 1 / 4  # the share of the rows that one group may have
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


class GroupsRank(NamedTuple):
    """The priority of a repeating id to become the groups. Of several ids, the greatest wins."""

    by_name: bool  # whether its name marks it as an id
    repeats_often: bool
    names_a_person: bool
    distinct: int  # the number of its values


class Identifier(NamedTuple):
    """The finding that a column is an id or free text, and so no feature."""

    what: str  # such as "row numbers"
    kept_by: str  # the option that makes it a feature all the same
    rank: GroupsRank | None = None  # if it can be the groups

    @property
    def reason(self) -> str:
        """The reason for leaving the column out, as the note to the user gives it."""
        option = self.kept_by
        return f"{self.what}; to keep such a column, list it under `{option}` (--{option})"


def has_id_name(name: str) -> bool:
    """Return whether a column's name suggests an id, as `patient_id` or `customer` does."""
    return bool(_ID_NAME.search(name) or _PERSON_NAME.fullmatch(name))


def id_in_numbers(table: RawTable, index: int, values: Float64) -> Identifier | None:
    """Return an `Identifier` if a numeric column is an id or holds row numbers, or else None.

    Distinct whole numbers may be measurements, so an id also needs a telltale name, a blank name as
    pandas' index has, or consecutive values.
    """
    name, first_values = table.names[index], values[:PROBED_ROWS]
    lacks_name = any(table.header) and not table.header[index]  # as pandas' index does
    if table.curated or (first_values > np.floor(first_values)).any():
        return None
    if (
        not (lacks_name or has_id_name(name))
        and len(set(first_values.tolist())) < len(first_values) / 2
    ):
        return None
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_unique, has_many_values = len(distinct) == len(values), len(distinct) > MAX_CODES
    identifier = _id_by_name(name, counts, "numeric")
    if identifier and identifier.rank:
        return identifier
    # Two files that were joined have each row number twice.
    if (np.diff(distinct) == 1).all() and (is_unique or (counts == 2).all()):
        ascending = (np.diff(values[: len(distinct)]) == 1).all()
        if (ascending and (is_unique or has_many_values)) or (
            has_many_values and distinct[0] in (0, 1)
        ):
            return Identifier("row numbers", "numeric")
    if (is_unique and _ROW_NAME.fullmatch(name)) or (lacks_name and (is_unique or has_many_values)):
        return Identifier("an id", "numeric")
    return identifier


def id_in_words(table: RawTable, index: int, cells: TextCells) -> Identifier | None:
    """Return an `Identifier` if a text column is an id or free text, or else None.

    The signs are the name of an id, or texts that few rows share.
    """
    name, counts, rows = table.names[index], cells.counts, len(cells.codes)
    declared = table.declares_types or table.curated or index in table.nominal
    few_words = len(counts) <= MAX_CODES and not re.search(r"\d", "".join(cells.texts.to_pylist()))
    # The few words under `subject` or `customer` are kinds, such as Physics or Loyal.
    are_kinds = few_words and not _ID_NAME.search(name)
    if not (are_kinds or table.curated) and (
        identifier := _id_by_name(name, counts, "categorical")
    ):
        return identifier
    free_text = Identifier("names, ids or free text", "categorical")
    if cells.declared:  # a list of levels is believed, unless it merely names the rows
        return free_text if len(counts) == rows and not table.curated else None
    if len(counts) >= NEARLY_ALL_SHARE * rows:
        return free_text
    if not declared and len(counts) >= MAX_CODES and counts.mean() <= 2:
        # A stock phrase in free text would make one large group.
        small_groups = 1 < counts.max() <= max(5, rows / 100)
        return free_text._replace(rank=_rank(counts)) if small_groups else free_text
    return None


def rank_of_left_out(table: RawTable, index: int, cells: TextCells) -> GroupsRank | None:
    """Return the priority as groups of a column that is no feature anyway.

    The result is None unless it is an id whose values repeat.
    """
    if not len(cells.texts):
        return None
    if index in table.ids:  # whatever its name
        identifier = _id_by_name("id", cells.counts, kept_by="keep")
    else:
        identifier = id_in_words(table, index, cells)
    return identifier.rank if identifier else None


def _id_by_name(name: str, counts: Ints, kept_by: str) -> Identifier | None:
    """Return an `Identifier` if a column is named like an id and its value `counts` fit one.

    A column with such a name but only a few values holds category codes, and gives None.
    """
    is_person = bool(_PERSON_NAME.fullmatch(name))
    if not is_person and not _ID_NAME.search(name):
        return None
    if counts.max() == 1:
        return Identifier("an id", kept_by) if len(counts) > 1 else None
    if not is_person and (len(counts) <= MAX_CODES or _CODE_NAME.search(name)):
        return None
    too_uneven = len(counts) <= _FEW_GROUPS and counts.max() > _MAX_GROUP_SHARE * counts.sum()
    if len(counts) < _MIN_GROUPS or too_uneven:
        return None
    return Identifier("an id", kept_by, _rank(counts, by_name=True, names_a_person=is_person))


def _rank(counts: Ints, by_name: bool = False, names_a_person: bool = False) -> GroupsRank:
    """Return the priority as groups of an id, from the number of rows for each of its values."""
    repeats_often = bool(len(counts) < NEARLY_ALL_SHARE * counts.sum())
    return GroupsRank(by_name, repeats_often, names_a_person, len(counts))
