"""How well the pipelines did on one data set."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from hybridsel.pipeline.labels import Description, identity, steps_of
from hybridsel.report import charts
from hybridsel.report.figures import BLUE, GREY, RED, CaptionedFigure
from hybridsel.report.scores import AGAINST, BETTER, CLOSE, UNTESTED, WORSE, PipelineScores
from hybridsel.report.size_chart import SizePoint, score_against_size
from hybridsel.report.tables import CaptionedTable, numbers, p_values, words

_LOOKS = {BETTER: (BLUE, "^"), WORSE: (RED, "v"), CLOSE: (GREY, "o"), UNTESTED: (GREY, "x")}
_MEASURES = {
    "rows kept": ("rows_kept", ".0f"),
    "features kept": ("features_kept", ".1f"),
    "accuracy": ("accuracy", ".2f"),
    "SD": ("accuracy_sd", ".2f"),
    "balanced": ("balanced_accuracy", ".2f"),
    "log loss": ("log_loss", ".3f"),
    "folds": ("folds", ".0f"),
}


def results_table(pipelines: Sequence[PipelineScores]) -> CaptionedTable:
    means = pd.DataFrame(each.summary for each in pipelines).dropna(axis="columns", how="all")
    columns = [words("pipeline", (each.name for each in pipelines))]
    columns += [
        numbers(t, means[key], form) for t, (key, form) in _MEASURES.items() if key in means
    ]
    caption = (
        "Means over the folds. Accuracy and balanced accuracy are in percent, and SD is the "
        "accuracy's standard deviation between folds."
    )
    return CaptionedTable("Results", caption, columns)


def size_figure(pipelines: Sequence[PipelineScores]) -> Iterator[CaptionedFigure]:
    whole = [each for each in pipelines if not (each.uses("selector") or each.uses("reducer"))]
    if len(whole) == len(pipelines):
        return
    places = [(100 * p.rows_share * p.features_share, p.summary["accuracy"]) for p in pipelines]
    points = [
        SizePoint(
            each.name,
            size,
            score,
            identity(each.description["network"]),
            _without_budgets(each.description),
            not any(s <= size and other >= score for s, other in set(places) - {(size, score)}),
        )
        for each, (size, score) in zip(pipelines, places, strict=True)
    ]
    levels = {identity(each.description["network"]): each.summary["accuracy"] for each in whole}
    caption = (
        "Size is the share of the rows times the share of the features. A point is filled if no "
        "other is both smaller and better. Each network has a colour, and a dashed line for all "
        "the data. Solid lines join the budgets of one method."
    )
    draw = partial(score_against_size, points, levels, "accuracy (%)")
    yield CaptionedFigure("Accuracy against size", caption, draw)


def _without_budgets(pipeline: Description) -> str:
    def unbudgeted(role: str, budget: str) -> list[Description]:
        return [{k: v for k, v in step.items() if k != budget} for step in steps_of(pipeline[role])]

    stages = {
        "selector": unbudgeted("selector", "rows"),
        "reducer": unbudgeted("reducer", "features"),
    }
    return identity({**pipeline, **stages})


def control_exhibits(
    pipelines: Sequence[PipelineScores],
) -> Iterator[CaptionedFigure | CaptionedTable]:
    tested = [each for each in pipelines if each.gaps]
    caption = (
        "The difference in accuracy from {}, in points, and its 95 % interval. "
        "The verdict is corrected for the number of pipelines; the interval is not."
    )
    panels = {}
    for control, against in AGAINST.items():
        gaps = {at: each.gaps[control] for at, each in enumerate(tested) if control in each.gaps}
        if gaps:
            panels[f"against {against}"] = [
                charts.IntervalMark(at, gap.difference, gap.low, gap.high, gap.verdict)
                for at, gap in gaps.items()
            ]
            frame = pd.DataFrame(gaps.values())
            columns = [
                words("pipeline", (tested[at].name for at in gaps)),
                *(numbers(name, frame[name], "+z.2f") for name in ("difference", "low", "high")),
                p_values("Holm p", frame["p_holm"]),
                words("verdict", frame["verdict"]),
            ]
            yield CaptionedTable(f"Against {against}", caption.format(against), columns)
    if panels:
        draw = partial(charts.intervals, [each.name for each in tested], panels, _LOOKS)
        yield CaptionedFigure("Against the controls", caption.format("each control"), draw)
