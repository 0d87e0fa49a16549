"""Kinds of chart. They take names and numbers, and know nothing of experiments."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel.report.drawing.figures import (
    COLOURS,
    GREY,
    INK,
    LINE_HEIGHT,
    WIDTH,
    height_of,
    heighten,
    new_figure,
    width_of,
    wrapped,
)

HEAT_COLUMNS = 12
_NAME_WIDTH, _PANEL_HEIGHT = 135, 125
_MARKERS = "os^Dv"  # they tell curves apart once the colours run out


class IntervalMark(NamedTuple):
    row: int
    mean: float
    low: float
    high: float
    kind: str


class Curves(NamedTuple):
    title: str
    x_label: str
    y_label: str
    runs: Mapping[str, Sequence[Float64]]


def _row_labels(names: Sequence[str]) -> tuple[list[str], float]:
    """The names as an axis shows them, and the height that their rows need."""
    labels = [wrapped(name, _NAME_WIDTH) for name in names]
    return labels, len(labels) * (max(map(height_of, labels)) + 3)


def _name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def add_legend(figure: Figure, keys: Mapping[str, tuple[str, str]]) -> None:
    """Explain colours and markers below the chart, which grows by the room for that."""
    labels = [wrapped(name, WIDTH - 40) for name in keys]
    columns = max(1, int(WIDTH // (max(map(width_of, labels)) + 30)))
    handles = [Line2D([], [], color=c, marker=marker, linestyle="") for c, marker in keys.values()]
    legend = figure.legend(
        handles, [""] * len(keys), loc="outside lower center", ncols=columns, handletextpad=0
    )
    # Given to `legend`, a name that starts with an underscore would be left out.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    height = ceil(len(keys) / columns) * (max(map(height_of, labels)) + 3) + 8
    heighten(figure, height)


def intervals(
    names: Sequence[str],
    panels: Mapping[str, Sequence[IntervalMark]],
    kinds: Mapping[str, tuple[str, str]],
) -> Figure:
    """Marks on their intervals, around a line at zero. Each kind has a colour and a marker."""
    labels, height = _row_labels(names)
    figure = new_figure(height + 42)
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (label, marks) in zip(grid, panels.items(), strict=True):
        axes.axvline(0, color=INK, linewidth=0.6)
        for mark in marks:
            colour, marker = kinds[mark.kind]
            axes.plot([mark.low, mark.high], [mark.row, mark.row], color=colour)
            axes.plot(mark.mean, mark.row, color=colour, marker=marker)
        _name_rows(axes, labels)
        axes.set_xlabel(wrapped(label, (WIDTH - _NAME_WIDTH) / len(panels) - 12))
        axes.grid(axis="y")
    used = {mark.kind for marks in panels.values() for mark in marks}
    add_legend(figure, {kind: look for kind, look in kinds.items() if kind in used})
    return figure


def stacked_bars(names: Sequence[str], parts: Mapping[str, Float64], label: str) -> Figure:
    labels, height = _row_labels(names)
    figure = new_figure(height + 34)
    axes, start = figure.subplots(), np.zeros(len(names))
    for values in parts.values():
        axes.barh(range(len(names)), values, height=0.7, left=start)
        start = start + values
    _name_rows(axes, labels)
    axes.set_xlabel(label)
    axes.grid(axis="x")
    add_legend(figure, {part: (colour, "s") for part, colour in zip(parts, COLOURS, strict=False)})
    return figure


def heat(names: Sequence[str], columns: Sequence[str], values: Float64, label: str) -> Figure:
    """Percentages in shaded cells, in blocks of columns. NaN leaves a cell empty."""
    labels, height = _row_labels(names)
    blocks = np.array_split(np.arange(len(columns)), ceil(len(columns) / HEAT_COLUMNS))
    room = (WIDTH - max(map(width_of, labels)) - 14) / len(blocks[0]) - 3
    is_level = all(width_of(word) <= room for name in columns for word in name.split())
    heads = [wrapped(name, room) if is_level else _upright(name, room) for name in columns]
    head_height = max(map(height_of if is_level else width_of, heads))
    figure = new_figure(len(blocks) * (height + head_height + 14) + 14)
    darkest = np.nanmax(values, initial=1)
    for axes, block in zip(figure.subplots(len(blocks), squeeze=False).flat, blocks, strict=True):
        cells = values[:, block]
        edges = (np.arange(count + 1) - 0.5 for count in cells.shape[::-1])
        axes.pcolormesh(*edges, cells, cmap="Blues", vmin=0, vmax=1.2 * darkest, edgecolor="white")
        for row, column in np.argwhere(~np.isnan(cells)):
            value = cells[row, column]
            text = "<1" if 0 < value <= 0.5 else f"{value:.0f}"
            colour = "white" if value > 0.7 * darkest else INK
            axes.text(column, row, text, ha="center", va="center", color=colour, size=6)
        _name_rows(axes, labels)
        axes.set_xticks(
            range(len(block)), [heads[at] for at in block], rotation=0 if is_level else 90
        )
        axes.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
        axes.spines["bottom"].set_visible(False)
    figure.axes[-1].set_xlabel(label)
    return figure


def _upright(name: str, room: float) -> str:
    """A heading to be turned upright, on no more lines than its column has room for."""
    length = 90
    while height_of(text := wrapped(name, length)) > max(room, LINE_HEIGHT):
        length += 15
    return text


def _panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    columns = min(2, len(titles))
    rows = ceil(len(titles) / columns)
    texts = [wrapped(title, WIDTH / columns - 50) for title in titles]
    figure = new_figure(rows * (_PANEL_HEIGHT + max(map(height_of, texts))))
    grid = [figure.add_subplot(rows, columns, at + 1, title=text) for at, text in enumerate(texts)]
    return figure, grid


def kept_points(
    points: Float32, labels: Ints, classes: Sequence[str], panels: Mapping[str, Mask]
) -> Figure:
    """A panel for each mask, whose points are bold among the pale rest."""
    figure, grid = _panels(list(panels))
    # The largest class goes first, so that it hides no other.
    order = np.argsort(-np.bincount(labels)[labels], kind="stable")
    colours = np.array(COLOURS)[labels]
    for axes, kept in zip(grid, panels.values(), strict=True):
        for mask, alpha, size in ((~kept, 0.25, 4), (kept, 1, 8)):
            rows = order[mask[order]]
            x, y = points[rows].T
            axes.scatter(x, y, size, colours[rows], alpha=alpha, lw=0, rasterized=True)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
    add_legend(
        figure, {name: (colour, "o") for name, colour in zip(classes, COLOURS, strict=False)}
    )
    return figure


def median_curves(panels: Sequence[Curves]) -> Figure:
    """The median of each name's runs. A run that has stopped keeps its last value."""
    figure, grid = _panels([panel.title for panel in panels])
    names = dict.fromkeys(name for panel in panels for name in panel.runs)
    looks = {
        name: (COLOURS[at % len(COLOURS)], _MARKERS[at // len(COLOURS) % len(_MARKERS)])
        for at, name in enumerate(names)
    }
    for axes, panel in zip(grid, panels, strict=True):
        for name, runs in panel.runs.items():
            steps = np.arange(max(map(len, runs)))
            median = np.median([run.take(steps, mode="clip") for run in runs], axis=0)
            colour, marker = looks[name]
            axes.plot(steps + 1, median, color=colour, marker=marker, markevery=[-1])
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    add_legend(figure, looks)
    return figure
