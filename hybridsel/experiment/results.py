"""The tables that derive from an experiment's cells."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hybridsel.evaluation.intervals import Estimate, over_folds, over_rows
from hybridsel.evaluation.splitters import PAPER_LABEL
from hybridsel.experiment.cells import Cell
from hybridsel.experiment.overview import DatasetOverview

NAMES = ["dataset", "selector", "reducer", "network"]
CONTROLS = ("full", "random")
_MEASURES = [
    *("train_rows", "rows_kept", "features", "features_kept"),
    *("accuracy", "balanced_accuracy", "log_loss", "accuracy_full", "accuracy_random"),
    *("select_seconds", "reduce_seconds", "train_seconds"),
]
_UNCERTAINTY = [
    *("folds", "accuracy_sd", "accuracy_low", "accuracy_high"),
    *(f"vs_{control}{end}" for control in CONTROLS for end in ("", "_low", "_high", "_p")),
]


def cell_keys(record: Mapping[str, Any], *kinds: str) -> set[str]:
    """The keys of the cells that run.json lists: its pipelines' own, or their controls' too."""
    entries = (entry for dataset in record["datasets"] for entry in dataset["cells"])
    return {key for e in entries for kind in kinds or ("own", *CONTROLS) for key in e[kind] or ()}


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
        rows = [row for line in self.pipelines for row in _fold_rows(line)]
        return self._table(rows, ["repeat", "fold", *_MEASURES, "test_rows", "columns_kept"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each data set and pipeline: the means, and their uncertainty."""
        rows = [self._summarise(line) for line in self.pipelines if line.finished]
        return self._table(rows, _MEASURES + _UNCERTAINTY)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each cell that failed; `cell` says whether it was a control's."""
        rows = [
            [*line.names.values(), *fold, kind, self.reasons[key]]
            for line in self.pipelines
            for kind, keys in line.keys.items()
            for fold, key in zip(line.folds, keys or (), strict=False)
            if key in self.reasons
        ]
        return pd.DataFrame(rows, columns=[*NAMES, "repeat", "fold", "cell", "reason"])

    def _table(self, rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
        protocol = PAPER_LABEL if self.protocol == "paper" else self.protocol
        return pd.DataFrame(rows, columns=NAMES + columns).assign(protocol=protocol)

    def _summarise(self, line: PipelineResult) -> dict[str, Any]:
        rows = list(_fold_rows(line))
        row: dict[str, Any] = dict(line.names, folds=len(rows))
        row |= {name: np.mean([each.get(name, np.nan) for each in rows]) for name in _MEASURES}
        if len(rows) > 1:
            row["accuracy_sd"] = np.std([each["accuracy"] for each in rows], ddof=1)
        if self.protocol == "paper":
            return row
        alone = {at: (cell, None) for at, cell in enumerate(line.cells["own"]) if cell}
        _, low, high, _ = self._estimate(line, alone)
        row |= {"accuracy_low": np.maximum(low, 0), "accuracy_high": high}
        for control in CONTROLS:
            both = zip(line.cells["own"], line.cells[control], strict=False)
            if pairs := {at: (a, b) for at, (a, b) in enumerate(both) if a and b}:
                itself = line.keys[control] == line.keys["own"]
                estimate = Estimate(0, 0, 0, 1) if itself else self._estimate(line, pairs)
                names = (f"vs_{control}{end}" for end in ("", "_low", "_high", "_p"))
                row |= zip(names, estimate, strict=True)
        return row

    def _estimate(
        self, line: PipelineResult, pairs: Mapping[int, tuple[Cell, Cell | None]]
    ) -> Estimate:
        """The accuracy of each fold's first cell, less that of its second if it has one."""
        # Repeats of one split test the same rows again, so together they are one observation.
        fixed = self.record["config"]["evaluation"]["fixed_split"]
        by_split = defaultdict(list)
        for at, pair in pairs.items():
            by_split[line.folds[at][1] if fixed else at].append(pair)
        cells = [own for own, _ in pairs.values()]
        if self.protocol == "holdout" and len(by_split) == 1:
            rows = cells[0].test_rows

            def right(cell: Cell | None) -> Any:
                return 1.0 * (cell.predictions == line.overview.y[rows]) if cell else 0.0

            scores = np.mean([right(own) - right(other) for own, other in pairs.values()], axis=0)
            return over_rows(scores, line.overview.groups[rows])
        values = [
            np.mean(
                [a.measures["accuracy"] - (b.measures["accuracy"] if b else 0) for a, b in runs]
            )
            for runs in by_split.values()
        ]
        test, train = (sum(c.measures[key] for c in cells) for key in ("test_rows", "train_rows"))
        return over_folds(np.array(values), test / len(cells), train / len(cells))


def _fold_rows(line: PipelineResult) -> Iterator[dict[str, Any]]:
    for index, ((repeat, fold), cell) in enumerate(zip(line.folds, line.cells["own"], strict=True)):
        if cell is None:
            continue
        row: dict[str, Any] = {**line.names, "repeat": repeat, "fold": fold, **cell.measures}
        for control in CONTROLS:
            if line.cells[control] and (other := line.cells[control][index]):
                row[f"accuracy_{control}"] = other.measures["accuracy"]
        if cell.columns is not None and line.names["reducer"] != "none":
            row["columns_kept"] = " | ".join(line.overview.columns[at] for at in cell.columns)
        yield row
