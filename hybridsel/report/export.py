"""The report's figures and tables as files of their own, each with the report's caveats."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hybridsel._core.files.writing import write_atomically, write_csv
from hybridsel.errors import InputError, suggest
from hybridsel.evaluation.splitters import PAPER_LABEL
from hybridsel.experiment.constant_models import MARK_MEANING
from hybridsel.report.contents import Exhibit, Report
from hybridsel.report.drawing.figures import CaptionedFigure
from hybridsel.report.kept_rows import RowNumbers
from hybridsel.report.tabular.markup import write_table
from hybridsel.report.tabular.tables import CaptionedTable

_MAX_UNASKED_LINES = 1_000_000  # a longer list of row numbers is written only if `--only` names it
_log = logging.getLogger("hybridsel")


def exports(report: Report, wanted: Collection[str] = ()) -> dict[str, Exhibit]:
    """Return the report's figures and tables by name: all of them, or the `wanted` ones.

    A wanted word selects the exhibit with that name, or else all whose names start or end with it.
    An exhibit's file name selects it too. The caption of a data set's table gets the data set's
    name in front.
    """
    named = {}
    for section in report.sections:
        for name, exhibit in (section.exhibits | section.details).items():
            if section.dataset and isinstance(exhibit, CaptionedTable):
                exhibit = replace(exhibit, caption=f"{section.title}. {exhibit.caption}")
            named[name] = exhibit
    chosen: dict[str, Exhibit] = {}
    files = {name: report.file_name(name, each) for name, each in named.items()}
    for word in wanted:
        matches = [name for name in named if word in (name, files[name])] or [
            name for name in named if name.startswith(f"{word}-") or name.endswith(f"-{word}")
        ]
        if not matches:
            raise InputError(f"No figure or table is called {word!r}. {suggest(word, named)}")
        chosen |= {name: named[name] for name in matches}
    return chosen or named


def write_exports(
    report: Report,
    exhibits: dict[str, Exhibit],
    folder: Path,
    figure_formats: Collection[str],
    table_formats: Collection[str],
    are_named: bool = False,
) -> list[Path]:
    """Write each figure and each table in the formats given for its kind, and return the paths.

    Row numbers exist only as CSV. If the user has named the exhibits, which `are_named` says, they
    are written whatever the formats and however many they are.
    """
    caveats, paths = report.caveats, []
    for key, exhibit in exhibits.items():
        name = report.file_name(key, exhibit)
        if isinstance(exhibit, CaptionedFigure):
            # A figure's file has no caption to explain its marks.
            notes = caveats + [MARK_MEANING] * (MARK_MEANING in exhibit.caption)
            for file_format in figure_formats:
                paths.append(folder / "figures" / f"{name}.{file_format}")
                write_atomically(paths[-1], exhibit.render(file_format, name, " ".join(notes)))
        elif isinstance(exhibit, RowNumbers):
            if are_named or ("csv" in table_formats and _is_short(exhibit, name)):
                paths.append(folder / "tables" / f"{name}.csv")
                write_csv(paths[-1], _with_protocol(exhibit.frame(), report))
        else:
            caption = " ".join([exhibit.caption, *caveats])
            table = replace(exhibit, caption=caption, data=_with_protocol(exhibit.frame(), report))
            paths += [write_table(table, folder / "tables", name, each) for each in table_formats]
    return paths


def _with_protocol(frame: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Return the content of a CSV file, with a column that labels optimistic results."""
    return frame.assign(protocol=PAPER_LABEL) if report.is_optimistic else frame


def _is_short(numbers: RowNumbers, name: str) -> bool:
    """Return whether the list is short enough to be written unasked, and say so if it is not."""
    if (count := numbers.line_count) > _MAX_UNASKED_LINES:
        _log.info("%s has %s lines, so only `--only %s` writes it.", name, f"{count:,}", name)
    return count <= _MAX_UNASKED_LINES
