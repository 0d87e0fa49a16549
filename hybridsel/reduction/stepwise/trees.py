"""Small boosted trees on binned columns, quick enough to train hundreds of times."""

import math
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Ints
from hybridsel._numba.hints import borrowed
from hybridsel._numba.jit import inline, kernel
from hybridsel.reduction.stepwise.bins import BINS, FEW_ROWS, BinnedRows, Bytes

_RIDGE = 4.0  # added to each leaf's sum of second derivatives
_MIN_GAIN = 3.0
_GUARDED_LEVELS = 2  # only the last levels need that gain, as higher splits may pay off below
_LARGEST_STEP = 4.0
_ROWS_PER_LEAF = 30
VALUE_SCALE = 2  # the spread of a numeric target, so that its residuals have one of about 1


class TreeRows(NamedTuple):
    """Rows for trees. The first `len(weights)` are trained on, and the others only predicted."""

    bins: Bytes  # columns x rows
    labels: Ints
    weights: Float32
    values: Float32  # of the training rows, if the target is a number; otherwise empty


class Growth(NamedTuple):
    """The settings with which trees are grown."""

    depth: int
    rate: float
    coarseness: int = 0  # so many of a bin's lowest bits are ignored
    forces_root: bool = False  # every other tree first halves the rows by the first of its columns


class _Scratch(NamedTuple):
    nodes: Bytes  # for each row
    derivatives: Float32  # outputs x training rows x (first, second derivative)
    sums: Float32  # (node, bin) x the same two
    best_gains: Float32  # for each node
    best_columns: Ints
    best_bins: Ints


def tree_rows(binned: BinnedRows, train: Ints, validation: Ints | None = None) -> TreeRows:
    """Return the training rows at these positions, followed by any validation rows."""
    order, targets = train if validation is None else np.append(train, validation), binned.targets
    values = VALUE_SCALE * targets.soft[train, 0] if binned.is_numeric else np.zeros(0, np.float32)
    bins = binned.bins.take(order, axis=1)
    return TreeRows(bins, targets.labels[order], targets.weights[train], values)


def growth_for(rows: int) -> Growth:
    """Return the settings for a few quick trees, which are shallower and coarser on few rows."""
    depth = min(5, max(2, int(math.log2(rows / _ROWS_PER_LEAF + 1))))
    return Growth(depth, rate=0.4, coarseness=0 if rows >= FEW_ROWS else 2)


def first_logits(rows: TreeRows, classes: int) -> Float32:
    """Return the logits of the classes' shares, as outputs x rows.

    Two classes have one output. So has a number, which starts at its mean of 0.
    """
    if len(rows.values):
        return np.zeros((1, len(rows.labels)), np.float32)
    logs = np.log(np.bincount(rows.labels[: len(rows.weights)], rows.weights, classes) + 0.5)
    logits = logs[1:] - logs[0] if classes == 2 else logs - logs.mean()
    return np.repeat(logits.astype(np.float32)[:, None], len(rows.labels), axis=1)


def class_logits(logits: Float32) -> Float32:
    """Return a row of logits for each class, also where two classes share one output."""
    return np.vstack((np.zeros_like(logits), logits)) if len(logits) == 1 else logits


def split_gains(rows: TreeRows, classes: int, columns: Ints, trees: int, growth: Growth) -> Float64:
    """Train trees on these columns, and return the total gain of each column's splits."""
    return boost(rows, np.tile(columns, (trees, 1)), growth, first_logits(rows, classes))[columns]


def boost(rows: TreeRows, columns: Ints, growth: Growth, logits: Float32) -> Float64:
    """Add a tree to the logits for each line of `columns`. Return the splits' gains by column.

    With several outputs, each in turn shapes a tree, whose leaves then serve all of them.
    """
    leaves = 1 << growth.depth
    scratch = _Scratch(
        np.empty(len(rows.labels), np.uint8),
        np.empty((len(logits), len(rows.weights), 2), np.float32),
        np.empty((leaves * BINS, 2), np.float32),
        np.empty(leaves, np.float32),
        np.empty(leaves, np.intp),
        np.empty(leaves, np.intp),
    )
    gains = np.zeros(len(rows.bins))
    _boost(rows, np.array(columns, dtype=np.intp, order="C"), growth, logits, gains, scratch)
    return gains


@kernel
def _boost(
    rows: TreeRows,
    columns: Ints,
    growth: Growth,
    logits: Float32,
    gains: Float64,
    scratch: _Scratch,
) -> None:
    rows, columns, logits, scratch = borrowed((rows, columns, logits, scratch))
    for tree in range(len(columns)):
        _set_derivatives(rows, logits, scratch.derivatives)
        scratch.nodes[:] = 0
        for level in range(growth.depth):
            is_guarded = level >= growth.depth - _GUARDED_LEVELS
            scratch.best_gains[:] = _MIN_GAIN if is_guarded else 1e-3
            scratch.best_columns[:], scratch.best_bins[:] = columns[tree, 0], BINS
            if level == 0 and growth.forces_root and tree % 2 == 0:
                scratch.best_bins[0] = _middle_bin(rows.bins[columns[tree, 0]], scratch.sums)
            else:
                for column in columns[tree]:
                    _try_column(rows.bins[column], column, tree, 1 << level, growth, scratch)
                for node in range(1 << level):
                    gains[scratch.best_columns[node]] += max(
                        0, scratch.best_gains[node] - _MIN_GAIN
                    )
            _descend(rows.bins, scratch)
        _add_leaves(logits, growth, scratch)


@inline
def _set_derivatives(rows: TreeRows, logits: Float32, derivatives: Float32) -> None:
    """Write the first and second derivatives of each training row's loss."""
    one = np.float32(1)
    for row in range(len(rows.weights)):
        weight, label = rows.weights[row], rows.labels[row]
        if len(rows.values):
            derivatives[0, row, 0] = weight * (rows.values[row] - logits[0, row])
            derivatives[0, row, 1] = weight
            continue
        if len(logits) == 1:
            probability = one / (one + np.exp(-logits[0, row]))
            derivatives[0, row, 0] = weight * (np.float32(label) - probability)
            derivatives[0, row, 1] = weight * probability * (one - probability)
            continue
        total = np.float32(1e-30)
        for output in range(len(logits)):
            derivatives[output, row, 0] = np.exp(min(logits[output, row], np.float32(60)))
            total += derivatives[output, row, 0]
        for output in range(len(logits)):
            probability = derivatives[output, row, 0] / total
            derivatives[output, row, 0] = weight * (np.float32(label == output) - probability)
            derivatives[output, row, 1] = weight * probability * (one - probability)


@inline
def _descend(bins: Bytes, scratch: _Scratch) -> None:
    """Move each row from its node to the child that the best split gives it."""
    nodes = scratch.nodes
    for row in range(len(nodes)):
        node = nodes[row]
        cell = bins[np.uintp(scratch.best_columns[node]), row]
        nodes[row] = 2 * node + (cell >= scratch.best_bins[node])


@inline
def _middle_bin(cells: Bytes, counts: Float32) -> int:
    """Return the first bin of the upper part, in the split that is nearest to the median."""
    counts[:BINS] = 0
    for cell in cells:
        counts[cell, 0] += 1
    below, best, least = 0.0, 0, np.inf
    for place in range(BINS):
        if abs(2 * below - len(cells)) < least:
            best, least = place, abs(2 * below - len(cells))
        below += counts[place, 0]
    return best


@inline
def _try_column(
    cells: Bytes, column: int, tree: int, node_count: int, growth: Growth, scratch: _Scratch
) -> None:
    """Record the column's best split of each node, where it beats the best so far."""
    nodes, sums, derivatives = (
        scratch.nodes,
        scratch.sums,
        scratch.derivatives[tree % len(scratch.derivatives)],
    )
    width, ridge = BINS >> growth.coarseness, np.float32(_RIDGE)
    sums[: node_count * width] = 0
    for row in range(len(derivatives)):
        slot = np.uintp(np.intp(nodes[row]) * width + (cells[row] >> growth.coarseness))
        first, second = derivatives[row, 0], derivatives[row, 1]
        sums[slot, 0] += first
        sums[slot, 1] += second
    for node in range(node_count):
        below = sums[node * width : (node + 1) * width]
        first, second = np.float32(0), np.float32(0)
        for place in range(width):
            first, second = first + below[place, 0], second + below[place, 1]
            below[place, 0], below[place, 1] = first, second
        whole = first**2 / (second + ridge)
        for place in range(width - 1):
            left = below[place, 0] ** 2 / (below[place, 1] + ridge)
            right = (first - below[place, 0]) ** 2 / (second - below[place, 1] + ridge)
            if left + right - whole > scratch.best_gains[node]:
                scratch.best_gains[node] = left + right - whole
                scratch.best_columns[node] = column
                scratch.best_bins[node] = (place + 1) << growth.coarseness


@inline
def _add_leaves(logits: Float32, growth: Growth, scratch: _Scratch) -> None:
    """Add a Newton step for each leaf to the logits of its rows."""
    nodes, sums, leaves = scratch.nodes, scratch.sums, 1 << growth.depth
    for output in range(len(logits)):
        derivatives, own = scratch.derivatives[output], logits[output]
        sums[:leaves] = 0
        for row in range(len(derivatives)):
            first, second = derivatives[row, 0], derivatives[row, 1]
            sums[nodes[row], 0] += first
            sums[nodes[row], 1] += second
        for leaf in range(leaves):
            step = sums[leaf, 0] / (sums[leaf, 1] + _RIDGE)
            sums[leaf, 0] = growth.rate * min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
        for row in range(len(nodes)):
            own[row] += sums[nodes[row], 0]
