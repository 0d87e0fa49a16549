"""Tables and figures that compare the pipelines over several data sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from hybridsel._core.phrases import counted
from hybridsel.evaluation import ranks
from hybridsel.experiment.constant_models import is_constant
from hybridsel.report.diagnostics import STAGES
from hybridsel.report.drawing.figures import CaptionedFigure
from hybridsel.report.drawing.rank_diagram import rank_diagram
from hybridsel.report.pipeline_scores import (
    ALPHA,
    CONTROL_TITLES,
    TIE_DIGITS,
    DatasetScores,
    PipelineScores,
    control_keys,
    keys_that_learnt_nothing,
    mark_note,
    marked,
    pipelines_by_key,
    values_by_dataset,
)
from hybridsel.report.significance import axis_label
from hybridsel.report.tabular.tables import CaptionedTable, capitalised, number_column, text_column

_CONTROLS_UNRANKED = " The controls are not ranked."


class _RandomControl(NamedTuple):
    """The results of one random-rows control. Each series has a value for each data set."""

    title: str
    scores: pd.Series
    spreads: pd.Series
    learnt_nothing: pd.Series


def critical_difference_figure(datasets: Sequence[DatasetScores]) -> Iterator[CaptionedFigure]:
    """Yield Demšar's diagram of the pipelines' mean ranks, if there is anything to rank.

    That takes at least two pipelines, and two data sets that all pipelines have finished. The
    controls are not ranked.
    """
    metric, pipelines = datasets[0].metric, pipelines_by_key(datasets)
    gains = metric.sign * values_by_dataset(datasets, attrgetter("score"))
    gains = gains.drop(columns=control_keys(datasets), errors="ignore")
    n_datasets, n_pipelines = gains.dropna().shape
    if min(n_datasets, n_pipelines) < 2:
        return
    p = ranks.friedman(gains)
    finding = "finds that they differ" if p < ALPHA else "finds no difference"
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    caption = (
        f"The pipelines' mean ranks by {metric.title} over {n_datasets} data sets, with the best "
        f"on the left.{_CONTROLS_UNRANKED * bool(control_keys(datasets))} "
        f"Friedman's test {finding} ({shown}). A bar joins pipelines that Nemenyi's test cannot "
        "tell apart at the 5 % level."
    )
    if n_datasets < (needed := ranks.sets_needed_for_ranks(n_pipelines, ALPHA)):
        caption += (
            f" No two could be told apart here: that needs at least {needed} data sets, even for "
            "one that is always first and one that is always last."
        )
    if n_datasets < len(gains):
        left_out = counted(len(gains) - n_datasets, "data set")
        caption += f" The ranks leave out {left_out}, on which some pipelines have not finished."
    constant = keys_that_learnt_nothing(datasets)
    caption += mark_note(key in constant for key in gains.columns)
    means = ranks.mean_ranks(gains).sort_values(kind="stable")
    draw = partial(
        rank_diagram,
        [marked(pipelines[key].label, key in constant) for key in means.index],
        np.array(means, dtype=np.float64),
        ranks.critical_difference(n_datasets, n_pipelines, ALPHA),
        p < ALPHA,
        f"mean rank by {metric.title}",
    )
    yield CaptionedFigure("Critical difference", caption, draw)


def score_table(datasets: Sequence[DatasetScores]) -> Iterator[CaptionedTable]:
    """Yield the scores of each pipeline on each data set, and then those of the controls."""
    metric, scores = datasets[0].metric, values_by_dataset(datasets, attrgetter("score"))
    if scores.empty:
        return
    spreads = values_by_dataset(datasets, attrgetter("spread")).reindex(columns=scores.columns)
    constant = values_by_dataset(datasets, attrgetter("learnt_nothing"))
    caption = f"The {axis_label(metric)}"
    caption += ", ± its standard deviation between folds." if spreads.notna().any().any() else "."
    form = f".{metric.digits - 1}f"
    if random_controls := _random_controls(datasets, scores.columns):
        caption += " Random rows for a pipeline are as many as its selector kept."
    for each in random_controls:
        scores[each.title], spreads[each.title] = each.scores, each.spreads
        constant[each.title] = each.learnt_nothing
    table = _dataset_table(datasets, metric.title, caption, scores, form, metric.sign, ranked=True)
    names, *columns = table.columns
    rows = range(len(names.cells))
    constant.loc[len(datasets)] = constant.max()  # the mean is marked if any of its scores is
    columns = [
        column.with_spreads(spreads[key].reindex(rows), form).with_marks(
            constant[key].reindex(rows) > 0
        )
        for column, key in zip(columns, _controls_last(datasets, scores), strict=True)
    ]
    yield replace(table, columns=[names, *columns])


def _random_controls(datasets: Sequence[DatasetScores], keys: pd.Index) -> list[_RandomControl]:
    """Return these pipelines' random-rows controls, except those that are pipelines themselves."""
    own = {_first_key(each, "own") for dataset in datasets for each in dataset.pipelines}
    pipelines, metric, controls = pipelines_by_key(datasets), datasets[0].metric.name, []

    def values(control: str, pipeline: PipelineScores | None) -> list[float]:
        """Return the control's mean, its spread and its mark, or NaN unless it is complete."""
        trials = pipeline.result.trials.get(control, []) if pipeline else []
        if not (pipeline and trials and all(trials)):
            return [np.nan] * 3
        by_fold = pipeline.factor * pd.Series([each.measures[metric] for each in trials if each])
        mean = pipeline.factor * pipeline.summary[f"{metric}_{control}"]
        return [mean, by_fold.std(), float(any(map(is_constant, trials)))]

    by_key = [{each.key: each for each in dataset.pipelines} for dataset in datasets]
    for control in ("random", "random_soft"):
        for key in keys:
            if (first := _first_key(pipelines[key], control)) and first not in own:
                frame = pd.DataFrame(values(control, each.get(key)) for each in by_key)
                title = f"{CONTROL_TITLES[control]} for {pipelines[key].label}"
                controls.append(_RandomControl(title, frame[0], frame[1], frame[2]))
    return controls


def _first_key(pipeline: PipelineScores, kind: str) -> str | None:
    """Return the key of the pipeline's first trial of a kind, such as "own" or "random"."""
    keys = pipeline.result.keys.get(kind)
    return keys[0] if keys else None


def cost_tables(datasets: Sequence[DatasetScores]) -> Iterator[CaptionedTable]:
    """Yield the tables of the rows removed, of the features removed and of the time."""
    pipelines = pipelines_by_key(datasets)
    seconds = values_by_dataset(datasets, lambda p: sum(p.summary[f"{s}_seconds"] for s in STAGES))
    if seconds.empty:
        return
    for role, subject, kept, caption in (
        (
            "selector",
            "row",
            "rows_percent",
            "The percentage of the rows that each pipeline removed.",
        ),
        (
            "reducer",
            "feature",
            "features_percent",
            "The percentage by which each pipeline's features are fewer than the table's columns.",
        ),
    ):
        if keys := [key for key in seconds.columns if pipelines[key].uses(role)]:
            removed = 100 - values_by_dataset(datasets, attrgetter(kept))[keys]
            yield _dataset_table(datasets, f"{subject} reduction", caption, removed, ".1f", sign=1)
    unit, factor = ("seconds", 1) if np.nanmedian(seconds) >= 1 else ("milliseconds", 1000)
    caption = (
        f"The {unit} to select, reduce and train in one fold. Each stage counts with its median "
        "over the folds."
    )
    yield _dataset_table(datasets, "time", caption, factor * seconds, ".1f", sign=-1)


def _compared_keys(datasets: Sequence[DatasetScores], values: pd.DataFrame) -> list[str]:
    """Return the columns of `values` that are pipelines, and not controls."""
    compared = pipelines_by_key(datasets).keys() - set(control_keys(datasets))
    return [key for key in values.columns if key in compared]


def _controls_last(datasets: Sequence[DatasetScores], values: pd.DataFrame) -> list[str]:
    """Return the columns of `values`, with the controls moved to the end."""
    return list(dict.fromkeys([*_compared_keys(datasets, values), *values.columns]))


def _dataset_table(
    datasets: Sequence[DatasetScores],
    subject: str,
    caption: str,
    values: pd.DataFrame,
    number_format: str,
    sign: int,
    ranked: bool = False,
) -> CaptionedTable:
    """Return `values` as a table of data sets x pipelines, with the best of each row in bold.

    A column of `values` is named by a pipeline's key, or by a control's title. Controls come last,
    and are neither bold nor ranked. `sign` is 1 if higher values are better, and -1 if lower ones
    are. The footer holds the means and, if `ranked`, the mean ranks.
    """
    compared = _compared_keys(datasets, values)
    complete_rows = values.dropna(subset=compared)
    footer = {"mean": complete_rows.mean(skipna=False)} if len(complete_rows) else {}
    rows = pd.concat([values, pd.DataFrame(footer).T], ignore_index=True)
    gains = sign * rows[compared].round(TIE_DIGITS)
    is_best = gains.eq(gains.max(axis="columns"), axis="index")
    if len(compared) > 1:
        caption += " The best pipeline of each row is in bold."
        caption += _CONTROLS_UNRANKED * (len(compared) < len(values.columns))
    if 0 < len(complete_rows) < len(values):
        finished = counted(len(complete_rows), "data set")
        caption += f" The mean is over the {finished} that every pipeline finished."
    labels = {key: each.label for key, each in pipelines_by_key(datasets).items()}
    keys, columns = _controls_last(datasets, values), []
    for key in keys:
        column = number_column(labels.get(key, key), rows[key], number_format)
        if key in compared and len(compared) > 1:
            column = column.bold_where(is_best[key])
        columns.append(replace(column, is_control=key not in compared))
    if ranked and min(len(complete_rows), len(compared)) > 1:
        mean_ranks = ranks.mean_ranks(sign * complete_rows[compared]).reindex(keys)
        footer["mean rank"] = mean_ranks
        rank_cells = number_column("", mean_ranks).bold_where(mean_ranks == mean_ranks.min()).cells
        columns = [column.with_cell(cell) for column, cell in zip(columns, rank_cells, strict=True)]
    columns.insert(0, text_column("data set", [*(each.name for each in datasets), *footer]))
    heading = f"{capitalised(subject)} by data set"
    return CaptionedTable(heading, caption, columns, footer_rows=len(footer))
