"""A summary of what was read, so that a misreading shows before any work is done."""

import numpy as np

from hybridsel._core.phrases import counted, listed
from hybridsel.data.dataset import Dataset


def describe(dataset: Dataset) -> str:
    """Return a few lines of text on a data set's size, target, kinds of column and notes."""
    rows, features = dataset.X.shape
    missing = int(np.isnan(dataset.X).sum())
    size = [
        counted(rows, "row"),
        counted(features, "input column"),
        counted(missing, "missing cell"),
    ]
    if dataset.groups is not None and dataset.groups_column is not None:
        size.append(counted(int(dataset.groups.max()) + 1, "group"))
    details = [f"target {dataset.target!r}, {dataset.task.name}, {_target_summary(dataset)}"]
    if numeric := [c.name for c in dataset.columns if c.levels is None and not c.is_date]:
        details.append(f"{len(numeric):,} numeric: {listed(numeric)}")
    if dates := [column.name for column in dataset.columns if column.is_date]:
        details.append(f"{counted(len(dates), 'date column')}: {listed(dates)}")
    if nominal := [f"{c.name} ({len(c.levels)})" for c in dataset.columns if c.levels is not None]:
        details.append(f"{len(nominal):,} categorical (levels): {listed(nominal)}")
    roles = {
        "weights": dataset.weights_column,
        "time": dataset.time_column,
        f"{len(dataset.splits)} folds": dataset.folds_column,
    }
    details += [f"{role} from {name!r}" for role, name in roles.items() if name]
    if n_test_rows := int((dataset.source_rows < 0).sum()):
        details.append(f"{rows - n_test_rows:,} training rows, {n_test_rows:,} from the test file")
    return "\n  ".join([f"{dataset.name}: {', '.join(size)}", *details, *dataset.notes])


def _target_summary(dataset: Dataset) -> str:
    """Return the classes with their sizes, or the range and the median of a numeric target."""
    if not dataset.classes:
        y = dataset.y
        values = counted(len(np.unique(y)), "value")
        return f"{values} from {y.min():,.10g} to {y.max():,.10g}, median {np.median(y):,.10g}"
    counts = np.bincount(dataset.y, minlength=len(dataset.classes))
    classes = [f"{name} ({count:,})" for name, count in zip(dataset.classes, counts, strict=True)]
    return f"{len(classes)} classes: {listed(classes, 10)}"
