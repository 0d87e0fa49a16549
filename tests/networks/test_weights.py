"""Row weights, class weights and soft labels, as users of the estimators meet them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import hybridsel
from hybridsel import InputError, MLPClassifier, NeuroFuzzyClassifier, RBFClassifier

GRADIENT_TRAINED = [
    MLPClassifier(random_state=0),
    MLPClassifier(max_iter=40, random_state=0),
    RBFClassifier(random_state=0),
    NeuroFuzzyClassifier(random_state=0),
    NeuroFuzzyClassifier(solver="paper", learning_rate=0.1, random_state=0),
]
each = pytest.mark.parametrize("network", GRADIENT_TRAINED, ids=repr)
# The feature says nothing, so the best prediction is each class's share of the weight.
X = np.tile([[-1.0], [1.0]], (400, 1))
y = (np.arange(800) // 2 % 4 == 0).astype(int)


def share_of_last(network, **arguments):
    return network.fit(X, y, **arguments).predict_proba(X)[:, -1].mean()


@pytest.mark.parametrize(
    "network", [*GRADIENT_TRAINED, hybridsel.TreeClassifier(), hybridsel.BoostingClassifier()]
)
def test_weights_move_the_probabilities(network):
    assert share_of_last(clone(network)) == pytest.approx(0.25, abs=0.04)
    weights = np.where(y == 1, 900, 100)
    assert share_of_last(clone(network), sample_weight=weights) == pytest.approx(0.75, abs=0.04)


@each
@pytest.mark.parametrize(("setting", "share"), [("balanced", 0.5), ({1: 9.0}, 0.75)])
def test_class_weights(network, setting, share):
    network = clone(network).set_params(class_weight=setting)
    assert share_of_last(network) == pytest.approx(share, abs=0.04)


@each
def test_soft_labels_are_learnt_even_for_a_class_that_no_row_has(network):
    soft = np.where(X > 0, [0.1, 0.3, 0.6], [0.7, 0.2, 0.1])
    fitted = clone(network).fit(X, y, soft_labels=soft)
    assert fitted.classes_.tolist() == [0, 1, 2]
    assert_allclose(fitted.predict_proba(X), soft, atol=0.06)


def test_class_weights_apply_to_each_part_of_a_soft_label():
    network = MLPClassifier(class_weight={1: 4.0}, random_state=0)
    soft = np.tile([0.8, 0.2], (len(X), 1))
    assert share_of_last(network, soft_labels=soft) == pytest.approx(0.5, abs=0.02)


def test_a_row_of_weight_zero_is_as_if_absent():
    rows, labels = load_wine(return_X_y=True)
    rows, kept = scale(rows), np.arange(len(labels)) % 3 > 0
    for network in GRADIENT_TRAINED[:4]:
        without = clone(network).fit(rows[kept], labels[kept]).predict_proba(rows)
        zeroed = clone(network).fit(rows, labels, sample_weight=5.0 * kept).predict_proba(rows)
        assert_allclose(zeroed, without, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": -np.ones(800)}, "none below 0"),
        ({"sample_weight": np.ones(3)}, "800 finite"),
        ({"sample_weight": np.zeros(800)}, "all zero"),
        ({"soft_labels": np.ones((800, 2))}, "sum of 1"),
        ({"soft_labels": np.ones((800, 1))}, "2 probabilities"),
    ],
)
def test_bad_weights_and_soft_labels_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        MLPClassifier().fit(X, y, **arguments)


def test_a_class_weight_for_no_class_is_an_error():
    with pytest.raises(InputError, match="class_weight names 'yes'"):
        MLPClassifier(class_weight={"yes": 2.0}).fit(X, y)


@each
def test_divergence_is_an_error(network):
    rows, labels = load_wine(return_X_y=True)
    with pytest.raises(InputError, match=r"diverged\. Lower learning_rate, which is 1000"):
        clone(network).set_params(learning_rate=1000.0).fit(scale(rows), labels)
