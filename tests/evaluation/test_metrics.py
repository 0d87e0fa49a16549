"""The metrics against scikit-learn's, their influences against finite differences, and coverage."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as theirs

from hybridsel.evaluation.metrics import METRICS, Answers, metrics_of
from hybridsel.pipeline.estimates import estimate_over_rows
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.task import Classification

each_metric = pytest.mark.parametrize("name", metrics_of("classification"))


def tied_answers(classes, positive=None):
    rng = np.random.default_rng(classes)
    truth = rng.integers(classes, size=90)
    scores = rng.integers(1, 4, (90, classes)) + 1.0 * np.eye(classes)[truth]
    scores /= scores.sum(axis=1, keepdims=True)
    return Answers(truth, scores.argmax(axis=1), scores, rng.uniform(0.2, 3, 90), positive)


def reference(name, answers):
    truth, predictions, scores, weights, positive, _ = answers
    labels = list(range(scores.shape[1])) if positive is None else [positive]
    ranked = np.eye(scores.shape[1])[truth][:, labels], scores[:, labels]
    function, given, options = {
        "accuracy": (theirs.accuracy_score, (truth, predictions), {}),
        "balanced_accuracy": (theirs.balanced_accuracy_score, (truth, predictions), {}),
        "auc": (theirs.roc_auc_score, ranked, {}),
        "average_precision": (theirs.average_precision_score, ranked, {}),
        "f1": (theirs.f1_score, (truth, predictions), {"labels": labels, "average": "macro"}),
        "log_loss": (theirs.log_loss, (truth, scores), {}),
    }[name]
    return METRICS[name].scale * function(*given, sample_weight=weights, **options)


@each_metric
@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (4, None), (4, 2)])
def test_a_metric_is_scikit_learns_and_its_influences_are_its_derivatives(name, classes, positive):
    answers, metric = tied_answers(classes, positive), METRICS[name]
    score = metric.score(answers)
    assert score.value == pytest.approx(reference(name, answers))
    nudged = answers.weights * (1 + 1e-6 * np.eye(90))
    derivatives = [
        (metric.score(answers._replace(weights=w)).value - score.value) / 1e-6 for w in nudged
    ]
    np.testing.assert_allclose(score.influences, derivatives, atol=1e-5)


def numeric_answers():
    rng = np.random.default_rng(0)
    truth = rng.lognormal(size=90)
    return Answers(truth, truth + rng.normal(size=90), None, rng.uniform(0.2, 3, 90))


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("r2", theirs.r2_score),
        ("rmse", theirs.root_mean_squared_error),
        ("mae", theirs.mean_absolute_error),
    ],
)
def test_a_regression_metric_is_scikit_learns_with_its_derivatives(name, reference):
    answers, metric = numeric_answers(), METRICS[name]
    score, weights = metric.score(answers), answers.weights
    assert score.value == pytest.approx(
        metric.scale * reference(*answers[:2], sample_weight=weights)
    )
    nudged = weights * (1 + 1e-6 * np.eye(90))
    values = np.array([metric.score(answers._replace(weights=w)).value for w in nudged])
    np.testing.assert_allclose(score.influences, (values - score.value) / 1e-6, atol=1e-4)


@pytest.mark.parametrize("name", metrics_of("regression"))
def test_a_regression_score_follows_the_unit_of_the_target(name):
    answers, metric = numeric_answers(), METRICS[name]
    moved = answers._replace(
        truth=1e-6 * answers.truth + 1, predictions=1e-6 * answers.predictions + 1
    )
    factor = 1 if metric.is_percent else 1e-6
    for found, expected in zip(metric.score(moved), metric.score(answers), strict=True):
        np.testing.assert_allclose(found, factor * expected, rtol=1e-5)


def test_r2_of_a_constant_target_is_not_a_number():
    assert np.isnan(METRICS["r2"].score(numeric_answers()._replace(truth=np.full(90, 0.1))).value)


def test_what_the_rows_cannot_give_is_not_a_number():
    answers = tied_answers(2, positive=1)
    assert np.isnan(METRICS["auc"].score(answers._replace(truth=answers.truth * 0)).value)
    assert np.isnan(METRICS["auc"].score(answers._replace(scores=None)).value)
    assert np.isnan(METRICS["log_loss"].score(answers._replace(are_probabilities=False)).value)


def two_models(rng, rows, positives):
    """A model, and a noisier one that agrees with it on most rows, as after shrinking."""
    y = (np.arange(rows) < positives).astype(int)
    truth = Truth(y, np.arange(rows), None, Classification((0, 1), positive=1))
    signal = rng.normal(size=rows) + 1.8 * y
    trials = []
    for noise in (0.5, 0):
        chance = expit(1.8 * (signal + noise * rng.normal(size=rows)) - 3)
        scores = np.column_stack((1 - chance, chance))
        bits, predictions = np.packbits(np.ones(rows, bool)), scores.argmax(axis=1)
        measures = truth.measures(truth.answers(np.arange(rows), predictions, scores, True))
        trials.append(Trial(measures, bits, bits, predictions, scores, None, {}, []))
    return *trials, truth


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "share"), [(200, 0.3), (600, 0.05), (2000, 0.1)])
def test_intervals_on_one_test_set_cover_neither_too_seldom_nor_too_often(rows, share):
    rng = np.random.default_rng(0)
    own, control, _ = two_models(rng, 400_000, share * 400_000)
    draws = [two_models(rng, rows, rng.binomial(rows, share)) for _ in range(500)]
    for name, metric in metrics_of("classification").items():
        value = own.measures[name]
        for paired, true in ((False, value), (True, value - control.measures[name])):
            estimates = [
                estimate_over_rows([(a, b if paired else None)], metric, t) for a, b, t in draws
            ]
            coverage = np.mean([each.low <= true <= each.high for each in estimates])
            print(f"{rows} rows, {share:.0%} positive, {name}, paired={paired}: {coverage:.3f}")
            assert 0.91 <= coverage <= 0.99
