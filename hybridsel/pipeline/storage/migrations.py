"""The versions of the stored formats, and the steps that upgrade older content.

A change of format raises its version, and adds a step for each of its kinds of content. Readers
then need to know only the current fields.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import SPLITTERS
from hybridsel.pipeline.trial import Trial, Truth

Content = dict[str, Any]
StoredKind = Literal["model", "run", "trial", "overview"]  # the last three make a results folder

MODEL_FORMAT = 3  # the current version of a model file
FOLDER_FORMAT = 3  # the current version of a results folder


def _model_from_1(model: Content) -> Content:
    """Upgrade a model to format 2, which adds a calibration and the network's own classes."""
    return (
        model
        | _reading_from_1(model)
        | _encoders_from_1(model)
        | {"calibration": None, "network_classes": model["state"]["classes_"]}
    )


def _encoders_from_1(model: Content) -> Content:
    """Return a format-1 model's reduction and encoder, each with its own imputation values.

    Format 1 had only the plain encoder, and filled all missing cells before the first stage.
    """
    reduction, imputation = model["reduction"], model["fillers"]
    if reduction is not None and "columns" in reduction:
        imputation = imputation[reduction["columns"]]
    elif reduction is not None:
        encoder = reduction["encoder"] | {"kind": "plain", "imputation": imputation}
        reduction = reduction | {"encoder": encoder}
        imputation = np.zeros(len(reduction["components"]))
    encoder = model["encoder"] | {"kind": "plain", "imputation": imputation}
    return {"reduction": reduction, "encoder": encoder}


def _reading_from_1(content: Content) -> Content:
    """Return the fields by which a format-1 model reads new rows, in format 2.

    Format 1 had no dates, and knew of its columns' notation only the config's decimal mark.
    """
    reading = content["reading"]
    notation = {
        "decimal": reading["decimal"],
        "thousands": reading["decimal"] is not None,
        "day_first": None,
        "has_gaps": True,
    }
    return {
        "columns": [
            column | {"is_date": False, "notation": notation} for column in content["columns"]
        ],
        "class_type": _class_type_in_1(content["classes"]),
        "missing": reading["missing"],
    }


def _class_type_in_1(classes: list[str]) -> str:
    """Return the simplest type that the labels spell, since format 1 did not store their type."""
    if set(classes) <= {"False", "True"}:
        return "bool"
    with suppress(TypeError, ValueError):
        numbers = [json.loads(label) for label in classes]
        if [f"{number:.15g}" for number in numbers] == classes:
            return "int" if all(isinstance(number, int) for number in numbers) else "float"
    return "str"


def _model_from_2(model: Content) -> Content:
    """Upgrade a model to format 3, with notations that keep format 2's rules for reading.

    Format 2 read 12% as 12, times in UTC, and two-digit years as 1969 to 2068.
    """
    rules = {
        "first_year": 1969,
        "in_utc": True,
        "ignores_percent": True,
        "has_percent": False,
        "largest": 0.0,
    }
    columns = [column | {"notation": column["notation"] | rules} for column in model["columns"]]
    return model | {"columns": columns}


def _run_from_1(run: Content) -> Content:
    """Upgrade run.json to format 2, which adds a metric, each data set's split, and provenance."""
    settings = dict(run["config"]["evaluation"])
    splitter = SPLITTERS[settings.pop("protocol")](**settings)
    added = {"protocol": splitter.label, "split": splitter.describe(), "positive": None}
    evaluation = run["config"]["evaluation"] | {"metric": "accuracy", "positive": None}
    return run | {
        "config": run["config"] | {"evaluation": evaluation},
        "datasets": [dataset | added for dataset in run["datasets"]],
        "provenance": {},
        "reused": [],
    }


def _trial_from_1(trial: Content) -> Content:
    """Upgrade a trial to format 2, without scores. `with_all_measures` adds further measures."""
    return trial | {
        "scores": None,
        "measures": trial["measures"] | {"lines_kept": trial["measures"]["rows_kept"]},
    }


def with_all_measures(trial: Trial, truth: Truth) -> Trial:
    """Add the measures that an older trial lacks. Those that need its scores are NaN."""
    if "test_weight" in trial.measures:
        return trial
    return replace(trial, measures=truth.measures(trial.answers(truth)) | trial.measures)


_STEPS: dict[tuple[StoredKind, int], Callable[[Content], Content]] = {  # by the older version
    ("model", 1): _model_from_1,
    ("model", 2): _model_from_2,
    ("run", 1): _run_from_1,
    ("trial", 1): _trial_from_1,
    ("overview", 1): lambda overview: overview | {"weights": None},
    # Format 3 adds regression, whose targets and predictions are float64 and have no classes.
    ("run", 2): lambda run: run | {"task": "classification"},
    ("trial", 2): lambda trial: trial,
    ("overview", 2): lambda overview: overview,
}


def hashing_of(run: Content) -> int:
    """Return the first format that hashed tables and trials as this run.json's format does."""
    return min(run["format_version"], 2)


def upgraded(kind: StoredKind, content: Content, version: int, where: object) -> Content:
    """Return content of that version in the current format. `where` names it in an error."""
    newest = MODEL_FORMAT if kind == "model" else FOLDER_FORMAT
    if version > newest:
        raise InputError(
            f"{where} is in format {version}, but this version of hybridsel reads formats up to "
            f"{newest}. Upgrade hybridsel to open it."
        )
    for older in range(version, newest):
        content = _STEPS[kind, older](content)
    return content
