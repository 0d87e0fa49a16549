"""A report as one HTML page."""

import html
import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from hybridsel._core.pages import MAX_WORD_LENGTH, render_page
from hybridsel._core.phrases import counted
from hybridsel.report.contents import Report
from hybridsel.report.drawing.figures import CaptionedFigure
from hybridsel.report.pipeline_scores import pipelines_by_key
from hybridsel.report.tabular.tables import CaptionedTable, TableColumn

_MAX_DETAILED_DATASETS = 3  # a page of more data sets leaves their details out
# Widths are in digits of a table's font.
_PAGE_WIDTH = 104  # between the margins of an A4 page
_CELL_PADDING = 2
_MIN_NAME_WIDTH = 12  # so that the first column does not put each word on a line of its own


def to_html(report: Report, command: str = "hybridsel report DIR", details: bool = False) -> str:
    """Return the report as one self-contained HTML page.

    `command` is the `export_command` that the page quotes.
    With `details`, every data set gets all of its figures and tables, however many there
    are.
    """
    return render_page(
        "hybridsel.report",
        "page.html.jinja",
        report=report,
        command=command,
        detailed=details or len(report.datasets) <= _MAX_DETAILED_DATASETS,
        pipelines=len(pipelines_by_key(report.datasets)),
        protocols=list(dict.fromkeys(each.protocol for each in report.datasets)),
        as_json=lambda config: json.dumps(config, indent=2, ensure_ascii=False),
        counted=counted,
        inline_svg=_inline_svg,
        blocks=_blocks,
    )


def export_command(
    results: Sequence[Path], page_folder: Path, metric: str | None, against: str | None
) -> str:
    """Return the start of a command that exports from the same report, if run in the page's folder.

    Its paths are relative, so they survive a move and tell a reader nothing about the machine.
    """
    words = ["hybridsel", "report", *(_path_from(page_folder, each) for each in results)]
    output = None if words[2] == os.curdir else os.curdir
    for option, value in {"--metric": metric, "--against": against, "--output": output}.items():
        if value:
            words += [option, value]
    return shlex.join(words)


def _path_from(folder: Path, target: Path) -> str:
    """Return the path to `target` from `folder`, in a form that is not taken for an option."""
    try:
        path = os.path.relpath(target.resolve(), folder.resolve())
    except ValueError:  # they are on different drives
        return str(target.resolve())
    return f"./{path}" if path.startswith("-") else path


def _inline_svg(figure: CaptionedFigure, name: str, label: str) -> str:
    """Return a figure as an SVG element to embed in the page, with `label` as its accessible name.

    The XML prologue is removed, and so are the groups' ids, which every figure would repeat.
    """
    svg = figure._replace(heading="").render("svg", name).decode()
    start = f'<svg role="img" aria-label="{html.escape(label)}" aria-describedby="{name}.caption"'
    return start + re.sub(r'<g id="[\w.]+"', "<g", svg.partition("<svg")[2])


def _blocks(table: CaptionedTable) -> list[CaptionedTable]:
    """Split a wide table into blocks that fit a printed page."""

    def fits(block: CaptionedTable) -> bool:
        first, *others = map(_narrowest_width, block.columns)
        return max(first, _MIN_NAME_WIDTH) + sum(others) <= _PAGE_WIDTH

    return table.column_blocks(fits)


def _narrowest_width(column: TableColumn) -> float:
    """Return the width of a column whose text wraps wherever it may. Numbers never wrap."""
    words = column.title.replace("(", " (").split()
    numbers = 0.0
    if column.is_numeric:
        notes = 0.5 + 0.9 * column.note_length if column.note_length else 0  # in smaller type
        numbers = max(len(cell.text) for cell in column.cells) + notes
    else:
        words += [word for cell in column.cells for word in cell.text.split()]
    longest = min(max(map(len, words), default=0), MAX_WORD_LENGTH)
    return max(longest, numbers) + _CELL_PADDING
