"""Writing tables as CSV, Markdown or LaTeX, with users' names escaped so that they stay text."""

import re
from pathlib import Path

from hybridsel._core.files.writing import write_atomically, write_csv
from hybridsel.report.tabular.latex import to_latex
from hybridsel.report.tabular.tables import CaptionedTable, TableCell, one_line

SUFFIXES = {"latex": ".tex", "markdown": ".md", "csv": ".csv"}
# Punctuation that some dialect reads as markup. An underscore inside a word never is.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;"})


def write_table(table: CaptionedTable, folder: Path, name: str, file_format: str) -> Path:
    """Write a table into a folder, in a format of `SUFFIXES`, and return the file's path."""
    path = folder / (name + SUFFIXES[file_format])
    if file_format == "csv":
        write_csv(path, table.frame())
    else:
        write_atomically(
            path, to_latex(table, name) if file_format == "latex" else to_markdown(table)
        )
    return path


def to_markdown(table: CaptionedTable) -> str:
    """Return the table's caption, followed by the table as a Markdown pipe table."""
    header = [_escaped(column.title) + " (control)" * column.is_control for column in table.columns]
    rule = ["--:" if column.is_numeric else ":--" for column in table.columns]
    body = [list(map(_cell, row)) for row in table.rows]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([_escaped(table.caption), "", *lines, ""])


def _cell(cell: TableCell) -> str:
    """Return a cell's text and note as Markdown."""
    text = f"**{_escaped(cell.text)}**" if cell.bold else _escaped(cell.text)
    return f"{text} {_escaped(cell.note)}".strip()


def _escaped(text: str) -> str:
    """Return the text on one line, with all Markdown and HTML syntax escaped."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)
