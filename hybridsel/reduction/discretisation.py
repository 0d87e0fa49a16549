"""Fayyad and Irani's MDL discretisation, with the count of candidate cuts that Weka uses."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._jit import inline, kernel
from hybridsel._typing import Doubles, Ints, Mask
from hybridsel.reduction.tallies import ColumnsByClass, Naturals, Tallies

_TIE = 256  # in units of `entropy_terms`: more than their rounding adds up to


class Bins(NamedTuple):
    """A discretised table, with the rows of each class together."""

    codes: NDArray[Any]  # columns x rows, of the narrowest unsigned type; the class comes last
    sizes: Ints  # bins of each
    cuts: list[Doubles | None]  # None for a categorical column
    constant: Mask
    terms: Ints  # see entropy_terms


class Edges(NamedTuple):
    """A row for each column, of which the first `sizes` - 1 entries are used."""

    below: Doubles  # the greatest value of a bin
    above: Doubles  # the least value of the next
    sizes: Ints


def entropy_terms(n_rows: int) -> Ints:
    """c * log2(c) for each count c, in whole units, of which the entry for 2 is two bits.

    Sums of whole numbers do not depend on their order, so equal tables tie exactly.
    """
    counts = np.arange(n_rows + 3.0)
    terms = counts * np.log2(np.maximum(counts, 1))
    return np.rint(terms * 2.0 ** (50 - math.ceil(math.log2(terms[-1])))).astype(np.intp)


def discretise(table: ColumnsByClass, categorical: Mask) -> Bins:
    """Bin each numeric column, and number each categorical column's levels."""
    n_rows, n_classes = table.columns.shape[1], len(table.class_sizes)
    terms = entropy_terms(n_rows)
    sizes = np.full(len(categorical) + 1, n_classes)
    cuts: list[Doubles | None] = [None] * len(categorical)
    constant = np.empty(len(categorical), dtype=np.bool_)

    def bin_block(span: slice, tallies: Tallies) -> NDArray[Any]:
        shape = tallies.values.shape
        edges = Edges(np.empty(shape), np.empty(shape), sizes[span])
        sides, stack = np.empty((2, n_classes), dtype=np.uint32), np.empty(n_rows, dtype=np.intp)
        _find_edges(tallies, categorical[span], terms, sides, stack, edges)
        constant[span] = (
            tallies.values[:, 0] == tallies.values[range(shape[0]), tallies.lengths - 1]
        )
        most = edges.sizes.max() - 1
        used = np.arange(most) < edges.sizes[:, None] - 1
        middles = np.where(used, edges.below[:, :most], 0) / 2
        middles += np.where(used, edges.above[:, :most], 0) / 2
        for column in np.flatnonzero(~categorical[span]).tolist():
            cuts[span.start + column] = middles[column, : edges.sizes[column] - 1]
        codes = np.empty(shape, dtype=np.uint32)
        _look_up(table.columns[span], edges.below, edges.sizes, codes)
        return codes.astype(np.min_scalar_type(most))

    labels = np.arange(n_classes, dtype=np.min_scalar_type(n_classes - 1)).repeat(table.class_sizes)
    return Bins(np.vstack([*table.map_tallies(bin_block), labels]), sizes, cuts, constant, terms)


@kernel
def _find_edges(
    tallies: Tallies, categorical: Mask, terms: Ints, sides: Naturals, stack: Ints, edges: Edges
) -> None:
    """Cut the first unfinished range until it is a bin. The stack holds the ends of the ranges."""
    for column in range(len(categorical)):
        values, length = tallies.values[column], tallies.lengths[column]
        labels, counts = tallies.labels[column], tallies.counts[column]
        start = depth = n_edges = 0
        stack[0] = length
        while True:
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
            if stop == length:
                break
            edges.below[column, n_edges] = values[stop - 1]
            edges.above[column, n_edges] = values[stop]
            start, depth, n_edges = stop, max(depth - 1, 0), n_edges + 1
        edges.sizes[column] = n_edges + 1


@inline
def _best_cut(
    values: Doubles, labels: Naturals, counts: Naturals, terms: Ints, sides: Naturals
) -> int:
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
    spread = present * (whole / n_rows)
    for side in range(2):
        side_rows, side_present, side_entropy = _class_entropy(sides[side], terms)
        spread -= side_present * (side_entropy / side_rows)
    # log2(3 ** present - 2), in a form that cannot overflow
    choices = present * math.log2(3) + math.log2(1 - 2 * math.pow(3.0, -float(present)))
    bit = terms[2] / 2
    return best if whole - least + spread > (math.log2(n_candidates) + choices) * bit else 0


@inline
def _class_entropy(counts: Naturals, terms: Ints) -> tuple[int, int, int]:
    """The rows, the classes present, and the rows times their entropy."""
    n_rows = present = total = 0
    for label in range(len(counts)):
        n_rows += int(counts[label])
        present += int(counts[label] > 0)
        total += terms[counts[label]]
    return n_rows, present, terms[n_rows] - total


@kernel
def _look_up(columns: Doubles, below: Doubles, sizes: Ints, codes: Naturals) -> None:
    """A binary search for each value, one step for many rows at a time, so that it vectorises."""
    for column in range(len(columns)):
        for start in range(0, columns.shape[1], 1024):
            values, found = columns[column, start:][:1024], codes[column, start:][:1024]
            for row in range(len(found)):
                found[row] = 0
            width = sizes[column]
            while width > 1:
                half = width // 2
                tops = below[column, half - 1 :]
                for row in range(len(found)):
                    found[row] += half * (values[row] > tops[found[row]])
                width -= half
