"""The sizes that were scored and the curves through them, as data for curve.csv and the figure."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hybridsel.evaluation.metrics import METRICS, metric_for, metrics_of
from hybridsel.pipeline.estimates import estimate_over_rows, mean_of
from hybridsel.pipeline.splitting import training_rows
from hybridsel.pipeline.trial import Trial
from hybridsel.shrinking.confirmation import Evidence
from hybridsel.shrinking.recipe import Recipe, Size
from hybridsel.shrinking.search import Curves, Search
from hybridsel.shrinking.verdict import Verdict

_FITTED_COLUMNS = ["selector", "rows", "features", "mean", "low", "high"]


class LossChart(NamedTuple):
    """What the figure shows: the loss in one metric, against rows and against columns."""

    metric: str
    by_rows: pd.DataFrame  # fitted, for each selector, with the file's number of features
    by_columns: pd.DataFrame  # fitted, with the file's number of rows
    scored: pd.DataFrame  # measured, with the same columns but for `low` and `high`


def curve_table(searches: Sequence[Search], chosen: Size, evidence: Evidence) -> pd.DataFrame:
    """Return a line for each size that was scored. The first search is that of the file."""
    main = searches[0]
    scorer, limits = main.scorer, main.limits
    lines = [
        _line(main, chosen, evidence.own, evidence.full) | {"passes": evidence.is_within(limits)}
    ]
    lines[0]["chosen"] = True
    for search in searches:
        curves = search.curves()
        for size, folds in search.folds_scored.items():
            trials = scorer.trials(search.searched_recipe.pipeline(size), folds)
            is_whole = search.recipe.pipeline(size) == scorer.full
            passes = is_whole or bool(curves and curves.smallest([size]))
            lines.append(
                _line(search, size, trials, scorer.trials(scorer.full, folds)) | {"passes": passes}
            )
    full = scorer.trials(scorer.full)
    lines.append(_line(main, main.recipe.whole, full, full) | {"passes": True})
    keys = ["selector", "features", "rows"]
    return pd.DataFrame(lines).drop_duplicates(keys).sort_values(keys, ignore_index=True)


def _line(search: Search, size: Size, own: list[Trial], full: list[Trial]) -> dict[str, Any]:
    share = size.rows
    if not search.recipe.takes_rows:
        share = fmean(trial.measures["rows_kept"] / trial.measures["train_rows"] for trial in own)
    rows, features = _row_count(search, share), round(mean_of(own, "features_kept"))
    unpaired = [(trial, None) for trial in own]
    main = metric_for(search.recipe.task)
    estimate = estimate_over_rows(unpaired, main, search.scorer.truth)
    losses = {
        f"{name}_loss": METRICS[name].sign * (mean_of(full, name) - mean_of(own, name))
        for name in search.limits
    }
    if costs := search.recipe.costs:
        losses["cost"] = fmean(costs.total(trial.columns or []) for trial in own)
    return {
        "selector": _selector_name(search.recipe),
        "rows": rows,
        "features": features,
        "values": rows * features,
        main.name: estimate.mean,
        f"{main.name}_low": estimate.low,
        f"{main.name}_high": estimate.high,
        **{name: mean_of(own, name) for name in metrics_of(search.recipe.task)},
        "passes": False,
        "chosen": False,
        "folds": len(own),
        **losses,
    }


def loss_chart(searches: Sequence[Search], chosen: Size, verdict: Verdict) -> LossChart:
    """Evaluate the curves through the chosen size, in the metric that is closest to its limit."""
    is_safe_list = verdict.command == "columns" and verdict.finding == "within"
    metric = verdict.first_metric if verdict.is_whole or is_safe_list else verdict.closest_metric
    by_rows: dict[str, list[list[Any]]] = {}
    by_columns: list[list[Any]] = []
    scored = []
    for search in searches:
        if (curves := search.curves()) is None:
            continue
        name, sizes = _selector_name(search.recipe), [*search.candidates(), chosen]

        fitted = partial(_fitted_line, search, curves, metric)
        counts = curves.by_metric[metric].counts.tolist()
        shares = sorted({size.rows for size in sizes})
        if chosen.features in counts and len(search.shares) > 1 and name not in by_rows:
            by_rows[name] = [fitted(Size(share, chosen.features)) for share in shares]
        if len(counts) > 1 and not by_columns:
            by_columns = [fitted(Size(chosen.rows, count)) for count in counts]
        scored += [
            [name, _row_count(search, size.rows), size.features, reading.loss]
            for size, reading in search.readings(metric)
        ]
    return LossChart(
        metric,
        pd.DataFrame(
            [line for lines in by_rows.values() for line in lines], columns=_FITTED_COLUMNS
        ),
        pd.DataFrame(by_columns, columns=_FITTED_COLUMNS),
        pd.DataFrame(scored, columns=_FITTED_COLUMNS[:4]).drop_duplicates(),
    )


def _fitted_line(search: Search, curves: Curves, metric: str, size: Size) -> list[Any]:
    name, rows = _selector_name(search.recipe), _row_count(search, size.rows)
    return [name, rows, size.features, *curves.losses(size)[metric]]


def _row_count(search: Search, share: float) -> int:
    return int(np.round(share * len(training_rows(search.scorer.setting.dataset))))


def _selector_name(recipe: Recipe) -> str:
    return "+".join(step.name for step in recipe.selector) or "none"
