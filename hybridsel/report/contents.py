"""What a report holds: its sections, with their named figures and tables, and its caveats."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import PAPER_WARNING
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.results import NAMES, Results, cell_keys
from hybridsel.report import per_dataset
from hybridsel.report.across import across_exhibits
from hybridsel.report.diagnostics import diagnostic_figures
from hybridsel.report.figures import CaptionedFigure
from hybridsel.report.scores import DatasetScores, read_scores, with_all_data
from hybridsel.report.tables import CaptionedTable, numbers, words

Exhibit = CaptionedFigure | CaptionedTable


class Section(NamedTuple):
    title: str
    exhibits: dict[str, Exhibit]  # by the name of their files
    dataset: DatasetScores | None


@dataclass(frozen=True)
class Report:
    results: Results
    sections: list[Section]
    failures: CaptionedTable | None

    @property
    def is_optimistic(self) -> bool:
        return self.results.protocol == "paper"

    @property
    def caveats(self) -> list[str]:
        """The warnings that must go wherever the figures go."""
        caveats = [PAPER_WARNING] if self.is_optimistic else []
        planned = len(cell_keys(self.results.record))
        if missing := planned - len(self.results.cells):
            caveats.append(
                f"Incomplete: {missing:,} of {planned:,} cells failed or have not run. "
                "A pipeline marked * lacks some folds, and its means are over the others."
            )
        return caveats


def read_report(folder: str | Path) -> Report:
    results = Folder(folder).read_results()
    datasets = read_scores(with_all_data(results))
    taken: set[str] = set()

    def section(title: str, exhibits: Iterable[Exhibit], dataset: DatasetScores | None) -> Section:
        named = {_file_name(taken, title, each.heading): each for each in exhibits}
        return Section(title, named, dataset)

    sections = [section(each.name, _dataset_exhibits(each), each) for each in datasets]
    if len(datasets) > 1:
        sections.insert(0, section("Across data sets", across_exhibits(datasets), None))
    return Report(results, sections, _failures(Path(folder, "failures.csv")))


def _dataset_exhibits(dataset: DatasetScores) -> Iterable[Exhibit]:
    if dataset.pipelines:
        yield per_dataset.results_table(dataset.pipelines)
        yield from per_dataset.control_exhibits(dataset.pipelines)
        yield from per_dataset.size_figure(dataset.pipelines)
        yield from diagnostic_figures(dataset)


def _file_name(taken: set[str], *titles: str) -> str:
    """A new name that any system, and LaTeX, accepts."""
    name = base = "-".join(
        w for each in titles for w in re.findall(r"[a-z0-9]+", each[:50].lower())
    )
    number = 1
    while name in taken:
        number += 1
        name = f"{base}-{number}"
    taken.add(name)
    return name


def _failures(path: Path) -> CaptionedTable | None:
    if not path.is_file():
        return None
    titles = [*NAMES, "cell", "reason"]
    try:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False)[titles]
    except (ValueError, KeyError):
        raise InputError(f"{path} is damaged. Delete it, or run its config again.") from None
    counts = cells.value_counts(sort=False).reset_index(name="folds")
    columns = [
        *(words(each, counts[each]) for each in titles),
        numbers("folds", counts["folds"], "d"),
    ]
    caption = "As the last run that came to its end recorded them."
    return CaptionedTable("Failed cells", caption, columns)
