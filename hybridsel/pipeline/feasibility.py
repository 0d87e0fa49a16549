"""Refusing, before any work, what a data set cannot give."""

import numpy as np

from hybridsel._core.estimators import takes, weight_keyword
from hybridsel._core.parameters import count_of
from hybridsel._core.validation import LARGEST
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import Metric
from hybridsel.pipeline.description import BUDGET_KEYS, Pipeline, Step


def check_fit(pipelines: list[Pipeline], dataset: Dataset, train_rows: int) -> list[str]:
    """The pipelines are resolved for this data set. Returns notes for the user."""
    steps = dict.fromkeys(step for pipeline in pipelines for step in pipeline.steps())
    for step in steps:
        _check_budget(step, dataset, train_rows)
        if step.scale == "none" and not step.method.keeps_columns:
            _check_magnitudes(step, dataset)
    for pipeline in pipelines:
        _check_weights(pipeline, dataset)
    blind = dict.fromkeys(step.name for step in steps if _ignores_weights(step))
    if blind and dataset.weights is not None:
        return [f"These choose without the weights, which the rows keep: {', '.join(blind)}."]
    return []


def gives(network: Step, output: str) -> bool:
    """Whether it gives "predictions", "scores" or "probabilities"."""
    methods = {"probabilities": ["predict_proba"], "scores": ["predict_proba", "decision_function"]}
    return any(hasattr(network.prototype, name) for name in methods.get(output, ["predict"]))


def check_metric(network: Step, metric: Metric) -> None:
    if not gives(network, metric.needs):
        raise InputError(f"{network.name} gives no {metric.needs}, which {metric.title} needs.")


def _check_weights(pipeline: Pipeline, dataset: Dataset) -> None:
    if weight_keyword(pipeline.network.prototype):
        return
    name = pipeline.network.name
    if dataset.weights is not None:
        raise InputError(
            f"{name} cannot use the weights of {dataset.name}. Choose another network, or set "
            "`weights: none`."
        )
    for step in pipeline.selector:
        if getattr(step.prototype, "weighs_rows", False):
            raise InputError(f"{name} cannot use the weights that {step.name} gives its rows.")


def _ignores_weights(step: Step) -> bool:
    """Whether it chooses rows or features, and its choice cannot take the weights into account."""
    if step.role == "network" or not step.method.reads_features:
        return False
    is_users_sampler = step.role == "selector" and not step.is_registered
    fit = step.prototype.fit_resample if is_users_sampler else step.prototype.fit
    return not takes(fit, "sample_weight")


def _check_budget(step: Step, dataset: Dataset, train_rows: int) -> None:
    if not isinstance(step.budget, int | float):
        return
    if step.role == "selector":
        most, reason = train_rows, f"{train_rows} training rows"
        count = count_of(step.budget, train_rows)
    else:
        columns, classes, kept = len(dataset.columns), len(dataset.classes), len(dataset.keep)
        most, reason = columns, f"{columns} features"
        count = count_of(step.budget, columns)
        if count < kept:
            raise InputError(f"{step.name} is asked for {count} features, but `keep` names {kept}.")
        if step.method.bounded_by_classes and classes + kept <= columns:
            most = classes - 1 + kept
            reason = f"{classes} classes, and it gives at most classes - 1 = {classes - 1} features"
    # A user's sampler or kernel projection may well give more than it was given.
    is_bounded = step.is_registered or hasattr(step.prototype, "get_support")
    if is_bounded and count > most:
        asked = f"{count} {BUDGET_KEYS[step.role]}"
        raise InputError(f"{step.name} is asked for {asked}, but {dataset.name} has {reason}.")


def _check_magnitudes(step: Step, dataset: Dataset) -> None:
    # Each column's largest magnitude, past any gaps and without a copy of the table.
    largest = np.fmax(np.fmax.reduce(dataset.X), -np.fmin.reduce(dataset.X))
    if (largest > LARGEST).any():
        position = int(np.nanargmax(largest))
        raise InputError(
            f"Column {dataset.columns[position].name!r} holds values beyond {LARGEST:.0e}, too "
            f"large for {step.name} unscaled. Give it the option `scale: standard`."
        )
