"""The resolution of the options that name columns, such as `target` and `drop`, to positions."""

from itertools import combinations
from typing import NamedTuple

from hybridsel.data.columns.target import default_target
from hybridsel.data.options import WEIGHTS_NAME, SourceOptions
from hybridsel.data.readers.raw import RawTable
from hybridsel.errors import InputError

# The pairs of options that may name the same column.
_COMPATIBLE = [
    *({"time", other} for other in ("drop", "numeric", "keep")),
    *({"keep", other} for other in ("categorical", "numeric")),
    *({"drop", other} for other in ("categorical", "numeric", "groups", "folds", "weights")),
    *({"categorical", other} for other in ("target", "groups", "folds")),
    *({"numeric", other} for other in ("target", "groups", "folds", "weights")),
    {"groups", "folds"},
]


class Roles(NamedTuple):
    """The role of each column of a table, by position."""

    target: int
    features: list[int]  # the columns that may turn out to be features
    groups: int | None
    finds_groups: bool  # whether a repeating id is to become the groups
    weights: int | None
    time: int | None
    folds: int | None
    categorical: set[int]
    numeric: set[int]
    keep: set[int]
    vouched: set[int]  # the user said that these are features, however they look
    left_out: dict[int, str]  # with the reason


def find_roles(table: RawTable, options: SourceOptions) -> Roles:
    """Find the columns that the options name, and choose the default target and weights.

    A column that is named by two conflicting options raises InputError.
    """
    named = {
        option: {table.find(name, option) for name in _names(table, options, option)}
        for option in (
            *("target", "drop", "categorical", "numeric", "keep"),
            *("groups", "weights", "time", "folds"),
        )
    }
    weights = table.match(WEIGHTS_NAME)
    if options.weights is None and weights is not None and not _union(named) & {weights}:
        named["weights"] = {weights}
    if not named["target"]:
        taken = _union(named, "drop", "keep", "groups", "weights", "time", "folds")
        named["target"] = {default_target(table, taken)}
    for (one, first), (other, second) in combinations(named.items(), 2):
        if (both := first & second) and {one, other} not in _COMPATIBLE:
            name = table.names[min(both)]
            if one == "target":
                raise InputError(f"The target {name!r} cannot also be in `{other}`.")
            raise InputError(f"{name!r} is listed under both `{one}` and `{other}`.")

    reserved = _union(named, "target", "groups", "weights", "folds")
    vouched_for = _union(named, "categorical", "numeric", "keep", "time")
    ruled_out = dict.fromkeys(table.targets, "another target") | dict(table.excluded)
    left_out = {index: reason for index, reason in ruled_out.items() if index not in vouched_for}
    left_out |= dict.fromkeys(named["drop"], "listed under `drop`")
    return Roles(
        target=min(named["target"]),
        features=[i for i in range(len(table.names)) if i not in reserved and i not in left_out],
        groups=min(named["groups"], default=None),
        finds_groups=options.groups is None and table.ids_give_groups,
        weights=min(named["weights"], default=None),
        time=min(named["time"], default=None),
        folds=min(named["folds"], default=None),
        categorical=named["categorical"],
        numeric=named["numeric"],
        keep=named["keep"],
        vouched=vouched_for,
        left_out={index: reason for index, reason in left_out.items() if index not in reserved},
    )


def _names(table: RawTable, options: SourceOptions, option: str) -> tuple[str, ...]:
    """Return the column names that one option holds. The word "none" can turn an option off."""
    value = getattr(options, option)
    if option in ("groups", "weights") and value == "none" and table.match(value) is None:
        return ()
    return (value,) if isinstance(value, str) else value or ()


def _union(named: dict[str, set[int]], *options: str) -> set[int]:
    """Return the positions that any of these options names. With no options given, use all."""
    return set().union(*(named[option] for option in options or named))
