"""Tables as LaTeX, laid out to fit the text of a standard article. They need booktabs alone."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from hybridsel.report.tabular.tables import CaptionedTable, TableCell, TableColumn, one_line

# Widths are in em of \footnotesize, and hold at each of the article's type sizes.
_TEXT_WIDTH = 38.7
_GAP, _WIDEST_GAP = 0.6, 1.4  # between columns
_BOLD, _SMALL = 1.15, 0.91  # the widths of \textbf and \scriptsize, at most
_NAME_WIDTHS = (20, 16, 13, 10, 8)  # of a column of text: the first that needs the fewest parts
_HEADING_WIDTHS = (3.5, 6)  # the least and the most that a heading claims before it wraps
_THIN_SPACE = 0.17  # before a note
_PAGE_LINES = 38
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the end of a row, a bare [ or * would be read as an argument of \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"→": r"$\rightarrow$", "±": r"$\pm$", "†": r"$\dagger$"}
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_PIECE = re.compile(r".+?(?:(?<!→) |[(_+/]|\.(?=\D)|$)")  # what stays on one line if it can


class _SetColumn(NamedTuple):
    """A column as LaTeX. The heading and each cell are lists of lines."""

    alignment: str
    width: float
    heading: list[str]
    cells: list[list[str]]


def to_latex(table: CaptionedTable, name: str) -> str:
    """One float, labelled `tab:NAME`. What the page cannot hold continues in further ones."""
    parts = min((_parts(table, width) for width in _NAME_WIDTHS), key=len)
    floats: list[list[str]] = []
    used = _PAGE_LINES
    for height, tabular in (each for part in parts for each in _tabulars(part, table.footer_rows)):
        if used + height > _PAGE_LINES:
            floats.append([])
            used = 0
        floats[-1].append(tabular)
        used += height
    lines = []
    for number, tabulars in enumerate(floats):
        caption = rf"\caption{{{_escaped(table.caption)}}}\label{{tab:{name}}}"
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\tablename~\ref{{tab:{name}}}, continued.\par" if number else caption,
            r"\medskip\footnotesize",
            "\n\\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def _parts(table: CaptionedTable, name_width: float) -> list[list[_SetColumn]]:
    """The columns in groups that fit the width, each led by the first."""
    first, *others = (_set_column(column, name_width) for column in table.columns)
    parts = [[first]]
    for column, given in zip(others, table.columns[1:], strict=True):
        if sum(each.width + _GAP for each in parts[-1]) + column.width > _TEXT_WIDTH:
            carried = [parts[-1].pop()] if given.explains_previous and len(parts[-1]) > 2 else []
            parts.append([first, *carried])
        parts[-1].append(column)
    return parts


def _tabulars(columns: Sequence[_SetColumn], footer_rows: int) -> Iterator[tuple[int, str]]:
    """The rows in tabulars that fit a page, each with its height in lines."""

    def line(cells: Sequence[list[str]], position: str) -> str:
        pairs = zip(cells, columns, strict=True)
        return " & ".join(_stacked(cell, c.alignment, position) for cell, c in pairs) + r" \\"

    headings = [column.heading for column in columns]
    alignment = "".join(column.alignment for column in columns)
    spare = _TEXT_WIDTH - sum(column.width for column in columns)
    gap = min(spare / max(1, len(columns) - 1), _WIDEST_GAP)
    start = [
        rf"\setlength{{\tabcolsep}}{{{gap / 2:.3f}em}}%",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        line(headings, "b"),
        r"\midrule",
    ]
    end = [r"\bottomrule", r"\end{tabular}"]
    rows = list(zip(*(column.cells for column in columns), strict=True))
    body: list[str] = []
    height = head_height = max(map(len, headings)) + 1
    for at, row in enumerate(rows):
        if body and height + max(map(len, row)) > _PAGE_LINES:
            yield height, "\n".join(start + body + end)
            body, height = [], head_height
        if body and at == len(rows) - footer_rows:
            body.append(r"\midrule")
        body.append(line(row, "t"))
        height += max(map(len, row))
    yield height, "\n".join(start + body + end)


def _stacked(lines: list[str], alignment: str, position: str) -> str:
    if len(lines) == 1:
        return lines[0]
    text = r"\\".join(lines)
    return rf"\begin{{tabular}}[{position}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"


def _set_column(column: TableColumn, name_width: float) -> _SetColumn:
    if column.is_numeric:
        note_width = _SMALL * max(_width(cell.note) for cell in column.cells)
        cells = [[_number(cell, note_width)] for cell in column.cells]
        widths = [_width(cell.text) * (_BOLD if cell.bold else 1) for cell in column.cells]
        width = max(widths) + note_width + _THIN_SPACE
    else:
        texts = [_wrapped(f"{cell.text} {cell.note}", name_width) for cell in column.cells]
        cells = [list(map(_escaped, lines)) for lines in texts]
        width = max(_width(line) for lines in texts for line in lines)
    longest_word = max(map(_width, column.title.split()), default=0)
    heading = _wrapped(column.title, max(width, float(np.clip(longest_word, *_HEADING_WIDTHS))))
    width = max(width, *map(_width, heading))
    return _SetColumn("r" if column.is_numeric else "l", width, list(map(_escaped, heading)), cells)


def _number(cell: TableCell, note_width: float) -> str:
    text = _escaped(cell.text).replace("-", "$-$")
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    if note_width:  # notes get a box of one width, so that the digits before them line up
        note = rf"\scriptsize {_escaped(cell.note)}" if cell.note else ""
        text += rf"\,\makebox[{note_width:.2f}em][l]{{{note}}}"
    return text


def _wrapped(text: str, width: float) -> list[str]:
    """Lines of about that width. Only a piece that is far too long is broken between letters."""
    lines = [""]
    for piece in _PIECE.findall(one_line(text).strip()):
        parts = list(piece) if _width(piece) > max(width, 10) else [piece]
        for part in parts:
            if lines[-1] and _width((lines[-1] + part).rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


def _width(text: str) -> float:
    return sum(map(_character_width, text))


@cache
def _character_width(character: str) -> float:
    """In Computer Modern, which Matplotlib has, and which is wider than most text fonts."""
    if character.isascii() and (character.isalnum() or character in " .,:;()[]/=+%*"):
        font = FontProperties(family="cmr10", size=100)
        # Between two digits, so that a space has a width, and each side's bearing counts.
        without, within = (
            text_to_path.get_text_width_height_descent(text, font, False)[0]
            for text in ("00", f"0{character}0")
        )
        return (within - without) / 100
    return {"-": 0.78, "±": 0.78, "†": 0.45}.get(character, 1.0)


def _escaped(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(_ESCAPES))
