"""The entries under a config's `dataset` key: names, files, data frames and (X, y) pairs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema
from scipy.sparse import issparse

from hybridsel._core.files.paths import user_path
from hybridsel._core.frames import as_pandas, is_frame
from hybridsel.data.dataset import Dataset
from hybridsel.data.options import SourceOptions, is_remote
from hybridsel.data.sources import expand_source, load_dataset
from hybridsel.errors import InputError

# A class label, in any type that YAML may read it as. A NumPy scalar becomes a Python one.
ClassName = Annotated[
    str | bool | int | float | None,
    BeforeValidator(lambda label: label.item() if isinstance(label, np.generic) else label),
]


class Source(SourceOptions):
    """A data set, and how to read it."""

    source: str = Field(
        description="The name of a bundled data set, a path or glob pattern relative to the "
        "config's folder, or openml:ID, openml-task:ID, openml-suite:ID or uci:ID."
    )
    name: str | None = Field(None, description="The data set's name in the results.")
    positive: ClassName = Field(None, description="The positive class, for AUC and F1.")
    frame: SkipJsonSchema[Any] = Field(None, exclude=True)  # a data frame given as the source

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, entry: Any, info: ValidationInfo) -> Any:
        """Turn any form of entry into a mapping, with file paths taken from the config's folder."""
        entry = dict(entry) if isinstance(entry, dict) else {"source": entry}
        if "frame" in entry:
            raise InputError("unknown key 'frame'. A data frame goes under `source`.")
        if is_xy(entry.get("source")):
            frame, options = frame_of(*entry["source"])
            entry = options | entry | {"source": frame}
        if is_frame(entry.get("source")):
            entry |= {"source": "data frame", "frame": as_pandas(entry["source"])}
        elif isinstance(entry.get("source"), np.ndarray):
            raise InputError("an array needs its labels: give (X, y).")
        folders = info.context["folders"] if info.context else {}
        for key, folder in folders.items():
            if isinstance(entry.get(key), str | Path):
                entry[key] = _locate(str(entry[key]), folder)
        return entry

    def expanded(self) -> list["Source"]:
        """Return one source for each data set of a glob or a suite, or else just this source."""
        sources = [self.source] if self.frame is not None else expand_source(self.source)
        return [self.model_copy(update={"source": source}) for source in sources]

    @property
    def files(self) -> list[Any]:
        """The data files and the test file that are read, and that no output may replace."""
        return [*(each.source for each in self.expanded()), self.test]

    def load(self) -> Dataset:
        """Read the data set with these options, under the name that the config gives it."""
        options = {name: getattr(self, name) for name in SourceOptions.model_fields}
        dataset = load_dataset(self.source if self.frame is None else self.frame, **options)
        return replace(dataset, name=self.name or dataset.name)


def listed_sources(entry: Any) -> Any:
    """Return the value of `dataset` as a list of entries. An (X, y) pair is one entry."""
    return entry if isinstance(entry, list | tuple) and not is_xy(entry) else [entry]


def is_xy(entry: Any) -> bool:
    """Return whether the entry is a pair (X, y) of features and labels, as in scikit-learn."""
    if not isinstance(entry, tuple | list) or len(entry) != 2:
        return False
    X, y = entry[0], as_pandas(entry[1])
    is_nested_list = isinstance(X, list) and bool(X) and np.ndim(X[0]) == 1
    is_table = hasattr(X, "shape") or is_frame(X) or is_nested_list
    if hasattr(y, "shape"):
        return is_table and y.shape[1:] in ((), (1,))
    return is_table and isinstance(y, list | tuple) and all(map(np.isscalar, y[:1]))


def frame_of(X: Any, y: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Join X and y into one data frame, and return it with the options for `load_dataset`.

    The options name the target column and, for an array, mark every column of numbers as numeric.
    """
    X, y = X.toarray() if issparse(X) else as_pandas(X), as_pandas(y)
    if np.shape(y)[1:] == (1,):
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.ravel(y)
    if np.ndim(X) != 2 or np.shape(y) != (len(X),):
        raise InputError(
            "X should be a table with one row for each label in y, but their shapes are "
            f"{np.shape(X)} and {np.shape(y)}."
        )
    options: dict[str, Any] = {}
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X).add_prefix("x")
        options["numeric"] = list(X.select_dtypes("number"))  # an array has no ids to leave out
    target = str(getattr(y, "name", None) or "class")
    if target in X.columns:
        raise InputError(f"X has a column {target!r}, which is the name of y. Drop or rename it.")
    return X.assign(**{target: pd.Series(y).array}), options | {"target": target}


def _locate(source: str, folder: Path) -> str:
    """Return a file's path relative to the config's folder, and any other source unchanged."""
    if is_remote(source):
        return source
    path = folder / user_path(source)
    is_path = path.suffix or path.is_file() or len(Path(source).parts) > 1
    return str(path) if is_path else source
