"""The contents of a report: its answer, its caveats, and its sections of figures and tables."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hybridsel._core.phrases import counted, listed
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import Metric
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.results import NAMES, Results, trial_keys
from hybridsel.report import across, outcomes
from hybridsel.report.against import against_table
from hybridsel.report.answer import Standings
from hybridsel.report.diagnostics import diagnostic_figures
from hybridsel.report.drawing.figures import CaptionedFigure
from hybridsel.report.joining import join_scores
from hybridsel.report.kept_rows import RowNumbers, kept_row_numbers
from hybridsel.report.pipeline_scores import DatasetScores, mark_note
from hybridsel.report.tabular.tables import CaptionedTable, number_column, text_column

Exhibit = CaptionedFigure | CaptionedTable | RowNumbers  # anything that can be exported as a file
# How the table of failures names each kind of trial.
_TRIAL_KINDS = {
    "own": "pipeline",
    "full": "all-data control",
    "random": "random-rows control",
    "random_soft": "soft-labelled control",
}


class Section(NamedTuple):
    """A section of the report. Its figures and tables are keyed by their names."""

    title: str
    sentences: list[str]
    exhibits: dict[str, Exhibit]
    details: dict[str, Exhibit]  # further exhibits, which a page folds away or leaves out
    dataset: DatasetScores | None  # None if the section is not about one data set


@dataclass(frozen=True)
class Report:
    """Everything that the page and the exports show, for one or more results folders."""

    folders: Mapping[Path, Results]
    datasets: list[DatasetScores]
    sections: list[Section]  # the first holds the answer
    limits: list[str]  # the warnings that qualify the answer
    failures: CaptionedTable | None
    against: CaptionedTable | None  # the tests of one method against the others, if asked for

    @property
    def answer(self) -> str:
        """The paragraph that the report opens with."""
        return self.sections[0].sentences[0]

    @property
    def metric(self) -> Metric:
        """The metric by which the pipelines are compared."""
        return self.datasets[0].metric

    def file_name(self, name: str, exhibit: Exhibit) -> str:
        """Return the name of an exhibit's file, without its extension.

        In another metric than the config's, the name holds that metric, so that its file does not
        replace the one in the config's metric.
        """
        is_default = self.metric.name == next(iter(self.folders.values())).metric.name
        if is_default or self.metric.title.lower() in exhibit.heading.lower():
            return name
        return f"{name}-{self.metric.name.replace('_', '-')}"

    @property
    def caveats(self) -> list[str]:
        """The warnings for every export: an optimistic protocol, or missing trials."""
        runs = self.folders.values()
        caveats = [each for each in dict.fromkeys(run.splitter.caveat for run in runs) if each]
        planned = set().union(*(trial_keys(run.record) for run in runs))
        if missing := planned.difference(*(run.trials for run in runs)):
            caveats.append(
                f"Incomplete: {len(missing):,} of {len(planned):,} trials failed or have not run. "
                "A pipeline marked * lacks some folds, and its means are over the others."
            )
        return caveats

    @property
    def has_row_numbers(self) -> bool:
        """True if the numbers of some kept rows can be exported."""
        details = (each for section in self.sections for each in section.details.values())
        return any(isinstance(each, RowNumbers) for each in details)

    @property
    def is_optimistic(self) -> bool:
        """True if the results come from the paper protocol, which holds no rows out."""
        return not all(run.splitter.holds_out for run in self.folders.values())


def read_report(
    *paths: str | Path, metric: str | None = None, against: str | None = None
) -> Report:
    """Read one or more results folders, and return their joint report.

    `metric` defaults to that of the first folder's config. `against` names a method or a pipeline
    to test against each of the others.
    """
    folders = {Folder(path).path: Folder(path).read_results() for path in paths}
    first = next(iter(folders.values()))
    datasets = join_scores(folders, metric or first.metric.name)
    used_names: set[str] = set()

    def section(
        title: str,
        sentences: list[str],
        exhibits: Iterable[Exhibit],
        details: Iterable[Exhibit] = (),
        dataset: DatasetScores | None = None,
    ) -> Section:
        """Return a section in which each exhibit has a name that no other has."""
        shown, more = (
            {_unique_file_name(used_names, title, each.heading): _explained(each) for each in group}
            for group in (exhibits, details)
        )
        return Section(title, sentences, shown, more, dataset)

    scored, rivals = [each for each in datasets if each.pipelines], None
    if scored:
        if len(scored) > 1:
            scored = [each.without_unit() for each in scored]
        standings = Standings.of(scored)
        tables = [standings.table()]
        if against is not None:
            rivals = against_table(scored, against, first.splitter.holds_out)
            tables.append(rivals)
        sentences = standings.sentences()
        if standings.metric != datasets[0].metric:
            sentences.append(
                f"Each target has its own unit, so the {standings.metric.title} is a percentage of "
                f"the {datasets[0].metric.title} of always predicting that target's mean."
            )
        sections = [section("Answer", sentences, tables)]
        limits = (
            standings.limits()
            + _missing_controls_notes(first, standings)
            + _reused_trials_notes(folders)
        )
        if len(scored) > 1:
            main: list[Exhibit] = [
                *outcomes.size_figure(standings),
                *across.critical_difference_figure(scored),
                *across.score_table(scored),
            ]
            further = [*across.cost_tables(scored), *outcomes.control_tables(scored)]
            sections.append(section("Across data sets", [], main, further))
    else:
        sections, limits = [section("Answer", ["No pipeline has finished a fold."], [])], []
    for dataset in datasets:
        if not dataset.pipelines:
            sections.append(section(dataset.name, ["No pipeline has finished."], [], [], dataset))
            continue
        dataset_standings = Standings.of([dataset])
        exhibits: list[Exhibit] = list(outcomes.size_figure(dataset_standings))
        sentences = []
        if len(scored) > 1:  # with one data set, this would repeat the answer
            sentences = [dataset_standings.answer(), *dataset_standings.baseline_warnings()]
            exhibits.insert(0, dataset_standings.table())
        sections.append(
            section(dataset.name, sentences, exhibits, _detail_exhibits(dataset), dataset)
        )
    return Report(folders, datasets, sections, limits, _failures_table(folders), rivals)


def _missing_controls_notes(results: Results, standings: Standings) -> list[str]:
    """Return a note that says why there are no verdicts, if the run had no controls."""
    if not results.splitter.holds_out:
        return ["There is no verdict, because the paper protocol has no controls."]
    if not results.record["config"]["controls"] and not standings.tests:
        return [
            "There is no verdict, because the run had no controls. Set `controls: true` to compare "
            "with random rows and with all the data."
        ]
    return []


def _reused_trials_notes(folders: Mapping[Path, Results]) -> list[str]:
    """Return a note for each set of trials that a run reused although their code had changed."""
    return [
        f"{path} reuses {counted(each['cells'], 'trial')} computed before a change in "
        f"{listed(each['changed'], 8)}."
        for path, results in folders.items()
        for each in results.record["reused"]
    ]


def _explained(exhibit: Exhibit) -> Exhibit:
    """Return the exhibit, with the meaning of the mark in its caption if a cell has that mark."""
    if not isinstance(exhibit, CaptionedTable):
        return exhibit
    marks = (cell.learnt_nothing for column in exhibit.columns for cell in column.cells)
    return replace(exhibit, caption=exhibit.caption + mark_note(marks))


def _detail_exhibits(dataset: DatasetScores) -> Iterable[Exhibit]:
    """Yield the figures and tables of one data set that go beyond its summary."""
    yield from outcomes.control_figure(dataset)
    yield outcomes.results_table(dataset)
    yield from outcomes.control_tables([dataset])
    yield from diagnostic_figures(dataset)
    yield from kept_row_numbers(dataset)


def _unique_file_name(used_names: set[str], *titles: str) -> str:
    """Return an unused name made from the titles, and add it to `used_names`.

    It has only lower-case letters, digits and hyphens, which every file system and LaTeX accept.
    """
    text = " ".join(each[:50] for each in titles).replace("R²", "R2")
    base = "-".join(re.findall(r"[a-z0-9]+", text.lower()))
    name, number = base, 1
    while name in used_names:
        number += 1
        name = f"{base}-{number}"
    used_names.add(name)
    return name


def _failures_table(folders: Iterable[Path]) -> CaptionedTable | None:
    """Return a table of the failed trials in the folders' failures.csv, or None if none has one."""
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
    counts["cell"] = counts["cell"].replace(_TRIAL_KINDS)
    headings = {"dataset": "data set", "network": "learner", "cell": "trial of"}
    columns = [
        *(text_column(headings.get(each, each), counts[each]) for each in titles),
        number_column("folds", counts["folds"], "d"),
    ]
    caption = "These trials failed in the last run that was not interrupted."
    return CaptionedTable("Failed trials", caption, columns)
