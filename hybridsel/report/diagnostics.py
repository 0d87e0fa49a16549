"""Figures of what the stages did on one data set: errors, kept data, convergence and time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel.config.labels import ROLES, identity, stages_up_to
from hybridsel.experiment.results import DatasetOverview
from hybridsel.pipeline.trial import Trial
from hybridsel.report.drawing import charts
from hybridsel.report.drawing.figures import COLOURS, CaptionedFigure
from hybridsel.report.pipeline_scores import DatasetScores, PipelineScores, mark_note
from hybridsel.report.residuals import prediction_figures

STAGES = ("select", "reduce", "train")  # as in the names of the measures, such as train_seconds
_MAX_COLUMNS = 30  # in the figure of the columns chosen
_MAX_PANELS = 8  # in the figure of the kept rows
# The labels of the x and y axes for each kind of curve that a method can store.
_CURVE_AXES = {
    "error": ("iteration", "least training error"),
    "fitness": ("generation", "best fitness"),
    "loss": ("epoch", "training loss"),
    "validation_loss": ("check", "validation loss"),
    "polish": ("iteration", "objective of the final optimisation"),
}


class StageFits(NamedTuple):
    """A stage, which several pipelines may share, with one of those pipelines."""

    name: str
    method: str
    pipeline: PipelineScores

    @property
    def trials(self) -> list[Trial]:
        """The trial of each finished fold."""
        return self.pipeline.result.finished


def diagnostic_figures(dataset: DatasetScores) -> Iterator[CaptionedFigure]:
    """Yield the diagnostic figures that apply to a data set's pipelines."""
    has_classes = bool(dataset.overview.classes)
    yield from [_recall_figure(dataset)] if has_classes else prediction_figures(dataset)
    # A user's sampler may make up rows of its own, which the folder does not keep.
    if selections := [s for s in stage_fits(dataset, "selector") if len(s.trials[0].kept_rows)]:
        if has_classes:
            yield _balance_figure(dataset.overview, selections)
        yield _kept_rows_figure(dataset.overview, selections)
    if choices := [stage for stage in stage_fits(dataset, "reducer") if stage.trials[0].columns]:
        yield _chosen_columns_figure(dataset.overview.columns, choices)
    if panels := list(_convergence_panels(dataset)):
        caption = (
            f"Each curve is the median over the folds. A panel has at most {len(COLOURS)} curves."
        )
        yield CaptionedFigure("Convergence", caption, partial(charts.median_curves, panels))
    yield _time_figure(dataset.pipelines)


def stage_fits(dataset: DatasetScores, role: str) -> list[StageFits]:
    """Return the distinct stages that the pipelines have in a role, such as "selector".

    Pipelines share a stage if they agree up to it. Its trials come from the one with the most
    finished folds.
    """
    fits: dict[str, StageFits] = {}
    for each in dataset.pipelines:
        key = identity(list(stages_up_to(each.description, role).items()))
        if each.uses(role) and (key not in fits or len(each.trials) > len(fits[key].trials)):
            name = dataset.labeller.stage(each.description, role)
            fits[key] = StageFits(name, dataset.labeller.method(each.description, role), each)
    return list(fits.values())


def recall_of(pipeline: PipelineScores) -> Float64:
    """Return each class's recall in percent over all folds, or NaN if it was never tested.

    Rows count by their sample weights, if the data set has any.
    """
    overview, trials = pipeline.result.overview, pipeline.result.finished
    rows = np.concatenate([trial.test_rows for trial in trials])
    is_correct = np.concatenate([trial.predictions for trial in trials]) == overview.y[rows]
    tested = _class_weights(overview, rows)
    return 100 * _class_weights(overview, rows[is_correct]) / np.where(tested, tested, np.nan)


def _class_weights(overview: DatasetOverview, rows: Ints) -> Float64:
    """Return the total weight of these rows in each class; their count if there are no weights."""
    weights = None if overview.weights is None else overview.weights[rows]
    return np.bincount(overview.y[rows], weights, len(overview.classes)).astype(np.float64)


def _weights_note(overview: DatasetOverview) -> str:
    """Return the sentence that a caption needs if the rows have weights, or else ""."""
    return "" if overview.weights is None else " Each row counts by its weight in the data."


def _recall_figure(dataset: DatasetScores) -> CaptionedFigure:
    """Return a heatmap of each pipeline's recall of each class, or of the hardest classes."""
    classes = dataset.overview.classes
    recalls = np.array([recall_of(each) for each in dataset.pipelines])
    shown = _lowest_positions(recalls.mean(axis=0))
    caption = "The share of each class's test rows that were classified correctly, in percent."
    caption += _weights_note(dataset.overview)
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} hardest of {len(classes):,} classes."
    caption += mark_note(each.learnt_nothing for each in dataset.pipelines)
    names = [each.marked_name for each in dataset.pipelines]
    headings = [classes[index] for index in shown]
    draw = partial(charts.heatmap, names, headings, recalls[:, shown], "recall (%)")
    return CaptionedFigure("Recall by class", caption, draw)


def _lowest_positions(values: Float64) -> Ints:
    """Return the ascending positions of as many of the lowest values as a heatmap has columns."""
    return np.sort(np.argsort(values, kind="stable")[: charts.HEAT_COLUMNS])


def class_shares(overview: DatasetOverview, selections: Sequence[StageFits]) -> Float64:
    """Return each class's percentage of the rows, before and after each selection.

    The first row is for the whole data set. Each further row is for the rows that one selector
    kept, pooled over the folds. Rows count by their sample weights, if the data set has any.
    """
    kept = [np.concatenate([trial.kept_rows for trial in stage.trials]) for stage in selections]
    sizes = np.array(
        [_class_weights(overview, rows) for rows in (np.arange(len(overview.y)), *kept)]
    )
    return 100 * sizes / sizes.sum(axis=1, keepdims=True)


def _balance_figure(overview: DatasetOverview, selections: Sequence[StageFits]) -> CaptionedFigure:
    """Return a heatmap of the classes' shares before and after each selection."""
    classes, shares = overview.classes, class_shares(overview, selections)
    shown = _lowest_positions(-np.ptp(shares, axis=0))
    caption = "Each class's share of the rows before and after selection, in percent."
    caption += _weights_note(overview)
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} of {len(classes):,} classes that changed most."
    names = ["all rows", *(s.name for s in selections)]
    headings = [classes[index] for index in shown]
    draw = partial(charts.heatmap, names, headings, shares[:, shown], "share of rows (%)")
    return CaptionedFigure("Class balance", caption, draw)


def _kept_rows_figure(
    overview: DatasetOverview, selections: Sequence[StageFits]
) -> CaptionedFigure:
    """Return scatter plots of one fold's training rows, and of those that each selector kept."""
    caption = (
        "One fold's training rows on the first two principal components. Kept rows are dark, and "
        "dropped rows are pale. Folds are numbered from 0, as in folds.csv."
    )
    if len(overview.view_rows) < len(overview.y):
        caption += f" The rows come from a random sample of {len(overview.view_rows):,}."
    if len(selections) > _MAX_PANELS:
        caption += f" These are the first {_MAX_PANELS} of {len(selections)} selections."
    panels: dict[str, charts.KeptPoints] = {}
    is_exact = True
    for stage in selections[:_MAX_PANELS]:
        (repeat, fold), trial, training = _fold_to_show(stage.pipeline)
        count, total = trial.measures["rows_kept"], trial.measures["train_rows"]
        is_exact &= len(training) == total
        where = f"fold {fold} of repeat {repeat}" if repeat else f"fold {fold}"
        title = f"{stage.name}, {where}: {count:,} of {total:,} kept"
        kept = np.isin(overview.view_rows, trial.kept_rows)
        panels[title] = charts.KeptPoints(kept, np.isin(overview.view_rows, training) & ~kept)
    if not is_exact:
        caption += " Rows that the fold neither trained on nor tested are pale too."
    # A few outliers would squeeze the rest into a corner, so they are drawn at the edge.
    view = overview.view.clip(*np.percentile(overview.view, [0.5, 99.5], axis=0))
    draw = partial(charts.kept_points, view, *_colour_groups(overview), panels)
    return CaptionedFigure("Kept rows", caption, draw)


def _fold_to_show(pipeline: PipelineScores) -> tuple[tuple[int, int], Trial, Ints]:
    """Return the repeat and the fold to draw, with their trial and their training rows.

    A folder does not list training rows, and a split in time leaves some rows unused. So this is
    the first fold that uses the most rows, and its all-data control tells which those are.
    """
    fold, trial = max(
        pipeline.trials.items(),
        key=lambda item: item[1].measures["train_rows"] + item[1].measures["test_rows"],
    )
    result = pipeline.result
    rows = np.arange(len(result.overview.y))
    if trial.measures["train_rows"] == len(rows):  # as in the paper protocol
        return fold, trial, rows
    for own, control in result.pairs("full"):
        if own is trial and control:
            return fold, trial, control.kept_rows
    return fold, trial, np.setdiff1d(rows, trial.test_rows)


def _colour_groups(overview: DatasetOverview) -> tuple[Ints, list[str]]:
    """Return the number of the colour of each row in the view, and what each colour stands for."""
    y = overview.y[overview.view_rows]
    if not overview.classes:
        thirds = np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)
        return thirds, ["low target", "middle target", "high target"]
    if len(overview.classes) > len(COLOURS):
        return np.zeros(len(y), dtype=np.intp), ["any class"]
    return y.astype(np.intp), overview.classes


def _chosen_columns_figure(names: Sequence[str], choices: Sequence[StageFits]) -> CaptionedFigure:
    """Return a heatmap of the share of the folds in which each reducer kept each column."""
    shares = np.zeros((len(names), len(choices)))
    for index, stage in enumerate(choices):
        for trial in stage.trials:
            shares[trial.columns, index] += 100 / len(stage.trials)
    totals = shares.sum(axis=1)
    chosen = int(np.count_nonzero(totals))
    shown = np.argsort(-totals, kind="stable")[: min(chosen, _MAX_COLUMNS)]
    caption = (
        "The share of the folds in which each method kept each column, in percent. "
        f"The methods kept {chosen:,} of the {len(names):,} columns at least once."
    )
    if len(shown) < chosen:
        caption += f" These are the {len(shown)} most frequent."
    rows, methods = [names[index] for index in shown], [stage.name for stage in choices]
    draw = partial(charts.heatmap, rows, methods, shares[shown], "folds that kept the column (%)")
    return CaptionedFigure("Columns chosen", caption, draw)


def _convergence_panels(dataset: DatasetScores) -> Iterator[charts.Curves]:
    """Yield a panel for each method and kind of training curve that the trials hold."""
    for role in ROLES:
        panels: dict[tuple[str, str], dict[str, list[Float64]]] = {}
        for stage in stage_fits(dataset, role):
            for key, curve in (item for trial in stage.trials for item in trial.curves.items()):
                curve_role, _, kind = key.partition(".")
                if curve_role == role and len(curve) and np.isfinite(curve).all():
                    runs = panels.setdefault((stage.method, kind), {})
                    runs.setdefault(stage.name, []).append(curve)
        for (method, kind), runs in panels.items():
            x_label, y_label = _CURVE_AXES.get(kind, ("step", kind.replace("_", " ")))
            yield charts.Curves(method, x_label, y_label, dict(list(runs.items())[: len(COLOURS)]))


def _time_figure(pipelines: Sequence[PipelineScores]) -> CaptionedFigure:
    """Return stacked bars of the time that each pipeline took to select, reduce and train."""
    seconds = np.array([[p.summary[f"{stage}_seconds"] for p in pipelines] for stage in STAGES])
    unit, factor = ("seconds", 1) if seconds.sum(axis=0).max() >= 1 else ("milliseconds", 1000)
    parts = dict(zip(STAGES, factor * seconds, strict=True))
    caption = (
        "Each time is the median over the folds. A stage that several pipelines share counts in "
        "each of them."
    )
    draw = partial(charts.stacked_bars, [each.name for each in pipelines], parts, unit)
    return CaptionedFigure("Time by stage", caption, draw)
