"""The report's view of the results: each data set's pipelines, with their scores and verdicts.

A *control* is a baseline that a pipeline is compared with on the same folds: its learner on all the
data, or the same pipeline on as many random rows. A *verdict* is the outcome of such a comparison.
A *trial* is one pipeline on one fold.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hybridsel._core.phrases import counted
from hybridsel.config.labels import Description, Labeller, identity, steps_of
from hybridsel.evaluation.metrics import Metric
from hybridsel.evaluation.ranks import holm
from hybridsel.experiment import constant_models
from hybridsel.experiment.results import MAX_NOTES, DatasetOverview, PipelineResult, Results
from hybridsel.pipeline.trial import Trial

ALPHA = 0.05  # the significance level of every test
TIE_DIGITS = 9  # figures that agree to this many decimals tie, whatever their sums' rounding
_PLAIN_RANGE = (1e-3, 1e6)  # errors of other magnitudes are written with an exponent
# How the report names each control.
CONTROL_TITLES = {
    "full": "all the data",
    "random": "random rows",
    "random_soft": "soft-labelled random rows",
}
# The verdicts.
BETTER = "better"
WORSE = "worse"
CLOSE = "too close to tell"
UNTESTED = "too few folds to test"


def marked(name: str, learnt_nothing: bool) -> str:
    """Return a pipeline's name, with a mark if its learner learnt nothing."""
    return f"{name} {constant_models.MARK}" if learnt_nothing else name


def mark_note(learnt_nothing: Iterable[bool]) -> str:
    """Return the sentence to append to a caption if any result has that mark, or else ""."""
    return f" {constant_models.MARK_MEANING}" if any(learnt_nothing) else ""


def verdict_of(gain: float, p: float) -> str:
    """Return the verdict on a difference, from its p-value and its sign: positive is better."""
    if np.isnan(p):
        return UNTESTED
    if p >= ALPHA:
        return CLOSE
    return BETTER if gain > 0 else WORSE


class ControlGap(NamedTuple):
    """A pipeline's score minus its control's, with the 95 % interval and the test's outcome."""

    difference: float
    low: float
    high: float
    p_holm: float
    verdict: str

    def times(self, factor: float) -> "ControlGap":
        """Return the gap in a unit that is `factor` times smaller."""
        difference, low, high = (factor * value for value in self[:3])
        return self._replace(difference=difference, low=low, high=high)


@dataclass(frozen=True)
class PipelineScores:
    """The scores of one pipeline on one data set, where it has finished at least one fold."""

    description: Description
    label: str
    metric: Metric
    result: PipelineResult
    summary: dict[str, Any]  # its row of summary.csv
    is_listed: bool  # false if it only ran as the control of the config's pipelines
    gaps: dict[str, ControlGap] = field(default_factory=dict)  # by control
    factor: float = 1  # from the unit of `result` and `summary` to that of `metric` and `gaps`

    @cached_property
    def key(self) -> str:
        """The text that identifies the pipeline across data sets and results folders."""
        return identity(self.description)

    @property
    def is_complete(self) -> bool:
        """True if the pipeline has finished every fold."""
        return all(self.result.trials["own"])

    @property
    def name(self) -> str:
        """The label, marked with * if some folds are missing."""
        return self.label if self.is_complete else f"{self.label} *"

    @property
    def trials(self) -> dict[tuple[int, int], Trial]:
        """The pipeline's own finished trials, by repeat and fold."""
        both = zip(self.result.folds, self.result.trials["own"], strict=True)
        return {(repeat, fold): trial for (repeat, fold), trial in both if trial}

    @cached_property
    def learnt_nothing(self) -> bool:
        """True if the learner gave every test row the same prediction, in any fold."""
        return constant_models.learnt_nothing(self.result)

    @property
    def marked_name(self) -> str:
        """The name for a figure, with the mark of a learner that learnt nothing."""
        return marked(self.name, self.learnt_nothing)

    @property
    def score(self) -> float:
        """The mean of the report's metric over the finished folds."""
        return self.factor * self.summary[self.metric.name]

    @property
    def spread(self) -> float:
        """The score's standard deviation between folds."""
        return self.factor * self.result.spread(self.metric.name)

    @property
    def rows_percent(self) -> float:
        return 100 * self.summary["rows_kept"] / self.summary["train_rows"]

    @property
    def features_percent(self) -> float:
        return 100 * self.summary["features_kept"] / self.summary["features"]

    @property
    def size(self) -> float:
        """The percentage of the training table's values that the pipeline keeps."""
        return self.rows_percent * self.features_percent / 100

    @property
    def is_all_data(self) -> bool:
        """True if the pipeline keeps all rows and all features."""
        return not (self.uses("selector") or self.uses("reducer"))

    def uses(self, role: str) -> bool:
        """Return whether the pipeline has a step in a role, such as "selector" or "reducer"."""
        return bool(steps_of(self.description[role]))


@dataclass(frozen=True)
class DatasetScores:
    """The scores of all pipelines on one data set, with what the report says about that set."""

    name: str
    overview: DatasetOverview
    protocol: str  # how the rows were split, in words
    metric: Metric
    labeller: Labeller
    notes: list[str]
    pipelines: list[PipelineScores]
    # The accuracy of always predicting the largest class, or None if some model is far above it.
    majority_accuracy: float | None

    @property
    def method_notes(self) -> list[str]:
        """The methods' most frequent notes, each with the number of trials that gave it."""
        trials = (trial for each in self.pipelines for trial in each.result.finished)
        notes = Counter(note for trial in trials for note in trial.notes)
        return [f"{note} ({counted(n, 'trial')})" for note, n in notes.most_common(MAX_NOTES)]

    def typical_value(self, metric: Metric) -> float:
        """Return the magnitude of the pipelines' errors in the target's unit; 1 for other units."""
        if metric.unit != "the target's unit":
            return 1
        errors = [each.summary[metric.name] for each in self.pipelines]
        return float(np.median([error for error in errors if error > 0] or [1]))

    def score_format(self, metric: Metric | None = None) -> str:
        """Return the format, such as ".2f", for values and differences of the metric or another."""
        metric = metric or self.metric
        value, (low, high) = self.typical_value(metric), _PLAIN_RANGE
        return f".{metric.digits_near(value)}f" if low <= value < high else ".3e"

    def tie_digits(self, metric: Metric | None = None) -> int:
        """Return the decimals to which values of the metric, or of another, agree if they tie."""
        return TIE_DIGITS - math.floor(math.log10(self.typical_value(metric or self.metric)))

    def without_unit(self) -> "DatasetScores":
        """Return scores that can be averaged and tested together with those of other data sets.

        An error in the target's unit becomes a percentage of that of always predicting the mean.
        """
        if self.metric.unit != "the target's unit":
            return self
        truth = self.overview.truth(None)
        rows = np.arange(len(truth.y))
        mean = np.full(len(rows), truth.task.constant(truth.y, truth.weights)[0])
        factor = 100 / (self.metric.score(truth.answers(rows, mean, None, False)).value or 1)
        metric = replace(self.metric, title=f"relative {self.metric.title}", unit="percent")
        pipelines = [
            replace(
                each,
                metric=metric,
                factor=factor,
                gaps={control: gap.times(factor) for control, gap in each.gaps.items()},
            )
            for each in self.pipelines
        ]
        return replace(self, metric=metric, pipelines=pipelines)


def values_by_dataset(
    datasets: Sequence[DatasetScores], value: Callable[[PipelineScores], float | None]
) -> pd.DataFrame:
    """Return a frame of `value(pipeline)`, indexed by data set, with pipeline keys as columns.

    A pipeline has NaN where it has not finished every fold. Columns of NaN alone are left out.
    """
    rows = [{p.key: value(p) for p in each.pipelines if p.is_complete} for each in datasets]
    return pd.DataFrame(rows, dtype=float).dropna(axis="columns", how="all")


def pipelines_by_key(datasets: Sequence[DatasetScores]) -> dict[str, PipelineScores]:
    """Return each pipeline once, by key, for facts that are the same on every data set."""
    return {each.key: each for dataset in datasets for each in dataset.pipelines}


def control_keys(datasets: Sequence[DatasetScores]) -> list[str]:
    """Return the keys of the all-data controls, which are never ranked with the other pipelines.

    If every pipeline keeps all the data, the experiment compares learners, and none is a control.
    """
    pipelines = pipelines_by_key(datasets)
    keys = [key for key, each in pipelines.items() if each.is_all_data]
    return keys if len(keys) < len(pipelines) else []


def keys_that_learnt_nothing(datasets: Sequence[DatasetScores]) -> set[str]:
    """Return the keys of the pipelines whose learner learnt nothing in some trial."""
    return {each.key for dataset in datasets for each in dataset.pipelines if each.learnt_nothing}


def read_scores(results: Results, labeller: Labeller) -> Iterator[DatasetScores]:
    """Yield the scores of each data set of one run, in that run's metric.

    The pipelines' `gaps` are still empty: `add_control_gaps` fills them.
    """
    descriptions, metric = descriptions_of(results), results.metric
    labels = [labeller.pipeline(each) for each in descriptions]
    listed = [each.get("listed", True) for each in results.record["pipelines"]]
    summary_rows: Any = iter(
        results.summary.to_dict("records")
    )  # one for each result that has a fold
    for index, dataset in enumerate(results.record["datasets"]):
        dataset_results = results.pipelines[
            index * len(descriptions) : (index + 1) * len(descriptions)
        ]
        pipelines = [
            PipelineScores(description, label, metric, result, next(summary_rows), is_listed)
            for description, label, is_listed, result in zip(
                descriptions, labels, listed, dataset_results, strict=True
            )
            if result.finished
        ]
        yield DatasetScores(
            name=dataset["name"],
            overview=dataset_results[0].overview,
            protocol=dataset["split"],
            metric=metric,
            labeller=labeller,
            notes=list(dataset["notes"]),
            pipelines=pipelines,
            majority_accuracy=results.near_majority.get(dataset["name"]),
        )


def descriptions_of(results: Results) -> list[Description]:
    """Return the description, which holds the settings of every stage, of each pipeline."""
    return [pipeline["settings"] for pipeline in results.record["pipelines"]]


def with_all_data(results: Results) -> Results:
    """Return the results with a further pipeline for each learner on all the data.

    Such a pipeline reuses the trials of the `full` control. None is added if the config already has
    it, or if no control trained it.
    """
    pipelines = list(results.record["pipelines"])
    datasets = [each | {"cells": list(each["cells"])} for each in results.record["datasets"]]
    no_reduction = {"selector": "none", "reducer": "none"}
    for index, pipeline in enumerate(results.record["pipelines"]):
        description = pipeline["settings"] | no_reduction | {"order": "rows-first"}
        is_present = any(description == other["settings"] for other in pipelines)
        if not is_present and datasets[0]["cells"][index]["full"]:
            pipelines.append(pipeline | no_reduction | {"settings": description, "listed": False})
            for trials in (dataset["cells"] for dataset in datasets):
                trials.append(
                    {"own": trials[index]["full"], "full": trials[index]["full"], "random": None}
                )
    return replace(results, record=results.record | {"pipelines": pipelines, "datasets": datasets})


def add_control_gaps(dataset: DatasetScores) -> None:
    """Fill each pipeline's `gaps` with its differences from its controls, and their verdicts.

    The p-values of all pipelines against one kind of control are corrected together, by Holm's
    method. A pipeline that is its own control is not tested.
    """
    for control in CONTROL_TITLES:
        column = f"vs_{control}"
        tested = [
            each
            for each in dataset.pipelines
            if not np.isnan(each.summary.get(column, np.nan))
            and not each.result.is_own_control(control)
        ]
        corrected = holm([each.summary[f"{column}_p"] for each in tested])
        for each, p in zip(tested, corrected, strict=True):
            mean, low, high = (each.summary[column + end] for end in ("", "_low", "_high"))
            verdict = verdict_of(dataset.metric.sign * mean, p)
            each.gaps[control] = ControlGap(mean, low, high, p, verdict)
