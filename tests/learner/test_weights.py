"""Weights reach every learner, whatever their unit, and are never dropped in silence."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import hybridsel
from hybridsel.evaluation.metrics import METRICS, Answers
from tests.learner.tables import catboost, fitted, needs_catboost, scores, with_categories

SUM_TO_ONE = pd.read_csv(Path(__file__).with_name("weights_sum_to_1.csv"))


def times(factor):
    return SUM_TO_ONE.assign(sample_weight=SUM_TO_ONE["sample_weight"] * factor)


def scaled(learner):
    return make_pipeline(StandardScaler(), learner)


def test_xgboost_learns_from_weights_that_sum_to_one():
    assert scores(SUM_TO_ONE, "xgboost")["auc"][0] > 85


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"network": ["xgboost", "lightgbm", "boosting", "tree", "mlp", LogisticRegression()]},
        pytest.param({"network": {"name": "catboost", "iterations": 10}}, marks=needs_catboost),
        {"network": "xgboost", "selector": ["case-control", "mvs", "guided", "distilled"]},
        {"network": "tree", "reducer": [SelectFromModel(XGBClassifier()), "guided-columns"]},
    ],
    ids=["networks", "catboost", "selectors", "reducers"],
)
def test_results_do_not_depend_on_the_unit_of_the_weights(settings):
    # Powers of two scale without rounding. The second is about 1e-300.
    summaries = (scores(times(2.0**power), **settings) for power in (8, -990, 300))
    usual, *others = (summary.filter(regex="^(accuracy|auc|log_loss)") for summary in summaries)
    for other in others:
        pd.testing.assert_frame_equal(other, usual)


@pytest.mark.parametrize("learner", [hybridsel.BoostingClassifier, hybridsel.TreeClassifier])
def test_our_trees_ignore_the_unit_of_the_weights_in_python_too(learner):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = learner().fit(X, X[:, 0] > 0, sample_weight=np.full(200, 1e-20))
    assert model.score(X, X[:, 0] > 0) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", METRICS)
def test_a_metric_and_its_interval_ignore_the_unit_of_the_weights(metric):
    rng = np.random.default_rng(0)
    given = rng.dirichlet([1, 1], size=50)
    answers = Answers(rng.integers(2, size=50), given.argmax(axis=1), given, 1 + rng.random(50))
    tiny = answers._replace(weights=answers.weights * 1e-300)
    for found, expected in zip(*map(METRICS[metric].score, (tiny, answers)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_rows_lines_weigh_as_much_as_an_average_row(monkeypatch):
    totals, fit = [], XGBClassifier.fit

    def record(self, X, y, sample_weight=None):
        totals.append(sample_weight.sum())
        return fit(self, X, y, sample_weight=sample_weight)

    monkeypatch.setattr(XGBClassifier, "fit", record)
    scores(SUM_TO_ONE, "xgboost", selector={"name": "distilled", "rows": 40})
    assert totals == [pytest.approx(40)]


def test_a_shrunk_files_weights_keep_the_tables_unit():
    table = SUM_TO_ONE.assign(sample_weight=1000.0)
    shrunk = hybridsel.shrink(table, rows=40, features=1, labels="soft", jobs=1)
    assert shrunk.data["sample_weight"].sum() == pytest.approx(40_000, rel=1e-3)


def members():
    return [("plain", LogisticRegression()), ("scaled", scaled(LogisticRegression()))]


META_ESTIMATORS = {
    "voting": VotingClassifier(members()[:1], voting="soft"),
    "voting of pipelines": VotingClassifier(members(), voting="soft"),
    "stacking": StackingClassifier(members()[:1]),
    "stacking of pipelines": StackingClassifier(members()),
    "one against the rest": OneVsRestClassifier(LogisticRegression()),
    "pipeline": scaled(LogisticRegression()),
    "pipeline with a filter": make_pipeline(SelectKBest(k=2), AdaBoostClassifier(n_estimators=5)),
    "pipeline with elimination": make_pipeline(RFECV(LogisticRegression()), LogisticRegression()),
    "bagging": BaggingClassifier(scaled(LogisticRegression()), n_estimators=3),
    "threshold": TunedThresholdClassifierCV(LogisticRegression()),
    "search": GridSearchCV(LGBMClassifier(), {"n_estimators": [20]}, cv=2),
    "search of catboost": GridSearchCV(
        scaled(catboost(iterations=20)), {"catboostclassifier__depth": [2]}, cv=2
    ),
    "search of candidates": GridSearchCV(
        scaled(LogisticRegression()), {"logisticregression": [XGBClassifier(n_estimators=5)]}, cv=2
    ),
    "calibrated search": CalibratedClassifierCV(
        GridSearchCV(scaled(LogisticRegression()), {"logisticregression__C": [1]}, cv=2), cv=2
    ),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[needs_catboost] * ("catboost" in name)) for name in META_ESTIMATORS],
)
def test_weights_reach_the_learners_inside_a_meta_estimator(name, routing):
    """Two thirds of the rows have the opposite label, and next to no weight."""
    rng = np.random.default_rng(0)
    table, counts = pd.DataFrame(rng.normal(size=(450, 2))).add_prefix("x"), np.arange(450) % 3 == 0
    table["sample_weight"] = np.where(counts, 1, 0.001)
    table["label"] = np.where((table["x0"] > 0) == counts, "yes", "no")
    with sklearn.config_context(enable_metadata_routing=routing):
        assert scores(table, META_ESTIMATORS[name])["accuracy"][0] > 85


def test_a_sampler_inside_the_network_is_refused_when_rows_have_weights():
    with pytest.raises(hybridsel.InputError, match="cannot use the weights"):
        scores(SUM_TO_ONE, make_sampling_pipeline(SMOTE(), LogisticRegression()))


def test_balanced_class_weights_count_a_selectors_weights():
    learner = LGBMClassifier(max_depth=2, class_weight="balanced")
    summary = scores(with_categories(3000, offset=-3), learner, selector=["none", "case-control"])
    assert summary["balanced_accuracy"][1] > summary["balanced_accuracy"][0] - 4


@pytest.mark.parametrize("role", ["selector", "network"])
def test_a_weighted_selector_inside_a_pipeline_is_refused_before_the_run(role):
    last = {"selector": [], "network": [LogisticRegression()]}[role]
    pipeline = make_sampling_pipeline(StandardScaler(), hybridsel.DistilledSelector(), *last)
    with pytest.raises(hybridsel.InputError, match="would lose the weights that DistilledSelector"):
        hybridsel.run({"dataset": "wine", role: pipeline})


class Wrapper(BaseEstimator):
    def __init__(self, inner=None):
        self.inner = inner

    def fit_resample(self, X, y):
        return self.inner.fit_resample(X, y)


class Jitter(BaseEstimator):
    def fit_resample(self, X, y):
        self.sample_weight_ = np.ones(len(y))
        return X + 0.01, y


@pytest.mark.parametrize(
    ("selector", "loss"),
    [
        ({"chain": ["distilled", SMOTE(k_neighbors=1)]}, "the rows' soft labels"),
        ({"chain": ["case-control", Jitter()]}, "the rows' weights"),
        (Wrapper(hybridsel.DistilledSelector()), "the weights that DistilledSelector"),
    ],
    ids=["soft labels", "weights", "wrapper"],
)
def test_a_users_sampler_cannot_drop_what_a_selector_gave(selector, loss):
    config = {"dataset": "pima", "selector": selector, "network": "tree", "evaluation": "holdout"}
    assert f"would lose {loss}" in hybridsel.run(config).failures["reason"][0]


def test_a_later_selector_keeps_the_weights_and_a_note_says_that_it_ignores_them(caplog):
    table = with_categories(3000, offset=-3)
    chain = {"chain": [{"name": "case-control", "rows": 600}, {"name": "kmeans", "rows": 500}]}
    summary = scores(table, LogisticRegression(), selector=["none", chain])
    assert summary["log_loss"][1] < summary["log_loss"][0] + 0.05
    assert "the kept rows retain them: kmeans" in caplog.text


def test_class_names_are_translated_in_a_users_reducer_and_selector():
    seen = []

    class Recorder(LogisticRegression):
        def fit(self, X, y):
            seen.append(self.class_weight)
            return super().fit(X, y)

    class Sampler(Wrapper):
        def fit_resample(self, X, y):
            self.inner.fit(X, y)
            return X, y

    learner = Recorder(class_weight={"yes": 3})
    scores(
        with_categories(200), "tree", selector=Sampler(learner), reducer=SelectFromModel(learner)
    )
    assert seen == [{0: 1, 1: 3}] * 2


def test_class_names_are_translated_in_a_searchs_grid():
    search = GridSearchCV(LogisticRegression(), {"class_weight": [{"yes": 3}]}, cv=2)
    assert fitted(with_categories(200), search).best_params_ == {"class_weight": {0: 1, 1: 3}}
    assert search.param_grid == {"class_weight": [{"yes": 3}]}
