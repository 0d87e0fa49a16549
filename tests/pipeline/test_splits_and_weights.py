"""The user's own metric, split and weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import hybridsel
from hybridsel import InputError


@pytest.mark.parametrize(("positive", "number"), [(None, 0), ("good", 1)])
def test_the_rarer_class_is_positive_unless_another_is_named(loans, positive, number):
    evaluation = {"protocol": "holdout", "positive": positive}
    result = hybridsel.run({"dataset": loans, "evaluation": evaluation}).pipelines[0]
    (trial,) = result.finished
    truth = result.overview.y[trial.test_rows] == number
    assert trial.measures["f1"] == pytest.approx(100 * f1_score(truth, trial.predictions == number))
    assert trial.measures["auc"] == pytest.approx(
        100 * roc_auc_score(truth, trial.scores[:, number])
    )


def test_a_test_file_is_the_test_set_and_no_model_trains_on_it(csv, loans):
    dataset = {"source": csv(loans[:1000]), "test": csv(loans[1000:], name="test.csv")}
    results = hybridsel.run({"dataset": dataset, "selector": "enn"})
    assert results.folds[["train_rows", "test_rows", "protocol"]].values.tolist() == [
        [1000, 500, "given"]
    ]
    assert results.summary["vs_full_low"].notna().all()
    assert hybridsel.fit({"dataset": dataset}).about["rows"] == 1000


def test_each_value_of_the_folds_column_is_one_test_fold(loans):
    table = loans.assign(part=np.arange(1500) % 3)
    dataset = {"source": table, "target": "loan", "folds": "part"}
    own, other = hybridsel.run({"dataset": [dataset, "wine"], "network": "tree"}).pipelines
    assert [set(table["part"][trial.test_rows]) for trial in own.finished] == [{0}, {1}, {2}]
    assert len(other.finished) == 10


def test_a_random_walk_in_time_is_not_learnt_with_time():
    accuracies = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        state = np.cumsum(rng.random(1200) < 0.03) % 2
        table = pd.DataFrame(
            {"t": np.arange(1200) + rng.random(1200) / 2, "x": rng.random(1200), "y": state}
        )
        datasets = [{"source": table}, {"source": table, "time": "t"}]
        accuracies.append(
            hybridsel.run({"dataset": datasets, "network": "tree"}).summary["accuracy"]
        )
    shuffled, in_time = np.mean(accuracies, axis=0)
    assert shuffled > 90
    assert in_time == pytest.approx(50, abs=8)


def test_a_test_file_must_keep_to_the_time(csv, loans):
    dataset = {"source": csv(loans[:1000]), "test": csv(loans[1000:], name="test.csv")}
    with pytest.raises(InputError, match="later"):
        hybridsel.run({"dataset": dataset | {"time": "x3"}})


@pytest.mark.parametrize(
    "network", ["mlp", "nfn", "tree", "boosting", {"class": "lightgbm.LGBMClassifier"}]
)
def test_weights_count_in_training_and_in_scoring(loans, network):
    weighted = loans.assign(sample_weight=np.where(loans["loan"] == "bad", 15, 1))
    network = {"name": network, "min_samples_leaf": 60} if network == "tree" else network
    datasets = [loans, {"source": weighted, "target": "loan"}]
    config = {"dataset": datasets, "network": network, "evaluation": "holdout"}
    plain, heavy = hybridsel.run(config, allow_import=True).pipelines
    (before,), (after,) = plain.finished, heavy.finished
    assert (after.predictions == 0).sum() > 1.5 * (before.predictions == 0).sum()
    right = after.predictions == heavy.overview.y[after.test_rows]
    expected = np.average(right, weights=weighted["sample_weight"][after.test_rows])
    assert after.measures["accuracy"] == pytest.approx(100 * expected)


def test_a_method_that_cannot_use_weights_says_so_before_the_run(loans, caplog):
    dataset = {"source": loans.assign(w=np.arange(1500) % 3 + 1), "target": "loan", "weights": "w"}
    with pytest.raises(InputError, match="knn cannot use the weights"):
        hybridsel.run({"dataset": dataset, "network": "knn"})
    hybridsel.run({"dataset": dataset, "selector": "enn", "evaluation": "holdout"})
    assert "although the kept rows retain them: enn" in caplog.text


def test_class_weights_go_by_the_users_names(loans):
    networks = [{"name": "mlp", "class_weight": each} for each in (None, {"bad": 15})]
    config = {"dataset": loans, "network": networks, "evaluation": "holdout"}
    plain, heavy = hybridsel.run(config).summary["balanced_accuracy"]
    assert heavy > plain + 8


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(("false", "true"), True), (("FALSE", "TRUE"), True), ((0, 1), 1.0), ((0, 1), np.int64(1))],
)
def test_the_positive_class_may_be_a_truth_value_or_a_number(csv, labels, positive):
    rare, common = labels
    table = csv(np.arange(40.0)[:, None] ** 0.5, [rare] * 10 + [common] * 30)
    evaluation = {"protocol": "holdout", "positive": positive}
    results = hybridsel.run({"dataset": table, "network": "tree", "evaluation": evaluation})
    (result,) = results.pipelines
    assert result.overview.classes[result.positive] == str(common)
