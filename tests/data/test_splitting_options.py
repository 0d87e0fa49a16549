"""Groups, folds, time, weights, kept columns and a test file."""

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel import InputError, load_dataset
from hybridsel.data.sources import expand_source
from tests.data.samples import as_arff, as_csv, export, names, patients

FRAME = patients()
ROWS = np.arange(len(FRAME))
DAYS = pd.date_range("2024-01-01", periods=len(FRAME))
LONG = patients(600)
PATIENTS = np.arange(600) // 10


def with_first(frame, **columns):
    return pd.DataFrame(columns).join(frame)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient_id", PATIENTS * 7),
        ("PatientID", [f"P{number}" for number in PATIENTS]),
        ("customer", [f"C{n}" if n % 9 == 0 else str(n) for n in PATIENTS]),
        ("device_id", PATIENTS),
        ("account_id", pd.Categorical(PATIENTS)),
        ("user_id", PATIENTS + 202401010000000000),
        ("subject", PATIENTS % 6),
        ("Name", [f"Ann {number}" for number in PATIENTS]),
        ("MRN", PATIENTS * 7),
        ("USUBJID", [f"01-{number}" for number in PATIENTS]),
        ("account_number", PATIENTS * 7),
        ("who", [f"P{row // 2}" for row in range(600)]),
    ],
)
def test_an_id_that_repeats_becomes_the_groups(name, ids):
    frame = with_first(LONG, **{name: ids})
    data = load_dataset(frame)
    assert data.groups_column == name
    assert name not in names(data)
    assert "`groups`" in data.notes[-1]
    np.testing.assert_array_equal(pd.factorize(data.groups)[0], pd.factorize(frame[name])[0])
    for off in ("none", False):
        plain = load_dataset(frame, groups=off)
        assert plain.groups is None
        assert name not in names(plain)
    feature = load_dataset(frame, categorical=name)
    assert feature.groups is None
    assert name in names(feature)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("product_id", PATIENTS % 12),
        ("admission_type_id", PATIENTS),
        ("disposition_id", np.where(PATIENTS % 2, PATIENTS, 0)),
        ("subject", np.array(list("ABCDEF"))[PATIENTS % 6]),
    ],
)
def test_codes_that_are_named_like_ids_stay_features_with_a_note(name, codes):
    data = load_dataset(with_first(LONG, **{name: codes}))
    assert data.groups is None
    assert names(data)[0] == name
    assert "`groups`" in data.notes[0]


def test_an_id_is_a_group_in_an_arff_file_too(save):
    data = load_dataset(save(as_arff(with_first(LONG, station_id=PATIENTS))))
    assert data.groups_column == "station_id"


def test_an_id_that_is_dropped_or_an_index_still_keeps_its_rows_together(tmp_path):
    frame = with_first(LONG, patient_id=PATIENTS)
    (indexed := frame.set_index("patient_id")).to_parquet(tmp_path / "t.parquet")
    digest = load_dataset(frame).digest
    assert load_dataset(frame, drop="patient_id").digest == digest
    assert load_dataset(indexed).digest == load_dataset(tmp_path / "t.parquet").digest == digest
    assert load_dataset(frame, drop="patient_id", groups="none").groups is None
    export(frame, ROWS, ["dose"], tmp_path / "out.csv", drop="patient_id")
    assert (tmp_path / "out.csv").read_text().startswith("dose,outcome\n")


def test_an_id_under_any_name_is_pointed_out_if_it_tells_the_class():
    frame = with_first(LONG, animal=[f"m{number}" for number in PATIENTS])
    assert load_dataset(frame).notes == ()
    (note,) = load_dataset(frame.assign(outcome=PATIENTS % 2)).notes
    assert "60 values of 'animal' occurs with only one class" in note


def test_copies_stay_together_beside_groups_that_were_found():
    frame = with_first(pd.concat([LONG, LONG], ignore_index=True), id=np.maximum(range(1200), 1))
    groups = load_dataset(frame).groups
    assert (groups[:600] == groups[600:]).all()
    assert groups.max() == 598


def test_near_copies_of_patients_score_at_chance():
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(150), 10)
    X = rng.normal(size=(150, 8))[ids] + rng.normal(0, 0.01, (1500, 8))
    frame = pd.DataFrame(X).assign(patient_id=ids, y=rng.integers(2, size=150)[ids])
    results = hybridsel.run({"dataset": frame, "network": "tree", "controls": False})
    assert results.summary["accuracy"].item() < 62


def test_weights():
    weights = ROWS % 3 / 2
    named = load_dataset(FRAME.assign(w=weights), weights="w")
    default = load_dataset(frame := FRAME.assign(sample_weight=weights))
    assert named.digest == default.digest != load_dataset(FRAME).digest
    assert (default.target, default.weights_column) == ("outcome", "sample_weight")
    assert default.weights.tolist() == weights.tolist()
    assert names(default) == list(FRAME)[:-1]
    assert load_dataset(frame, drop="sample_weight").weights is None
    assert "sample_weight" in names(load_dataset(frame, target="outcome", weights="none"))


@pytest.mark.parametrize("times", [DAYS, DAYS.strftime("%d.%m.%Y"), ROWS + 19_723])
def test_time(times):
    data = load_dataset(FRAME.assign(at=times), time="at")
    assert data.time.tolist() == (ROWS + 19_723).tolist() == data.X[:, -1].tolist()
    dropped = load_dataset(FRAME.assign(at=times), time="at", drop="at")
    assert dropped.time.tolist() == data.time.tolist()
    assert "at" not in names(dropped)


def test_folds():
    data = load_dataset(FRAME.assign(site=["s10", "s9"] * 20), folds="site")
    assert [(s.fold, s.test[0], s.train[0]) for s in data.splits] == [(0, 1, 0), (1, 0, 1)]
    assert data.split_source == "folds column"
    assert "site" not in names(data)
    assert data.digest != load_dataset(FRAME.assign(site=ROWS // 20), folds="site").digest


def test_kept_columns():
    data = load_dataset(with_first(FRAME, id=ROWS, gone=ROWS), keep=["city", "id"])
    assert [names(data)[position] for position in data.keep] == ["id", "city"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([1, -1], {"weights": "v"}, "'-1' on line 3, but every row needs a weight"),
        ([1, ""], {"weights": "v"}, "no value on line 3"),
        ([0, 0], {"weights": "v"}, "Every weight"),
        ([1, ""], {"time": "v"}, "line 3, but `time` needs a time"),
        (["May", "June"], {"time": "v"}, "needs numbers, or dates"),
        (["01/02/2024", "03/02/2024"], {"time": "v"}, "day or the month"),
        ([1, ""], {"folds": "v"}, "line 3, but `folds` needs"),
        ([1, 1], {"folds": "v"}, "it has 1"),
        ([1, 2], {"folds": "v", "time": "age"}, "Give only one"),
        ([1, 2], {"keep": "v", "drop": "v"}, "under both"),
        ([1, 2], {"weights": "v", "target": "v"}, "cannot also be"),
        (["", ""], {"keep": "v"}, "under `keep`, but has no values"),
        ([1, 2], {"test": 5}, "a file or a data frame"),
    ],
)
def test_unusable_columns(cells, options, message, save):
    with pytest.raises(InputError, match=message):
        load_dataset(save(as_csv(FRAME.assign(v=cells * 20))), **options)


def test_a_test_file_is_read_as_the_training_file_was(save):
    train = FRAME[:30].assign(sample_weight=2)
    test = FRAME[30:].assign(city=["Oslo", "KÖLN"] * 5, outcome=[None, *FRAME["outcome"][31:]])
    path = save(as_csv(test.iloc[:, ::-1], sep=";", decimal=","), "test.csv")
    data, alone = load_dataset(train, test=path), load_dataset(train)
    assert data.columns == alone.columns
    assert data.digest == load_dataset(train, test=test).digest
    np.testing.assert_array_equal(data.X[30:, :3], FRAME.iloc[31:, :3])
    assert data.X[30:32, 3].tolist() == [0, -1]
    assert (data.y[30:] == FRAME["outcome"][31:] - 1).all()
    assert data.source_rows.tolist() == [*range(30)] + [-1] * 9
    assert data.weights.tolist() == [2] * 30 + [1] * 9
    (split,) = data.splits
    assert (split.train.tolist(), split.test.tolist()) == ([*range(30)], [*range(30, 39)])
    assert "no target" in data.notes[0]
    assert "'Oslo'" in data.notes[1]


def test_groups_and_times_reach_across_the_two_files():
    frame = FRAME.assign(site=ROWS // 4, at=DAYS)
    data = load_dataset(frame[:30], test=frame[30:], groups="site", time="at")
    assert data.groups.tolist() == (ROWS // 4).tolist()
    assert (np.diff(data.time) == 1).all()
    assert "2 test rows whose 'site'" in data.notes[0]
    with pytest.raises(InputError, match="later than every training row"):
        load_dataset(frame[10:], test=frame[:10], groups="site", time="at")


def test_unusable_test_files(save):
    path = save(as_csv(FRAME))
    for test, message in [
        (path, "training file itself"),
        ("absent.csv", "absent.csv: There is no such file"),
        (FRAME.drop(columns="outcome"), "column 'outcome'"),
        (FRAME.assign(outcome=9), "'9' on row 1, which is not among the training file's classes"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(path, test=test)


def test_patterns(save, tmp_path):
    paths = [str(save("", name)) for name in ("a.dat", "b.dat", "c[1].csv", ".hidden.dat")]
    assert expand_source(str(tmp_path / "*.dat")) == paths[:2]
    for source in (paths[2], "wine", "openml:37"):
        assert expand_source(source) == [source]
    with pytest.raises(InputError, match="No file matches"):
        expand_source("*.arff")


def test_exported_rows_keep_their_groups_times_and_weights(save, tmp_path):
    frame = FRAME.assign(site=ROWS // 4, at=DAYS.strftime("%d/%m/%Y"), w=ROWS / 8)
    source, out = save(as_csv(frame, sep=";", decimal=",")), tmp_path / "out.csv"
    options = {"groups": "site", "time": "at", "weights": "w", "drop": "at"}
    data = load_dataset(source, **options)
    export(source, ROWS[:12], ["dose"], out, **options)
    back = load_dataset(out, **options)
    assert out.read_text().startswith("dose,outcome,site,at,w\n")
    for field in ("groups", "time", "weights", "y"):
        np.testing.assert_array_equal(getattr(back, field), getattr(data, field)[:12])


def test_soft_labels_read_back_as_weighted_lines(tmp_path):
    frame = with_first(FRAME, visits=np.random.default_rng(0).permutation(40) + 5)
    data, out = load_dataset(frame), tmp_path / "out.csv"
    rows, labels = np.repeat(ROWS, 3), np.tile([0, 1, 2], 40)
    weights = np.random.default_rng(0).dirichlet([0.05] * 3, 40).ravel()
    export(frame, rows, names(data), out, labels=labels, row_weights=weights)
    back = load_dataset(out)
    assert (back.columns, back.classes, back.notes) == (data.columns, data.classes, ())
    np.testing.assert_array_equal(back.X, data.X[rows])
    assert back.y.tolist() == labels.tolist()
    assert back.weights.tolist() == weights.tolist()
