"""The intervals against their formulas, and their coverage by simulation."""

import numpy as np
import pytest
from scipy import stats

import hybridsel
from hybridsel.evaluation.intervals import over_folds, over_rows


def test_the_summary_holds_nadeau_and_bengios_interval():
    results = hybridsel.run({"dataset": "heart", "selector": "mfcnn"})
    gains = results.folds["accuracy"] - results.folds["accuracy_random"]
    error = np.sqrt((1 / 10 + 1 / 4) * gains.var())
    row = results.summary.iloc[0]
    expected = stats.t.interval(0.95, 9, gains.mean(), error)
    assert (row["vs_random_low"], row["vs_random_high"]) == pytest.approx(expected)
    assert row["vs_random_p"] == pytest.approx(2 * stats.t.sf(abs(gains.mean()) / error, 9))


def test_one_hold_out_pairs_the_test_rows():
    results = hybridsel.run({"dataset": "twonorm", "selector": "mfcnn", "evaluation": "holdout"})
    line, row = results.pipelines[0], results.summary.iloc[0]
    (own,), (full,) = line.trials["own"], line.trials["full"]
    right = [
        100.0 * (trial.predictions == line.overview.y[trial.test_rows]) for trial in (own, full)
    ]
    expected = stats.ttest_rel(*right).confidence_interval()
    assert (row["vs_full_low"], row["vs_full_high"]) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("protocol", ["cv", "holdout"])
def test_repeating_one_split_adds_no_certainty(protocol):
    def p_value(repeats):
        evaluation = {"protocol": protocol, "repeats": repeats, "fixed_split": True}
        config = {"dataset": "sonar", "selector": "enn", "network": "knn", "evaluation": evaluation}
        return hybridsel.run(config).summary["vs_full_p"][0]

    assert p_value(4) == pytest.approx(p_value(1))


def test_folds_that_agree_exactly_are_not_certain():
    assert over_folds(np.full(3, -100 / 89), np.full(3, 89), 0.5, 50 / 267).p > 0.01


def sample(rng, rows):
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 8)) + 0.45 * (2 * y[:, None] - 1) * (np.arange(8) < 4), y


def gain(X, y, test_X, test_y):
    """Nearest mean on a third of the rows, less on all: the score of each test row."""

    def right(X, y):
        means = X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)
        return ((test_X - sum(means) / 2) @ (means[1] - means[0]) > 0) == test_y

    return 1.0 * right(X[: len(X) // 3], y[: len(X) // 3]) - right(X, y)


def test_the_interval_over_folds_covers_the_true_difference():
    rng = np.random.default_rng(0)
    truth = 100 * np.mean([gain(*sample(rng, 120), *sample(rng, 1000)).mean() for _ in range(1500)])
    covered = []
    for _ in range(600):
        X, y = sample(rng, 150)
        orders = [
            np.roll(o, 30 * k) for o in (rng.permutation(150) for _ in "ab") for k in range(5)
        ]
        gains = [gain(X[o[30:]], y[o[30:]], X[o[:30]], y[o[:30]]).mean() for o in orders]
        _, low, high, _ = over_folds(100 * np.array(gains), np.full(10, 30), 0.25, 50 / 150)
        covered.append(low <= truth <= high)
    print(f"coverage over folds: {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) <= 0.996


@pytest.mark.parametrize(("rows", "copies"), [(45, 1), (500, 1), (100, 5)])
def test_the_interval_over_rows_covers_the_true_difference(rows, copies):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(rows), copies)
    draws = rng.choice([-1.0, 0, 1], (2000, rows), p=[0.05, 0.93, 0.02])
    scores = [100 * draw[groups] for draw in draws]
    estimates = [over_rows(s.mean(), (s - s.mean()) / len(s), groups, 100 / len(s)) for s in scores]
    coverage = np.mean([each.low <= -3 <= each.high for each in estimates])
    print(f"coverage over {rows} x {copies} rows: {coverage:.3f}")
    assert 0.93 <= coverage <= 0.995
