import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_circles, make_classification

from hybridsel import InputError, MLPClassifier, NeuroFuzzyClassifier, RBFClassifier
from tests.networks import naive_gradient_networks as naive

X, y = make_classification(150, 18, n_informative=6, n_classes=4, random_state=0)
NETWORKS = [
    NeuroFuzzyClassifier(random_state=0),
    NeuroFuzzyClassifier(solver="paper", random_state=0),
    RBFClassifier(random_state=0),
]


@pytest.mark.parametrize("solver", ["adam", "paper"])
def test_fuzzy_predictions_follow_from_the_rules(solver):
    shifted = X * np.arange(1, 19) + 100
    model = NeuroFuzzyClassifier(n_rules=7, solver=solver, random_state=0).fit(shifted, y)
    scores = naive.fuzzy_scores(shifted, model.centres_, model.widths_, model.consequents_)
    shares = softmax(scores, axis=1) if solver == "adam" else scores.clip(min=1e-4)
    assert_allclose(model.predict_proba(shifted), shares / shares.sum(1, keepdims=True), atol=1e-4)


def test_rbf_predictions_follow_from_the_units():
    model = RBFClassifier(n_units=37, random_state=0).fit(X + 100, y)
    units = model.centres_, model.widths_[:, None], model.coef_.T, model.intercept_
    assert_allclose(model.predict_proba(X + 100), naive.rbf(X + 100, *units), atol=1e-4)


@pytest.mark.parametrize("network", NETWORKS, ids=repr)
def test_it_learns_a_ring_at_any_scale_and_origin(network):
    points, rings = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    points = 1e4 + 100 * points
    assert clone(network).fit(points[:200], rings[:200]).score(points[200:], rings[200:]) > 0.98


@pytest.mark.parametrize("network", NETWORKS[:2], ids=repr)
def test_a_row_far_from_every_rule_follows_the_nearest(network):
    model = clone(network).set_params(n_rules=4).fit(X, y)
    far = 300 * X[:20]
    exponents = naive.exponents(far, model.centres_, model.widths_)
    assert not np.exp(exponents).any()  # computed as printed, the output would be 0 / 0
    assert list(model.predict(far)) == list(model.consequents_[exponents.argmax(1)].argmax(1))


def test_the_rule_count_does_not_depend_on_the_feature_count():
    fits = [NeuroFuzzyClassifier(max_iter=1).fit(rows, y) for rows in (X[:, :1], np.tile(X, 4))]
    assert len(fits[0].centres_) == len(fits[1].centres_)


@pytest.mark.parametrize("rate", [10.0, 1e4, 1e8, 1e300])
@pytest.mark.parametrize(
    "network", [*NETWORKS, MLPClassifier(hidden_layer_sizes=(9,) * 4, random_state=0)], ids=repr
)
def test_a_huge_rate_gives_probabilities_or_names_itself(network, rate):
    model = clone(network).set_params(learning_rate=rate, max_iter=5)
    try:
        model.fit(X, y)
    except InputError as error:
        assert "learning_rate" in str(error)
    else:
        assert_allclose(model.predict_proba(np.vstack((X, 1e12 * X))).sum(axis=1), 1, rtol=1e-5)
