"""The report of a numeric target: its words, its numbers in any unit, and its residuals."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel.report.contents import read_report
from hybridsel.report.drawing.scatter_panels import Scale
from hybridsel.report.export import exports, write_exports
from hybridsel.report.page import to_html
from hybridsel.report.residuals import mean_residuals
from tests.report.examples import compile_latex, needs_latex

FACTORS = {"plain": 1, "tiny": 1e-12, "huge": 1e9}
CONFIG = {"selector": {"name": "kmeans", "rows": 0.1}, "network": "tree"}
THREE_FOLDS = {"evaluation": {"folds": 3, "repeats": 1}}
X = np.random.default_rng(0).normal(size=(2400, 4))
TABLE = pd.DataFrame(X[:, :3], columns=list("abc"))
Y = np.exp(X[:, 0] + X[:, 3] / 5)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with the results of one table in each unit, and of a target of noise."""
    root = tmp_path_factory.mktemp("regression")
    for name, y in (
        {name: Y * each for name, each in FACTORS.items()} | {"noise": X[:, 3]}
    ).items():
        TABLE.assign(price=y).to_csv(root / f"{name}.csv", index=False)
        config = CONFIG | THREE_FOLDS | {"dataset": str(root / f"{name}.csv")}
        hybridsel.run(config, output=root / name, jobs=1)
    return root


def test_the_page_shows_residuals_and_has_no_word_of_classes(runs):
    page = to_html(read_report(runs / "plain", against="kmeans"))
    for name in ("r2-against-size", "predicted-against-actual", "residuals", "kept-rows"):
        assert f'id="plain-{name}"' in page
    text = re.sub(r"(?s)<(style|script|pre).*?</\1>|<[^>]*>", " ", page)
    assert not re.findall(r"(?i)class|accura|recall|log loss|\bAUC|\bnan\b", text)


@pytest.mark.parametrize("metric", ["r2", "rmse", "mae"])
@pytest.mark.parametrize("name", ["tiny", "huge"])
def test_the_unit_changes_the_numbers_and_nothing_else(runs, name, metric):
    factor = 1 if metric == "r2" else FACTORS[name]
    reports = (read_report(runs / each, metric=metric) for each in ("plain", name))
    plain, scaled = (exports(report)["answer-summary"] for report in reports)
    for old, new in zip(plain.columns, scaled.columns, strict=True):
        has_unit = old.title in ("RMSE", "MAE") or old.title.startswith("vs ")
        for before, after in zip(old.cells, new.cells, strict=True):
            assert (after.note, after.bold) == (before.note, before.bold)
            if has_unit and before.text:
                assert float(after.text) / factor == pytest.approx(before.value, rel=0.002)
            else:
                assert after.text == before.text


def test_data_sets_in_different_units_count_equally(runs):
    report = read_report(*(runs / name for name in FACTORS), metric="rmse")
    summary = pd.read_csv(runs / "plain" / "summary.csv").iloc[0]
    own, full = 100 * summary[["rmse", "rmse_full"]] / Y.std()
    assert f"{own:.2f} % mean relative RMSE" in report.answer
    tables = exports(report)
    by_set = tables["across-data-sets-relative-rmse-by-data-set"].frame()
    assert list(by_set["kmeans → tree"][:4]) == pytest.approx([own] * 4)
    gaps = tables["across-data-sets-against-all-the-data"].frame()
    assert gaps["difference"][0] == pytest.approx(own - full)
    assert tables["huge-results"].frame()["RMSE"][0] == pytest.approx(1e9 * summary["rmse"])


def test_a_target_of_noise_gets_a_warning(runs):
    assert (
        "predicting the mean (noise: the highest R² is -" in read_report(runs / "noise").limits[0]
    )
    assert read_report(runs / "plain").limits == []


def test_folders_and_metrics_of_another_task_are_refused(runs, folder, command):
    refusal = command("report", folder("plain"), runs / "plain", status=1).output
    assert re.search("holds classification and .* holds regression", " ".join(refusal.split()))
    output = command("report", runs / "plain", "--metric", "auc", status=1).output
    assert "r2, rmse, mae" in output


def test_a_panel_has_a_bounded_sample_with_the_worst_row(runs):
    report = read_report(runs / "plain")
    panels = exports(report)["plain-residuals"].draw.args[0]
    for pipeline in report.datasets[0].pipelines:
        cells = pipeline.result.finished
        errors = np.concatenate([Y[cell.test_rows] - cell.predictions for cell in cells])
        shown = panels[pipeline.name].y
        assert 1500 <= len(shown) <= 1510
        assert shown[np.abs(shown).argmax()] == pytest.approx(errors[np.abs(errors).argmax()])


def test_the_trend_is_the_weighted_mean_of_each_tenth():
    predicted = np.arange(20.0)[::-1]
    trend = mean_residuals(predicted, 2 * predicted, np.tile([3.0, 1], 10))
    assert trend.x == pytest.approx(np.arange(0, 20, 2) + 0.75)
    assert trend.y == pytest.approx(2 * trend.x)


@pytest.mark.parametrize("values", [X[:, 0], Y**2, X[:, 0] / X[:, 1], Y**2 * (X[:, 1] > 1)])
@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-15, 0), (-1e9, 0), (1, 1e3), (1, 1e9)])
def test_a_scale_spreads_out_the_bulk_and_cuts_nothing_off(values, factor, offset):
    values = values * factor + offset
    scale = Scale.of(values)
    positions = np.unique(scale.positions(values))
    assert positions[[0, -1]] == pytest.approx([0, 1], abs=1e-6)
    assert np.ptp(np.percentile(positions, [10, 90])) > 0.15
    ticks = scale.positions(scale.ticks() + scale.origin)
    assert len(ticks) >= 2
    assert np.diff(ticks).min() > 0.15


@pytest.mark.parametrize("value", [0, 1e-9, 7])
def test_a_scale_of_equal_values(value):
    assert Scale.of(np.full(5, float(value))).positions(np.array([value])) == [0]


@pytest.mark.slow
@needs_latex
def test_the_tables_compile_within_the_margins(runs):
    report = read_report(runs / "tiny", runs / "huge", metric="rmse")
    paths = write_exports(report, exports(report), Path(), [], ["latex"])
    inputs = "".join(rf"\input{{{path.as_posix()}}}\clearpage" for path in paths)
    Path("all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{inputs}\end{{document}}"
    )
    assert "Output written" in compile_latex("all.tex")
