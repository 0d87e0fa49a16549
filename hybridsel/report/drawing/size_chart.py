"""The chart of score against size. Points are numbered and named in a key, so that many fit."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, cycle
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from hybridsel._core.arrays import Float64
from hybridsel.report.drawing.figures import (
    COLOURS,
    GREY,
    INK,
    WIDTH,
    height_of,
    new_figure,
    wrapped,
)

_AXES_SIZE = np.array([WIDTH - 45, 190])  # about the size of the axes, in points
_NUMBER_SIZE = np.array([11, 9])  # the width and height of a point's number, in points
_POINT_SPACING = 5.5  # the least distance between two points' centres, in points
# The sideways moves that a point may make to clear the others, the shortest first.
_SHIFTS = np.array([(side * step, 0) for step in range(90) for side in (-1, 1)])
# Twelve directions as complex numbers, starting at the top.
_DIRECTIONS = np.exp(2j * np.pi * (np.arange(12) + 3) / 12)
# The offsets from a point at which its number may stand, the nearest first.
_OFFSETS = np.array([(z.real, z.imag) for radius in range(10, 60, 6) for z in radius * _DIRECTIONS])


class SizePoint(NamedTuple):
    """One pipeline's point in the chart."""

    name: str
    size: float  # in percent
    score: float
    learner: str  # the points of one learner share a colour
    series: str  # a line joins the points of one series
    is_efficient: bool  # no other is both smaller and better
    pick: str = ""  # why the answer names it, such as "best"


class Tolerance(NamedTuple):
    """The band of scores that count as nearly as good as all the data."""

    on_all_data: float
    worst: float


def score_against_size(
    points: Sequence[SizePoint],
    all_data_scores: Mapping[str, float],
    label: str,
    tolerance: Tolerance | None = None,
) -> Figure:
    """Return a scatter plot of the pipelines' scores against their sizes, above a numbered key.

    `all_data_scores` holds each learner's score on all the data, which is drawn as a dashed line.
    `label` is that of the y axis.
    """
    points = sorted(points, key=lambda point: (point.size, -point.score))
    texts = [f"{point.name} ({point.pick})" if point.pick else point.name for point in points]
    names = [wrapped(text, WIDTH / 2 - 24) for text in texts]
    half = ceil(len(points) / 2)
    key_height = max(sum(map(height_of, side)) for side in (names[:half], names[half:]))
    figure = new_figure(_AXES_SIZE[1] + key_height + 54)
    grid = figure.add_gridspec(2, height_ratios=[_AXES_SIZE[1] + 48, key_height + 6])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    axes = above.subplots()
    colours = dict(zip(dict.fromkeys(point.learner for point in points), cycle(COLOURS)))
    for learner, score in all_data_scores.items():
        axes.axhline(score, color=colours[learner], linestyle="--", linewidth=0.6)
    if tolerance:
        axes.axhspan(*tolerance, color=GREY, alpha=0.25, linewidth=0, label="tolerance")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    positions = np.array([(point.size, point.score) for point in points])
    axes.update_datalim(positions)
    _set_scales(axes, positions[:, 0], label)
    to_shares = axes.transScale + axes.transLimits
    centres = _moved_apart(to_shares.transform(positions) * _AXES_SIZE)
    _draw_points(axes, points, to_shares.inverted().transform(centres / _AXES_SIZE), colours)
    edges = [colours[point.learner] for point in points]
    _number_points(axes, centres, edges)
    for x, rows in ((0.05, range(half)), (0.55, range(half, len(points)))):
        tops = accumulate((height_of(names[index]) for index in rows), initial=0.0)
        for index, top in zip(rows, tops, strict=False):
            y = 1 - (top + 3) / (key_height + 6)
            below.text(x - 0.012, y, str(index + 1), ha="right", va="top", color=edges[index])
            below.text(x, y, names[index], va="top")
    return figure


def _moved_apart(centres: Float64) -> Float64:
    """Return the centres, each moved sideways as little as will clear the earlier ones."""
    moved = centres.copy()
    for index, centre in enumerate(centres):
        spots = centre + _SHIFTS
        is_clear = (np.linalg.norm(spots[:, None] - moved[:index], axis=2) >= _POINT_SPACING).all(1)
        is_inside = (spots[:, 0] > _POINT_SPACING) & (spots[:, 0] < _AXES_SIZE[0] - _POINT_SPACING)
        moved[index] = spots[np.argmax(is_clear & is_inside)]
    return moved


def _draw_points(
    axes: Axes, points: Sequence[SizePoint], positions: Float64, colours: Mapping[str, str]
) -> None:
    """Draw the points at these positions, with the lines of the series and the picks' rings."""
    for series in dict.fromkeys(point.series for point in points):
        members = [index for index, point in enumerate(points) if point.series == series]
        if len(members) > 1:
            axes.plot(*positions[members].T, color=colours[points[members[0]].learner], alpha=0.35)
    edges = [colours[point.learner] for point in points]
    faces = [colours[point.learner] if point.is_efficient else "white" for point in points]
    axes.scatter(positions[:, 0], positions[:, 1], 16, faces, edgecolors=edges, zorder=3)
    x, y = positions[[bool(point.pick) for point in points]].T
    axes.scatter(x, y, 90, "none", edgecolors=INK, linewidths=0.7, zorder=4, label="picks")


def _set_scales(axes: Axes, sizes: Float64, label: str) -> None:
    """Label the axes and fix their limits, with a log scale for sizes that differ widely."""
    axes.set(xlabel="size (% of the training table)", ylabel=label)
    if sizes.max() > 8 * sizes.min():
        axes.set(xscale="log", xlabel="size (% of the training table), log scale")
        steps = (1,) if sizes.max() > 500 * sizes.min() else (1, 2, 5)
        axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.07, 0.1)
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    axes.grid()


def _number_points(axes: Axes, centres: Float64, colours: Sequence[str]) -> None:
    """Write each point's number at the nearest spot inside the axes that overlaps least."""
    taken = centres
    for index, centre in enumerate(centres):
        spots = centre + _OFFSETS
        overlaps = (np.abs(spots[:, None] - taken) < _NUMBER_SIZE * 0.98).all(axis=2).sum(axis=1)
        outside = ((spots < _NUMBER_SIZE / 2) | (spots > _AXES_SIZE - _NUMBER_SIZE / 2)).any(axis=1)
        best = int(np.argmin(np.where(outside, np.inf, overlaps)))
        taken = np.vstack([taken, spots[best]])
        x, y = spots[best] / _AXES_SIZE
        text_style = {
            "ha": "center",
            "va": "center",
            "color": colours[index],
            "in_layout": False,
        }
        axes.text(x, y, str(index + 1), text_style, transform=axes.transAxes)
        # A line leads from the point to the edge of its number.
        end = spots[best] - 4 * _OFFSETS[best] / np.hypot(*_OFFSETS[best])
        xs, ys = (np.array([centre, end]) / _AXES_SIZE).T
        axes.plot(xs, ys, color=GREY, linewidth=0.4, transform=axes.transAxes)
