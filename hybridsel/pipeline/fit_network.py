"""Training one network, or any classifier, on the rows and columns that were kept."""

from dataclasses import replace
from typing import Any

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.estimators import takes, weight_keyword
from hybridsel.errors import InputError, suggest
from hybridsel.evaluation.splitters import CrossValidation, ForwardChaining, RowFacts, Split
from hybridsel.pipeline.description import Step
from hybridsel.pipeline.fitted import FittedNetwork
from hybridsel.pipeline.sample import FitContext, Sample
from hybridsel.preprocessing.dates import Calendar
from hybridsel.preprocessing.native import FrameEncoder, handles_columns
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
    _number_class_weights(network, [context.classes[number] for number in classes], context)
    _bind_inner_splits(network, sample)
    network.fit(inputs, labels, **_keywords(step, network, sample))
    return FittedNetwork(encoder, network, classes)


def _encoded(step: Step, network: Any, sample: Sample, context: FitContext) -> tuple[Any, Any]:
    """A learner that handles categories and gaps itself gets them as they are."""
    if step.scale != "auto" or context.encoding != "auto":
        return sample.encoded(step, context)
    if handles_columns(network):
        frames = FrameEncoder.fit(sample.X, sample.categorical, sample.dates, network)
        return frames, frames.transform(sample.X)
    if step.is_registered and "categorical_features" in network.get_params():
        network.set_params(categorical_features=np.flatnonzero(sample.categorical).tolist())
        calendar = Calendar.fit(sample.X, sample.dates)
        return calendar, calendar.transform(sample.X)
    return sample.encoded(step, context)


def _keywords(step: Step, network: Any, sample: Sample) -> dict[str, Any]:
    offered = sample.fit_keywords() | {"soft_labels": sample.soft_labels, "sample_weight": None}
    keywords = {k: v for k, v in offered.items() if v is not None and takes(network.fit, k)}
    if sample.weights is not None:
        if (keyword := weight_keyword(network)) is None:
            raise InputError(f"{step.name} cannot use weights, and the selector gives them.")
        keywords[keyword] = sample.weights
    return keywords


def _number_class_weights(network: Any, present: list[str], context: FitContext) -> None:
    """The user names the classes, and the network sees their numbers."""
    for path, weights in network.get_params().items():
        if path.rpartition("__")[2] == "class_weight" and isinstance(weights, dict):
            by_name = {str(name): weight for name, weight in weights.items()}
            if unknown := [name for name in by_name if name not in context.classes]:
                hint = suggest(unknown[0], context.classes)
                raise InputError(f"class_weight names no class {unknown[0]!r}. {hint}")
            network.set_params(**{path: {n: by_name.get(c, 1.0) for n, c in enumerate(present)}})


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
