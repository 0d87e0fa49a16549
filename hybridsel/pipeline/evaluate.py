"""Scoring a pipeline on a split: the one way in which `run` and `shrink` measure anything."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.fit.fitter import Fitter
from hybridsel.pipeline.trial import Trial, Truth


def evaluate(
    dataset: Dataset,
    truth: Truth,
    fitter: Fitter,
    pipeline: Pipeline,
    test: Ints | None,
    draw: int = 0,
) -> Trial:
    """Train the pipeline on the fitter's rows, score it on the `test` rows, and return the trial.

    If `test` is None, as in the paper protocol, the training rows that the selector left out are
    scored. `draw` picks the network's seed: see `Fitter.train`.
    """
    trained = fitter.train(pipeline, draw)
    if test is None:
        test = np.setdiff1d(fitter.positions, trained.positions)
        if not (len(trained.positions) and len(test)):
            raise InputError(
                "The paper protocol needs a selector that keeps some of the original rows, but not "
                "all."
            )
    predictions, exact_scores = trained.model.predict(dataset.X[test])
    if not np.isfinite(predictions if exact_scores is None else exact_scores).all():
        raise InputError("The learner's output is not finite. Lower its learning rate.")
    scores = None if exact_scores is None else _compact(exact_scores)
    answers = truth.answers(test, predictions, scores, trained.model.network.gives_probabilities)
    selection_log, reduction_log, training_log = trained.logs
    measures = truth.measures(answers) | {
        "train_rows": len(fitter.training),
        "test_rows": len(test),
        "rows_kept": trained.rows_kept,
        "lines_kept": trained.lines_kept,
        "features": len(dataset.columns),
        "features_kept": trained.features_kept,
        "select_seconds": selection_log.seconds,
        "reduce_seconds": reduction_log.seconds,
        "train_seconds": training_log.seconds,
    }
    return Trial(
        measures,
        _as_bits(trained.positions, len(dataset.y)),
        _as_bits(test, len(dataset.y)),
        predictions.astype(truth.task.prediction_type),
        scores,
        None if trained.columns is None else trained.columns.tolist(),
        selection_log.curves | reduction_log.curves | training_log.curves,
        [*selection_log.notes, *reduction_log.notes, *training_log.notes],
    )


def _compact(scores: Float64) -> NDArray[Any]:
    """Return the scores as float32, unless rounding would create ties and so change AUC."""
    rounded = scores.astype(np.float32)
    pairs = zip(rounded.T, scores.T, strict=True)
    return rounded if all(len(np.unique(a)) == len(np.unique(b)) for a, b in pairs) else scores


def _as_bits(rows: Ints, length: int) -> NDArray[np.uint8]:
    """Return the row positions as a packed bit mask over `length` rows."""
    mask = np.zeros(length, dtype=np.bool_)
    mask[rows] = True
    return np.packbits(mask)
