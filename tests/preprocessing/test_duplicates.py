import numpy as np
import pandas as pd
import pytest

import hybridsel
from hybridsel.preprocessing.duplicates import default_groups, equal_rows, number_rows


def test_equal_rows_share_a_number_gaps_included():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((50, 6)) < 0.1, np.nan, rng.normal(size=(50, 6)))
    assert default_groups(np.vstack([X, X])).tolist() == [*range(50)] * 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("rows", "columns", "levels"), [(200, 2, 3), (60, 3, 3), (1500, 11, 2), (5000, 4, 8)]
)
def test_rows_that_repeat_by_chance_are_split_plainly(rows, columns, levels, seed):
    X = np.random.default_rng(seed).integers(levels, size=(rows, columns))
    assert equal_rows(X)[1] and default_groups(X).tolist() == list(range(rows))


def test_a_few_combinations_of_related_columns_repeat_by_chance():
    codes = np.random.default_rng(0).integers(4, size=(2000, 3))
    assert equal_rows(np.eye(4)[codes].reshape(2000, -1))[1]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("columns", [9, 11, 20])
def test_copies_stay_together_though_the_columns_allow_few_rows(columns, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(300, columns))
    for rows in (np.tile(np.arange(300), 5), rng.integers(300, size=1500)):
        np.testing.assert_array_equal(default_groups(X[rows]), number_rows(X[rows]))


def test_copies_with_random_classes_score_at_chance():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 12))).add_prefix("x")
    config = {"dataset": pd.concat([table] * 5), "network": "tree", "controls": False}
    assert hybridsel.run(config).summary["accuracy"].item() < 60
