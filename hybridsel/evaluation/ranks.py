"""Comparing methods over several data sets, as Demšar (2006) recommends.

`scores` has a row a data set and a column a method, and higher is better. The tests on ranks use
the data sets on which every method has a score. A p-value is NaN where nothing can be tested.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hybridsel._core.arrays import Float64

_DECIMALS = 9  # means that differ by rounding alone are ties


def _ranks(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.dropna().round(_DECIMALS).rank(axis="columns", ascending=False)


def mean_ranks(scores: pd.DataFrame) -> "pd.Series[float]":
    """Each method's mean rank. The best is 1, and ties share the mean of their places."""
    return _ranks(scores).mean()


def friedman(scores: pd.DataFrame) -> tuple[float, float]:
    """Friedman's chi-squared statistic, corrected for ties, and its p-value."""
    from scipy.special import chdtrc

    sets, methods = (ranks := _ranks(scores)).shape
    if sets < 2 or methods < 2:
        return np.nan, np.nan
    centred = ranks.to_numpy() - (methods + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = (methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(statistic), float(chdtrc(methods - 1, statistic))


def critical_difference(scores: pd.DataFrame, alpha: float = 0.05) -> float:
    """The least gap between two mean ranks that Nemenyi's test finds significant."""
    from scipy.special import ndtr

    sets, methods = _ranks(scores).shape
    if sets < 1 or methods < 2:
        return np.nan
    # The range of standard normal values, by quadrature: importing scipy.stats takes far longer.
    lowest, step = np.linspace(-8, 8, 161, retstep=True)
    spans = np.linspace(0, 10, 1001)
    rest_within = (ndtr(lowest + spans[:, None]) - ndtr(lowest)) ** (methods - 1)
    share = methods * step * rest_within @ np.exp(-(lowest**2) / 2) / np.sqrt(2 * np.pi)
    return float(np.interp(1 - alpha, share, spans) * np.sqrt(methods * (methods + 1) / 12 / sets))


def holm(p_values: ArrayLike) -> Float64:
    """Holm's adjusted p-values. A NaN stays one, and does not count as a test."""
    p = np.array(p_values, dtype=np.float64)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return p


def wilcoxon(differences: ArrayLike) -> float:
    """The signed-rank test's two-sided p-value. Zeros are dropped; it is exact, also with ties."""
    given = pd.Series(np.asarray(differences, dtype=np.float64)).dropna().round(_DECIMALS)
    if given.empty:
        return np.nan
    changes = given[given != 0]
    steps = (2 * changes.abs().rank()).astype(int)  # doubled, so that shared ranks are whole
    smaller = min(steps[changes > 0].sum(), steps[changes < 0].sum())
    chance = np.zeros(smaller + 1)  # of each sum of ranks, if every sign is a coin's toss
    chance[0] = 1
    for step in steps:
        chance[step:] += chance[:-step].copy()
        chance /= 2
    return min(1.0, 2 * float(chance.sum()))


def against_baseline(scores: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A row for each other method: mean `difference`, `wins ties losses`, `p` and `p_holm`."""
    gaps = scores.drop(columns=baseline).sub(scores[baseline], axis="index").round(_DECIMALS)
    p = [wilcoxon(column) for _, column in gaps.items()]
    counts = {"wins": (gaps > 0).sum(), "ties": (gaps == 0).sum(), "losses": (gaps < 0).sum()}
    return pd.DataFrame({"difference": gaps.mean(), **counts, "p": p, "p_holm": holm(p)})
