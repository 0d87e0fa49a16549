"""Finding the smallest table whose loss of accuracy stays within a tolerance."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from hybridsel.shrinking.trial import Size, Trial

_STEP = 2**-0.5  # between neighbouring sizes
_LEAST_ROWS_A_CLASS = 5
# The smallest size that passes has probably been lucky, and data.csv is one more draw. So a size
# must pass by this share of its 95 % margin (about one standard error) and of the tolerance.
_CAUTION = 0.5
# Accuracy alone would let a rare class be given up, so balanced accuracy has a limit too.
_BALANCED_TOLERANCES = 3


def row_ladder(rows: int, classes: int) -> list[float]:
    """Rising shares of the rows, up to all of them."""
    least = min(1, max(_LEAST_ROWS_A_CLASS * classes, 20) / rows)
    steps = int(math.log(least) / math.log(_STEP))
    return [float(f"{_STEP**step:.2g}") for step in range(steps, -1, -1)]


def feature_ladder(features: int) -> list[int]:
    """Rising counts of features, up to all of them."""
    counts = features * _STEP ** np.arange(0, 2 * math.log2(features) + 1, 0.5)
    return sorted({max(1, round(count)) for count in counts})


def smallest(
    trial: Trial, rows: Sequence[float], features: Sequence[int], tolerance: float
) -> Size:
    """The size on the two ladders with the fewest values that passes; else the largest.

    It takes accuracy to rise with size, and so bisects: first for the fewest features that pass
    on the most rows, then, for a few counts from there up, for the fewest rows.
    """

    def passes(size: Size) -> bool:
        mean, low, _, _ = trial.gain(size, trial.recipe.whole)
        reserve = _CAUTION * max(mean - low, tolerance)
        spares_classes = trial.balanced_gain(size).mean >= -_BALANCED_TOLERANCES * tolerance
        return size == trial.recipe.whole or (mean - reserve >= -tolerance and spares_classes)

    best = Size(rows[-1], features[-1])
    first = bisect_left(features[:-1], True, key=lambda count: passes(Size(rows[-1], count)))
    # The fewest features spend the whole tolerance, so a few more can save many rows.
    for count in sorted({*features[first : first + 5 : 2], features[-1]}):
        smaller = [Size(n, count) for n in rows if n * count < best.rows * best.features]
        if smaller and passes(smaller[-1]):
            best = smaller[bisect_left(smaller[:-1], True, key=passes)]
    return best
