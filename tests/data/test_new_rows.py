"""Reading rows to predict, and writing rows back out."""

import numpy as np
import pytest

from hybridsel import InputError, load_dataset
from hybridsel.data.sources import read_new_rows
from tests.data.samples import as_arff, as_csv, export, names, patients

FRAME = patients()


@pytest.fixture
def trained(save):
    return load_dataset(save(as_csv(FRAME), "train.csv"))


def test_columns_are_matched_by_name(trained, save):
    new = FRAME.assign(extra="x", outcome="")[["extra", "city", "outcome", "income", "dose", "age"]]
    X = read_new_rows(save("A title\n" + as_csv(new, sep=";", decimal=",")), trained.columns)
    np.testing.assert_array_equal(X, trained.X)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("1,2,3,Oslo", [1, 2, 3, -1]),
        ("1,NA,?,", [1, *[np.nan] * 3]),
        ("1,,,7", [1, *[np.nan] * 2, -1]),
    ],
)
def test_one_new_row(row, expected, trained, save):
    X = read_new_rows(save(f"age,dose,income,city\n{row}\n"), trained.columns)
    np.testing.assert_array_equal(X, [expected])


def test_faults_in_new_rows(trained, save):
    with pytest.raises(InputError, match="needs the column 'dose'"):
        read_new_rows(save(as_csv(FRAME.drop(columns="dose"))), trained.columns)
    with pytest.raises(InputError, match="'old' on line 2"):
        read_new_rows(save("age,dose,income,city\nold,1,2,Köln\n"), trained.columns)


def test_new_rows_without_a_header(save):
    labelled = FRAME[["outcome", "age", "dose", "city"]]
    trained = load_dataset(save(as_csv(labelled, header=False)), target="column1")
    for frame in (labelled, labelled.iloc[:, 1:], labelled.iloc[:1, 1:], labelled.iloc[:2]):
        X = read_new_rows(save(as_csv(frame, header=False), "new.csv"), trained.columns)
        np.testing.assert_array_equal(X, trained.X[: len(frame)])
    unlabelled = save(as_csv(labelled.iloc[:, 1:], header=False))
    named = save("column3,column2\n1.5,7\n", "named.csv")
    for path, expected in ((unlabelled, trained.X[:, :1]), (named, [[7]])):
        X = read_new_rows(path, trained.columns[:1], trained.columns)
        np.testing.assert_array_equal(X, expected)


def test_a_first_row_of_words_is_not_lost(save):
    trained = load_dataset(save("a,p,yes\nb,q,no\n" * 5))
    X = read_new_rows(save("a,p\nb,q\n", "new.csv"), trained.columns)
    np.testing.assert_array_equal(X, [[0, 0], [1, 1]])


def test_exported_cells_are_the_original_ones(save, tmp_path):
    rows = '007;1.50;"a, b";yes\n\n8;2;c;\n9;?;NA;no\n'
    source = save("Title\nzip;Größe;tag;y\n" + rows * 3)
    export(source, np.array([1, 2]), ["y", "zip", "tag", "Größe"], tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert written == 'zip,Größe,tag,y\n9,?,NA,no\n007,1.50,"a, b",yes\n'


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (as_csv(FRAME, sep=";", decimal=",").encode("utf-16"), {}),
        (as_csv(FRAME.assign(income=FRAME["age"].mul(1001).map("{:,}".format))), {}),
        (as_csv(FRAME, header=False), {}),
        (as_csv(FRAME, na_rep="-999"), {"missing": "-999"}),
        (as_arff(FRAME), {}),
        (FRAME.to_parquet(), {}),
    ],
    ids=["european", "thousands", "headerless", "marks", "arff", "parquet"],
)
def test_exported_rows_read_back(content, options, save, tmp_path):
    source, rows = save(content), np.random.default_rng(0).permutation(len(FRAME))
    data = load_dataset(source, **options)
    export(source, rows, [data.target, *names(data)[1:]], tmp_path / "out.csv", **options)
    back = load_dataset(tmp_path / "out.csv")
    assert back.columns == data.columns[1:]
    np.testing.assert_array_equal(back.X, data.X[rows, 1:])
    np.testing.assert_array_equal(back.y, data.y[rows])


def test_any_spelling_of_a_missing_number_is_exported_as_a_gap(save, tmp_path):
    source, options = (
        save("c,y\n" + "-999.0,a\n1,b\n2,b\n" * 2),
        {"missing": -999, "categorical": 1},
    )
    path = tmp_path / "out.csv"
    export(source, np.arange(2), ["c", "y"], path, **options)
    assert path.read_text() == "c,y\n,a\n1,b\n"
