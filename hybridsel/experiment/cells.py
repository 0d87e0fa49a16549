"""The unit of work and of storage: one pipeline on one fold of one data set."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import Split
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.fitting import Fitter, Trained
from hybridsel.preprocessing.encoder import Encoding

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Cell:
    """A finished cell. Sets of rows are bits over the data set's rows, to stay small."""

    measures: dict[str, float]  # under their names in folds.csv
    kept_bits: NDArray[np.uint8]
    test_bits: NDArray[np.uint8]
    predictions: NDArray[np.uint16]  # class numbers, in the order of `test_rows`
    columns: list[int] | None  # the kept ones; None after a projection
    curves: dict[str, NDArray[Any]]  # such as "reducer.error" and "network.fitness"
    notes: list[str]

    @property
    def kept_rows(self) -> Ints:
        return np.flatnonzero(np.unpackbits(self.kept_bits))

    @property
    def test_rows(self) -> Ints:
        return np.flatnonzero(np.unpackbits(self.test_bits))


@dataclass(frozen=True)
class Failure:
    reason: str


Outcome = Cell | Failure


@dataclass(frozen=True)
class FoldTask:
    """Cells of one fold, by key. They run together because they share stages."""

    split: Split
    encoding: Encoding
    pipelines: dict[str, Pipeline]


def run_fold(
    dataset: Dataset, groups: Ints, task: FoldTask, finished: Callable[[str, Outcome], None]
) -> None:
    """Compute each cell, and hand it to `finished` at once."""
    split = task.split
    held_out = split.test_mask(dataset.y, groups)
    seed = (split.seed, split.repeat, split.fold)
    trainer = Fitter(dataset, groups, np.flatnonzero(~held_out), task.encoding, seed)

    def run_cell(key: str) -> None:
        outcome: Outcome
        try:
            trained = trainer.train(task.pipelines[key])
            tested = held_out
            if split.evaluation.protocol == "paper":
                if not len(trained.rows):
                    raise InputError("The paper protocol needs a selector that keeps real rows.")
                tested = ~_mask(trained.rows, len(held_out))
            outcome = _score(dataset, trained, len(trainer.rows), np.flatnonzero(tested))
        except CancelledError:
            raise
        except Exception as error:
            known = isinstance(error, InputError)
            outcome = Failure(str(error) if known else f"{type(error).__name__}: {error}")
        finished(key, outcome)

    parallel_map(run_cell, task.pipelines)


def _score(dataset: Dataset, trained: Trained, train_rows: int, test_rows: Ints) -> Cell:
    if not len(test_rows):
        raise InputError("The selector kept every row, so the paper protocol has none to test on.")
    truth = dataset.y[test_rows]
    predictions, probabilities = trained.model.classify(dataset.X[test_rows])
    log_loss = np.nan
    if probabilities is not None:
        if not np.isfinite(probabilities).all():
            raise InputError("The network's output is not finite. Lower its learning rate.")
        of_truth = probabilities[np.arange(len(truth)), truth]
        log_loss = -np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).mean()
    right, sizes = np.bincount(truth, predictions == truth), np.bincount(truth)
    select, reduce, train = trained.logs
    measures = {
        "train_rows": train_rows,
        "rows_kept": trained.rows_kept,
        "features": len(dataset.columns),
        "features_kept": trained.features_kept,
        "accuracy": 100 * float(right.sum()) / len(truth),
        "balanced_accuracy": 100 * float((right[sizes > 0] / sizes[sizes > 0]).mean()),
        "log_loss": float(log_loss),
        "select_seconds": select.seconds,
        "reduce_seconds": reduce.seconds,
        "train_seconds": train.seconds,
        "test_rows": len(truth),
    }
    return Cell(
        measures,
        np.packbits(_mask(trained.rows, len(dataset.y))),
        np.packbits(_mask(test_rows, len(dataset.y))),
        predictions.astype(np.uint16),
        None if trained.columns is None else trained.columns.tolist(),
        select.curves | reduce.curves | train.curves,
        [*select.notes, *reduce.notes, *train.notes],
    )


def _mask(rows: Ints, length: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, dtype=np.bool_)
    mask[rows] = True
    return mask
