"""Default sizes and budgets, as rules of the data's shape."""

import math
from typing import Any, NamedTuple


class Schedule(NamedTuple):
    """How long and how hard to train."""

    epochs: int
    batch_size: int
    rate: float
    decay: float


def default_units(classes: int, usual: int = 64) -> int:
    """How many hidden units or rules."""
    return usual if classes <= 10 else 128


def default_decay(rows: int, features: int, classes: int) -> float:
    """Strong on few rows. Decay bounds each weight, so few inputs or many classes need less."""
    return min(3, 700 / rows) * min(1, features / 12) * (2 / max(2, classes)) ** 0.5


def new_schedule(estimator: Any, rows: int, rate: float, decay: float) -> Schedule:
    """The estimator's settings, with a default wherever it has none."""
    batch_size = estimator.batch_size or 64 * min(8, 1 + rows // 32_000)
    batches = math.ceil(rows / batch_size)
    # The budget is in steps, because equal epochs would starve a small subset.
    steps = min(max(40 * batches, 200), 6000)
    return Schedule(
        int(estimator.max_iter or max(8, math.ceil(steps / batches))),
        int(batch_size),
        estimator.learning_rate or rate,
        decay if estimator.weight_decay is None else estimator.weight_decay,
    )
