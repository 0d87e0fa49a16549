"""Tables and figures of the pipelines' scores, on one data set or averaged over several."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from hybridsel.config.labels import identity, without_budgets
from hybridsel.evaluation.metrics import metrics_of
from hybridsel.report import significance
from hybridsel.report.answer import SIZE_DEFINITION, Standings
from hybridsel.report.drawing import charts
from hybridsel.report.drawing.figures import BLUE, GREY, RED, CaptionedFigure
from hybridsel.report.drawing.size_chart import SizePoint, Tolerance, score_against_size
from hybridsel.report.pipeline_scores import (
    BETTER,
    CLOSE,
    CONTROL_TITLES,
    TIE_DIGITS,
    UNTESTED,
    WORSE,
    DatasetScores,
    control_keys,
    keys_that_learnt_nothing,
    mark_note,
    marked,
    pipelines_by_key,
)
from hybridsel.report.significance import axis_label, difference_label
from hybridsel.report.tabular.tables import CaptionedTable, capitalised, number_column, text_column

# The colour and the marker of each verdict.
_VERDICT_STYLES = {
    BETTER: (BLUE, "^"),
    WORSE: (RED, "v"),
    CLOSE: (GREY, "o"),
    UNTESTED: (GREY, "x"),
}
_UNITS = {
    "classification": "All metrics but log loss are in percent.",
    "regression": "R² is in percent, and RMSE and MAE are in the target's unit.",
}


def results_table(dataset: DatasetScores) -> CaptionedTable:
    """Return a table of each pipeline's kept rows, kept features and mean of every metric.

    The all-data controls come last, and are never bold.
    """
    controls = control_keys([dataset])
    pipelines = sorted(dataset.pipelines, key=lambda each: each.key in controls)
    is_compared = pd.Series([each.key not in controls for each in pipelines])
    means = pd.DataFrame(each.summary for each in pipelines)
    columns = [
        text_column("pipeline", (each.name for each in pipelines)).with_notes(
            "" if each else "(control)" for each in is_compared
        ),
        number_column("rows kept", means["rows_kept"], ".0f"),
        number_column("features kept", means["features_kept"], ".1f"),
    ]
    for name, metric in metrics_of(dataset.metric.tasks[0]).items():
        if means[name].notna().any():
            gains = metric.sign * means[name].round(dataset.tie_digits(metric))
            gains, form = gains.where(is_compared), dataset.score_format(metric)
            column = number_column(metric.title, means[name], form)
            if metric == dataset.metric:
                column = column.with_spreads((p.spread for p in pipelines), form)
                column = column.with_marks(each.learnt_nothing for each in pipelines)
            columns.append(column.bold_where(gains == gains.max()))
    if not all(each.is_complete for each in pipelines):
        columns.append(number_column("folds", means["folds"], ".0f"))
    caption = (
        "The means over the folds, with the best pipeline in bold. ± gives the standard deviation "
        f"between folds. {_UNITS[dataset.overview.task.name]}"
    )
    return CaptionedTable("Results", caption, columns, footer_rows=len(controls))


def size_figure(standings: Standings) -> Iterator[CaptionedFigure]:
    """Yield the chart of score against size, unless every pipeline keeps all the data."""
    pipelines = pipelines_by_key(standings.datasets)
    means = standings.means
    metric = standings.metric
    if all(each.is_all_data for each in pipelines.values()):
        return
    # The best come first, so a pipeline is Pareto efficient if it is smaller than all before it.
    sizes = means["size"].round(TIE_DIGITS)
    efficient = sizes < sizes.cummin().shift(fill_value=math.inf)
    points, all_data_scores = [], {}
    for key, each in pipelines.items():
        row, series = standings.row(key), identity(without_budgets(each.description))
        learner = standings.datasets[0].labeller.method(each.description, "network")
        name, pick = marked(row["name"], row["learnt_nothing"]), standings.picks.get(key, "")
        points.append(
            SizePoint(name, row["size"], row["score"], learner, series, efficient[key], pick)
        )
        if each.is_all_data:
            all_data_scores[learner] = row["score"]
    caption = (
        f"{SIZE_DEFINITION} A point is filled if no other is both smaller and better, and ringed "
        "if the answer names it. Each learner has a colour, and a dashed line at its score on all "
        "the data. A solid line joins the budgets of one method. Points that would overlap are "
        "moved sideways."
    )
    tolerance = None
    if standings.reference and standings.tolerated_score is not None:
        on_all_data = standings.row(standings.reference)["score"]
        tolerance = Tolerance(on_all_data, standings.tolerated_score)
        caption += f" The grey band is the tolerance: a score {standings.tolerance_phrase}."
    caption += mark_note(means["learnt_nothing"])
    label = f"mean {axis_label(metric)}" if len(standings.datasets) > 1 else axis_label(metric)
    draw = partial(score_against_size, points, all_data_scores, label, tolerance)
    yield CaptionedFigure(f"{capitalised(metric.title)} against size", caption, draw)


def control_tables(datasets: Sequence[DatasetScores]) -> Iterator[CaptionedTable]:
    """Yield a table of the pipelines' tests against each kind of control that they have."""
    metric, pipelines = datasets[0].metric, pipelines_by_key(datasets)
    constant = keys_that_learnt_nothing(datasets)
    for control, control_title in CONTROL_TITLES.items():
        if len(tests := significance.control_tests(datasets, control)):
            tested = [pipelines[key] for key in tests.index]
            names = [each.label if len(datasets) > 1 else each.name for each in tested]
            caption = (
                f"The {difference_label(metric)} from {control_title}. "
                f"{significance.method_caption(datasets)} {significance.lack_of_power_note(tests)}"
            )
            results = significance.result_columns(tests, datasets[0].score_format())
            marks = (each.key in constant for each in tested)
            columns = [text_column("pipeline", names).with_marks(marks), *results]
            yield CaptionedTable(f"Against {control_title}", caption.strip(), columns)


def control_figure(dataset: DatasetScores) -> Iterator[CaptionedFigure]:
    """Yield the chart of each pipeline's differences from its controls, if any has one."""
    tested = [each for each in dataset.pipelines if each.gaps]
    # The narrow panels have no room for ticks with many digits. Units go by thousands.
    unit = 1000.0 ** round(math.log(dataset.typical_value(dataset.metric) / 10, 1000))
    panels = {
        f"{dataset.metric.title} against {control_title}": [
            charts.IntervalMark(row, *gap.times(1 / unit)[:3], gap.verdict)
            for row, each in enumerate(tested)
            if (gap := each.gaps.get(control))
        ]
        for control, control_title in CONTROL_TITLES.items()
        if any(control in each.gaps for each in tested)
    }
    if panels:
        caption = (
            f"The {difference_label(dataset.metric)} from each control, and its 95 % interval. "
            "The verdict is corrected for the number of pipelines, but the interval is not."
        ) + mark_note(each.learnt_nothing for each in tested)
        names = [each.marked_name for each in tested]
        title = f"in units of {unit:g}" if unit != 1 else ""
        draw = partial(charts.intervals, names, panels, _VERDICT_STYLES, title)
        yield CaptionedFigure("Against the controls", caption, draw)
