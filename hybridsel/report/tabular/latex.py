"""Tables as LaTeX that fit the text width of a standard article, and need only booktabs."""

import re
from dataclasses import replace
from math import ceil

from hybridsel.report.tabular.tables import CaptionedTable, TableCell, TableColumn, one_line

# Widths are in em of \footnotesize, and hold at each of the article's type sizes.
_TEXT_WIDTH = 38.7  # the width that a table may take
_GAP = 0.7  # between two columns
_MAX_TEXT_COLUMN_WIDTH = 11  # longer text wraps, unless it is in the first column and there is room
_MIN_FIRST_COLUMN_WIDTH = 8  # the first column narrows to this, if that saves a split
_PAGE_LINES = 44  # of a table, at the largest type size
_CAPTION_LINE_LENGTH = 58  # so many characters of a caption are as tall as one line of a table
_MAX_HEADING_WORD_WIDTH = 6  # the most that one word of a heading may claim
_WIDE = re.compile(r"[^a-ln-vx-z\d .,()/_]")  # characters that are wider than a digit
_VERY_WIDE = re.compile("[MW→]")  # characters that are about twice as wide
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the end of a row, a bare [ or * would be read as an argument of \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"→": r"$\rightarrow$", "±": r"$\pm$", "†": r"$\dagger$", "‡": r"$\ddagger$"}
)
_LIGATURE = re.compile(r"([-',])(?=\1)")  # LaTeX would join such a pair into one glyph


def to_latex(table: CaptionedTable, name: str) -> str:
    """Return a float with the label `tab:NAME`.

    A wide table loses its optional columns, and is then split into blocks of columns. These stand
    one below the other, and continue in a further float only if the page is full.
    """
    if not _fits(table):
        table = replace(table, columns=[each for each in table.columns if not each.is_optional])
    floats: list[list[str]] = [[rf"\caption{{{_escaped(table.caption)}}}\label{{tab:{name}}}"]]
    used_lines = len(table.caption) / _CAPTION_LINE_LENGTH
    for number, block in enumerate(table.column_blocks(_fits)):
        used_lines += _line_count(block)
        if number and used_lines > _PAGE_LINES:
            floats.append([rf"\tablename~\ref{{tab:{name}}}, continued.\par"])
            used_lines = 2 + _line_count(block)
        elif number:
            floats[-1].append(r"\par")
        floats[-1] += [r"\medskip\footnotesize", *_tabular(block)]
    start, end = [r"\begin{table}[htbp]", r"\centering"], [r"\end{table}"]
    return "".join(f"{line}\n" for content in floats for line in (*start, *content, *end))


def _fits(table: CaptionedTable) -> bool:
    """Return whether the table is no wider than the text, if its first column wraps."""
    return _widths(table)[0] >= min(_column_width(table.columns[0]), _MIN_FIRST_COLUMN_WIDTH)


def _widths(table: CaptionedTable) -> list[float]:
    """Return the width of each column. The first gets what the others leave."""
    others = [_column_width(column) for column in table.columns[1:]]
    return [_TEXT_WIDTH - sum(width + _GAP for width in others), *others]


def _line_count(table: CaptionedTable) -> int:
    """Return a generous height of the table in lines, with its heading and its rules."""
    widths = [max(width, 1) for width in _widths(table)]
    rows = [[column.title for column in table.columns], *table.text_rows()]
    return 4 + sum(
        max(
            ceil(_estimated_width(text) / (width + _GAP))
            for text, width in zip(row, widths, strict=True)
        )
        for row in rows
    )


def _tabular(table: CaptionedTable) -> list[str]:
    """Return the lines of a `tabular`, with a heading over any columns of controls."""
    widths = _widths(table)
    widths[0] = max(widths[0], _MIN_FIRST_COLUMN_WIDTH)
    headings, bodies = [], []
    for column, width in zip(table.columns, widths, strict=True):
        headings.append(_text_cell(column.title, width, "b", is_right=column.is_numeric))
        bodies.append(
            [
                _number_cell(cell, _note_width(column))
                if column.is_numeric
                else _text_cell(f"{cell.text} {cell.note}", width, "t")
                for cell in column.cells
            ]
        )
    heading, *rows = (
        " & ".join(cells) + r" \\" for cells in (headings, *zip(*bodies, strict=True))
    )
    if 0 < table.footer_rows < len(rows):
        rows.insert(-table.footer_rows, r"\midrule")
    alignment = "".join("r" if column.is_numeric else "l" for column in table.columns)
    return [
        rf"\setlength{{\tabcolsep}}{{{_GAP / 2}em}}%",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        *_controls_heading(table),
        *(heading, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
    ]


def _controls_heading(table: CaptionedTable) -> list[str]:
    """Return the lines of a heading that spans the last columns, if those hold controls."""
    last, count = len(table.columns), sum(column.is_control for column in table.columns)
    if not count:
        return []
    title = "controls" if count > 1 else "control"
    return [
        "& " * (last - count) + rf"\multicolumn{{{count}}}{{c@{{}}}}{{{title}}} \\",
        rf"\cmidrule(l){{{last - count + 1}-{last}}}",
    ]


def _text_cell(text: str, width: float, position: str, is_right: bool = False) -> str:
    """Return escaped text, in a `parbox` aligned at `position` if it may need to wrap."""
    text = one_line(text).strip()
    if _estimated_width(text) <= width:
        return _escaped(text)
    words = (
        _escaped(word)
        if _estimated_width(word) <= width
        else r"\hskip0pt{}".join(map(_escaped, word))
        for word in text.split()
    )
    ragged = r"\raggedleft" if is_right else r"\raggedright"
    return rf"\parbox[{position}]{{{width:.2f}em}}{{{ragged}\strut {' '.join(words)}\strut}}"


def _number_cell(cell: TableCell, note_width: float) -> str:
    """Return a numeric cell as LaTeX, with its note in a box of `note_width`."""
    text = _escaped(cell.text).replace("-", "$-$")
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    if note_width:  # notes get a box of one width, so that the digits before them line up
        note = rf"\,\scriptsize {_escaped(cell.note)}" if cell.note else ""
        text += rf"\makebox[{note_width:.2f}em][l]{{{note}}}"
    return text


def _column_width(column: TableColumn) -> float:
    """Return the width that a column needs, if long text and headings wrap."""
    heading = min(
        max(map(_estimated_width, column.title.split()), default=0), _MAX_HEADING_WORD_WIDTH
    )
    cells = max(_estimated_width(cell.text) for cell in column.cells) + _note_width(column)
    return max(heading, cells if column.is_numeric else min(cells, _MAX_TEXT_COLUMN_WIDTH))


def _note_width(column: TableColumn) -> float:
    return max(_estimated_width(cell.note) for cell in column.cells)


def _estimated_width(text: str) -> float:
    """Return a generous width for the text, in which capitals and symbols count more."""
    return 0.56 * len(text) + 0.28 * (len(_WIDE.findall(text)) + len(_VERY_WIDE.findall(text)))


def _escaped(text: str) -> str:
    """Return the text on one line, with all LaTeX syntax escaped."""
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(_ESCAPES))
