"""What `shrink` writes reads back as the rows that it kept."""

import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel import load_dataset
from tests.data.samples import as_arff, as_csv, patients

FRAME = patients(200)
QUICK = {"rows": 40, "selector": "random", "network": "tree", "output": "out"}


def assert_reads_back(data, rows, **options):
    def labels(table, chosen):
        return np.array(table.classes)[table.y[chosen]].tolist()

    back = load_dataset("out/data.csv", **options)
    assert back.target == data.target
    assert labels(back, slice(None)) == labels(data, rows)
    assert [column.name for column in back.columns] == [column.name for column in data.columns]
    for old, new, X, X_back in zip(data.columns, back.columns, data.X.T, back.X.T, strict=True):
        assert list(map(new.term, X_back)) == list(map(old.term, X[rows]))
        if old.levels is None:
            np.testing.assert_array_equal(X_back, X[rows])


def test_a_line_end_inside_a_cell():
    frame = FRAME.assign(city=["a\rb", "c\nd"] * 100)
    assert_reads_back(load_dataset(frame), hybridsel.shrink(frame, **QUICK).rows)


def test_some_of_the_numbers_that_pandas_gives_for_names():
    frame = FRAME.drop(columns="city").set_axis([2, 5, 7, 30], axis=1)
    assert_reads_back(load_dataset(frame), hybridsel.shrink(frame, **QUICK).rows)


def test_a_declared_target_goes_last(save):
    text = as_arff(FRAME[["outcome", "city", "dose", "age"]])
    source = save(text.replace("@DATA", "@outputs outcome\n@DATA"))
    assert_reads_back(load_dataset(source), hybridsel.shrink(source, **QUICK).rows)


def test_categories_that_csv_cannot_declare_are_named(caplog):
    frame = FRAME.assign(age=pd.Categorical(FRAME["age"] % 3))
    frame["income"] = [f"shop{row % 50}" for row in range(200)]
    rows = hybridsel.shrink(frame, **QUICK).rows
    assert "list under `categorical`: 'age', 'income'." in caplog.text
    assert_reads_back(load_dataset(frame), rows, categorical=["age", "income"])


def test_a_declared_level_that_csv_takes_for_a_gap_is_named(caplog):
    hybridsel.shrink(FRAME.assign(outcome=pd.Categorical(["NA", "Asia"] * 100)), **QUICK)
    assert "'NA' in column 'outcome' reads as a missing value" in caplog.text


def test_the_frame_keeps_codes_that_look_like_numbers(save):
    frame = FRAME.assign(
        city=np.resize(["007", "010", "123"], 200),
        outcome=["01", "02"] * 100,
        age=FRAME["age"] % 3,
        dose=np.resize(["13:30", "09:00", "N/A"], 200),
    )
    result = hybridsel.shrink(save(as_csv(frame)), **QUICK, categorical=["city", "age"])
    for name in ("city", "outcome", "age", "income"):
        assert result.data[name].tolist() == frame[name][result.rows].tolist()
    assert set(result.data["dose"].fillna(0)) == {48_600, 32_400, 0}


@pytest.mark.parametrize(
    "cells",
    [
        ["12%", "24.6%"],
        ["CHF 1'234.50", "CHF -"],
        ["13:30", "1:05 PM"],
        ["15-Sep-45"] + ["15-Sep-89"] * 199,
        ["31/01/2024 23:30 -0500", "01/02/2024 08:00 +0900"],
        ["Jun-2023", "Jul-2023"],
        ["NA", "EU", "AS"],
    ],
    ids=lambda cells: cells[0],
)
def test_written_values_read_back(cells, save):
    source = save(as_csv(FRAME.assign(age=np.resize(cells, 200))))
    assert_reads_back(load_dataset(source), hybridsel.shrink(source, **QUICK).rows)


def test_formulas_are_written_as_they_are_with_a_warning(caplog):
    frame = FRAME.assign(city=["=1+1", "Oslo"] * 100)
    assert_reads_back(load_dataset(frame), hybridsel.shrink(frame, **QUICK).rows)
    assert "A spreadsheet would run text in 'city' as a formula" in caplog.text


@pytest.mark.parametrize("change", ["reversed", "deleted"])
def test_a_source_that_changes_during_the_search(change, save):
    source = save(as_csv(FRAME))
    data = load_dataset(source)

    def disturb(*_):
        if change == "deleted":
            source.unlink(missing_ok=True)
        else:
            save(as_csv(FRAME[::-1]))

    result = hybridsel.shrink(source, **QUICK, progress=disturb)
    assert not source.exists() or load_dataset(source).digest != data.digest
    assert_reads_back(data, result.rows)
    assert result.data["age"].tolist() == FRAME["age"][result.rows].tolist()


def test_rows_and_lines_stay_in_step_when_time_is_in_another_order():
    frame = FRAME.assign(at=np.random.default_rng(0).permutation(200) + 0.5)
    result = hybridsel.shrink(frame, **QUICK, time="at")
    assert_reads_back(load_dataset(frame, time="at"), result.rows, time="at")


def test_a_table_whose_class_is_certain_gets_a_verdict():
    frame = FRAME.assign(outcome=FRAME["city"] == "Na")
    result = hybridsel.shrink(frame, features=1, reducer="pca", project=True, network="tree")
    assert "the log loss is no longer 0" in str(result.verdict)
