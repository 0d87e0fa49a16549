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
    blind = [step.name for step in steps if _ignores_weights(step)]
    note = (
        f"These choose without the weights, which the rows keep: {', '.join(dict.fromkeys(blind))}."
    )
    return [note] if blind and dataset.weights is not None else []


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
    if weighing := [
        step.name for step in pipeline.selector if getattr(step.prototype, "weighs_rows", False)
    ]:
        raise InputError(f"{name} cannot use the weights that {weighing[0]} gives its rows.")


def _ignores_weights(step: Step) -> bool:
    fit = getattr(step.prototype, "fit_resample" if step.role == "selector" else "fit")
    fit = step.prototype.fit if step.is_registered else fit
    return step.role != "network" and step.method.reads_features and not takes(fit, "sample_weight")


def _check_budget(step: Step, dataset: Dataset, train_rows: int) -> None:
    key, budget = BUDGET_KEYS[step.role], step.budget
    if not isinstance(budget, int | float):
        return
    kept = len(dataset.keep) if step.role == "reducer" else 0
    if (count := count_of(budget, len(dataset.columns))) < kept:
        raise InputError(f"{step.name} is asked for {count} features, but `keep` names {kept}.")
    if not (step.is_registered or hasattr(step.prototype, "get_support")):
        return
    most = train_rows if step.role == "selector" else len(dataset.columns)
    count = count_of(budget, most)
    reason = f"{most} {'training rows' if step.role == 'selector' else 'features'}"
    if step.method.bounded_by_classes and len(dataset.classes) + kept <= most:
        classes, most = len(dataset.classes), len(dataset.classes) - 1 + kept
        reason = f"{classes} classes, and it gives at most classes - 1 = {classes - 1} features"
    if count > most:
        raise InputError(
            f"{step.name} is asked for {count} {key}, but {dataset.name} has {reason}."
        )


def _check_magnitudes(step: Step, dataset: Dataset) -> None:
    largest = np.fmax(np.fmax.reduce(dataset.X), -np.fmin.reduce(dataset.X))
    if (largest > LARGEST).any():
        position = int(np.nanargmax(largest))
        raise InputError(
            f"Column {dataset.columns[position].name!r} holds values beyond {LARGEST:.0e}, too "
            f"large for {step.name} unscaled. Give it the option `scale: standard`."
        )
