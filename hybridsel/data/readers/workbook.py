"""Excel workbooks, read through calamine."""

import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hybridsel.data import limits
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.layout import TableLayout
from hybridsel.data.readers.raw import RawTable, table_of
from hybridsel.data.readers.records import Record
from hybridsel.errors import InputError, suggest

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_MergedRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0
# A formula cell in a sheet's XML with no result. One of the type "str" may have an empty result.
_UNCOMPUTED_FORMULA = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path, options: SourceOptions, expected: Collection[str]) -> RawTable:
    """Read the sheet that the options name, or else the largest visible one."""
    from python_calamine import CalamineError

    members = _members(path)
    limits.check_size(sum(member.file_size for member in members), path.stat().st_size)
    # calamine cannot give the merged ranges of an OpenDocument file.
    has_ranges = all(member.filename != "mimetype" for member in members)
    try:
        sheet, is_one_of_several = _chosen_sheet(path, options.sheet, has_ranges)
    except CalamineError as error:
        raise InputError(f"This is not a readable workbook ({error}).") from None
    limits.check_shape(sheet.height, sheet.width)
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)

    def records(lines: Iterable[int]) -> Iterator[Record]:
        return ((line, list(map(_cell_text, rows[line - top - 1]))) for line in lines)

    every_line = range(top + 1, top + len(rows) + 1)
    table = TableLayout(records(every_line), options.header, expected, "row").table()
    # Merged cells are filled only now, since a filled title would look like a header.
    if has_ranges and len(table.lines) and sheet.merged_cell_ranges:
        _fill_merged(rows, sheet.merged_cell_ranges, top, left, first_row=int(table.lines[0]) - 1)
        table = replace(table, column=table_of(table.header, records(table.lines)).column)
    if is_one_of_several:
        table.notes.insert(0, f"Read the largest sheet, {sheet.name!r}. Set `sheet` for another.")
    if members and any("" in row for row in rows) and _has_uncomputed_formulas(path):
        table = table.with_hint(
            "The workbook has formulas with no stored result, which are read as empty cells. To "
            "compute them, open it in a spreadsheet program and save it."
        )
    # Python wrote these with a point, whatever the spreadsheet shows.
    has_fractions = any(type(cell) is float and cell % 1 for row in rows for cell in row)
    return replace(table, decimal="." if has_fractions else table.decimal)


def _members(path: Path) -> list[zipfile.ZipInfo]:
    """Return the members of a workbook that is a zip archive, or none for the older xls format."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return archive.infolist()


def _chosen_sheet(path: Path, name: str | None, with_ranges: bool) -> tuple["CalamineSheet", bool]:
    """Return the sheet to read, and whether it was chosen among several."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    if name is not None and name not in book.sheet_names:
        raise InputError(f"There is no sheet {name!r}. {suggest(name, book.sheet_names)}")
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    wanted = [name] if name else shown or book.sheet_names
    sheets = (book.get_sheet_by_name(each, load_merged_cells=with_ranges) for each in wanted)
    return max(sheets, key=lambda sheet: sheet.height * sheet.width), len(wanted) > 1


def _fill_merged(
    rows: list[list[Any]], ranges: list[_MergedRange], top: int, left: int, first_row: int
) -> None:
    """Copy the value of each merged range among the data rows into all of its cells.

    `rows` begins at the sheet's row `top` and column `left`, and the data at its `first_row`.
    """
    for (row, column), (last_row, last_column) in ranges:
        down = range(row - top, min(last_row - top + 1, len(rows)))
        across = range(column - left, min(last_column - left + 1, len(rows[0])))
        if row < first_row or column < left or not down or not across:
            continue
        # A wide range that is alone on its row is a subtitle or a footnote.
        is_caption = len(across) > 1 and sum(cell != "" for cell in rows[down[0]]) == 1
        if not is_caption:
            for at_row, at_column in product(down, across):
                rows[at_row][at_column] = rows[down[0]][across[0]]


def _has_uncomputed_formulas(path: Path) -> bool:
    """Return whether any sheet of an xlsx file has a formula with no stored result."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        sheets = map(archive.read, names)
        return any(b"</f>" in xml and _UNCOMPUTED_FORMULA.search(xml) for xml in sheets)


def _cell_text(cell: object) -> str:
    """Return a cell as text, with a whole number written without ".0"."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
