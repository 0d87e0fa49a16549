"""The tables that derive from an experiment's cells."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsel._core.arrays import Float32, Ints
from hybridsel.evaluation.intervals import Estimate
from hybridsel.evaluation.metrics import METRICS, Metric
from hybridsel.evaluation.splitters import SPLITTERS, Splitter
from hybridsel.pipeline.cell import (
    Cell,
    Pair,
    Truth,
    estimate_over_folds,
    estimate_over_rows,
    mean_of,
)

NAMES = ["dataset", "selector", "reducer", "network"]
CONTROLS = ("full", "random")
_SIZES = ["train_rows", "rows_kept", "features", "features_kept"]
_SECONDS = ["select_seconds", "reduce_seconds", "train_seconds"]
_MEASURES = [*_SIZES, *METRICS, "accuracy_full", "accuracy_random", *_SECONDS]
_ENDS = ("", "_low", "_high", "_p")  # of the columns that hold an Estimate
_UNCERTAINTY = [
    *("folds", "accuracy_sd", "accuracy_low", "accuracy_high"),
    *(f"vs_{control}{end}" for control in CONTROLS for end in _ENDS),
]


def cell_keys(record: Mapping[str, Any], *kinds: str) -> set[str]:
    """The keys of the cells that run.json lists: its pipelines' own, or their controls' too."""
    entries = (entry for dataset in record["datasets"] for entry in dataset["cells"])
    return {key for e in entries for kind in kinds or ("own", *CONTROLS) for key in e[kind] or ()}


@dataclass(frozen=True)
class DatasetOverview:
    """What a results folder keeps of a data set, so that a report needs the folder alone."""

    target: str
    classes: list[str]
    columns: list[str]
    y: NDArray[Any]
    groups: NDArray[Any]  # rows that stay on one side of a split share a number
    view_rows: Ints  # a random sample of the rows
    view: Float32  # their first two principal components; for pictures only


@dataclass(frozen=True)
class PipelineResult:
    """One pipeline on one data set. The lists have an entry a fold: None where it is unfinished."""

    names: dict[str, str]
    overview: DatasetOverview
    folds: list[list[int]]  # repeat and fold
    keys: dict[str, list[str] | None]  # of its "own" cells and of each control's
    cells: dict[str, list[Cell | None]]

    @property
    def finished(self) -> list[Cell]:
        return [cell for cell in self.cells["own"] if cell]

    def pairs(self, control: str) -> list[Pair]:
        """Its cells beside a control's, in the folds where both have finished."""
        both = zip(self.cells["own"], self.cells[control], strict=False)
        return [(own, other) for own, other in both if own and other]

    def estimate(self, metric: Metric, control: str | None = None) -> Estimate:
        """The metric, or its paired difference from a control's."""
        pairs = self.pairs(control) if control else [(cell, None) for cell in self.finished]
        if not pairs:
            return Estimate(np.nan)
        if control and self.keys[control] == self.keys["own"]:
            return Estimate(0, 0, 0, 1)
        test_sets = {own.test_bits.tobytes() for own, _ in pairs}
        if len(test_sets) == 1 and not any(fold for _, fold in self.folds):
            return estimate_over_rows(pairs, metric, Truth(self.overview.y, self.overview.groups))
        return estimate_over_folds(pairs, metric)


@dataclass(frozen=True, repr=False)
class Results:
    """An experiment's outcome. `folds`, `summary` and `failures` are data frames."""

    record: dict[str, Any]  # the content of run.json
    overviews: Mapping[str, DatasetOverview]  # by data set
    cells: Mapping[str, Cell]
    reasons: Mapping[str, str] = field(default_factory=dict)  # why cells failed

    def __repr__(self) -> str:
        shown = [*NAMES, "rows_kept", "features_kept", "accuracy", "vs_full", "vs_random"]
        return repr(self.summary[[*shown, "protocol"]].round(2))

    @property
    def protocol(self) -> str:
        return self.record["config"]["evaluation"]["protocol"]

    @property
    def splitter(self) -> Splitter:
        settings = dict(self.record["config"]["evaluation"])
        return SPLITTERS[settings.pop("protocol")](**settings)

    @cached_property
    def pipelines(self) -> list[PipelineResult]:
        return [
            PipelineResult(
                {"dataset": dataset["name"]} | {role: pipeline[role] for role in NAMES[1:]},
                self.overviews[dataset["name"]],
                dataset["folds"],
                keys,
                {kind: [self.cells.get(key) for key in keys[kind] or ()] for kind in keys},
            )
            for dataset in self.record["datasets"]
            for pipeline, keys in zip(self.record["pipelines"], dataset["cells"], strict=True)
        ]

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row for each data set, pipeline and finished fold."""
        rows = [row for result in self.pipelines for row in _fold_rows(result)]
        return self._table(rows, ["repeat", "fold", *_MEASURES, "test_rows", "columns_kept"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each data set and pipeline: the means, and their uncertainty."""
        rows = [self._summarise(result) for result in self.pipelines if result.finished]
        return self._table(rows, _MEASURES + _UNCERTAINTY)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each cell that failed; `cell` says whether it was a control's."""
        rows = [
            [*result.names.values(), *fold, kind, self.reasons[key]]
            for result in self.pipelines
            for kind, keys in result.keys.items()
            for fold, key in zip(result.folds, keys or (), strict=False)
            if key in self.reasons
        ]
        return pd.DataFrame(rows, columns=[*NAMES, "repeat", "fold", "cell", "reason"])

    def _table(self, rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=NAMES + columns).assign(protocol=self.splitter.label)

    def _summarise(self, result: PipelineResult) -> dict[str, Any]:
        cells, accuracy = result.finished, METRICS["accuracy"]
        row: dict[str, Any] = dict(result.names, folds=len(cells))
        row |= {name: np.mean([cell.measures[name] for cell in cells]) for name in _SIZES}
        # The median leaves out the compiling, which falls on the first cell that needs a kernel.
        row |= {name: np.median([cell.measures[name] for cell in cells]) for name in _SECONDS}
        row |= {name: mean_of(cells, metric) for name, metric in METRICS.items()}
        if len(cells) > 1:
            row["accuracy_sd"] = np.std([cell.measures["accuracy"] for cell in cells], ddof=1)
        if not self.splitter.holds_out:
            return row
        _, row["accuracy_low"], row["accuracy_high"], _ = result.estimate(accuracy)
        for control in CONTROLS:
            if others := [other for _, other in result.pairs(control) if other]:
                row[f"accuracy_{control}"] = mean_of(others, accuracy)
                names = (f"vs_{control}{end}" for end in _ENDS)
                row |= zip(names, result.estimate(accuracy, control), strict=True)
        return row


def _fold_rows(result: PipelineResult) -> Iterator[dict[str, Any]]:
    for index, ((repeat, fold), cell) in enumerate(
        zip(result.folds, result.cells["own"], strict=True)
    ):
        if cell is None:
            continue
        row: dict[str, Any] = {**result.names, "repeat": repeat, "fold": fold, **cell.measures}
        for control in CONTROLS:
            if result.cells[control] and (other := result.cells[control][index]):
                row[f"accuracy_{control}"] = other.measures["accuracy"]
        if cell.columns is not None and result.names["reducer"] != "none":
            row["columns_kept"] = " | ".join(result.overview.columns[at] for at in cell.columns)
        yield row
