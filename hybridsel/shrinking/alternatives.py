"""Other sizes that would do, and what more rows would gain, from the search's curves."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from hybridsel import registry
from hybridsel._core.parameters import count_of
from hybridsel.pipeline.splitting import training_rows
from hybridsel.shrinking.criteria import Limits
from hybridsel.shrinking.curve_fit import Loss, gain_from_doubling
from hybridsel.shrinking.recipe import Recipe, Size
from hybridsel.shrinking.scorer import FoldScorer
from hybridsel.shrinking.search import Search

Kind = Literal[
    "rows-only", "columns-only", "random-rows", "soft-labels", "half-tolerance", "double-tolerance"
]
_SUBSET_SHARES = (0.5, 0.25)  # from which the gain of more rows is extrapolated


class Alternative(NamedTuple):
    """The smallest table of one kind that is expected to pass. It is the whole one if none is."""

    kind: Kind
    rows: int
    features: int
    loss: Loss  # in the first metric that has a say


def search_rows_again(
    search: Search, recipe: Recipe, shares: list[float], start: Size, folds: int
) -> Search:
    """Return a new search for the rows of another recipe, with the columns of `start`."""
    variances = search.file_variances()
    other = Search(search.scorer, recipe, search.limits, shares, search.confirmation, variances)
    other.find_rows(start.features, min(start.rows, 0.5), folds)
    return other


def alternatives_to(
    found: Size | None,
    search: Search,
    by_kind: dict[Kind, Search],
    limits_at: Callable[[float], Limits],
) -> Iterator[Alternative]:
    """Solve each search in `by_kind`, and the main one for columns only and other tolerances.

    `found` is the size that the search chose, or None if the user fixed it. `limits_at` returns
    the limits for a multiple of the tolerance.
    """
    for kind, other in by_kind.items():
        sizes = [size for size in other.candidates() if size.rows < 1 or kind == "random-rows"]
        if kind == "rows-only":  # the file is the smallest table of these methods
            sizes = [size for size in sizes if size.features == other.recipe.features]
            sizes = [size for size in sizes if found is None or size.values >= found.values]
        yield _solved(kind, other, other.limits, sizes)
    if search.curves() is None:
        return
    sizes = search.candidates()
    if len({size.features for size in search.folds_scored}) > 1 and search.shares[-1] == 1:
        with_all_rows = [size for size in sizes if size.rows == 1]
        yield _solved("columns-only", search, search.limits, with_all_rows)
    # The confirmation may have moved the size, so the curves alone could give a wrong order.
    larger = [size for size in sizes if found is None or size.values >= found.values]
    smaller = [size for size in sizes if found is None or size.values <= found.values]
    yield _solved("half-tolerance", search, limits_at(0.5), larger)
    yield _solved("double-tolerance", search, limits_at(2), smaller)


def _solved(kind: Kind, search: Search, limits: Limits, sizes: list[Size]) -> Alternative:
    total, curves = len(training_rows(search.scorer.setting.dataset)), search.curves(limits)
    if kind != "double-tolerance":
        sizes = [size for size in sizes if not any(size.fits_in(each) for each in search.failed)]
    if curves is None or (size := curves.smallest(sizes)) is None:
        return Alternative(kind, total, search.recipe.features, Loss(0, 0, 0))
    loss = curves.losses(size)[next(iter(limits))]
    return Alternative(kind, count_of(size.rows, total), size.features, loss)


def gain_from_more_rows(scorer: FoldScorer, recipe: Recipe, metric: str) -> Loss | None:
    """Return what twice the rows would gain, or None if smaller subsets cannot be scored."""
    random = replace(recipe.with_selector(registry.RANDOM_SELECTOR), reducer=None)
    search = Search(scorer, random, {}, [*sorted(_SUBSET_SHARES), 1.0], scorer)
    search.score([Size(share, recipe.features) for share in _SUBSET_SHARES], scorer.folds)
    if not (scored := search.readings(metric)):
        return None
    fold_rows = np.mean([len(split.train) for split in scorer.splits])
    gain = gain_from_doubling(
        np.array([size.rows for size, _ in scored]),
        [reading for _, reading in scored],
        rows_ratio=float(len(training_rows(scorer.setting.dataset)) / fold_rows),
    )
    return None if math.isnan(gain.high) else gain
