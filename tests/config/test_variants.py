"""Two pipelines that differ never count as one, however alike they are written."""

from dataclasses import dataclass
from functools import partial

import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import hybridsel
from hybridsel.config.settings import load_config

BASE = {"dataset": "pima", "evaluation": "holdout", "controls": False}


@dataclass
class Settings:
    power: int


def local_class(k):
    class Knn(KNeighborsClassifier):
        def fit(self, X, y):
            self.n_neighbors = k
            return super().fit(X, y)

    return Knn()


def closure(k):
    settings = Settings(k - 1)
    return KNeighborsClassifier(25, weights=lambda distances: distances**-settings.power)


def partial_of_lambda(k):
    return KNeighborsClassifier(25, weights=partial(lambda power, far: far**-power, k - 1))


def inside_pipeline(k):
    return make_pipeline(local_class(k))


def every_nth(step):
    class Thin(BaseEstimator):
        def fit_resample(self, X, y):
            return X[::step], y[::step]

    return Thin()


def accuracies(networks, **options):
    return hybridsel.run(BASE | {"network": networks}, **options).summary["accuracy"].tolist()


@pytest.mark.parametrize("make", [local_class, closure, partial_of_lambda, inside_pipeline])
def test_networks_that_are_written_alike_score_as_they_do_apart(make):
    apart = accuracies(make(1)) + accuracies(make(25))
    summary = hybridsel.run(BASE | {"network": [make(1), make(25)]}).summary
    assert apart[0] != apart[1]
    assert summary["accuracy"].tolist() == apart
    assert summary["network"][1] == f"{summary['network'][0]} #2"


def test_they_keep_their_labels_and_their_own_controls():
    networks = [{"class": local_class(k), "label": f"k={k}"} for k in (1, 25)]
    config = BASE | {"selector": "random", "network": networks, "controls": True}
    summary = hybridsel.run(config).summary
    assert summary["network"].tolist() == ["k=1", "k=25"]
    assert summary["accuracy_full"].tolist() == accuracies([local_class(1), local_class(25)])


def test_reuse_gives_each_its_own_trials_in_any_order(caplog):
    first = accuracies([local_class(1), local_class(25)], output="out")
    assert accuracies([local_class(25), local_class(1)], output="out", reuse=True) == first[::-1]
    assert "The 2 trials that this affects are reused" in caplog.text
    assert accuracies([local_class(25)], output="out", reuse=True) == first[1:]


def test_a_budget_follows_its_own_selector():
    selectors = [{"name": "random", "rows": {"like": every_nth(step)}} for step in (2, 4)]
    summary = hybridsel.run(BASE | {"selector": selectors, "network": "tree"}).summary
    assert summary["rows_kept"].tolist() == [288, 144]


def test_teachers_and_fitted_models_that_are_written_alike_stay_apart():
    selectors = [{"name": "guided", "teacher": local_class(k)} for k in (1, 25)]
    models = [FrozenEstimator(DummyClassifier().fit([[0]], [label])) for label in (0, 1)]
    config = BASE | {"selector": selectors, "network": list(map(make_pipeline, models))}
    pipelines = load_config(config).all_pipelines()
    assert len({str(pipeline.written()) for pipeline in pipelines}) == 4


def test_a_pipeline_that_is_listed_twice_counts_once():
    local = local_class(1)
    networks = [LogisticRegression(C=2), LogisticRegression(C=2), local, type(local)()]
    assert len(load_config(BASE | {"network": networks}).all_pipelines()) == 2
