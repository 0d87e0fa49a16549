"""How well the pipelines did on one data set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hybridsel._core.arrays import Float64, Ints
from hybridsel.report import charts
from hybridsel.report.axes import (
    BLUE,
    GREY,
    RED,
    Mark,
    legend,
)
from hybridsel.report.exhibits import Exhibit, Figures, Table
from hybridsel.report.study import AGAINST, BETTER, CLOSE, UNTESTED, WORSE, Entry, Study
from hybridsel.report.trade_offs import trade_offs

MOST_COLUMNS = 30
_VERDICT_MARKS = {
    BETTER: Mark(BLUE, 2),
    WORSE: Mark(RED, 4),
    CLOSE: Mark(GREY),
    UNTESTED: Mark(GREY, hollow=True),
}
_MEASURES = {
    "rows kept": "rows_kept",
    "features kept": "features_kept",
    "accuracy": "accuracy",
    "balanced": "balanced_accuracy",
    "log loss": "log_loss",
}


def score_exhibits(study: Study) -> Iterator[Exhibit]:
    yield _results_table(study)
    yield from _differences(study)
    yield from trade_offs(study)
    yield _recall(study)


def _results_table(study: Study) -> Table:
    def row(entry: Entry) -> dict[str, Any]:
        means = {title: entry.mean(measure) for title, measure in _MEASURES.items()}
        accuracies = pd.Series([cell.measures["accuracy"] for cell in entry.line.finished])
        means["rows kept"] = round(means["rows kept"])
        return {"pipeline": entry.name, **means, "SD": accuracies.std(), "folds": len(accuracies)}

    frame = pd.DataFrame(map(row, study.with_references)).dropna(axis="columns", how="all")
    if all(entry.complete for entry in study.with_references):
        del frame["folds"]
    caption = "Means over the folds. Accuracy and balanced accuracy are in percent."
    if "SD" in frame:
        frame.insert(4, "SD", frame.pop("SD"))
        caption += " SD is the accuracy's standard deviation between folds."
    return Table("Results", caption, frame)


def _differences(study: Study) -> Iterator[Exhibit]:
    for control, against in AGAINST.items():
        found = {e.name: e.differences[control] for e in study.entries if control in e.differences}
        if not found:
            continue
        heading = f"Against {against}"
        caption = (
            f"The difference in accuracy from {against}, in points, and its 95 % interval. "
            "The verdict is corrected for the number of pipelines; the interval is not."
        )
        rows = [
            charts.Interval(name, *each[:3], _VERDICT_MARKS[each.verdict])
            for name, each in found.items()
        ]
        canvas = charts.intervals(heading, rows, f"points against {against}")
        verdicts = {each.verdict for each in found.values()}
        legend(canvas, [key for key in _VERDICT_MARKS.items() if key[0] in verdicts])
        yield Figures(heading, caption, [canvas])
        table = [(name, *each, each.verdict) for name, each in found.items()]
        columns = ["pipeline", "difference", "low", "high", "Holm p", "verdict"]
        yield Table(heading, caption, pd.DataFrame(table, columns=columns))


def _recall(study: Study) -> Figures:
    classes = study.overview.classes
    rows = {entry.name: recall_of(entry, len(classes)) for entry in study.with_references}
    caption = "The share of each class's test rows that were classified rightly, in percent."
    shown = lowest(pd.DataFrame(rows).mean(axis="columns").to_numpy())
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} hardest of {len(classes):,} classes."
    rows = {name: values[shown] for name, values in rows.items()}
    canvas = charts.heat("recall (%)", rows, [classes[at] for at in shown], 100)
    return Figures("Recall by class", caption, [canvas])


def recall_of(entry: Entry, classes: int) -> Float64:
    """Percentages over the test rows of all folds; NaN for a class that was never tested."""
    right, tested = np.zeros((2, classes))
    for cell in entry.line.finished:
        truth = entry.line.overview.y[cell.test_rows]
        right += np.bincount(truth, cell.predictions == truth, classes)
        tested += np.bincount(truth, minlength=classes)
    return 100 * right / np.where(tested, tested, np.nan)


def lowest(values: Float64) -> Ints:
    """The positions of as many of the lowest values as a figure has room for, in their order."""
    return np.sort(np.argsort(values, kind="stable")[:MOST_COLUMNS])
