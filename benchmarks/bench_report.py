"""The whole report, against Matplotlib drawing just three of its figures for each data set."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

import hybridsel
from benchmarks.harness import SHAPES, Comparison, columns, seconds
from hybridsel.report.page import read_report
from hybridsel.report.scores import MOST_COLUMNS, recall_of
from hybridsel.report.study import Study

_MANY_SETS = [
    *("appendicitis", "breast", "bupa", "heart", "hepatitis", "ionosphere", "labor"),
    *("lymphography", "pima", "sonar", "spectf", "wine", "yeast"),
]


def compare() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        for shape in SHAPES:
            X, y, _ = columns(shape)
            source = Path(scratch, f"{shape}.parquet")
            pd.DataFrame(X).add_prefix("x").assign(y=[f"c{at}" for at in y]).to_parquet(source)
            yield _compare(shape, _config(str(source), [0.1, 0.2], ["knn"]), Path(scratch, shape))
        config = _config(_MANY_SETS, [0.2, 0.3, 0.4, 0.5, 0.6], ["knn", "tree"])
        yield _compare("13 x 30", config, Path(scratch, "many"))


def _config(dataset: Any, budgets: list[float], networks: list[str]) -> dict[str, Any]:
    return {
        "dataset": dataset,
        "selector": {"name": "random", "rows": budgets},
        "reducer": ["none", {"name": "pca", "features": 2}, {"name": "mrmr", "features": 3}],
        "network": networks,
        "evaluation": {"folds": 3, "repeats": 1},
    }


def _compare(name: str, config: dict[str, Any], folder: Path) -> Comparison:
    hybridsel.run(config, output=folder)
    report = read_report(folder)
    page = report.html()
    ours = seconds(lambda: read_report(folder).html())
    theirs = seconds(lambda: [_with_matplotlib(study) for study in report.studies])
    note = (
        f"ours reads the folder and writes {page.count('<svg')} figures and all tables "
        f"({len(page.encode()) / 1000:.0f} kB); the peer draws {3 * len(report.studies)} figures"
    )
    return Comparison("report", name, "Matplotlib", ours, theirs, note=note)


def _with_matplotlib(study: Study) -> bytes:
    """Time by stage, recall by class and the kept rows, as SVG."""
    entries, overview = study.with_references, study.overview
    names = [entry.name for entry in entries]
    bars, heat, view = (Figure(layout="constrained").add_subplot() for _ in range(3))
    start = np.zeros(len(entries))
    for stage in ("select", "reduce", "train"):
        spent = [entry.mean(f"{stage}_seconds") for entry in entries]
        bars.barh(names, spent, left=start, label=stage)
        start = start + spent
    bars.legend()
    recall = np.array([recall_of(entry, len(overview.classes))[:MOST_COLUMNS] for entry in entries])
    heat.pcolormesh(overview.classes[:MOST_COLUMNS], names, recall)
    for (row, column), value in np.ndenumerate(recall):
        heat.text(column, row, f"{value:.0f}", in_layout=False)
    kept = np.isin(overview.view_rows, study.entries[0].line.finished[0].kept_rows)
    view.scatter(*overview.view[~kept].T, s=4)
    view.scatter(*overview.view[kept].T, s=9)
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}):
        for axes in (bars, heat, view):
            axes.figure.savefig(buffer, format="svg")
    return buffer.getvalue()
