"""Searching for the number of columns, when all rows are kept."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial

from hybridsel.shrinking.curve_fit import Z_95
from hybridsel.shrinking.recipe import Size
from hybridsel.shrinking.search import Search

_STEPS_AFTER_FAILURES = (0, 1, 2, 4, 8)  # up the list of counts, from the one that was found
_AS_GOOD = 0.2  # a loss of at most this share of each limit counts as none


def find_count(search: Search, counts: Sequence[int], pilot_folds: int) -> Size:
    """Return the fewest columns that are expected to pass, or else the most.

    A bisection on a few folds gives a first count. All folds then score the counts around it.
    """

    def passes(place: int, folds: int = search.scorer.folds) -> bool:
        search.score([size := Size(1.0, counts[place])], folds)
        curves = search.curves()
        return bool(curves and curves.smallest([size]))

    last = len(counts) - 1
    high = bisect_left(range(last), True, key=partial(passes, folds=pilot_folds))
    low, step = high - 1, 1
    while high < last and not passes(high):
        low, high, step = high, min(high + step, last), 2 * step
    while low >= 0 and passes(low):
        low, high, step = max(low - step, -1), low, 2 * step
    return Size(1.0, counts[bisect_left(range(high), True, low + 1, key=passes)])


def counts_to_confirm(search: Search, first: Size, counts: Sequence[int]) -> Iterator[Size]:
    """Yield the first size and, for as long as the caller goes on, a few with more columns."""
    for step in _STEPS_AFTER_FAILURES:
        if (place := counts.index(first.features) + step) < len(counts) - 1:
            yield (size := Size(1.0, counts[place]))
            search.failed.append(size)


def fill_curve(search: Search, count: int, counts: Sequence[int], folds: int) -> None:
    """Score a few more counts, so that the curve around `count` can be drawn."""
    wanted = {counts[bisect_left(counts, each)] for each in (0, count / 3, 2 * count / 3)}
    search.score([Size(1.0, each) for each in sorted(wanted) if each < count], folds)


def fewest_as_good(search: Search, count: int, counts: Sequence[int]) -> int | None:
    """Return the fewest columns that do as well as `count` of them, if fewer can be shown to."""
    scorer, pipeline = search.scorer, search.searched_recipe.pipeline

    def is_as_good(fewer: int) -> bool:
        search.score([size := Size(1.0, fewer)], scorer.folds)
        for name, limit in search.limits.items():
            reading = scorer.reading(pipeline(size), name, scorer.folds, pipeline(Size(1.0, count)))
            high = reading.loss + Z_95 * reading.row_variance**0.5
            if not (reading.loss <= _AS_GOOD * limit and high <= limit):
                return False
        return True

    smaller = [each for each in counts if each < count]
    place = bisect_left(smaller, True, key=is_as_good)
    return smaller[place] if place < len(smaller) else None
