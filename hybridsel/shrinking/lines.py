"""The lines of data.csv, from the rows that a pipeline kept."""

from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints, Target
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.pipeline.fit.fitter import Kept
from hybridsel.preprocessing.soft_labels import as_lines


class FileLines(NamedTuple):
    """The lines of data.csv. A row with soft labels has one for each class, if there are any."""

    rows: Ints  # positions in the data set
    labels: Target
    weights: Float64 | None  # None if the rows have their own, or none

    @classmethod
    def of(cls, dataset: Dataset, kept: Kept) -> "FileLines":
        """Return the lines for the kept rows, with the labels and weights that a selector gave."""
        positions, rows = kept.positions, kept.rows
        if not len(positions):
            raise InputError(
                "That selector creates synthetic rows, but shrink writes only rows of the table. "
                "Choose another selector."
            )
        if rows.soft_labels is not None and dataset.classes:
            lines = as_lines(rows.soft_labels, rows.weights)
            return cls(positions[lines.rows], lines.labels, lines.weights)
        keeps_weights = dataset.weights is not None and np.array_equal(
            rows.weights_or_ones, dataset.weights[positions]
        )
        labels = rows.y if rows.soft_labels is None else rows.soft_labels[:, 0]
        return cls(positions, labels, None if keeps_weights else rows.weights)
