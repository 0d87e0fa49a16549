"""Export of Matplotlib figures whose labels may need other fonts, such as Chinese column names."""

import io
import logging
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_NORMAL_WEIGHT = 400


def figure_bytes(draw: Callable[[], Figure], form: str, **options: Any) -> bytes:
    """Return the figure that `draw` makes, as the bytes of a file in the format `form`.

    If the default font lacks some characters, the figure is drawn again with installed fonts that
    have them. `options` are passed to `savefig`.
    """

    def saved(figure: Figure) -> bytes:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=form, **options)
        return buffer.getvalue()

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        content = saved(figure := draw())
        if form == "svg":  # its text is shown in the reader's fonts
            return content
        characters = set("".join(text.get_text() for text in figure.findobj(Text))) - {"\n"}
        default_font = font_manager.findfont(font_manager.FontProperties())
        families, missing = _fallback_fonts(_missing_glyphs(default_font, characters))
        if families:
            with mpl.rc_context({"font.family": [*mpl.rcParams["font.family"], *families]}):
                content = saved(draw())
    if missing:
        logging.getLogger("hybridsel").warning(
            "Some characters in a figure, such as %r, cannot be drawn. Install a font that has "
            "them.",
            min(missing),
        )
    return content


def _fallback_fonts(missing: set[str]) -> tuple[list[str], set[str]]:
    """Return font families that have the characters, and the characters that none has."""
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        # Last Resort has a placeholder for every character.
        if not font.name.replace(" ", "").lstrip(".").startswith("LastResort")
        and (font.style, font.weight) == ("normal", _NORMAL_WEIGHT)
    ]
    families = []
    for font in sorted(fonts, key=lambda font: font.name):
        if missing and (still_missing := _missing_glyphs(font.fname, missing)) != missing:
            families.append(font.name)
            missing = still_missing
    return families, missing


def _missing_glyphs(font_path: str, characters: set[str]) -> set[str]:
    """Return the characters for which a font has no glyph."""
    try:
        font = font_manager.get_font(font_path)
    except OSError:  # Matplotlib's list of fonts outlives those that were uninstalled
        return characters
    return {each for each in characters if not font.get_char_index(ord(each))}
