import io
from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

from hybridsel.report.drawing import charts
from hybridsel.report.drawing.figures import BLUE, CaptionedFigure
from hybridsel.report.drawing.rank_diagram import cliques, rank_diagram
from hybridsel.report.drawing.size_chart import SizePoint, Tolerance, score_against_size
from tests.report.examples import HOSTILE

LONG = [f"package.module.WIDE{'W' * 25}(option={at}, other=0.25) → pca → mlp" for at in range(5)]
MANY = [f"guided(rows=0.{at}) → mrmr → mlp" for at in range(24)]


def drawings(names):
    rng, count = np.random.default_rng(0), len(names)
    values = rng.uniform(1, 100, (count, count))
    marks = [charts.IntervalMark(at, at, at - 2, at + 2, "better") for at in range(count)]
    points = [SizePoint(name, 10, 80 + at // 3, "", name, True) for at, name in enumerate(names)]
    runs = {name: [values[0]] for name in names[:8]}
    masks = dict.fromkeys(names[:8], charts.KeptPoints(values[0] > 50, values[0] < 20))
    return {
        "intervals": partial(
            charts.intervals, names, {"a": marks, "b": marks}, {"better": (BLUE, "o")}
        ),
        "bars": partial(charts.stacked_bars, names, {"train": values[0]}, "seconds"),
        "heat": partial(charts.heatmap, names, names[:13], values[:, :13], "recall"),
        "points": partial(
            charts.kept_points, values[:, :2], np.arange(count) % 2, names[:2], masks
        ),
        "curves": partial(charts.median_curves, [charts.Curves(names[0], "x", "y", runs)]),
        "ranks": partial(rank_diagram, names, np.linspace(1, count, count), 2.0, True, "ranks"),
        "size": partial(score_against_size, points, {"": 90}, "accuracy"),
    }


each_kind = pytest.mark.parametrize("kind", list(drawings(LONG)))


def text_boxes(draw, caveat=""):
    """The figure's box, and each text with its box, as they were drawn."""
    boxes = {}
    real = Text.draw

    def record(text, renderer):
        real(text, renderer)
        if text.get_text() and text.get_visible():
            boxes[text] = text.get_window_extent(renderer).frozen()
            boxes[None] = text.figure.figure.bbox.frozen()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        CaptionedFigure("", "", draw).render("pdf", "name", caveat)
    return boxes.pop(None), boxes


@each_kind
@pytest.mark.parametrize("names", [LONG, MANY], ids=["long", "many"])
def test_labels_are_whole_inside_the_figure_and_apart(kind, names):
    page, boxes = text_boxes(drawings(names)[kind], "A caveat. " * 20)
    assert page.width <= 345
    page = page.padded(0.5)
    assert all(page.contains(*corner) for box in boxes.values() for corner in (box.min, box.max))
    assert "".join(names[1].split()) in "".join("".join(t.get_text().split()) for t in boxes)
    for (first, a), (second, b) in combinations(boxes.items(), 2):
        assert not a.padded(-0.5).overlaps(b.padded(-0.5)), (first, second)


@each_kind
def test_names_stay_text_whatever_the_users_matplotlib_settings(kind):
    names = ["_hidden", r"$\undefined{$", "a\x00b", *HOSTILE[:4]]
    with matplotlib.rc_context({"text.usetex": True}):
        svg = CaptionedFigure("", "", drawings(names)[kind]).render("svg", "name")
    texts = " ".join(e.text for e in ElementTree.parse(io.BytesIO(svg)).iterfind(".//{*}text"))
    assert all(name in texts for name in names[:2])


def test_a_pdf_warns_of_characters_that_no_font_has(caplog):
    name = "\U0003fff0"  # Unicode has not assigned it, so no font has it
    figure = CaptionedFigure("", "", drawings([name, "b"])["bars"])
    assert name.encode() in figure.render("svg", "name")
    assert not caplog.text
    figure.render("pdf", "name")
    assert "cannot be drawn" in caplog.text


def test_the_size_chart_marks_the_pick_and_the_tolerance_and_hides_no_point():
    points = [SizePoint(name, 10, 80, "mlp", name, True) for name in "abc"]
    points.append(SizePoint("d", 40, 89.5, "mlp", "d", True, "smallest"))
    figure = score_against_size(points, {"mlp": 90}, "accuracy", Tolerance(90, 89))
    (axes,) = figure.axes
    dots, rings = (each.get_offsets() for each in axes.collections)
    assert dots[:, 1].tolist() == pytest.approx([80, 80, 80, 89.5])
    assert np.diff(np.sort(axes.transData.transform(dots)[:, 0])).min() > 5
    assert rings.tolist() == [pytest.approx([40, 89.5])]
    assert {"d (smallest)", "tolerance"} <= {text.get_text() for text in figure.findobj(Text)}
    (band,) = axes.patches
    edges = axes.transData.inverted().transform(band.get_window_extent())[:, 1]
    assert sorted(edges) == pytest.approx([89, 90])


def test_bars_join_the_longest_runs_within_the_critical_difference():
    assert cliques(np.array([1.0, 1.5, 2.2, 2.4, 5.0]), 1.0) == [(0, 1), (1, 3)]
    assert cliques(np.array([1.0, 2.0]), 0.5) == []
