"""A canvas as PDF, through Matplotlib."""

import io
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text as Label
from matplotlib.transforms import Affine2D

from hybridsel.report.canvas import FONT_SIZE, FONTS, Canvas, Dots, Patch, Shape, Text
from hybridsel.report.markup import one_line

# Publishers refuse Type 3 fonts, and a name between dollar signs is no formula.
_STYLE = {"pdf.fonttype": 42, "font.sans-serif": FONTS, "text.parse_math": False}
_ALIGNMENT: dict[str, Any] = {"start": "left", "middle": "center", "end": "right"}
_POINTS = 0.75  # in a pixel


def to_pdf(canvas: Canvas) -> bytes:
    buffer = io.BytesIO()
    with style.context(["default", _STYLE]):  # whatever the user's own settings are
        figure = Figure((canvas.width / 96, canvas.height / 96))
        to_shares = Affine2D().scale(1 / canvas.width, -1 / canvas.height).translate(0, 1)
        for shape in canvas.shapes:
            artist = _artist(shape)
            artist.set(transform=to_shares + figure.transFigure, zorder=1)
            figure.add_artist(artist)
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()


def _artist(shape: Shape) -> Label | Polygon | Line2D:
    if isinstance(shape, Text):
        return Label(
            shape.x,
            shape.y,
            one_line(shape.text),
            color=shape.colour,
            verticalalignment="center_baseline",
            horizontalalignment=_ALIGNMENT[shape.anchor],
            rotation=shape.angle,
            rotation_mode="anchor",
            size=FONT_SIZE * _POINTS,
            weight="bold" if shape.bold else "normal",
        )
    if isinstance(shape, Patch):
        return Polygon(shape.points, color=shape.colour, linewidth=0)
    x, y = zip(*shape.points, strict=True)
    width = shape.width * _POINTS
    if isinstance(shape, Dots):
        return Line2D(x, y, color=shape.colour, ls="", marker="o", ms=width, mew=0)
    dashes = "--" if shape.dashed else "-"
    return Line2D(x, y, color=shape.colour, lw=width, ls=dashes, solid_capstyle="butt")
