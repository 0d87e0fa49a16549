"""Guided directions."""

import tracemalloc

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.linear_model import LogisticRegression

from hybridsel import GuidedProjection


def normal(rows, features):
    return np.random.default_rng(0).normal(size=(rows, features)).astype(np.float32)


def test_projection_finds_a_plane_in_which_the_class_means_are_equal():
    X, plane = normal(3000, 12), np.linalg.qr(normal(12, 2))[0]
    projection = GuidedProjection(n_components=2, random_state=0).fit(X, (X @ plane).prod(1) > 0)
    assert np.degrees(subspace_angles(projection.components_.T, plane)).max() < 10


def test_outputs_are_uncorrelated_and_the_useful_one_is_widest():
    X = normal(2000, 6) + normal(2000, 1)
    outputs = GuidedProjection(n_components=4, random_state=0).fit_transform(X, X[:, 0] > X[:, 1])
    np.testing.assert_allclose(np.corrcoef(outputs.T), np.eye(4), atol=0.03)
    assert outputs[:, 0].std() > 3 * outputs[:, 1:].std(axis=0).max()
    assert abs(np.corrcoef(outputs[:, 0], X[:, 0] - X[:, 1])[0, 1]) > 0.99


def test_the_path_equals_a_fit_at_each_budget():
    X = normal(300, 9)
    path = GuidedProjection(random_state=0).fit_path(X, X[:, 0] > 0)
    for budget in (9, 2, None):
        alone = GuidedProjection(n_components=budget, random_state=0).fit(X, X[:, 0] > 0)
        np.testing.assert_array_equal(path(budget).transform(X), alone.transform(X))


def test_the_teacher_and_the_weights_turn_the_first_direction():
    X = normal(3000, 6)

    def heaviest(y, weights=None, **parameters):
        fitted = GuidedProjection(n_components=1, random_state=0, **parameters).fit(X, y, weights)
        return np.abs(fitted.components_[0]).argmax()

    y = 2 * X[:, 0] ** 2 + X[:, 3] > 1
    assert (heaviest(y), heaviest(y, teacher=LogisticRegression())) == (0, 3)
    is_heavy = np.arange(3000) < 700
    y = np.where(is_heavy, X[:, 1], X[:, 4]) > 0
    assert (heaviest(y), heaviest(y, np.where(is_heavy, 30, 1))) == (4, 1)


def test_a_wide_table_needs_no_matrix_of_features_by_features():
    X = normal(40, 8000)
    GuidedProjection(n_components=2).fit(X[:, :9], X[:, 0] > 0)  # compiles
    tracemalloc.start()
    GuidedProjection(n_components=2, random_state=0).fit(X, X[:, 0] > 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8000**2 * 2
