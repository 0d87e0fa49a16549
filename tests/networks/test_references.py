import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from hybridsel import BoostingClassifier, InputError, KNNClassifier, TreeClassifier

rng = np.random.default_rng(0)
y = rng.choice(["a", "b", "c"], 300)


@pytest.mark.parametrize("settings", [{}, {"max_depth": 3}, {"min_samples_leaf": 300}])
def test_the_tree_agrees_with_scikit_learn_even_on_its_thresholds(settings):
    X, new = 2.0 * rng.integers(4, size=(300, 5)), rng.integers(8, size=(500, 5))
    ours = TreeClassifier(random_state=0, **settings).fit(X, y)
    theirs = DecisionTreeClassifier(criterion="entropy", random_state=0, **settings).fit(X, y)
    assert_array_equal(ours.predict_proba(new), theirs.predict_proba(new))


@pytest.mark.parametrize("features", [3, 20])
def test_the_neighbours_agree_with_scikit_learn(features):
    X, new = (rng.normal(size=(rows, features)).astype(np.float32) for rows in (300, 1100))
    expected = KNeighborsClassifier(1).fit(X, y).predict(new)
    assert_array_equal(KNNClassifier().fit(X, y).predict(new), expected)


def test_all_rows_vote_when_there_are_too_few():
    model = KNNClassifier(n_neighbors=9).fit([[0], [1], [2], [3]], [0, 1, 1, 1])
    assert model.predict_proba([[0]]).tolist() == [[0.25, 0.75]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model", [KNNClassifier(), TreeClassifier(), BoostingClassifier(max_iter=1)]
)
def test_few_rows_of_many_classes_give_no_warning(model):
    X = np.arange(30.0)[:, None]
    assert model.fit(X, np.arange(30) % 20).predict_proba(X).shape == (30, 20)


def test_the_tree_refuses_negative_weights():
    with pytest.raises(InputError, match="none below 0"):
        TreeClassifier().fit([[0], [1], [2]], [0, 1, 1], sample_weight=[1, -1, 1])
