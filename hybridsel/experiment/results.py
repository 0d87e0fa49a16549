"""The results of an experiment, and the tables that are derived from its trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsel._core.arrays import Float32, Float64, Ints, Target
from hybridsel.evaluation.intervals import Estimate
from hybridsel.evaluation.metrics import METRICS, Metric, metric_for, metrics_of
from hybridsel.evaluation.splitters import SPLITTERS, Splitter
from hybridsel.pipeline.estimates import Pair, estimate_over_folds, estimate_over_rows, mean_of
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.task import Classification, Regression, Task, TaskName

NAMES = ["dataset", "selector", "reducer", "network"]  # the columns that identify a table's row
CONTROLS = ("full", "random", "random_soft")
MAX_NOTES = 10  # how many of the methods' notes are shown, the most frequent first
_SIZES = ["train_rows", "rows_kept", "features", "features_kept"]
_SECONDS = ["select_seconds", "reduce_seconds", "train_seconds"]
# The first measures of both tables, after the sizes. Their order is part of the format.
_LEADING_MEASURES = {
    "classification": [
        *("accuracy", "balanced_accuracy", "log_loss"),
        *("accuracy_full", "accuracy_random"),
    ],
    "regression": ["r2", "rmse", "mae", "r2_full", "r2_random"],
}
_BASELINES = {"classification": ["accuracy_majority"], "regression": []}  # that of R² is 0
_ESTIMATE_SUFFIXES = ("", "_low", "_high", "_p")  # of the columns that hold an Estimate


def trial_keys(record: Mapping[str, Any], kinds: Sequence[str] = ("own", *CONTROLS)) -> set[str]:
    """Return the trial keys that run.json lists: by default of pipelines and their controls."""
    entries = (entry for dataset in record["datasets"] for entry in dataset["cells"])
    return {key for entry in entries for kind in kinds for key in entry.get(kind) or ()}


@dataclass(frozen=True)
class DatasetOverview:
    """The facts about a data set that a results folder keeps, so that a report needs no data."""

    target: str
    classes: list[str]  # empty for a numeric target
    columns: list[str]
    y: Target
    groups: NDArray[Any]  # rows that stay on one side of a split share a number
    view_rows: Ints  # a random sample of the rows
    view: Float32  # their first two principal components; for pictures only
    weights: Float64 | None = None
    source_rows: Ints | None = None  # as in `Dataset`; formats 1 and 2 did not store them

    @property
    def task(self) -> Task:
        return Classification(self.classes) if self.classes else Regression()

    def truth(self, positive: int | None) -> Truth:
        """Return the targets, groups and weights for scoring, with this positive class."""
        return Truth(self.y, self.groups, self.weights, self.task.with_positive(self.y, positive))


@dataclass(frozen=True)
class PipelineResult:
    """The trials of one pipeline, and of its controls, on one data set.

    Each list in `keys` and `trials` has one entry for each fold. An unfinished trial is None.
    """

    names: dict[str, str]
    overview: DatasetOverview
    folds: list[list[int]]  # repeat and fold
    keys: dict[str, list[str] | None]  # of its "own" trials and of each control's
    trials: dict[str, list[Trial | None]]
    protocol: str = ""
    positive: int | None = None

    @property
    def truth(self) -> Truth:
        return self.overview.truth(self.positive)

    @property
    def finished(self) -> list[Trial]:
        """The pipeline's own trials that have finished."""
        return [trial for trial in self.trials["own"] if trial]

    def spread(self, measure: str) -> float:
        """Return a measure's standard deviation between the finished folds."""
        return pd.Series([trial.measures[measure] for trial in self.finished]).std()

    def is_own_control(self, control: str) -> bool:
        """Return whether the control is the pipeline itself, as for a random selector."""
        return self.keys[control] == self.keys["own"]

    def pairs(self, control: str) -> list[Pair]:
        """Pair the pipeline's trials with a control's, in the folds where both finished."""
        both = zip(self.trials["own"], self.trials.get(control, ()), strict=False)
        return [(own, other) for own, other in both if own and other]

    def estimate(self, metric: Metric, control: str | None = None) -> Estimate:
        """Estimate the metric, or its paired difference from a control, with an interval.

        The interval comes from the test rows if there is a single test set, and otherwise from the
        variation between folds.
        """
        pairs = self.pairs(control) if control else [(trial, None) for trial in self.finished]
        if not pairs:
            return Estimate(np.nan)
        if control and self.is_own_control(control):
            return Estimate(0, low=0, high=0, p=1)
        test_sets = {own.test_bits.tobytes() for own, _ in pairs}
        has_one_fold_a_repeat = all(fold == 0 for _, fold in self.folds)
        if len(test_sets) == 1 and has_one_fold_a_repeat:
            return estimate_over_rows(pairs, metric, self.truth)
        return estimate_over_folds(pairs, metric, self.truth)


@dataclass(frozen=True, repr=False)
class Results:
    """An experiment's outcome. `folds`, `summary` and `failures` are data frames."""

    record: dict[str, Any]  # the content of run.json
    overviews: Mapping[str, DatasetOverview]  # by data set
    trials: Mapping[str, Trial]
    reasons: Mapping[str, str] = field(default_factory=dict)  # why trials failed

    def __repr__(self) -> str:
        shown = [*NAMES, "rows_kept", "features_kept", self.metric.name, "vs_full", "vs_random"]
        table = self.summary[[*shown, "protocol"]]
        digits = self.metric.digits_near(table[self.metric.name].min())
        return repr(table.round(2 if self.task == "classification" else digits))

    @property
    def task(self) -> TaskName:
        """The task that all data sets of the experiment share."""
        return self.record["task"]

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics of the task, by name. The tables have columns for these alone."""
        return metrics_of(self.task)

    @property
    def protocol(self) -> str:
        return self.record["config"]["evaluation"]["protocol"]

    @property
    def splitter(self) -> type[Splitter]:
        """The class of splitter that the config names. `record` describes each data set's own."""
        return SPLITTERS[self.protocol]

    @property
    def metric(self) -> Metric:
        """The metric in which `vs_full` and `vs_random` are given."""
        return METRICS[self.record["config"]["evaluation"]["metric"]]

    def in_metric(self, name: str) -> "Results":
        """Return the same results, with the differences from the controls in another metric."""
        config, name = self.record["config"], metric_for(self.task, name).name
        config = config | {"evaluation": config["evaluation"] | {"metric": name}}
        return replace(self, record=self.record | {"config": config})

    @cached_property
    def pipelines(self) -> list[PipelineResult]:
        """The result of each pipeline on each data set, in the order of the config."""
        return [
            PipelineResult(
                {"dataset": dataset["name"]} | {role: pipeline[role] for role in NAMES[1:]},
                self.overviews[dataset["name"]],
                dataset["folds"],
                keys,
                {kind: [self.trials.get(key) for key in keys[kind] or ()] for kind in keys},
                dataset["protocol"],
                dataset["positive"],
            )
            for dataset in self.record["datasets"]
            for pipeline, keys in zip(self.record["pipelines"], dataset["cells"], strict=True)
        ]

    @cached_property
    def controls(self) -> tuple[str, ...]:
        """The controls that the tables show. `random_soft` appears only if a pipeline has it."""
        return CONTROLS if trial_keys(self.record, ["random_soft"]) else ("full", "random")

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A table with a row for each data set, pipeline and finished fold."""
        rows = [row for result in self.pipelines for row in _fold_rows(result, self.metrics)]
        first = [
            "repeat",
            "fold",
            *_SIZES,
            *_LEADING_MEASURES[self.task],
            *_SECONDS,
            "test_rows",
            "columns_kept",
            "protocol",
        ]
        return self._table(rows, first)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A table with a row for each data set and pipeline: the means, and their uncertainty."""
        rows = [self._summarise(result) for result in self.pipelines if result.finished]
        spreads = [
            f"{name}_{end}" for name in self._metrics_with_spread for end in ("sd", "low", "high")
        ]
        differences = [
            f"vs_{control}{end}" for control in self.controls for end in _ESTIMATE_SUFFIXES
        ]
        leading = [*_SIZES, *_LEADING_MEASURES[self.task], *_SECONDS, "folds"]
        return self._table(rows, [*leading, *spreads, *differences, "protocol", "metric"])

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A table with a row for each failed trial. `cell` is "own" or a control's name."""
        rows = [
            [*result.names.values(), *fold, kind, self.reasons[key]]
            for result in self.pipelines
            for kind, keys in result.keys.items()
            if kind == "own" or not result.is_own_control(kind)
            for fold, key in zip(result.folds, keys or (), strict=False)
            if key in self.reasons
        ]
        return pd.DataFrame(rows, columns=[*NAMES, "repeat", "fold", "cell", "reason"])

    @cached_property
    def near_majority(self) -> dict[str, float]:
        """The majority-class accuracy of each data set on which no model does much better.

        A data set is listed if its best accuracy exceeds that of always predicting the largest
        class by less than 3 points, or by less than a quarter of that rule's errors.
        """
        if "accuracy" not in self.metrics:
            return {}
        best = self.summary.groupby("dataset", sort=False)[
            ["accuracy", "accuracy_full", "accuracy_majority"]
        ].max()
        majority = best.pop("accuracy_majority")
        is_near = best.max(axis=1) - majority < np.maximum(3, (100 - majority) / 4)
        return {str(name): accuracy for name, accuracy in majority[is_near].items()}

    @property
    def _metrics_with_spread(self) -> list[str]:
        """The metrics that the summary gives a standard deviation and an interval."""
        return list(dict.fromkeys([metric_for(self.task).name, self.metric.name]))

    def _table(self, rows: list[dict[str, Any]], first: list[str]) -> pd.DataFrame:
        """Return the rows as a data frame: the names, the `first` columns, other metrics."""
        ends = ["", *(f"_{control}" for control in self.controls)]
        rest = [
            *(name + end for name in self.metrics for end in ends),
            *_BASELINES[self.task],
            "lines_kept",
        ]
        return pd.DataFrame(rows, columns=list(dict.fromkeys([*NAMES, *first, *rest])))

    def _summarise(self, result: PipelineResult) -> dict[str, Any]:
        """Return the row of `summary` for one pipeline on one data set."""
        trials = result.finished
        row: dict[str, Any] = dict(result.names, protocol=result.protocol, metric=self.metric.name)
        row["folds"] = len(trials)
        for name in (*_SIZES, "lines_kept"):
            row[name] = fmean(trial.measures[name] for trial in trials)
        # The median leaves out the compiling, which falls on the first trial that needs a kernel.
        row |= {name: median(trial.measures[name] for trial in trials) for name in _SECONDS}
        row |= {name: mean_of(trials, name) for name in (*self.metrics, *_BASELINES[self.task])}
        for name in self._metrics_with_spread:
            row[f"{name}_sd"] = result.spread(name)
            if self.splitter.holds_out:
                estimate = result.estimate(METRICS[name])
                row[f"{name}_low"], row[f"{name}_high"] = estimate.low, estimate.high
        for control in self.controls:
            if others := [other for _, other in result.pairs(control) if other]:
                row |= {f"{name}_{control}": mean_of(others, name) for name in self.metrics}
                names = (f"vs_{control}{end}" for end in _ESTIMATE_SUFFIXES)
                row |= zip(names, result.estimate(self.metric, control), strict=True)
        return row


def _fold_rows(result: PipelineResult, metrics: Mapping[str, Metric]) -> Iterator[dict[str, Any]]:
    """Yield the rows of `folds` for one pipeline on one data set."""
    for index, trial in enumerate(result.trials["own"]):
        if trial is None:
            continue
        row: dict[str, Any] = {**result.names, **trial.measures, "protocol": result.protocol}
        row["repeat"], row["fold"] = result.folds[index]
        for control in CONTROLS:
            if result.trials.get(control) and (other := result.trials[control][index]):
                row |= {f"{name}_{control}": other.measures[name] for name in metrics}
        if trial.columns is not None and result.names["reducer"] != "none":
            row["columns_kept"] = " | ".join(
                result.overview.columns[position] for position in trial.columns
            )
        yield row
