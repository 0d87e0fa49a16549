"""The report's figures and tables as files of their own, each with the report's caveats."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from hybridsel._core.files import write_whole
from hybridsel.evaluation.splitters import PAPER_LABEL
from hybridsel.report.contents import Report
from hybridsel.report.figures import CaptionedFigure
from hybridsel.report.markup import write_table


def export(report: Report, folder: Path, figures: Collection[str], tables: Collection[str]) -> None:
    """Write each figure and each table in the formats given for its kind."""
    caveat = " ".join(report.caveats)
    for section in report.sections:
        for name, exhibit in section.exhibits.items():
            if isinstance(exhibit, CaptionedFigure):
                for form in figures:
                    content = exhibit.render(form, name, caveat)
                    write_whole(folder / "figures" / f"{name}.{form}", content)
                continue
            table = replace(exhibit, caption=f"{section.title}. {exhibit.caption} {caveat}".strip())
            if report.is_optimistic:
                table = replace(table, data=table.frame().assign(protocol=PAPER_LABEL))
            for form in tables:
                write_table(table, folder / "tables", name, form)
