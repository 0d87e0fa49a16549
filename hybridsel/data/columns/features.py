"""The inference of each column's type: numbers, dates, categories, an id, or nothing usable."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64
from hybridsel._core.phrases import listed
from hybridsel.data.columns.dates import holds_dates
from hybridsel.data.columns.identifiers import (
    MAX_CODES,
    NEARLY_ALL_SHARE,
    PROBED_ROWS,
    GroupsRank,
    Identifier,
    has_id_name,
    id_in_numbers,
    id_in_words,
    rank_of_left_out,
)
from hybridsel.data.columns.reader import ColumnReader, Feature, store_column
from hybridsel.data.columns.roles import Roles
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.dataset import Column
from hybridsel.data.readers.raw import RawTable
from hybridsel.errors import InputError

UNCLEAR_DATES = "dates whose day or month could come first; set `date_order` to dmy or mdy"
_NO_VALUES = "no values"
_MANY_VALUES = 10  # this many distinct numbers, or codes, are not typing errors
_INEXACT_FROM = 2.0**53  # from here on, different whole numbers can round to one float
_MAX_WORD_SHARE = 1 / 20  # up to this many words for each number are typing errors


class Features(NamedTuple):
    """The feature matrix, its columns, and the id columns that may define groups of rows."""

    X: Float64
    columns: tuple[Column, ...]
    repeating_ids: list[int]  # their positions in the table, in falling order of priority


def read_features(reader: ColumnReader, roles: Roles) -> Features:
    """Read all candidate columns, and return those that are usable as features.

    The others are left out with a note. Raise InputError if no feature varies.
    """
    table, left_out = reader.table, dict(roles.left_out)
    X, columns = np.empty((len(reader.rows), len(roles.features))), list[Column]()
    ranks: dict[int, GroupsRank] = {}
    varies = False
    for index in roles.features:
        if index in roles.numeric:
            outcome: Feature | Identifier | str = reader.numbers(index)
        else:
            categorical, vouched = index in roles.categorical, index in roles.vouched
            outcome = infer_column(reader, index, categorical=categorical, vouched=vouched)
        if isinstance(outcome, Feature):
            store_column(X, len(columns), outcome.values)
            columns.append(outcome.column)
            varies = varies or len(np.unique(outcome.values)) > 1
        elif isinstance(outcome, Identifier):
            left_out[index] = outcome.reason
            if outcome.rank:
                ranks[index] = outcome.rank
        elif index in roles.keep:
            raise InputError(
                f"Column {table.names[index]!r} is listed under `keep`, but has {outcome}."
            )
        elif table.header[index] or outcome != _NO_VALUES:  # padding needs no note
            left_out[index] = outcome

    if not varies:
        problem = "Every usable column is constant." if columns else "No usable column is left."
        target = f"The target is {table.names[roles.target]!r}."
        raise InputError(" ".join([problem, target, *_left_out_notes(table, left_out)]))
    ranks = ranks | _ranks_left_out(reader, roles) if roles.finds_groups else {}
    # The repeating ids get notes of their own.
    other_reasons = {index: reason for index, reason in left_out.items() if index not in ranks}
    reader.notes.extend(_left_out_notes(table, other_reasons))
    repeating_ids = sorted(ranks, key=lambda index: ranks[index], reverse=True)
    return Features(np.ascontiguousarray(X[:, : len(columns)]), tuple(columns), repeating_ids)


def _left_out_notes(table: RawTable, reasons: dict[int, str]) -> list[str]:
    """Return one note for each reason, naming the columns that were left out for it."""
    by_reason = defaultdict(list)
    for index, reason in sorted(reasons.items()):
        by_reason[reason].append(repr(table.names[index]))
    return [f"Left out {listed(names, 15)}: {reason}." for reason, names in by_reason.items()]


def _ranks_left_out(reader: ColumnReader, roles: Roles) -> dict[int, GroupsRank]:
    """Return the priority as groups of each repeating id that is dropped or excluded, by position.

    Such rows must still stay together: a model can recognise a patient by the other cells.
    """
    table, ranks = reader.table, {}
    for index in roles.left_out:
        may_be_id = index in table.ids or has_id_name(table.names[index])
        if may_be_id and (rank := rank_of_left_out(table, index, reader.text(index))):
            ranks[index] = rank
    return ranks


def infer_column(
    reader: ColumnReader, index: int, *, categorical: bool = False, vouched: bool = False
) -> Feature | Identifier | str:
    """Infer a column's type. Return its `Feature`, an `Identifier`, or the reason it is unusable.

    `categorical` forces it to be read as categories. `vouched` means that the user named it as a
    feature, so it is never taken for an id.
    """
    nominal = categorical or index in reader.table.nominal
    if not nominal and (numbers := reader.plain_numbers(index)):
        return _from_numbers(reader, index, numbers, vouched)
    cells = reader.text(index)
    if len(cells.texts) == 0:
        return _NO_VALUES
    if nominal:
        return _from_words(reader, index, cells, vouched)
    if holds_dates(cells.texts):
        dates = reader.parse_dates(cells)
        if dates.unclear.any():
            return UNCLEAR_DATES
        return reader.dates(index, cells, dates)
    ids_with_words = has_id_name(reader.table.names[index]) and cells.parsed.words.any()
    if _holds_numbers(cells) and not ids_with_words:
        return _from_numbers(reader, index, reader.written_numbers(index, cells), vouched)
    outcome = _from_words(reader, index, cells, vouched)
    if isinstance(outcome, Feature):
        _note_words_among_numbers(reader, index, cells)
    return outcome


def _from_numbers(
    reader: ColumnReader, index: int, numbers: Feature, vouched: bool
) -> Feature | Identifier | str:
    """Return a column of numbers as a feature, unless it is an id or has no values."""
    if np.isnan(numbers.values).all():
        return _NO_VALUES
    if vouched:
        return numbers
    if has_id_name(numbers.column.name) and np.nanmax(np.abs(numbers.values)) >= _INEXACT_FROM:
        return _from_words(reader, index, reader.text(index), vouched)
    if identifier := id_in_numbers(reader.table, index, numbers.values):
        return identifier
    _note_possible_id(reader, numbers.column.name, numbers.values)
    return numbers


def _from_words(
    reader: ColumnReader, index: int, cells: TextCells, vouched: bool
) -> Feature | Identifier:
    """Return a column of texts as a categorical feature, unless it is an id or free text."""
    if not vouched:
        if identifier := id_in_words(reader.table, index, cells):
            return identifier
        _note_id_name(reader, reader.table.names[index], len(cells.texts))
    return reader.categories(index, cells)


def _holds_numbers(cells: TextCells) -> bool:
    """Return whether a column is numeric, so that any words in it are errors.

    The alternative is a column of categories such as 1, 2, 3 and more.
    """
    is_word, is_number = cells.parsed.words, ~np.isnan(cells.parsed.values)
    if 0 < is_number.sum() < _MANY_VALUES:  # as in None, 1, 2, where it is no gap
        is_word = is_word | np.array([t.lower() == "none" for t in cells.texts.to_pylist()])
    if not is_word.any() or not is_number.any():
        return bool(is_number.any())
    codes = pc.match_substring_regex(cells.texts.filter(is_word), r"^[A-Z]{1,3}[0-9]")
    if pc.sum(codes).as_py() >= _MANY_VALUES:
        return False  # such as the diagnoses 250.01, 428 and V57
    word_rows, number_rows = cells.counts[is_word].sum(), cells.counts[is_number].sum()
    if word_rows < number_rows and word_rows <= max(1, _MAX_WORD_SHARE * number_rows):
        return True
    # However often they occur, a few words are errors beside many numbers, or beside fractions.
    is_fraction = is_number & (cells.parsed.values != cells.parsed.values.round())
    many_numbers = is_number.sum() >= max(_MANY_VALUES, 5 * is_word.sum())
    return bool(many_numbers or is_fraction.sum() > max(3, is_word.sum()))


def _note_words_among_numbers(reader: ColumnReader, index: int, cells: TextCells) -> None:
    """Add a note if a column that was read as categories holds mostly numbers."""
    is_word = np.isnan(cells.parsed.values)
    if cells.counts[~is_word].sum() > cells.counts[is_word].sum():
        row = int(cells.rows_with(is_word).argmax())
        reader.notes.append(
            f"Column {reader.table.names[index]!r} is read as categories, since it has words "
            f"among its numbers, such as {cells.text_at(row)!r} on {reader.location(row)}."
        )


def _note_id_name(reader: ColumnReader, name: str, distinct: int) -> None:
    """Add a note if a feature with several values has the name of an id."""
    if has_id_name(name) and distinct > 2:
        reader.notes.append(
            f"Column {name!r} is used as an input, although its name suggests an id. If new rows "
            f"will have values other than its {distinct:,}, name it as `groups`."
        )


def _note_possible_id(reader: ColumnReader, name: str, values: Float64) -> None:
    """Add a note if a feature of whole numbers may be an id, by its name or its distinct values."""
    first_values = values[:PROBED_ROWS]
    if (first_values > np.floor(first_values)).any():
        return
    if has_id_name(name):
        _note_id_name(reader, name, len(np.unique(values)))
        return
    if len(values) <= MAX_CODES or len(set(first_values.tolist())) < 0.8 * len(first_values):
        return
    # The measurements of a few rows may all differ by chance, but then they do not rise.
    distinct = len(np.unique(values))
    rises = min(distinct / len(values), float(np.mean(np.diff(values) > 0))) >= NEARLY_ALL_SHARE
    if rises or distinct == len(values) >= 100:
        reader.notes.append(
            f"Column {name!r} has a different whole number in nearly every row. If it is an id, "
            "`drop` it, or name it as `groups` if it repeats."
        )
