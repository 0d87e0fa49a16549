"""Soft labels as weighted lines, on which any learner with `sample_weight` can train."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints


class Lines(NamedTuple):
    """One line for each row and class, row after row."""

    rows: Ints
    labels: Ints
    weights: Float64


def as_lines(soft_labels: Float64, row_weights: Float64 | None = None) -> Lines:
    """A line weighs its class's probability, times its row's weight."""
    rows, labels = np.indices(soft_labels.shape).reshape(2, -1)
    weights = soft_labels if row_weights is None else soft_labels * row_weights[:, None]
    return Lines(rows, labels, weights.ravel())
