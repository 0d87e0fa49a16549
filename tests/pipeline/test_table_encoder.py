import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from hybridsel import InputError, MLPClassifier, TableEncoder


def shop(rows=1500, seed=0):
    """The class is a vote of the weekend, a gap, a level among many, and a skewed number."""
    rng = np.random.default_rng(seed)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D")
    town, spent = rng.integers(100, size=rows), rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "day": day,
            "ticked": np.where(rng.random(rows) < 0.5, "x", None),
            "town": [f"town {number}" for number in town],
            "spent": np.exp(3 * spent),
            "age": pd.array(np.where(town < 9, None, rng.integers(18, 80, rows)), dtype="Int64"),
            "member": rng.random(rows) < 0.5,
        }
    )
    votes = [day.day_of_week >= 5, frame["ticked"].isna(), town % 2 == 0, spent > 0]
    return frame, np.where(np.sum(votes, axis=0) >= 2, "yes", "no")


def test_passes_scikit_learns_checks():
    results = check_estimator(TableEncoder(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 25


def test_a_frame_goes_straight_into_a_pipeline():
    pipeline = make_pipeline(TableEncoder(), MLPClassifier(random_state=0))
    assert cross_val_score(pipeline, *shop(4000), cv=2).mean() > 0.95


def test_other_types_of_the_same_columns_give_the_same_inputs():
    frame, y = shop()
    other = frame.assign(
        day=frame["day"].dt.strftime("%Y-%m-%d"),
        town=frame["town"].astype("category"),
        age=frame["age"].astype(float),
    )
    encoder = TableEncoder().fit(frame, y)
    assert_array_equal(encoder.transform(other), encoder.transform(frame))
    assert_array_equal(TableEncoder().fit_transform(other, y), encoder.fit_transform(frame, y))


def test_a_row_alone_is_encoded_as_among_others_also_after_pickling():
    encoder, new = TableEncoder().fit(*shop()), shop(20, seed=1)[0]
    alone = [pickle.loads(pickle.dumps(encoder)).transform(new[at : at + 1]) for at in range(20)]
    assert_array_equal(np.vstack(alone), encoder.transform(new))


def test_inputs_have_names_and_sources():
    frame, y = shop()
    encoder = TableEncoder(ramps=False).set_output(transform="pandas")
    inputs = encoder.fit_transform(frame, y)
    assert {"score of day: weekday", "age is missing", "statistic 1 of town"} <= set(inputs)
    for name, source in zip(inputs, encoder.sources_, strict=True):
        assert frame.columns[source] in name
    assert list(inputs.columns[encoder.inputs_of(["age"])]) == ["score of age", "age is missing"]


def test_a_new_level_is_reported(caplog):
    frame, y = shop()
    encoder = TableEncoder().fit(frame, y)
    frame.loc[0, "town"] = "Atlantis"
    assert np.isfinite(encoder.transform(frame)).all()
    assert "Atlantis" in caplog.text


def test_numbers_can_be_declared_as_codes():
    codes = pd.DataFrame({"code": [10, 20, 30] * 9})
    names = TableEncoder(categorical_features=["code"]).fit(codes).get_feature_names_out()
    assert list(names) == ["code=10", "code=20", "code=30"]
    with pytest.raises(InputError, match="categorical_features"):
        TableEncoder(categorical_features=["kode"]).fit(codes)


def test_many_levels_can_tell_many_classes():
    product = np.random.default_rng(0).integers(200, size=6000)
    frame, y = pd.DataFrame({"product": pd.Categorical(product)}), product % 60
    model = make_pipeline(TableEncoder(), MLPClassifier(random_state=0)).fit(frame[:5000], y[:5000])
    assert model.score(frame[5000:], y[5000:]) > 0.95


def test_a_batch_of_nothing_but_new_levels_is_encoded():
    encoder = TableEncoder().fit(pd.DataFrame({"month": ["May", "June", "July"] * 10}))
    inputs = encoder.transform(pd.DataFrame({"month": ["August"] * 20}))
    assert inputs.shape == (20, 3)
    assert (inputs < 0).all()
    assert encoder.inputs_of("month").tolist() == [0, 1, 2]


def test_the_way_to_keep_a_column_is_one_that_the_encoder_has(caplog):
    frame = pd.DataFrame({"x": np.arange(30.0), "word": [f"w{number}" for number in range(30)]})
    assert TableEncoder().fit(frame).columns_[1].levels is None
    assert "list it in `categorical_features`" in caplog.text
    assert len(TableEncoder(categorical_features=["word"]).fit(frame).columns_[1].levels) == 30


def test_rows_with_no_class_are_refused():
    with pytest.raises(InputError, match="y has missing values"):
        TableEncoder().fit(pd.DataFrame({"x": [1.5, 2, 3]}), pd.Series(["a", None, "b"]))


def test_its_messages_name_its_own_parameters_and_no_option_of_a_run(caplog):
    amounts = [f"{row}.5" for row in range(30)]
    with pytest.raises(InputError, match=r"'oops'.*`categorical_features`") as raised:
        TableEncoder().fit(pd.DataFrame({"x": [*amounts, "oops"]}))
    assert str(raised.value).count("`") == 2

    frame = pd.DataFrame({"x": amounts, "seen": ["01/02/2024", "03/04/2024"] * 15})
    encoder = TableEncoder().fit(frame)
    assert "pandas.to_datetime" in caplog.text
    with pytest.raises(InputError, match=r"^[^`]*'oops'[^`]*Write it as in the training rows\.$"):
        encoder.transform(frame.assign(x="oops"))


@pytest.mark.parametrize("as_target", [lambda y: y, lambda y: (1000 * y).astype(int) + 10**9])
def test_many_levels_get_the_mean_of_a_numeric_target(as_target):
    rng = np.random.default_rng(0)
    town = rng.integers(300, size=6000)
    y = as_target(rng.normal(size=300)[town] + rng.normal(0, 0.2, 6000))
    frame = pd.DataFrame({"town": pd.Categorical(town)})
    encoder = TableEncoder()
    model = Ridge().fit(encoder.fit_transform(frame[:5000], y[:5000]).astype(float), y[:5000])
    assert model.score(encoder.transform(frame[5000:]).astype(float), y[5000:]) > 0.93


def test_a_rows_own_value_leaves_no_trace_in_its_statistic():
    rng = np.random.default_rng(0)
    town = np.append(rng.integers(100, size=2000), 100 + np.arange(500))  # 500 occur once
    y = rng.normal(size=600)[town]
    encoder = TableEncoder(ramps=False)
    inputs = encoder.fit_transform(pd.DataFrame({"town": pd.Categorical(town)}), y)
    statistic = inputs[2000:, list(encoder.get_feature_names_out()).index("statistic 1 of town")]
    assert statistic.tobytes() == np.zeros(500, np.float32).tobytes()


def test_the_task_is_asked_for_where_the_values_cannot_tell():
    town = np.random.default_rng(0).integers(44, size=1000)
    frame, y = pd.DataFrame({"town": pd.Categorical(town)}), town % 11 * 10
    with pytest.raises(InputError, match="Set `task`"):
        TableEncoder().fit(frame, y)
    as_numbers = TableEncoder(task="regression").fit_transform(frame, y)
    as_classes = TableEncoder(task="classification").fit_transform(frame, y)
    assert as_classes.shape[1] - as_numbers.shape[1] == 10  # a statistic for each class, or one
    assert_array_equal(
        TableEncoder().fit_transform(frame, pd.Series(y, dtype="category")), as_classes
    )


def test_a_target_of_several_columns_is_ignored_with_a_warning(caplog):
    frame = pd.DataFrame({"town": [f"t{row % 30}" for row in range(300)]})
    without_target = TableEncoder().fit_transform(frame)
    assert caplog.messages == []
    assert_array_equal(TableEncoder().fit_transform(frame, np.ones((300, 2))), without_target)
    assert "TableEncoder ignores y" in caplog.text
