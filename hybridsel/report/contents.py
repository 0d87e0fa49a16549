"""What a report holds: its answer, its caveats, and its sections of named figures and tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hybridsel._core.phrases import counted, listed
from hybridsel.errors import InputError
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.results import NAMES, Results, cell_keys
from hybridsel.report import across, outcomes
from hybridsel.report.against import against_table
from hybridsel.report.answer import Standings
from hybridsel.report.diagnostics import diagnostic_figures
from hybridsel.report.drawing.figures import CaptionedFigure
from hybridsel.report.joining import join_scores
from hybridsel.report.pipeline_scores import DatasetScores
from hybridsel.report.tabular.tables import CaptionedTable, numbers, words

Exhibit = CaptionedFigure | CaptionedTable


class Section(NamedTuple):
    """Figures and tables are under the names of their files."""

    title: str
    sentences: list[str]
    exhibits: dict[str, Exhibit]
    details: dict[str, Exhibit]  # which a page of many data sets leaves out
    dataset: DatasetScores | None


@dataclass(frozen=True)
class Report:
    folders: Mapping[Path, Results]
    datasets: list[DatasetScores]
    sections: list[Section]  # the answer first
    limits: list[str]  # of the answer
    failures: CaptionedTable | None

    @property
    def answer(self) -> str:
        """The sentence that the report opens with."""
        return self.sections[0].sentences[0]

    @property
    def caveats(self) -> list[str]:
        """The warnings that must go wherever the figures go."""
        runs = self.folders.values()
        caveats = [each for each in dict.fromkeys(run.splitter.caveat for run in runs) if each]
        planned = set().union(*(cell_keys(run.record) for run in runs))
        if missing := planned.difference(*(run.cells for run in runs)):
            caveats.append(
                f"Incomplete: {len(missing):,} of {len(planned):,} cells failed or have not run. "
                "A pipeline marked * lacks some folds, and its means are over the others."
            )
        return caveats

    @property
    def is_optimistic(self) -> bool:
        return not all(run.splitter.holds_out for run in self.folders.values())


def read_report(
    *paths: str | Path, metric: str | None = None, against: str | None = None
) -> Report:
    """In the metric of the first folder's config, unless another is named."""
    folders = {Folder(path).path: Folder(path).read_results() for path in paths}
    first = next(iter(folders.values()))
    datasets = join_scores(folders, metric or first.metric.name)
    taken: set[str] = set()

    def section(
        title: str,
        sentences: list[str],
        exhibits: Iterable[Exhibit],
        details: Iterable[Exhibit] = (),
        dataset: DatasetScores | None = None,
    ) -> Section:
        shown, more = (
            {_file_name(taken, title, each.heading): each for each in group}
            for group in (exhibits, details)
        )
        return Section(title, sentences, shown, more, dataset)

    scored = [each for each in datasets if each.pipelines]
    if scored:
        standings = Standings.of(scored)
        tables = [standings.table()]
        if against is not None:
            tables.append(against_table(scored, against, first.splitter.holds_out))
        sections = [section("Answer", standings.sentences(), tables)]
        limits = standings.limits() + _without_controls(first, standings) + _reuse(folders)
        if len(scored) > 1:
            sections.append(section("Across data sets", [], _across(scored, standings)))
    else:
        sections, limits = [section("Answer", ["No pipeline has finished a fold."], [])], []
    for dataset in datasets:
        if not dataset.pipelines:
            sections.append(section(dataset.name, ["No pipeline has finished."], [], [], dataset))
            continue
        own = Standings.of([dataset])
        exhibits: list[Exhibit] = list(outcomes.size_figure(own))
        sentences = []
        if len(scored) > 1:  # else the answer has said it all
            sentences = own.sentences()[:1] + own.majority_warnings()
            exhibits.insert(0, own.table())
        sections.append(section(dataset.name, sentences, exhibits, _details(dataset), dataset))
    return Report(folders, datasets, sections, limits, _failures(folders))


def _without_controls(results: Results, standings: Standings) -> list[str]:
    if not results.splitter.holds_out:
        return ["No verdict: the paper protocol has no controls."]
    if not results.record["config"]["controls"] and not standings.tests:
        return [
            "No verdict: the run had no controls. Set `controls: true` to compare with random "
            "rows and with all the data."
        ]
    return []


def _reuse(folders: Mapping[Path, Results]) -> list[str]:
    return [
        f"{path} reuses {counted(each['cells'], 'cell')} from before these changed: "
        f"{listed(each['changed'], 8)}."
        for path, results in folders.items()
        for each in results.record["reused"]
    ]


def _across(datasets: Sequence[DatasetScores], standings: Standings) -> Iterable[Exhibit]:
    yield from outcomes.size_figure(standings)
    yield from across.critical_difference_figure(datasets)
    yield from across.dataset_tables(datasets)
    yield from outcomes.control_tables(datasets)


def _details(dataset: DatasetScores) -> Iterable[Exhibit]:
    yield from outcomes.control_figure(dataset)
    yield outcomes.results_table(dataset)
    yield from outcomes.control_tables([dataset])
    yield from diagnostic_figures(dataset)


def _file_name(taken: set[str], *titles: str) -> str:
    """A new name that any system, and LaTeX, accepts."""
    parts = [word for each in titles for word in re.findall(r"[a-z0-9]+", each[:50].lower())]
    base = "-".join(parts)
    name, number = base, 1
    while name in taken:
        number += 1
        name = f"{base}-{number}"
    taken.add(name)
    return name


def _failures(folders: Iterable[Path]) -> CaptionedTable | None:
    titles, frames = [*NAMES, "cell", "reason"], []
    for path in (folder / "failures.csv" for folder in folders):
        try:
            frames.append(pd.read_csv(path, dtype=str, keep_default_na=False)[titles])
        except FileNotFoundError:
            continue
        except (ValueError, KeyError):
            raise InputError(f"{path} is damaged. Delete it, or run its config again.") from None
    if not frames:
        return None
    counts = pd.concat(frames).value_counts(sort=False).reset_index(name="folds")
    columns = [
        *(words(each, counts[each]) for each in titles),
        numbers("folds", counts["folds"], "d"),
    ]
    caption = "As the last run that came to its end recorded them."
    return CaptionedTable("Failed cells", caption, columns)
