"""Guided and distilled rows: their teachers, their metrics and their budgets."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import hybridsel
from hybridsel import DistilledSelector, GuidedSelector, MLPClassifier, MVSSelector, RandomSelector
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import metrics_of

each_selector = pytest.mark.parametrize(
    "selector", [GuidedSelector, DistilledSelector, MVSSelector]
)


def noisy(rows, columns=6, shift=-2.5):
    """Return features, labels with a rare class, and that class's true probabilities."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    truth = expit(1.2 * X[:, 0] + np.abs(X[:, 1]) * X[:, 2] + shift)
    return X, (rng.random(rows) < truth).astype(int), truth


@each_selector
def test_a_path_equals_plain_fits_whatever_was_asked_before(selector):
    X, y, _ = noisy(600)
    fit_at = selector(random_state=3).fit_path(X, y)
    path = [fit_at(rows) for rows in (300, 20, 0.15)]
    for fitted in path:
        plain = clone(fitted).fit(X, y)
        np.testing.assert_equal(vars(fitted), vars(plain))
    with pytest.raises(InputError, match="only 600 rows"):
        fit_at(601)


@pytest.mark.parametrize("selector", [GuidedSelector, DistilledSelector])
@pytest.mark.parametrize(
    "teacher",
    [
        LGBMClassifier(n_estimators=5),
        XGBClassifier(n_estimators=5),
        KNeighborsClassifier(1),
        LogisticRegression(class_weight={"rare": 5}),
    ],
    ids=lambda teacher: type(teacher).__name__,
)
def test_any_teacher_takes_words_gaps_and_a_class_of_one_row(selector, teacher):
    X, y, _ = noisy(200, 3)
    frame = pd.DataFrame({"a": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "b": list("uvwx") * 50})
    labels = pd.Series(np.array(["common", "rare"])[y]).mask(frame.index == 7, "lone")
    chosen = selector(rows=70, teacher=teacher, random_state=0).fit(frame, labels).sample_indices_
    assert len(chosen) == 70
    assert labels[chosen].nunique() == 3


@pytest.mark.parametrize("selector", [GuidedSelector, DistilledSelector])
@pytest.mark.parametrize(("rows", "columns", "classes"), [(50, 3, 2), (520, 8, 26), (40, 2000, 2)])
def test_odd_shapes_meet_the_budget_and_keep_every_class(selector, rows, columns, classes):
    X, y = np.random.default_rng(0).normal(size=(rows, columns)), np.arange(rows) % classes
    fit_at = selector(random_state=0).fit_path(X, y)
    for count in (classes, rows - 1):
        kept = fit_at(count).sample_indices_
        assert (len(kept), len(set(y[kept]))) == (count, classes)


@each_selector
def test_rows_that_weigh_nothing_neither_teach_nor_stay(selector):
    X, y, _ = noisy(1200, shift=0)
    weights = 1.0 * (np.arange(1200) % 3 == 0)
    y = np.where(weights > 0, y, 1 - y)
    fitted = selector(rows=150, random_state=0).fit(X, y, sample_weight=weights)
    kept = fitted.sample_indices_
    assert weights[kept].all()
    if selector is DistilledSelector:
        assert np.corrcoef(X[kept, 0], fitted.soft_labels_[:, 1])[0, 1] > 0.4


@pytest.mark.parametrize(
    ("teacher", "columns"), [(None, 5), (None, 300), (DecisionTreeClassifier(), 5)]
)
def test_soft_labels_do_not_repeat_labels_that_are_noise(teacher, columns):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, columns)), rng.integers(2, size=600)
    soft = DistilledSelector(rows=1.0, teacher=teacher, random_state=0).fit(X, y).soft_labels_
    assert log_loss(y, soft) == pytest.approx(np.log(2), abs=0.02)


@pytest.mark.parametrize("keyword", ["groups", "time"])
def test_a_teacher_does_not_learn_a_label_from_the_rows_own_group_or_day(keyword):
    rng, group = np.random.default_rng(0), np.arange(1200) // 4
    X = rng.normal(size=(300, 3))[group] + rng.normal(scale=1e-3, size=(1200, 3))
    y = rng.integers(2, size=300)[group]
    selector = DistilledSelector(rows=1.0, teacher=KNeighborsClassifier(1), random_state=0)
    assert log_loss(y, selector.fit(X, y).soft_labels_) < 0.3
    assert log_loss(y, selector.fit(X, y, **{keyword: group}).soft_labels_) > 0.65


def test_lines_hold_each_row_once_for_each_class_with_its_weight():
    X, y, _ = noisy(300)
    frame = pd.DataFrame(X, index=np.arange(300) + 50)
    labels = pd.Series(np.array(["z", "a"])[y], index=frame.index, dtype="category", name="kind")
    selector, weights = DistilledSelector(rows=40, random_state=0), np.linspace(1, 2, 300)
    lines, line_labels = selector.fit_resample(frame, labels, sample_weight=weights)
    rows = selector.sample_indices_
    pd.testing.assert_frame_equal(lines, frame.iloc[rows.repeat(2)])
    expected = pd.Series(["a", "z"] * 40, index=lines.index, dtype=labels.dtype, name="kind")
    pd.testing.assert_series_equal(line_labels, expected)
    assert selector.classes_.tolist() == ["a", "z"]
    np.testing.assert_allclose(selector.soft_labels_.sum(axis=1), 1, atol=1e-5)
    by_row = selector.sample_weight_.reshape(40, 2)
    np.testing.assert_allclose(by_row, selector.soft_labels_ * weights[rows, None])


@pytest.mark.slow
def test_the_control_has_the_same_labels_and_the_choice_of_rows_beats_it():
    X, y, _ = noisy(9000)
    trees = LGBMClassifier(n_estimators=30, learning_rate=0.3, num_leaves=8, verbose=-1, n_jobs=1)
    everything = DistilledSelector(rows=1.0, random_state=0).fit(X, y).soft_labels_

    def error(choice):
        selector = DistilledSelector(rows=150, choice=choice, random_state=0).fit(X, y)
        rows, soft = selector.sample_indices_, selector.soft_labels_
        np.testing.assert_array_equal(soft, everything[rows])
        lines = X[rows].repeat(2, axis=0), [0, 1] * 150
        network = MLPClassifier(random_state=0).fit(X[rows], y[rows], soft_labels=soft)
        boosted = clone(trees).fit(*lines, sample_weight=selector.sample_weight_)
        return [np.square(m.predict_proba(X) - everything).mean() for m in (network, boosted)]

    assert np.less(error("guided"), error("random")).all()


def test_every_metric_can_be_served():
    X, y, _ = noisy(100)
    for name in metrics_of("classification"):
        assert len(GuidedSelector(rows=9, metric=name).fit(X, y).sample_indices_) == 9
    with pytest.raises(InputError, match="metric should be 'accuracy'"):
        GuidedSelector(metric="AUC").fit(X, y)


@pytest.mark.slow
def test_each_metric_gets_rows_that_serve_it():
    X, y, _ = noisy(26_000)

    def scores_at(seed, selector):
        kept = selector.set_params(random_state=seed).fit_resample(X[:6000], y[:6000])
        network = MLPClassifier(random_state=seed).fit(*kept)
        proba, truth = network.predict_proba(X[6000:])[:, 1], y[6000:]
        return {
            "accuracy": np.mean((proba > 0.5) == truth),
            "balanced_accuracy": recall_score(truth, proba > 0.5, average="macro"),
            "f1": f1_score(truth, proba > 0.5),
            "auc": roc_auc_score(truth, proba),
            "log_loss": -log_loss(truth, proba),
        }

    def scores(selector):
        """The median of three seeds: one fit on 300 rows can be out by three points."""
        return pd.DataFrame([scores_at(seed, selector) for seed in range(3)]).median().to_dict()

    random = scores(RandomSelector(rows=300))
    served = {m: scores(GuidedSelector(rows=300, metric=m)) for m in random}
    for metric, own in served.items():
        assert own[metric] > random[metric], metric
        assert own[metric] > max(other[metric] for other in served.values()) - 0.015, metric
    both = scores(GuidedSelector(rows=300))
    assert all(both[metric] > served[metric][metric] - 0.02 for metric in ("accuracy", "auc"))


def test_a_class_of_a_dozen_rows_is_kept_for_the_ranking():
    X, y, _ = noisy(5000, shift=0)
    X[:12, 3], y[:12] = X[:12, 3] + 2, 2
    assert (GuidedSelector(rows=0.1, random_state=0).fit_resample(X, y)[1] == 2).sum() >= 10


def test_a_run_scores_noise_at_chance_beside_the_soft_control(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 5))).assign(label=rng.choice(["a", "b"], 1500))
    table.to_csv(tmp_path / "noise.csv", index=False)
    teacher = {"class": "sklearn.tree.DecisionTreeClassifier", "class_weight": {"a": 2}}
    config = {
        "dataset": str(tmp_path / "noise.csv"),
        "selector": {"name": "distilled", "rows": 0.2, "teacher": teacher},
        "evaluation": {"protocol": "cv", "folds": 2, "repeats": 1},
    }
    (row,) = (
        hybridsel.run(config, allow_import=True)
        .summary.query("rows_kept == 150")
        .head(1)
        .itertuples()
    )
    assert row.auc == pytest.approx(50, abs=4)
    assert row.auc_random_soft == pytest.approx(50, abs=4)


def test_prescaled_columns_reach_the_teacher_with_their_spreads():
    X, y, _ = noisy(400, shift=0)
    X[:, 0] *= 1e-4  # the column that decides, which a neighbour rule then cannot see
    selector = DistilledSelector(rows=1.0, teacher=KNeighborsClassifier(25), random_state=0)
    rescaled = log_loss(y, selector.fit(X, y).soft_labels_)
    assert log_loss(y, selector.set_params(prescaled=True).fit(X, y).soft_labels_) > rescaled + 0.05
    X[0, 0] = np.nan
    with pytest.raises(InputError, match="none missing"):
        selector.fit(X, y)


@pytest.mark.parametrize("codes", [[-2, -1], [0.25, 0.5], [1e12, 2e12]])
def test_any_numbers_may_name_the_levels(codes):
    y = np.arange(80) % 2
    selector = DistilledSelector(categorical_features=[0], random_state=0)
    X = np.take(codes, y)[:, None].astype(float)
    assert selector.fit(X, y).soft_labels_.max(axis=1).min() > 0.8
    assert X[1, 0] == codes[1]


def test_a_teacher_that_refuses_few_rows_can_still_guide():
    X = np.random.default_rng(0).normal(size=(200, 2))
    selector = GuidedSelector(rows=50, teacher=KNeighborsClassifier(40), random_state=0)
    assert len(selector.fit(X, X[:, 0] > 0).sample_indices_) == 50


def test_a_teacher_may_refuse_few_rows_with_an_error_of_its_own():
    class Choosy(LogisticRegression):
        def fit(self, X, y):
            if len(X) < 100:
                raise RuntimeError("All features are constant.")
            return super().fit(X, y)

    X, y, _ = noisy(200)
    selector = GuidedSelector(rows=50, teacher=Choosy(), random_state=0)
    assert len(selector.fit(X, y).sample_indices_) == 50


def test_a_tiny_budget_of_many_classes_gets_a_row_from_each_cluster():
    rng, clusters = np.random.default_rng(0), np.arange(1440) % 36
    X = 10 * rng.normal(size=(36, 8))[clusters] + rng.normal(size=(1440, 8))
    kept = GuidedSelector(rows=36, random_state=0).fit(X, clusters // 3).sample_indices_
    assert len(set(clusters[kept])) >= 33  # a draw by class would miss about ten
