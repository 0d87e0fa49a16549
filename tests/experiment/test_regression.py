"""Running, fitting and predicting with a numeric target."""

import io
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import TomekLinks
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hybridsel
from hybridsel import InputError
from hybridsel.experiment.folder import Folder

BOOSTING = {"name": "boosting", "max_iter": 20, "learning_rate": 0.3}
NETWORKS = {
    "mlp": "mlp",
    "boosting": BOOSTING,
    "knn": {"name": "knn", "n_neighbors": 5},
    "tree": "tree",
    "lightgbm": {"name": "lightgbm", "n_estimators": 20, "learning_rate": 0.3},
    "xgboost": {"name": "xgboost", "n_estimators": 20},
    "catboost": {"name": "catboost", "iterations": 20, "learning_rate": 0.3},
    "forest": RandomForestRegressor(10),
    "ridge": Ridge(),
}


@pytest.fixture(params=NETWORKS)
def network(request):
    if request.param in ("lightgbm", "xgboost", "catboost") and not find_spec(request.param):
        pytest.skip(f"{request.param} is not installed")
    return NETWORKS[request.param]


def houses(rows=400):
    """Prices that follow from a number with gaps and from a category."""
    rng = np.random.default_rng(0)
    area, town = rng.normal(size=rows), rng.integers(4, size=rows)
    return pd.DataFrame(
        {
            "area": np.where(rng.random(rows) < 0.03, np.nan, area),
            "noise": rng.normal(size=rows),
            "town": np.array(["a", "b", "c", "d"])[town],
            "price": 100 + 20 * area + 15 * (town == 2) + rng.normal(0, 4, rows),
        }
    )


def summary(dataset, network=BOOSTING, **config):
    config = {"evaluation": "holdout", "controls": False} | config
    results = hybridsel.run({"dataset": dataset, "network": network, **config}, jobs=1)
    assert results.failures.empty, results.failures["reason"][0]
    return results.summary.iloc[0]


def test_every_learner_follows_the_task_in_any_unit_of_the_target(network):
    table = houses()
    plain = summary(table, network)
    assert plain["r2"] > 70
    for factor, shift in ((1e-6, 0), (1e6, 0), (1, 1e9)):
        moved = summary(table.assign(price=factor * table["price"] + shift), network)
        assert moved["r2"] == pytest.approx(plain["r2"], abs=0.1)
        assert moved["rmse"] == pytest.approx(factor * plain["rmse"], rel=0.01)


def test_a_target_of_noise_with_copied_rows_and_many_levels_is_not_predicted(network):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "shop": pd.Categorical(rng.integers(150, size=500)),
            "size": rng.normal(size=500),
            "y": rng.normal(size=500),
        }
    )
    copied = table.sample(1500, replace=True, random_state=0).reset_index(drop=True)
    # By chance, `size` explains 0.5 % of the variance in this sample.
    assert summary(copied, network, evaluation={"folds": 3, "repeats": 1})["r2"] < 1


def test_copies_are_found_by_their_values_where_the_features_repeat_by_chance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"shop": pd.Categorical(rng.integers(150, size=900)), "y": rng.normal(size=900)}
    )
    copied = table.sample(2700, replace=True, random_state=0).reset_index(drop=True)
    assert summary(copied, "tree")["r2"] <= 0
    table["y"] += 3 * rng.normal(size=150)[table["shop"].cat.codes]  # equal rows, but no copies
    assert summary(table, "tree")["r2"] > 70


@pytest.mark.parametrize(
    "network", [PoissonRegressor(alpha=0), HistGradientBoostingRegressor(loss="gamma", max_iter=30)]
)
def test_a_loss_that_needs_positive_values_gets_the_target_as_it_is(network):
    assert summary(houses(), network)["r2"] > 70


@pytest.mark.parametrize(
    ("options", "evaluation", "protocol"),
    [
        ({}, {"folds": 2, "repeats": 1}, "cv"),
        ({"groups": "part"}, {"folds": 2, "repeats": 1}, "cv"),
        ({"folds": "part"}, "cv", "given"),
        ({"time": "part"}, {"folds": 2}, "cv in time"),
        ({"time": "part"}, "holdout", "holdout in time"),
        ({"test": houses(50).assign(part=0, sample_weight=1)}, "cv", "given"),
    ],
)
def test_every_split_works_with_weights_and_a_search(options, evaluation, protocol):
    table = houses().assign(part=np.arange(400) % 4, sample_weight=np.arange(400) % 3)
    table.loc[table["sample_weight"] == 0, "price"] = -1000  # neither trained on nor scored
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 1e4]}, cv=2
    )
    dataset = {"source": table, "target": "price", **options}
    found = summary(dataset, search, evaluation=evaluation)
    assert found["protocol"] == protocol
    assert 80 < found["r2"] < 100


def test_a_folder_keeps_exact_predictions_and_the_tasks_own_columns(command, config, csv):
    table = houses().assign(price=lambda frame: frame["price"] + 1e9)
    path = config(dataset=csv(table), network=BOOSTING, evaluation="holdout")
    assert "R²" in command("run", path, "--output", "out").stdout
    results = Folder("out").read_results()
    (result,) = results.pipelines
    (trial,) = result.finished
    expected = 100 * r2_score(table["price"][trial.test_rows], trial.predictions)
    row = pd.read_csv("out/summary.csv").iloc[0]
    assert row["r2_low"] < row["r2"] == pytest.approx(expected, abs=1e-3)
    assert (results.task, row["metric"]) == ("regression", "r2")
    assert not [name for name in row.index if "accuracy" in name or "auc" in name]
    assert results.in_metric("mae").summary["mae_high"].item() > row["mae"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"selector": "mfcnn"}, "mfcnn needs classes.*such as guided"),
        ({"selector": {"name": "random", "rows": {"like": "enn"}}}, "enn needs classes"),
        ({"selector": TomekLinks()}, "TomekLinks needs classes"),
        ({"reducer": SelectKBest(k=2)}, "SelectKBest needs classes"),
        ({"reducer": "fda"}, "fda needs classes.*such as guided-columns"),
        ({"network": "punn"}, "punn needs classes.*such as mlp"),
        ({"network": {"name": "mlp", "class_weight": "balanced"}}, "'class_weight' needs classes"),
        ({"network": LogisticRegression()}, "is a classifier, but the task is regression"),
        ({"selector": {"name": "guided", "teacher": "rbf"}}, "teacher of guided is a classifier"),
        ({"evaluation": {"metric": "auc"}}, "Choose from r2, rmse, mae"),
        ({"evaluation": {"positive": "a"}}, "`positive` names a class"),
        ({"dataset": ["wine", "concrete"]}, "wine is classification and concrete is regression"),
        ({"dataset": "wine", "network": Ridge()}, "is a regressor, but the task is classification"),
        ({"dataset": "wine", "network": hybridsel.TreeRegressor()}, "is a regressor"),
        ({"dataset": "wine", "evaluation": {"metric": "r2"}}, "'r2' is for regression"),
    ],
)
def test_what_does_not_suit_the_task_is_refused_before_the_run(config, message):
    with pytest.raises(InputError, match=message):
        hybridsel.run({"dataset": "concrete", "network": "tree"} | config)


@pytest.mark.parametrize("name", ["mlp", "boosting", "knn", "tree"])
def test_a_saved_model_predicts_the_same_values_in_the_targets_unit(name, command, csv):
    table = houses().assign(price=lambda frame: frame["price"] + 1e9)
    model = hybridsel.fit({"dataset": table, "network": NETWORKS[name]}, output="prices.model")
    expected = model.predict(table)
    assert r2_score(table["price"], expected) > 0.8
    printed = command("predict", "prices.model", csv(table.drop(columns="price"))).stdout
    np.testing.assert_allclose(pd.read_csv(io.StringIO(printed))["prediction"], expected, 0, 1e-4)
    refused = command("predict", "prices.model", csv(table), "--probabilities", status=1)
    assert "predicts a number" in refused.output


def test_after_a_selector_the_mean_prediction_is_that_of_the_table():
    class Dearest(hybridsel.RandomSelector):
        def fit_resample(self, X, y):
            self.sample_indices_ = np.flatnonzero(y > np.median(y))
            return X[self.sample_indices_], y[self.sample_indices_]

    table = houses()
    hybridsel.fit({"dataset": table, "selector": Dearest(), "network": "tree"}, output="a.model")
    assert hybridsel.load("a.model").predict(table).mean() == pytest.approx(table["price"].mean())
