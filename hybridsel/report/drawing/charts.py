"""General kinds of chart, which take names and numbers and know nothing of experiments."""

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
    add_height,
    height_of,
    new_figure,
    width_of,
    wrapped,
)

HEAT_COLUMNS = 12  # a heatmap with more columns is split into blocks
_NAME_WIDTH = 135  # in points; a longer row label wraps
_PANEL_HEIGHT = 125  # in points, without the panel's title
_MARKERS = "os^Dv"  # they tell curves apart once the colours run out


class IntervalMark(NamedTuple):
    """A mean with its interval, in one row of a chart. Its `kind` picks colour and marker."""

    row: int
    mean: float
    low: float
    high: float
    kind: str


class KeptPoints(NamedTuple):
    """Masks of the points that one panel shows as kept and as dropped. It shows no others."""

    kept: Mask
    dropped: Mask


class Curves(NamedTuple):
    """One panel of training curves. `runs` holds, for each name, a curve from each fold."""

    title: str
    x_label: str
    y_label: str
    runs: Mapping[str, Sequence[Float64]]


def _row_labels(names: Sequence[str]) -> tuple[list[str], float]:
    """Return the names wrapped for the y axis, and the height in points that their rows need."""
    labels = [wrapped(name, _NAME_WIDTH) for name in names]
    return labels, len(labels) * (max(map(height_of, labels)) + 3)


def _label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Label the y axis with one row for each label, from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def add_legend(figure: Figure, styles: Mapping[str, tuple[str, str]]) -> None:
    """Add a legend below the chart, from each name's colour and marker, and make room for it."""
    labels = [wrapped(name, WIDTH - 40) for name in styles]
    columns = max(1, int(WIDTH // (max(map(width_of, labels)) + 30)))
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle="")
        for colour, marker in styles.values()
    ]
    legend = figure.legend(
        handles, [""] * len(styles), loc="outside lower center", ncols=columns, handletextpad=0
    )
    # Given to `legend`, a name that starts with an underscore would be left out.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    height = ceil(len(styles) / columns) * (max(map(height_of, labels)) + 3) + 8
    add_height(figure, height)


def intervals(
    names: Sequence[str],
    panels: Mapping[str, Sequence[IntervalMark]],
    kinds: Mapping[str, tuple[str, str]],
    title: str = "",
) -> Figure:
    """Return a forest plot: a row for each name, with means and intervals around a line at zero.

    `panels` holds the marks under each panel's axis label, and `kinds` the colour and the marker of
    each kind of mark. A `title` stands above each panel.
    """
    labels, height = _row_labels(names)
    figure = new_figure(height + 42 + (2 * LINE_HEIGHT if title else 0))
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (label, marks) in zip(grid, panels.items(), strict=True):
        axes.axvline(0, color=INK, linewidth=0.6)
        for mark in marks:
            colour, marker = kinds[mark.kind]
            axes.plot([mark.low, mark.high], [mark.row, mark.row], color=colour)
            axes.plot(mark.mean, mark.row, color=colour, marker=marker)
        _label_rows(axes, labels)
        axes.set_xlabel(wrapped(label, (WIDTH - _NAME_WIDTH) / len(panels) - 12))
        axes.set_title(title)
        axes.grid(axis="y")
    used = {mark.kind for marks in panels.values() for mark in marks}
    add_legend(figure, {kind: style for kind, style in kinds.items() if kind in used})
    return figure


def stacked_bars(names: Sequence[str], parts: Mapping[str, Float64], label: str) -> Figure:
    """Return a chart with a horizontal bar for each name, stacked from the values of `parts`."""
    labels, height = _row_labels(names)
    figure = new_figure(height + 34)
    axes, start = figure.subplots(), np.zeros(len(names))
    for values in parts.values():
        axes.barh(range(len(names)), values, height=0.7, left=start)
        start = start + values
    _label_rows(axes, labels)
    axes.set_xlabel(label)
    axes.grid(axis="x")
    add_legend(figure, {part: (colour, "s") for part, colour in zip(parts, COLOURS, strict=False)})
    return figure


def heatmap(names: Sequence[str], columns: Sequence[str], values: Float64, label: str) -> Figure:
    """Return a heatmap of percentages, with a row for each name. NaN leaves a cell empty.

    Many columns are split into blocks, one below the other.
    """
    labels, height = _row_labels(names)
    blocks = np.array_split(np.arange(len(columns)), ceil(len(columns) / HEAT_COLUMNS))
    cell_width = (WIDTH - max(map(width_of, labels)) - 14) / len(blocks[0]) - 3
    is_horizontal = all(width_of(word) <= cell_width for name in columns for word in name.split())
    headings = [
        wrapped(name, cell_width) if is_horizontal else _rotated_heading(name, cell_width)
        for name in columns
    ]
    heading_height = max(map(height_of if is_horizontal else width_of, headings))
    figure = new_figure(len(blocks) * (height + heading_height + 14) + 14)
    darkest = np.nanmax(values, initial=1)
    for axes, block in zip(figure.subplots(len(blocks), squeeze=False).flat, blocks, strict=True):
        cells = values[:, block]
        edges = (np.arange(count + 1) - 0.5 for count in cells.shape[::-1])
        axes.pcolormesh(*edges, cells, cmap="Blues", vmin=0, vmax=1.2 * darkest, edgecolor="white")
        for row, column in np.argwhere(~np.isnan(cells)):
            value = cells[row, column]
            text = "<1" if 0 < value <= 0.5 else f"{value:.0f}"
            colour = "white" if value > 0.7 * darkest else INK
            axes.text(column, row, text, ha="center", va="center", color=colour)
        _label_rows(axes, labels)
        axes.set_xticks(
            range(len(block)),
            [headings[index] for index in block],
            rotation=0 if is_horizontal else 90,
        )
        axes.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
        axes.spines["bottom"].set_visible(False)
    figure.axes[-1].set_xlabel(label)
    return figure


def _rotated_heading(name: str, cell_width: float) -> str:
    """Return a heading to rotate by 90 degrees, wrapped so that its lines fit the cell's width."""
    length = 90
    while height_of(text := wrapped(name, length)) > max(cell_width, LINE_HEIGHT):
        length += 15
    return text


def panel_grid(
    titles: Sequence[str], panel_height: float = _PANEL_HEIGHT
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes, one for each title, in a grid of up to two columns."""
    columns = min(2, len(titles))
    rows = ceil(len(titles) / columns)
    texts = [wrapped(title, WIDTH / columns - 50) for title in titles]
    figure = new_figure(rows * (panel_height + max(map(height_of, texts))))
    grid = [
        figure.add_subplot(rows, columns, index + 1, title=text) for index, text in enumerate(texts)
    ]
    return figure, grid


def kept_points(
    points: Float32, labels: Ints, classes: Sequence[str], panels: Mapping[str, KeptPoints]
) -> Figure:
    """Return scatter plots of the points, coloured by class, with a panel for each title.

    Kept points are dark, and dropped ones are pale.
    """
    figure, grid = panel_grid(list(panels))
    # The largest class goes first, so that it hides no other.
    order = np.argsort(-np.bincount(labels)[labels], kind="stable")
    colours = np.array(COLOURS)[labels]
    for axes, (kept, dropped) in zip(grid, panels.values(), strict=True):
        for mask, alpha, size in ((dropped, 0.25, 4), (kept, 1, 8)):
            rows = order[mask[order]]
            x, y = points[rows].T
            axes.scatter(x, y, size, colours[rows], alpha=alpha, lw=0, rasterized=True)
        axes.update_datalim(points)  # so that all panels have the same limits
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
    add_legend(
        figure, {name: (colour, "o") for name, colour in zip(classes, COLOURS, strict=False)}
    )
    return figure


def median_curves(panels: Sequence[Curves]) -> Figure:
    """Return a figure that shows, in each panel, the median of each name's runs.

    A run that has stopped early keeps its last value.
    """
    figure, grid = panel_grid([panel.title for panel in panels])
    names = dict.fromkeys(name for panel in panels for name in panel.runs)
    styles = {
        name: (COLOURS[index % len(COLOURS)], _MARKERS[index // len(COLOURS) % len(_MARKERS)])
        for index, name in enumerate(names)
    }
    for axes, panel in zip(grid, panels, strict=True):
        for name, runs in panel.runs.items():
            steps = np.arange(max(map(len, runs)))
            median = np.median([run.take(steps, mode="clip") for run in runs], axis=0)
            colour, marker = styles[name]
            axes.plot(steps + 1, median, color=colour, marker=marker, markevery=[-1])
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    add_legend(figure, styles)
    return figure
