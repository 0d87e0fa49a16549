"""Fitting pipelines on one set of training rows. It is never given a test row."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.estimators import call_with, fresh
from hybridsel._core.parameters import count_of
from hybridsel._core.threads import waiting
from hybridsel.data.dataset import Dataset
from hybridsel.pipeline.description import Chain, Like, Pipeline, Step
from hybridsel.pipeline.fitted import (
    FittedPipeline,
    ImportedTransform,
    KeptColumns,
    LinearMap,
    Reduction,
    Sample,
)
from hybridsel.preprocessing.encoder import Encoder, Encoding, Scale, imputation_values, impute
from hybridsel.reduction.base import Projection, component_count
from hybridsel.selection.base import Selector

Result = TypeVar("Result")
_ROLES = ("selector", "reducer", "network")


@dataclass(frozen=True)
class Log:
    """What a stage took and what it has to tell."""

    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    curves: dict[str, Float32] = field(default_factory=dict)

    def then(self, step: Step, estimator: Any, start: float) -> "Log":
        """With a stage added that began at `start` and has just ended."""
        seconds = time.perf_counter() - start
        state = vars(estimator) if step.is_registered else {}
        notes = tuple(f"{step.name}: {note}" for note in state.get("notes_", ()))
        curves = {
            f"{step.role}.{name.removesuffix('_curve_')}": np.asarray(curve, dtype=np.float32)
            for name, curve in state.items()
            if name.endswith("_curve_")
        }
        return Log(self.seconds + seconds, self.notes + notes, self.curves | curves)


@dataclass(frozen=True)
class Selection:
    rows: Ints | None = None  # positions among the training rows; None for all
    made: Sample | None = None  # in their place, the rows that a user's sampler made up
    log: Log = Log()

    def of(self, sample: Sample) -> Sample:
        return self.made or (sample if self.rows is None else sample.take(self.rows))

    def count(self, total: int) -> int:
        return len(self.made.y) if self.made else total if self.rows is None else len(self.rows)


@dataclass(frozen=True)
class Trained:
    model: FittedPipeline
    rows: Ints  # the kept rows of the data set; none if a sampler made up its own
    rows_kept: int
    columns: Ints | None  # the kept columns; None after a projection
    features_kept: int
    logs: tuple[Log, Log, Log]  # of selecting, reducing and training


class Fitter:
    """Fits pipelines, from any thread, and computes each stage that they share once."""

    def __init__(
        self, dataset: Dataset, groups: Ints, rows: Ints, encoding: Encoding, seed: tuple[int, ...]
    ) -> None:
        X = dataset.X if len(rows) == len(dataset.X) else dataset.X[rows]
        self.rows = rows
        self._name, self._classes = dataset.name, dataset.classes
        self._encoding, self._seed = encoding, seed
        self._fillers = imputation_values(X, dataset.categorical)
        filled = impute(X, self._fillers)
        self._sample = Sample(filled, dataset.y[rows], groups[rows], dataset.categorical)
        self._results: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def train(self, pipeline: Pipeline) -> Trained:
        reducer = pipeline.reducer
        space = reducer if pipeline.order == "features-first" else None
        selection = self._once(self._select, pipeline.selector, space)
        sample = selection.of(self._once(self._reduced, space))
        reduction, reduce_log = None, Log()
        if reducer:
            basis = pipeline.selector if reducer.fit_on == "selected" else ()
            reduction, reduce_log = self._once(self._reduce, reducer, basis)
            sample = sample if space else _apply(reducer, reduction, sample)
        start = time.perf_counter()
        encoder = sample.encoder(self._encoding, pipeline.network.scale)
        network = self._build(pipeline.network)
        _call(network.fit, encoder.transform(sample.X), sample)
        train_log = Log().then(pipeline.network, network, start)
        columns = _kept_columns(reduction, len(self._fillers))
        kept = self.rows if selection.rows is None else self.rows[selection.rows]
        return Trained(
            FittedPipeline(self._fillers, reduction, encoder, network, len(self._classes)),
            kept[:0] if selection.made else kept,
            len(sample.y),
            columns,
            sample.X.shape[1] if columns is None else len(columns),
            (selection.log, reduce_log, train_log),
        )

    def _select(self, chain: Chain, space: Step | None) -> Selection:
        """The rows that a chain keeps, judged by the features that `space` leaves."""
        if not chain:
            return Selection()
        step, before = chain[-1], self._once(self._select, chain[:-1], space)
        count = self._row_budget(step, space, before.count(len(self.rows)))
        whole = self._once(self._reduced, space)
        encoder = self._once(self._encoder, space, step.scale)
        start = time.perf_counter()
        sample, selector = before.of(whole), self._build(step, count)
        X = encoder.transform(sample.X)
        output = _call(selector.fit_resample, X, sample)
        if isinstance(selector, Selector):
            _name_lost_classes(selector, self._classes)
        log = before.log.then(step, selector, start)
        if not hasattr(selector, "sample_indices_"):
            made_X, y = encoder.invert(output[0], sample.categorical), np.asarray(output[1])
            return Selection(None, replace(sample, X=made_X, y=y, groups=np.arange(len(y))), log)
        chosen = np.asarray(selector.sample_indices_)
        if before.made:
            return Selection(None, sample.take(chosen), log)
        return Selection(chosen if before.rows is None else before.rows[chosen], None, log)

    def _row_budget(self, step: Step, space: Step | None, offered: int) -> int | None:
        budget, total = step.budget_for(self._name), len(self.rows)
        if isinstance(budget, Like):
            other = self._once(
                self._select, budget.selector, space if budget.after_reducer else None
            )
            return min(other.count(total), total)
        return None if budget is None else count_of(budget, offered)

    def _reduce(self, step: Step, basis: Chain) -> tuple[Reduction, Log]:
        """A reducer, fitted on the rows that `basis` keeps."""
        sample = self._once(self._select, basis, None).of(self._sample)
        start = time.perf_counter()
        budget = step.budget_for(self._name)
        assert not isinstance(budget, Like)
        features = sample.X.shape[1]  # the user's columns, however many one-hot makes of them
        count = None if budget is None else count_of(budget, features)
        if count is None and isinstance(step.prototype, Projection):
            count = component_count(None, features, len(self._classes))
            if step.method.bounded_by_classes:
                count = min(features, len(self._classes) - 1)
        reducer = self._build(step, count)
        reduction: Reduction
        if step.method.keeps_columns:
            reducer.set_params(categorical_features=sample.categorical)
            _call(reducer.fit, sample.X, sample)
            reduction = KeptColumns(reducer.get_support(indices=True))
        else:
            encoder = sample.encoder(self._encoding, step.scale)
            _call(reducer.fit, encoder.transform(sample.X), sample)
            if isinstance(reducer, Projection):
                components = np.ascontiguousarray(reducer.components_)
                reduction = LinearMap(encoder, reducer.mean_, components)
            else:
                reduction = ImportedTransform(encoder, reducer)
        return reduction, Log().then(step, reducer, start)

    def _reduced(self, space: Step | None) -> Sample:
        """All training rows, after the reducer if there is one."""
        if space is None:
            return self._sample
        return _apply(space, self._once(self._reduce, space, ())[0], self._sample)

    def _encoder(self, space: Step | None, scale: Scale | Literal["auto"]) -> Encoder:
        return self._once(self._reduced, space).encoder(self._encoding, scale)

    def _build(self, step: Step, count: int | None = None) -> Any:
        # By fold and role alone: the rest of the grid has no say, and a pipeline's network starts
        # from the same draw as its controls'.
        entropy = np.random.SeedSequence(self._seed, spawn_key=[_ROLES.index(step.role)])
        estimator = fresh(step.prototype, int(entropy.generate_state(1)[0] >> 1))
        if step.budget_parameter and count is not None:
            estimator.set_params(**{step.budget_parameter: count})
        return estimator

    def _once(self, stage: Callable[..., Result], *arguments: Hashable) -> Result:
        mine: Future[Result] = Future()
        with self._lock:
            result = self._results.setdefault((stage.__name__, arguments), mine)
        if result is mine:
            try:
                mine.set_result(stage(*arguments))
            except BaseException as error:
                mine.set_exception(error)
        elif not result.done():
            with waiting():
                result.exception()
        return result.result()


def _call(fit: Callable[..., Any], X: Any, sample: Sample) -> Any:
    """Fit, and pass the groups to a method that splits its rows again."""
    return call_with(fit, X, sample.y, groups=np.unique(sample.groups, return_inverse=True)[1])


def _name_lost_classes(selector: Selector, classes: tuple[str, ...]) -> None:
    """Reword the note on lost classes, of which the selector knows only the numbers."""
    lost = selector.lost_classes_
    by_number = selector.note_on_lost(", ".join(map(str, lost)))
    by_name = selector.note_on_lost(", ".join(classes[number] for number in lost))
    selector.notes_ = [by_name if note == by_number else note for note in selector.notes_]


def _apply(step: Step, reduction: Reduction, sample: Sample) -> Sample:
    X = reduction.transform(sample.X)
    if isinstance(reduction, KeptColumns):
        return replace(sample, X=X, categorical=sample.categorical[reduction.columns])
    weighted = step.method.weights_outputs
    return replace(sample, X=X, categorical=np.zeros(X.shape[1], np.bool_), weighted=weighted)


def _kept_columns(reduction: Reduction | None, features: int) -> Ints | None:
    if reduction is None:
        return np.arange(features)
    if isinstance(reduction, KeptColumns):
        return reduction.columns
    if isinstance(reduction, ImportedTransform) and hasattr(reduction.transformer, "get_support"):
        return np.unique(reduction.encoder.sources[reduction.transformer.get_support()])
    return None
