"""The report of a results folder, and its form as one HTML page."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from hybridsel.data.describe import counted
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import PAPER_WARNING
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.results import NAMES, Results, cell_keys
from hybridsel.report.across import across_exhibits
from hybridsel.report.exhibits import Exhibit, Table
from hybridsel.report.markup import as_text
from hybridsel.report.scores import score_exhibits
from hybridsel.report.stages import stage_exhibits
from hybridsel.report.study import Study, read_studies
from hybridsel.report.verdicts import verdicts_of


class Section(NamedTuple):
    title: str
    exhibits: list[Exhibit]
    study: Study | None = None


@dataclass(frozen=True)
class Report:
    results: Results
    studies: list[Study]
    sections: list[Section]
    failures: Table | None

    @property
    def optimistic(self) -> str:
        """The warning that must go wherever the paper protocol's figures go."""
        return PAPER_WARNING * (self.results.protocol == "paper")

    @property
    def unfinished(self) -> str:
        planned = len(cell_keys(self.results.record))
        missing = planned - len(self.results.cells)
        return (
            f"Incomplete: {missing:,} of {planned:,} cells failed or have not run. "
            "A pipeline marked * lacks some folds, and its means are over the others."
        ) * (missing > 0)

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("hybridsel.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        record = self.results.record
        return templates.get_template("page.html.jinja").render(
            report=self,
            record=record,
            protocol=_protocol_text(record["config"]["evaluation"]),
            config=json.dumps(record["config"], indent=2, ensure_ascii=False),
            counted=counted,
            verdicts_of=verdicts_of,
            grid=_grid,
        )


def read_report(folder: str | Path) -> Report:
    results = Folder(folder).read_results()
    studies = read_studies(results)
    sections = [
        Section(s.name, [*score_exhibits(s), *stage_exhibits(s)] if s.entries else [], s)
        for s in studies
    ]
    if len(studies) > 1 and (across := list(across_exhibits(studies))):
        sections.insert(0, Section("Across data sets", across))
    return Report(results, studies, sections, _failures(Path(folder, "failures.csv")))


def _failures(path: Path) -> Table | None:
    if not path.is_file():
        return None
    try:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False)[[*NAMES, "cell", "reason"]]
    except (ValueError, KeyError):
        raise InputError(f"{path} is damaged. Delete it, or run its config again.") from None
    frame = cells.value_counts(sort=False).reset_index(name="folds")
    return Table("Failed cells", "As the last run that came to its end recorded them.", frame)


def _protocol_text(evaluation: dict[str, Any]) -> str:
    repeats = evaluation["repeats"]
    again = f", {repeats} times" + " on the same split" * evaluation["fixed_split"]
    if evaluation["protocol"] == "cv":
        text = f"{evaluation['folds']}-fold cross-validation"
    elif evaluation["protocol"] == "holdout":
        text = f"{100 * evaluation['test_size']:.3g} % of the rows held out"
    else:
        text = "paper protocol (optimistic)"
    return text + again * (repeats > 1)


def _grid(table: Table) -> list[list[tuple[str, bool]]]:
    """The header and the rows: each cell's text, and whether its column holds numbers."""
    rows = as_text(table.shown, str, lambda number: number.replace("-", "\N{MINUS SIGN}"))[0]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in table.frame.dtypes]
    return [list(zip(row, numeric, strict=True)) for row in rows]
