"""Every form of one table gives one Dataset, and a broken file gives one message."""

import gzip
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest

from hybridsel import InputError, load_dataset
from hybridsel.data import catalog, limits
from tests.data.samples import as_arff, as_csv, names, patients

FRAME = patients()
CLEAN = as_csv(FRAME)
HEAD, BODY = CLEAN.split("\n", 1)
EUROPEAN = as_csv(FRAME, sep=";", decimal=",")


def with_line(line, after=9, text=CLEAN):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:after], f"{line}\n", *lines[after:]])


def with_income(style):
    return FRAME.assign(income=FRAME["income"].map(style))


FORMS = {
    "tabs": as_csv(FRAME, sep="\t"),
    "bars": as_csv(FRAME, sep="|"),
    "blanks": as_csv(FRAME, sep=" ", na_rep="?").replace("\n", "\n  ").replace(" ?", "   ?"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": as_csv(FRAME, decimal=","),
    "decimal commas under a title": "Trial 7, second wave\n\n" + EUROPEAN,
    "thousands commas": as_csv(with_income("{:,}".format)),
    "thousands points": as_csv(
        with_income(lambda x: f"{x:_}".replace(".", ",").replace("_", ".")), sep=";", decimal=","
    ),
    "currency": as_csv(with_income("${:,.2f}".format)),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "all quoted": as_csv(FRAME, quoting=1),
    "single quotes": as_csv(FRAME, quoting=2, quotechar="'"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces before quotes": as_csv(FRAME, quoting=1).replace(",", ", "),
    "whole numbers with a point": as_csv(FRAME.astype({"outcome": float, "age": float})),
    "exponents": as_csv(FRAME.astype({"outcome": float}), float_format="%.18e"),
    "question marks": as_csv(FRAME, na_rep="?"),
    "words for no number": as_csv(FRAME.astype({"dose": object}).fillna({"dose": "#N/A"})),
    "signed nan": as_csv(FRAME.astype({"dose": object}).fillna({"dose": "-nan"})),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": as_csv(FRAME, sep="\t").encode("utf-16"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": "Title\r\r" + CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Patients,,,,\nRows,40,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "two header rows": "Person,,Money,,\n" + CLEAN,
    "units": with_line("years,mg,EUR,,", after=1),
    "units for every column": with_line("years,mg,EUR,(name),code", after=1),
    "a title as wide as the table": "Cats, dogs, birds, fish, frogs\n" + CLEAN,
    "two full header rows": "Person,Lab,Money,Person,outcome\n" + CLEAN,
    "joined files": with_line(HEAD),
    "joined files with byte-order marks": with_line(f"\ufeff{HEAD}"),
    "dashes for units": with_line("-,-,-,-,-", after=1),
    "dashes and gaps for units": with_line("-,-,-,,-", after=1),
    "a stray NUL": CLEAN.replace("Köln", "Köln\0", 1),
    "empty rows": with_line(",,,,", text=with_line("  ")) + "\n,,,,\n\n",
    "footnote": CLEAN + "\nSource: the clinic\n",
    "totals": CLEAN + "Total,1.5,99999,,80\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEAD},\n{BODY}",
    "trailing separator below the header": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in some rows": CLEAN.replace("1\n", "1,\n"),
    "pandas index": FRAME.to_csv(),
    "R row names": FRAME.to_csv(index_label=False),
    "gzip": gzip.compress(CLEAN.encode()),
    "arff": as_arff(FRAME),
    "arff with comments": as_arff(FRAME).replace("\n", " % it's {x}, 5\n"),
    "arff with long lists": as_arff(FRAME).replace("','", "',\n  '"),
    "gzipped arff": gzip.compress(as_arff(FRAME).encode()),
}


@pytest.fixture
def clean(save):
    return load_dataset(save(CLEAN, "clean.csv"))


def test_the_clean_file(clean):
    assert (clean.name, clean.target, clean.classes) == ("clean", "outcome", ("1", "2", "3"))
    assert clean.columns[3].levels == ("Köln", "Na", "None", "São Paulo")
    np.testing.assert_array_equal(clean.X[:, :3], FRAME.iloc[:, :3])
    np.testing.assert_array_equal(clean.y, FRAME["outcome"] - 1)
    assert np.flatnonzero(np.isnan(clean.X[:, 3])).tolist() == [7]
    assert clean.X.flags.c_contiguous
    assert clean.X.dtype == np.float64
    assert clean.notes == ()


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, save, clean):
    assert load_dataset(save(FORMS[form])).digest == clean.digest


def test_parquet(tmp_path, clean):
    typed = FRAME.astype({"dose": "float32", "city": "category", "outcome": float})
    typed.set_axis(FRAME["age"].rename("visit")).to_parquet(tmp_path / "t.parquet")
    assert load_dataset(tmp_path / "t.parquet").digest == clean.digest


def test_data_frames(clean):
    for frame in (FRAME, FRAME.astype(object), FRAME.convert_dtypes()):
        assert load_dataset(frame).digest == clean.digest
    typed = FRAME.assign(age=pd.cut(FRAME["age"], [0, 30, 99]), outcome=FRAME["outcome"] > 1)
    data = load_dataset(typed.assign(dose=pd.Timestamp("2024-01-31")))
    assert data.columns[0].levels == ("(0, 30]", "(30, 99]")
    assert data.classes == ("False", "True")
    assert data.columns[1].is_date
    assert data.X[0, 1] == 19_753


def test_workbook(tmp_path, clean):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME[:9].to_excel(book, sheet_name="Pilot", index=False)
        FRAME.to_excel(book, sheet_name="All", index=False, startrow=3, startcol=1)
        book.sheets["All"].write(1, 0, "A title")
    data = load_dataset(path)
    assert data.digest == clean.digest
    assert "'All'" in data.notes[0]
    assert len(load_dataset(path, sheet="Pilot").y) == 9
    with pytest.raises(InputError, match="Did you mean 'Pilot'"):
        load_dataset(path, sheet="Pilots")


@pytest.mark.parametrize("text", [BODY, EUROPEAN.split("\n", 1)[1], BODY.replace(",", ", ")])
def test_no_header(text, save, clean):
    data = load_dataset(save(text, "table.data"))
    np.testing.assert_array_equal(data.X, clean.X)
    assert data.target == "column5"
    assert "(--header)" in data.notes[0]


@pytest.mark.parametrize("header", ["0,1,2,3,4", "2019,2020,2021,city,class", "1,2,3,4,y"])
def test_numbers_as_names(header, save):
    assert names(load_dataset(save(f"{header}\n{BODY}"))) == header.split(",")[:4]


def test_a_rare_class_does_not_make_a_header(save):
    assert len(load_dataset(save("5.1,3.5,1.4,rare\n" + "4.9,3.6,1.5,a\n6,3,2,b\n" * 9)).y) == 19


@pytest.mark.parametrize("header", ["400.5,401.5,402.5,label", "400.5,433.1,512.2,label"])
def test_wavelengths_as_names(header, save):
    data = load_dataset(save(f"{header}\n" + "4.9,3.6,1.5,a\n6,3,2,b\n" * 9))
    assert (data.target, data.classes) == ("label", ("a", "b"))


WORDS = "red,big,yes\nblue,small,no\nred,small,no\n" * 9


def test_headers_over_words(save):
    head = "colour,size,class\n"
    plain = load_dataset(save(head + WORDS * 3)).digest
    assert load_dataset(save((head + WORDS) * 3)).digest == plain
    assert load_dataset(save("Cats, dogs, birds\n" + head + WORDS * 3)).digest == plain
    assert len(load_dataset(save(f"{head}pink,tiny,yes\n{WORDS}")).y) == 28
    with pytest.raises(InputError, match="Line 1 could be the header or data"):
        load_dataset(path := save(f"pink,tiny,yes\n{WORDS}"))
    assert len(load_dataset(path, header=False).y) == 28


@pytest.mark.parametrize(
    ("written", "meant"),
    [(r'"12\" pipe"', '12" pipe'), (r'"3\", 4\" C:\new"', r'3", 4" C:\new')],
)
def test_backslash_escapes(written, meant, save):
    data = load_dataset(save("x,part,y\n" + f"1.5,{written},a\n\\N,tap,b\n" * 9))
    assert data.columns[1].levels == (meant, "tap")
    np.testing.assert_array_equal(data.X[:2, 0], [1.5, np.nan])


@pytest.mark.parametrize(
    ("early", "late", "meant"), [("'A'", '"u, v"', "u, v"), ("A", r'"u\", v"', 'u", v')]
)
def test_quoting_that_first_shows_late_in_a_file(early, late, meant, save):
    data = load_dataset(save("x,v,y\n" + f"1.5,{early},a\n2,B,b\n" * 40 + f"3,{late},a\n"))
    assert set(data.columns[1].levels) == {early, "B", meant}
    assert len(data.y) == 81


def test_footnotes_are_noted(save):
    notes = load_dataset(save(CLEAN + "Source: the clinic\nDraft\n")).notes
    assert notes == ("Skipped lines 42, 43: text below the table.",)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("cell", ["Action|Drama", "New York", "12 High St,\nLeeds, UK"])
def test_other_separators_inside_cells(separator, cell, save):
    frame = pd.DataFrame({"label": ["yes", "no"] * 9, "text": [cell, cell[1:]] * 9})
    path = save(as_csv(frame, sep=separator))
    assert load_dataset(path, target=1).digest == load_dataset(frame, target=1).digest


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("classes", [("A", "Ä"), ("è", "é")])
def test_accents_as_classes(classes, encoding, save):
    text = "a;b;y\n" + "1.5;2;{}\n2.5;3;{}\n".format(*classes) * 30
    assert load_dataset(save(text.encode(encoding))).classes == classes


def test_unusual_columns_of_data_frames(clean):
    assert load_dataset(FRAME.astype({"dose": "Sparse[float]"})).digest == clean.digest
    mixed = load_dataset(FRAME.assign(age=pd.Categorical([1, "a"] * 20)))
    assert mixed.columns[0].levels == ("1", "a")
    with pytest.raises(InputError, match="Column 'age' holds complex"):
        load_dataset(FRAME.astype({"age": complex}))


def test_what_numpy_saves(tmp_path):
    np.savetxt(tmp_path / "t.txt", FRAME[["age", "dose", "outcome"]], header="age dose outcome")
    assert load_dataset(tmp_path / "t.txt").digest == load_dataset(FRAME, drop=[3, 4]).digest


def test_header_by_option(save):
    assert len(load_dataset(save(BODY), header=True).y) == 39
    assert names(load_dataset(save(BODY), header=False, target=4, drop=1)) == [
        f"column{number}" for number in (2, 3, 5)
    ]


def test_repeated_names_and_other_case(save):
    data = load_dataset(save(f"a,a,,City,y\n{BODY}"), target="city", numeric="3")
    assert names(data) == ["a", "a.2", "column3", "y"]


@pytest.mark.parametrize("name", [n for n, entry in catalog.entries().items() if entry.bundled])
def test_bundled_sets_with_and_without_header(name, save):
    entry, data = catalog.entries()[name], load_dataset(name)
    assert (*data.X.shape, len(data.classes)) == (entry.rows, entry.features, entry.classes)
    assert entry.credit
    assert entry.licence
    assert data.name == name
    bare = load_dataset(save(gzip.decompress(entry.path.read_bytes()).split(b"\n", 1)[1]))
    np.testing.assert_array_equal(bare.X, data.X)


def test_what_comes_late_in_a_long_file(save):
    """The first batches are plain ASCII numbers, so every surprise comes after a decision."""
    text = "a,b,c,y\n" + "1.5,2,x,p\n2.5,3,x,q\n" * 60_000
    late = text + 'n/a,"1,234.5",é,p\n\n3,4,"x\ny",q,\n'
    for encoding in ("utf-8", "cp1252"):
        data = load_dataset(save(late.encode(encoding)))
        np.testing.assert_array_equal(data.X[-3:], [[2.5, 3, 0], [np.nan, 1234.5, 2], [3, 4, 1]])
        assert len(data.y) == 120_002
        assert data.columns[2].levels == ("x", "x\ny", "é")
    with pytest.raises(InputError, match="'oops' on line 120002"):
        load_dataset(save(text + "oops,2,x,p\n"))


ARFF = r"""@relation r
@attribute count integer [0,9]
@attribute 'the name' {'a, b', 'it\'s', "say \"hi\""}
@attribute y {no,yes}
@data
"""


def test_sparse_arff(save):
    rows = ["{0 3, 1 'it\\'s', 2 yes}", '{1 "say \\"hi\\""}', "{0 ?}", "{2 yes} % remark", "{}"]
    data = load_dataset(save(ARFF + "\n".join([*rows, "7, 'a, b' ,yes % remark"])))
    assert data.columns[1].levels == ("a, b", "it's", 'say "hi"')
    np.testing.assert_array_equal(data.X, [[3, 1], [0, 2], [np.nan, 0], [0, 0], [0, 0], [7, 0]])
    assert data.y.tolist() == [1, 0, 0, 1, 0, 1]


def test_keel(save):
    text = "@relation r\n@attribute Class{a, b}\n@attribute X real[0.0, 9.0]\n"
    text += "@attribute Code {1, 2}\n@inputs X, Code\n@outputs Class\n@data\n"
    data = load_dataset(save(text + "a, 1.5, 1\nb, <null>, 2\nb, 4, 2\n" * 2, "r.dat"))
    assert data.target == "Class"
    assert data.categorical.tolist() == [False, True]
    np.testing.assert_array_equal(data.X[:3], [[1.5, 0], [np.nan, 1], [4, 1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEAD, "no data rows"),
        (with_line("1,2,3"), "Line 10 has 3 cells where the table has 5"),
        (with_line("1,2,3,Köln,1,7"), "Line 10 has 6 cells"),
        (with_line("Second wave"), "Line 10 has 1 cell "),
        (with_line('1,2,3,Köln,"1', after=30), "Line 31 has a quote that is never closed"),
        (with_line('1,2,3,"big,1', text=with_line('1,2,3,"big,1', 30)), "Line 10 has a quote"),
        (with_line('1,2,3,",1', text=with_line('1,2,3,",1', 11)), "Line 10 has a quote"),
        (with_line('"1,2,3,Köln,1', after=36), "Line 37 has a quote"),
        (CLEAN + "1;2;3;Köln;1\n", "Line 42 has 1 cell "),
        (CLEAN + "1 2 3 Köln 1\n" * 6, "Line 42 has 1 cell "),
        ("Title\nv\ty\n" + "O'Neil\ta|b\nLee\tc|d\n" * 9, "Line 2 and every row have"),
        (gzip.compress(CLEAN.encode())[:-30], "cannot be read"),
        (b"PAR1 and no more", "cannot be read"),
        (b"PK\3\4 and no more", "not a readable workbook"),
        (CLEAN.encode("utf-16-le"), "Save (it|text) as UTF-8"),
        (bytes(range(256)) * 9, "not text|not a table"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", "not a table"),
        (ARFF + "1,'a, b',no\n1,no", "Line 7 has 2 values for 3"),
        (ARFF + "1,other,no\n" + "1,'a, b',yes\n" * 5, "Line 6 has 'other', which is not among"),
        (ARFF + "{3 1}", "Line 6 has '3 1'"),
        (ARFF.replace("integer", "relational"), "Line 2 needs a name and a type"),
        (ARFF.replace("@data", ""), "no @data"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_broken_files(content, message, save):
    with pytest.raises(InputError, match=f"table.csv: .*({message})"):
        load_dataset(save(content))


def test_sources_that_are_not_there(tmp_path):
    for source, message in [
        ("wien", "Did you mean 'wine'"),
        ("waveform", "openml:60"),
        (tmp_path / "absent.csv", "no such file"),
        (tmp_path, "no Parquet files"),
        ("", "A source is a path"),
        (FRAME.to_numpy(), "A source is a path"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(source)


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "CLASSES", "BYTES"])
def test_limits(limit, monkeypatch, save):
    monkeypatch.setattr(limits, f"MAX_{limit}", 2)
    with pytest.raises(InputError, match=r"limit|at most 2"):
        load_dataset(save(CLEAN), categorical="city")


def test_utf_8_is_preferred_where_windows_1252_fits_too(save):
    text = "<b>,=1+1,日本語,y\n" + "".join(f"{n / 3},{n / 7},{n % 4},{n % 2}\n" for n in range(30))
    assert load_dataset(save(text)).columns[2].name == "日本語"


def test_a_letter_that_straddles_two_blocks(save):
    for padding in range(12):
        text = f"x{'x' * padding},y\n" + "1.5,a\n2.5,b\n" * 5460 + "1.5,é\n" * 2
        assert load_dataset(save(text)).classes == ("a", "b", "é")


def test_limit_on_the_compression_ratio(monkeypatch, save):
    monkeypatch.setattr(limits, "MAX_BYTES_AT_ANY_RATIO", 1 << 20)
    with pytest.raises(InputError, match="holds more than 1 MB"):
        load_dataset(save(gzip.compress(b"1,a\n" * 500_000)))


def test_loading_imports_nothing_heavy(save):
    code = f"""
import sys
from hybridsel.data import catalog
from hybridsel.data import options
assert catalog.entries() and "numpy" not in sys.modules
from hybridsel import load_dataset
load_dataset("wine"), load_dataset({str(save(CLEAN))!r})
print(*{{"numba", "sklearn", "scipy", "openml"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_gaps_among_the_words_of_a_data_frame_are_no_labels():
    """pandas 2.2 writes them as None and nan when it makes text."""
    words = pd.Series(["a", None, "b", np.nan] * 10, dtype=object)
    for cells in (words, words.astype("category"), pd.cut(FRAME["dose"], [-9, 0, 9])):
        data = load_dataset(FRAME.assign(age=cells))
        assert len(data.columns[0].levels) == 2
        np.testing.assert_array_equal(np.isnan(data.X[:, 0]), cells.isna())


@pytest.mark.parametrize("shape", [(30_000, 7), (1_500, 300)])
def test_every_cell_keeps_its_place_across_blocks(shape, save):
    X = np.random.default_rng(0).integers(0, 9, shape)
    data = load_dataset(save(as_csv(pd.DataFrame(X).add_prefix("x"))))
    np.testing.assert_array_equal(np.column_stack([data.X, data.y]), X)
