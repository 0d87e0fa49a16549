"""The sizes that the search scored, as a table and as a picture."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from hybridsel.evaluation.metrics import METRICS
from hybridsel.pipeline.cell import estimate_over_rows, mean_of
from hybridsel.shrinking.recipe import Size
from hybridsel.shrinking.search import Search
from hybridsel.shrinking.verdict import Verdict

_COLOURS = ("#0072b2", "#e69f00", "#cc79a7")
_GREEN, _GREY = "#009e73", "#888888"


def curve_table(searches: Iterable[Search], rows: int, chosen: Size) -> pd.DataFrame:
    """The first search is the one for the file. Shares count as those of `rows`."""
    points, searches = [], list(searches)
    for search in searches:
        recipe, truth = search.recipe, search.trial.truth
        name = "+".join(step.name for step in recipe.selector) or "none"
        pipelines = {recipe.pipeline(size): size for size in search.tried}
        if search is searches[0]:
            pipelines.setdefault(recipe.full, recipe.whole)
        for pipeline, size in pipelines.items():
            cells = search.trial.cells(pipeline)
            share = sum(c.measures["rows_kept"] / c.measures["train_rows"] for c in cells) / len(
                cells
            )
            kept = round(rows * (size.rows if recipe.takes_rows else share))
            features = round(mean_of(cells, "features_kept"))
            accuracy = estimate_over_rows(
                [(cell, None) for cell in cells], METRICS["accuracy"], truth
            )
            points.append(
                {"selector": name, "rows": kept, "features": features, "values": kept * features}
                | dict(zip(("accuracy", "accuracy_low", "accuracy_high"), accuracy, strict=False))
                | {metric: mean_of(cells, metric) for metric in METRICS}
                | {"passes": search.tried.get(size, True)}
                | {"chosen": search is searches[0] and pipeline == recipe.pipeline(chosen)}
            )
    keys = ["selector", "features", "rows"]
    return pd.DataFrame(points).drop_duplicates(keys).sort_values(keys, ignore_index=True)


def draw_curve(curve: pd.DataFrame, verdict: Verdict) -> Any:
    """A panel for each metric that has a say."""
    from matplotlib.figure import Figure

    limits = {name: limit for name, (_, limit) in verdict.losses.items()}
    figure = Figure(figsize=(max(7, 3.4 * len(limits)), 3.9), layout="constrained")
    whole, chosen = curve.iloc[int(curve["values"].argmax())], curve[curve["chosen"]]
    curve = curve.assign(share=100 * curve["values"] / whole["values"])
    along = curve["features"].isin(chosen["features"])
    selectors = dict.fromkeys([*chosen["selector"], *curve["selector"]])
    panels = figure.subplots(1, len(limits), squeeze=False)[0]
    for axes, (name, limit) in zip(panels, limits.items(), strict=True):
        metric, full = METRICS[name], float(whole[name])
        worst = full + limit if metric.is_loss else full - limit
        axes.axhspan(full, worst, color=_GREEN, alpha=0.15, linewidth=0, label="tolerance")
        axes.axhline(full, color=_GREEN, linewidth=1, label="all the data")
        if not along.all():
            axes.plot("share", name, ".", data=curve[~along], color=_GREY, label="other features")
        for selector, colour, style in zip(selectors, _COLOURS, ("o-", "s--", "^:"), strict=False):
            line = curve[along & (curve["selector"] == selector)]
            label = f"{selector} rows, {line['features'].max()} features"
            if len(line):
                axes.plot("share", name, style, data=line, color=colour, ms=4, label=label)
        ring = {"ms": 12, "mfc": "none", "mec": "black"}
        axes.plot("share", name, "o", data=curve[curve["chosen"]], label="chosen", **ring)
        axes.set(xscale="log", xlabel="values kept (rows x features)", title=metric.title)
        axes.xaxis.set_major_formatter("{x:g} %")
        axes.xaxis.set_minor_formatter("" if curve["share"].min() < 10 else "{x:g} %")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("on the search's validation rows")
    keys = panels[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=4, frameon=False)
    return figure
