"""How well the pipelines did on one data set."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hybridsel._typing import Doubles, Ints
from hybridsel.report import charts
from hybridsel.report.axes import (
    BLUE,
    GREY,
    PANEL_WIDTH,
    RED,
    Mark,
    Scale,
    colour_of,
    legend,
    x_axis,
    y_axis,
)
from hybridsel.report.canvas import MUTED, Canvas, Stroke, tint
from hybridsel.report.exhibits import Exhibit, Figures, Table
from hybridsel.report.study import AGAINST, BETTER, CLOSE, UNTESTED, WORSE, Entry, Study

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
_NUMERIC_BUDGET = re.compile(r"(rows|features)=[\d.e/-]+(, )?")


def score_exhibits(study: Study) -> Iterator[Exhibit]:
    yield _results_table(study)
    yield from _differences(study)
    yield from _trade_offs(study)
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


def _trade_offs(study: Study) -> Iterator[Figures]:
    networks = dict.fromkeys(entry.line.names["network"] for entry in study.entries)
    for role, unit in (("selector", "rows"), ("reducer", "features")):
        if any(entry.uses(role) for entry in study.entries):
            panels = [_trade_off(study, network, role) for network in networks]
            caption = f"A mark for each pipeline. Solid lines join the budgets of one {role}."
            yield Figures(f"Accuracy against {unit} kept", caption, panels)


def _trade_off(study: Study, network: str, role: str) -> Canvas:
    """Colour tells the methods of `role` apart, and form those of the other stage."""
    by_rows, everyone = role == "selector", study.with_references
    other = "reducer" if by_rows else "selector"
    entries = [entry for entry in everyone if entry.line.names["network"] == network]
    methods = list(dict.fromkeys(_method(entry, role) for entry in everyone if entry.uses(role)))
    colours = {name: colour_of(at) for at, name in enumerate(methods)} | {"none": GREY}
    forms = list(dict.fromkeys(entry.line.names[other] for entry in study.entries))
    series: dict[Mark, list[tuple[float, float, str]]] = {}
    whole = []
    for entry in entries:
        kept, accuracy = entry.mean("features_kept"), entry.mean("accuracy")
        if not (entry.uses(role) or entry.uses(other)):
            whole.append(accuracy)
            continue
        mark = Mark(colours[_method(entry, role)], forms.index(entry.line.names[other]))
        if by_rows:
            kept = 100 * entry.mean("rows_kept") / entry.mean("train_rows")
        if by_rows and "random" in entry.differences:
            drawn = kept, _random_accuracy(entry), f"random rows for {entry.name}"
            series.setdefault(mark._replace(hollow=True), []).append(drawn)
        series.setdefault(mark, []).append((kept, accuracy, entry.name))

    canvas = Canvas(network, PANEL_WIDTH)
    canvas.write(network, bold=True)
    # Every network's panel gets the same scale.
    span = [entry.mean("accuracy") for entry in everyone]
    span += [_random_accuracy(entry) for entry in study.entries if by_rows]
    y, left, right = y_axis(canvas, span, "accuracy (%)")
    most = 100 if by_rows else len(study.sketch.columns)
    budgets = [most, *(point[0] for points in series.values() for point in points)]
    log = max(budgets) > 20 * min(budgets) > 0
    x = Scale.around(budgets + [0] * (not log), left, right, log)
    canvas.add(*(Stroke([(left, y(level)), (right, y(level))], dashed=True) for level in whole))
    _draw_series(canvas, series, x, y)
    label = "training rows kept (%)" if by_rows else "features kept"
    x_axis(canvas, x, y.end, label + ", log scale" * log, least_step=1)
    used = {mark.colour for mark in series}
    named = {name if name != "none" else f"no {role}": c for name, c in colours.items()}
    keys: list[tuple[str, Mark | None]] = [(n, Mark(c)) for n, c in named.items() if c in used]
    keys += [("its random control", Mark(MUTED, hollow=True))] * any(mark.hollow for mark in series)
    legend(canvas, keys + [("all data", None)] * len(whole))
    if len(forms) > 1:
        names = (name if name != "none" else f"no {other}" for name in forms)
        legend(canvas, [(name, Mark(MUTED, form)) for form, name in enumerate(names)])
    return canvas


def _draw_series(
    canvas: Canvas, series: dict[Mark, list[tuple[float, float, str]]], x: Scale, y: Scale
) -> None:
    for mark, points in series.items():
        if len(points) > 1 and not mark.hollow:
            line = [(x(kept), y(accuracy)) for kept, accuracy, _ in sorted(points)]
            canvas.add(Stroke(line, tint(mark.colour, 0.55), 1.2))
    for mark in sorted(series, key=lambda mark: not mark.hollow):
        for kept, accuracy, name in series[mark]:
            canvas.add(*mark.at(x(kept), y(accuracy), f"{name}: {accuracy:.2f} %"))


def _random_accuracy(entry: Entry) -> float:
    """From the paired difference, which also exists if the control lacks a fold."""
    return entry.mean("accuracy") - entry.summary["vs_random"]


def _method(entry: Entry, role: str) -> str:
    """The stage's label without its budget, which the axis shows."""
    label = _NUMERIC_BUDGET.sub("", entry.line.names[role])
    return label.replace(", )", ")").replace("()", "")


def _recall(study: Study) -> Figures:
    classes = study.sketch.classes
    rows = {entry.name: recall_of(entry, len(classes)) for entry in study.with_references}
    caption = "The share of each class's test rows that were classified rightly, in percent."
    shown = lowest(pd.DataFrame(rows).mean(axis="columns").to_numpy())
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} hardest of {len(classes):,} classes."
    rows = {name: values[shown] for name, values in rows.items()}
    canvas = charts.heat("Recall (%)", rows, [classes[at] for at in shown], 100)
    return Figures("Recall by class", caption, [canvas])


def recall_of(entry: Entry, classes: int) -> Doubles:
    """Percentages over the test rows of all folds; NaN for a class that was never tested."""
    right, tested = np.zeros((2, classes))
    for cell in entry.line.finished:
        truth = entry.line.sketch.y[cell.test_rows]
        right += np.bincount(truth, cell.predictions == truth, classes)
        tested += np.bincount(truth, minlength=classes)
    return 100 * right / np.where(tested, tested, np.nan)


def lowest(values: Doubles) -> Ints:
    """The positions of as many of the lowest values as a figure has room for, in their order."""
    return np.sort(np.argsort(values, kind="stable")[:MOST_COLUMNS])
