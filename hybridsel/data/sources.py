"""From the name of a source to a Dataset."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hybridsel.data.dataset import Column, Dataset
from hybridsel.data.options import SourceOptions


def load_dataset(source: str | Path, **options: Any) -> Dataset:
    """Read a bundled set or a CSV file. The options are those of `SourceOptions`."""
    chosen = SourceOptions(**options)
    bundled = Path(__file__).parent / "bundled" / f"{source}.csv.gz"
    path = bundled if bundled.is_file() else Path(source)
    frame = pd.read_csv(path, keep_default_na=False, na_values=["", "?"])
    target = chosen.target or frame.columns[-1]
    y, classes = pd.factorize(frame.pop(target).astype(str), sort=True)
    groups = pd.factorize(frame.pop(chosen.groups), sort=True)[0] if chosen.groups else None
    frame = frame.drop(columns=list(chosen.drop))
    X, columns = np.empty(frame.shape), []
    for index, (name, cells) in enumerate(frame.items()):
        if cells.dtype.kind in "if" and name not in chosen.categorical:
            X[:, index] = cells
            columns.append(Column(str(name)))
        else:
            codes, levels = pd.factorize(cells.astype(str), sort=True)
            X[:, index] = np.where(codes < 0, np.nan, codes)
            columns.append(Column(str(name), tuple(levels)))
    name, rows = path.name.split(".")[0], np.arange(len(X))
    origin = {"source": str(source)}
    return Dataset(name, X, y, tuple(columns), target, tuple(classes), rows, groups, (), origin)
