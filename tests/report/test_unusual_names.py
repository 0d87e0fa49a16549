"""Names in other scripts, and names with control characters, in figures and in the verdict."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, get_data_path

import hybridsel
from hybridsel.report.drawing import charts
from hybridsel.report.drawing.figures import CaptionedFigure

FONT_WARNING = "cannot be drawn"


@pytest.fixture(autouse=True)
def only_bundled_fonts(monkeypatch):
    manager = font_manager.fontManager
    bundled = [font for font in manager.ttflist if font.fname.startswith(get_data_path())]
    monkeypatch.setattr(manager, "ttflist", bundled)


def install_font(characters):
    """Make a font that shows these characters as triangles, and tell Matplotlib of it."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "triangle": pen.glyph()}
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2()
    font.setupPost()
    font.save(path := Path("triangles.ttf").resolve())
    font_manager.fontManager.addfont(path)


def shrink_with_column(name, output):
    X = np.random.default_rng(0).normal(size=(200, 3))
    table = pd.DataFrame(X, columns=[name, "b", "c"]).assign(y=X[:, 0] > 0)
    options = {"features": 1, "reducer": "rfe", "network": "tree", "jobs": 1}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        return hybridsel.shrink(table, output=output, **options)


def test_figures_take_missing_characters_from_an_installed_font(caplog):
    shrink_with_column("年齢", "without")
    assert FONT_WARNING in caplog.text
    caplog.clear()
    install_font("年齢")
    shrink_with_column("年齢", "with")
    assert Path("with/ranking.png").read_bytes() != Path("without/ranking.png").read_bytes()
    bars = CaptionedFigure("", "", lambda: charts.stacked_bars(["年齢"], {"train": [1.0]}, "s"))
    assert b"Triangles" in bars.render("pdf", "bars")
    assert FONT_WARNING not in caplog.text


def test_an_escape_code_in_a_name_does_not_reach_the_verdicts_text(caplog):
    shrunk = shrink_with_column("\x1b[31mred", "out")
    assert shrunk.columns == ["\x1b[31mred"]
    assert "columns  ?[31mred" in str(shrunk.verdict)
    assert b"\x1b" not in Path("out/verdict.txt").read_bytes()
    assert FONT_WARNING not in caplog.text
