"""The default MLP, which finds its own regularisation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score

import hybridsel
from hybridsel import InputError, MLPClassifier
from hybridsel.networks import tuning
from hybridsel.networks.engine.layers import new_net, views
from tests.networks import naive_gradient_networks as naive

X = np.random.default_rng(0).normal(size=(9000, 8))
CLEAN = (X[:, 0] * X[:, 1] > 0).astype(int)
NOISY = (X[:, 0] + 3 * np.random.default_rng(1).normal(size=9000) > 0).astype(int)


def fitted(y, rows=1000, **settings):
    return MLPClassifier(random_state=0, **settings).fit(X[:rows], y[:rows])


def test_a_clean_table_gets_less_decay_and_more_epochs_than_a_noisy_one():
    clean, noisy = fitted(CLEAN), fitted(NOISY)
    assert clean.weight_decay_ < noisy.weight_decay_ / 5
    assert clean.n_iter_ > noisy.n_iter_
    assert clean.score(X[1000:], CLEAN[1000:]) > 0.96


@pytest.mark.parametrize(("rows", "ratio"), [(50, 1.1), (300, 1.02), (3000, 1.005)])
def test_on_noise_it_is_about_as_good_as_the_class_shares(rows, ratio):
    y = (np.random.default_rng(rows).random(9000) < 0.3).astype(int)
    shares = np.full(6000, y[:rows].mean())
    predicted = fitted(y, rows).predict_proba(X[3000:])[:, 1]
    assert log_loss(y[3000:], predicted) < ratio * log_loss(y[3000:], shares)


def test_a_dozen_rows_of_a_rare_class_are_enough_to_rank():
    y = (X[:, 0] + X[:, 1] + NOISY > 4.4).astype(int)
    assert 8 <= y[:3000].sum() <= 16
    assert roc_auc_score(y[3000:], fitted(y, 3000).predict_proba(X[3000:])[:, 1]) > 0.97


@pytest.mark.parametrize(("rows", "units"), [(300, [128]), (9000, [128, 128])])
def test_the_members_become_one_network_whose_weights_give_its_predictions(rows, units):
    model = fitted(CLEAN, rows)
    assert [len(biases) for biases in model.intercepts_] == [*units, 2]
    expected = naive.mlp(X, model.coefs_, model.intercepts_, "relu")
    assert_allclose(model.predict_proba(X), expected, atol=1e-4)


def test_merging_averages_the_logits():
    rng, nets = np.random.default_rng(0), [new_net([8, 5, 4, 3], 0) for _ in range(3)]
    for net in nets:
        net.parameters[:] = rng.normal(0, 0.5, len(net.parameters))
    each = [naive.mlp(X[:20], *views(net.parameters, net.layers), "relu") for net in nets]
    expected = np.exp(np.log(each).mean(axis=0))
    expected /= expected.sum(axis=1, keepdims=True)
    assert_allclose(naive.mlp(X[:20], *tuning.merge_members(nets), "relu"), expected, atol=1e-6)


def test_what_the_user_sets_stays_exact():
    model = fitted(CLEAN, hidden_layer_sizes=(7, 5), weight_decay=0.25)
    assert [matrix.shape for matrix in model.coefs_] == [(8, 7), (7, 5), (5, 2)]
    assert model.weight_decay_ == 0.25
    assert fitted(CLEAN, hidden_layer_sizes=7, n_members=3).coefs_[0].shape == (8, 21)
    with pytest.raises(InputError, match="n_members"):
        fitted(CLEAN, n_members=3, max_iter=5)


def test_given_epochs_or_no_tuning_make_one_plain_fit():
    plain = fitted(CLEAN, tune=False)
    assert (plain.n_iter_, plain.coefs_[0].shape) == (40, (8, 64))
    assert_array_equal(fitted(CLEAN, max_iter=40).coefs_[0], plain.coefs_[0])


def test_members_give_the_same_bits_on_any_number_of_threads():
    results = []
    for count in (1, 3):
        with hybridsel.threads(count):
            results.append(fitted(NOISY, 3000).predict_proba(X))
    assert_array_equal(*results)


def test_groups_and_time_keep_it_from_trusting_what_it_has_memorised():
    rng, site = np.random.default_rng(0), np.arange(1200) // 20
    rows = rng.normal(size=(60, 30))[site] + rng.normal(0, 0.01, (1200, 30))
    y, new = (site + site // 7) % 2, rng.normal(size=(500, 30))

    def mean_confidence(**split):
        model = MLPClassifier(random_state=0).fit(rows, y, **split)
        return model.predict_proba(new).max(axis=1).mean()

    assert mean_confidence() > 0.85
    assert mean_confidence(groups=site) < 0.75
    assert mean_confidence(time=site) < 0.8


def test_condensed_rows_whose_shares_mislead_keep_their_border():
    config = {"dataset": "ionosphere", "selector": "mfcnn", "controls": False}
    results = hybridsel.run(config | {"evaluation": {"folds": 5, "repeats": 1}})
    assert results.summary["accuracy"].item() > 65  # pulled to the kept rows' shares, it is 42
