"""From a config to its list of cells, with every check that can be made before any work."""

import hashlib
import inspect
import json
import logging
import platform
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import hybridsel
from hybridsel._core.arrays import Ints
from hybridsel.config import bounds as limits
from hybridsel.config.settings import Config
from hybridsel.data.dataset import Dataset
from hybridsel.data.describe import describe
from hybridsel.evaluation.splitters import check_splittable, folds_per_repeat, split_groups, splits
from hybridsel.experiment.cells import FoldTask
from hybridsel.pipeline.description import Pipeline, Step
from hybridsel.pipeline.feasibility import check_fit
from hybridsel.pipeline.labels import label_pipelines

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "numba", "scipy", "sklearn", "pandas")
_log = logging.getLogger("hybridsel")


@dataclass(frozen=True)
class DatasetPlan:
    dataset: Dataset
    groups: Ints
    tasks: list[FoldTask]
    record: dict[str, Any]  # its entry in run.json


def make_plan(config: Config) -> tuple[list[DatasetPlan], dict[str, Any]]:
    """Read the data and list the cells. Also return the content of run.json."""
    pipelines = config.all_pipelines()
    sides = len(config.dataset), len(pipelines), config.evaluation.repeats
    limits.check_grid_size(
        *sides, folds_per_repeat(config.evaluation), limit=limits.CELLS, unit="cells"
    )
    plans = [_plan_dataset(config, pipelines, dataset) for dataset in load_datasets(config)]
    labels = label_pipelines(pipelines)
    return plans, {
        "format_version": FORMAT_VERSION,
        "config": config.written(),
        "versions": versions(),
        "pipelines": [
            label._asdict() | {"settings": pipeline.written()}
            for label, pipeline in zip(labels, pipelines, strict=True)
        ],
        "datasets": [plan.record for plan in plans],
    }


def load_datasets(config: Config) -> list[Dataset]:
    """Read and describe each data set, under a name that no other has."""
    datasets = [source.load() for source in config.dataset]
    names = [dataset.name for dataset in datasets]
    uses = Counter(names)
    for index, name in enumerate(names):
        unique = name if uses[name] == 1 else f"{name} ({names[: index + 1].count(name)})"
        datasets[index] = replace(datasets[index], name=unique)
        _log.info(describe(datasets[index]))
    return datasets


def _plan_dataset(config: Config, pipelines: list[Pipeline], dataset: Dataset) -> DatasetPlan:
    groups, notes = split_groups(dataset)
    notes += check_splittable(dataset, groups, config.evaluation)
    for note in notes:
        _log.warning("%s: %s", dataset.name, note)
    folds = splits(config.evaluation, config.seed)
    fewest_rows = len(dataset.y)
    if any(step.role == "selector" and step.budget for p in pipelines for step in p.steps()):
        fewest_rows -= int(folds[0].test_mask(dataset.y, groups).sum())
    check_fit(pipelines, dataset, fewest_rows)

    shared = [dataset.name, dataset.digest, config.evaluation.written(), config.encoding]
    tasks = [FoldTask(split, config.encoding, {}) for split in folds]

    @cache
    def add_cells(pipeline: Pipeline | None) -> list[str] | None:
        if pipeline is None:
            return None
        code = [_imported_code(step) for step in pipeline.steps() if not step.method]
        stem = _hash([*shared, config.seed, pipeline.written(), versions(), code])
        keys = [_hash([stem, split.repeat, split.fold]) for split in folds]
        for task, key in zip(tasks, keys, strict=True):
            task.pipelines[key] = pipeline
        return keys

    cells = [{"own": add_cells(pipeline)} for pipeline in pipelines]
    for entry, pipeline in zip(cells, pipelines, strict=True):
        entry["full"] = add_cells(pipeline.full_control() if config.has_controls else None)
        entry["random"] = add_cells(pipeline.random_control() if config.has_controls else None)
    record = {
        "name": dataset.name,
        "hash": dataset.digest,
        "origin": dict(dataset.origin),
        "rows": len(dataset.y),
        "notes": [*dataset.notes, *notes],
        "folds": [[split.repeat, split.fold] for split in folds],
        "cells": cells,
    }
    return DatasetPlan(dataset, groups, tasks, record)


@cache
def versions() -> dict[str, str]:
    """The code that results depend on. The hash tells apart commits of one version number."""
    package = Path(hybridsel.__file__).parent
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in ("cli", "report"):
            digest.update(path.read_bytes())
    return {
        "hybridsel": hybridsel.__version__,
        "code": digest.hexdigest()[:16],
        "python": platform.python_version(),
    } | {name: import_module(name).__version__ for name in _LIBRARIES}


def _imported_code(step: Step) -> list[str]:
    """The source file and package version of a user's class, so that an edit is noticed."""
    package = import_module(step.name.partition(".")[0])
    path = Path(getattr(inspect.getmodule(step.estimator_class), "__file__", ""))
    source = path.read_bytes() if path.is_file() else b""
    return [hashlib.sha256(source).hexdigest(), str(getattr(package, "__version__", ""))]


def _hash(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
