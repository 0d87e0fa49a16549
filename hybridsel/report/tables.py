"""The captioned table of the report and of the papers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd


class TableCell(NamedTuple):
    text: str
    value: float = math.nan  # what it sorts by, unrounded
    note: str = ""  # in smaller type after the text, such as a spread
    bold: bool = False


@dataclass(frozen=True)
class TableColumn:
    title: str
    cells: Sequence[TableCell]
    is_numeric: bool = True

    def noted(self, notes: Iterable[str]) -> "TableColumn":
        pairs = zip(self.cells, notes, strict=True)
        return replace(self, cells=[cell._replace(note=note) for cell, note in pairs])

    def with_spreads(self, spreads: Iterable[float], form: str = ".1f") -> "TableColumn":
        return self.noted("" if pd.isna(each) else f"±{each:{form}}" for each in spreads)


@dataclass(frozen=True)
class CaptionedTable:
    heading: str
    caption: str
    columns: Sequence[TableColumn]  # the first names the rows
    data: pd.DataFrame | None = None  # for programs, if they need more than the cells' values

    @property
    def rows(self) -> list[tuple[TableCell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def text_rows(self) -> list[list[str]]:
        return [[f"{cell.text} {cell.note}".strip() for cell in row] for row in self.rows]

    def frame(self) -> pd.DataFrame:
        if self.data is not None:
            return self.data
        rows = [[c.text if math.isnan(c.value) else c.value for c in row] for row in self.rows]
        return pd.DataFrame(rows, columns=[column.title for column in self.columns])


def words(title: str, texts: Iterable[object]) -> TableColumn:
    return TableColumn(title, [TableCell(str(text)) for text in texts], is_numeric=False)


def numbers(title: str, values: Iterable[float], form: str = ".2f") -> TableColumn:
    cells = [
        TableCell("") if pd.isna(each) else TableCell(f"{each:{form}}", each) for each in values
    ]
    return TableColumn(title, cells)


def p_values(title: str, values: Iterable[float]) -> TableColumn:
    cells = numbers(title, values, ".3f").cells
    return TableColumn(title, [c._replace(text="<0.001") if c.value < 0.001 else c for c in cells])


def tallies(title: str, tests: pd.DataFrame) -> TableColumn:
    """Wins, ties and losses in one column."""
    cells = [
        TableCell("" if pd.isna(wins) else f"{wins:.0f}/{ties:.0f}/{losses:.0f}", wins - losses)
        for wins, ties, losses in tests[["wins", "ties", "losses"]].to_numpy()
    ]
    return TableColumn(title, cells)
