"""A value means one thing, however it is written and whichever format holds it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel import InputError, load_dataset
from hybridsel.data.sources import read_new_rows
from tests.data.samples import as_csv, export, names

FILES = Path(__file__).with_name("files")


def table(cells, **more):
    """Return a frame with each cell six times in column x, beside a number and a class."""
    frame = pd.DataFrame({"x": list(cells) * 6, **more})
    return frame.assign(z=frame.index % 4, y=np.resize(["a", "b"], len(frame)))


@pytest.fixture
def load(save):
    return lambda cells, **options: load_dataset(save(as_csv(table(cells))), **options)


@pytest.fixture
def read_new(save):
    def read(trained, cells, **options):
        path = save(as_csv(pd.DataFrame({"x": cells, "z": 1})), "new.csv")
        return read_new_rows(path, trained.columns, **options)[:, 0].tolist()

    return read


def days(*moments):
    return [pd.Timestamp(moment).timestamp() / 86_400 for moment in moments]


def test_a_workbook_and_its_csv_file_give_the_same_predictions():
    workbook, text = FILES / "percent.xlsx", FILES / "percent_saved_as.csv"
    np.testing.assert_allclose(load_dataset(text).X, load_dataset(workbook).X, rtol=1e-15)
    hybridsel.save(hybridsel.fit({"dataset": workbook, "network": "tree"}), "rates.model")
    model = hybridsel.load("rates.model")
    assert model.predict(text).tolist() == model.predict(workbook).tolist()
    assert set(model.predict(text)) == {"good", "bad"}


def test_typed_and_formatted_percentages_share_a_scale():
    X = load_dataset(FILES / "percent_some_typed.xlsx").X
    np.testing.assert_allclose(X[:5, 0], [0.245, 0.246, 0.164, 0.1, 0.035])


@pytest.mark.parametrize(
    ("cells", "named"),
    [(["12%", "15", "9%"], "'15' on line 3"), (["12", "15", "9%"], "'9%' on line 4")],
)
def test_a_percent_sign_on_only_some_numbers(cells, named, load):
    with pytest.raises(InputError, match=f"{named}, but only some"):
        load(cells)


@pytest.mark.parametrize(
    ("training", "new", "warns"),
    [
        (["12%", "30%"], "15", True),
        (["12", "30"], "15%", True),
        (["12%", "30%"], "0.15", False),
        (["0.12", "0.3"], "1%", False),
    ],
)
def test_new_percentages_on_another_scale(training, new, warns, load, read_new, caplog):
    read_new(load(training), [new])
    assert ("only one of the two has percent signs" in caplog.text) == warns


def test_a_level_matches_its_value_from_a_workbook(load, read_new):
    assert read_new(load(["5%", "10%"], categorical="x"), [0.1, 0.05]) == [1, 0]
    assert read_new(load(["09:00", "13:30"], categorical="x"), [48_600]) == [1]


@pytest.mark.parametrize(
    "values",
    [
        {"24.6%": 0.246, "(3.5%)": -0.035, "-1e1 %": -0.1, "%7": 0.07, "0": 0},
        {"24,6 %": 0.246, "0,7\N{NO-BREAK SPACE}%": 0.007},
        {"$16,837": 16_837, "$950": 950},
        {"£5,125": 5125, "£5.13": 5.13},
        {"$-": 0, "$ -": 0, "$(1,234.50)": -1234.5, "($7.00)": -7, "$ (7)": -7, "-$5": -5},
        {"$-5": -5, "$7.50-": -7.5, "US$ 3": 3, "\N{MINUS SIGN}$2": -2},
        {"- €": 0, "(1.234,50 €)": -1234.5, "(2,00) €": -2, "1.200,- €": 1200, "3,50 €-": -3.5},
        {"R$ 1.234,50": 1234.5, "-R$ 2,00": -2},
        {"₹5,29,550": 529_550, "₹1,00,00,000.50": 10_000_000.5, "₹1,234": 1234},
        {"CHF 1\N{RIGHT SINGLE QUOTATION MARK}234.50": 1234.5, "CHF 12.-": 12, "CHF -": 0},
        {"1 234,50 zł": 1234.5, "7 zł": 7},
        {"12.50 USD": 12.5, "USD3": 3},
        {"Rs. 1,200": 1200, "Rs. 90": 90},
        {"R 12.50": 12.5, "R 9": 9},
        {"₩12,000": 12_000, "₩500": 500},
        {"Rp 25.000": 25_000, "Rp 900": 900, "Rp 130.000": 130_000},
        {"25.000 ₫": 25_000, "7.000 ₫": 7000},
        {"2.370 €": 2370, "950 €": 950},
        {"25,000 €": 25_000, "950 €": 950},
        {"$3.499": 3.499, "$3.50": 3.5},
        {"12.345 €": 12.345, "12.5 €": 12.5},
        {"-0:01:30": -90, "-1 days +23:58:00": -120, "-2 days, 0:00:01": -172_799, "0:01": 60},
        {f"SEK {amount}": amount for amount in range(100, 1200, 100)},
        {"13:30": 48_600, "1:30:05 PM": 48_605, "12:10 am": 600, "36:00:00": 129_600},
    ],
    ids=lambda values: ascii(next(iter(values))),
)
def test_amounts_percentages_and_times(values, load, read_new):
    data = load(values)
    assert data.X[: len(values), 0].tolist() == list(values.values())
    for cell, value in values.items():
        assert read_new(data, [cell]) == [value]


@pytest.mark.parametrize(
    "cells",
    [
        ["RM101", "RM102", "RM210"],
        ["TOP 10", "TOP 50"],
        ["R10.9", "R05.1"],
        ["ICD 250.1", "ICD 428.0"],
        ["$", "$$", "$$$"],
        ["16:10", "16:9", "4:3"],
        ["Jan-04", "May-09", "Oct-14", "15-19"],
        ["2010-11", "2011-12", "2012-13"],
    ],
    ids=lambda cells: cells[0],
)
def test_codes_that_resemble_amounts_times_or_months_stay_categories(cells, load):
    assert set(load(cells).columns[0].levels) == set(cells)


def test_a_comma_in_an_amount_can_still_be_either_mark(load, save):
    with pytest.raises(InputError, match="decimal mark or a thousands"):
        load(["1,659 €", "1,709 €"])
    with pytest.raises(InputError, match="decimal mark or a thousands"):
        load_dataset(save("x;y\n" + "$1,659;a\n$1,709;b\n" * 3))
    assert load(["$1,659", "$1,709"], decimal=",").X[0, 0] == 1.659


def test_thousands_in_amounts_do_not_depend_on_the_other_columns(save):
    frame = table(["Rp 25.000", "Rp 900"], rate=0.5)
    for source in (frame, save(as_csv(frame))):
        data = load_dataset(source)
        assert data.X[:2, 0].tolist() == [25_000, 900]
        assert read_new_rows(source, data.columns)[:2, 0].tolist() == [25_000, 900]
    assert load_dataset(frame, decimal=".").X[0, 0] == 25


@pytest.mark.parametrize(
    ("cell", "value"),
    [("$3.499", 3.499), ("$25.000", 25), ("1.659 €", 1.659), ("KWD 12.500", 12.5)],
)
def test_a_point_in_an_amount_that_may_have_three_decimals(cell, value, load, save):
    cells = [cell, cell.replace(".", "1.")] if value > 10 else [cell]
    with pytest.raises(InputError, match="decimal mark or a thousands"):
        load(cells)
    assert load(cells, decimal=".").X[0, 0] == value
    assert load_dataset(save(as_csv(table(cells, rate=0.5)))).X[0, 0] == value


def test_mixed_currencies_are_pointed_out(load):
    assert "amounts in $, €, which are not converted" in load(["$5", "€7"]).notes[0]


@pytest.mark.parametrize(
    ("name", "row", "values"),
    [
        ("whole_dollars", 0, [68, 16_837]),
        ("accounting_zero", 2, [42, 0]),
        ("other_currencies", 0, [68, *[517_182.19] * 3]),
        ("lakh_commas", 0, [68, 517_182.19]),
        ("months", 0, [*days("2023-06-01", "2023-06-01", "2023-06-14"), -0.63]),
    ],
)
def test_ordinary_files(name, row, values):
    data = load_dataset(FILES / f"{name}.csv")
    assert data.X[row].tolist() == values
    assert not np.isnan(data.X).any()
    assert data.notes == ()


@pytest.mark.parametrize(
    "cell", ["2023-06", "2023/06", "06/2023", "Jun-2023", "June 2023", "2023 Jun", "Jun-23"]
)
def test_a_month_is_its_first_day(cell, load):
    data = load([cell, "2023-07"], time="x")
    assert data.X[:2, 0].tolist() == data.time[:2].tolist() == days("2023-06-01", "2023-07-01")


@pytest.mark.parametrize("cell", ["Jun-14-2023", "Jun-14-23", "14jun2023", "14/Jun/2023"])
def test_days_with_the_name_of_their_month(cell, load):
    assert load([cell]).X[:1, 0].tolist() == days("2023-06-14")


def test_the_time_of_day_is_as_written_and_the_order_is_by_instant():
    path = FILES / "local_hours.csv"
    stamps, data = pd.read_csv(path)["at"], load_dataset(path, time="at")
    np.testing.assert_array_equal(data.X[:, 0], days(*stamps.str[:19]))
    np.testing.assert_array_equal(data.time, days(*stamps))
    np.testing.assert_array_equal(read_new_rows(path, data.columns), data.X)


@pytest.mark.parametrize("cell", ["2024-01-31 23:30:00-0500", "31 Jan 2024 11:30 PM -05:00"])
def test_an_offset_in_any_form_leaves_the_clock_alone(cell, load):
    data = load([cell, "2024-01-01"], time="x")
    assert [data.X[0, 0], data.time[0]] == days("2024-01-31 23:30", "2024-02-01 04:30")


def test_zones_in_frames_and_parquet_files(save):
    clocks = pd.to_datetime(["2024-01-31 23:30", "2024-07-01 08:00"])
    frame = table(zoned := clocks.tz_localize("America/New_York"))
    for source in (frame, save(frame.to_parquet()), save(as_csv(frame), "text.csv")):
        data = load_dataset(source, time="x")
        assert data.X[:2, 0].tolist() == days(*clocks)
        assert data.time[:2].tolist() == days(*zoned)


def test_a_test_file_is_later_by_instant(load, save):
    test = save(as_csv(table(["2024-01-31 20:00-05:00"])), "test.csv")
    data = load(["2024-01-30 09:00+09:00", "2024-02-01 08:00+09:00"], time="x", test=test)
    assert [data.X[-1, 0], data.time[-1]] == days("2024-01-31 20:00", "2024-02-01 01:00")


def test_exported_times_keep_their_offsets(save):
    source = save(as_csv(table(["31/01/2024 23:30 -0500", "01/02/2024 08:00 +0900"])))
    export(source, np.arange(2), ["x"], Path("out.csv"), time="x")
    written = pd.read_csv("out.csv")["x"].tolist()
    assert written == ["2024-01-31 23:30:00-05:00", "2024-02-01 08:00:00+09:00"]


def test_births_with_two_digit_years_are_in_one_century():
    births = pd.to_datetime(load_dataset(FILES / "born_two_digits.csv").X[:, 0], unit="D")
    assert births.year[:4].tolist() == [1960, 1955, 1945, 1972]
    assert births.year.min() >= 1945
    assert births.year.max() < 2000


@pytest.mark.parametrize(
    "years",
    [
        (1998, 2003),
        (2023, 2024),
        (1930, 1960),
        (2025, 2055),
        (1970, 2020, 2024),
        range(1925, 2006, 5),
    ],
)
def test_two_digit_years_stay_together(years, load):
    X = load([f"15-Sep-{year % 100:02}" for year in years]).X
    assert X[: len(years), 0].tolist() == days(*(f"{year}-09-15" for year in years))


@pytest.mark.parametrize("training", [["15-Sep-45", "15-Sep-89"], ["1945-09-15", "1989-09-15"]])
def test_a_new_two_digit_year_lies_near_the_training_years(training, load, read_new):
    assert read_new(load(training), ["15-Sep-30"]) == days("1930-09-15")


@pytest.mark.parametrize(("order", "meant"), [("dmy", "2024-02-01"), ("mdy", "2024-01-02")])
def test_date_order_decides_in_training_time_test_files_and_new_rows(
    order, meant, load, read_new, save
):
    test = save(as_csv(table(["01/02/2024"])), "test.csv")
    data = load(["01/02/2023", "03/04/2023"], date_order=order, time="x", test=test)
    assert [data.X[0, 0]] == [data.time[0]] == days(meant.replace("2024", "2023"))
    assert [data.X[-1, 0]] == [data.time[-1]] == days(meant)
    assert read_new(data, ["01/02/2024"]) == days(meant)
    assert read_new(load(["2023-01-02"]), ["01/02/2024"], date_order=order) == days(meant)


def test_a_column_that_shows_its_order_overrules_date_order(load, save):
    test = save(as_csv(table(["01/02/2024"])), "test.csv")
    X = load(["01/02/2024", "31/01/2024"], date_order="mdy", test=test).X
    assert X[[0, -1], 0].tolist() == days("2024-02-01") * 2


def test_messages_on_ambiguous_dates_name_date_order(load, read_new):
    assert "`date_order`" in load(["01/02/2024"]).notes[0]
    with pytest.raises(InputError, match="`date_order`"):
        load(["01/02/2024"], time="x")
    with pytest.raises(InputError, match="`date_order`"):
        read_new(load(["2023-01-02"]), ["01/02/2024"])


def test_forms_of_one_number_are_different_codes(load, read_new):
    data = load(["250", "250.0", "250.00", "428.0"], categorical="x")
    assert data.columns[0].levels == ("250", "250.0", "250.00", "428")
    assert "'250', '250.0', '250.00'" in data.notes[0]
    assert read_new(data, ["250.00", "250", "428.0", "428"]) == [2, 0, 3, 3]


def test_forms_of_one_class_are_joined_with_a_note(load):
    data = load(["1", "1.0", "0"], target="x")
    assert data.classes == ("0", "1")
    assert "'1.0' to '1'" in data.notes[0]


@pytest.mark.parametrize("classes", [("AS", "EU", "NA"), ("APAC", "EMEA", "NA")])
def test_na_is_a_class_among_codes_of_its_kind(classes, load, save):
    test = save(as_csv(table(["NA"])), "test.csv")
    data = load(classes, target="x", test=test)
    assert data.classes == classes
    assert len(data.y) == 24
    assert "list it under `missing`" in data.notes[0]
    assert load(classes).columns[0].levels == classes
    assert len(load(classes, target="x", missing="NA").classes) == 2


@pytest.mark.parametrize(
    "cells", [["M", "F", "NA"], ["YES", "NO", "NA"], ["AA", "AG", "GG", "NA", "NA"]]
)
def test_na_is_a_gap_among_other_capitals(cells, load):
    assert "NA" not in load(cells, target="x").classes


def test_na_is_a_level_of_a_feature_of_country_codes(load):
    assert load(["BW", "NA", "ZA"]).columns[0].levels == ("BW", "NA", "ZA")


def test_a_default_target_that_ends_a_numbered_series_is_pointed_out():
    path = FILES / "class_first_named.arff"
    (note,) = load_dataset(path).notes
    assert "'F2', though it is one of a numbered series" in note
    assert "OVERALL_DIAGNOSIS" in note
    named = load_dataset(path, target="OVERALL_DIAGNOSIS")
    assert names(named) == ["F1", "F2"]
    assert named.notes == ()
