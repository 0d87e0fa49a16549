"""Equal rows: copies, which must stay on one side of a split, or repeats that chance explains."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsel._core.arrays import Ints


def number_rows(X: NDArray[Any]) -> Ints:
    """A number for each row, the same for equal rows, from 0 in the order of first appearance."""
    codes = np.zeros(len(X), dtype=np.intp)
    for column in X.T:
        values, levels = pd.factorize(column, use_na_sentinel=False)
        codes, seen = pd.factorize(codes * len(levels) + values)
        if len(seen) == len(X):
            break
    return codes


def equal_rows(X: NDArray[Any]) -> tuple[Ints, bool]:
    """Number the distinct rows, and say whether some repeat, but only as chance explains."""
    codes = number_rows(X)
    counts = np.bincount(codes)
    return codes, len(counts) < len(X) and _by_chance(X, counts)


def default_groups(X: NDArray[Any]) -> Ints:
    """A group number for each row. Copies share one."""
    codes, by_chance = equal_rows(X)
    return np.arange(len(X)) if by_chance else codes


def join_copies(X: NDArray[Any], groups: Ints) -> Ints:
    """Join the groups that share a copy of a row, unless that chains a fifth of the rows."""
    from scipy.sparse import coo_array, csgraph  # reading a table seldom needs SciPy

    copies = default_groups(X)
    first_copy = np.unique(copies, return_index=True)[1][copies]
    links = coo_array((np.ones(len(X)), (groups, groups[first_copy])), (groups.max() + 1,) * 2)
    joined = csgraph.connected_components(links, directed=False)[1][groups].astype(np.intp)
    return groups if 5 * np.bincount(joined).max() > len(X) else joined


def has_few_combinations(rows: int, distinct: int) -> bool:
    """Whether rows repeat so often that they are no copies, however their columns are related."""
    return rows >= 20 * distinct


def _by_chance(X: NDArray[Any], counts: Ints) -> bool:
    """Whether about as many rows are equal when each column is shuffled on its own."""
    rows, distinct = len(X), len(counts)
    if distinct >= 30 and np.gcd.reduce(counts) > 1:
        return False  # the whole table, several times over
    if has_few_combinations(rows, distinct):
        return True
    # Sorted first, so that the order of the rows does not matter.
    shuffled = np.random.default_rng(0).permuted(np.sort(X, axis=0), axis=0)
    expected = int(number_rows(shuffled).max()) + 1
    # Real columns are related, which makes equal rows somewhat commoner.
    return distinct >= 0.6 * expected and rows - distinct <= 2 * (rows - expected)
