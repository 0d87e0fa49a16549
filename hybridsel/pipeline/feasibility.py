"""Checks, made before any fitting, that pipelines can run on a data set."""

import numpy as np
from sklearn.pipeline import Pipeline as EstimatorPipeline

from hybridsel._core.estimators.column_constraints import constrained_columns
from hybridsel._core.estimators.inspection import estimators_in, has_parameter, seeded_clone
from hybridsel._core.parameters import count_of
from hybridsel._core.validation import MAX_FLOAT32_INPUT
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError, suggest
from hybridsel.evaluation.metrics import Metric
from hybridsel.learner.lines import soft_label_obstacle, subsamples_lines
from hybridsel.learner.training import can_use_weights
from hybridsel.pipeline.description import BUDGET_KEYS, Pipeline, Step
from hybridsel.pipeline.fit.selector import weighted_selectors
from hybridsel.preprocessing.native import handles_columns


def check_fit(pipelines: list[Pipeline], dataset: Dataset, train_rows: int) -> list[str]:
    """Refuse pipelines that cannot run on the data set, and return warnings about the others.

    The pipelines must be resolved for this data set. `train_rows` is the size of the smallest
    training set that they will get.
    """
    steps = dict.fromkeys(step for pipeline in pipelines for step in pipeline.steps())
    for step in steps:
        _check_budget(step, dataset, train_rows)
        if dataset.classes:
            _check_inner_pipelines(step)
        if step.scale == "none" and not step.method.keeps_columns:
            _check_magnitudes(step, dataset)
    for pipeline in pipelines:
        _check_weights(pipeline, dataset)
        _check_constraints(pipeline, dataset)
    return _weight_notes(pipelines, dataset)


def can_output(network: Step, output: str) -> bool:
    """Return whether the network can output "predictions", "scores" or "probabilities"."""
    methods = {"probabilities": ["predict_proba"], "scores": ["predict_proba", "decision_function"]}
    learner = seeded_clone(network.prototype, 0)
    return any(hasattr(learner, name) for name in methods.get(output, ["predict"]))


def check_metric(network: Step, metric: Metric) -> None:
    """Refuse a network that lacks the kind of output that the metric is computed from."""
    if not can_output(network, metric.needs):
        raise InputError(f"{network.name} gives no {metric.needs}, which {metric.title} needs.")


def _check_weights(pipeline: Pipeline, dataset: Dataset) -> None:
    """Refuse a network that cannot learn from the weights or soft labels that it would get."""
    name, learner = pipeline.network.name, pipeline.network.prototype
    weighting = [step for step in pipeline.selector if dataset.classes and _weights_rows(step)]
    if (weighting or dataset.weights is not None) and not can_use_weights(learner):
        if dataset.weights is not None:
            raise InputError(
                f"{name} cannot use the weights of {dataset.name}. Choose another learner, or set "
                "`weights` (--weights) to none."
            )
        raise InputError(
            f"{name} cannot use the weights that {weighting[0].name} gives its rows. Choose "
            "another learner or selector."
        )
    has_lines = dataset.classes and _has_soft_labels(pipeline, dataset)  # a number needs no lines
    if has_lines and (obstacle := soft_label_obstacle(learner)):
        raise InputError(f"{name} cannot learn from soft labels: {obstacle}.")


def _weights_rows(step: Step) -> bool:
    """Return whether the step is a selector that gives its rows sample weights."""
    return getattr(step.prototype, "weighs_rows", False)


def _has_soft_labels(pipeline: Pipeline, dataset: Dataset) -> bool:
    """Return whether the network will get soft labels of classes, from a selector or the data set.

    A teacher's values for a numeric target simply replace it, which suits every network.
    """
    is_distilled = any(step.method.soft_control for step in pipeline.selector)
    return bool(dataset.classes) and (is_distilled or dataset.soft_labels is not None)


def _check_inner_pipelines(step: Step) -> None:
    """Refuse a weighting selector in an imbalanced-learn pipeline, which drops its weights."""
    for part in estimators_in(step.prototype):
        if isinstance(part, EstimatorPipeline) and (selectors := weighted_selectors(part)):
            raise InputError(
                f"{step.name} would lose the weights that {type(selectors[0]).__name__} gives its "
                "rows. Name that selector under `selector`, alone or in a `chain`."
            )


def _check_constraints(pipeline: Pipeline, dataset: Dataset) -> None:
    """Refuse a network's constraint on a named column, unless it gets that column unchanged.

    These are constraints such as a booster's monotone ones. The column must exist, and must be
    neither encoded nor projected.
    """
    network, reducer = pipeline.network, pipeline.reducer
    if not (constrained := constrained_columns(network.prototype)):
        return
    names = [column.name for column in dataset.columns]
    if unknown := [name for name in constrained if name not in names]:
        hint = suggest(unknown[0], names)
        raise InputError(
            f"{network.name}: a constraint names the column {unknown[0]!r}, which does not exist. "
            f"{hint}"
        )
    is_projected = reducer and not (
        reducer.method.keeps_columns or hasattr(reducer.prototype, "get_support")
    )
    is_soft = _has_soft_labels(pipeline, dataset) and bool(dataset.categorical.any())
    if is_projected or network.scale != "auto" or not handles_columns(network.prototype, is_soft):
        raise InputError(
            f"{network.name} gets encoded or projected inputs here, so its constraints cannot "
            f"name the column {constrained[0]!r}."
        )


def _weight_notes(pipelines: list[Pipeline], dataset: Dataset) -> list[str]:
    """Return warnings about steps that ignore weights, and networks that subsample soft labels."""
    ignoring_weights = dict.fromkeys(
        step.name
        for pipeline in pipelines
        for step in _steps_given_weights(pipeline, dataset)
        if _ignores_weights(step)
    )
    subsampling = dict.fromkeys(
        pipeline.network.name
        for pipeline in pipelines
        if _has_soft_labels(pipeline, dataset) and subsamples_lines(pipeline.network.prototype)
    )
    notes = []
    if ignoring_weights:
        notes.append(
            "These methods ignore the row weights when they choose, although the kept rows retain "
            f"them: {', '.join(ignoring_weights)}."
        )
    if subsampling:
        notes.append(
            "Subsampling separates the lines (one per class) of a soft-labelled row, which can "
            f"cost several points of AUC. Consider turning it off in: {', '.join(subsampling)}."
        )
    return notes


def _steps_given_weights(pipeline: Pipeline, dataset: Dataset) -> list[Step]:
    """Return the steps whose training rows carry weights, from the data or an earlier selector."""
    if dataset.weights is not None:
        return list(pipeline.steps())
    for position, step in enumerate(pipeline.selector):
        if _weights_rows(step):
            later, reducer = list(pipeline.selector[position + 1 :]), pipeline.reducer
            return [*later, reducer] if reducer and reducer.fit_on == "selected" else later
    return []


def _ignores_weights(step: Step) -> bool:
    """Return whether the step chooses rows or features without taking `sample_weight`."""
    if step.role == "network" or not step.method.reads_features:
        return False
    is_users_sampler = step.role == "selector" and not step.is_registered
    fit = step.prototype.fit_resample if is_users_sampler else step.prototype.fit
    return not has_parameter(fit, "sample_weight")


def _check_budget(step: Step, dataset: Dataset, train_rows: int) -> None:
    """Refuse a budget above what the data set can give, or below the number of `keep` columns."""
    if not isinstance(step.budget, int | float):
        return
    if step.role == "selector":
        limit, reason = train_rows, f"{train_rows} training rows"
        count = count_of(step.budget, train_rows)
    else:
        columns, classes, kept = len(dataset.columns), len(dataset.classes), len(dataset.keep)
        limit, reason = columns, f"{columns} columns"
        count = count_of(step.budget, columns)
        if count < kept:
            raise InputError(f"{step.name} is asked for {count} features, but `keep` names {kept}.")
        if step.method.bounded_by_classes and classes + kept <= columns:
            limit = classes - 1 + kept
            reason = f"{classes} classes, and it gives at most classes - 1 = {classes - 1} features"
    # A user's sampler or kernel projection may well give more than it was given.
    is_bounded = step.is_registered or hasattr(step.prototype, "get_support")
    if is_bounded and count > limit:
        asked = f"{count} {BUDGET_KEYS[step.role]}"
        raise InputError(f"{step.name} is asked for {asked}, but {dataset.name} has {reason}.")


def _check_magnitudes(step: Step, dataset: Dataset) -> None:
    """Refuse a column whose values are too large for a step that gets them unscaled."""
    # Each column's largest magnitude, ignoring missing cells and without copying the table.
    largest = np.fmax(np.fmax.reduce(dataset.X), -np.fmin.reduce(dataset.X))
    if (largest > MAX_FLOAT32_INPUT).any():
        position = int(np.nanargmax(largest))
        raise InputError(
            f"Column {dataset.columns[position].name!r} holds values beyond "
            f"{MAX_FLOAT32_INPUT:.0e}, too large for {step.name} unscaled. "
            "Give it the option `scale: standard`."
        )
