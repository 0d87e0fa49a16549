"""Making the `DatasetOverview` that a results folder keeps."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hybridsel.data.dataset import Dataset
from hybridsel.experiment.results import DatasetOverview
from hybridsel.preprocessing.robust import RobustEncoder
from hybridsel.sampling.rows import Rows

_VIEW_ROWS = 1500  # the most rows that the report's scatter plots show


def overview_of(dataset: Dataset, all_rows: Rows) -> DatasetOverview:
    """Return what a report needs of a data set, with a two-dimensional view of sampled rows."""
    rng = np.random.default_rng(0)
    sample = np.sort(rng.choice(len(dataset.y), min(len(dataset.y), _VIEW_ROWS), replace=False))
    _, encoded = RobustEncoder.fit_transform(all_rows.take(sample), ramps=False, use_target=False)
    view = np.zeros((len(sample), 2), dtype=np.float32)
    left_vectors, singular_values, _ = randomized_svd(encoded, 2, random_state=0)
    view[:, : len(singular_values)] = left_vectors * singular_values
    names = [column.name for column in dataset.columns]
    y, groups = dataset.y.astype(dataset.task.prediction_type), all_rows.groups.astype(np.int32)
    return DatasetOverview(
        target=dataset.target,
        classes=list(dataset.classes),
        columns=names,
        y=y,
        groups=groups,
        view_rows=sample,
        view=view,
        weights=dataset.weights,
        source_rows=dataset.source_rows,
    )
