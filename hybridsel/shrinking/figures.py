"""The pictures of `shrink`: the loss against the size, and the ranking of the columns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from hybridsel import registry
from hybridsel._core.phrases import counted, printable
from hybridsel.evaluation.metrics import METRICS
from hybridsel.shrinking.curve_table import LossChart
from hybridsel.shrinking.ranking import EVERY_COUNT
from hybridsel.shrinking.verdict import Verdict

_BLUE, _GREEN, _RED, _GREY = "#0072b2", "#009e73", "#d55e00", "#999999"
_OTHER_COLOURS = ("#e69f00", "#cc79a7", _GREEN)
_SHOWN_LIMITS = 3  # the loss axis ends at about so many limits
_SAME_COST = 0.03  # the labels of costs that differ by a smaller share would overlap
_MAX_SHOWN_COLUMNS, _LONGEST_NAME = 30, 28
_LABELS = {registry.SOFT_SELECTOR: "soft labels"}


def draw_losses(chart: LossChart, verdict: Verdict) -> Figure:
    """Draw the loss against the rows and against the columns, with the limit and the pick."""
    figure = Figure(figsize=(9, 3.9))
    # Fixed margins: finding them would take longer than all the drawing.
    figure.subplots_adjust(0.08, 0.27, 0.98, 0.91, wspace=0.08)
    by_rows, by_columns = figure.subplots(1, 2, sharey=True)
    _draw_rows(by_rows, chart, verdict)
    _draw_columns(by_columns, chart, verdict)
    metric, (loss, limit) = METRICS[chart.metric], verdict.losses[chart.metric]
    spread = np.nan_to_num([[loss.mean - loss.low], [loss.high - loss.mean]])
    for axes, pick in ((by_rows, verdict.rows_kept), (by_columns, verdict.features_kept)):
        axes.axhline(0, color=_GREY, linewidth=0.6)
        axes.axhline(limit, color=_RED, linestyle="--", linewidth=1.2, label="limit")
        axes.errorbar(
            pick, loss.mean, spread, fmt="D", color="black", capsize=4, zorder=5, label="this file"
        )
        axes.spines[["top", "right"]].set_visible(False)
    top = np.nanmax([_SHOWN_LIMITS * limit, 1.15 * loss.high, 0]) or 1e-6
    unit = "points" if metric.is_percent else metric.unit
    by_rows.set_ylim(np.nanmin([-0.15 * top, 1.15 * loss.low]), top)
    by_rows.set_ylabel(f"loss of {metric.title} ({unit})")
    keys: dict[str, Any] = {}
    for axes in (by_rows, by_columns):
        handles, labels = axes.get_legend_handles_labels()
        keys |= dict(zip(labels, handles, strict=True))
    figure.legend(keys.values(), keys, loc="lower center", ncols=4, frameon=False)
    return figure


def _input_noun(verdict: Verdict) -> str:
    """Return "feature" if the reducer makes new inputs, and "column" if it keeps the table's."""
    return "feature" if verdict.is_projected else "column"


def _draw_rows(axes: Axes, chart: LossChart, verdict: Verdict) -> None:
    scored = chart.scored[chart.scored["features"] == verdict.features_kept]
    selectors = chart.by_rows.groupby("selector", sort=False)
    for (name, line), colour in zip(selectors, (_BLUE, *_OTHER_COLOURS), strict=False):
        axes.plot(
            line["rows"], line["mean"], color=colour, label=_LABELS.get(str(name), f"{name} rows")
        )
        points = scored[scored["selector"] == name]
        label = "measured" if colour == _BLUE and len(points) else None
        axes.plot(points["rows"], points["mean"], "o", color=colour, markersize=4, label=label)
        if colour == _BLUE:
            _draw_band(axes, line["rows"], line)
    axes.set(
        xlabel="rows kept", title=f"With {counted(verdict.features_kept, _input_noun(verdict))}"
    )
    _use_log_axis(axes, min([*chart.by_rows["rows"], verdict.rows_kept]), verdict.rows)


def _draw_columns(axes: Axes, chart: LossChart, verdict: Verdict) -> None:
    line = chart.by_columns
    axes.set(
        xlabel=f"{_input_noun(verdict)}s kept", title=f"With {counted(verdict.rows_kept, 'row')}"
    )
    if len(line):
        axes.plot(line["features"], line["mean"], color=_BLUE)
        _draw_band(axes, line["features"], line)
    else:
        note = f"No other number of {_input_noun(verdict)}s was scored."
        axes.text(0.5, 0.8, note, transform=axes.transAxes, ha="center", color=_GREY)
    least = min([*line["features"], verdict.features_kept])
    if verdict.features > 10 * least:
        _use_log_axis(axes, least, verdict.features)
    else:
        axes.set_xlim(least - 0.5, verdict.features + 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _draw_band(axes: Axes, positions: pd.Series, line: pd.DataFrame) -> None:
    label = "90 % range for one file"
    axes.fill_between(
        positions, line["low"], line["high"], color=_BLUE, alpha=0.15, lw=0, label=label
    )


def _use_log_axis(axes: Axes, least: float, most: float) -> None:
    least = min(least, most / 4)
    axes.set(xscale="log", xlim=(least / 1.2, most * 1.2))
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if most > 300 * least else (1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def draw_costs(curve: pd.DataFrame, name: str, verdict: Verdict) -> Figure:
    """Draw a metric against the cost of the columns, or against their number if they have none."""
    figure = Figure(figsize=(9, 3.9))
    figure.subplots_adjust(0.09, 0.24, 0.98, 0.95)
    axes, metric, result = figure.subplots(), METRICS[name], verdict.metrics[name]
    (loss, limit), full = verdict.losses[name], result.value - result.vs_full.mean
    has_costs = bool(verdict.cost_all)
    own = (verdict.cost or 0) if has_costs else verdict.features_kept
    positions = curve["cost" if has_costs else "features"].mask(curve["chosen"], own)
    # Each count has its own folds, so it is placed by its loss against all columns on those.
    values = (full - metric.sign * curve[f"{name}_loss"]).mask(curve["chosen"], result.value)
    order = positions.sort_values().index
    axes.plot(positions[order], values[order], "o-", color=_BLUE, markersize=4, label="other lists")
    if has_costs:
        # Of lists that cost nearly the same, only the cheapest is numbered, to keep it legible.
        steps = positions[order].diff().fillna(np.inf)
        for at in order[steps > _SAME_COST * positions[order]]:
            point = positions[at], values[at]
            count = str(curve["features"][at])
            axes.annotate(count, point, (5, -11), textcoords="offset points", color=_GREY)
    axes.axhline(full, color=_GREEN, linewidth=1, label="all columns")
    worst = full - metric.sign * limit
    axes.axhline(worst, color=_RED, linestyle="--", linewidth=1.2, label="limit")
    if verdict.budget is not None and verdict.budget <= (verdict.cost_all or 0):
        axes.axvline(verdict.budget, color=_GREY, linestyle=":", label="budget")
    spread = np.nan_to_num(loss.high - loss.mean)
    axes.errorbar(own, result.value, spread, fmt="D", color="black", capsize=4, label="this list")
    label = "cost of the columns (their number is in grey)" if has_costs else "columns kept"
    axes.margins(y=0.1)
    axes.set(xlabel=label, ylabel=metric.title)
    if positions.min() > 0 and positions.max() > 30 * own:
        _use_log_axis(axes, positions.min(), positions.max())
    elif not has_costs:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="lower center", ncols=5, frameon=False)
    return figure


def draw_ranking(ranking: pd.DataFrame, verdict: Verdict, forced: int) -> Figure:
    """Draw a line for each of the first columns: the metric with it, its folds and its stand-ins.

    The first `forced` columns are those that the user said to keep.
    """
    name = verdict.first_metric
    kept = int(ranking["kept"].sum())
    shown = ranking.head(min(_MAX_SHOWN_COLUMNS, max(EVERY_COUNT, kept)))
    colours = np.where(shown["kept"], _BLUE, _GREY)
    figure = Figure(figsize=(9, 1.5 + 0.24 * len(shown)))
    curve, folds, words = figure.subplots(1, 3, sharey=True, width_ratios=[3, 1.1, 2.2])
    scored = shown.dropna(subset=name)
    curve.plot(scored[name], scored["rank"], color=_GREY, linewidth=1, zorder=1)
    curve.scatter(shown[name], shown["rank"], c=colours, s=22, zorder=2)
    curve.axvline(ranking[name].iloc[-1], color=_GREEN, linewidth=1, label="all columns")
    curve.set_yticks(shown["rank"], list(map(_short, shown["column"])), parse_math=False)
    curve.set(ylim=(len(shown) + 0.6, 0.4), xlabel=f"{METRICS[name].title} with the columns so far")
    curve.legend(loc="best", frameon=False)
    count = int(ranking["folds"].iloc[0])
    folds.barh(shown["rank"], shown["folds_chosen"], color=colours, height=0.6)
    folds.set(xlim=(0, count), xticks=[0, count], xlabel="folds that chose it")
    for rank, text in zip(shown["rank"], shown["stand_ins"], strict=True):
        words.text(0, rank, _short(text, 40), va="center", fontsize=9, parse_math=False)
    words.set(
        xticks=[],
        xlabel="columns that could replace it"
        if shown["stand_ins"].any()
        else "no replacement was found",
    )
    words.xaxis.label.set(x=0, horizontalalignment="left")
    words.spines[:].set_visible(False)
    for axes in (curve, folds, words):
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(left=False)
    order = "the most important first"
    if forced:
        order = f"first the {forced:,} that you named, then the most important"
    figure.suptitle(f"{kept:,} of {len(ranking):,} columns are kept (blue), {order}")
    # Laid out here, once. Saving would otherwise draw it twice.
    ConstrainedLayoutEngine().execute(figure)
    return figure


def _short(text: str, most: int = _LONGEST_NAME) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= most else line[: most - 1] + "…"
