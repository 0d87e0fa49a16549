"""The results as the report sees them: for each data set, its pipelines with their verdicts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from hybridsel.evaluation.ranks import holm
from hybridsel.experiment.cells import Cell
from hybridsel.experiment.overview import DatasetOverview
from hybridsel.experiment.results import CONTROLS, NAMES, PipelineResult, Results

ALPHA = 0.05
AGAINST = {"random": "random rows", "full": "all the data"}
BETTER, WORSE, CLOSE, UNTESTED = "better", "worse", "too close to tell", "too few folds to test"


def judge(direction: float, p: float) -> str:
    if np.isnan(p):
        return UNTESTED
    return CLOSE if p >= ALPHA else BETTER if direction > 0 else WORSE


class Difference(NamedTuple):
    """A pipeline's accuracy less its control's, in points."""

    mean: float
    low: float
    high: float
    p: float  # corrected for the number of pipelines

    @property
    def verdict(self) -> str:
        return judge(self.mean, self.p)


@dataclass
class Entry:
    """One pipeline on one data set."""

    line: PipelineResult
    settings: dict[str, Any]  # as in run.json
    summary: dict[str, Any] = field(default_factory=dict)
    differences: dict[str, Difference] = field(default_factory=dict)  # by control

    def up_to(self, role: str) -> str:
        """The name of this stage, after those of the stages that it depends on."""
        roles = ["selector", "reducer", "network"]
        if self.settings["order"] == "features-first":
            roles[:2] = "reducer", "selector"
        elif role == "reducer" and self.uses(role) and self.settings[role].get("fit_on") == "all":
            roles = ["reducer"]
        names = (self.line.names[each] for each in roles[: roles.index(role) + 1])
        return " → ".join(name for name in names if name != "none")

    @property
    def pipeline(self) -> str:
        whole = not (self.uses("selector") or self.uses("reducer"))
        return "all data → " * whole + self.up_to("network")

    @property
    def complete(self) -> bool:
        return all(self.line.cells["own"])

    @property
    def name(self) -> str:
        return self.pipeline + " *" * (not self.complete)

    def uses(self, role: str) -> bool:
        return self.line.names[role] != "none"

    def is_own(self, control: str) -> bool:
        return self.line.keys[control] == self.line.keys["own"]

    def mean(self, measure: str) -> float:
        return fmean(cell.measures[measure] for cell in self.line.finished)


@dataclass(frozen=True)
class Study:
    """One data set."""

    name: str
    overview: DatasetOverview
    notes: list[str]
    planned: list[Entry]
    entries: list[Entry]  # those with a finished fold
    references: list[Entry]  # the networks on all the data, where only a control trained them

    @property
    def with_references(self) -> list[Entry]:
        return self.references + self.entries

    def stage_cells(self, role: str) -> dict[str, list[Cell]]:
        """A cell a fold for each different fit of a stage, which several pipelines may share."""
        found: dict[str, dict[int, Cell]] = {}
        for entry in self.entries:
            for fold, cell in enumerate(entry.line.cells["own"]):
                if cell and entry.uses(role):
                    found.setdefault(entry.up_to(role), {})[fold] = cell
        return {name: [cells[fold] for fold in sorted(cells)] for name, cells in found.items()}


def read_studies(results: Results) -> list[Study]:
    rows: list[Any] = results.summary.to_dict("records")
    summary = {tuple(row[name] for name in NAMES): row for row in rows}
    studies = []
    for dataset in results.record["datasets"]:
        lines = [line for line in results.pipelines if line.names["dataset"] == dataset["name"]]
        planned = [
            Entry(line, pipeline["settings"], summary.get(tuple(line.names.values()), {}))
            for line, pipeline in zip(lines, results.record["pipelines"], strict=True)
        ]
        entries = [entry for entry in planned if entry.summary]
        for control in CONTROLS:
            _compare(entries, control)
        notes = [*dataset["notes"], *_method_notes(lines)]
        references = _references(planned)
        studies.append(
            Study(dataset["name"], lines[0].overview, notes, planned, entries, references)
        )
    return studies


def _compare(entries: list[Entry], control: str) -> None:
    """Correct the tests against one control together. A control is not tested against itself."""
    key = f"vs_{control}"
    tested = [e for e in entries if not (np.isnan(e.summary[key]) or e.is_own(control))]
    for entry, p in zip(tested, holm([e.summary[f"{key}_p"] for e in tested]), strict=True):
        mean, low, high = (entry.summary[key + end] for end in ("", "_low", "_high"))
        entry.differences[control] = Difference(mean, low, high, p)


def _references(planned: list[Entry]) -> list[Entry]:
    listed = {entry.line.names["network"] for entry in planned if entry.is_own("full")}
    references = {}
    for entry in planned:
        line = entry.line
        if any(line.cells["full"]) and line.names["network"] not in listed:
            names = line.names | {"selector": "none", "reducer": "none"}
            control = replace(line, names=names, cells={"own": line.cells["full"]})
            references[names["network"]] = Entry(control, entry.settings)
    return list(references.values())


def _method_notes(lines: Iterable[PipelineResult]) -> list[str]:
    notes = Counter(note for line in lines for cell in line.finished for note in cell.notes)
    return [f"{note} (cells: {count})" for note, count in notes.most_common(10)]
