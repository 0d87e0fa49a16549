"""Kinds of chart. They take names and numbers, and know nothing of experiments."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64
from hybridsel.report.axes import (
    BLUE,
    GREY,
    PANEL_WIDTH,
    Mark,
    Scale,
    colour_of,
    labelled_rows,
    legend,
    next_row,
    x_axis,
    y_axis,
)
from hybridsel.report.canvas import (
    INK,
    MUTED,
    WHITE,
    Canvas,
    Patch,
    Stroke,
    Text,
    box,
    shorten,
    text_width,
    tint,
)

_CELL_WIDTH = 25
_CURVE_POINTS = 60


class Interval(NamedTuple):
    name: str
    mean: float
    low: float
    high: float
    mark: Mark


def intervals(title: str, rows: Sequence[Interval], label: str) -> Canvas:
    """A mark on its interval for each row, around a line at zero."""
    canvas, left = labelled_rows(title, [row.name for row in rows], 250)
    values = [value for row in rows for value in (0, row.mean, row.low, row.high)]
    x, top = Scale.around(values, left, canvas.width - 12), canvas.height
    for row in rows:
        y = next_row(canvas, row.name, left)
        if np.isfinite(row.low):
            canvas.add(Stroke([(x(row.low), y), (x(row.high), y)], row.mark.colour, 1.5))
        canvas.add(*row.mark.at(x(row.mean), y, f"{row.mean:+.2f}"))
    canvas.height += 4
    canvas.shapes.insert(0, Stroke([(x(0), top), (x(0), canvas.height)], INK))
    x_axis(canvas, x, top, label)
    return canvas


def bars(title: str, rows: Mapping[str, Float64], parts: Sequence[str], label: str) -> Canvas:
    """A stacked bar for each row, with a value for each part."""
    canvas, left = labelled_rows(title, list(rows), 280)
    longest = max(values.sum() for values in rows.values()) or 1
    x, top = Scale(0, longest, left, canvas.width - 14), canvas.height
    for name, values in rows.items():
        y, start = next_row(canvas, name, left), left
        for index in map(int, np.flatnonzero(values)):
            width, tip = x(values[index]) - left, f"{parts[index]}: {values[index]:.3g}"
            canvas.add(Patch(box(start, y - 6.5, width, 13), colour_of(index), tip))
            start += width
    canvas.height += 3
    x_axis(canvas, x, top, label)
    if len(parts) > 1:
        legend(canvas, [(part, Mark(colour_of(at), 1)) for at, part in enumerate(parts)])
    return canvas


def heat(title: str, rows: Mapping[str, Float64], columns: Sequence[str], top: float) -> Canvas:
    """Percentages in cells, darkest at `top`, above their title. NaN leaves a cell empty."""
    heads = [shorten(name, 24) for name in columns]
    widest = max(map(text_width, heads))
    level = len(heads) * (widest + 8) <= 400 or widest < _CELL_WIDTH
    step = max(widest + 8 if level else 0, _CELL_WIDTH, min(60, 240 / len(heads)))
    canvas, left = labelled_rows(title, list(rows), step * len(heads) + (not level) * widest / 2)
    canvas.height += 18 if level else 0.87 * widest + 14
    for at, (head, name) in enumerate(zip(heads, columns, strict=True)):
        text = Text(left + step * (at + 0.5), canvas.height - 8, head, "middle", tip=name)
        canvas.add(text if level else text._replace(anchor="start", angle=60))
    for name, values in rows.items():
        y = next_row(canvas, name, left)
        for at in map(int, np.flatnonzero(~np.isnan(values))):
            x, share = left + step * at, min(values[at] / top, 1) ** 2
            shown = "<1" if 0 < values[at] <= 0.5 else f"{values[at]:.0f}"
            ink = WHITE if share > 0.75 else INK if share else GREY
            canvas.add(Patch(box(x, y - 9, step - 1, 18), tint(BLUE, 0.04 + 0.96 * share)))
            canvas.add(Text(x + step / 2, y, shown, "middle", ink))
    canvas.add(Text(left + step * len(heads) / 2, canvas.height + 12, title, "middle", MUTED))
    canvas.height += 24
    return canvas


def curves(title: str, runs: Mapping[str, Sequence[Float64]], labels: tuple[str, str]) -> Canvas:
    """The median of each name's runs. If there is one name, its runs show behind it."""
    longest = max(len(run) for each in runs.values() for run in each)
    lines = []
    for index, each in enumerate(runs.values()):
        last = max(map(len, each)) - 1
        # Steps crowd at the start, where a curve bends most. A finished run keeps its last value.
        steps = np.unique(np.round(np.linspace(0, 1, _CURVE_POINTS) ** 2 * last)).astype(int)
        table = np.array([run.take(steps, mode="clip") for run in each])
        if len(runs) == 1:
            lines += [(steps, run, tint(BLUE, 0.3), 1.0) for run in table[:20]]
        lines.append((steps, np.median(table, axis=0), colour_of(index), 1.8))
    canvas = Canvas(title, PANEL_WIDTH)
    canvas.write(title, bold=True)
    y, left, right = y_axis(canvas, np.concatenate([line[1] for line in lines]), labels[1])
    x = Scale(0, longest, left, right)
    for steps, values, colour, width in lines:
        points = [(x(step + 1), y(value)) for step, value in zip(steps, values, strict=True)]
        canvas.add(Stroke(points, colour, width) if points[1:] else Mark(colour).at(*points[0])[0])
    x_axis(canvas, x, y.end, labels[0], least_step=1)
    if len(runs) > 1:
        legend(canvas, [(name, Mark(colour_of(at))) for at, name in enumerate(runs)])
    return canvas


def cliques(ranks: Float64, critical: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of sorted ranks that lie within `critical`."""
    ends = np.searchsorted(ranks, ranks + critical, side="right") - 1
    longer = np.diff(ends, prepend=0) > 0
    return [(first, int(last)) for first, last in enumerate(ends) if last > first and longer[first]]


def rank_diagram(title: str, ranks: Mapping[str, float], critical: float) -> Canvas:
    """Demšar's diagram: methods hang from their mean ranks, and bars join those that are alike."""
    names = sorted(ranks, key=ranks.__getitem__)
    side = 48 + max(text_width(shorten(name, 52)) for name in names)
    canvas = Canvas(title, 2 * side + min(200 + 8 * len(names), 420))
    x = Scale(1, max(len(names), 1 + critical), side, canvas.width - side)
    cut = x(1 + critical)
    canvas.add(Text(side, 9, f"critical difference {critical:.2f}", colour=MUTED))
    canvas.add(Stroke([(side, 25), (side, 21), (cut, 21), (cut, 25)], INK))
    canvas.add(Stroke([(side, 54), (x(len(names)), 54)], INK))
    canvas.add(Text(side - 14, 41, "mean rank", "end", MUTED))
    for tick in {1, *(tick for tick in x.ticks(1) if tick <= len(names))}:
        canvas.add(Stroke([(x(tick), 49), (x(tick), 54)], INK))
        canvas.add(Text(x(tick), 41, f"{tick:g}", "middle"))
    groups = cliques(np.array([ranks[name] for name in names]), critical)
    for place, name in enumerate(names):
        better = place < len(names) / 2
        y = 76 + 7 * len(groups) + 18 * (place if better else len(names) - 1 - place)
        edge, outward = (x.start - 8, -1) if better else (x.end + 8, 1)
        canvas.add(Stroke([(x(ranks[name]), 54), (x(ranks[name]), y), (edge, y)], GREY))
        rank = Text(edge + 4 * outward, y, f"{ranks[name]:.2f}", "end" if better else "start")
        label = rank._replace(x=edge + 39 * outward, text=shorten(name, 52), tip=name)
        canvas.add(rank._replace(colour=MUTED), label)
        canvas.height = max(canvas.height, y + 12)
    for level, (first, last) in enumerate(groups):
        ends = (x(ranks[names[first]]) - 3, x(ranks[names[last]]) + 3)
        canvas.add(Stroke([(end, 63 + 7 * level) for end in ends], BLUE, 3))
    return canvas
