"""A file with soft labels, as the output of `shrink` and as its source."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import hybridsel

QUICK = {"network": "tree", "jobs": 1}
MODELS_LABELS = "predictions, not"


@pytest.fixture
def lines():
    """200 rows of three classes, as 600 lines."""
    X = np.random.default_rng(0).normal(size=(200, 3)).round(3)
    odds = np.exp(3 * X)
    table = pd.DataFrame(X.repeat(3, axis=0)).add_prefix("x")
    shares = (odds / odds.sum(axis=1, keepdims=True)).ravel()
    return table.assign(label=["a", "b", "c"] * 200, sample_weight=shares)


def assert_same_lines(found, expected):
    found, expected = (
        table.sort_values(list(expected), ignore_index=True) for table in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("selector", ["random", "guided"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_rows_are_counted_and_kept_with_all_their_lines(lines, csv, selector, is_shuffled):
    if is_shuffled:
        lines = lines.sample(frac=1, random_state=0, ignore_index=True)
    shrunk = hybridsel.shrink(csv(lines), rows=50, selector=selector, output="out", **QUICK)
    verdict, data = shrunk.verdict, pd.read_csv("out/data.csv")
    assert (verdict.rows, verdict.rows_kept, verdict.lines_kept) == (200, 50, 150)
    assert set(data.groupby(["x0", "x1", "x2"])["label"].sum()) == {"abc"}
    assert_same_lines(data, lines.iloc[shrunk.rows])
    assert list(pd.read_csv("out/rows.csv")["row"]) == list(shrunk.rows + 1)
    assert verdict.labels == "soft"
    assert MODELS_LABELS in str(verdict)
    assert "25 % of the values" in str(verdict)


@pytest.mark.parametrize("rows", [180, 200])
def test_rows_that_were_set_aside_fill_the_file_with_their_own_weights(lines, rows):
    shrunk = hybridsel.shrink(lines, rows=rows, selector="random", **QUICK)
    assert len(shrunk.data) == 3 * rows
    assert_same_lines(shrunk.data, lines.iloc[shrunk.rows])
    assert shrunk.verdict.is_whole == (rows == 200)
    assert MODELS_LABELS in str(shrunk.verdict)


def test_the_verdict_on_observed_rows_is_that_of_a_learner_trained_on_the_file(lines, csv):
    rng = np.random.default_rng(1)
    test = pd.DataFrame(rng.normal(size=(300, 3))).add_prefix("x")
    test["label"] = np.array(["a", "b", "c"])[test.to_numpy().argmax(axis=1)]
    network = LogisticRegression(C=np.inf)
    options = {"rows": 12, "selector": "random", "network": network, "jobs": 1}
    verdict = hybridsel.shrink(csv(lines), test=csv(test, name="test.csv"), **options).verdict
    assert verdict.test_rows == 300
    assert verdict.accuracy > 88  # the same rows with their drawn classes give 81


def test_a_learner_without_weights_is_refused(lines):
    with pytest.raises(hybridsel.InputError, match="weights"):
        hybridsel.shrink(lines, rows=50, selector="random", network=KNeighborsClassifier())


def test_a_table_of_counts_keeps_its_own_labels(lines):
    counts = lines.assign(sample_weight=(10 * lines["sample_weight"]).round() + 1)
    verdict = hybridsel.shrink(counts, rows=50, selector="random", **QUICK).verdict
    assert (verdict.rows, verdict.labels) == (600, "own")


def test_a_soft_file_that_grew_says_so_and_can_be_shrunk_again():
    verdict = hybridsel.shrink("wine", rows=89, labels="soft", output="out", **QUICK).verdict
    assert "as 267 weighted lines, and 13 of 13 columns: 150 % of the values" in str(verdict)
    assert "larger than the source" in str(verdict)
    again = hybridsel.shrink("out/data.csv", rows=30, labels="soft", **QUICK).verdict
    assert (again.rows, again.rows_kept, again.labels) == (89, 30, "soft")
    assert "larger than the source" not in str(again)
