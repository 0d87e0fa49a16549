"""The files that `shrink` writes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hybridsel._core.files import csv_bytes, replacing, write_csv, write_whole
from hybridsel._core.outputs import check_outputs
from hybridsel.data.dataset import Dataset
from hybridsel.data.sources import SourceLike
from hybridsel.data.writing import write_rows
from hybridsel.experiment.versions import versions
from hybridsel.pipeline.fitted import LinearMap
from hybridsel.pipeline.fitting import Trained
from hybridsel.preprocessing.encoder import impute
from hybridsel.shrinking.verdict import Verdict

_PROJECTION_FILES = ("transform.csv", "projected.csv")
_FILES = (
    *("data.csv", "rows.csv", "curve.csv", "curve.png", "verdict.txt", "verdict.json"),
    *_PROJECTION_FILES,
)


def check_folder(folder: Path, source: SourceLike, overwrite: bool) -> None:
    """Refuse, before any work, a folder in which something would be lost."""
    ours = (folder / "verdict.json").is_file()
    check_outputs([folder / name for name in _FILES], [source], ours=ours, overwrite=overwrite)


def write_folder(
    folder: Path,
    source: SourceLike,
    options: dict[str, Any],
    dataset: Dataset,
    trained: Trained,
    columns: list[str],
    verdict: Verdict,
    curve: pd.DataFrame,
) -> None:
    beside = [dataset.target, *filter(None, [options.get("groups")])]
    write_rows(source, dataset, trained.rows, [*columns, *beside], folder / "data.csv", **options)
    write_csv(folder / "rows.csv", pd.DataFrame({"row": dataset.source_rows[trained.rows] + 1}))
    if isinstance(projection := trained.model.reduction, LinearMap):
        _write_projection(folder, dataset, trained, projection)
    else:
        for name in _PROJECTION_FILES:
            (folder / name).unlink(missing_ok=True)
    write_csv(folder / "curve.csv", curve, "%.2f")
    with replacing(folder / "curve.png") as partial:
        _draw_curve(curve, verdict).savefig(partial, format="png", dpi=130)
    record = {"format_version": 1, "finding": verdict.finding, **asdict(verdict)}
    for name in ("vs_full", "balanced_vs_full", "vs_random"):
        record[name] = record[name] and record[name]._asdict()
    record |= {"columns": columns, "hash": dataset.digest, "versions": versions()}
    write_whole(folder / "verdict.json", json.dumps(record, indent=1) + "\n")
    write_whole(folder / "verdict.txt", f"{verdict}\n")


def _write_projection(folder: Path, dataset: Dataset, trained: Trained, linear: LinearMap) -> None:
    """The projection as weights on the user's own columns, and the kept rows after it."""
    encoder, fillers = linear.encoder, trained.model.fillers
    outputs = [f"z{number + 1}" for number in range(len(linear.components))]
    weights = (linear.components * encoder.factors).T
    constant = -encoder.centres @ weights - linear.components @ linear.mean
    terms = []
    for source, code in zip(encoder.sources, encoder.levels, strict=True):
        column, filler = dataset.columns[source], fillers[source]
        if column.levels is None:
            terms.append((column.name, "", filler))
        else:
            terms.append((column.name, column.levels[int(code)], float(filler == code)))
    table = pd.DataFrame([*terms, ("", "", np.nan)], columns=["column", "level", "if_missing"])
    table[outputs] = np.vstack([weights, constant])
    write_csv(folder / "transform.csv", table, float_format=None)
    projected = pd.DataFrame(linear.transform(impute(dataset.X[trained.rows], fillers)))
    projected[dataset.target] = np.array(dataset.classes)[dataset.y[trained.rows]]
    write_whole(
        folder / "projected.csv", csv_bytes(projected.set_axis([*outputs, dataset.target], axis=1))
    )


def _draw_curve(curve: pd.DataFrame, verdict: Verdict) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    share = 100 * curve["values"] / (verdict.rows * verdict.features)
    guided, along = curve["selector"] == "guided", curve["features"] == verdict.features_kept
    accuracy, kept = curve["accuracy"], f"{verdict.features_kept} features"
    full = accuracy[guided & (share == 100)].iloc[0]
    axes.axhspan(full - verdict.tolerance, full, color="#009e73", alpha=0.15, label="tolerance")
    axes.axhline(full, color="#009e73", linewidth=1, label="all the data")
    for points, style, colour, label in (
        (guided & along, "o-", "#0072b2", f"guided rows, {kept}"),
        (~guided, "s--", "#e69f00", f"random rows, {kept}"),
        (guided & ~along, ".", "#888888", "other sizes tried"),
    ):
        if points.any():
            axes.plot(share[points], accuracy[points], style, color=colour, label=label, ms=5)
    chosen = guided & along & (curve["rows"] == verdict.rows_kept)
    axes.plot(share[chosen], accuracy[chosen], "o", ms=13, mfc="none", mec="black", label="chosen")
    axes.set(xscale="log", xlabel="values kept (rows x features)", ylabel="validation accuracy, %")
    axes.xaxis.set_major_formatter("{x:g} %")
    axes.xaxis.set_minor_formatter("" if share.min() < 10 else "{x:g} %")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
