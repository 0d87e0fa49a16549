"""What a results folder keeps of a data set, so that a report needs the folder alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float32, Ints
from hybridsel.data.dataset import Dataset
from hybridsel.preprocessing.encoder import Encoder, imputation_values, impute

_VIEW_ROWS = 1500


@dataclass(frozen=True)
class DatasetOverview:
    target: str
    classes: list[str]
    columns: list[str]
    y: NDArray[Any]
    groups: NDArray[Any]  # rows that stay on one side of a split share a number
    view_rows: Ints  # a random sample of the rows
    view: Float32  # their first two principal components; for pictures only


def overview_of(dataset: Dataset, groups: Ints) -> DatasetOverview:
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(len(dataset.y), min(len(dataset.y), _VIEW_ROWS), replace=False))
    X = impute(dataset.X[rows], imputation_values(dataset.X[rows], dataset.categorical))
    encoded = Encoder.fit(X, dataset.categorical).transform(X)
    axes = rng.standard_normal((encoded.shape[1], 2), dtype=np.float32)
    for _ in range(15):  # power iteration: unlike a full SVD, it stays quick on wide tables
        axes = np.linalg.qr(encoded.T @ (encoded @ axes))[0]
    view = np.zeros((len(rows), 2), dtype=np.float32)
    view[:, : axes.shape[1]] = encoded @ axes
    names = [column.name for column in dataset.columns]
    y, groups32 = dataset.y.astype(np.uint16), groups.astype(np.int32)
    return DatasetOverview(dataset.target, list(dataset.classes), names, y, groups32, rows, view)
