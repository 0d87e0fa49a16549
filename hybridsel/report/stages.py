"""What the stages did on one data set: what they kept, how long they took, how they converged."""

from collections.abc import Iterator, Mapping

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel.experiment.cells import Cell
from hybridsel.experiment.overview import DatasetOverview
from hybridsel.report import charts
from hybridsel.report.axes import BLUE, PANEL_WIDTH, Mark, Scale, colour_of, legend
from hybridsel.report.canvas import RULE, Canvas, Dots, Stroke, box, tint
from hybridsel.report.exhibits import Figures
from hybridsel.report.scores import MOST_COLUMNS, lowest
from hybridsel.report.study import Study

_MOST_COLOURS = 8
_MOST_PANELS = 12
_STAGES = ("select", "reduce", "train")
_CURVE_AXES = {
    "error": ("iteration", "least training error"),
    "fitness": ("generation", "best fitness"),
    "loss": ("epoch", "training loss"),
    "validation_loss": ("check", "validation loss"),
    "polish": ("iteration", "objective of the polish"),
}


def stage_exhibits(study: Study) -> Iterator[Figures]:
    # A user's sampler may make up rows of its own, which the folder does not keep.
    selections = {
        name: cells
        for name, cells in study.stage_cells("selector").items()
        if cells[0].kept_bits.any()
    }
    if selections:
        yield _balance(study.overview, selections)
        yield _views(study.overview, selections)
    choices = {
        name: [cell.columns or [] for cell in cells]
        for name, cells in study.stage_cells("reducer").items()
        if cells[0].columns
    }
    if choices:
        yield _columns(study.overview.columns, choices)
    if panels := list(_convergence(study)):
        caption = (
            f"The median over the folds, for at most {_MOST_COLOURS} pipelines a panel; pale lines "
            "are single folds. A run that has stopped keeps its last value."
        )
        yield Figures("Convergence", caption, panels)
    yield _times(study)


def _times(study: Study) -> Figures:
    entries = study.with_references
    seconds = np.array([[e.mean(f"{stage}_seconds") for stage in _STAGES] for e in entries])
    unit, factor = ("seconds", 1) if seconds.sum(axis=1).max() >= 1 else ("milliseconds", 1000)
    used = seconds.sum(axis=0) > 0
    rows = {entry.name: factor * row[used] for entry, row in zip(entries, seconds, strict=True)}
    stages = [stage for stage, shown in zip(_STAGES, used, strict=True) if shown]
    caption = "The mean for one fold. A stage that several pipelines share counts in each."
    return Figures("Time by stage", caption, [charts.bars("Time", rows, stages, unit)])


def class_shares(
    overview: DatasetOverview, selections: Mapping[str, list[Cell]]
) -> dict[str, Float64]:
    """Each class's percentage of all rows, and of those that each selector kept in any fold."""

    def count(rows: Ints | slice) -> Ints:
        return np.bincount(overview.y[rows], minlength=len(overview.classes))

    counts = {"all rows": count(slice(None))} | {
        name: np.sum([count(cell.kept_rows) for cell in cells], axis=0)
        for name, cells in selections.items()
    }
    return {name: 100 * each / each.sum() for name, each in counts.items()}


def _balance(overview: DatasetOverview, selections: Mapping[str, list[Cell]]) -> Figures:
    title, classes, rows = "Class balance", overview.classes, class_shares(overview, selections)
    caption = "Each class's share of the rows before and after selection, in percent."
    label = "share of rows (%)"
    if len(classes) <= _MOST_COLOURS:
        return Figures(title, caption, [charts.bars(title, rows, classes, label)])
    table = np.array(list(rows.values()))
    shown = lowest(-np.ptp(table, axis=0))
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} of {len(classes):,} classes that changed most."
    rows = {name: shares[shown] for name, shares in rows.items()}
    names = [classes[at] for at in shown]
    return Figures(title, caption, [charts.heat(label, rows, names, table[:, shown].max())])


def _views(overview: DatasetOverview, selections: Mapping[str, list[Cell]]) -> Figures:
    caption = "One fold's training rows on the first two principal components. Kept rows are bold."
    if len(overview.view_rows) < len(overview.y):
        caption += f" The picture is of a random sample of {len(overview.view_rows):,} rows."
    if len(selections) > _MOST_PANELS:
        caption += f" These are the first {_MOST_PANELS} of {len(selections)} selections."
    shown = list(selections.items())[:_MOST_PANELS]
    return Figures("Kept rows", caption, [_view(overview, name, cells[0]) for name, cells in shown])


def _view(overview: DatasetOverview, name: str, cell: Cell) -> Canvas:
    canvas = Canvas(name, PANEL_WIDTH)
    count, total = cell.measures["rows_kept"], cell.measures["train_rows"]
    canvas.write(f"{name}: {count:,} of {total:,} rows", bold=True)
    top, width, height = canvas.height, PANEL_WIDTH - 2, 230
    outline = box(1, top, width, height)
    canvas.add(Stroke([*outline, outline[0]], RULE))
    # A few outliers would squeeze the rest into a corner, so they are drawn at the edge.
    view = overview.view.clip(*np.percentile(overview.view, [0.5, 99.5], axis=0))
    x, y = Scale.around(view[:, 0], 1, width), Scale.around(view[:, 1], top + height, top)
    points = np.array([(x(a), y(b)) for a, b in view.tolist()]).round()
    kept = np.unpackbits(cell.kept_bits)[overview.view_rows] > 0
    tested = np.unpackbits(cell.test_bits)[overview.view_rows] > 0
    left_out = ~kept & (~tested | (total == len(overview.y)))  # the paper protocol holds out none
    few = len(overview.classes) <= _MOST_COLOURS
    labels = overview.y[overview.view_rows] * few
    for rows, strength, size in ((left_out, 0.33, 3.2), (kept, 1, 4.8)):
        # The largest class goes first, so that it hides no other.
        for label in np.argsort(-np.bincount(labels), kind="stable"):
            if dots := points[rows & (labels == label)].tolist():
                canvas.add(Dots(dots, tint(colour_of(label), strength), size))
    canvas.height += height + 6
    keys = [(each, Mark(colour_of(at))) for at, each in enumerate(overview.classes)]
    legend(canvas, keys if few else [("kept", Mark(BLUE)), ("left out", Mark(tint(BLUE, 0.33)))])
    return canvas


def _columns(names: list[str], choices: Mapping[str, list[list[int]]]) -> Figures:
    title, label = "Columns chosen", "folds (%)"
    shares = {
        name: 100 * np.bincount(np.concatenate(folds), minlength=len(names)) / len(folds)
        for name, folds in choices.items()
    }
    totals = np.sum(list(shares.values()), axis=0)
    chosen = int(np.count_nonzero(totals))
    shown = np.argsort(-totals, kind="stable")[: min(chosen, MOST_COLUMNS)]
    caption = (
        "The share of the folds in which each column was kept, in percent. "
        f"Columns kept at least once: {chosen:,} of {len(names):,}"
        + (f"; these are the {len(shown)} most frequent." if len(shown) < chosen else ".")
    )
    if len(shares) == 1:
        bars = {names[at]: totals[[at]] for at in shown}
        return Figures(title, caption, [charts.bars(title, bars, ["kept"], label)])
    rows = {name: values[shown] for name, values in shares.items()}
    return Figures(title, caption, [charts.heat(label, rows, [names[at] for at in shown], 100)])


def _convergence(study: Study) -> Iterator[Canvas]:
    for role in ("selector", "reducer", "network"):
        methods = {e.up_to(role): e.line.names[role].partition("(")[0] for e in study.entries}
        panels: dict[tuple[str, str], dict[str, list[Float64]]] = {}
        for name, cells in study.stage_cells(role).items():
            for key, curve in (item for cell in cells for item in cell.curves.items()):
                owner, _, kind = key.partition(".")
                if owner == role and len(curve) and np.isfinite(curve).all():
                    panels.setdefault((methods[name], kind), {}).setdefault(name, []).append(curve)
        for (method, kind), runs in panels.items():
            labels = _CURVE_AXES.get(kind, ("step", kind.replace("_", " ")))
            first = dict(list(runs.items())[:_MOST_COLOURS])
            yield charts.curves(f"{method}: {labels[1]}", first, labels)
