"""Score against size. Points carry numbers and a key names them, so that many stay readable."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, cycle
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from hybridsel._core.arrays import Float64
from hybridsel.report.drawing.figures import COLOURS, GREY, WIDTH, height_of, new_figure, wrapped

_PLOT = np.array([WIDTH - 45, 190])  # about the size of the axes, in points
_NUMBER = np.array([10, 8])  # the room that a number needs
# Where a number may stand from its point: in twelve directions from the top, the nearest first.
_TURNS = np.exp(2j * np.pi * (np.arange(12) + 3) / 12)
_OFFSETS = np.array([(z.real, z.imag) for reach in range(8, 60, 6) for z in reach * _TURNS])


class SizePoint(NamedTuple):
    name: str
    size: float  # in percent
    score: float
    network: str  # the points of one network share a colour
    series: str  # a line joins the points of one series
    is_efficient: bool  # no other is both smaller and better


def score_against_size(
    points: Sequence[SizePoint], levels: Mapping[str, float], label: str
) -> Figure:
    """`levels` has each network's score on all the data."""
    points = sorted(points, key=lambda point: (point.size, -point.score))
    names = [wrapped(point.name, WIDTH / 2 - 24) for point in points]
    half = ceil(len(points) / 2)
    key_height = max(sum(map(height_of, side)) for side in (names[:half], names[half:]))
    figure = new_figure(_PLOT[1] + key_height + 42)
    grid = figure.add_gridspec(2, height_ratios=[_PLOT[1] + 36, key_height + 6])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    axes = above.subplots()
    colours = dict(zip(dict.fromkeys(point.network for point in points), cycle(COLOURS)))
    for network, level in levels.items():
        axes.axhline(level, color=colours[network], linestyle="--", linewidth=0.6)
    for series in dict.fromkeys(point.series for point in points):
        line = [point for point in points if point.series == series]
        if len(line) > 1:
            colour = colours[line[0].network]
            axes.plot([p.size for p in line], [p.score for p in line], color=colour, alpha=0.35)
    places = np.array([(point.size, point.score) for point in points])
    edges = [colours[point.network] for point in points]
    faces = [colours[point.network] if point.is_efficient else "white" for point in points]
    axes.scatter(places[:, 0], places[:, 1], 16, faces, edgecolors=edges, zorder=3)
    _set_scales(axes, places[:, 0], label)
    _number_points(axes, places, edges)
    for x, rows in ((0.05, range(half)), (0.55, range(half, len(points)))):
        tops = accumulate((height_of(names[at]) for at in rows), initial=0.0)
        for at, top in zip(rows, tops, strict=False):
            y = 1 - (top + 3) / (key_height + 6)
            below.text(x - 0.012, y, str(at + 1), ha="right", va="top", color=edges[at])
            below.text(x, y, names[at], va="top")
    return figure


def _set_scales(axes: Axes, sizes: Float64, label: str) -> None:
    axes.set(xlabel="size: values kept (%)", ylabel=label)
    if sizes.max() > 8 * sizes.min():
        axes.set(xscale="log", xlabel="size: values kept (%), log scale")
        steps = (1,) if sizes.max() > 500 * sizes.min() else (1, 2, 5)
        axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.07, 0.1)
    axes.autoscale_view()
    axes.grid()


def _number_points(axes: Axes, places: Float64, colours: Sequence[str]) -> None:
    """Put each number at the nearest spot that is inside the axes and covers nothing."""
    centres = (axes.transScale + axes.transLimits).transform(places) * _PLOT
    taken = centres
    for at, centre in enumerate(centres):
        spots = centre + _OFFSETS
        covers = (np.abs(spots[:, None] - taken) < _NUMBER * 0.98).all(axis=2).sum(axis=1)
        outside = ((spots < _NUMBER / 2) | (spots > _PLOT - _NUMBER / 2)).any(axis=1)
        best = int(np.argmin(np.where(outside, np.inf, covers)))
        taken = np.vstack([taken, spots[best]])
        x, y = spots[best] / _PLOT
        look = {"ha": "center", "va": "center", "size": 6, "color": colours[at], "in_layout": False}
        axes.text(x, y, str(at + 1), look, transform=axes.transAxes)
        # A line leads from the point to the edge of its number.
        end = spots[best] - 4 * _OFFSETS[best] / np.hypot(*_OFFSETS[best])
        xs, ys = (np.array([centre, end]) / _PLOT).T
        axes.plot(xs, ys, color=GREY, linewidth=0.4, transform=axes.transAxes)
