"""The table with a caption that the report and the papers use, and its kinds of column."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import pandas as pd

from hybridsel.experiment.constant_models import MARK

# Runs of white space, control characters, and code points that XML does not allow.
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


class TableCell(NamedTuple):
    """One cell of a table: the text that is shown, and the number behind it."""

    text: str
    value: float = math.nan  # the unrounded number, for sorting and for CSV
    note: str = ""  # shown in smaller type after the text, such as "±0.5"
    bold: bool = False
    spread: float = math.nan  # the unrounded number after the ±
    learnt_nothing: bool = False  # if true, the note ends with the mark of such a result


@dataclass(frozen=True)
class TableColumn:
    """A titled column of cells. Its methods return changed copies."""

    title: str
    cells: Sequence[TableCell]
    is_numeric: bool = True
    data: pd.DataFrame | None = None  # if given, `frame` returns it instead of the cells' values
    explains_previous: bool = False  # if true, a wide table is not split just before this column
    is_control: bool = False  # if true, it is set apart from the pipelines that are compared
    is_optional: bool = False  # if true, LaTeX leaves it out rather than split the table

    def frame(self) -> pd.DataFrame:
        """Return the unrounded values as a frame, with further columns for spreads and marks."""
        if self.data is not None:
            return self.data
        values = [cell.value if self.is_numeric else cell.text for cell in self.cells]
        frame = pd.DataFrame({self.title: values})
        if any(pd.notna(cell.spread) for cell in self.cells):
            frame[f"{self.title} SD"] = [cell.spread for cell in self.cells]
        if any(cell.learnt_nothing for cell in self.cells):
            frame[f"{self.title} learnt nothing"] = [cell.learnt_nothing for cell in self.cells]
        return frame

    @cached_property
    def note_length(self) -> int:
        """The number of characters in the longest note."""
        return max(len(cell.note) for cell in self.cells)

    def with_cell(self, cell: TableCell) -> "TableColumn":
        """Return the column with one more cell at its end."""
        return replace(self, cells=[*self.cells, cell])

    def bold_where(self, flags: Iterable[bool]) -> "TableColumn":
        pairs = zip(self.cells, flags, strict=True)
        return replace(self, cells=[cell._replace(bold=bool(flag)) for cell, flag in pairs])

    def with_notes(self, notes: Iterable[str]) -> "TableColumn":
        pairs = zip(self.cells, notes, strict=True)
        return replace(self, cells=[cell._replace(note=note) for cell, note in pairs])

    def with_marks(self, learnt_nothing: Iterable[bool]) -> "TableColumn":
        """Return the column with a mark after the note of each result that learnt nothing."""
        cells = [
            cell._replace(note=f"{cell.note} {MARK}".strip(), learnt_nothing=True) if flag else cell
            for cell, flag in zip(self.cells, learnt_nothing, strict=True)
        ]
        return replace(self, cells=cells)

    def with_spreads(self, spreads: Iterable[float], number_format: str = ".1f") -> "TableColumn":
        """Return the column with a note "±spread" in each cell whose spread is not NaN."""
        cells = [
            cell
            if pd.isna(spread)
            else cell._replace(note=f"±{spread:{number_format}}", spread=spread)
            for cell, spread in zip(self.cells, spreads, strict=True)
        ]
        return replace(self, cells=cells)


@dataclass(frozen=True)
class CaptionedTable:
    """A table with a heading and a caption, independent of any output format."""

    heading: str
    caption: str
    columns: Sequence[TableColumn]  # the first names the rows
    data: pd.DataFrame | None = None  # if given, `frame` returns it instead of the cells' values
    footer_rows: int = 0  # how many of the last rows stand apart, as means and controls do

    @property
    def rows(self) -> list[tuple[TableCell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def text_rows(self) -> list[list[str]]:
        """Return each row as plain texts, with the cells' notes."""
        return [[f"{cell.text} {cell.note}".strip() for cell in row] for row in self.rows]

    def column_blocks(self, fits: Callable[["CaptionedTable"], bool]) -> list["CaptionedTable"]:
        """Split the table into the fewest blocks that fit, each led by the first column.

        If it must be split, the controls get blocks of their own.
        """
        first, *others = self.columns
        groups = [list(group) for _, group in groupby(others, attrgetter("is_control"))]
        if len(groups) > 1 and not fits(self):
            parts = (replace(self, columns=[first, *group]) for group in groups)
            return [block for part in parts for block in part._trimmed().column_blocks(fits)]
        cuts = [
            index for index, column in enumerate(others) if not (index and column.explains_previous)
        ]
        blocks = [self]
        for count in range(1, len(cuts) + 1):
            edges = [*cuts[:: math.ceil(len(cuts) / count)], len(others)]
            blocks = [
                replace(self, columns=[first, *others[start:stop]])
                for start, stop in pairwise(edges)
            ]
            if all(map(fits, blocks)):
                break
        return blocks

    def _trimmed(self) -> "CaptionedTable":
        """Return the table without its last footer row if that is empty, as controls' ranks are."""
        if not self.footer_rows or any(cell.text for cell in self.rows[-1][1:]):
            return self
        columns = [replace(column, cells=column.cells[:-1]) for column in self.columns]
        return replace(self, columns=columns, footer_rows=self.footer_rows - 1)

    def frame(self) -> pd.DataFrame:
        """Return the table's unrounded values as a frame, as they are written to CSV."""
        if self.data is not None:
            return self.data
        return pd.concat([column.frame() for column in self.columns], axis="columns")


def one_line(text: str) -> str:
    """Return the text with one space for each run of white space and control characters."""
    return _BLANKS.sub(" ", text)


def capitalised(text: str) -> str:
    """Return the text with its first letter in upper case, and the rest, as in "AUC", unchanged."""
    return text[:1].upper() + text[1:]


def text_column(title: str, texts: Iterable[object]) -> TableColumn:
    return TableColumn(title, [TableCell(str(text)) for text in texts], is_numeric=False)


def number_column(title: str, values: Iterable[float], number_format: str = ".2f") -> TableColumn:
    """Return a column of formatted numbers, in which NaN is an empty cell."""
    cells = [
        TableCell("") if pd.isna(each) else TableCell(f"{each:{number_format}}", each)
        for each in values
    ]
    return TableColumn(title, cells)


def p_value_column(title: str, values: Iterable[float]) -> TableColumn:
    """Return a column of p-values with three decimals, in which smaller ones read "<0.001"."""
    cells = number_column(title, values, ".3f").cells
    return TableColumn(
        title, [cell._replace(text="<0.001") if cell.value < 0.001 else cell for cell in cells]
    )


def tally_column(title: str, tests: pd.DataFrame, subject: str = "") -> TableColumn:
    """Return a column that shows each test's wins, ties and losses, such as "7/1/2".

    Its `frame` has three columns instead, whose names end with `subject`.
    """
    counts = tests[["wins", "ties", "losses"]].reset_index(drop=True)
    cells = [
        TableCell("" if pd.isna(wins) else f"{wins:.0f}/{ties:.0f}/{losses:.0f}", wins - losses)
        for wins, ties, losses in counts.to_numpy()
    ]
    data = counts.rename(columns=lambda name: f"{name} {subject}".strip())
    return TableColumn(title, cells, data=data, explains_previous=True)
