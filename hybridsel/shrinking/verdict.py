"""The facts of a verdict: what the file holds, what it loses, and whether that is within limits."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel.data.dataset import Dataset
from hybridsel.evaluation.intervals import Estimate
from hybridsel.evaluation.metrics import METRICS, metric_for, metrics_of
from hybridsel.pipeline.description import Pipeline, Step
from hybridsel.pipeline.estimates import estimate_over_rows, mean_of
from hybridsel.pipeline.fit.fitter import Kept
from hybridsel.pipeline.splitting import training_rows
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.preprocessing.native import handles_columns
from hybridsel.reduction.copies import NO_ORIGINAL
from hybridsel.reduction.costs import Costs
from hybridsel.shrinking.alternatives import Alternative
from hybridsel.shrinking.column_list import ColumnList
from hybridsel.shrinking.confirmation import Evidence
from hybridsel.shrinking.criteria import Limits
from hybridsel.shrinking.curve_fit import Loss
from hybridsel.shrinking.folds import TEST_FILE
from hybridsel.shrinking.lines import FileLines
from hybridsel.shrinking.plausible import largest_gain
from hybridsel.shrinking.request import Command
from hybridsel.shrinking.search import Search
from hybridsel.task import TaskName

Finding = Literal["within", "outside", "unclear", "cannot-shrink"]
_TINY_MULTIPLE = 1e-3  # of the tolerance, at which every limit is in proportion to it


class MetricResult(NamedTuple):
    """One metric of the model that is trained on a file of this size, beside the controls."""

    value: float
    vs_full: Estimate
    vs_random: Estimate | None  # None if every row is kept
    limit: float | None  # the largest loss that was allowed; None if the metric had no say
    loss: Loss | None  # of one file against all the data, if the metric had a say


class Settlement(NamedTuple):
    """What would let a size be shown to be within its limits."""

    needed: int | None  # of `unit`; None if the measured loss itself is too large
    unit: Literal["rows", "groups", "test rows"]
    tolerance: float | None  # None if the loss is beyond what any tolerance allows


@dataclass(frozen=True)
class Verdict:
    """The result of `shrink`, which `str` puts in words. See docs/reference/shrink.md."""

    command: Command
    task: TaskName
    rows: int
    rows_kept: int  # distinct ones
    lines_kept: int
    features: int
    features_kept: int
    features_asked: int | None
    columns: list[str]  # all of them, if they are projected
    is_projected: bool
    cost: float | None  # of the kept columns, if the columns have costs
    cost_all: float | None
    budget: float | None
    copies: dict[str, str]  # the original of each dropped column that only repeats another
    enough_columns: list[str] | None  # fewer than the budget's, which do as well
    enough_cost: float | None
    classes: dict[str, tuple[int, int]]  # the rows of each, before and after; none for a number
    learner: str
    needs_encoder: bool  # it is the user's class, and was tested on our encoding of the columns
    selector: str | None
    labels: Literal["own", "soft"]
    source_is_soft: bool  # the source already had soft labels
    is_weighted: bool  # by the selector
    tolerance: float
    metric: str | None  # None for the default criteria
    metrics: dict[str, MetricResult]
    searched: bool
    has_learnt: bool  # the model on all the data surely beats a constant on the rows that judge
    learnt_on_other_rows: bool  # it does not, but it did on earlier rows or on the folds
    unscored_classes: list[str]  # those that the test rows lack
    failed_sizes: int  # smaller ones, which were not confirmed
    test_rows: int
    test_set: str
    alternatives: list[Alternative]
    more_rows: Loss | None  # what twice the rows would gain, in the first metric that has a say
    leaks: list[str]  # the columns that nearly give the target by themselves
    without_leaks: float | None  # that first metric, with all rows and the other columns
    weights_column: str | None  # the source's own weights
    ordered_by: str | None  # a date in whose order the rows are, if the split ignores it
    rows_searched: int  # fewer than `rows` if a large table was sampled
    unread_rows: dict[str, Loss] | None = None  # what the others would gain, by metric with a say
    to_settle: Settlement | None = None
    kept_without_gain: list[str] = field(default_factory=list)  # columns that a search had to keep
    text: str = field(default="", repr=False, compare=False)

    @property
    def is_whole(self) -> bool:
        sizes = (self.rows_kept, self.features_kept) == (self.rows, self.features)
        is_relabelled = not self.source_is_soft and (self.is_weighted or self.labels == "soft")
        return sizes and not (self.is_projected or is_relabelled)

    @property
    def is_sampled(self) -> bool:
        return self.unread_rows is not None

    @property
    def losses(self) -> dict[str, tuple[Loss, float]]:
        """The loss against all the data, and its limit, for each metric that has a say."""
        return {
            name: (result.loss, result.limit)
            for name, result in self.metrics.items()
            if result.loss is not None and result.limit is not None
        }

    @property
    def first_metric(self) -> str:
        """The name of the metric in which the alternatives and `more_rows` are given."""
        return next(iter(self.losses))

    @property
    def closest_metric(self) -> str:
        """The name of the metric whose upper bound takes the largest share of its limit.

        If the finding is "outside", the lower bound counts instead, since that decided it.
        """
        is_outside = self.finding == "outside"
        used = {
            name: (loss.low if is_outside else loss.high) / (limit or 1e-12)
            for name, (loss, limit) in self.losses.items()
        }
        return max(
            used, key=lambda name: np.nan_to_num(used[name], nan=0 if is_outside else np.inf)
        )

    @property
    def finding(self) -> Finding:
        if self.is_whole and not self.searched:  # it loses nothing, however few the test rows
            return "within"
        if self.is_whole:
            return "unclear" if self.unscored_classes else "cannot-shrink"
        if any(loss.low > limit for loss, limit in self.losses.values()):
            return "outside"
        is_bounded = all(loss.high <= limit for loss, limit in self.losses.values())
        return (
            "within" if is_bounded and self.has_learnt and not self.unscored_classes else "unclear"
        )

    @property
    def accuracy(self) -> float | None:
        """The accuracy with a file of this size, or None if the target is a number."""
        return self.metrics["accuracy"].value if self.classes else None

    @property
    def vs_full(self) -> Estimate:
        """The difference from all the data in the metric asked for, or else accuracy or R²."""
        return self.metrics[metric_for(self.task, self.metric).name].vs_full

    @property
    def vs_random(self) -> Estimate | None:
        return self.metrics[metric_for(self.task, self.metric).name].vs_random

    @property
    def balanced_vs_full(self) -> Estimate | None:
        return self.metrics["balanced_accuracy"].vs_full if self.classes else None

    @property
    def random_rows(self) -> int | None:
        """The number of random rows that would do, if it was sought."""
        return next((each.rows for each in self.alternatives if each.kind == "random-rows"), None)

    @property
    def soft_rows(self) -> int | None:
        """The number of rows with soft labels that would do, if it was sought."""
        return next((each.rows for each in self.alternatives if each.kind == "soft-labels"), None)

    def is_own_size(self, other: Alternative) -> bool:
        """Return whether an alternative is the file itself, whose tested loss it then has."""
        return other.loss == self.metrics[self.first_metric].loss

    def written(self) -> dict[str, Any]:
        """Return the content of verdict.json."""
        derived = "finding", "accuracy", "vs_full", "balanced_vs_full", "vs_random"
        stored = (each.name for each in fields(self) if each.compare)
        names = *derived, *stored, "random_rows", "soft_rows"
        return _as_json({name: getattr(self, name) for name in names})

    def __str__(self) -> str:
        return self.text


def describe_file(
    dataset: Dataset, pipeline: Pipeline, kept: Kept, lines: FileLines
) -> dict[str, Any]:
    """Return the fields of a verdict that say what the file holds."""
    all_rows, rows = training_rows(dataset), np.unique(lines.rows)
    before, after = (
        Counter(dataset.y[each].tolist() if dataset.classes else ()) for each in (all_rows, rows)
    )
    columns = range(len(dataset.columns)) if kept.columns is None else kept.columns
    picking = [step.name for step in pipeline.selector if step.method.reads_features]
    return {
        "task": dataset.task.name,
        "rows": len(all_rows),
        "rows_searched": len(all_rows),
        "rows_kept": len(rows),
        "lines_kept": len(lines.rows),
        "features": len(dataset.columns),
        "features_kept": kept.features_kept,
        "columns": [dataset.columns[position].name for position in columns],
        "is_projected": kept.columns is None,
        "classes": {name: (before[at], after[at]) for at, name in enumerate(dataset.classes)},
        "learner": pipeline.network.label or pipeline.network.name,
        "selector": "+".join(picking) or None,
        "labels": "own" if kept.rows.soft_labels is None else "soft",
        "source_is_soft": dataset.soft_labels is not None,
        "is_weighted": lines.weights is not None,
    }


def describe_columns(
    dataset: Dataset,
    costs: Costs | None,
    kept: Kept,
    listing: ColumnList | None,
    enough_features: int | None,
) -> dict[str, Any]:
    """Return the fields of a verdict on the costs, the copies, and a shorter list that would do."""
    names = [column.name for column in dataset.columns]
    originals = getattr(listing and listing.ranker, "copy_of_", ())
    enough = None
    if listing and enough_features and enough_features < len(listing.kept):
        enough = listing.kept[:enough_features]

    def total(columns: Ints | None) -> float | None:
        return costs.total(columns) if costs and columns is not None else None

    return {
        "cost": total(kept.columns),
        "cost_all": total(np.arange(len(names))),
        "copies": {
            names[copy]: names[original]
            for copy, original in enumerate(originals)
            if original != NO_ORIGINAL
        },
        "enough_columns": None if enough is None else [names[column] for column in enough],
        "enough_cost": total(enough),
    }


def needs_encoder(network: Step) -> bool:
    """Return whether a network is the user's own class, and gets the robust encoding."""
    if network.is_registered or network.scale not in ("auto", "robust"):
        return False
    return not handles_columns(network.prototype, False)


def metric_results(evidence: Evidence, limits: Limits, truth: Truth) -> dict[str, MetricResult]:
    """Return the result in every metric, starting with those that have a say."""

    def against(control: list[Trial], name: str) -> Estimate:
        pairs = list(zip(evidence.own, control, strict=True))
        return estimate_over_rows(pairs, METRICS[name], truth)

    return {
        name: MetricResult(
            mean_of(evidence.own, name),
            against(evidence.full, name),
            against(evidence.random, name) if evidence.random else None,
            limits.get(name),
            evidence.losses.get(name),
        )
        for name in dict.fromkeys([*limits, *metrics_of(truth.task.name)])
    }


def within_bounds(verdict: Verdict) -> Verdict:
    """Return the verdict without any estimate of a score beyond the metric's best value."""
    result = verdict.metrics[verdict.first_metric]
    gain = largest_gain(METRICS[verdict.first_metric], result.value - result.vs_full.mean)
    alternatives = [
        each
        if verdict.is_own_size(each)
        else each._replace(loss=Loss(*(max(end, -gain) for end in each.loss)))
        for each in verdict.alternatives
    ]
    more_rows = verdict.more_rows and Loss(*(min(end, gain) for end in verdict.more_rows))
    return replace(verdict, alternatives=alternatives, more_rows=more_rows)


def what_would_settle(
    verdict: Verdict, search: Search, limits_at: Callable[[float], Limits]
) -> Settlement | None:
    """Return the rows or the tolerance with which a file would pass, if this one does not.

    If the table stays whole, they are for the best size that has at most half of its values.
    `limits_at` returns the limits for a multiple of the tolerance.
    """
    if verdict.finding == "within" or verdict.unscored_classes or not verdict.has_learnt:
        return None
    losses = {name: loss for name, (loss, _) in verdict.losses.items()}
    if verdict.is_whole and verdict.is_sampled:  # the curves know only the sample
        return None
    if verdict.is_whole:
        halves = [size for size in search.candidates() if size.values <= verdict.features / 2]
        if not (halves and (curves := search.curves())):
            return None
        losses = curves.losses(halves[int(curves.used_shares(halves).argmin())])
    means, _, highs = np.array(list(losses.values())).T
    limits = np.array([limit for _, limit in verdict.losses.values()])
    if not (limits.all() and (highs > limits).any()):
        return None
    groups, count = search.scorer.setting.dataset.groups, None
    unit: Literal["rows", "groups", "test rows"] = "rows"
    if verdict.test_set == TEST_FILE and not verdict.is_whole:
        unit, present = "test rows", verdict.test_rows
    elif groups is not None and groups.max() + 1 < verdict.rows:
        unit, present = "groups", int(groups.max()) + 1
    else:
        present = verdict.rows
    # A margin falls with the square root of the observations, but not that for unread rows.
    if (means < limits).all() and not verdict.is_sampled:
        count = int(_rounded_up(present * np.max((highs - means) / (limits - means)) ** 2))
    # The first metric's limit stops growing at half of its gain over a constant answer.
    widest, unit_limits = limits_at(np.inf), limits_at(_TINY_MULTIPLE)
    tolerance = None
    if all(loss.high <= widest[name] for name, loss in losses.items()):
        multiple = max(loss.high / unit_limits[name] for name, loss in losses.items())
        tolerance = _rounded_up(multiple * _TINY_MULTIPLE * verdict.tolerance)
    return Settlement(count, unit, tolerance)


def _rounded_up(value: float) -> float:
    """Round up to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit) * unit:.2g}")


def _as_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    return None if value != value else value  # JSON has no NaN
