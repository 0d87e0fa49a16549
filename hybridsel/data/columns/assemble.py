"""From a RawTable and the user's options to a Dataset."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self, cast

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel.data.columns.features import Feature, Interpreter, stack
from hybridsel.data.columns.target import classes_of, default_target, ends_in_totals, labelled
from hybridsel.data.columns.values import Cells, TextCells, read_columns
from hybridsel.data.dataset import Dataset
from hybridsel.data.describe import counted, listed
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.raw import RawTable
from hybridsel.errors import InputError


class _Roles(NamedTuple):
    """The options, as positions of columns."""

    target: int
    groups: int | None
    categorical: set[int]
    numeric: set[int]
    left_out: dict[int, str]  # with the reason

    @classmethod
    def of(cls, table: RawTable, options: SourceOptions) -> Self:
        drop, categorical, numeric = (
            {table.find(name, option) for name in getattr(options, option)}
            for option in ("drop", "categorical", "numeric")
        )
        groups = None if options.groups is None else table.find(options.groups, "groups")
        taken = drop if groups is None else drop | {groups}
        if options.target is None:
            target = default_target(table, taken)
        else:
            target = table.find(options.target, "target")
        if target in taken:
            option = "drop" if target in drop else "groups"
            raise InputError(f"The target {table.names[target]!r} cannot also be in `{option}`.")
        if both := categorical & numeric:
            name = table.names[min(both)]
            raise InputError(f"{name!r} is under both `categorical` and `numeric`.")
        ruled_out = dict.fromkeys(table.targets, "another target") | dict(table.excluded)
        left_out = {i: why for i, why in ruled_out.items() if i not in categorical | numeric}
        left_out |= dict.fromkeys(drop, "listed under `drop`")
        left_out = {i: why for i, why in left_out.items() if i not in (target, groups)}
        return cls(target, groups, categorical, numeric, left_out)


def assemble(
    name: str, table: RawTable, options: SourceOptions, origin: Mapping[str, str]
) -> Dataset:
    roles = _Roles.of(table, options)
    wanted = [index for index in range(len(table.names)) if index not in roles.left_out]
    labels = {roles.target, *roles.categorical, *(table.nominal - roles.numeric)}
    if roles.groups is not None:
        labels.add(roles.groups)
    cells = read_columns(table, wanted, labels, options)
    notes = list(table.notes)
    rows = _keep_labelled_rows(table, cells, roles.target, notes)
    reader = Interpreter(options, lambda row: table.place(int(rows[row])), notes)

    target = table.names[roles.target]
    trusted = roles.target in roles.categorical | table.nominal
    target_cells = cast(TextCells, cells.pop(roles.target))
    y, classes = classes_of(target, target_cells, trusted)
    reader.note_misspellings(target, target_cells)
    groups = (
        None if roles.groups is None else _groups(cast(TextCells, cells.pop(roles.groups)), notes)
    )
    columns, values = zip(*_features(table, cells, roles, reader), strict=True)
    X = stack(values)
    return Dataset(name, X, y, columns, target, classes, rows, groups, tuple(notes), origin)


def _keep_labelled_rows(
    table: RawTable, cells: dict[int, Cells], target: int, notes: list[str]
) -> Ints:
    """Cut every column down to the rows that have a class, and return their positions."""
    keep = labelled(cast(TextCells, cells[target]))
    if not keep.all():
        notes.append(
            f"Left out {counted(int((~keep).sum()), 'row')} with no target, the first on "
            f"{table.place(int(keep.argmin()))}."
        )
    if keep[-1] and ends_in_totals(cells.values()):
        keep[-1] = False
        notes.append(f"Left out {table.place(len(keep) - 1)}: totals.")
    rows = np.flatnonzero(keep)
    if len(rows) < len(keep):
        for index, column in cells.items():
            cells[index] = column.take(rows)
    return rows


def _groups(cells: TextCells, notes: list[str]) -> Ints:
    positions, names = cells.labels()
    groups = np.append(positions, -1)[cells.codes]
    if loose := int((groups < 0).sum()):
        groups[groups < 0] = len(names) + np.arange(loose)
        notes.append(f"Each row with no group ({loose:,} in all) is a group of its own.")
    return groups


def _features(
    table: RawTable, cells: dict[int, Cells], roles: _Roles, reader: Interpreter
) -> list[Feature]:
    features, left_out = [], dict(roles.left_out)
    headerless = not any(table.header)
    for index in list(cells):
        name, column = table.names[index], cells.pop(index)
        outcome: Feature | str
        if index in roles.categorical and len(cast(TextCells, column).texts):
            outcome = reader.categories(name, cast(TextCells, column))
        elif index in roles.numeric:
            outcome = reader.numbers(name, column)
        else:
            named = headerless or bool(table.header[index])
            outcome = reader.infer(name, column, named, index in table.nominal)
        if not isinstance(outcome, str):
            features.append(outcome)
        elif table.header[index] or outcome != "no values":  # padding needs no note
            left_out[index] = outcome
    omissions = list(_omissions(table, left_out))
    if not any(np.fmin.reduce(values) < np.fmax.reduce(values) for _, values in features):
        problem = "Every usable column is constant." if features else "No usable column is left."
        if any(np.isnan(values).any() for _, values in features):
            problem += " Blank cells count as missing: if they mean no, fill them in."
        target = f"The target is {table.names[roles.target]!r}."
        raise InputError(" ".join([problem, target, *omissions]))
    reader.notes.extend(omissions)
    return features


def _omissions(table: RawTable, left_out: Mapping[int, str]) -> Iterable[str]:
    by_reason = defaultdict(list)
    for index, reason in sorted(left_out.items()):
        by_reason[reason].append(repr(table.names[index]))
    return (f"Left out {listed(names, 15)}: {reason}." for reason, names in by_reason.items())
