import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from hybridsel import (
    ENN,
    CoresetClassifier,
    CoresetRegressor,
    DistilledSelector,
    GuidedSelector,
    InputError,
    MLPClassifier,
    RandomSelector,
    TableEncoder,
)


def table(n_rows=1000, seed=0, shift=0.0):
    """Return four columns, a noisy value of the first two, and whether it exceeds `shift`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    values = 2 * X[:, 0] - X[:, 1] + rng.normal(size=n_rows)
    return X, values, (values > shift).astype(int)


X, VALUES, Y = table()
NEW_X, NEW_VALUES, NEW_Y = table(2000, seed=1)


def frame():
    """Return a table with text, gaps, dates and a level that only one row has, and its labels."""
    plan = np.where(X[:, 1] > 0, "basic", "plus").astype(object)
    plan[7] = "trial"
    columns = {
        "noise": X[:, 2],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(X)) % 90, "D"),
        "age": np.where(X[:, 3] > 1.5, np.nan, X[:, 0]),
        "plan": plan,
    }
    return pd.DataFrame(columns, index=np.arange(len(X))[::-1]), np.array(["left", "stayed"])[Y]


def by_name(learner):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["plan"]), (SimpleImputer(), ["noise", "age"])
    )
    return make_pipeline(encoder, learner)


class Recorder(ClassifierMixin, BaseEstimator):
    """A classifier that keeps the arguments of `fit`."""

    def fit(self, X, y, sample_weight=None, groups=None, time=None):
        self.X_, self.y_, self.weights_, self.groups_, self.time_ = (
            X,
            y,
            sample_weight,
            groups,
            time,
        )
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


@pytest.mark.parametrize(
    "wrapper",
    [
        CoresetClassifier(LogisticRegression()),
        CoresetRegressor(Ridge()),
        pytest.param(CoresetClassifier(KNeighborsClassifier(3)), marks=pytest.mark.slow),
    ],
    ids=repr,
)
def test_scikit_learns_checks_pass(wrapper):
    check_estimator(wrapper, on_skip=None)


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(),
        MLPClassifier(),
        SVC(),
        KNeighborsClassifier(),
        CalibratedClassifierCV(LogisticRegression(), cv=2),
        GradientBoostingClassifier(n_estimators=30, n_iter_no_change=3),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_any_classifier_learns_from_a_tenth_of_weighted_rows(learner):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(Y)) * (np.arange(len(Y)) % 10 > 0)
    model = CoresetClassifier(learner, random_state=0).fit(X, Y, sample_weight=weights)
    assert len(set(model.sample_indices_)) == 100
    assert weights[model.sample_indices_].all()
    assert model.score(NEW_X, NEW_Y) > 0.78
    assert not hasattr(learner, "classes_")
    for method in "predict_proba", "predict_log_proba", "decision_function":
        assert hasattr(model, method) == hasattr(learner, method)


@pytest.mark.parametrize("learner", [Ridge(), KNeighborsRegressor()], ids=repr)
def test_a_regressor_learns_from_a_tenth_of_weighted_rows(learner):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(Y))
    model = CoresetRegressor(learner, random_state=0).fit(X, VALUES + 1000, sample_weight=weights)
    assert len(model.sample_indices_) == 100
    assert model.score(NEW_X, NEW_VALUES + 1000) > 0.65


def test_options_of_predict_are_passed_on():
    model = CoresetRegressor(GaussianProcessRegressor(optimizer=None), selector="random").fit(
        X, VALUES
    )
    assert np.shape(model.predict(NEW_X[:5], return_std=True)) == (2, 5)


def test_a_quantile_is_learnt_from_observed_values():
    learner = GradientBoostingRegressor(loss="quantile", alpha=0.9, n_estimators=40, max_depth=1)
    model = CoresetRegressor(learner, rows=0.3, random_state=0).fit(
        X, X[:, 0] + 3 * NEW_X[:1000, 0]
    )
    assert np.mean(X[:, 0] + 3 * NEW_X[1000:, 0] < model.predict(X)) == pytest.approx(0.9, abs=0.06)


def test_soft_labels_are_weighted_lines_of_the_callers_rows():
    data, labels = frame()
    weights, time = 1.0 + np.arange(len(Y)) % 3, np.arange(len(Y))
    model = CoresetClassifier(Recorder(), random_state=0).fit(
        data, labels, weights, time // 4, time
    )
    seen, lines = model.estimator_, model.sample_indices_.repeat(2)
    pd.testing.assert_frame_equal(seen.X_, data.iloc[lines])
    kept_weights = weights[model.sample_indices_]
    assert seen.weights_.reshape(-1, 2).sum(axis=1) == pytest.approx(
        kept_weights / kept_weights.mean()
    )
    assert np.array_equal(seen.time_, lines)
    assert np.array_equal(np.diff(seen.groups_) > 0, np.diff(lines // 4) > 0)


def test_a_support_vector_machine_gets_each_row_once():
    model = CoresetClassifier(SVC(), random_state=0).fit(X, Y)
    assert model.estimator_.shape_fit_ == (100, 4)
    assert np.array_equal(model.decision_function(NEW_X) > 0, model.predict(NEW_X))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("features", [None, 2])
def test_a_pipeline_gets_the_callers_columns(library, features):
    data, labels = frame()
    data = data if library == "pandas" else pl.from_pandas(data)
    try:
        by_name("passthrough").fit(data)
    except AttributeError:
        pytest.skip("This scikit-learn is too old to find columns in this Polars.")
    learner = by_name(LogisticRegression())
    model = CoresetClassifier(learner, features=features, random_state=0).fit(data, labels)
    kept = ["age", "plan"] if features else list(data.columns)
    assert list(model.feature_names_in_[model.support_]) == kept
    assert list(model.estimator_.feature_names_in_) == kept
    assert pickle.loads(pickle.dumps(model)).score(data, labels) > 0.78
    assert learner[0].transformers[1][2] == ["noise", "age"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(data[["plan", "age", "day", "noise"]])


def test_a_table_encoder_sees_observed_labels():
    data, labels = frame()
    learner = make_pipeline(TableEncoder(), Recorder())
    model = CoresetClassifier(learner, random_state=0).fit(data, labels)
    assert np.array_equal(model.estimator_[-1].y_, Y[model.sample_indices_])


def test_positions_of_columns_follow_the_kept_ones():
    encoder = make_column_transformer(("passthrough", [0, 3]), ("passthrough", slice(1, 3)))
    model = CoresetRegressor(make_pipeline(encoder, LinearRegression()), features=2, random_state=0)
    model.fit(X[:, ::-1], VALUES)
    assert model.support_.tolist() == [False, False, True, True]
    assert model.estimator_[-1].coef_ == pytest.approx([2, -1], abs=0.3)


def test_probabilities_are_calibrated_after_rows_with_their_own_labels():
    (X, _, y), (new_X, _, new_y) = table(3000, shift=3), table(4000, seed=1, shift=3)
    selector = GuidedSelector(metric="auc")  # it makes the rare class common
    model = CoresetClassifier(LogisticRegression(), selector=selector, random_state=0).fit(X, y)
    proba, whole = model.predict_proba(new_X), LogisticRegression().fit(X, y)
    assert log_loss(new_y, proba) < log_loss(new_y, model.estimator_.predict_proba(new_X))
    assert log_loss(new_y, proba) < log_loss(new_y, whole.predict_proba(new_X)) + 0.015
    assert np.exp(model.predict_log_proba(new_X)) == pytest.approx(proba)


@pytest.mark.parametrize("selector", ["guided", "distilled"])
@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 9}])
def test_class_weights_keep_their_effect(selector, class_weight):
    (X, _, y), (new_X, _, new_y) = table(1500, shift=3), table(2000, seed=1, shift=3)
    learner = LogisticRegression(class_weight=class_weight)
    model = CoresetClassifier(learner, selector=selector, random_state=0)
    model.fit(X, np.where(y, "rare", "usual"))
    assert recall_score(new_y, model.predict(new_X) == "rare") > 0.8  # about 0.6 without them


def test_rows_that_favour_the_rare_class_are_not_weighted_for_it_again():
    X, _, y = table(1500, shift=3)
    plain, balanced = (
        CoresetClassifier(SVC(class_weight=setting), random_state=0).fit(X, y)
        for setting in (None, "balanced")
    )
    assert np.array_equal(*(each.estimator_.decision_function(X) for each in (plain, balanced)))
    assert balanced.predict(X).sum() > 1.5 * plain.predict(X).sum()
    weighted = CoresetClassifier(SVC(C=1), random_state=0).fit(X, y, np.where(y, 9, 1))
    bounds = weighted.estimator_.dual_coef_  # each lies within C times its row's weight
    assert bounds.max() == pytest.approx(-bounds.min())


def test_dropped_columns_are_forgotten_inside_another_estimator():
    frame = pd.DataFrame(X).add_prefix("x")
    columns = make_column_transformer(("passthrough", list(frame)))
    learner = TransformedTargetRegressor(make_pipeline(columns, Ridge()))
    model = CoresetRegressor(learner, features=2, random_state=0).fit(frame, VALUES)
    assert model.estimator_.regressor_[-1].n_features_in_ == 2


@pytest.mark.parametrize("learner", [LogisticRegression(), KNeighborsClassifier()], ids=repr)
def test_a_class_of_one_row_is_kept(learner):
    y = np.where(np.arange(len(Y)) == 5, 7, Y)
    model = CoresetClassifier(learner, random_state=0).fit(X, y)
    assert model.classes_.tolist() == [0, 1, 7]
    assert roc_auc_score(NEW_Y, model.predict_proba(NEW_X)[:, 1]) > 0.85


@pytest.mark.parametrize("n_rows, rows", [(25, 0.1), (200, 1.0), (200, 5000)])
def test_with_all_rows_the_wrapper_changes_nothing(n_rows, rows):
    arguments = X[:n_rows], Y[:n_rows], 1 + X[:n_rows, 2] ** 2
    model = CoresetClassifier(LogisticRegression(), rows).fit(*arguments)
    assert np.array_equal(model.estimator_.coef_, LogisticRegression().fit(*arguments).coef_)


def test_one_seed_gives_one_model():
    model = CoresetClassifier(DecisionTreeClassifier(splitter="random"), random_state=3)
    assert np.array_equal(*(model.fit(X, Y).predict_proba(NEW_X) for _ in range(2)))


def test_a_rule_without_a_budget_decides_for_itself():
    model = CoresetClassifier(KNeighborsClassifier(), selector=ENN(), random_state=0).fit(X, Y)
    assert 600 < len(model.sample_indices_) < 850


@pytest.mark.parametrize("random_state", [None, 0])
def test_a_search_selects_once_for_each_fold(random_state, tmp_path, monkeypatch):
    offered, tested, choose = [], [], DistilledSelector._choose_for_budget

    def counting(self, rows, *arguments):
        offered.append(len(rows))
        return choose(self, rows, *arguments)

    def scorer(model, X, y):
        tested.append(len(y))
        return model.score(X, y)

    monkeypatch.setattr(DistilledSelector, "_choose_for_budget", counting)
    model = CoresetClassifier(
        by_name(LogisticRegression()), memory=tmp_path, random_state=random_state
    )
    grid = {"estimator__logisticregression__C": [0.1, 1, 10]}
    GridSearchCV(model, grid, cv=2, scoring=scorer, error_score="raise").fit(*frame())
    assert offered == [500, 500, 1000]
    assert tested == [500] * 6


def test_the_memory_tells_tables_and_settings_apart(tmp_path):
    def kept(y=Y, weights=None, **settings):
        model = CoresetClassifier(Recorder(), selector=RandomSelector(), memory=str(tmp_path))
        return tuple(model.set_params(**settings).fit(X, y, weights).sample_indices_)

    variants = [
        kept(),
        kept(y=Y[::-1]),
        kept(weights=1.0 + Y),
        kept(rows=0.2),
        kept(random_state=1),
    ]
    assert len(set(variants)) == 5
    assert kept() == variants[0]


def test_groups_are_routed_to_the_wrapper_and_to_the_folds_inside_it():
    groups = np.arange(len(Y)) // 50
    learner = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2)
    with sklearn.config_context(enable_metadata_routing=True):
        wrapper = CoresetClassifier(learner, random_state=0)
        search = GridSearchCV(wrapper, {}, cv=GroupKFold(2), error_score="raise")
        model = search.fit(X, Y, groups=groups).best_estimator_
    group_of_line = groups[model.sample_indices_].repeat(2)
    assert len(model.estimator_.cv) == 2
    for train, test in model.estimator_.cv:
        assert set(group_of_line[train]).isdisjoint(group_of_line[test])


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"rows": 1.5}, "rows should"),
        ({"features": 9}, "features"),
        ({"selector": "giuded"}, "guided"),
        ({"selector": Ridge()}, "fit_resample"),
        ({"estimator": Ridge()}, "is a regressor"),
        ({"estimator": KNeighborsClassifier(), "selector": "distilled"}, "soft labels"),
    ],
)
def test_a_mistake_gets_a_clear_error(settings, message):
    with pytest.raises(InputError, match=message):
        CoresetClassifier(LogisticRegression()).set_params(**settings).fit(X[:200], Y[:200])


@pytest.mark.parametrize("n_levels, gets_lines", [(3, True), (300, False)])
def test_catboost_gets_lines_only_if_its_levels_need_no_statistics(n_levels, gets_lines):
    catboost = pytest.importorskip("catboost")
    data = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "code": np.arange(len(Y)) % n_levels})
    learner = catboost.CatBoostClassifier(
        30, cat_features=["code"], thread_count=1, verbose=0, allow_writing_files=False
    )
    model = clone(CoresetClassifier(learner, random_state=0)).fit(data, Y)
    assert ("one_hot_max_size" in model.estimator_.get_params()) == gets_lines
    assert (model.calibration_ is None) == gets_lines
    assert model.score(data, Y) > 0.8


@pytest.mark.parametrize(
    "learner",
    [
        GradientBoostingRegressor(loss="absolute_error", n_estimators=30, max_depth=1),
        SVR(),
        TransformedTargetRegressor(func=np.log, inverse_func=np.exp),
    ],
)
def test_a_learner_of_the_median_is_not_taught_the_mean(learner):
    skewed = np.exp(1.2 * np.random.default_rng(0).normal(size=len(X)))
    model = CoresetRegressor(learner, rows=0.3, random_state=0).fit(X, skewed)
    assert np.median(model.predict(X)) == pytest.approx(1, abs=0.3)  # the mean is 2
