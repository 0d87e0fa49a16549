"""The figure with a caption, its Matplotlib style, and helpers that measure and wrap text."""

import textwrap
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from matplotlib import rcParams, style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from hybridsel._core.files.figure_files import figure_bytes
from hybridsel.report.tabular.tables import one_line

# Lengths are in points.
WIDTH = 343  # just within the text of LaTeX's standard article
FONT_SIZE = 7
_INCH = 72  # Matplotlib takes a figure's size in inches
LINE_HEIGHT = 1.25 * FONT_SIZE
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430", "#999933")
BLUE = COLOURS[0]
RED = COLOURS[1]
INK = COLOURS[6]  # nearly black, for text and reference lines
GREY = "#7d8694"  # for frames, connecting lines and undecided results
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # users' names stay text
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "figure.titlesize": FONT_SIZE,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e6eb",
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
# Metadata that leaves out the date, so that the same figure always gives the same bytes.
_NO_DATE: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
}


class CaptionedFigure(NamedTuple):
    """A figure with a heading and a caption, which is drawn only when it is rendered."""

    heading: str
    caption: str
    draw: Callable[[], Figure]  # drawing is slow, so it waits until the figure is wanted

    def render(self, form: str, name: str, caveat: str = "") -> bytes:
        """Draw the figure, and return the bytes of its file in the format "svg" or "pdf".

        `name` seeds the ids in an SVG, so that they are repeatable and differ between figures. A
        `caveat` is printed in red above the figure.
        """

        def draw() -> Figure:
            figure = self.draw()
            if caveat:
                text = wrapped(caveat, WIDTH - 10)
                figure.suptitle(text, color=RED)
                add_height(figure, height_of(text) + 6)
            return figure

        title = {"Title": one_line(self.heading)} if self.heading else {}  # for screen readers
        with style.context(["default", _STYLE, {"svg.hashsalt": name}]):
            return figure_bytes(draw, form, metadata=_NO_DATE[form] | title)


def new_figure(height: float) -> Figure:
    """Return an empty figure of the standard width, with this height in points."""
    return Figure(figsize=(WIDTH / _INCH, height / _INCH), layout="constrained")


def add_height(figure: Figure, extra: float) -> None:
    """Make a figure taller by `extra` points."""
    figure.set_figheight(figure.get_figheight() + extra / _INCH)


def width_of(text: str) -> float:
    """Return the width in points of the text's longest line, in the current font."""
    return _width_in(tuple(rcParams["font.family"]), text)


@cache
def _width_in(families: tuple[str, ...], text: str) -> float:
    """Return the width in points of the text's longest line, in these font families."""
    font = FontProperties(family=list(families), size=FONT_SIZE)
    lines = text.split("\n")
    return max(text_to_path.get_text_width_height_descent(each, font, False)[0] for each in lines)


def height_of(text: str) -> float:
    """Return the height in points of the text's lines."""
    return LINE_HEIGHT * (text.count("\n") + 1)


def wrapped(text: str, width: float) -> str:
    """Return the text with line breaks that keep it within `width` points. Nothing is cut off."""
    lines = text = one_line(text)
    characters = len(text)
    while characters > 1 and width_of(lines) > width:
        longest = max(map(len, lines.split("\n")))
        characters = max(1, min(characters - 1, int(longest * width / width_of(lines))))
        lines = textwrap.fill(text, characters)
    return lines
