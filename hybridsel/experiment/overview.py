"""Making the `DatasetOverview` that a results folder keeps."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hybridsel._core.arrays import Ints
from hybridsel.data.dataset import Dataset
from hybridsel.experiment.results import DatasetOverview
from hybridsel.preprocessing.robust import RobustEncoder

_VIEW_ROWS = 1500


def overview_of(dataset: Dataset, groups: Ints) -> DatasetOverview:
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(len(dataset.y), min(len(dataset.y), _VIEW_ROWS), replace=False))
    dates = np.array([column.is_date for column in dataset.columns])
    _, encoded = RobustEncoder.fit_transform(
        dataset.X[rows], dataset.categorical, dates, None, ramps=False
    )
    view = np.zeros((len(rows), 2), dtype=np.float32)
    left, lengths, _ = randomized_svd(encoded, 2, random_state=0)
    view[:, : len(lengths)] = left * lengths
    names = [column.name for column in dataset.columns]
    y, groups32 = dataset.y.astype(np.uint16), groups.astype(np.int32)
    return DatasetOverview(
        dataset.target, list(dataset.classes), names, y, groups32, rows, view, dataset.weights
    )
