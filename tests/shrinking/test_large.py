"""`shrink` and `columns` on a sample of their source, and data.parquet."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import hybridsel
from hybridsel.errors import InputError
from hybridsel.shrinking.curve_fit import Loss

ROWS = 12_000
QUICK = {"sample_rows": 2000, "network": "sklearn.naive_bayes.GaussianNB", "allow_import": True}
RANDOM = QUICK | {"selector": "random"}


def table(cut=0.0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 3)).round(4), columns=["a", "b", "c"])
    return frame.assign(y=np.where(frame["a"] + 0.2 * rng.normal(size=ROWS) > cut, "up", "down"))


def test_the_file_has_the_sources_rows_and_the_verdict_counts_the_unread_ones(tmp_path):
    (frame := table()).to_parquet(source := tmp_path / "long.parquet")
    shrunk = hybridsel.shrink(source, rows=0.05, output=(out := tmp_path / "out"), **RANDOM)
    assert len(shrunk.rows) == 600
    assert shrunk.rows.max() > 0.9 * ROWS
    assert np.array_equal(pd.read_csv(out / "rows.csv")["row"], shrunk.rows + 1)
    expected = frame.iloc[shrunk.rows].reset_index(drop=True)
    for data in shrunk.data, pd.read_csv(out / "data.csv"), pd.read_parquet(out / "data.parquet"):
        pd.testing.assert_frame_equal(data, expected)
    record = json.loads((out / "verdict.json").read_text())
    assert record["rows"] == ROWS
    assert 1800 < record["rows_searched"] < 2200
    assert record["classes"]["up"][0] == (frame["y"] == "up").sum()
    auc, unread = record["metrics"]["auc"], record["unread_rows"]["auc"]
    assert auc["loss"]["mean"] == pytest.approx(unread["mean"] - auc["vs_full"]["mean"])
    assert auc["loss"]["high"] - auc["loss"]["mean"] > unread["high"] - unread["mean"]
    assert f"sample of {record['rows_searched']:,} of the 12,000 rows" in str(shrunk.verdict)
    assert "The search read a sample" in (out / "report.html").read_text()


def test_independent_errors_add_in_quadrature():
    assert Loss(1, -2, 6).plus(Loss(2, -2, 14)) == Loss(3, -2, 16)


def test_a_file_as_good_as_the_sample_is_not_within_if_more_rows_would_help(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((ROWS, 2))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=(X * 12).astype(int).sum(axis=1) % 2)
    frame.to_parquet(source := tmp_path / "board.parquet")
    options = RANDOM | {"network": "knn", "rows": 1800, "metric": "accuracy", "tolerance": 5}
    verdict = hybridsel.shrink(source, features=2, **options).verdict
    assert verdict.vs_full.low > -5
    assert verdict.finding != "within"
    assert "Raise --sample-rows" in str(verdict).replace("\n", " ")


def test_a_rare_class_gets_weights_that_give_the_sources_odds(tmp_path):
    (frame := table(cut=2.5)).to_csv(source := tmp_path / "long.csv", index=False)
    shrunk = hybridsel.shrink(source, rows=1000, **RANDOM)
    share = np.average(shrunk.data["y"] == "up", weights=shrunk.data["sample_weight"])
    assert share == pytest.approx((frame["y"] == "up").mean(), rel=0.1)
    assert "training without its sample_weight column" in str(shrunk.verdict)


def test_a_rare_class_that_the_sample_has_whole_gains_nothing_from_the_unread_rows(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 30))).add_prefix("x").assign(y="usual")
    frame.iloc[:40, :30] += 0.35  # weak signs, which more rare rows would help to learn
    frame.iloc[:40, 30] = "rare"
    frame.to_parquet(source := tmp_path / "long.parquet")
    verdict = hybridsel.shrink(source, rows=1.0, metric="auc", **RANDOM).verdict
    assert verdict.unread_rows["auc"].mean < 1
    assert verdict.more_rows is None


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_columns_writes_what_it_would_for_a_table_in_memory(tmp_path, suffix):
    frame = table(cut=2.5).assign(day=pd.Timestamp("2024-01-13"), w=1.5, share="12%")
    frame["day"] = (frame["day"] + pd.to_timedelta(frame.index % 300, "D")).dt.strftime("%d/%m/%Y")
    frame.loc[::7, ["y", "share"]] = None, "3%"
    frame.loc[1::7, "share"] = "4%"
    getattr(frame, f"to_{suffix}")(source := tmp_path / f"long.{suffix}", index=False)
    options = {"target": "y", "weights": "w", "time": "day", "keep": ["a", "share"], "features": 2}
    options |= QUICK | {"reducer": "mrmr"}
    streamed = hybridsel.columns(source, output=tmp_path / "a", **options)
    whole = hybridsel.columns(source, output=tmp_path / "b", **options | {"sample_rows": None})
    assert streamed.verdict.rows_searched < streamed.verdict.rows_kept == whole.verdict.rows
    for name in "data.csv", "rows.csv":
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()
    pd.testing.assert_frame_equal(streamed.data, whole.data)
    if suffix == "parquet":
        assert pq.read_table(tmp_path / "a/data.parquet") == pq.read_table(
            tmp_path / "b/data.parquet"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": 0.5}, "asks for 6,000 of the table's 12,000 rows, but"),
        ({"rows": 12_001}, "the table has 12,000"),
        ({"project": True, "features": 2}, "A projection is written only"),
        ({"sample_rows": 5}, "sample_rows"),
    ],
)
def test_what_a_sample_cannot_give_gets_one_clear_error(tmp_path, options, message):
    table().to_parquet(source := tmp_path / "long.parquet")
    with pytest.raises(InputError, match=message):
        hybridsel.shrink(source, **RANDOM | options)


def test_a_test_file_is_read_whole_and_judges_the_file(tmp_path):
    (frame := table(cut=2.2))[3000:].to_parquet(source := tmp_path / "long.parquet")
    verdict = hybridsel.shrink(source, test=frame[:3000], rows=500, **RANDOM).verdict
    assert (verdict.rows, verdict.test_rows, verdict.rows_kept) == (9000, 3000, 500)


def test_a_parquet_source_of_any_size_keeps_its_types(tmp_path):
    frame = table()[:600].astype({"a": "float32", "y": "category"})
    frame["b"] = (frame["b"] * 3).round().astype("Int8")
    frame["c"] = [Decimal(f"{value:.2f}") for value in frame["c"]]
    frame.insert(0, "wait", pd.to_timedelta(frame.index % 9, "s"))
    frame.to_parquet(source := tmp_path / "short.parquet")
    shrunk = hybridsel.shrink(source, rows=100, output=tmp_path / "out", **RANDOM)
    written = tmp_path / "out/data.parquet"
    assert pq.read_schema(written) == pq.read_schema(source)
    expected = frame.iloc[shrunk.rows].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_parquet(written), expected)
    assert shrunk.verdict.rows_searched == 600
    assert shrunk.verdict.unread_rows is None
