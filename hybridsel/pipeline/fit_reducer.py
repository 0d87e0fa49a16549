"""Fitting one reducer on training rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Ints
from hybridsel._core.estimators import call_with
from hybridsel.pipeline.description import Step
from hybridsel.pipeline.fitted import ImportedTransform, KeptColumns, LinearMap, Reduction
from hybridsel.pipeline.sample import FitContext, Log, Sample
from hybridsel.preprocessing.robust import RobustEncoder
from hybridsel.reduction.base import Projection, component_count


class FittedReducer(NamedTuple):
    step: Step
    reduction: Reduction
    log: Log
    # The ids and features of the rows that it was fitted on, if they have target statistics:
    # `transform` would let each of them see its own label.
    out_of_fold: tuple[Ints, NDArray[Any]] | None = None

    def apply(self, sample: Sample) -> Sample:
        if isinstance(self.reduction, KeptColumns):
            return sample.take_columns(self.reduction.columns)
        X = self.reduction.transform(sample.X)
        if self.out_of_fold:
            ids, features = self.out_of_fold
            known = np.isin(sample.ids, ids)
            X[known] = features[np.searchsorted(ids, sample.ids[known])]
        numeric = np.zeros(X.shape[1], np.bool_)
        return replace(
            sample,
            X=X,
            categorical=numeric,
            dates=numeric,
            imputation=np.zeros(X.shape[1]),
            spread_matters=self.step.method.weights_outputs,
        )

    @property
    def columns(self) -> Ints | None:
        """The user's columns that it keeps; None if it combines them."""
        reduction = self.reduction
        if isinstance(reduction, ImportedTransform) and hasattr(
            reduction.transformer, "get_support"
        ):
            return np.unique(reduction.encoder.sources[reduction.transformer.get_support()])
        return reduction.columns if isinstance(reduction, KeptColumns) else None


def reducer_path(
    step: Step, sample: Sample, context: FitContext
) -> Callable[[int | None], FittedReducer]:
    """Do the work that the step's budgets share. The result reduces at any one of them."""

    def reduce(count: int | None) -> FittedReducer:
        start = time.perf_counter()
        if count is None and isinstance(step.prototype, Projection):
            count = _default_components(step, sample.X.shape[1], len(context.classes))
        reducer = context.build(step, count)
        if step.method.keeps_columns:
            X = sample.columns_for(reducer, context.encoding)
            call_with(reducer.fit, X, sample.y, **sample.fit_keywords())
            kept = KeptColumns(reducer.get_support(indices=True))
            return FittedReducer(step, kept, Log.of(step, reducer, start))
        encoder, inputs = sample.encoded(step, context)
        has_statistics = isinstance(encoder, RobustEncoder) and encoder.tables
        given = inputs.copy() if has_statistics else inputs  # a user's `fit` may change it
        call_with(reducer.fit, given, sample.y, **sample.fit_keywords())
        reduction: LinearMap | ImportedTransform = ImportedTransform(encoder, reducer)
        if isinstance(reducer, Projection):
            components = np.ascontiguousarray(reducer.components_)
            reduction = LinearMap(encoder, reducer.mean_, components)
        out_of_fold = None
        if has_statistics:
            ids, firsts = np.unique(sample.ids, return_index=True)
            out_of_fold = ids, reduction.project(inputs)[firsts]
        return FittedReducer(step, reduction, Log.of(step, reducer, start), out_of_fold)

    return reduce


def _default_components(step: Step, features: int, classes: int) -> int:
    """By the user's columns, however many inputs the encoder makes of them."""
    if step.method.bounded_by_classes:
        return min(features, classes - 1)
    return component_count(None, features, classes)
