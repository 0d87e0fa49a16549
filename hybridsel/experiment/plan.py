"""Planning a config's trials, with every check that can be made before any work."""

import hashlib
import json
import logging
from dataclasses import replace
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

from hybridsel.config import bounds
from hybridsel.config.dataset_entries import Source
from hybridsel.config.labels import label_pipelines
from hybridsel.config.settings import Config
from hybridsel.data.dataset import Dataset
from hybridsel.data.describe import describe
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import Metric, metric_for
from hybridsel.evaluation.splitters import SPLITTERS
from hybridsel.experiment.backends import FoldTask, Setting
from hybridsel.experiment.leaks import notes_on_leaks
from hybridsel.experiment.provenance import Provenance, ProvenanceReader, provenance_id, versions
from hybridsel.experiment.trial_store import QUESTION_LENGTH
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.feasibility import check_fit, check_metric
from hybridsel.pipeline.splitting import check_splittable, rows_of, splitter_for
from hybridsel.pipeline.storage.migrations import FOLDER_FORMAT
from hybridsel.task import TaskName

_log = logging.getLogger("hybridsel")


class DatasetPlan(NamedTuple):
    """The work on one data set: its setting, one task for each fold, and its record."""

    setting: Setting
    tasks: list[FoldTask]
    record: dict[str, Any]  # its entry in run.json


class TrialKeys:
    """A maker of trial keys, which collects the provenance behind each code id in them."""

    def __init__(self) -> None:
        self.provenances: dict[str, Provenance] = {}
        self._provenance = cache(ProvenanceReader().of)

    def of(self, setting: Setting, pipeline: Pipeline) -> list[str]:
        """Return the pipeline's trial key for each fold.

        Adding repeats, methods or data sets to an experiment changes none of the existing keys.
        """
        provenance = self._provenance(pipeline)
        code = provenance_id(provenance)
        self.provenances[code] = provenance
        splitter = setting.splitter.identity()
        shared = [
            setting.dataset.digest,
            setting.rows.task.positive,
            setting.encoding,
            setting.seed,
        ]
        question = json.dumps([shared, splitter, pipeline.written()], sort_keys=True)
        hashes = (
            hashlib.sha256(f"{question}{fold}".encode()) for fold in setting.splitter.fold_ids()
        )
        return [each.hexdigest()[:QUESTION_LENGTH] + code for each in hashes]


def make_plan(config: Config) -> tuple[list[DatasetPlan], dict[str, Any]]:
    """Read the data, and return each data set's plan together with the content of run.json."""
    pipelines, splitter, keys = config.all_pipelines(), config.evaluation.splitter, TrialKeys()
    sources = config.sources()
    sides = len(sources), len(pipelines), splitter.repeats, splitter.folds_per_repeat
    bounds.check_grid_size(*sides, limit=bounds.MAX_TRIALS, unit="trials")
    datasets = load_datasets(sources)
    task = _shared_task(datasets)
    metric = metric_for(task, config.evaluation.metric)
    for_task = [pipeline.for_task(task) for pipeline in pipelines]
    for pipeline in for_task:
        check_metric(pipeline.network, metric)
    plans = [
        _plan_dataset(config, for_task, metric, source, dataset, keys)
        for source, dataset in zip(sources, datasets, strict=True)
    ]
    labels, written = label_pipelines(pipelines), config.written()
    written["evaluation"]["metric"] = metric.name
    return plans, {
        "format_version": FOLDER_FORMAT,
        "config": written,
        "task": task,
        "versions": versions(pipelines),
        "pipelines": [
            label._asdict() | {"settings": pipeline.written()}
            for label, pipeline in zip(labels, pipelines, strict=True)
        ],
        "datasets": [plan.record for plan in plans],
        "provenance": keys.provenances,
        "reused": [],
    }


def load_datasets(sources: list[Source]) -> list[Dataset]:
    """Read each data set and log its description. A repeated name gets a suffix such as (2)."""
    datasets: dict[str, Dataset] = {}
    for source in sources:
        dataset = source.load()
        names = chain([dataset.name], (f"{dataset.name} ({number})" for number in count(2)))
        name = next(each for each in names if each not in datasets)
        datasets[name] = replace(dataset, name=name)
        _log.info(describe(datasets[name]))
    return list(datasets.values())


def _shared_task(datasets: list[Dataset]) -> TaskName:
    """Return the task of the data sets, and refuse a mix, whose metrics could not be compared."""
    first_by_task = {dataset.task.name: dataset.name for dataset in reversed(datasets)}
    if len(first_by_task) > 1:
        raise InputError(
            f"An experiment has one task, but {first_by_task['classification']} is classification "
            f"and {first_by_task['regression']} is regression. Run them in separate experiments, "
            "or correct a data set with its option `task`."
        )
    return datasets[0].task.name


def _plan_dataset(
    config: Config,
    pipelines: list[Pipeline],
    metric: Metric,
    source: Source,
    dataset: Dataset,
    keys: TrialKeys,
) -> DatasetPlan:
    """Check that the pipelines can run on one data set, and list their trials and controls."""
    evaluation = config.evaluation
    positive = evaluation.positive if source.positive is None else source.positive
    rows, notes = rows_of(dataset, positive)
    splitter = splitter_for(dataset, SPLITTERS[evaluation.protocol], evaluation.splitter_settings())
    notes += check_splittable(dataset, rows, splitter)
    folds = splitter.fold_ids()
    pipelines = [each.resolved(dataset.name, metric.name) for each in pipelines]
    first_repeat = folds[: splitter.folds_per_repeat]
    fewest_rows = min(len(splitter.split(rows, config.seed, *fold).train) for fold in first_repeat)
    notes += check_fit(pipelines, dataset, fewest_rows)
    setting = Setting(dataset, rows, splitter, config.encoding, config.seed)
    notes += notes_on_leaks(setting, metric)
    for note in notes:
        _log.warning("%s: %s", dataset.name, note)
    tasks = [FoldTask(repeat, fold, {}) for repeat, fold in folds]

    @cache
    def add_trials(pipeline: Pipeline | None) -> list[str] | None:
        """Add the pipeline to the task of every fold, and return its keys."""
        if pipeline is None:
            return None
        fold_keys = keys.of(setting, pipeline)
        for task, key in zip(tasks, fold_keys, strict=True):
            task.pipelines[key] = pipeline
        return fold_keys

    trials = [{"own": add_trials(pipeline)} for pipeline in pipelines]
    for entry, pipeline in zip(trials, pipelines, strict=True):
        for name, control in pipeline.controls().items():
            entry[name] = add_trials(control if config.has_controls else None)
    record = {
        "name": dataset.name,
        "hash": dataset.digest,
        "origin": dict(dataset.origin),
        "rows": len(dataset.y),
        "notes": [*dataset.notes, *notes],
        "protocol": splitter.label,
        "split": splitter.describe(),
        "positive": rows.task.positive,
        "folds": list(map(list, folds)),
        "cells": trials,
    }
    return DatasetPlan(setting, tasks, record)
