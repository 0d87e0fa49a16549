"""Saving and loading a model: arrays and JSON in one .npz file, without pickle."""

from pathlib import Path
from typing import Any

from hybridsel._core.files.overwrite_rule import check_outputs
from hybridsel._core.files.paths import user_path
from hybridsel._core.files.writing import DamagedFileError, read_archive, write_archive
from hybridsel.data.dataset import Column, Notation
from hybridsel.errors import InputError
from hybridsel.learner.fitted import FittedClassifier, FittedLearner, FittedRegressor
from hybridsel.pipeline.fitted import (
    BesideColumns,
    Calibration,
    FittedPipeline,
    KeptColumns,
    LinearMap,
    Reduction,
)
from hybridsel.pipeline.model import Model
from hybridsel.pipeline.plain_values import plain
from hybridsel.pipeline.storage.migrations import MODEL_FORMAT, Content, upgraded
from hybridsel.pipeline.storage.stored_encoders import fields_of, read_encoder, written_encoder
from hybridsel.registry import methods
from hybridsel.task import Classification

_SIGNATURE = "hybridsel model"
_NOTATION_FIELDS = (
    *("decimal", "thousands", "has_percent", "ignores_percent", "largest"),
    *("day_first", "first_year", "in_utc", "has_gaps"),
)


def save(model: Model, path: str | Path) -> None:
    """Write a model to one file. It may replace an older model file, but never any other file."""
    path, fitted = user_path(path), model.fitted
    network = fitted.network
    check_savable(model.about["pipeline"])
    check_outputs([path], [], ours=is_model(path))
    content = {
        "format": _SIGNATURE,
        "format_version": MODEL_FORMAT,
        "about": model.about,
        "columns": [_written_column(column) for column in model.columns],
        "classes": model.classes,  # none for a numeric target
        "class_type": model.class_type,
        "missing": model.missing,
        "reduction": _written_reduction(fitted.reduction),
        "encoder": written_encoder(network.encoder),
        "network": model.about["pipeline"]["network"]["name"],
        "parameters": plain(network.estimator.get_params()),
        "state": fields_of(network.estimator, network.estimator.stored_state),
        "network_classes": network.known_classes if isinstance(network, FittedClassifier) else None,
        "calibration": fitted.calibration and fields_of(fitted.calibration, ("slopes", "offsets")),
    }
    write_archive(path, content)


def load(path: str | Path) -> Model:
    """Open a saved model. The file holds only data, so no code in it can run."""
    path = user_path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        content = read_archive(path)
        return _read_model(upgraded("model", content, content["format_version"], path))
    except (DamagedFileError, AttributeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not a hybridsel model.") from None


def check_savable(pipeline: Content) -> None:
    """Refuse a described pipeline whose reducer or network cannot be stored in a model file.

    The selector can be anything, since it acts only in training and is not stored.
    """
    for role in ("reducer", "network"):
        if "class" in pipeline[role]:
            raise InputError(
                f"{pipeline[role]['class']} is imported, so it cannot be saved. Model files do not "
                "use pickle, and hold only built-in reducers and learners."
            )
    methods("network")[pipeline["network"]["name"]].load().check_savable()


def is_model(path: Path) -> bool:
    """Return whether the path is a readable hybridsel model file."""
    try:
        return path.is_file() and read_archive(path).get("format") == _SIGNATURE
    except DamagedFileError:
        return False


def _written_column(column: Column) -> Content:
    notation = fields_of(column.notation, _NOTATION_FIELDS)
    return fields_of(column, ("name", "levels", "is_date")) | {"notation": notation}


def _written_reduction(reduction: Reduction | None) -> Content | None:
    """Return the fields of a reduction as the file holds them, or None if there is none."""
    if isinstance(reduction, BesideColumns):
        projection = _written_reduction(reduction.projection)
        return {"beside": reduction.columns, "others": reduction.others, "projection": projection}
    if isinstance(reduction, LinearMap):
        encoder = written_encoder(reduction.encoder)
        return {"encoder": encoder, "mean": reduction.mean, "components": reduction.components}
    return {"columns": reduction.columns} if isinstance(reduction, KeptColumns) else None


def _read_model(content: Content) -> Model:
    """Rebuild a model from a file's content, which must be in the current format."""
    classes, stored = tuple(content["classes"]), content["calibration"]
    fitted = FittedPipeline(
        _read_reduction(content["reduction"]),
        _read_learner(content, classes),
        stored and Calibration(stored["slopes"], stored["offsets"]),
    )
    columns, missing = tuple(map(_read_column, content["columns"])), tuple(content["missing"])
    return Model(fitted, columns, classes, content["class_type"], missing, content["about"])


def _read_learner(content: Content, classes: tuple[str, ...]) -> FittedLearner:
    """Rebuild the encoder and the network, which is a regressor if there are no classes."""
    method, encoder = methods("network")[content["network"]], read_encoder(content["encoder"])
    network = method.load("classification" if classes else "regression")(**content["parameters"])
    for name in network.stored_state:
        setattr(network, name, content["state"][name])
    if not classes:
        return FittedRegressor(encoder, network)
    return FittedClassifier(encoder, network, Classification(classes), content["network_classes"])


def _read_column(content: Content) -> Column:
    levels = None if content["levels"] is None else tuple(content["levels"])
    notation = Notation(**{name: content["notation"][name] for name in _NOTATION_FIELDS})
    return Column(content["name"], levels, content["is_date"], notation)


def _read_reduction(content: Any) -> Reduction | None:
    """Rebuild a reduction, whose kind shows in the fields that it has."""
    if content is None:
        return None
    if "columns" in content:
        return KeptColumns(content["columns"])
    if "beside" in content:
        return BesideColumns(
            content["beside"], content["others"], _read_linear_map(content["projection"])
        )
    return _read_linear_map(content)


def _read_linear_map(content: Content) -> LinearMap:
    return LinearMap(read_encoder(content["encoder"]), content["mean"], content["components"])
