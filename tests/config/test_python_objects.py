"""Configs that hold Python objects or import paths: estimators, arrays and sweeps."""

import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import TomekLinks
from scipy.sparse import csr_matrix
from scipy.stats import loguniform
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hybridsel
from hybridsel.config.settings import load_config

HOLDOUT = {"dataset": "wine", "evaluation": "holdout"}


def run(**settings):
    results = hybridsel.run(HOLDOUT | settings, allow_import=True, jobs=2)
    assert results.failures.empty, results.failures
    return results


def test_instances_classes_and_pipelines_are_methods():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(SelectKBest(f_classif, k=5), LogisticRegression(C=3))
    config = {
        "dataset": (X, y),
        "evaluation": "holdout",
        "selector": [hybridsel.ENN(n_neighbors=5), TomekLinks],
    }
    results = hybridsel.run(config | {"network": pipeline}, output="out")
    assert results.summary["selector"].tolist() == ["enn", "imblearn.under_sampling.TomekLinks"]
    assert results.summary["accuracy"].min() > 85
    assert not hasattr(pipeline[-1], "coef_")
    other = hybridsel.run(config | {"network": pipeline.set_params(logisticregression__C=1)})
    assert results.trials.keys().isdisjoint(other.trials)
    model = hybridsel.fit(config | {"selector": TomekLinks(), "network": pipeline})
    assert (model.predict(X) == y).mean() > 0.9


def test_the_configs_folder_is_searched_only_while_it_is_read(tmp_path, config):
    (tmp_path / "beside.py").write_text("from sklearn.dummy import DummyClassifier")
    before = list(sys.path)
    load_config(config(**HOLDOUT, network={"class": "beside.DummyClassifier"}), allow_import=True)
    assert sys.path == before


def test_functions_that_differ_only_in_what_they_enclose_are_different_methods():
    def first(count):
        return FunctionTransformer(lambda X: X[:, :count])

    results = run(reducer=[first(1), first(8)], network="knn")
    assert results.summary["features_kept"].tolist() == [1, 8]


@pytest.mark.parametrize("splitter", ["StratifiedShuffleSplit", "RepeatedStratifiedKFold"])
def test_a_search_takes_any_splitter(splitter):
    search = {
        "class": "sklearn.model_selection.GridSearchCV",
        "estimator": "knn",
        "param_grid": {"n_neighbors": [3]},
        "cv": {"class": f"sklearn.model_selection.{splitter}", "n_splits": 2},
    }
    assert run(network=search).summary["accuracy"][0] > 85


def test_a_pipeline_that_ends_in_a_regressor_is_refused():
    with pytest.raises(hybridsel.InputError, match="regressor"):
        run(network=make_pipeline(LinearRegression()))


def test_x_and_y_come_in_scikit_learns_other_forms():
    X, y = load_wine(return_X_y=True)
    forms = [(X, y), (X.tolist(), y.tolist()), (csr_matrix(X), y[:, None]), (X, pd.DataFrame(y))]
    summary = run(dataset=forms, network="knn").summary
    assert len(summary) == 4
    assert summary["accuracy"].nunique() == 1
    with pytest.raises(hybridsel.InputError, match=r"give \(X, y\)"):
        run(dataset=X)


@pytest.mark.parametrize("values", [range(1, 4, 2), np.array([1, 3])])
def test_a_sweep_may_be_a_range_or_an_array(values):
    networks = run(network={"name": "knn", "n_neighbors": {"sweep": values}}).summary["network"]
    assert networks.tolist() == ["knn(n_neighbors=1)", "knn(n_neighbors=3)"]


def test_a_search_over_a_distribution_is_the_same_method_in_every_run():
    def trials():
        np.random.seed()
        search = RandomizedSearchCV(LogisticRegression(), {"C": loguniform(1, 9)}, n_iter=1, cv=2)
        return run(network=search).trials.keys()

    assert trials() == trials()


def test_pipelines_are_labelled_by_what_differs_inside_them():
    networks = [make_pipeline(SelectKBest(k=k), LogisticRegression()) for k in (2, 3)]
    labels = run(network=networks).summary["network"]
    assert labels.tolist() == [f"sklearn.pipeline.Pipeline(selectkbest.k={k})" for k in (2, 3)]


def test_a_class_that_cannot_be_copied_is_refused_before_any_work():
    class Forgetful(DummyClassifier):
        def __init__(self, depth=1):
            pass

    with pytest.raises(hybridsel.InputError, match=r"cannot clone this estimator.*depth"):
        run(network=Forgetful)
