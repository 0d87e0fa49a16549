from itertools import combinations

import numpy as np
import pytest

from hybridsel.report import charts
from hybridsel.report.axes import Scale
from hybridsel.report.canvas import Patch, Text
from hybridsel.report.page import read_report
from hybridsel.report.pdf import to_pdf
from tests.report.examples import HOSTILE


@pytest.mark.parametrize("seed", range(20))
def test_a_bar_joins_two_methods_just_if_they_are_within_the_critical_difference(seed):
    ranks = np.sort(np.random.default_rng(seed).integers(2, 20, 7)) / 2
    bars = charts.cliques(ranks, 1.7)
    for a, b in combinations(range(7), 2):
        assert any(first <= a and b <= last for first, last in bars) == (ranks[b] - ranks[a] < 1.7)
    assert all(one[1] < other[1] for one, other in combinations(bars, 2))


@pytest.mark.parametrize("values", [[0], [100, 100], [-3, np.nan, 0.2], [1e-9, 3e-9], [5, 1e7]])
def test_a_scale_holds_its_values_and_has_ticks(values):
    scale = Scale.around(values, 0, 200)
    assert 0 < scale(values[0]) <= scale(values[-1]) < 200
    assert 2 <= len(scale.ticks()) <= 7


def test_bars_end_at_their_values_on_the_axis():
    canvas = charts.bars("", {"a": np.array([20, 60]), "b": np.array([0, 100])}, ["x", "y"], "")
    ticks = {each.text: each.x for each in canvas.shapes if isinstance(each, Text)}
    ends = [each.points[1][0] for each in canvas.shapes if isinstance(each, Patch) and each.tip]
    assert ends == pytest.approx([ticks["20"], ticks["80"], ticks["100"]])


@pytest.mark.parametrize("name", ["grid", "hostile"])
def test_every_shape_lies_on_its_canvas(finished_runs, name):
    sections = read_report(finished_runs(name)).sections
    panels = [p for s in sections for each in s.exhibits for p in getattr(each, "panels", ())]
    assert len(panels) > 10
    for panel in panels:
        points = np.array([p for s in panel.shapes for p in getattr(s, "points", [s[:2]])])
        assert ((points >= 0) & (points <= (panel.width, panel.height))).all(), panel.title


def test_names_are_no_formulas_in_a_pdf():
    rows = {name: np.array([1.0]) for name in HOSTILE}
    assert to_pdf(charts.bars("", rows, ["x"], "")).startswith(b"%PDF-")
