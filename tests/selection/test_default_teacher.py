"""The default teacher's trees, the student that replaces it, and swaps among a few rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from hybridsel import DistilledSelector, GuidedSelector, InputError, MLPClassifier
from hybridsel.sampling.rows import Rows
from hybridsel.selection.guided import correction, outputs
from hybridsel.selection.guided.correction import corrected_by_trees
from hybridsel.selection.guided.rounds import Scores
from hybridsel.selection.guided.swaps import improve_by_swaps
from hybridsel.task import Regression
from tests.bundles import bundle


def stripes(n_stripes, n_classes=2, n_rows=3000):
    X = np.random.default_rng(0).random((n_rows, 3))
    return X, (n_stripes * X[:, 0]).astype(int) % n_classes


def constant_outputs(rows):
    return np.tile(rows.task.constant(rows.y), (len(rows), 1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_trees_learn_what_the_teacher_missed(n_classes):
    X, y = stripes(6, n_classes)
    rows = bundle(y, X)
    corrected = corrected_by_trees(constant_outputs(rows), rows, np.random.default_rng(0))
    assert (corrected.argmax(axis=1) == y).mean() > 0.95
    np.testing.assert_allclose(corrected.sum(axis=1), 1)


def test_trees_correct_values_in_the_targets_unit():
    X, y = stripes(6)
    rows = Rows.from_arrays(X, 1e6 + 50.0 * y, Regression())
    corrected = corrected_by_trees(constant_outputs(rows), rows, np.random.default_rng(0))
    assert np.abs(corrected[:, 0] - rows.y).mean() < 5
    assert rows.y.min() <= corrected.min() < corrected.max() <= rows.y.max()


@pytest.mark.parametrize("seed", range(3))
def test_trees_leave_the_outputs_alone_if_the_labels_are_noise(seed):
    rng = np.random.default_rng(seed)
    rows = bundle(rng.integers(2, size=3000), rng.random((3000, 5)))
    given = constant_outputs(rows)
    np.testing.assert_array_equal(corrected_by_trees(given, rows, rng), given)


def test_every_part_of_a_long_table_is_corrected(monkeypatch):
    monkeypatch.setattr(correction, "_MAX_PART_ROWS", 2000)
    X, y = stripes(4, n_rows=5000)
    rows = bundle(y, X)
    corrected = corrected_by_trees(constant_outputs(rows), rows, np.random.default_rng(0))
    assert (corrected[np.arange(len(y)), y] > 0.6).mean() > 0.95


def test_trees_do_not_learn_from_rows_without_weight():
    X, y = stripes(4, n_rows=6000)
    is_weightless = np.arange(len(y)) % 3 > 0
    rows = replace(bundle(np.where(is_weightless, 1 - y, y), X), weights=1.0 - is_weightless)
    corrected = corrected_by_trees(constant_outputs(rows), rows, np.random.default_rng(0))
    assert (corrected.argmax(axis=1) == y).mean() > 0.95


def test_a_named_teacher_is_not_corrected(monkeypatch):
    monkeypatch.setattr(outputs, "corrected_by_trees", None)
    fitted = DistilledSelector(rows=1.0, teacher=DummyClassifier()).fit(*stripes(4))
    assert np.abs(fitted.soft_labels_ - 0.5).max() < 0.05


def test_a_student_that_beats_the_default_teacher_replaces_it():
    X, y = stripes(90)
    tree = DecisionTreeClassifier()
    fitted = DistilledSelector(rows=1.0, student=tree, random_state=0).fit(X[:, :1], y)
    assert "DecisionTreeClassifier predicts this table better" in fitted.notes_[0]
    assert (fitted.soft_labels_.argmax(axis=1) == y).mean() > 0.93


@pytest.mark.parametrize("selector", [GuidedSelector, DistilledSelector])
def test_on_a_noisy_table_the_student_sees_only_small_sets(selector):
    seen = []

    class Recording(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            seen.append(len(np.unique(X, axis=0)))
            return super().fit(X, y, sample_weight)

    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = (X[:, 0] + rng.normal(size=2000) > 0).astype(int)
    fitted = selector(rows=0.1, student=Recording(), random_state=0).fit(X, y)
    assert fitted.notes_ == []
    assert len(seen) > 1
    assert max(seen) <= 510


def test_swaps_replace_misleading_rows_and_keep_every_class():
    X = np.linspace(-1, 1, 60)[:, None]
    truth = (X[:, 0] > 0).astype(int)
    y = truth.copy()
    y[[0, 59]] = 1, 0
    target, start = np.eye(2)[truth], np.array([0, 59, 10, 50])

    def acquisition(candidates, _):
        return Scores(target[candidates, y[candidates]])

    rng = np.random.default_rng(0)
    chosen = improve_by_swaps(MLPClassifier(), bundle(y, X), target, start, acquisition, rng)
    assert len(set(chosen)) == 4
    assert set(y[chosen]) == {0, 1}
    assert (y[chosen] == truth[chosen]).all()


def test_a_long_table_of_one_class_needs_no_trees():
    X, y = stripes(1)
    assert len(GuidedSelector(rows=60).fit(X, y).sample_indices_) == 60


def test_a_name_in_place_of_a_student_gets_a_clear_error():
    with pytest.raises(InputError, match="student should be an estimator object"):
        GuidedSelector(student="boosting").fit(*stripes(2, n_rows=50))


@pytest.mark.parametrize("n_times", [600, 3])
def test_with_a_time_the_teacher_does_not_memorise_groups(n_times):
    rng, groups = np.random.default_rng(0), np.arange(600) % 100
    X = rng.normal(size=(100, 5))[groups] + rng.normal(0, 0.001, (600, 5))
    y, time = rng.integers(2, size=100)[groups], np.arange(600) * n_times // 600
    selector = DistilledSelector(rows=1.0, teacher=DecisionTreeClassifier(), random_state=0)
    soft_labels = selector.fit(X, y, groups=groups, time=time).soft_labels_
    assert soft_labels[np.arange(600), y].mean() < 0.7
