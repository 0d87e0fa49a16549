"""What each column is taken for."""

import numpy as np
import pandas as pd
import pytest

from hybridsel import InputError, load_dataset
from hybridsel.data.describe import describe
from tests.data.samples import as_csv, names, patients

FRAME = patients()
ROWS = np.arange(len(FRAME))
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


@pytest.fixture
def load(save):
    """Return a function that loads the sample with a first column added, or one replaced."""

    def read(name, cells, sep=",", **options):
        frame = FRAME.copy()
        if name not in frame:
            frame.insert(0, name, 0)
        frame[name] = [cells[row % len(cells)] for row in ROWS]
        return load_dataset(save(as_csv(frame, sep=sep)), **options)

    return read


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", ROWS + 1, "row numbers"),
        ("n", SHUFFLED, "row numbers"),
        ("No.", ROWS * 3, "an id"),
        ("PatientID", SHUFFLED * 7, "an id"),
        ("", ROWS * 3, "an id"),
        ("remark", [f"Seen by doctor {row}" for row in ROWS], "free text"),
        ("seen", ["03/01/2024", "1/2/2024"], "day or month"),
        ("unused", [""], "no values"),
        ("unused", ["", "NA"], "no values"),
    ],
)
def test_left_out_with_a_note(name, cells, reason, load):
    data = load(name, cells)
    assert names(data) == list(FRAME)[:-1]
    assert len(data.notes) == 1
    assert reason in data.notes[0]
    assert name in data.notes[0]


@pytest.mark.parametrize("name", ["platelets", "acid", "paid"])
def test_distinct_whole_numbers_are_kept(name, load):
    np.testing.assert_array_equal(load(name, SHUFFLED * 7).X[:, 0], SHUFFLED * 7)


def test_a_measurement_named_like_a_row_number_is_kept(load):
    assert names(load("NO", SHUFFLED[:30] * 7))[0] == "NO"


def test_options_overrule(load):
    assert load("year", ROWS + 1980, numeric=["year"]).X[0, 0] == 1980
    data = load("zip", ["007", "10", "9"], categorical=["zip"], drop=["dose"])
    assert data.columns[0].levels == ("007", "9", "10")
    assert "dose" not in names(data)


@pytest.mark.parametrize(
    "cells", [[1, 2, 3] * 3 + ["oops"] + [1] * 30, [*(ROWS[:9] + 0.5), "oops"]]
)
def test_a_stray_word_is_named_with_its_line(cells, load):
    with pytest.raises(InputError, match="Column 'x' has 'oops' on line 11"):
        load("x", cells)
    assert np.isnan(load("x", cells, missing="oops").X[9, 0])
    assert "oops" in load("x", cells, categorical="x").columns[0].levels


def test_codes_and_words_are_categories_with_a_note(load):
    data = load("children", ["more", 10, 2, 1])
    assert data.columns[0].levels == ("1", "2", "10", "more")
    assert "'more' on line 2" in data.notes[0]


def test_none_among_a_few_numbers_is_a_category(load):
    assert load("cars", ["None", 1, 2]).columns[0].levels == ("1", "2", "None")


def test_row_numbers_in_a_doubled_table():
    assert "n" not in names(load_dataset(FRAME.assign(n=ROWS).iloc[[*ROWS, *ROWS]], target=5))


def test_marks_for_missing_numbers(load):
    X = load("x", [1.5, "NA", "?", "n/a", "-999.0", 2], missing=[-999]).X
    np.testing.assert_array_equal(X[:6, 0], [1.5, *[np.nan] * 4, 2])


@pytest.mark.parametrize("value", ["inf", "-Infinity", "1e200", "1e999"])
def test_absurd_numbers(value, load):
    with pytest.raises(InputError, match=r"Column 'x' has .* on line 3"):
        load("x", [1e30, value])


def test_a_comma_that_could_be_either_mark(save):
    path = save("x;y\n" + "1,234;a\n2,500;b\n12;a\n" * 3)
    with pytest.raises(InputError, match=r"'1,234' on line 2.*`decimal`"):
        load_dataset(path)
    assert load_dataset(path, decimal=",").X[0, 0] == 1.234
    assert load_dataset(path, decimal=".").X[0, 0] == 1234


def test_a_point_that_could_be_either_mark(save):
    path = save("x;y\n" + "974;a\n1.170;b\n" * 3)
    with pytest.raises(InputError, match=r"'1.170' on line 3.*`decimal`"):
        load_dataset(path)
    assert [load_dataset(path, decimal=mark).X[1, 0] for mark in ",."] == [1170, 1.17]
    for fraction in (0.125, 1234.567):
        assert load_dataset(save("x;y\n" + f"{fraction};a\n1.170;b\n" * 3)).X[1, 0] == 1.17


def test_a_comma_among_decimal_points(load):
    for options in ({}, {"decimal": ","}):
        with pytest.raises(InputError, match="'5,125' on line 3"):
            load("x", [5.13, "5,125"], **options)
    assert load("x", [5.13, "5,125"], decimal=".").X[1, 0] == 5125
    assert load("x", [5.13, "5,125", "1,234.5"]).X[1, 0] == 5125


def test_a_missing_number_in_any_spelling_and_column(load, save):
    assert load("outcome", [0, 1, "-999.0"], missing=-999).classes == ("0", "1")
    assert load("x", [0, 1, "-999.0"], missing=-999, categorical="x").columns[0].levels == (
        "0",
        "1",
    )
    path = save("x;y\n" + "-99,90;a\n1,5;b\n2;b\n" * 3)
    for mark in ("-99,9", -99.9):
        np.testing.assert_array_equal(load_dataset(path, missing=mark).X[:2, 0], [np.nan, 1.5])


def test_a_column_of_ticks_and_blanks_is_not_constant(save):
    data = load_dataset(save("p,q,y\n" + "t,,a\n,t,b\n" * 5))
    np.testing.assert_array_equal(data.X[:2], [[0, np.nan], [np.nan, 0]])


def test_other_columns_settle_the_mark(save):
    assert load_dataset(save("x;z;y\n" + "1.234;0,5;a\n2.500;1;b\n" * 3)).X[0, 0] == 1234


@pytest.mark.parametrize(
    "classes",
    [
        ("Na", "None"),
        ("A", "a", "b"),
        ("AA", "Aa", "aa"),
        ("+", "-"),
        ("hId", "hid"),
        ("False", "True"),
        ("-1", "3", "20"),
        ("0.5", "1.25"),
        ("5-9", "10-14", "b2", "b10"),
    ],
)
def test_classes_are_as_written_and_in_natural_order(classes, load):
    for cells in (classes, classes[::-1]):
        data = load("outcome", cells)
        assert data.classes == classes
        assert data.notes == ()
        assert tuple(data.classes[code] for code in data.y[: len(cells)]) == cells


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["yes", "no", "yes", "no", "Yes", "NO"], ("no", "yes")),
        (["over.", "over.", "over", "under"], ("over", "under")),
        (["Y", "N", "Y", "N", "y", "n"], ("N", "Y")),
        (["ill", "ill", "\uff49\uff4c\uff4c", "well"], ("ill", "well")),
        (["1", "-1", "1", "+1"], ("-1", "1")),
        (["New York", "New York", "new  york", "Oslo"], ("New York", "Oslo")),
    ],
)
def test_spellings_of_one_label_are_one_class(cells, classes, load):
    data = load("outcome", cells)
    assert data.classes == classes
    assert data.notes[0].startswith("Merged spellings in column")


def test_a_rare_letter_in_another_case_is_pointed_out(load):
    data = load("outcome", ["A", "B"] * 19 + ["a", "B"])
    assert len(data.classes) == 3
    assert "'a' and the more common 'A'" in data.notes[0]


@pytest.mark.parametrize("mark", ["NA", "N/A", "null", "NULL", "nan", "#N/A", "\\N"])
def test_the_usual_marks_are_gaps_among_words_and_never_a_class(mark, load):
    assert load("outcome", ["ill", "well", mark]).classes == ("ill", "well")
    data = load("city", ["Oslo", mark, "Rome"])
    np.testing.assert_array_equal(data.X[:3, 3], [0, np.nan, 1])


def test_declared_levels_stay_as_they_are():
    regions = pd.Categorical(["NA", "EU", "Asia", "ASIA"] * 10)
    assert load_dataset(FRAME.assign(outcome=regions)).classes == ("ASIA", "Asia", "EU", "NA")


def test_diagnoses_are_categories_though_most_look_like_numbers():
    codes = [*np.arange(250, 350, 0.5), *(f"V{number}" for number in range(12))]
    frame = pd.concat([FRAME] * 20).assign(age=np.resize(np.array(codes, dtype=str), 800))
    assert len(load_dataset(frame).columns[0].levels) == len(codes)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01 06:00"],
        ["2024-01-31T00:00:00+01:00", "2024-02-01T06:00:00.000Z"],
        ["2024/1/31", "2024/2/1 6:00"],
        ["31/01/2024", "1/2/2024 06:00:00"],
        ["1/31/24", "2/1/24 6:00 AM"],
        ["31.01.2024", "01.02.2024 06:00"],
        ["31-Jan-2024", "February 1, 2024 6:00"],
    ],
)
def test_dates_are_days_since_1970(cells, load):
    data = load("seen", [*cells, "", "NA"])
    assert data.columns[0].is_date
    assert "1 date column: seen" in describe(data)
    np.testing.assert_array_equal(data.X[:4, 0], [19_753, 19_754.25, np.nan, np.nan])


def test_thousands_of_levels_are_kept():
    frame = pd.concat([FRAME] * 200).assign(city=[f"c{row % 1999}" for row in range(8000)])
    frame["outcome"] = np.random.default_rng(0).permutation(frame["outcome"])
    data = load_dataset(frame)
    assert len(data.columns[3].levels) == 1999
    assert data.groups is None
    assert data.notes == ()


def test_a_declared_level_for_nearly_every_row_is_kept():
    frame = FRAME.assign(city=pd.Categorical([f"c{row % 39}" for row in ROWS]))
    assert len(load_dataset(frame).columns[3].levels) == 39


def test_codes_in_the_shape_of_dates_are_categories(load):
    assert len(load("part", ["12-34-5678", "45-67-1234", "01-02-2003"]).columns[0].levels) == 3


def test_the_last_day_of_all_is_a_date(load):
    assert load("until", ["2024-01-31", "9999-12-31"]).X[1, 0] == 2_932_896


@pytest.mark.parametrize("stray", ["soon", "30/02/2024", "01/31/2024"])
def test_a_stray_among_dates_is_named_with_its_line(stray, load):
    with pytest.raises(InputError, match=f"'{stray}' on line 4, among dates"):
        load("seen", ["31/01/2024", "01/02/2024", stray])


def test_rows_with_no_target(load):
    data = load("outcome", [0, "", 1, "?", "NA"])
    assert data.source_rows[:4].tolist() == [0, 2, 5, 7]
    assert data.classes == ("0", "1")
    np.testing.assert_array_equal(data.X[:, 0], FRAME["age"][data.source_rows])
    assert data.notes == (
        "Left out 24 rows with no target, the first on line 3. "
        "These values were read as missing: '?', 'NA'.",
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([0.5, 1.5, 2.5], "could be classes or quantities. Set `task`"),
        ([*ROWS[:39] / 7, "unknown"], "'unknown' on line 41, among numbers"),
        ([f"name {row}" for row in ROWS], "40 different values"),
        (["same"], "only one class"),
        ([""], "no values"),
        (["a", "b", "a"] + [""] * 37, "too few rows"),
    ],
)
def test_unusable_targets(cells, message, load):
    with pytest.raises(InputError, match=message):
        load("outcome", cells)


def test_no_usable_column(save):
    with pytest.raises(InputError, match=r"No usable column.*'n': row numbers"):
        load_dataset(save(as_csv(FRAME.assign(n=ROWS)[["n", "outcome"]])))
    with pytest.raises(InputError, match="constant"):
        load_dataset(save(as_csv(FRAME.assign(n=1)[["n", "outcome"]])))


def test_groups(save):
    sites = ["s10", "s9", "s9", "s10"] * 9 + ["s9", "s9", "", ""]
    data = load_dataset(save(as_csv(FRAME.assign(site=sites))), groups="site")
    assert data.target == "outcome"
    assert "site" not in names(data)
    assert data.groups.tolist() == [1, 0, 0, 1] * 9 + [0, 0, 2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "outcom"}, "Did you mean 'outcome'"),
        ({"drop": ["age", "9"]}, "no column '9' for `drop`"),
        ({"target": "city", "groups": "city"}, "cannot also be"),
        ({"categorical": "age", "numeric": "age"}, "both"),
        ({"targt": "city"}, "Did you mean 'target'"),
        ({"decimal": ";"}, "`decimal`"),
    ],
)
def test_wrong_options(options, message, save):
    with pytest.raises(InputError, match=message):
        load_dataset(save(as_csv(FRAME)), **options)


def test_description(save):
    text = "id,x,colour,y\n1,0.5,red,a\n2,?,red,a\n3,2,blue,b\n4,1,,b\n5,7,blue,b\n"
    assert describe(load_dataset(save(text))).splitlines() == [
        "table: 5 rows, 2 input columns, 2 missing cells",
        "  target 'y', classification, 2 classes: a (2), b (3)",
        "  1 numeric: x",
        "  1 categorical (levels): colour (2)",
        "  Left out 'id': row numbers; to keep such a column, list it under `numeric` (--numeric).",
    ]
