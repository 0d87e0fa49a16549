"""Splitting training rows again: in whole groups, by time if they have one, or else by stratum."""

from collections.abc import Sequence

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel.sampling.rows import Rows
from hybridsel.sampling.stratify import assign_parts


def split_into_parts(rows: Rows, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    """Return the number of each row's part, where the parts have about these shares of the rows.

    With a time, the parts follow each other, and rows of equal time are in the same part. A group
    counts at the time of its latest row. If that leaves a part empty, as when all groups last
    until the end, the time is ignored.
    """
    if rows.time is not None:
        _, time_ranks = np.unique(rows.time, return_inverse=True)
        latest_of_group = np.zeros(rows.groups.max() + 1, np.intp)
        np.maximum.at(latest_of_group, rows.groups, time_ranks)
        parts = _consecutive_parts(latest_of_group[rows.groups], shares)
        if len(np.unique(parts)) >= len(np.unique(_consecutive_parts(time_ranks, shares))):
            return parts
    return assign_parts(rows.strata, rows.groups, shares, rng)


def _consecutive_parts(time_ranks: Ints, shares: Sequence[float]) -> Ints:
    sizes = np.bincount(time_ranks)
    middles = (sizes.cumsum() - sizes / 2) / len(time_ranks)
    return np.searchsorted(np.cumsum(shares)[:-1], middles)[time_ranks]


def validation_sets(rows: Rows, count: int, share: float, rng: np.random.Generator) -> list[Mask]:
    """Return `count` disjoint masks of validation rows, each with about `share` of the rows.

    With a time, all masks are the same instead, and hold the latest rows: as many as the disjoint
    masks would together, up to a fifth of the rows or `share` if that is more. No mask takes all
    rows of a stratum, so a mask can be empty.
    """
    if rows.time is not None:
        share = max(share, min(count * share, 0.2))
        latest = split_into_parts(rows, (1 - share, share), rng) == 1
        return [latest & np.isin(rows.strata, rows.strata[~latest])] * count
    rest = 1 - count * share
    shares = [share] * count
    if rest > 1e-9:
        shares.insert(0, rest)
    parts, first = split_into_parts(rows, shares, rng), len(shares) - count
    return [_leaving_every_stratum(rows, parts == part) for part in range(first, len(shares))]


def _leaving_every_stratum(rows: Rows, validation: Mask) -> Mask:
    """Return the mask without the groups that are needed for each stratum to keep training rows."""
    is_trained = np.bincount(rows.strata, ~validation) > 0
    return validation & ~np.isin(rows.groups, rows.groups[~is_trained[rows.strata]])
