import numpy as np
from scipy.special import log_softmax

from hybridsel import MLPClassifier
from hybridsel.reduction.brief_network import BriefNetwork, TrainingBudget


def normal(rows, features):
    return np.random.default_rng(0).normal(size=(rows, features)).astype(np.float32)


def trained(X):
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2], [-0.5, 0.5])
    return MLPClassifier(max_iter=30, random_state=0).fit(X, y), y


def test_fisher_information_equals_finite_differences():
    X = normal(60, 4)
    network, _ = trained(X)
    (first, second), (bias, last_bias) = network.coefs_, network.intercepts_

    def logs(rows):
        return log_softmax((np.maximum(rows @ first + bias, 0) @ second + last_bias) / 2, axis=1)

    slopes = np.array([logs(X + step) - logs(X - step) for step in 1e-6 * np.eye(4)]) / 1e-6
    expected = np.einsum("irc,jrc,rc->ij", slopes, slopes, np.exp(logs(X)))
    np.testing.assert_allclose(
        BriefNetwork(network).fisher_information(X), expected, rtol=1e-3, atol=1e-3
    )


def test_importances_equal_replacing_columns_by_their_regressions():
    X = normal(200, 5) + normal(200, 1)
    network, y = trained(X)
    groups = [np.array([0]), np.array([1, 2]), np.array([3]), np.array([4])]

    def brier(rows):
        return ((network.predict_proba(rows) - np.eye(3)[y]) ** 2).sum()

    expected = []
    for group in groups:
        others, changed = np.delete(X, group, axis=1), X.copy()
        changed[:, group] = others @ np.linalg.lstsq(others, X[:, group], rcond=None)[0]
        expected.append((brier(changed) - brier(X)) / len(group))
    importances = BriefNetwork(network).column_importances(X, y, np.linalg.inv(X.T @ X), groups)
    np.testing.assert_allclose(importances, expected, atol=0.01)


def test_own_and_rival_are_read_from_the_probabilities():
    X = normal(200, 4)
    network, y = trained(X)
    probabilities, is_own = network.predict_proba(X), np.eye(3, dtype=bool)[y]
    own, rival = BriefNetwork(network).own_and_rival(X, y)
    np.testing.assert_array_equal(own, probabilities[is_own])
    np.testing.assert_array_equal(rival, np.where(is_own, 0, probabilities).max(axis=1))


def test_rescaled_training_equals_training_on_scaled_rows():
    X = normal(200, 3) * np.float32([1, 10, 0.1]) + 5
    y, scaled = (X[:, 2] > 5).astype(np.intp), (X - X.mean(axis=0)) / X.std(axis=0)
    budget = TrainingBudget(5, 20, 20)
    rescaled = BriefNetwork.train_rescaled(X, y, np.ones(3), budget, np.random.default_rng(0))
    plain = BriefNetwork.train(scaled, y, budget, np.random.default_rng(0))
    np.testing.assert_allclose(rescaled.probabilities(X), plain.probabilities(scaled), atol=1e-3)
