import numpy as np
import pytest
from sklearn import decomposition
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hybridsel import FDA, PCA, AntEDA, InputError

X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize("whiten", [False, True])
def test_pca_equals_scikit_learn_even_far_from_the_origin(whiten):
    expected = decomposition.PCA(4, whiten=whiten, svd_solver="full").fit_transform(X)
    ours = PCA(n_components=4, whiten=whiten).fit_transform(X + 1e7, y)
    assert ours == pytest.approx(expected, abs=1e-6)


def test_fda_equals_scikit_learn():
    fitted = FDA().fit(X, y)
    assert fitted.transform(X) == pytest.approx(LinearDiscriminantAnalysis().fit_transform(X, y))
    assert fitted.notes_ == []


@pytest.mark.parametrize("rows", [X[:3], X[:, [0, 1, 0, 1, 0]]])
def test_pca_says_when_the_rank_is_short(rows):
    fitted = PCA(n_components=4, whiten=True).fit(rows, y[: len(rows)])
    assert len(fitted.components_) == 2
    assert "2 of 4" in fitted.notes_[0]


@pytest.mark.parametrize("shrinkage", [None, "auto", 0.5])
def test_fda_explains_its_limit(shrinkage):
    fitted = FDA(n_components=5, shrinkage=shrinkage).fit(X, y)
    assert len(fitted.components_) == 2
    assert "classes - 1" in fitted.notes_[0]


def test_fda_separates_classes_of_one_row():
    rows = [0, 100, 170]
    assert np.linalg.matrix_rank(FDA().fit_transform(X[rows], y[rows])) == 2


@pytest.mark.parametrize(("method", "rows", "labels"), [(PCA, X * 0, y), (FDA, X, y * 0)])
def test_no_direction_is_noted(method, rows, labels):
    fitted = method().fit(rows, labels)
    assert fitted.transform(rows).shape == (len(rows), 1)
    assert "no direction" in fitted.notes_[0]


@pytest.mark.parametrize("target", [y, np.arange(len(y)) % 12, X[:, 0]], ids=["3", "12", "numbers"])
def test_pca_ignores_the_target(target):
    assert np.array_equal(PCA().fit(X).components_, PCA().fit(X, target).components_)


def test_fda_says_that_it_misses_a_column_without_spread_in_the_classes():
    assert "never within one" in FDA().fit(np.column_stack([X, y]), y).notes_[0]


@pytest.mark.parametrize("method", [PCA, FDA, AntEDA])
def test_values_whose_squares_overflow_are_refused(method):
    with pytest.raises(InputError, match="Scale it first"):
        method().fit(X * 1e200, y)


@pytest.mark.parametrize("method", [PCA, FDA])
def test_values_whose_squares_vanish_still_give_a_feature(method):
    assert method().fit_transform(X * 1e-200, y).shape[1] >= 1


@pytest.mark.filterwarnings("error")
def test_classes_of_one_row_give_no_warning():
    assert FDA(shrinkage=0.5).fit(X[:30], np.arange(30) % 20).components_.shape == (13, 13)
