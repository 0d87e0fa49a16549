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


def read_file(path: Path, options: SourceOptions, expected: Collection[str] = ()) -> RawTable:
    """For a file of new rows, `expected` has the names of the training columns."""
    if path.is_dir():
        return read_parquet(path)
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(b"PAR1"):
        return read_parquet(path)
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(path, options, expected)
    text = TextFile(path, gzipped=start.startswith(b"\x1f\x8b"))
    first = next(text.lines(), "").lower()
    if "\0" in first:  # a binary file, or UTF-16 with no byte-order mark
        raise InputError(f"This is not a table in a known format. Save text as UTF-8. {_FORMATS}")
    if first.startswith(("<!doctype", "<html", "<?xml", '{"', "[{", "[\n", "{\n")):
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
    rows, top = sheet.to_python(), (sheet.start or (0, 0))[0]

    def records() -> Iterator[Record]:
        for number, row in enumerate(rows, start=top + 1):
            yield number, [str(c).removesuffix(".0") if type(c) is float else str(c) for c in row]

    table = TableLayout(records(), options.header, expected, "row").table()
    if len(wanted) > 1:
        table.notes.insert(0, f"Read the largest sheet, {sheet.name!r}. Set `sheet` for another.")
    typed = any(type(cell) is float and cell % 1 for row in rows for cell in row)
    return replace(table, decimal="." if typed else table.decimal)
