"""Fayyad and Irani's MDL discretisation, with the count of candidate cuts that Weka uses."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints, Mask, UInt32
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.reduction.filters.tallies import ColumnsByClass, Tallies

_TIE = 256  # in units of `entropy_terms`: more than their rounding adds up to
_TERM_BITS = 50  # of the largest term, so that sums of them are exact even as floats
_CACHED_ROWS = 1024
_FEW_BINS = 32


class Bins(NamedTuple):
    """A discretised table, with the rows of each class together. The class is its last column."""

    sizes: Ints  # the bins of each column
    counts: Ints  # the rows in each bin, column after column
    firsts: Ints  # where each column's counts start
    terms: Ints  # see entropy_terms
    constant: Mask
    codes: NDArray[Any]  # columns x rows, of the narrowest unsigned type, so last: see `kernel`


class BlockBins(NamedTuple):
    """The bins of a block of columns, column after column."""

    lows: Float64  # a bin's least value
    highs: Float64
    counts: Ints
    sizes: Ints  # the bins of each column


def entropy_terms(n_rows: int) -> Ints:
    """c * log2(c) for each count c, in whole units, of which the entry for 2 is two bits.

    Sums of whole numbers do not depend on their order, so equal tables tie exactly.
    """
    counts = np.arange(n_rows + 3.0)
    terms = counts * np.log2(np.maximum(counts, 1))
    return np.rint(terms * 2.0 ** (_TERM_BITS - math.ceil(math.log2(terms[-1])))).astype(np.intp)


def discretise(table: ColumnsByClass, categorical: Mask) -> tuple[Bins, list[Float64 | None]]:
    """Bin each numeric column, and number each categorical column's levels.

    Also return each column's cuts, or None if it is categorical. A value on a cut goes below it.
    """
    n_rows, n_classes = len(table.X), len(table.class_sizes)
    terms = entropy_terms(n_rows)

    def bin_block(span: slice, columns: Float64, tallies: Tallies) -> tuple[Any, ...]:
        most = tallies.lengths.sum()
        lows, highs = np.empty((2, most))
        found = BlockBins(lows, highs, np.empty(most, np.intp), np.empty_like(tallies.lengths))
        sides, stack = np.empty((2, n_classes), dtype=np.uint32), np.empty(n_rows, dtype=np.intp)
        n_bins = _find_bins(tallies, categorical[span], terms, sides, stack, found)
        codes = np.empty(columns.shape, dtype=np.min_scalar_type(found.sizes.max() - 1))
        _look_up(columns, found.highs, found.sizes, codes)
        used = [part[:n_bins].copy() for part in (found.lows, found.highs, found.counts)]
        return codes, found.sizes, *used

    codes, *parts = zip(*table.map_blocks(bin_block), strict=True)
    sizes, lows, highs, counts = map(np.concatenate, parts)
    stops, middles = sizes.cumsum(), highs[:-1] / 2 + lows[1:] / 2
    firsts = stops - sizes
    labels = np.arange(n_classes, dtype=np.min_scalar_type(n_classes - 1)).repeat(table.class_sizes)
    bins = Bins(
        codes=np.concatenate([*codes, labels[None]]),
        sizes=np.append(sizes, n_classes),
        counts=np.append(counts, table.class_sizes),
        firsts=np.append(firsts, len(counts)),
        terms=terms,
        constant=lows[firsts] == highs[stops - 1],
    )
    spans = zip(firsts.tolist(), stops.tolist(), categorical.tolist(), strict=True)
    cuts = [None if has_levels else middles[first : stop - 1] for first, stop, has_levels in spans]
    return bins, cuts


@kernel
def _find_bins(
    tallies: Tallies, categorical: Mask, terms: Ints, sides: UInt32, stack: Ints, found: BlockBins
) -> int:
    """Cut the first unfinished range until it is a bin. The stack holds the ends of the ranges."""
    tallies, categorical, terms, sides, stack, found = borrowed(
        (tallies, categorical, terms, sides, stack, found)
    )
    n_bins = 0
    for column in range(len(categorical)):
        values, length = tallies.values[column], tallies.lengths[column]
        labels, counts = tallies.labels[column], tallies.counts[column]
        start, depth, first_bin = 0, 0, n_bins
        stack[0] = length
        while start < length:
            stop = stack[depth]
            if categorical[column]:
                stop = start + 1
                while stop < length and values[stop] == values[start]:
                    stop += 1
            else:
                part = slice(start, stop)
                cut = _best_cut(values[part], labels[part], counts[part], terms, sides)
                if cut > 0:
                    depth += 1
                    stack[depth] = start + cut
                    continue
            n_rows = 0
            for entry in range(start, stop):
                n_rows += int(counts[entry])
            found.lows[n_bins], found.highs[n_bins] = values[start], values[stop - 1]
            found.counts[n_bins] = n_rows
            start, depth, n_bins = stop, max(depth - 1, 0), n_bins + 1
        found.sizes[column] = n_bins - first_bin
    return n_bins


@inline
def _best_cut(values: Float64, labels: UInt32, counts: UInt32, terms: Ints, sides: UInt32) -> int:
    """The entries left of the cut with the least class entropy, or 0 if MDL refuses it."""
    left, right = sides[0], sides[1]
    for label in range(len(left)):
        left[label] = right[label] = 0
    for entry in range(len(values)):
        right[labels[entry]] += counts[entry]
    n_rows, present, whole = _class_entropy(right, terms)
    least, best, n_candidates = whole, 0, 0
    n_left, n_right, class_terms = np.uintp(0), np.uintp(n_rows), terms[n_rows] - whole
    for entry in range(len(values) - 1):
        label, count = labels[entry], counts[entry]
        on_left, on_right = left[label], right[label]
        class_terms += terms[on_left + count] - terms[on_left]
        class_terms += terms[on_right - count] - terms[on_right]
        left[label], right[label] = on_left + count, on_right - count
        n_left, n_right = n_left + count, n_right - count
        between = values[entry] < values[entry + 1]
        n_candidates += between
        entropy = terms[n_left] + terms[n_right] - class_terms
        if between & (entropy < least - _TIE):
            least, best = entropy, entry + 1
    if best == 0:
        return 0
    for entry in range(best, len(values) - 1):
        left[labels[entry]] -= counts[entry]
        right[labels[entry]] += counts[entry]
    # The MDL test, times the rows: gain > log2(candidates) + choices - spread.
    spread = present * (whole / n_rows)
    for side in range(2):
        side_rows, side_present, side_entropy = _class_entropy(sides[side], terms)
        spread -= side_present * (side_entropy / side_rows)
    # log2(3 ** present - 2), in a form that cannot overflow
    choices = present * math.log2(3) + math.log2(1 - 2 * math.pow(3.0, -float(present)))
    bit = terms[2] / 2  # see entropy_terms
    return best if whole - least + spread > (math.log2(n_candidates) + choices) * bit else 0


@inline
def _class_entropy(counts: UInt32, terms: Ints) -> tuple[int, int, int]:
    """The rows, the classes present, and the rows times their entropy."""
    n_rows = present = total = 0
    for label in range(len(counts)):
        n_rows += int(counts[label])
        present += int(counts[label] > 0)
        total += terms[counts[label]]
    return n_rows, present, terms[n_rows] - total


@kernel
def _look_up(columns: Float64, highs: Float64, sizes: Ints, codes: NDArray[Any]) -> None:
    """Count the bins below each value: in turn if they are few, which vectorises, or by halving."""
    first = 0
    for column in range(len(columns)):
        for start in range(0, columns.shape[1], _CACHED_ROWS):
            stop = start + _CACHED_ROWS
            values, below = columns[column, start:stop], codes[column, start:stop]
            for row in range(len(below)):
                below[row] = 0
            width = sizes[column]
            if width <= _FEW_BINS:
                for top in range(first, first + width - 1):
                    high = highs[top]
                    for row in range(len(below)):
                        below[row] += values[row] > high
                continue
            while width > 1:
                half = width // 2
                tops = highs[first + half - 1 :]
                for row in range(len(below)):
                    below[row] += half if values[row] > tops[below[row]] else 0
                width -= half
        first += sizes[column]
