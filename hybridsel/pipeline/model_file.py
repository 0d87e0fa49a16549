"""Training a model from a config, and its file: arrays and JSON in one .npz, with no pickle."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hybridsel._core.files import DamagedFileError, holds_something, read_archive, write_archive
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.data.dataset import Column
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import split_groups
from hybridsel.experiment.plan import load_datasets, versions
from hybridsel.experiment.runner import cores
from hybridsel.pipeline.feasibility import check_fit
from hybridsel.pipeline.fitted import FittedPipeline, KeptColumns, LinearMap, Reduction
from hybridsel.pipeline.fitting import Fitter
from hybridsel.pipeline.labels import label_pipelines
from hybridsel.pipeline.model import Model
from hybridsel.preprocessing.encoder import Encoder
from hybridsel.registry import methods

FORMAT, FORMAT_VERSION = "hybridsel model", 1


def fit(
    config: ConfigSource | Config, *, output: str | Path | None = None, jobs: int | None = None
) -> Model:
    """Train a config's one pipeline on all rows, and save it if `output` is given."""
    if not isinstance(config, Config):
        config = load_config(config, imports="unsavable")
    pipeline, *others = config.all_pipelines()
    if others or config.dataset[1:]:
        raise InputError(
            "fit trains one pipeline on one data set, but the config lists several. "
            "Choose with --set, as in --set network=mlp."
        )
    if output and holds_something(Path(output)) and _read(Path(output)) is None:
        raise InputError(f"{output} exists and is not a model. Choose another output.")
    (dataset,) = load_datasets(config)
    rows = np.arange(len(dataset.y))
    check_fit([pipeline], dataset, len(rows))
    with cores(jobs):
        trainer = Fitter(dataset, split_groups(dataset)[0], rows, config.encoding, (config.seed,))
        trained = trainer.train(pipeline)
    for note in (note for log in trained.logs for note in log.notes):
        logging.getLogger("hybridsel").warning(note)
    about = {
        "label": " / ".join(name for name in label_pipelines([pipeline])[0] if name != "none"),
        "pipeline": pipeline.written(),
        "dataset": dataset.name,
        "target": dataset.target,
        "rows": len(rows),
        "rows_kept": trained.rows_kept,
        "features_kept": trained.features_kept,
        "versions": versions(),
    }
    reading = config.dataset[0].model_dump(include={"missing", "decimal"})
    model = Model(trained.model, dataset.columns, dataset.classes, reading, about)
    if output:
        save(model, output)
    return model


def save(model: Model, path: str | Path) -> None:
    """Write a model to one file."""
    fitted = model.fitted
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "about": model.about,
        "columns": [asdict(column) for column in model.columns],
        "classes": model.classes,
        "reading": model.reading,
        "fillers": fitted.fillers,
        "reduction": fitted.reduction and asdict(fitted.reduction),
        "encoder": asdict(fitted.encoder),
        "network": model.about["pipeline"]["network"]["name"],
        "parameters": fitted.network.get_params(),
        "state": {name: value for name, value in vars(fitted.network).items() if _is_state(name)},
    }
    write_archive(Path(path), content)


def load(path: str | Path) -> Model:
    """Open a saved model. The file holds only data, so opening it runs no one's code."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    damaged = InputError(f"{path} is damaged, or is not a hybridsel model.")
    if (content := _read(Path(path))) is None:
        raise damaged
    try:
        if content["format_version"] <= FORMAT_VERSION:
            return _model(content)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged from None
    raise InputError(
        f"{path} is in format {content['format_version']}, newer than this hybridsel's "
        f"{FORMAT_VERSION}. Upgrade hybridsel to open it."
    )


def _read(path: Path) -> dict[str, Any] | None:
    try:
        content = read_archive(path)
    except DamagedFileError:
        return None
    return content if content.get("format") == FORMAT else None


def _model(content: dict[str, Any]) -> Model:
    network = methods("network")[content["network"]].load()(**content["parameters"])
    vars(network).update({name: v for name, v in content["state"].items() if _is_state(name)})
    classes = tuple(content["classes"])
    reduction, encoder = _reduction(content["reduction"]), Encoder(**content["encoder"])
    fitted = FittedPipeline(content["fillers"], reduction, encoder, network, len(classes))
    columns = tuple(
        Column(c["name"], c["levels"] and tuple(c["levels"])) for c in content["columns"]
    )
    return Model(fitted, columns, classes, content["reading"], content["about"])


def _reduction(parts: dict[str, Any] | None) -> Reduction | None:
    if parts is None:
        return None
    if "columns" in parts:
        return KeptColumns(parts["columns"])
    return LinearMap(Encoder(**parts["encoder"]), parts["mean"], parts["components"])


def _is_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
