"""Several ids, and ids beside copies: nothing that repeats may lie on both sides of a split."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel import load_dataset

FILES = Path(__file__).parent / "files"
ROWS = np.arange(600)


def noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    return (
        pd.DataFrame(rng.normal(size=(rows, 4)))
        .add_prefix("x")
        .assign(y=rng.integers(2, size=rows))
    )


def with_ids(frame, **ids):
    return pd.DataFrame(ids).join(frame.reset_index(drop=True))


def stay_together(data, values):
    return (pd.Series(data.groups).groupby(np.asarray(values)).nunique() == 1).all()


def memorised_auc(frame):
    """The held-out AUC of a tree, which recalls any row that it has seen."""
    evaluation = {"folds": 3, "repeats": 1}
    config = {"dataset": frame, "network": "tree", "controls": False, "evaluation": evaluation}
    return hybridsel.run(config, jobs=1).summary["auc"].item()


@pytest.mark.parametrize(
    ("name", "column"), [("nested_ids.csv", "patient_id"), ("long_ids.csv", "user_id")]
)
def test_the_groups_of_a_file_are_those_of_its_outer_id(name, column):
    data = load_dataset(FILES / name)
    ids = pd.read_csv(FILES / name, dtype=str)[column]
    assert data.groups_column == column
    assert stay_together(data, ids)
    assert data.groups.max() + 1 == ids.nunique()


def test_a_rising_number_without_a_name_is_pointed_out():
    assert any("'column1'" in note for note in load_dataset(FILES / "id_no_header.csv").notes)


def test_the_outermost_of_three_ids_gives_the_groups():
    frame = with_ids(noise(600), visit_id=ROWS // 2, patient=ROWS // 10, ward_id=ROWS // 20)
    data = load_dataset(frame)
    assert data.groups_column == "ward_id"
    assert data.groups.tolist() == (ROWS // 20).tolist()
    assert [column.name for column in data.columns] == ["x0", "x1", "x2", "x3"]


def test_an_inner_id_stays_together_where_the_outer_one_is_wrong_or_missing():
    patients = (ROWS // 10).astype(float)
    patients[0], patients[20:30] = 7, np.nan
    frame = with_ids(noise(600), visit_id=ROWS // 5, patient_id=patients)
    data = load_dataset(frame)
    assert data.groups_column == "patient_id"
    assert stay_together(data, frame["visit_id"])
    assert stay_together(data, frame["patient_id"])


def test_of_ids_that_cross_a_person_stays_together_and_the_other_is_named():
    frame = with_ids(noise(600), device_id=ROWS % 101, patient_id=ROWS // 10)
    data = load_dataset(frame)
    assert data.groups.tolist() == (ROWS // 10).tolist()
    assert any("'device_id' cuts across the groups of 'patient_id'" in note for note in data.notes)


def test_a_person_stays_together_within_an_outer_id_though_a_third_id_crosses_both():
    customers = ROWS // 10
    ids = {"customer_id": customers, "branch_id": customers % 22, "product_id": ROWS % 101}
    data = load_dataset(with_ids(noise(600), **ids))
    assert data.groups_column == "branch_id"
    assert stay_together(data, customers)
    assert any("'product_id' cuts across the groups of" in note for note in data.notes)


def test_an_outer_id_that_spans_the_time_leaves_the_groups_to_the_inner_one():
    orders = ROWS // 3
    frame = with_ids(noise(600), order_id=orders, store_id=orders % 25, day=orders // 4)
    data = load_dataset(frame, time="day")
    assert data.groups.tolist() == orders.tolist()
    assert any("'store_id' recurs over time" in note for note in data.notes)
    config = {"dataset": {"source": frame, "time": "day"}, "network": "tree", "controls": False}
    assert 40 < hybridsel.run(config, jobs=1).summary["auc"].item() < 60


def test_an_outer_id_that_follows_the_time_gives_the_groups():
    frame = with_ids(noise(600), order_id=ROWS // 3, batch_id=ROWS // 24, day=ROWS // 12)
    assert load_dataset(frame, time="day").groups_column == "batch_id"


def test_a_person_who_spans_the_time_is_not_split_unasked():
    frame = with_ids(noise(600), visit_id=ROWS // 3, patient_id=ROWS // 3 % 25, day=ROWS // 12)
    with pytest.raises(hybridsel.InputError, match="Name a finer id as `groups`"):
        hybridsel.run({"dataset": {"source": frame, "time": "day"}, "network": "tree"}, jobs=1)


def test_many_copies_get_a_note_and_groups_none_splits_them(caplog):
    frame = noise(200).iloc[np.arange(2000) % 200]
    assert memorised_auc(frame) < 60
    assert "1,800 of the 2,000 rows are copies of another" in caplog.text
    assert memorised_auc({"source": frame, "groups": "none"}) > 99
    note = load_dataset(frame, groups=False).notes[-1]
    assert "identical rows can be split" in note


def test_copies_stay_together_beside_an_unrelated_id():
    rng = np.random.default_rng(0)
    copies = rng.integers(500, size=1500)
    frame = with_ids(noise(500).iloc[copies], user_id=rng.integers(100, 400, 1500))
    found, named = load_dataset(frame), load_dataset(frame, groups="user_id")
    assert stay_together(found, copies)
    assert any("separated from their 'user_id'" in note for note in found.notes)
    assert stay_together(named, frame["user_id"])
    assert any("copies can be split" in note for note in named.notes)


def test_named_groups_that_share_a_copy_are_joined():
    frame = with_ids(noise(599).iloc[ROWS % 599], site=ROWS // 10)
    groups = load_dataset(frame, groups="site").groups
    assert groups[0] == groups[-1]
    assert groups.max() + 1 == 59


def coin_flip_table(seed):
    """Random labels. The seed's bits choose the ids, copies, over-sampling and the columns."""
    has_ids, is_copied, is_oversampled, is_binary, has_crossing_id = (
        seed >> bit & 1 for bit in range(5)
    )
    rng = np.random.default_rng(seed)
    people = 600
    person = np.repeat(np.arange(people), 4 if has_ids else 1)
    if is_binary:
        X = rng.integers(2, size=(people, 12))[person] ^ (rng.random((len(person), 12)) < 0.02)
    else:
        X = rng.normal(size=(people, 6))[person] + rng.normal(0, 0.01, (len(person), 6))
    frame = pd.DataFrame(X).add_prefix("x")
    if has_ids:
        frame = frame.assign(visit_id=np.arange(len(person)) // 2, patient_id=person)
    frame["y"] = (rng.random(people) < 0.25)[person]
    if has_crossing_id:
        frame["device_id"] = rng.integers(100, 200, len(person))
        if has_ids:
            frame["clinic_id"] = person % 60
    if is_copied:
        frame = frame.sample(rng.choice([3, 25]) * people, replace=True, random_state=seed)
    if is_oversampled:
        rare = frame[frame["y"]]
        frame = pd.concat([frame, rare.sample(2 * len(rare), replace=True, random_state=seed)])
    return frame[[*frame.columns.drop("y"), "y"]].reset_index(drop=True)


@pytest.mark.parametrize("seed", range(32))
def test_any_mix_of_nested_ids_copies_and_oversampling_scores_at_chance(seed):
    assert 40 < memorised_auc(coin_flip_table(seed)) < 60
