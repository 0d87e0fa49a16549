"""Other sizes that would do, and what more rows would gain, from the search's curves."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from hybridsel import registry
from hybridsel._core.parameters import count_of
from hybridsel.pipeline.splitting import training_rows
from hybridsel.shrinking.criteria import Limits
from hybridsel.shrinking.curve_fit import Loss, gain_from_doubling
from hybridsel.shrinking.plausible import held_to_readings
from hybridsel.shrinking.recipe import Recipe, Size
from hybridsel.shrinking.scorer import FoldScorer
from hybridsel.shrinking.search import Curves, Search

Kind = Literal[
    "rows-only", "columns-only", "random-rows", "soft-labels", "half-tolerance", "double-tolerance"
]
SUBSET_SHARES = (0.5, 0.25)  # from which the gain of more rows is extrapolated


class Alternative(NamedTuple):
    """The smallest table of one kind that is expected to pass. It is the whole one if none is."""

    kind: Kind
    rows: int
    features: int
    loss: Loss  # in the first metric that has a say


class Tested(NamedTuple):
    """The recipe and the size of the file, and the losses that the verdict gives for it."""

    recipe: Recipe
    size: Size
    losses: Mapping[str, Loss]


def search_rows_again(
    search: Search, recipe: Recipe, shares: list[float], start: Size, folds: int
) -> Search:
    """Return a new search for the rows of another recipe, with the columns of `start`."""
    variances = search.file_variances()
    other = Search(search.scorer, recipe, search.limits, shares, search.confirmation, variances)
    other.find_rows(start.features, min(start.rows, 0.5), folds)
    return other


def alternatives_to(
    file: Tested,
    is_searched: bool,
    search: Search,
    by_kind: dict[Kind, Search],
    limits_at: Callable[[float], Limits],
) -> Iterator[Alternative]:
    """Solve each search in `by_kind`, and the main one for columns only and other tolerances.

    `is_searched` is false if the user fixed the size of the file. `limits_at` returns the limits
    for a multiple of the tolerance.
    """
    found = file.size if is_searched else None
    own = [] if file.size == file.recipe.whole else [file.size]
    for kind, other in by_kind.items():
        is_alike = other.recipe.pipeline(file.size) == file.recipe.pipeline(file.size)
        is_alike = is_alike or kind == "rows-only"
        sizes = [*other.candidates(), *(own if is_alike else ())]
        sizes = [size for size in sizes if size.rows < 1 or kind == "random-rows"]
        if kind == "rows-only":  # the file is the smallest table of these methods
            sizes = [size for size in sizes if size.features == other.recipe.features]
            sizes = [size for size in sizes if found is None or size.values >= found.values]
        yield _solved(kind, other, other.limits, sizes, file if is_alike else None)
    if search.curves() is None:
        return
    sizes = [*search.candidates(), *own]
    if len({size.features for size in search.folds_scored}) > 1 and search.shares[-1] == 1:
        with_all_rows = [size for size in sizes if size.rows == 1]
        yield _solved("columns-only", search, search.limits, with_all_rows, file)
    # The confirmation may have moved the size, so the curves alone could give a wrong order.
    larger = [size for size in sizes if found is None or size.values >= found.values]
    smaller = [size for size in sizes if found is None or size.values <= found.values]
    yield _solved("half-tolerance", search, limits_at(0.5), larger, file)
    yield _solved("double-tolerance", search, limits_at(2), smaller, file)


def _solved(
    kind: Kind, search: Search, limits: Limits, sizes: list[Size], file: Tested | None
) -> Alternative:
    """Return the smallest of the sizes that is expected to pass. The `file` is not estimated."""
    total, curves = len(training_rows(search.scorer.setting.dataset)), search.curves(limits)
    metric = next(iter(limits))
    rejected = [] if kind == "double-tolerance" else list(search.failed)
    if file and not _is_within(file.losses, limits):
        rejected.append(file.size)
    sizes = [size for size in sizes if not any(size.fits_in(each) for each in rejected)]
    while curves and sizes:
        size = curves.smallest([each for each in sizes if not file or each != file.size])
        if file and file.size in sizes:
            size = min(file.size, size or file.size, key=curves.expense)
        if size is None:
            break
        losses = file.losses if file and size == file.size else _expected(search, curves, size)
        if _is_within(losses, limits):
            return Alternative(kind, count_of(size.rows, total), size.features, losses[metric])
        sizes = [each for each in sizes if each != size]
    return Alternative(kind, total, search.recipe.features, Loss(0, 0, 0))


def _expected(search: Search, curves: Curves, size: Size) -> dict[str, Loss]:
    """Return the fitted losses of a size, corrected where the nearest scores contradict them."""
    losses = {}
    for name, fitted in curves.losses(size).items():
        scored = search.readings(name)
        readings = {at.rows: each for at, each in scored if at.features == size.features}
        limit, variance = curves.limits[name], curves.file_variances[name]
        losses[name] = held_to_readings(fitted, size.rows, readings, limit, variance)
    return losses


def _is_within(losses: Mapping[str, Loss], limits: Limits) -> bool:
    return all(losses[name].high <= limit for name, limit in limits.items())


def gain_from_more_rows(scorer: FoldScorer, recipe: Recipe, metric: str) -> Loss | None:
    """Return what twice the rows would gain, or None if smaller subsets cannot be scored."""
    random = replace(recipe.with_selector(registry.RANDOM_SELECTOR), reducer=None)
    search = Search(scorer, random, {}, [*sorted(SUBSET_SHARES), 1.0], scorer)
    search.score([Size(share, recipe.features) for share in SUBSET_SHARES], scorer.folds)
    if not (scored := search.readings(metric)):
        return None
    fold_rows = np.mean([len(split.train) for split in scorer.splits])
    gain = gain_from_doubling(
        np.array([size.rows for size, _ in scored]),
        [reading for _, reading in scored],
        rows_ratio=float(len(training_rows(scorer.setting.dataset)) / fold_rows),
    )
    return None if math.isnan(gain.high) else gain
