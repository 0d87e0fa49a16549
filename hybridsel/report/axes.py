"""What the charts share: colours, marks, scales, axes and legends."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hybridsel.report.canvas import (
    MUTED,
    RULE,
    WHITE,
    Canvas,
    Dots,
    Patch,
    Shape,
    Stroke,
    Text,
    shorten,
    text_width,
)

# Okabe and Ito's colours, then Tol's: both sets were made for colour-blind readers.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933"),
    *("#882255", "#000000", "#117733", "#aa4499", "#44aa99"),
)
BLUE, RED, GREY = COLOURS[0], COLOURS[5], "#8a93a0"
PANEL_WIDTH = 336
# After the circle come regular polygons and stars: points, turn in degrees, depth of the notches.
_FORMS = (
    *((4, 45, 0.71), (3, 0, 0.5), (4, 0, 0.71), (3, 180, 0.5), (5, 0, 0.45), (4, 45, 0.35)),
    *((3, 90, 0.5), (3, 270, 0.5), (4, 0, 0.35), (5, 0, 0.81), (6, 0, 0.5), (3, 0, 0.25)),
)


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


class Mark(NamedTuple):
    colour: str
    form: int = 0
    hollow: bool = False

    def at(self, x: float, y: float, tip: str = "") -> list[Shape]:
        layers = [(self.colour, 4.0), (WHITE, 2.4)][: 1 + self.hollow]
        if not (form := self.form % (len(_FORMS) + 1)):
            return [Dots([(x, y)], colour, 2 * radius, tip) for colour, radius in layers]
        count, turn, notch = _FORMS[form - 1]
        angles = np.radians(turn - 90) + np.pi * np.arange(2 * count) / count
        corners = 1.35 * np.tile([1, notch], count) * np.exp(1j * angles)
        return [
            Patch([(x + z.real, y + z.imag) for z in radius * corners], colour, tip)
            for colour, radius in layers
        ]


class Scale(NamedTuple):
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    @classmethod
    def around(cls, values: ArrayLike, start: float, end: float, log: bool = False) -> "Scale":
        """A scale with a margin on both sides of the finite values."""
        finite = np.asarray(values)[np.isfinite(values)]
        low, high = float(finite.min()), float(finite.max())
        if log:
            return cls(low / 1.3, high * 1.3, start, end, log)
        margin = 0.06 * (high - low) if high - low > 1e-5 * abs(high) else 0.02 * abs(high) or 1
        return cls(low - margin, high + margin, start, end)

    def __call__(self, value: float) -> float:
        warp = math.log if self.log else float
        share = (warp(value) - warp(self.low)) / (warp(self.high) - warp(self.low))
        return self.start + share * (self.end - self.start)

    def ticks(self, least_step: float = 0) -> list[float]:
        """Round values, about 50 pixels apart."""
        if self.log:
            steps = (1, 2, 5) if self.high / self.low < 300 else (1,)
            found = [step * 10.0**power for power in range(-6, 7) for step in steps]
            return [tick for tick in found if self.low <= tick <= self.high]
        rough = max((self.high - self.low) * 36 / abs(self.end - self.start), least_step)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        first, last = math.ceil(self.low / step), math.floor(self.high / step + 1e-9)
        return [step * at for at in range(first, last + 1)]


def number(value: float) -> str:
    return f"{value:z,.6g}".replace("-", "\N{MINUS SIGN}")


def x_axis(canvas: Canvas, x: Scale, top: float, label: str, least_step: float = 0) -> None:
    """Close a plot that reaches from `top` to the canvas's height, with grid lines behind it."""
    bottom = canvas.height
    for tick in x.ticks(least_step):
        canvas.shapes.insert(0, Stroke([(x(tick), top), (x(tick), bottom)], RULE))
        canvas.add(Text(x(tick), bottom + 11, number(tick), "middle", MUTED))
    canvas.add(Stroke([(x.start, bottom), (x.end, bottom)], GREY))
    canvas.add(Text((x.start + x.end) / 2, bottom + 28, label, "middle", MUTED))
    canvas.height += 40


def y_axis(canvas: Canvas, values: ArrayLike, label: str) -> tuple[Scale, float, float]:
    """Open a plot. Return its scale, and its left and right edges."""
    y = Scale.around(values, canvas.height + 206, canvas.height + 6)
    left = 26 + max(text_width(number(tick)) for tick in y.ticks())
    right = canvas.width - 12
    for tick in y.ticks():
        canvas.add(Stroke([(left, y(tick)), (right, y(tick))], RULE))
        canvas.add(Text(left - 5, y(tick), number(tick), "end", MUTED))
    canvas.add(Text(8, (y.start + y.end) / 2, label, "middle", MUTED, angle=90))
    canvas.height = y.start
    return y, left, right


def labelled_rows(title: str, names: Sequence[str], room: float) -> tuple[Canvas, float]:
    """A canvas with `room` for a plot beside the names, and the plot's left edge."""
    left = 10 + max(text_width(shorten(name, 52)) for name in names)
    return Canvas(title, max(left + room, PANEL_WIDTH)), left


def next_row(canvas: Canvas, name: str, left: float) -> float:
    """Name a row of 19 pixels, and return its middle."""
    canvas.height += 19
    middle = canvas.height - 9.5
    canvas.add(Text(left - 8, middle, shorten(name, 52), "end", tip=name))
    return middle


def legend(canvas: Canvas, keys: Iterable[tuple[str, Mark | None]]) -> None:
    """Add lines of keys, outside the plot. None stands for a dashed line."""
    x = math.inf
    for name, mark in keys:
        shown = shorten(name, 46)
        if x + 18 + text_width(shown) > canvas.width:
            x, canvas.height = 2, canvas.height + 16
        y = canvas.height - 8
        canvas.add(*mark.at(x + 5, y) if mark else [Stroke([(x, y), (x + 11, y)], dashed=True)])
        canvas.add(Text(x + 15, y, shown, tip=name))
        x += 26 + text_width(shown)
    canvas.height += 4
