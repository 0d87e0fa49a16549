"""From a config to its list of cells, with every check that can be made before any work."""

import hashlib
import json
import logging
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from hybridsel.config import bounds
from hybridsel.config.settings import Config
from hybridsel.data.dataset import Dataset
from hybridsel.data.describe import describe
from hybridsel.experiment.backends import FoldTask, Setting
from hybridsel.experiment.versions import imported_code, versions
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.feasibility import check_fit
from hybridsel.pipeline.labels import label_pipelines
from hybridsel.pipeline.migrations import FOLDER_FORMAT
from hybridsel.pipeline.splitting import check_splittable, row_facts

_log = logging.getLogger("hybridsel")


class DatasetPlan(NamedTuple):
    setting: Setting
    tasks: list[FoldTask]
    record: dict[str, Any]  # its entry in run.json


def make_plan(config: Config) -> tuple[list[DatasetPlan], dict[str, Any]]:
    """Read the data and list the cells. Also return the content of run.json."""
    pipelines, splitter = config.all_pipelines(), config.evaluation.splitter
    sides = len(config.dataset), len(pipelines), splitter.repeats, splitter.folds_per_repeat
    bounds.check_grid_size(*sides, limit=bounds.CELLS, unit="cells")
    plans = [_plan_dataset(config, pipelines, dataset) for dataset in load_datasets(config)]
    labels = label_pipelines(pipelines)
    return plans, {
        "format_version": FOLDER_FORMAT,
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
    splitter, (rows, notes) = config.evaluation.splitter, row_facts(dataset)
    notes += check_splittable(dataset, rows, splitter)
    for note in notes:
        _log.warning("%s: %s", dataset.name, note)
    folds = splitter.fold_ids()
    check_fit(pipelines, dataset, len(splitter.split(rows, config.seed, *folds[0]).train))
    shared = [dataset.name, dataset.digest, config.evaluation.written(), config.encoding]
    tasks = [FoldTask(repeat, fold, {}) for repeat, fold in folds]

    @cache
    def add_cells(pipeline: Pipeline | None) -> list[str] | None:
        if pipeline is None:
            return None
        code = [imported_code(step) for step in pipeline.steps() if not step.is_registered]
        stem = _hash([*shared, config.seed, pipeline.written(), versions(), code])
        keys = [_hash([stem, *fold]) for fold in folds]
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
        "folds": list(map(list, folds)),
        "cells": cells,
    }
    setting = Setting(dataset, rows, splitter, config.encoding, config.seed)
    return DatasetPlan(setting, tasks, record)


def _hash(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
