"""Class-stratified splits that keep related rows together, for outer and inner splits alike."""

import math
from collections.abc import Sequence

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._numba.jit import kernel


def assign_parts(
    labels: Ints, groups: Ints, shares: Sequence[float], rng: np.random.Generator
) -> Ints:
    """Give each row a part, so that each part gets about its share of every class.

    Labels and groups are numbers from 0. A group is never divided, so a part can stay empty.
    """
    sizes = np.bincount(groups)
    # Large groups go first, while the small ones can still restore the balance.
    order = np.argsort(-sizes * rng.uniform(1, 2, len(sizes)))
    class_sizes = np.bincount(labels).astype(np.float64)
    parts = np.empty(len(sizes), dtype=np.intp)
    _deal(
        order,
        np.concatenate(([0], np.cumsum(sizes))),
        labels[np.argsort(groups, kind="stable")].astype(np.intp),
        class_sizes,
        np.array(shares, dtype=np.float64),
        np.zeros((len(shares), len(class_sizes) + 1)),
        parts,
    )
    return parts[groups]


@kernel
def _deal(
    order: Ints,
    starts: Ints,
    labels: Ints,
    class_sizes: Float64,
    shares: Float64,
    filled: Float64,
    parts: Ints,
) -> None:
    """Give each group to the part that most lacks its classes; on a tie, that most lacks rows."""
    total = len(class_sizes)
    for group in order:
        start, stop = starts[group], starts[group + 1]
        least = math.inf
        for part in range(len(shares)):
            load = 1e-9 * filled[part, total] / len(labels)
            for row in range(start, stop):
                load += (filled[part, labels[row]] + (stop - start) / 2) / class_sizes[labels[row]]
            if load / shares[part] < least:
                least, parts[group] = load / shares[part], part
        for row in range(start, stop):
            filled[parts[group], labels[row]] += 1
            filled[parts[group], total] += 1
