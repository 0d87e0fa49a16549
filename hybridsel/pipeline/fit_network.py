"""Training one network, or any classifier, on the rows and columns that were kept."""

from dataclasses import replace
from typing import Any

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.estimators import fit_keywords, number_class_weights, takes
from hybridsel.evaluation.splitters import CrossValidation, ForwardChaining, RowFacts, Split
from hybridsel.pipeline.description import Step
from hybridsel.pipeline.fitted import FittedNetwork
from hybridsel.pipeline.sample import FitContext, Sample
from hybridsel.preprocessing.native import native_encoder
from hybridsel.preprocessing.soft_labels import as_lines


def fit_network(step: Step, sample: Sample, context: FitContext) -> FittedNetwork:
    network = context.build(step)
    encoder, inputs = _encoded(step, network, sample, context)
    if sample.soft_labels is not None and not takes(network.fit, "soft_labels"):
        lines = as_lines(sample.soft_labels, sample.weights)
        inputs = inputs.take(lines.rows, axis=0)
        sample = replace(
            sample.take(lines.rows), y=lines.labels, weights=lines.weights, soft_labels=None
        )
    # Some learners need their classes to be numbered without a gap.
    classes, labels = np.unique(sample.y, return_inverse=True)
    if sample.soft_labels is not None:
        classes, labels = np.arange(len(context.classes)), sample.y
    number_class_weights(network, context.classes, classes.tolist())
    _bind_inner_splits(network, sample)
    offered = sample.fit_keywords() | {"soft_labels": sample.soft_labels}
    network.fit(inputs, labels, **fit_keywords(network, step.name, **offered))
    return FittedNetwork(encoder, network, classes)


def _encoded(step: Step, network: Any, sample: Sample, context: FitContext) -> tuple[Any, Any]:
    """A learner that handles categories and gaps itself gets them as they are."""
    if step.scale == context.encoding == "auto" and (
        encoder := native_encoder(network, sample.X, sample.categorical, sample.dates)
    ):
        return encoder, encoder.transform(sample.X)
    return sample.encoded(step, context)


def _bind_inner_splits(network: Any, sample: Sample) -> None:
    """Make a search such as GridSearchCV keep to the groups and the time."""
    folds = network.get_params(deep=False).get("cv", "")
    groups: Ints = sample.fit_keywords()["groups"]
    is_plain = sample.time is None and groups.max() + 1 == len(groups)
    if (folds is None or isinstance(folds, int)) and not is_plain:
        kind = CrossValidation if sample.time is None else ForwardChaining
        splitter, rows = kind(folds=folds or 5, repeats=1), RowFacts(sample.y, groups, sample.time)
        splits: list[Split] = [splitter.split(rows, 0, *fold) for fold in splitter.fold_ids()]
        network.set_params(cv=[tuple(split) for split in splits])
