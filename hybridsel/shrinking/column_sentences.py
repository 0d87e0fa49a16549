"""The sentences and the table of a verdict that are about single columns and their costs."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hybridsel._core.phrases import counted, listed
from hybridsel.shrinking.verdict import Verdict

_MAX_LINES = 60  # after so many lines of the table, columns without a gain are only named
_MEANINGS = {
    "needed": "it is kept, and no other column was found that could replace it.",
    "interchangeable": "one of these columns is needed, and the others could replace it.",
    "minor": "it adds a little to the columns above it, but is not needed.",
    "left out": "it adds to the columns above it, and may be needed.",
    "over budget": "it does not fit in the budget.",
    "no gain": "adding it to the columns above it made no measurable difference.",
    "dropped": "the reducer ranked it below the kept columns.",
}


def cost(verdict: Verdict) -> str:
    """Say what the kept columns cost, after a space, or nothing if they have no costs."""
    if verdict.cost is None or verdict.cost_all is None:
        return ""
    if verdict.cost == verdict.cost_all:
        return f" The cost stays at {_money(verdict.cost)}, so nothing is saved."
    budget = "" if verdict.budget is None else f", within a budget of {_money(verdict.budget)}"
    return f" The cost is {_money(verdict.cost)} instead of {_money(verdict.cost_all)}{budget}."


def remarks(verdict: Verdict) -> Iterator[str]:
    """Yield sentences on what the file has more or less of than the user may expect."""
    if verdict.kept_without_gain and verdict.command == "columns":
        yield (
            f"No gain could be measured from {len(verdict.kept_without_gain)} of the kept columns "
            f"({listed(verdict.kept_without_gain, 12)}). They stay because no shorter list could "
            "be confirmed. With more rows or a larger --tolerance, they may go."
        )
    searched_only_rows = verdict.command == "shrink" and verdict.searched and verdict.features_asked
    if searched_only_rows and verdict.rows_kept == verdict.rows and not verdict.is_whole:
        yield "All rows are kept, because fewer could not be shown to stay within the tolerance."
    if verdict.enough_columns:
        price = (
            "" if verdict.enough_cost is None else f", at a cost of {_money(verdict.enough_cost)}"
        )
        count = len(verdict.enough_columns)
        yield (
            f"A shorter list does about as well: {counted(count, 'column')}{price} "
            f"({listed(verdict.enough_columns, 12)}). To test it, run again with --features "
            f"{count}."
        )
    if verdict.features_kept < (verdict.features_asked or 0) and verdict.budget is None:
        yield (
            f"You asked for {counted(verdict.features_asked or 0, 'column')}, but the others are "
            "constant or are copies of a kept column."
        )


def status_table(ranking: pd.DataFrame) -> list[list[str]]:
    """Return a header, and a line for each column, except late ones that have no gain."""
    has_costs = "cost" in ranking

    def line(column: Any) -> list[str]:
        status = column.status
        if status == "interchangeable":
            status += f" with {column.related_to or column.stand_ins.replace('; ', ', ')}"
        elif column.related_to:
            status += f": it repeats {column.related_to}"
        costs = [_money(column.cost), _money(column.total_cost)] if has_costs else []
        folds = f"{column.folds_chosen} of {column.folds}"
        return [column.column, "yes" if column.kept else "no", status, *costs, folds]

    costs = ["cost", "cumulative cost"] if has_costs else []
    header = ["column", "kept", "status", *costs, "folds that chose it"]
    return [header, *map(line, ranking[~_is_only_named(ranking)].itertuples())]


def without_a_line(ranking: pd.DataFrame) -> list[str]:
    """Return the names of the columns that have no line in the table."""
    return list(ranking["column"][_is_only_named(ranking)])


def legend(ranking: pd.DataFrame) -> list[str]:
    """Return the meaning of each status that the table has."""
    present = set(ranking["status"])
    return [f"{name.capitalize()}: {text}" for name, text in _MEANINGS.items() if name in present]


def _is_only_named(ranking: pd.DataFrame) -> "pd.Series[bool]":
    return (ranking["rank"] > _MAX_LINES) & (ranking["status"] == "no gain") & ~ranking["kept"]


def _money(amount: float) -> str:
    return f"{amount:,.10g}"
