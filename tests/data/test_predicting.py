"""A model reads new rows as it read its training rows, by whatever route they come."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import hybridsel
from hybridsel import InputError, load_dataset
from hybridsel.data.sources import read_new_rows

FILES = Path(__file__).with_name("files")


def fitted(source, **options):
    """Return a fitted model that has been saved and loaded again."""
    hybridsel.fit({"dataset": {"source": source, **options}, "network": "tree"}, output="m.model")
    return hybridsel.load("m.model")


@pytest.mark.parametrize("name", ["true_false.csv", "true_false_target.csv"])
def test_what_pandas_makes_of_true_and_false(name):
    model, frame = fitted(FILES / name), pd.read_csv(FILES / name)
    for rows in (FILES / name, frame, frame.iloc[:, :-1].to_numpy()):
        assert model.predict(rows).tolist() == frame.iloc[:, -1].tolist()


@pytest.mark.parametrize(
    "labels", [["0", "1"], [0, 1], [0.0, 1.0], [False, True], ["False", "True"], [0.5, 2.0]]
)
def test_labels_come_back_in_the_frames_type(labels):
    frame = pd.DataFrame({"x": [0.5, 7.5] * 6, "y": labels * 6})
    for training in (frame, frame.astype({"y": object}), frame.astype({"y": "category"})):
        predicted = fitted(training).predict(frame).tolist()
        assert predicted == labels * 6
        assert type(predicted[0]) is type(labels[0])


@pytest.mark.parametrize("labels", [("+1", "-1"), ("01", "02"), ("1.50", "2.25"), ("1", "a")])
def test_labels_from_a_file_equal_those_that_pandas_reads(labels, save):
    path = save("x,y\n" + "0.5,{}\n7.5,{}\n".format(*labels) * 6)
    assert fitted(path).predict(path).tolist() == pd.read_csv(path)["y"].tolist()


@pytest.mark.parametrize("name", ["tick_or_blank.csv", "declared_question_mark.arff"])
def test_a_blank_or_a_question_mark_tells_the_class(name):
    results = hybridsel.run({"dataset": FILES / name, "controls": False})
    assert results.summary["accuracy"].item() == 100


def test_a_level_in_another_spelling_is_matched(caplog):
    model = fitted(FILES / "unseen_train.csv")
    caplog.clear()
    assert model.predict(FILES / "unseen_new.csv").tolist() == ["no", "yes", "no", "yes"]
    assert not caplog.records


def test_unknown_levels_are_never_silent(caplog):
    model = fitted(FILES / "unseen_train.csv")
    new = pd.DataFrame({"size": 1.25, "plan": ["plus", "gold", "gold", "tin"]})
    assert len(model.predict(new)) == 4
    assert "'plan' has a value that training did not have in 3 rows: 'gold', 'tin'" in caplog.text
    assert model.predict(new[1:2]) == model.predict(new)[1]
    with pytest.raises(InputError, match="'plan' has none of the values"):
        model.predict(new[1:])


@pytest.mark.parametrize("name", ["euro_new.csv", "euro_new_cents.csv"])
def test_a_model_keeps_how_its_numbers_were_written(name):
    model = fitted(FILES / "euro_train.csv")
    assert read_new_rows(FILES / name, model.columns)[0, 0] == 5250
    for rows in (FILES / name, pd.read_csv(FILES / name, sep=";", dtype=str)):
        assert model.predict(rows).tolist() == ["big", "small"]


def test_a_new_file_that_shows_its_own_mark_is_believed(save):
    columns = load_dataset(FILES / "euro_train.csv").columns
    assert read_new_rows(save("amount\n5.250\n300.5\n"), columns)[0, 0] == 5.25
    typed = pd.DataFrame({"amount": [5.125]})
    for frame in (typed, typed.astype(object), typed.astype("float32")):
        assert read_new_rows(frame, columns)[0, 0] == 5.125


def test_thousands_that_pandas_took_for_fractions_get_a_warning(caplog):
    columns, path = load_dataset(FILES / "euro_train.csv").columns, FILES / "euro_new.csv"
    read_new_rows(pd.read_csv(path, sep=";", decimal=",", thousands="."), columns)
    assert not caplog.text
    read_new_rows(pd.read_csv(path, sep=";"), columns)
    assert "thousands='.'" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ["amount;latitude;y", "12,5;52.52;a", "7,25;48.125;b"],
        ["day,y", "01.13.2024,a", "01.02.2024,b"],
    ],
    ids=["two decimal marks", "month first with points"],
)
def test_a_row_alone_does_not_overrule_what_training_showed(lines, save):
    data = load_dataset(save("\n".join(lines + lines[1:] * 4)))
    alone = read_new_rows(save(f"{lines[0]}\n{lines[2]}\n"), data.columns)
    np.testing.assert_array_equal(alone, data.X[[1]])


def test_durations_are_seconds_in_any_unit():
    waits = pd.Series(pd.to_timedelta([90, None, 30] * 2, "s"))
    for unit in ("s", "us", "ns"):
        frame = pd.DataFrame({"wait": waits.dt.as_unit(unit), "y": [0, 1] * 3})
        np.testing.assert_array_equal(load_dataset(frame).X[:3, 0], [90, np.nan, 30])


def test_a_short_year_does_not_depend_on_today(save):
    days = load_dataset(save("born,y\n" + "13/01/69,a\n13/01/68,b\n" * 3)).X[:2, 0]
    assert pd.to_datetime(days, unit="D").year.tolist() == [1969, 1968]


def test_the_default_model_predicts_alike_for_dates_and_many_levels(tmp_path):
    rng, rows = np.random.default_rng(0), 300
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    typed = pd.DataFrame({"day": days, "shop": rng.choice([f"s{n}" for n in range(50)], rows)})
    typed = typed.mask(rng.random(typed.shape) < 0.1).assign(y=days.day_of_week > 3)
    typed.to_csv(path := tmp_path / "all.csv", index=False, date_format="%d/%m/%Y")
    expected = hybridsel.fit({"dataset": path}, output="m.model").predict_proba(path)
    model = hybridsel.load("m.model")
    assert np.mean(model.predict(path) == typed["y"]) > 0.85
    for frame in (typed, pd.read_csv(path)):
        np.testing.assert_array_equal(model.predict_proba(frame), expected)
        alone = [model.predict_proba(frame[row : row + 1])[0] for row in range(20)]
        np.testing.assert_array_equal(alone, expected[:20])


def test_a_mark_that_training_never_showed_is_not_guessed(save):
    columns = load_dataset(save("x,y\n" + "0.5,a\n7.5,b\n" * 3)).columns
    with pytest.raises(InputError, match="decimal mark or a thousands"):
        read_new_rows(save("x;z\n1,234;a\n"), columns)


def test_a_row_of_empty_cells_keeps_its_place(save, caplog):
    model = fitted(FILES / "unseen_train.csv")
    assert len(model.predict(save("size,plan\n,\n1.25,plus\n\n,\n"))) == 3
    assert "Every cell is empty on lines 2, 5" in caplog.text


@pytest.mark.parametrize("name", ["size", "plan"])
def test_a_column_that_has_lost_its_values_gets_a_warning(name, caplog):
    columns = load_dataset(FILES / "unseen_train.csv").columns
    new = pd.DataFrame({"size": [1.25] * 10, "plan": "plus"}).assign(**{name: None})
    read_new_rows(new[:1], columns)
    assert not caplog.text
    read_new_rows(new, columns)
    assert f"{name!r} is empty in every row" in caplog.text


def test_none_beside_real_gaps_cannot_survive_pandas_unannounced(save, caplog):
    path = save("x,kind,y\n" + "0.5,None,a\n7.5,,b\n2.5,some,b\n" * 3)
    columns = load_dataset(path).columns
    read_new_rows(pd.read_csv(path, keep_default_na=False), columns)
    assert not caplog.text
    read_new_rows(pd.read_csv(path), columns)
    assert "keep_default_na=False" in caplog.text


def test_none_is_a_gap_to_a_model_that_was_trained_through_pandas(save):
    path = save("x,kind,y\n" + "0.5,None,a\n7.5,all,b\n2.5,some,b\n" * 3)
    data = load_dataset(pd.read_csv(path))
    np.testing.assert_array_equal(read_new_rows(path, data.columns), data.X)


def test_names_that_pandas_changes(save):
    path = save("a,a,a,,y\n" + "0.5,1.5,2.5,3.5,p\n4.5,5.5,6.5,7.5,q\n" * 3)
    data = load_dataset(path)
    np.testing.assert_array_equal(read_new_rows(pd.read_csv(path), data.columns), data.X)
    data = load_dataset(path := save("0.5,red,p\n4.5,blue,q\n" * 3))
    frame = pd.read_csv(path, header=None)
    np.testing.assert_array_equal(read_new_rows(frame, data.columns), data.X)


def _drawn(*choices):
    return lambda rng, rows: rng.choice(choices, rows)


def _written(style):
    return lambda rng, rows: [style(value) for value in rng.normal(3000, 4000, rows)]


def _dates(style):
    start = pd.Timestamp("2023-01-01")
    return lambda rng, rows: (start + pd.to_timedelta(rng.integers(9000, size=rows), "h")).strftime(
        style
    )


KINDS = {
    "floats": _written("{:.3f}".format),
    "whole": _written("{:.0f}".format),
    "money": _written("${:,.2f}".format),
    "thousands": lambda rng, rows: [f"{value:,}" for value in rng.integers(500, 2e6, rows)],
    "words": _drawn("red", "Red", "dark blue", "O'Neil", "a, b", "x; y", " green"),
    "booleans": _drawn("TRUE", "FALSE"),
    "lower booleans": _drawn("true", "false"),
    "ticks": _drawn("x", ""),
    "counts": _drawn("1", "2", "3", "more"),
    "none": _drawn("None", "some", "all"),
    "zip codes": _drawn("007", "02134", "90210"),
    "versions": _drawn("1.50", "2.0", "1e3"),
    "iso dates": _dates("%Y-%m-%d %H:%M"),
    "day first": _dates("%d/%m/%Y"),
    "month first": _dates("%m/%d/%Y"),
}


@pytest.mark.parametrize("seed", range(12))
def test_a_path_a_frame_and_a_row_alone_agree(seed, tmp_path):
    rng, rows = np.random.default_rng(seed), 40
    names = rng.choice(list(KINDS), rng.integers(2, 7), replace=False).tolist()
    table = pd.DataFrame({name: KINDS[name](rng, rows) for name in names}, dtype=object)
    for name in sorted(set(names) - {"none"}):
        table.loc[rng.random(rows) < 0.15, name] = rng.choice(["", "NA", "?", "null"])
    table["y"] = rng.choice(["ill", "well"], rows)
    path, alone, sep = tmp_path / "all.csv", tmp_path / "one.csv", rng.choice([",", "\t", "|"])
    table.to_csv(path, index=False, sep=sep)
    options = {"categorical": [name for name in names if name in ("zip codes", "versions")]}
    X, model = load_dataset(path, header=True, **options).X, fitted(path, header=True, **options)
    assert len(model.columns) == len(names)
    expected = model.predict_proba(path)

    def check(source, chosen=slice(None)):
        np.testing.assert_array_equal(read_new_rows(source, model.columns), X[chosen])
        np.testing.assert_array_equal(model.predict_proba(source), expected[chosen])

    check(path)
    for reading in (
        {},
        {"dtype": str},
        {"dtype": "category"},
        {"keep_default_na": False},
        {"dtype_backend": "numpy_nullable"},
        {"dtype_backend": "pyarrow"},
    ):
        check(pd.read_csv(path, sep=sep, **reading))
    for row in range(0, rows, 4):
        table[names].iloc[[row]].to_csv(alone, index=False, sep=sep)
        check(alone, [row])
        check(pd.read_csv(alone, sep=sep), [row])


@pytest.mark.parametrize("plans", [["gold"], ["gold"] * 50, ["gold", "tin"]])
def test_a_file_may_hold_nothing_but_new_levels(plans, save, caplog):
    new = pd.DataFrame({"size": 1.25, "plan": plans, "buys": "no"})
    path, model = save(new.to_csv(index=False)), fitted(FILES / "unseen_train.csv")
    assert model.predict(path).tolist() == [model.predict(new[:1])[0]] * len(plans)
    assert f"training did not have in {len(plans)} row" in caplog.text
    data = load_dataset(FILES / "unseen_train.csv", test=path)
    assert data.X[data.splits[0].test, 1].tolist() == [-1] * len(plans)


def test_the_later_months_can_be_the_test_file():
    months = [f"month {number}" for number in range(1, 13) for _ in range(4)]
    frame = pd.DataFrame({"month": months, "y": ["a", "b"] * 24})
    data = load_dataset(frame[:32], test=frame[32:])
    assert (data.X[32:] == -1).all()
    assert "in 16 rows" in data.notes[-1]


def test_arrays_of_other_kinds():
    frame = pd.DataFrame({"a": [0, 7.5] * 6, "b": [1.5, 0] * 6, "y": ["p", "q"] * 6})
    model = fitted(frame)
    assert model.predict(csr_array(frame[["a", "b"]])).tolist() == frame["y"].tolist()
    for rows in ([[0, 1.5], [7.5]], {"a": [0], "b": [1.5]}, np.zeros(2)):
        with pytest.raises(InputError, match="Expected 2 columns"):
            model.predict(rows)
    assert model != fitted(frame)
    assert model in {model}
