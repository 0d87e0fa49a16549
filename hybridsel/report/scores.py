"""The results as the report sees them: for each data set, its pipelines with their verdicts."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hybridsel.evaluation.ranks import holm
from hybridsel.experiment.results import DatasetOverview, PipelineResult, Results
from hybridsel.pipeline.labels import Description, Labeller, identity, steps_of

ALPHA = 0.05
AGAINST = {"full": "all the data", "random": "random rows"}
BETTER, WORSE, CLOSE, UNTESTED = "better", "worse", "too close to tell", "too few folds to test"


def judge(gain: float, p: float) -> str:
    if np.isnan(p):
        return UNTESTED
    if p >= ALPHA:
        return CLOSE
    return BETTER if gain > 0 else WORSE


class ControlGap(NamedTuple):
    """A pipeline's score less its control's."""

    difference: float
    low: float
    high: float
    p_holm: float
    verdict: str


@dataclass(frozen=True)
class PipelineScores:
    """One pipeline on one data set, where it has finished at least one fold."""

    description: Description
    label: str
    result: PipelineResult
    summary: dict[str, Any]  # its row of summary.csv
    gaps: dict[str, ControlGap] = field(default_factory=dict)  # by control

    @property
    def key(self) -> str:
        return identity(self.description)

    @property
    def is_complete(self) -> bool:
        return all(self.result.cells["own"])

    @property
    def name(self) -> str:
        return self.label if self.is_complete else f"{self.label} *"

    @property
    def rows_share(self) -> float:
        return self.summary["rows_kept"] / self.summary["train_rows"]

    @property
    def features_share(self) -> float:
        return self.summary["features_kept"] / self.summary["features"]

    def uses(self, role: str) -> bool:
        return bool(steps_of(self.description[role]))


@dataclass(frozen=True)
class DatasetScores:
    name: str
    overview: DatasetOverview
    notes: list[str]
    pipelines: list[PipelineScores]
    labeller: Labeller


def read_scores(results: Results) -> list[DatasetScores]:
    descriptions = [pipeline["settings"] for pipeline in results.record["pipelines"]]
    labeller = Labeller(descriptions)
    rows: Any = iter(results.summary.to_dict("records"))  # one for each result that has a fold
    datasets = []
    for at, dataset in enumerate(results.record["datasets"]):
        own = results.pipelines[at * len(descriptions) : (at + 1) * len(descriptions)]
        pipelines = [
            PipelineScores(description, labeller.pipeline(description), result, next(rows))
            for description, result in zip(descriptions, own, strict=True)
            if result.finished
        ]
        for control in AGAINST:
            _test_against(control, pipelines)
        notes = [*dataset["notes"], *_method_notes(pipelines)]
        datasets.append(DatasetScores(dataset["name"], own[0].overview, notes, pipelines, labeller))
    return datasets


def with_all_data(results: Results) -> Results:
    """The results with each network on all the data as a pipeline, if a control trained it."""
    pipelines = list(results.record["pipelines"])
    datasets = [each | {"cells": list(each["cells"])} for each in results.record["datasets"]]
    nothing = {"selector": "none", "reducer": "none"}
    for at, pipeline in enumerate(results.record["pipelines"]):
        description = pipeline["settings"] | nothing | {"order": "rows-first"}
        listed = any(description == other["settings"] for other in pipelines)
        if not listed and datasets[0]["cells"][at]["full"]:
            pipelines.append(pipeline | nothing | {"settings": description})
            for cells in (dataset["cells"] for dataset in datasets):
                cells.append({"own": cells[at]["full"], "full": cells[at]["full"], "random": None})
    return replace(results, record=results.record | {"pipelines": pipelines, "datasets": datasets})


def _test_against(control: str, pipelines: list[PipelineScores]) -> None:
    """Correct the tests against one control together. A control is not tested against itself."""
    column = f"vs_{control}"
    tested = [
        each
        for each in pipelines
        if not np.isnan(each.summary[column])
        and each.result.keys[control] != each.result.keys["own"]
    ]
    for each, p in zip(tested, holm([each.summary[f"{column}_p"] for each in tested]), strict=True):
        mean, low, high = (each.summary[column + end] for end in ("", "_low", "_high"))
        each.gaps[control] = ControlGap(mean, low, high, p, judge(mean, p))


def _method_notes(pipelines: list[PipelineScores]) -> list[str]:
    notes = Counter(note for each in pipelines for c in each.result.finished for note in c.notes)
    return [f"{note} (cells: {count})" for note, count in notes.most_common(10)]
