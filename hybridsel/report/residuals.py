"""Figures of a regression's test rows: predicted against actual values, and the residuals."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hybridsel._core.arrays import Float64
from hybridsel.report.drawing.figures import CaptionedFigure
from hybridsel.report.drawing.scatter_panels import Points, against_diagonal, against_zero
from hybridsel.report.pipeline_scores import DatasetScores, PipelineScores, mark_note

_MAX_PANELS = 6
_SAMPLE_ROWS = 1500  # in a panel
_WORST_ROWS = 10  # shown besides the sample, since they may decide the squared error
_TREND_STEPS = 10


def prediction_figures(dataset: DatasetScores) -> Iterator[CaptionedFigure]:
    """Yield the two figures, each with a panel for each of the best pipelines."""
    best_first = sorted(dataset.pipelines, key=lambda each: -dataset.metric.sign * each.score)
    y, weights = dataset.overview.y, dataset.overview.weights
    weights = np.ones(len(y)) if weights is None else weights
    order = np.random.default_rng(0).permutation(len(y))  # so that all panels show the same rows
    values, residuals, trends, is_sampled = {}, {}, {}, False
    for pipeline in best_first[:_MAX_PANELS]:
        predicted = first_predictions(pipeline)
        rows = order[~np.isnan(predicted[order]) & (weights[order] > 0)]
        predicted, actual = predicted[rows], y[rows]
        errors = actual - predicted
        worst = np.argsort(-np.abs(errors))[:_WORST_ROWS]
        shown = np.union1d(np.arange(min(len(rows), _SAMPLE_ROWS)), worst)
        is_sampled |= len(shown) < len(rows)
        values[pipeline.marked_name] = Points(actual[shown], predicted[shown])
        residuals[pipeline.marked_name] = Points(predicted[shown], errors[shown])
        trends[pipeline.marked_name] = mean_residuals(predicted, errors, weights[rows])
    limits = ""
    if is_sampled:
        limits += (
            f" A panel shows a random sample of {_SAMPLE_ROWS:,} test rows, and the {_WORST_ROWS} "
            "with the largest errors."
        )
    if len(best_first) > _MAX_PANELS:
        limits += f" These are the best {_MAX_PANELS} of {len(best_first)} pipelines."
    limits += mark_note(each.learnt_nothing for each in best_first[:_MAX_PANELS])
    yield CaptionedFigure(
        "Predicted against actual",
        "Each point is a row, in the first fold that tested it. A point on the line is predicted "
        f"exactly.{limits}",
        partial(against_diagonal, values, "actual", "predicted"),
    )
    yield CaptionedFigure(
        "Residuals",
        "A residual is the actual value minus the predicted one. The orange line is the mean "
        "residual in each tenth of the predictions. Where it is above zero, the predictions are "
        f"too low.{limits}",
        partial(against_zero, residuals, trends, "predicted", "residual"),
    )


def first_predictions(pipeline: PipelineScores) -> Float64:
    """Return each row's prediction in the first fold that tested it, or NaN if none did."""
    predictions = np.full(len(pipeline.result.overview.y), np.nan)
    for trial in reversed(pipeline.result.finished):
        predictions[trial.test_rows] = trial.predictions
    return predictions


def mean_residuals(predicted: Float64, residuals: Float64, weights: Float64) -> Points:
    """Return the weighted means of prediction and residual, in each tenth of the predictions."""
    steps = np.array_split(np.argsort(predicted, kind="stable"), min(_TREND_STEPS, len(predicted)))
    both = np.array([predicted, residuals])
    means = np.array([np.average(both[:, rows], axis=1, weights=weights[rows]) for rows in steps])
    return Points(means[:, 0], means[:, 1])
