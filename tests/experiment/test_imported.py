"""Estimators from other libraries."""

import sys
import threading

import pytest
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info

import hybridsel
from hybridsel.config.settings import load_config

HOLDOUT = {"dataset": "wine", "evaluation": "holdout"}


def run(**settings):
    results = hybridsel.run(HOLDOUT | settings, allow_import=True, jobs=2)
    assert results.failures.empty, results.failures
    return results


@pytest.mark.parametrize(
    "network",
    [
        {"class": "xgboost.XGBClassifier", "max_depth": 3},
        {"class": "lightgbm.LGBMClassifier", "verbose": -1, "subsample_freq": 1},
    ],
    ids=lambda network: network["class"],
)
def test_a_booster_takes_its_options_and_a_derived_seed(network):
    network = network | {"n_estimators": 5, "subsample": 0.6}
    evaluation = {"protocol": "holdout", "repeats": 2, "fixed_split": True}
    losses = run(network=network, evaluation=evaluation).folds["log_loss"]
    assert losses[0] != losses[1]
    assert losses.equals(run(network=network, evaluation=evaluation).folds["log_loss"])
    with pytest.raises(hybridsel.InputError, match="Did you mean 'max_depth'"):
        run(network=network | {"max_dept": 3})


def test_openmp_has_one_thread_on_each_of_ours(monkeypatch):
    seen, meeting, fit = {}, threading.Barrier(2, timeout=60), DummyClassifier.fit

    def probe(*arguments):
        meeting.wait()
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "openmp"]
        seen[threading.get_ident()] = {pool["num_threads"] for pool in pools}
        return fit(*arguments)

    monkeypatch.setattr(DummyClassifier, "fit", probe)
    evaluation = {"folds": 2, "repeats": 1}
    run(network={"class": "sklearn.dummy.DummyClassifier"}, evaluation=evaluation)
    assert list(seen.values()) == [{1}, {1}]


def test_the_configs_folder_is_searched_only_while_it_is_read(tmp_path, config):
    (tmp_path / "beside.py").write_text("from sklearn.dummy import DummyClassifier")
    before = list(sys.path)
    load_config(config(**HOLDOUT, network={"class": "beside.DummyClassifier"}), imports="allowed")
    assert sys.path == before
