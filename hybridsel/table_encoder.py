"""`TableEncoder`: the encoding that a run applies, as a scikit-learn transformer."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from hybridsel._core.arrays import Float32, Float64, Ints, Mask, Target
from hybridsel._core.frames import as_pandas
from hybridsel._core.parameters import Seed, Whole, check_params, estimator, generator
from hybridsel.data.columns.as_trained import read_as_trained
from hybridsel.data.columns.features import UNCLEAR_DATES, infer_column
from hybridsel.data.columns.identifiers import Identifier
from hybridsel.data.columns.reader import CellError, ColumnReader, Feature
from hybridsel.data.dataset import Column
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.columnar import read_frame
from hybridsel.errors import InputError
from hybridsel.preprocessing.estimator_input import checked_target
from hybridsel.preprocessing.robust import RobustEncoder
from hybridsel.preprocessing.targets import checked_weights, with_absent_classes
from hybridsel.sampling.rows import Rows, column_kinds
from hybridsel.task import Classification, Task, TaskName

# How to keep a column that is taken for an id, by the option that would keep it in a run.
_KEPT_BY = {
    "categorical": "to keep such a column, list it in `categorical_features`",
    "numeric": "to keep such a column, give it a numeric dtype",
}
_IGNORED_TARGET = (
    "TableEncoder ignores y, which has several columns, so a column of many levels loses most of "
    "its information."
)


@estimator
class TableEncoder(TransformerMixin, BaseEstimator):
    """Encode a data frame with text, dates, missing values and outliers as scaled float32 inputs.

    Text columns are read as `hybridsel run` reads them. Categories are target-encoded, by the class
    frequencies or by the mean of a numeric target. `fit_transform` computes these statistics out of
    fold, so train on its result and never on `transform` of the same rows. A scikit-learn
    `Pipeline` does so.

    `sources_` gives the column that each input comes from, and `inputs_of` returns the inputs that
    come from the given columns.

    Args:
        ramps: Add piecewise-linear encodings of the numbers, which let an MLP learn sharp
            thresholds. Turn it off for distances, projections and the other networks.
        categorical_features: The names, positions or mask of numeric columns that hold codes.
        task: "classification" or "regression". By default, it is inferred from `y`.
        random_state: The seed of the folds for the target encoding.
    """

    ramps: bool = True
    categorical_features: Sequence[str] | Sequence[bool] | Sequence[Whole] | None = None
    task: TaskName | None = None
    random_state: Seed = 0

    def fit(self, X: Any, y: ArrayLike | None = None, **keywords: Any) -> Self:
        """Learn the encoding. The keywords are those of `fit_transform`."""
        self.fit_transform(X, y, **keywords)
        return self

    def fit_transform(
        self,
        X: Any,
        y: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        soft_labels: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Float32:
        """Learn the encoding, and encode the rows. Without y there are no statistics."""
        check_params(self)
        frame = self._checked_frame(X, reset=True)
        check_consistent_length(frame, y)
        with _with_advice("Correct it, or name the column in `categorical_features`."):
            table = self._learn_columns(frame)
        target = _target_and_task(y, self.task, soft_labels)
        if target is None and y is not None:
            _warn([_IGNORED_TARGET])
        # Without a target, all rows count as one class, which is not used.
        rows = Rows.from_arrays(
            table,
            *(target or (np.zeros(len(table), np.intp), Classification([0]))),
            kinds=column_kinds(
                np.array([column.levels is not None for column in self.columns_]),
                np.array([column.is_date for column in self.columns_]),
            ),
            groups=groups,
            time=time,
            weights=None if sample_weight is None else checked_weights(sample_weight, len(table)),
            soft_labels=None if soft_labels is None else _as_matrix(soft_labels),
        )
        seed = int(generator(self.random_state).integers(2**31))
        self.encoder_, inputs = RobustEncoder.fit_transform(
            rows, ramps=self.ramps, use_target=target is not None, seed=seed
        )
        self.sources_ = self.encoder_.sources
        return inputs

    def transform(self, X: Any) -> Float32:
        """Encode new rows. A level that training lacked is encoded as a rare one."""
        check_is_fitted(self)
        frame = self._checked_frame(X, reset=False)
        is_number = _numeric_mask(frame) & self.is_number_
        table, others = _numeric_table(frame, is_number), np.flatnonzero(~is_number & self.is_used_)
        if len(others):
            reader, columns = self._reader(frame, others), [self.columns_[at] for at in others]
            # A fold by group or by time may well hold nothing but new levels.
            with _with_advice("Write it as in the training rows."):
                table[:, others] = read_as_trained(reader, columns, allow_all_new=True)
            _warn(reader.notes)
        return self.encoder_.transform(table)

    def inputs_of(self, columns: ArrayLike) -> Ints:
        """Return the positions of the inputs that come only from these columns.

        The columns are given by name, by position or as a mask.
        """
        check_is_fitted(self)
        return self.encoder_.inputs_of(self._positions("columns", columns))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return a name for each input that says what it is, such as "age is missing"."""
        check_is_fitted(self)
        names = self._names() if input_features is None else np.ravel(input_features).tolist()
        if len(names) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        levels = [column.levels for column in self.columns_]
        return np.array(self.encoder_.names(names, levels), dtype=object)

    def _checked_frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Validate X and return it as a data frame. With `reset`, record its columns."""
        X = as_pandas(X)
        if not isinstance(X, pd.DataFrame):
            rows = check_array(X, dtype=None, ensure_all_finite="allow-nan")
            validate_data(self, X, reset=reset, skip_check_array=True)
            return pd.DataFrame(rows).infer_objects()
        validate_data(self, X, reset=reset, skip_check_array=True)
        if X.empty:
            raise InputError(f"The data frame is empty: its shape is {X.shape}.")
        return X

    def _learn_columns(self, frame: pd.DataFrame) -> Float64:
        """Learn how to read each column, and return the frame as numbers.

        Text becomes category codes, and dates become days. A column that cannot be used stays 0.
        """
        coded = self._positions("categorical_features", self.categorical_features)
        self.is_used_ = np.ones(frame.shape[1], dtype=np.bool_)
        self.is_number_ = _numeric_mask(frame)
        self.is_number_[coded] = False
        self.columns_ = [Column(name) for name in self._names()]
        table, others = _numeric_table(frame, self.is_number_), np.flatnonzero(~self.is_number_)
        if not len(others):
            return table
        reader = self._reader(frame, others)
        nominal = set(np.flatnonzero(np.isin(others, coded)).tolist()) | reader.table.nominal
        for index, position in enumerate(others):
            interpreted = infer_column(
                reader, index, categorical=index in nominal, vouched=index in nominal
            )
            if isinstance(interpreted, Feature):
                self.columns_[position], table[:, position] = interpreted
            else:
                self.is_used_[position] = False
                name = self.columns_[position].name
                _warn([f"TableEncoder left out {name!r}: {_reason_left_out(interpreted)}."])
        return table

    def _reader(self, frame: pd.DataFrame, positions: Ints) -> ColumnReader:
        """Return a run's column reader for the frame's columns at these positions."""
        part = frame.iloc[:, positions].set_axis([self.columns_[n].name for n in positions], axis=1)
        return ColumnReader.of(read_frame(part), SourceOptions())

    def _names(self) -> list[str]:
        """Return the columns' names: those of the training frame, or else x0, x1 and so on."""
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _positions(self, argument: str, columns: ArrayLike | None) -> Ints:
        """Convert column names, positions or a mask to positions. Errors name `argument`."""
        chosen = np.atleast_1d([] if columns is None else columns)
        try:
            if chosen.dtype.kind in "OU":
                chosen = np.array([self._names().index(name) for name in chosen])
            return np.arange(self.n_features_in_)[chosen if chosen.size else []]
        except (IndexError, ValueError):
            raise InputError(f"{argument} names a column that the data do not have.") from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@contextmanager
def _with_advice(advice: str) -> Iterator[None]:
    """Re-raise an error about a cell with this advice, since its own names options of a run."""
    try:
        yield
    except CellError as error:
        raise InputError(f"{error.problem} {advice}") from None


def _reason_left_out(interpreted: Identifier | str) -> str:
    """Explain why a column is left out, with advice that suits `TableEncoder`."""
    if isinstance(interpreted, Identifier):
        return f"{interpreted.what}; {_KEPT_BY[interpreted.kept_by]}"
    if interpreted == UNCLEAR_DATES:
        return "dates whose day or month could come first; convert them with pandas.to_datetime"
    return interpreted


def _numeric_mask(frame: pd.DataFrame) -> Mask:
    return np.array([dtype.kind in "iuf" for dtype in frame.dtypes])


def _numeric_table(frame: pd.DataFrame, is_number: Mask) -> Float64:
    """Return the frame as an array that holds its numeric columns, and zeros for the others."""
    table = np.zeros(frame.shape)
    table[:, is_number] = frame.loc[:, is_number].to_numpy(dtype=np.float64, na_value=np.nan)
    if (infinite := np.isinf(table).any(axis=0)).any():
        raise InputError(f"Column {frame.columns[int(infinite.argmax())]!r} holds infinity.")
    return table


def _target_and_task(
    y: ArrayLike | None, task_name: TaskName | None, soft_labels: ArrayLike | None
) -> tuple[Target, Task] | None:
    """Return the class numbers or values of `y` with their task, or None if it is not one column.

    Soft labels of several columns show that the task is classification.
    """
    if y is None:
        return None
    if pd.isna(values := np.asarray(y)).any():
        raise InputError("y has missing values. Leave out the rows that have no target.")
    if values.shape[1:] not in ((), (1,)):
        return None
    if soft_labels is not None and _as_matrix(soft_labels).shape[1] > 1:
        task_name = task_name or "classification"
    target, task = checked_target(y, task_name)
    if isinstance(task, Classification):
        target, classes = with_absent_classes(target, np.asarray(task.classes), soft_labels)
        return target, Classification(classes)
    if soft_labels is not None and _as_matrix(soft_labels).shape != (len(target), 1):
        raise InputError(f"soft_labels should hold a value for each of the {len(target)} rows.")
    return target, task


def _as_matrix(soft_labels: ArrayLike) -> Float64:
    """Return soft labels as rows x outputs. Those of a numeric target may be one-dimensional."""
    matrix = np.asarray(soft_labels, dtype=np.float64)
    return matrix[:, None] if matrix.ndim == 1 else np.atleast_2d(matrix)


def _warn(notes: list[str]) -> None:
    for note in notes:
        logging.getLogger("hybridsel").warning(note)
