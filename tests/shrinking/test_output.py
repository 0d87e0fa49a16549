"""The files that `shrink` writes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import hybridsel
from hybridsel.experiment import backends
from hybridsel.shrinking import figures

QUICK = {"network": LogisticRegression(), "selector": "random", "reducer": "mrmr"}


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_a_budget_is_met_with_the_users_own_cells(command, csv, mixed):
    mixed["height"] = mixed["height"].map("{:.4f}".format).replace("nan", "?")
    source = csv(mixed.assign(id=range(1, 181)))
    budget = ["--target", "kind", "--rows", 40, "--features", 2]
    verdict = command("shrink", source, *budget, "-o", "out").stdout
    data, rows = cells("out/data.csv"), pd.read_csv("out/rows.csv")["row"]
    assert data.shape == (40, 3) and "height" in data
    pd.testing.assert_frame_equal(
        data, cells(source).loc[rows - 1, list(data)].reset_index(drop=True)
    )
    assert verdict == Path("out/verdict.txt").read_text()
    assert {"guided", "random"} <= set(pd.read_csv("out/curve.csv")["selector"])
    assert Path("out/curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_transform_turns_data_into_the_projected_table(command, csv, mixed):
    command("shrink", csv(mixed), "--rows", "50%", "--features", 2, "--project", "-o", "out")
    data, transform = cells("out/data.csv"), cells("out/transform.csv")

    def term(column, level, if_missing):
        if not column:
            return np.ones(len(data))
        known = data[column] == level if level else pd.to_numeric(data[column])
        return np.where(data[column] == "", float(if_missing), known)

    terms = np.column_stack([term(*row) for row in transform.iloc[:, :3].to_numpy()])
    projected = pd.read_csv("out/projected.csv")[["z1", "z2"]]
    assert projected.shape == (90, 2)
    np.testing.assert_allclose(terms @ transform[["z1", "z2"]].astype(float), projected, atol=1e-4)


def test_the_data_frame_has_the_users_types_and_the_files_lines(mixed):
    source = mixed.astype({"colour": "category"})
    shrunk = hybridsel.shrink(source, rows=50, features=3, output="out")
    expected = source.iloc[shrunk.rows][[*shrunk.columns, "kind"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(shrunk.data, expected)
    assert list(pd.read_csv("out/data.csv")) == list(expected)


@pytest.mark.slow
def test_an_interrupted_search_goes_on_and_leaves_the_old_files_whole(easy, monkeypatch):
    quick = {"network": "tree", "selector": "random", "tolerance": 4, "output": "out"}
    hybridsel.shrink(easy, rows=200, **quick)
    before, states = {path: path.read_bytes() for path in Path("out").iterdir()}, []

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(figures, "draw_losses", interrupt)
        hybridsel.shrink(easy, overwrite=True, progress=lambda *s: states.append(s[2]), **quick)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert any(state.startswith("Best so far") for state in states)
    monkeypatch.setattr(backends.Fold, "compute", interrupt)
    resumed = hybridsel.shrink(easy, overwrite=True, **quick)
    assert len(pd.read_csv("out/data.csv")) == len(resumed.rows) != 200
    assert set(Path("out").iterdir()) == set(before)


def test_a_quoted_tilde_does_not_hide_the_source(command, easy, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    command("shrink", easy, "--rows", 300, "-o", "d")
    arguments = ["shrink", "~/d/data.csv", "-o", "d", "--rows", 100, "--overwrite"]
    assert "itself" in command(*arguments, status=1).stderr
    assert len(pd.read_csv("d/data.csv")) == 300


def test_nothing_is_overwritten_unasked(command, csv, mixed):
    source = csv(mixed, name="data.csv")
    before = Path(source).read_bytes()
    assert "itself" in command("shrink", source, "-o", ".", "--overwrite", status=1).stderr
    assert "did not write" in command("shrink", "wine", "-o", ".", status=1).stderr
    assert (
        "the table has 180" in command("shrink", source, "--rows", 999, "-o", "o", status=1).stderr
    )
    assert Path(source).read_bytes() == before


def test_a_projection_sees_a_column_of_ticks_and_blanks():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.5
    table = pd.DataFrame(rng.normal(size=(400, 3))).assign(tick=np.where(y, "x", None), y=y)
    shrunk = hybridsel.shrink(table, features=2, project=True, network="knn", output="out")
    assert shrunk.verdict.accuracy > 95
    assert "(empty)" in set(pd.read_csv("out/transform.csv")["level"])


def test_an_edited_table_is_not_overwritten(command):
    shrink = ["shrink", "wine", "--rows", 30, "--selector", "random", "--network", "knn"]
    command(*shrink, "-o", "out")
    command(*shrink, "-o", "out", "--overwrite")
    Path("out/data.csv").write_text("my,own\n1,2\n")
    assert "did not write" in command(*shrink, "-o", "out", "--overwrite", status=1).stderr
    assert Path("out/data.csv").read_text() == "my,own\n1,2\n"


def test_it_says_where_the_file_is_not_what_one_would_expect(easy, caplog):
    table = pd.read_csv(easy)[:400].assign(shop=np.arange(400) // 4)
    options = {"target": "label", "groups": "shop", "network": "tree", "output": "out"}
    hybridsel.shrink(table, rows=1.0, labels="soft", **options)
    assert "not tested as inputs: 'shop'" in caplog.text and "their own labels" in caplog.text


@pytest.mark.parametrize("rows", [60, 200])
def test_drawn_rows_have_some_weight(easy, rows):
    days = np.arange(400)
    weights = days % 2
    table = pd.read_csv(easy)[:400].assign(day=days, sample_weight=weights)
    options = {"target": "label", "time": "day", "selector": "random", "network": "tree"}
    data = hybridsel.shrink(table, rows=rows, **options).data
    assert len(data) == rows and data["sample_weight"].all()


@pytest.mark.parametrize(("rows", "kept"), [(160, 160), (1.0, 178), (0.5, 89)])
def test_any_budget_of_rows_is_met_exactly(rows, kept):
    shrunk = hybridsel.shrink("wine", rows=rows, features=4, **QUICK)
    assert len(shrunk.rows) == len(shrunk.data) == shrunk.verdict.rows_kept == kept


def test_the_json_file_has_the_alternatives_and_the_gain_from_more_rows(easy):
    options = {"network": LogisticRegression(), "reducer": "mrmr", "tolerance": 2}
    verdict = hybridsel.shrink(easy, output="out", **options).verdict
    record = json.loads(Path("out/verdict.json").read_text())
    by_kind = {each.pop("kind"): each for each in record["alternatives"]}
    kinds = "rows-only columns-only random-rows soft-labels half-tolerance double-tolerance"
    assert by_kind.keys() == set(kinds.split())
    for each in by_kind.values():
        assert each["loss"]["low"] <= each["loss"]["mean"] <= each["loss"]["high"]
    assert (by_kind["rows-only"]["features"], by_kind["columns-only"]["rows"]) == (8, 2400)
    assert by_kind["random-rows"]["rows"] == record["random_rows"] == verdict.random_rows
    half, double = (by_kind[f"{each}-tolerance"] for each in ("half", "double"))
    values = verdict.rows_kept * verdict.features_kept
    assert double["rows"] * double["features"] <= values <= half["rows"] * half["features"]
    assert record["more_rows"].keys() == {"mean", "low", "high"}
    assert record["leaks"] == []


def test_the_page_stands_alone_and_shows_names_as_text(easy):
    table = pd.read_csv(easy).rename(columns={"f2": "<script>x</script>"})
    verdict = hybridsel.shrink(table, rows=600, features=2, output="out", **QUICK).verdict
    page = Path("out/report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;x" in page
    assert str(verdict).splitlines()[0] in page.replace("\N{NO-BREAK SPACE}", " ")
    assert page.count('src="') == page.count('src="data:image/png;base64,') == 1


def test_the_picture_marks_the_limit_and_the_file(easy, monkeypatch):
    drawn, draw = [], figures.draw_losses
    monkeypatch.setattr(
        figures, "draw_losses", lambda *given: drawn.append(draw(*given)) or drawn[-1]
    )
    verdict = hybridsel.shrink(easy, tolerance=2, output="out", **QUICK).verdict
    loss, limit = verdict.losses[verdict.closest_metric]
    for axes, pick in zip(drawn[0].axes, (verdict.rows_kept, verdict.features_kept), strict=True):
        marks = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        assert marks["limit"].get_ydata()[0] == limit
        assert marks["this file"].lines[0].get_xydata().tolist() == [[pick, loss.mean]]
        assert "90 % range for one file" in marks
