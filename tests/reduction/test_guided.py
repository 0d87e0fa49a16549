"""Guided directions and columns."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from hybridsel import GuidedColumns, GuidedProjection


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


def test_columns_that_only_matter_together_rank_first_and_constant_ones_last():
    X = normal(2000, 15)
    X[:, 0] = 7
    fitted = GuidedColumns(n_features=2, random_state=0).fit(X, X[:, 4] * X[:, 9] > 0)
    assert fitted.get_support(indices=True).tolist() == [4, 9]
    assert sorted(fitted.ranking_) == list(range(15)) and fitted.ranking_[-1] == 0


@pytest.mark.parametrize("copies", [2, 3, 8])
def test_exactly_one_copy_of_a_needed_column_stays(copies):
    X = normal(2000, 30)
    X[:, :copies] = X[:, :1]
    y = 2 * X[:, 0] + X[:, 20] + X[:, 21] > 0
    kept = GuidedColumns(n_features=3, random_state=0).fit(X, y).get_support(indices=True)
    assert kept[0] < copies and kept[1:].tolist() == [20, 21]


def test_a_categorical_column_counts_once_whatever_its_codes():
    X = np.random.default_rng(0).choice([-3, 0.5, 2, 9, 1e12], size=(1500, 6))
    y = np.isin(X[:, 3], [0.5, 9])
    fitted = GuidedColumns(n_features=1, categorical_features=[True] * 6, random_state=0).fit(X, y)
    assert fitted.get_support(indices=True).tolist() == [3]
