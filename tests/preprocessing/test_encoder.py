import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from hybridsel.preprocessing.encoder import Encoder, imputation_values, impute

KINDS = np.array([False, True, True])
TABLE = np.array([[1.0, 0, 0], [2, 1, 1], [6, 3, 1], [3, 3, 1]])


def test_gaps_get_the_mean_or_the_commonest_code():
    X = np.array([[1, 2, np.nan], [np.nan, 2, np.nan], [4, 0, np.nan], [4, np.nan, np.nan]])
    filled = impute(X, imputation_values(X, KINDS))
    assert filled.tolist() == [[1, 2, 0], [3, 2, 0], [4, 0, 0], [4, 2, 0]]


def test_scaling_matches_scikit_learn_across_blocks_and_offsets():
    X = np.random.default_rng(0).normal(size=(50_000, 3)) * [1, 1e30, 1] + [0, 0, 1.7e9]
    for scale, scaler in (("standard", StandardScaler()), ("minmax", MinMaxScaler())):
        ours = Encoder.fit(X, np.zeros(3, bool), scale=scale).transform(X)
        np.testing.assert_allclose(ours, scaler.fit_transform(X), atol=1e-5)


def test_a_new_level_is_equally_far_from_every_known_one():
    encoder = Encoder.fit(TABLE, KINDS, scale="none")
    new = np.array([[5.0, 2, 2], [5, -1, -1], [5, 3, 0]])
    expected = [[5, 0, 0, 0, 0.5], [5, 0, 0, 0, 0.5], [5, 0, 0, 1, 0]]
    assert encoder.transform(new).tolist() == expected


def test_ordinal_keeps_one_column_a_feature():
    assert (Encoder.fit(TABLE, KINDS, "ordinal", "none").transform(TABLE) == TABLE).all()


def test_a_column_that_was_constant_stays_silent_and_wild_values_stay_finite():
    encoder = Encoder.fit(np.array([[0.1, 0], [0.1, 1]]), np.zeros(2, bool))
    assert encoder.transform(np.array([[99, 1e90]])).tolist() == [[0, 1e6]]


def test_inverting_gives_the_table_back():
    for encoding in ("onehot", "ordinal"):
        encoder = Encoder.fit(TABLE, KINDS, encoding)
        np.testing.assert_allclose(
            encoder.invert(encoder.transform(TABLE), KINDS), TABLE, atol=1e-6
        )
