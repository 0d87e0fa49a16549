"""Default sizes and training settings of a plain fit, as functions of the data's shape.

The numbers were tuned on the bundled data sets. docs/methods/networks.md lists the resulting rules.
"""

import math
from typing import Any, NamedTuple

MANY_CLASSES = 10  # above this, a hidden layer is wider by default
_UNITS_FOR_MANY_CLASSES = 128
_MAX_DECAY = 3
_DECAY_TIMES_ROWS = 700  # below its maximum, the decay falls in inverse proportion to the rows
FEW_FEATURES = 12  # below this, the decay falls with the number of features
_BATCH_SIZE_STEP = 64  # the smallest batch, and what it grows by
_ROWS_PER_BATCH_SIZE_STEP = 32_000
_MAX_BATCH_SIZE = 512
_EPOCHS = 40
_MIN_EPOCHS = 8
_MIN_STEPS = 200
_MAX_STEPS = 6000


class Schedule(NamedTuple):
    """The settings of one run of AdamW."""

    epochs: int
    batch_size: int
    rate: float  # the initial learning rate, which falls linearly to 0
    decay: float  # AdamW's weight decay


def default_units(classes: int, usual: int = 64) -> int:
    """Return the default number of hidden units or rules: `usual`, or more for many classes."""
    return usual if classes <= MANY_CLASSES else _UNITS_FOR_MANY_CLASSES


def default_decay(rows: int, features: int, classes: int) -> float:
    """Return the default weight decay of an MLP with ReLU units, which is strong on few rows.

    Decay bounds each weight, so a network with few inputs or many classes needs less of it.
    """
    for_rows = min(_MAX_DECAY, _DECAY_TIMES_ROWS / rows)
    return for_rows * min(1, features / FEW_FEATURES) * (2 / max(2, classes)) ** 0.5


def new_schedule(estimator: Any, rows: int, rate: float, decay: float) -> Schedule:
    """Return the estimator's training settings, with a default for each that it leaves as None.

    `rate` and `decay` are the defaults of the learning rate and the weight decay.
    """
    batch_size = estimator.batch_size or min(
        _BATCH_SIZE_STEP * (1 + rows // _ROWS_PER_BATCH_SIZE_STEP), _MAX_BATCH_SIZE
    )
    batches = math.ceil(rows / batch_size)
    # The budget is in steps, because equal epochs would starve a small subset.
    steps = min(max(_EPOCHS * batches, _MIN_STEPS), _MAX_STEPS)
    return Schedule(
        int(estimator.max_iter or max(_MIN_EPOCHS, math.ceil(steps / batches))),
        int(batch_size),
        estimator.learning_rate or rate,
        decay if estimator.weight_decay is None else estimator.weight_decay,
    )
