"""The report's figures and tables as files of their own."""

import logging
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from hybridsel._core.files import write_csv, write_whole
from hybridsel.evaluation.splitters import PAPER_LABEL
from hybridsel.report.axes import RED
from hybridsel.report.canvas import Canvas
from hybridsel.report.exhibits import Figures, Table
from hybridsel.report.markup import to_latex, to_markdown
from hybridsel.report.page import Report

_TEXT_FORMATS = {"latex": ("tex", to_latex), "markdown": ("md", to_markdown)}


def export_figures(report: Report, folder: Path, formats: Collection[str]) -> None:
    """Write each panel as "svg", "pdf" or both."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for stem, canvas in _panels(report):
            if "svg" in formats:
                write_whole(folder / f"{stem}.svg", canvas.svg() + "\n")
            if "pdf" in formats:
                from hybridsel.report.pdf import to_pdf

                write_whole(folder / f"{stem}.pdf", to_pdf(canvas))
    if any("Glyph" in str(warning.message) for warning in caught):
        message = "The PDF font lacks some characters of your names. SVG figures keep them."
        logging.getLogger("hybridsel").warning(message)


def export_tables(report: Report, folder: Path, formats: Collection[str]) -> None:
    """Write each table in any of "latex", "markdown" and "csv"."""
    taken: set[str] = set()
    for section in report.sections:
        for table in (each for each in section.exhibits if isinstance(each, Table)):
            stem = _stem(taken, section.title, table.heading)
            parts = f"{section.title}. {table.caption}", report.optimistic, report.unfinished
            for suffix, write in (_TEXT_FORMATS[name] for name in formats if name != "csv"):
                text = write(table.shown, " ".join(filter(None, parts)))
                write_whole(folder / f"{stem}.{suffix}", text)
            if "csv" in formats:
                label = {"protocol": PAPER_LABEL} if report.optimistic else {}
                write_csv(folder / f"{stem}.csv", table.frame.assign(**label))


def _panels(report: Report) -> Iterator[tuple[str, Canvas]]:
    taken: set[str] = set()
    for section in report.sections:
        for figures in (each for each in section.exhibits if isinstance(each, Figures)):
            for panel in figures.panels:
                canvas = replace(panel, shapes=list(panel.shapes))
                for caveat in filter(None, (report.optimistic, report.unfinished)):
                    canvas.write(caveat, RED)
                which = panel.title * (len(figures.panels) > 1)
                yield _stem(taken, section.title, figures.heading, which), canvas


def _stem(taken: set[str], *names: str) -> str:
    """A new file name that any system, and LaTeX, accepts."""
    words = (word for name in names for word in re.findall(r"[a-z0-9]+", name[:50].lower()))
    base = "-".join(words)
    stem = next(s for n in count(1) if (s := base + f"-{n}" * (n > 1)) not in taken)
    taken.add(stem)
    return stem
