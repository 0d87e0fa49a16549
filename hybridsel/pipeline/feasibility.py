"""Refusing, before any work, what a data set cannot give."""

import numpy as np

from hybridsel._core.parameters import count_of
from hybridsel._core.validation import LARGEST
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.pipeline.description import BUDGET_KEYS, Like, PerDataset, Pipeline, Step


def check_fit(pipelines: list[Pipeline], dataset: Dataset, train_rows: int) -> None:
    for step in {step: None for pipeline in pipelines for step in pipeline.steps()}:
        _check_budget(step, dataset, train_rows)
        if step.scale == "none" and not step.method.keeps_columns:
            _check_magnitudes(step, dataset)


def _check_budget(step: Step, dataset: Dataset, train_rows: int) -> None:
    key = BUDGET_KEYS[step.role]
    if isinstance(step.budget, PerDataset) and dataset.name not in step.budget.budgets:
        raise InputError(f"{step.name}: {key}.per_dataset has no entry for {dataset.name}.")
    budget = step.budget_for(dataset.name)
    if budget is None or isinstance(budget, Like) or not step.is_registered:
        return
    most = train_rows if step.role == "selector" else len(dataset.columns)
    count = count_of(budget, most)
    reason = f"{most} {'training rows' if step.role == 'selector' else 'features'}"
    if step.method.bounded_by_classes and len(dataset.classes) <= most:
        most = len(dataset.classes) - 1
        reason = f"{most + 1} classes, and it gives at most classes - 1 = {most} features"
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
