"""The size that `shrink` finds, with any methods and splits."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import hybridsel
from hybridsel.experiment import backends
from hybridsel.pipeline.evaluate import evaluate

QUICK = {"network": LogisticRegression(), "selector": "random", "reducer": "mrmr"}


@pytest.mark.slow
def test_a_tall_easy_table_is_within_and_steady():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 6))
    y = 3 * X[:, 0] + 2 * X[:, 1] + rng.logistic(size=12_000) > 0
    results = [hybridsel.shrink(X, y, seed=seed) for seed in range(2)]
    assert [each.verdict.finding for each in results] == ["within"] * 2
    assert [each.columns for each in results] == [["x0", "x1"]] * 2
    assert max(len(each.rows) for each in results) < 600


def test_a_size_is_confirmed_on_new_folds_and_the_file_is_chosen_from_all_rows(easy, monkeypatch):
    splits = {}

    def watch(dataset, truth, fitter, pipeline, test, draw):
        assert not np.isin(test, fitter.positions).any()
        splits[fitter.context.seed] = frozenset(test.tolist())
        return evaluate(dataset, truth, fitter, pipeline, test, draw)

    monkeypatch.setattr(backends, "evaluate", watch)
    shrunk = hybridsel.shrink(easy, tolerance=2, **QUICK)
    assert (shrunk.verdict.finding, shrunk.columns) == ("within", ["f2", "f5"])
    assert len(set(splits.values())) == len(splits) == 10
    assert shrunk.verdict.test_rows == 2400
    assert all(fold.intersection(shrunk.rows.tolist()) for fold in splits.values())


@pytest.mark.slow
def test_a_rare_class_is_not_given_up_for_accuracy(loans):
    assert {"x0", "x1"} <= set(hybridsel.shrink(loans).columns)
    assert hybridsel.shrink(loans, features=1).verdict.finding != "within"
    by_accuracy = hybridsel.shrink(loans, metric="accuracy").verdict
    assert (by_accuracy.finding, by_accuracy.has_learnt) == ("cannot-shrink", False)


@pytest.mark.slow
def test_one_positive_row_in_a_thousand_keeps_its_columns():
    X = np.random.default_rng(0).normal(size=(15_000, 6))
    assert {"x0", "x1"} & set(hybridsel.shrink(X, X[:, 0] + X[:, 1] > 4.37).columns)


@pytest.mark.parametrize(
    "network",
    [{"name": "boosting", "max_iter": 20}, LGBMClassifier(n_estimators=20), RidgeClassifier],
)
def test_any_learner_judges(easy, network):
    shrunk = hybridsel.shrink(easy, network=network, features=2, rows=0.3)
    assert shrunk.columns == ["f2", "f5"] and shrunk.verdict.metrics["auc"].value > 95


def test_an_import_path_needs_permission(command, easy):
    arguments = ["shrink", easy, "-o", "out", "--rows", 99, "--network", "sklearn.svm.LinearSVC"]
    assert "--allow-import" in command(*arguments, status=1).stderr
    assert "LinearSVC" in command(*arguments, "--allow-import").stdout


@pytest.mark.parametrize("method", [{"selector": "drop3"}, {"reducer": "cfs"}])
@pytest.mark.slow
def test_a_method_without_a_budget_keeps_what_it_will_and_leaves_the_rest(easy, method):
    verdict = hybridsel.shrink(easy, **method).verdict
    cuts = verdict.rows_kept < verdict.rows, verdict.features_kept < verdict.features
    assert cuts == ("selector" in method, "reducer" in method)


@pytest.mark.slow
def test_the_number_of_jobs_changes_nothing(easy):
    one, two = (hybridsel.shrink(easy, tolerance=4, jobs=jobs) for jobs in (1, 2))
    assert one.rows.tolist() == two.rows.tolist() and str(one.verdict) == str(two.verdict)


@pytest.mark.slow
def test_a_size_that_the_learner_refuses_is_too_small_and_no_error(easy):
    options = {"network": KNeighborsClassifier(300), "selector": "random", "reducer": "none"}
    assert 300 <= len(hybridsel.shrink(easy, tolerance=40, **options).rows) < 2400
    with pytest.raises(hybridsel.InputError, match="n_neighbors"):
        hybridsel.shrink(easy, rows=100, **options)


@pytest.mark.slow
def test_a_table_that_gains_with_every_row_keeps_most_of_them():
    """Each of 600 points has its own class, so a learner gains with every row that it sees."""
    rng = np.random.default_rng(0)
    points = rng.integers(600, size=1600)
    X = rng.normal(size=(600, 4))[points] + rng.normal(0, 0.001, (1600, 4))
    y = rng.integers(2, size=600)[points]
    settings = {"network": "knn", "reducer": "none", "metric": "accuracy", "tolerance": 4}
    assert hybridsel.shrink(X, y, selector="kmeans", **settings).verdict.rows_kept >= len(
        set(points)
    )


@pytest.mark.slow
def test_the_best_size_so_far_counts_all_rows_if_it_keeps_them(easy):
    states, options = [], {"selector": "none", "reducer": "mrmr", "network": "knn"}
    shrunk = hybridsel.shrink(easy, progress=lambda *state: states.append(state[2]), **options)
    best = [state for state in states if state.startswith("Best")]
    assert best and all(f" {len(shrunk.rows):,} rows" in state for state in best)


def test_a_test_file_of_copies_is_said_to_be_all_copies(easy, caplog):
    pd.read_csv(easy).head(50).to_csv("copies.csv", index=False)
    hybridsel.shrink(easy, test="copies.csv", rows=50, selector="random", network="tree")
    assert "100 % of the test rows" in caplog.text


def test_the_newest_rows_and_every_fold_can_be_in_the_file(easy):
    table = pd.read_csv(easy)
    in_time = hybridsel.shrink(table, time="f0", rows=300, **QUICK)
    assert table["f0"][in_time.rows].max() > table["f0"].quantile(0.95)
    parts = table.assign(part=table.index % 4)
    by_folds = hybridsel.shrink(parts, target="label", folds="part", rows=300, **QUICK)
    assert set(by_folds.data["part"]) == {0, 1, 2, 3}


@pytest.mark.slow
def test_a_test_file_judges_the_very_file_and_chooses_nothing(csv, easy):
    table = pd.read_csv(easy)
    train, test = csv(table[:2000], name="train.csv"), table[2000:]
    shuffled = test.assign(label=test["label"].sample(frac=1, random_state=0).to_numpy())
    honest, spoilt = (
        hybridsel.shrink(train, test=each, tolerance=3, **QUICK) for each in (test, shuffled)
    )
    assert (honest.rows.tolist(), honest.columns) == (spoilt.rows.tolist(), spoilt.columns)
    assert (honest.verdict.rows, honest.verdict.test_rows) == (2000, 400)
    model = hybridsel.fit({"dataset": honest.data, "network": LogisticRegression()})
    assert honest.verdict.accuracy == pytest.approx(
        100 * (model.predict(test) == test["label"]).mean()
    )
    assert (spoilt.verdict.finding, spoilt.verdict.learnt_on_other_rows) == ("unclear", True)


@pytest.mark.slow
def test_random_rows_are_written_where_picked_ones_need_more():
    """Picked rows crowd the border between the classes, which misleads a naive Bayes model."""
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.15
    X = rng.normal(size=(6000, 2)) + 1.5 * y[:, None]
    options = {"network": GaussianNB(), "reducer": "none", "metric": "log_loss", "tolerance": 3}
    verdict = hybridsel.shrink(X, y, **options).verdict
    assert (verdict.finding, verdict.selector) == ("within", None)
    assert (
        verdict.rows_kept < hybridsel.shrink(X, y, selector="guided", **options).verdict.rows_kept
    )


@pytest.mark.slow
def test_the_learner_trains_on_all_rows_only_as_the_control(easy):
    sizes = []

    class Recording(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            sizes.append(len(np.unique(X, axis=0)))  # a row with soft labels is two lines
            return super().fit(X, y, sample_weight)

    hybridsel.shrink(easy, network=Recording(), rows=240, reducer="none", jobs=1)
    assert min(sizes) < 100  # as a student, on the first rows
    assert sizes.count(1920) == 10  # once on each fold of the search and of the confirmation
