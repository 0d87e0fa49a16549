import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel.pipeline.fitting import Fitter


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def easy(csv):
    """Two of eight columns carry the class."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 8)).round(3)
    return csv(X, np.where(X[:, 2] + X[:, 5] > 0, "up", "down"))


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
    assert all(words in verdict for words in ("all the data", "random rows", "again from all rows"))
    assert {"guided", "random"} == set(pd.read_csv("out/curve.csv")["selector"])
    assert Path("out/curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_search_finds_a_small_table_and_never_sees_the_verdicts_rows(easy, monkeypatch):
    trained_on, start = [], Fitter.__init__
    monkeypatch.setattr(
        Fitter, "__init__", lambda *given: trained_on.append(set(given[3])) or start(*given)
    )
    shrunk = hybridsel.shrink(easy)
    assert shrunk.columns == ["f2", "f5"]
    assert len(shrunk.rows) < 600
    assert shrunk.verdict.vs_full.mean > -1.5
    *judged, final = trained_on
    assert len(final) == 2400
    assert len(set.union(*judged)) == 2400 - shrunk.verdict.test_rows == 1800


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


def test_it_says_when_the_data_is_too_small_to_tell(command, csv, mixed):
    assert "too small to tell" in command("shrink", csv(mixed[:40]), "-o", "out").stdout
    assert json.loads(Path("out/verdict.json").read_text())["finding"] in (
        "unclear",
        "cannot-shrink",
    )


def test_a_budget_that_costs_too_much_is_called_so(easy):
    assert hybridsel.shrink(easy, rows=50, features=1).verdict.finding == "outside"


def test_a_count_is_tested_as_its_share():
    count, share = (hybridsel.shrink("wine", rows=rows).verdict for rows in (160, 160 / 178))
    assert count == share and count.rows_kept == 160


def test_a_rare_class_is_not_given_up_for_accuracy():
    X = np.random.default_rng(0).normal(size=(3000, 4))
    frame = pd.DataFrame(X).add_prefix("f").assign(fraud=X[:, 0] + X[:, 1] > 3.1)
    assert hybridsel.shrink(frame, output="out").columns == ["f0", "f1"]
    assert "Rare classes lose" in str(hybridsel.shrink(frame, features=1).verdict)


def test_nothing_is_overwritten_unasked(command, csv, mixed):
    source = csv(mixed, name="data.csv")
    before = Path(source).read_bytes()
    assert "itself" in command("shrink", source, "-o", ".", "--overwrite", status=1).stderr
    assert "did not write" in command("shrink", "wine", "-o", ".", status=1).stderr
    assert (
        "the table has 180" in command("shrink", source, "--rows", 999, "-o", "o", status=1).stderr
    )
    assert Path(source).read_bytes() == before


def test_the_interval_narrows_as_the_table_grows():
    def margin(rows):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(rows, 3))
        frame = pd.DataFrame(X).assign(y=X.sum(axis=1) + rng.normal(size=rows) > 0)
        gain = hybridsel.shrink(frame, rows=0.25, network="tree").verdict.vs_full
        return gain.high - gain.mean

    assert margin(21_000) < min(1.2, margin(4000))
