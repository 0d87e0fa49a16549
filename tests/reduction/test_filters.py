from functools import cache, partial

import numpy as np
import pytest

import hybridsel
from hybridsel import BIRS, CFS, FCBF, MRMR, ConsistencyFilter, InputError
from hybridsel.reduction.filters import tallies
from hybridsel.reduction.filters.birs import label_changes
from tests.reduction.naive_filters import Filters, uncertainty

FILTERS = [
    CFS,
    FCBF,
    MRMR,
    ConsistencyFilter,
    BIRS,
    partial(BIRS, ranking="consistency", subset_score="consistency"),
]
every_filter = pytest.mark.parametrize("method", FILTERS)
every_table = pytest.mark.parametrize("seed", range(8))


@cache
def table(seed):
    """Ties, a copy, a constant, noise, and categories with odd codes, few or many."""
    rng = np.random.default_rng(seed)
    rows = 301
    y = rng.integers((2, 3, 7, 5)[seed % 4], size=rows)
    X = rng.normal(size=(rows, 10)) + y[:, None] * rng.uniform(0.2, 1.2, 10)
    X[:, 1:3] = X[:, 1:3].round()
    X[:, 3], X[:, 4], X[:, 5] = X[:, 0], 7.0, rng.normal(size=rows)
    X[:, 6] = np.sin(X[:, 6].round())
    X[:, 7] = (X[:, 7] * (1, 400)[seed >= 6]).round() * -1e12
    order = rng.permutation(10)
    X, categorical = X[:, order], np.isin(order, (6, 7))
    return X, y, categorical, Filters(X, y, categorical)


def fit(method, seed, **parameters):
    X, y, categorical, twin = table(seed)
    return method(categorical_features=categorical, **parameters).fit(X, y), twin


@every_table
def test_cuts_and_relevance(seed):
    ours, twin = fit(FCBF, seed)
    assert [cuts if cuts is None else cuts.tolist() for cuts in ours.cuts_] == twin.cuts
    assert ours.relevance_ == pytest.approx(twin.relevance, abs=1e-9)


@every_table
def test_cfs(seed):
    ours, twin = fit(CFS, seed)
    assert set(ours.selected_) == set(twin.cfs())
    assert ours.subset_score_ == pytest.approx(twin.merit(ours.selected_))
    searched, _ = fit(CFS, seed, locally_predictive=False)
    assert set(searched.selected_) == set(twin.best_first(twin.merit))


@every_table
def test_consistency(seed):
    ours, twin = fit(ConsistencyFilter, seed)
    assert ours.selected_.tolist() == twin.best_first(twin.consistency)
    assert ours.subset_score_ == twin.consistency(ours.selected_)


@every_table
def test_fcbf_and_mrmr(seed):
    ours, twin = fit(FCBF, seed)
    assert ours.selected_.tolist() == twin.fcbf()
    assert fit(MRMR, seed, n_features=1.0)[0].selected_.tolist() == twin.mrmr(10)
    assert fit(MRMR, seed)[0].selected_.tolist() == twin.mrmr(5)


@every_table
@pytest.mark.parametrize("ranking", ["soap", "consistency"])
@pytest.mark.parametrize("score", ["cfs", "consistency"])
def test_birs(seed, ranking, score):
    ours, twin = fit(BIRS, seed, ranking=ranking, subset_score=score)
    assert ours.selected_.tolist() == twin.birs(ranking, score)


def test_soap_counts_equal_values_in_their_worst_order():
    X, y = np.array([[1.0], [2], [2], [2], [3], [4]]), np.array([0, 0, 0, 1, 1, 1])
    assert label_changes(tallies.ColumnsByClass(X, y), np.array([False])) == [4]


def test_a_value_on_a_cut_goes_below_it_even_between_neighbouring_doubles():
    low = np.nextafter(1.0, 2)
    X, y = np.repeat([[low], [np.nextafter(low, 2)]], 20, axis=0), np.repeat([0, 1], 20)
    assert FCBF().fit(X, y).relevance_ == [1]


def test_many_classes_and_many_bins():
    y = np.arange(700).repeat(30)
    fitted = FCBF().fit(y[:, None] * 1e300, y)
    assert len(fitted.cuts_[0]) == 699
    assert fitted.relevance_ == [1]


def test_pairs_of_columns_with_many_levels():
    rng = np.random.default_rng(0)
    X, y = rng.integers([900, 800, 3], size=(2000, 3)).astype(float), rng.integers(40, size=2000)
    fitted = CFS(categorical_features=[0, 1, 2]).fit(X, y)
    assert fitted.relevance_ == pytest.approx([uncertainty(column, y) for column in X.T])


@every_filter
def test_order_of_rows_and_codes_of_categories_do_not_matter(method):
    X, y, categorical, _ = table(1)
    order = np.random.default_rng(0).permutation(len(y))
    recoded = np.where(categorical, np.cos(X + 1), X)[order]
    other = method(categorical_features=categorical).fit(recoded, y[order])
    assert other.selected_.tolist() == fit(method, 1)[0].selected_.tolist()


@every_filter
def test_blocks_and_threads_do_not_matter(method):
    """Copies of all rows change no measure of categories, but make a table of several blocks."""
    _, y, _, twin = table(2)
    X = np.column_stack(twin.bins)

    def fit_copies(copies, threads):
        with hybridsel.threads(threads):
            selector = method(categorical_features=[True] * X.shape[1])
            return selector.fit(np.tile(X, (copies, 1)), np.tile(y, copies))

    one_block, serial, parallel = fit_copies(10, 1), fit_copies(1000, 1), fit_copies(1000, 3)
    assert parallel.selected_.tolist() == serial.selected_.tolist() == one_block.selected_.tolist()
    assert parallel.relevance_.tolist() == serial.relevance_.tolist()
    assert parallel.relevance_ == pytest.approx(one_block.relevance_, abs=1e-11)


def test_columns_get_the_same_bins_in_every_block_of_a_wide_table():
    X, y, categorical, twin = table(2)
    wide, is_categorical = np.tile(X, 100), np.tile(categorical, 100)
    with hybridsel.threads(3):
        assert len(tallies.ColumnsByClass(wide, y).map_blocks(lambda *block: None)) > 1
        fitted = FCBF(categorical_features=is_categorical).fit(wide, y)
    assert [cuts if cuts is None else cuts.tolist() for cuts in fitted.cuts_] == twin.cuts * 100
    assert fitted.relevance_.tolist() == fit(FCBF, 2)[0].relevance_.tolist() * 100


@every_filter
@pytest.mark.parametrize("n_classes", [1, 2])
def test_no_related_column_keeps_one_that_varies_and_says_so(method, n_classes):
    X = np.column_stack([np.zeros(40), np.arange(40) // 2])
    fitted = method().fit(X, np.arange(40) % n_classes)
    assert fitted.support_.tolist() == [False, True]
    assert "related to the class" in fitted.notes_[0]


def test_a_search_without_a_gain_keeps_the_most_relevant_column():
    y = np.r_[np.zeros(200), np.arange(200) % 3 == 0].astype(int)
    X = np.column_stack([np.zeros(400), np.arange(400) >= 200])
    fitted = ConsistencyFilter().fit(X, y)
    assert fitted.selected_ == [1]
    assert "No column raised the score" in fitted.notes_[0]


def test_mrmr_meets_its_budget_and_names_the_padding():
    y = np.arange(40) % 2
    X = np.column_stack([np.zeros(40), np.arange(40) // 2, y])
    fitted = MRMR(n_features=2).fit(X, y)
    assert fitted.selected_.tolist() == [2, 1]
    assert "1 of the 2" in fitted.notes_[0]
    with pytest.raises(InputError, match="has only 3"):
        MRMR(n_features=4).fit(X, y)


def test_a_kept_column_of_identifiers_is_noted():
    fitted = ConsistencyFilter(categorical_features=[0]).fit(np.c_[:40], np.arange(40) % 2)
    assert "40 levels in 40 rows" in fitted.notes_[0]
