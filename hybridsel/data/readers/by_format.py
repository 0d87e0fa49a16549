"""From a path to a RawTable. The first bytes tell the format, so a wrong extension does no harm."""

import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from hybridsel.data import limits
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.arff import is_arff, read_arff
from hybridsel.data.readers.columnar import read_parquet
from hybridsel.data.readers.delimited import read_delimited
from hybridsel.data.readers.layout import TableLayout
from hybridsel.data.readers.libsvm import is_libsvm, read_libsvm
from hybridsel.data.readers.raw import RawTable, Record
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError, suggest

_FORMATS = "The formats are CSV, TSV, ARFF, KEEL and LIBSVM (each also gzipped), Parquet and xlsx."
# How the files of each kind begin.
_PARQUET, _GZIP = b"PAR1", b"\x1f\x8b"
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # xlsx, which is a zip file, and the older xls
_MARKUP_OR_JSON = ("<!doctype", "<html", "<?xml", '{"', "[{", "[\n", "{\n")


def read_file(path: Path, options: SourceOptions, expected: Collection[str] = ()) -> RawTable:
    """For a file of new rows, `expected` has the names of the training columns."""
    if path.is_dir():
        return read_parquet(path)
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(_PARQUET):
        return read_parquet(path)
    if start.startswith(_WORKBOOKS):
        return _read_workbook(path, options, expected)
    text = TextFile(path, gzipped=start.startswith(_GZIP))
    first = next(text.lines(), "").lower()
    if "\0" in first:  # a binary file, or UTF-16 with no byte-order mark
        raise InputError(f"This is not a table in a known format. Save text as UTF-8. {_FORMATS}")
    if first.startswith(_MARKUP_OR_JSON):
        raise InputError(f"This is not a table in a known format. {_FORMATS}")
    if is_arff(text):
        return read_arff(text)
    if is_libsvm(text):
        return read_libsvm(text, expected)
    return read_delimited(text, options.header, expected)


def _read_workbook(path: Path, options: SourceOptions, expected: Collection[str]) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(m.file_size for m in archive.infolist()), path.stat().st_size)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if options.sheet is not None and options.sheet not in names:
            raise InputError(
                f"There is no sheet {options.sheet!r}. {suggest(options.sheet, names)}"
            )
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        wanted = [options.sheet] if options.sheet else shown or names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except CalamineError as error:
        raise InputError(f"This is not a readable workbook ({error}). {_FORMATS}") from None
    limits.check_shape(sheet.height, sheet.width)
    rows = sheet.to_python()
    empty_rows_above, _ = sheet.start or (0, 0)

    def records() -> Iterator[Record]:
        for number, row in enumerate(rows, start=empty_rows_above + 1):
            yield number, list(map(_cell_text, row))

    table = TableLayout(records(), options.header, expected, "row").table()
    if len(wanted) > 1:
        table.notes.insert(0, f"Read the largest sheet, {sheet.name!r}. Set `sheet` for another.")
    # Python wrote these with a point, whatever the spreadsheet shows.
    has_fractions = any(type(cell) is float and cell % 1 for row in rows for cell in row)
    return replace(table, decimal="." if has_fractions else table.decimal)


def _cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
