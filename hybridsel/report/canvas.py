"""A figure as a list of plain shapes, in pixels from the top left, and its form as SVG.

A report holds hundreds of figures. Laying them out here takes a millisecond each, and keeps the
page small; Matplotlib is needed only to write the same shapes as PDF.
"""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple

from hybridsel.report.markup import one_line

INK, MUTED, RULE, WHITE = "#1c2430", "#5d6776", "#e3e6eb", "#ffffff"
FONTS = ("Helvetica", "Arial", "Liberation Sans", "DejaVu Sans")
FONT_SIZE = 11.5
Points = Sequence[tuple[float, float]]
_EMS = dict.fromkeys(" !'(),./:;I[]fijlrt|-", 0.33) | dict.fromkeys("%@MWmw→…", 0.95)


class Stroke(NamedTuple):
    points: Points
    colour: str = MUTED
    width: float = 1
    dashed: bool = False


class Patch(NamedTuple):
    points: Points
    colour: str
    tip: str = ""  # shown under the pointer


class Dots(NamedTuple):
    points: Points
    colour: str
    width: float
    tip: str = ""


class Text(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = INK
    angle: float = 0  # anticlockwise
    bold: bool = False
    tip: str = ""


Shape = Stroke | Patch | Dots | Text


@dataclass
class Canvas:
    """It fills from the top: each part starts at `height`, and adds its own."""

    title: str
    width: float
    height: float = 2
    shapes: list[Shape] = field(default_factory=list)

    def add(self, *shapes: Shape) -> None:
        self.shapes += shapes

    def write(self, text: str, colour: str = INK, bold: bool = False) -> None:
        """Add a paragraph."""
        for line in textwrap.wrap(one_line(text), int(self.width / (0.56 * FONT_SIZE))):
            self.add(Text(1, self.height + 8, line, colour=colour, bold=bold))
            self.height += 15
        self.height += 4

    def svg(self) -> str:
        width, height = round(self.width), round(self.height)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" aria-label="{_safe(self.title)}" '
            f'font-family="{",".join(FONTS)},sans-serif" font-size="{FONT_SIZE}" fill="{INK}" '
            f'stroke-linejoin="round">{"".join(map(_element, self.shapes))}</svg>'
        )


def box(x: float, y: float, width: float, height: float) -> Points:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white, which is all that is left at a strength of 0."""
    channels = (round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def text_width(text: str) -> float:
    """A generous estimate, since the reader's fonts are unknown."""
    return FONT_SIZE * sum(
        _EMS.get(c) or (1 if unicodedata.east_asian_width(c) in "WF" else 0.6 + 0.12 * c.isupper())
        for c in text
    )


def shorten(text: str, most: int) -> str:
    """Cut the middle out of a long name, because names tend to differ at their ends."""
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _element(shape: Shape) -> str:
    if isinstance(shape, Text):
        return _text_element(shape)
    places = [f"{x:.1f} {y:.1f}".replace(".0", "") for x, y in shape.points]
    if isinstance(shape, Patch):
        return _tag("path", f'd="M{" ".join(places)}z" fill="{shape.colour}"', shape.tip)
    pen = f'stroke="{shape.colour}" stroke-width="{shape.width:g}"'
    if isinstance(shape, Dots):
        dots = "".join(f"M{place}h0" for place in places)
        return _tag("path", f'd="{dots}" {pen} stroke-linecap="round"', shape.tip)
    dashes = ' stroke-dasharray="4 3"' * shape.dashed
    return _tag("path", f'd="M{" ".join(places)}" fill="none" {pen}{dashes}')


def _text_element(text: Text) -> str:
    x, y = round(text.x), round(text.y)
    attributes = (
        f'x="{x}" y="{y + 4}"'
        + f' text-anchor="{text.anchor}"' * (text.anchor != "start")
        + f' fill="{text.colour}"' * (text.colour != INK)
        + f' transform="rotate({-text.angle:g} {x} {y})"' * bool(text.angle)
        + ' font-weight="bold"' * text.bold
    )
    return _tag("text", attributes, text.tip * (text.tip != text.text), text.text)


def _tag(name: str, attributes: str, tip: str = "", text: str = "") -> str:
    content = _safe(text) + (tip and f"<title>{_safe(tip)}</title>")
    return f"<{name} {attributes}" + (f">{content}</{name}>" if content else "/>")


def _safe(text: str) -> str:
    return text and escape(one_line(text))
