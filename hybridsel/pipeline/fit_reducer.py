"""Fitting one reducer on training rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.estimators import call_with
from hybridsel.pipeline.description import Step
from hybridsel.pipeline.fitted import ImportedTransform, KeptColumns, LinearMap, Reduction
from hybridsel.pipeline.sample import FitContext, Log, Sample
from hybridsel.reduction.base import Projection, component_count


class FittedReducer(NamedTuple):
    step: Step
    reduction: Reduction
    log: Log

    def apply(self, sample: Sample) -> Sample:
        X = self.reduction.transform(sample.X)
        if isinstance(self.reduction, KeptColumns):
            return replace(sample, X=X, categorical=sample.categorical[self.reduction.columns])
        numeric, matters = np.zeros(X.shape[1], np.bool_), self.step.method.weights_outputs
        return replace(sample, X=X, categorical=numeric, spread_matters=matters)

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
        reduction: Reduction
        if step.method.keeps_columns:
            reducer.set_params(categorical_features=sample.categorical)
            call_with(reducer.fit, sample.X, sample.y, **sample.fit_keywords())
            reduction = KeptColumns(reducer.get_support(indices=True))
        else:
            encoder = sample.encoder(context.encoding, step.scale)
            call_with(reducer.fit, encoder.transform(sample.X), sample.y, **sample.fit_keywords())
            if isinstance(reducer, Projection):
                components = np.ascontiguousarray(reducer.components_)
                reduction = LinearMap(encoder, reducer.mean_, components)
            else:
                reduction = ImportedTransform(encoder, reducer)
        return FittedReducer(step, reduction, Log.of(step, reducer, start))

    return reduce


def _default_components(step: Step, features: int, classes: int) -> int:
    """By the user's columns, however many inputs the encoder makes of them."""
    if step.method.bounded_by_classes:
        return min(features, classes - 1)
    return component_count(None, features, classes)
