"""The sample of a table that is too long to hold."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from hybridsel._core.parameters import count_of
from hybridsel.data import limits
from hybridsel.data.large import sample as sample_module
from hybridsel.data.large.sample import Sampling
from hybridsel.data.sources import load_or_sample
from hybridsel.errors import InputError

ROWS = 20_000


def table(rare_share=0.3):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(ROWS) < rare_share, "rare", "usual")
    return pd.DataFrame({"x": np.arange(ROWS) + 0.5, "z": rng.normal(size=ROWS), "y": labels})


@pytest.fixture(params=["csv", "csv.gz", "parquet", "folder"])
def saved(request, tmp_path):
    def save(frame):
        path = tmp_path / f"table.{request.param}"
        if request.param == "folder":
            for part in range(2):
                (path / f"part={part}").mkdir(parents=True)
                half = frame.iloc[part * len(frame) // 2 : (part + 1) * len(frame) // 2]
                half.to_parquet(path / f"part={part}/rows.parquet", index=False)
        else:
            (frame.to_parquet if request.param == "parquet" else frame.to_csv)(path, index=False)
        return path

    return save


def sampled(path, rows=2000, seed=0, **options):
    dataset, _, _, sample = load_or_sample(path, options, Sampling(rows, None, seed))
    return dataset, sample, sample.positions[dataset.source_rows]


@pytest.fixture
def parquet(tmp_path):
    def save(frame):
        frame.to_parquet(tmp_path / "table.parquet")
        return tmp_path / "table.parquet"

    return save


def test_every_format_gives_random_rows_with_their_true_positions(saved):
    frame = table()
    frame.loc[::10, "y"] = None
    dataset, sample, positions = sampled(saved(frame))
    assert 1850 < len(positions) < 2150
    assert frame["y"][positions].notna().all()
    assert np.mean(positions) == pytest.approx(ROWS / 2, rel=0.05)
    x = [column.name for column in dataset.columns].index("x")
    assert np.array_equal(dataset.X[:, x], positions + 0.5)
    assert sample.n_source_rows == 18_000
    assert sample.class_sizes.tolist() == frame["y"].value_counts().sort_index().tolist()
    assert dataset.weights is None


def test_a_rare_class_stays_in_and_weights_restore_its_odds(parquet):
    frame = table(rare_share=0.002).assign(w=2.0)
    dataset, _, _ = sampled(parquet(frame), target="y", weights="w")
    is_rare = dataset.y == dataset.classes.index("rare")
    assert is_rare.sum() == (frame["y"] == "rare").sum()
    share = np.average(is_rare, weights=dataset.weights)
    assert share == pytest.approx((frame["y"] == "rare").mean(), rel=0.06)
    assert (dataset.weights[~is_rare] == 2).all()


@pytest.mark.parametrize(("name", "options"), [("patient_id", {}), ("g", {"groups": "g"})])
def test_groups_stay_whole_also_with_a_rare_class(saved, name, options):
    frame = table(rare_share=0.002)
    frame.insert(0, name, np.random.default_rng(1).integers(4000, size=ROWS))
    dataset, _, positions = sampled(saved(frame), **options)
    ids = frame[name]
    assert np.array_equal(positions, np.flatnonzero(ids.isin(ids[positions])))
    is_rare = dataset.y == dataset.classes.index("rare")
    assert is_rare.sum() == (frame["y"] == "rare").sum()
    share = np.average(is_rare, weights=dataset.weights)
    assert share == pytest.approx((frame["y"] == "rare").mean(), rel=0.15)


def test_a_class_of_few_groups_is_never_missed(parquet):
    frame = table().assign(g=[f"site {row // 50}" for row in range(ROWS)])
    frame["y"] = np.where(frame.index < 150, "few", frame["y"])
    path = parquet(frame)
    for seed in range(3):
        dataset, _, _ = sampled(path, seed=seed, target="y", groups="g")
        assert (dataset.y == dataset.classes.index("few")).sum() == 150


def test_a_group_that_would_fill_the_sample_is_drawn_by_rows(parquet):
    frame = table().assign(g=np.maximum(np.arange(ROWS) // 10, 999))
    dataset, _, positions = sampled(parquet(frame), target="y", groups="g")
    sizes = frame["g"][positions].value_counts()
    assert 900 < sizes.pop(999) < 1100
    assert (sizes == 10).all()
    assert "The sample has only some rows of 1 large group." in dataset.notes


def test_the_tail_of_a_count_is_no_rare_class(parquet):
    frame = table().assign(y=np.random.default_rng(0).poisson(6, ROWS))
    dataset, _, _ = sampled(parquet(frame))
    assert dataset.task.name == "regression"
    assert dataset.weights is None


def test_gaps_in_a_numeric_target_and_a_row_of_totals_are_not_counted(tmp_path):
    frame = table().assign(y=lambda each: each["z"].mask(each.index % 4 == 0))
    (path := tmp_path / "table.csv").write_text(frame.to_csv(index=False) + "Total,1,2\n")
    _, sample, _ = sampled(path)
    assert np.array_equal(sample.all_positions(), np.flatnonzero(frame["y"].notna()))


def test_an_error_in_the_sample_names_the_line_of_the_source(tmp_path):
    frame = table(rare_share=0).astype({"z": object})
    frame.loc[15_000, ["z", "y"]] = "oops", "rare"
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    with pytest.raises(InputError, match="'oops' on line 15002"):
        sampled(path)


def test_a_default_sample_grows_to_twice_the_rows_that_are_to_be_kept(parquet, monkeypatch):
    monkeypatch.setattr(sample_module, "_default_rows", lambda _: 1000)
    path = parquet(table())

    def rows_read(budget):
        kept = budget and partial(count_of, budget)
        return len(load_or_sample(path, {}, Sampling(None, kept, 0)).dataset.y)

    assert rows_read(None) == rows_read(100) == rows_read(1.0) == pytest.approx(1000, rel=0.1)
    assert rows_read(0.1) == rows_read(2000) == pytest.approx(4000, rel=0.1)
    assert rows_read(0.5) == ROWS
    monkeypatch.setattr(limits, "MAX_ROWS", 10_000)
    with pytest.raises(InputError, match="6,000 of the table's 20,000 rows, but at most 5,000"):
        rows_read(0.3)


def test_a_short_table_is_read_whole_and_a_data_frame_is_not_sampled(parquet):
    assert load_or_sample(parquet(table()), {}, Sampling(ROWS, None, 0)).sample is None
    with pytest.raises(InputError, match="drop --sample-rows"):
        sampled(table())


def test_groups_with_very_long_ids_stay_whole(parquet):
    frame = table().assign(g=2**60 + np.arange(ROWS) // 10)
    _, _, positions = sampled(parquet(frame), target="y", groups="g")
    assert (frame["g"][positions].value_counts() == 10).all()


def test_a_parquet_file_that_is_read_in_blocks_keeps_its_values(parquet):
    # PyArrow 17 misreads this file about one time in ten.
    values = np.random.default_rng(0).normal(size=(12_000, 3)).round(4)
    path = parquet(pd.DataFrame(values, columns=["a", "b", "c"]).assign(y=values[:, 0] > 0))
    for _ in range(40):
        dataset, _, positions = sampled(path)
        assert np.allclose(dataset.X, values[positions])
