"""One pipeline trained on all rows, which predicts for new tables."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.frames import ArrowTable, as_pandas
from hybridsel.data.dataset import ClassType, Column
from hybridsel.data.options import SourceOptions
from hybridsel.data.sources import read_new_rows
from hybridsel.errors import InputError
from hybridsel.learner.fitted import FittedClassifier, Prediction
from hybridsel.pipeline.fitted import BesideColumns, FittedPipeline, KeptColumns
from hybridsel.preprocessing.encoder import GAP_LEVEL, Encoder
from hybridsel.preprocessing.robust import RobustEncoder
from hybridsel.task import TaskName

NewRows = str | Path | pd.DataFrame | ArrowTable | NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained pipeline, with `predict`, `task`, and for classes `predict_proba` and `classes_`.

    It predicts for a file or a data frame, whose columns are matched by name, or for an array with
    the columns in training order.
    """

    fitted: FittedPipeline
    columns: tuple[Column, ...]  # of the training data
    classes: tuple[str, ...]  # none for a numeric target
    class_type: ClassType
    missing: tuple[str, ...]  # the config's marks for a missing cell, which hold for new rows too
    about: dict[str, Any]  # the pipeline's settings, the data set, the sizes kept, the versions

    @property
    def task(self) -> TaskName:
        """Either "classification" or "regression"."""
        return self.fitted.network.task.name

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels in the order of `predict_proba`, typed as in the training data frame."""
        if self.class_type == "bool":
            return np.array([label.lower() == "true" for label in self.classes])
        if self.class_type == "int":
            return np.array([int(label) for label in self.classes])
        return np.array(self.classes, dtype=float if self.class_type == "float" else object)

    @property
    def needed(self) -> list[int]:
        """The positions of the columns that prediction reads: after a filter, the kept ones."""
        reduction = self.fitted.reduction
        if isinstance(reduction, KeptColumns):
            return reduction.columns.tolist()
        return list(range(len(self.columns)))

    def predict(self, rows: NewRows, **options: Any) -> NDArray[Any]:
        """Return each row's label or value. The options are `load_dataset`'s, such as `decimal`."""
        predictions = self._predict(rows, options).predictions
        return self.classes_[predictions] if self.classes else predictions

    def predict_proba(self, rows: NewRows, **options: Any) -> Float64:
        """Return each row's probability of each class, in the order of `classes_`."""
        return self.classify(rows, **options)[1]

    def classify(self, rows: NewRows, **options: Any) -> tuple[Ints, Float64]:
        """Return each row's predicted class, as a position in `classes`, and its probabilities.

        A network without probabilities gives 1 to the class that it predicts.
        """
        if not self.classes:
            raise InputError("The model predicts a number, so it has no classes or probabilities.")
        predictions, probabilities = self._predict(rows, options)
        if probabilities is None or not self.fitted.network.gives_probabilities:
            probabilities = np.eye(len(self.classes))[predictions]
        return predictions, probabilities

    def _predict(self, rows: NewRows, options: dict[str, Any]) -> Prediction:
        """Read the rows as the training rows were read, and apply the pipeline to them."""
        rows = as_pandas(rows)
        if not isinstance(rows, str | Path | pd.DataFrame):
            rows = self._as_frame(rows)
        options["missing"] = (*self.missing, *SourceOptions.checked(options).missing)
        X = read_new_rows(
            rows, [self.columns[index] for index in self.needed], self.columns, **options
        )
        if X.shape[1] < len(self.columns):
            all_columns = np.zeros((len(X), len(self.columns)))
            all_columns[:, self.needed] = X
            X = all_columns
        return self.fitted.predict(X)

    def _as_frame(self, rows: Any) -> pd.DataFrame:
        """Return an array or a list of rows as a data frame with the training columns' names."""
        if issparse(rows):
            rows = rows.toarray()
        # As objects, lists of unequal length have a shape too.
        shape = rows.shape if isinstance(rows, np.ndarray) else np.array(rows, dtype=object).shape
        if len(shape) != 2 or shape[1] != len(self.columns):
            raise InputError(
                f"Expected {len(self.columns)} columns, got the shape {shape}. Give a path, a data "
                "frame, or a two-dimensional array."
            )
        return pd.DataFrame(rows, columns=[column.name for column in self.columns])

    def __repr__(self) -> str:
        """Summarise the rows and features kept, with the network's formula if it has one."""
        about = self.about
        text = (
            f"{about['label']} on {about['dataset']}: {about['rows_kept']} of {about['rows']} "
            f"rows, {about['features_kept']} of {len(self.columns)} features"
        )
        if isinstance(self.fitted.reduction, KeptColumns):
            text += f" ({', '.join(self.columns[index].name for index in self.needed)})"
        if hasattr(self.fitted.network.estimator, "formula"):
            text += "\n" + self._formula()
            if calibration := self.fitted.calibration:
                text += "\nAfter a selector, P is calibrated: it is in proportion to"
                for name, slope, offset in zip(self.classes, *calibration, strict=True):
                    text += f"\n  {np.exp(offset):.7g} * P({name})^{slope:.7g}"
        return text

    def _formula(self) -> str:
        """Return the network's formula, in terms of the user's columns and classes."""
        encoder, network = self.fitted.network.encoder, copy(self.fitted.network.estimator)
        assert isinstance(self.fitted.network, FittedClassifier)
        classes = [self.classes[number] for number in self.fitted.network.known_classes]
        assert isinstance(encoder, Encoder | RobustEncoder)
        columns = self._encoded_columns(encoder)
        if isinstance(encoder, Encoder):
            prefix = "" if np.isinf(encoder.limit) else "scaled "
            pairs = zip(encoder.sources, encoder.levels, strict=True)
            names = [
                f"{columns[source].name} is missing"
                if code == GAP_LEVEL
                else columns[source].term(code)
                for source, code in pairs
            ]
            return network.formula([prefix + name for name in names], classes)
        terms = encoder.terms(
            [column.name for column in columns], [column.levels for column in columns]
        )
        # The copy takes the encoder's scaling into its own, so that the formula has only one.
        network.lows_ = network.lows_ / terms.factors + terms.centres
        network.spans_ = network.spans_ / terms.factors
        # The inputs are float32, so what lies far below their span is rounding.
        unit = 10 ** np.floor(np.log10(network.spans_.clip(min=1e-30)) - 5)
        network.lows_, network.spans_ = np.round([network.lows_, network.spans_] / unit) * unit
        return "\n".join([*terms.definitions, network.formula(terms.names, classes)])

    def _encoded_columns(self, encoder: Encoder | RobustEncoder) -> list[Column]:
        """Return the columns that the network's encoder reads: the user's, or z1, z2, ..."""
        reduction = self.fitted.reduction
        if reduction is None or isinstance(reduction, KeptColumns):
            return [self.columns[index] for index in self.needed]
        kept = reduction.columns.tolist() if isinstance(reduction, BesideColumns) else []
        outputs = range(encoder.sources.max() + 1 - len(kept))
        return [self.columns[index] for index in kept] + [Column(f"z{z + 1}") for z in outputs]
