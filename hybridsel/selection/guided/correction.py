"""Small boosted trees that correct the default teacher, where that helps on rows set aside.

The MLP blurs sharp thresholds and narrow bands, which trees learn easily. The trees start from the
MLP's outputs, so a table that the MLP has learnt well costs only a few of them.
"""

import math

import numpy as np
from scipy.special import log_softmax, softmax

from hybridsel._core.arrays import Float32, Float64
from hybridsel._core.threads import checkpoint
from hybridsel.preprocessing.targets import TargetScale
from hybridsel.reduction.stepwise.bins import BinnedRows, max_binned_rows
from hybridsel.reduction.stepwise.trees import (
    VALUE_SCALE,
    Growth,
    boost,
    class_logits,
    growth_for,
    tree_rows,
)
from hybridsel.sampling.inner_splits import split_into_parts, validation_sets
from hybridsel.sampling.rows import Rows

_MIN_ROWS = 2000  # with fewer, the rows set aside cannot tell a gain from luck
_MAX_PART_ROWS = 100_000  # a longer table is corrected in parts, which bounds the memory
_VALIDATION_SHARE = 0.2
_TREES_PER_STEP, _MAX_STEPS = 10, 30
_COLUMNS_PER_TREE = 12
# On five real tables with a numeric target, twice the rate with one level less gains a little less.
_LEARNING_RATE = 0.2
# A step must lower the validation loss by this share. At 0.001, noise passes on one real table.
_MIN_GAIN = 0.002
_SMALLEST_PROBABILITY = 1e-6


def corrected_by_trees(outputs: Float64, rows: Rows, rng: np.random.Generator) -> Float64:
    """Return a teacher's outputs for its training rows, with the trees' corrections added.

    The outputs are returned as they are if no tree helps.
    """
    if len(rows) < _MIN_ROWS or len(rows.task.classes) == 1:
        return outputs
    # The margin leaves room for parts that whole groups make a little uneven.
    n_parts = math.ceil(1.1 * len(rows) / min(_MAX_PART_ROWS, max_binned_rows(rows)))
    part_of_row = split_into_parts(rows, [1 / n_parts] * n_parts, rng)
    corrected = outputs.copy()
    for part in np.unique(part_of_row):
        positions = np.flatnonzero(part_of_row == part)[: max_binned_rows(rows)]
        of_part = _corrected_part(outputs[positions], rows.take(positions), rng)
        if of_part is None:
            break
        corrected[positions] = of_part
    return corrected


def _corrected_part(outputs: Float64, rows: Rows, rng: np.random.Generator) -> Float64 | None:
    """Add trees while the validation loss falls. Return the new outputs if they clearly gain."""
    [is_validation] = validation_sets(rows, 1, _VALIDATION_SHARE, rng)
    training, validation = np.flatnonzero(~is_validation), np.flatnonzero(is_validation)
    weights = rows.weights_or_ones[validation]
    if not weights.any() or not rows.weights_or_ones[training].any():
        return None
    binned = BinnedRows.of(rows, len(rows), rng)
    scale = TargetScale.of(rows.y, rows.weights) if binned.is_numeric else None
    order = np.append(training, validation)
    for_trees = tree_rows(binned, training, validation)
    growth = Growth(growth_for(len(training)).depth + 1, _LEARNING_RATE)

    def validation_losses(scores: Float32) -> Float64:
        own = scores[:, len(training) :]
        if scale:
            errors = own[0] / VALUE_SCALE - binned.targets.soft[validation, 0]
            return np.asarray(weights * np.square(errors))
        at_label = rows.y[validation], np.arange(len(validation))
        return np.asarray(-weights * log_softmax(class_logits(own), axis=0)[at_label])

    best = _scores(outputs[order], scale)
    first_losses = best_losses = validation_losses(best)
    for _ in range(_MAX_STEPS):
        checkpoint()
        columns = np.tile(np.arange(len(binned.bins)), (_TREES_PER_STEP, 1))
        scores = best.copy()
        boost(for_trees, rng.permuted(columns, axis=1)[:, :_COLUMNS_PER_TREE], growth, scores)
        losses = validation_losses(scores)
        if losses.sum() >= (1 - _MIN_GAIN) * best_losses.sum():
            break
        best, best_losses = scores, losses
    if not is_clear_gain(first_losses - best_losses):
        return None
    return _outputs(best[:, np.argsort(order)], rows, scale)


def is_clear_gain(gains: Float64) -> bool:
    """Return whether the mean of the rows' gains is above 0 by two standard errors."""
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def _scores(outputs: Float64, scale: TargetScale | None) -> Float32:
    """Convert outputs into the scores that trees add to. Two classes have one score."""
    if scale:
        scores = VALUE_SCALE * scale.standardise(outputs.T)
    else:
        logs = np.log(outputs.T.clip(min=_SMALLEST_PROBABILITY))
        scores = logs[1:] - logs[0] if len(logs) == 2 else logs
    return np.array(scores, np.float32, order="C")


def _outputs(scores: Float32, rows: Rows, scale: TargetScale | None) -> Float64:
    """Convert scores back into probabilities, or into values within the range of the target."""
    if scale:
        values = scale.restore(scores.T.astype(np.float64) / VALUE_SCALE)
        return np.asarray(values.clip(rows.y.min(), rows.y.max()))
    return np.asarray(softmax(class_logits(scores).T.astype(np.float64), axis=1))
