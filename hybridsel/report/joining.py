"""Merging the scores of one or more results folders into those of one experiment."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from hybridsel.config.labels import Labeller
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import METRICS
from hybridsel.experiment.results import Results
from hybridsel.pipeline.storage.migrations import hashing_of
from hybridsel.report.pipeline_scores import (
    DatasetScores,
    PipelineScores,
    add_control_gaps,
    descriptions_of,
    read_scores,
    with_all_data,
)

_log = logging.getLogger("hybridsel")
_WHY_UNDEFINED = {
    "classification": "its trials hold no scores to compute that from",
    "regression": "the target varies in none of its test sets",
}


def join_scores(folders: Mapping[Path, Results], metric: str) -> list[DatasetScores]:
    """Return each data set's scores in `metric` from all folders, tested against the controls.

    A data set is identified by its name and content, and a pipeline by its description. Raise an
    `InputError` if the folders cannot be compared.
    """
    _check_same_task(folders)
    runs = {path: with_all_data(each).in_metric(metric) for path, each in folders.items()}
    _check_comparable(runs, metric)
    labeller = Labeller(each for run in runs.values() for each in descriptions_of(run))
    joined: dict[tuple[str, str], DatasetScores] = {}
    for path, run in runs.items():
        for entry, dataset in zip(run.record["datasets"], read_scores(run, labeller), strict=True):
            _drop_unscored(dataset)
            if (key := (dataset.name, entry["hash"])) in joined:
                _check_same_splits(joined[key], dataset, path, run.splitter.holds_out)
                joined[key] = _merge_datasets(joined[key], dataset, path)
            elif any(dataset.name == name for name, _ in joined):
                joined[key] = replace(dataset, name=f"{dataset.name} ({path})")
                _log.warning(
                    "%s is a different table in %s, so it is shown separately.", dataset.name, path
                )
            else:
                joined[key] = dataset
    for dataset in joined.values():
        add_control_gaps(dataset)
    return list(joined.values())


def _check_same_task(folders: Mapping[Path, Results]) -> None:
    """Refuse folders of which some hold classification and others regression."""
    first, reference = next(iter(folders.items()))
    for path, results in folders.items():
        if results.task != reference.task:
            raise InputError(
                f"{first} holds {reference.task} and {path} holds {results.task}, which share no "
                "metric. Report each alone."
            )


def _check_comparable(folders: Mapping[Path, Results], metric: str) -> None:
    """Refuse folders that lack the metric, or differ in encoding, format or holding rows out."""
    first, reference = next(iter(folders.items()))
    for path, results in folders.items():
        if results.splitter.holds_out != reference.splitter.holds_out:
            raise InputError(f"Only one of {first} and {path} used the optimistic paper protocol.")
        if results.record["config"]["encoding"] != reference.record["config"]["encoding"]:
            raise InputError(f"{first} and {path} differ in their encoding. Report each alone.")
        _check_same_format(folders, path)
        offered = [name for name in results.metrics if _has_metric(results, name)]
        if offered and metric not in offered:
            raise InputError(
                f"{path} has no {METRICS[metric].title}: {_WHY_UNDEFINED[results.task]}. "
                f"Choose a --metric from: {', '.join(offered)}."
            )


def _check_same_format(folders: Mapping[Path, Results], path: Path) -> None:
    """Refuse a folder that shares a data set's name with a folder of another format version.

    The versions hash a table differently, so one data set would be counted as two.
    """
    results = folders[path]
    for other_path, other in folders.items():
        shared = sorted(results.overviews.keys() & other.overviews.keys())
        if shared and hashing_of(results.record) != hashing_of(other.record):
            raise InputError(
                f"{path} and {other_path} both have {shared[0]}, but come from releases whose "
                "results cannot be matched. Report each alone, or run the older one again."
            )


def _has_metric(results: Results, metric: str) -> bool:
    """Return whether any trial of the results has a value for the metric."""
    return any(
        not np.isnan(trial.measures.get(metric, np.nan)) for trial in results.trials.values()
    )


def _add_note(dataset: DatasetScores, note: str) -> None:
    """Add a note to a data set's section of the report, and log it as a warning."""
    dataset.notes.append(note)
    _log.warning("%s: %s", dataset.name, note)


def _drop_unscored(dataset: DatasetScores) -> None:
    """Remove the pipelines that have no value for the metric, with a note that names them."""
    if unscored := [each.label for each in dataset.pipelines if np.isnan(each.score)]:
        names = "; ".join(unscored)
        note = f"These pipelines have no {dataset.metric.title}, and are left out: {names}."
        _add_note(dataset, note)
        dataset.pipelines[:] = [each for each in dataset.pipelines if not np.isnan(each.score)]


def _check_same_splits(old: DatasetScores, new: DatasetScores, path: Path, holds_out: bool) -> None:
    """Refuse two runs on one data set that differ in their splits or their positive class."""
    if not (old.pipelines and new.pipelines):
        return
    first, second = old.pipelines[0].result, new.pipelines[0].result
    pairs = zip(first.trials["own"], second.trials["own"], strict=False)
    same_rows = all(np.array_equal(a.test_bits, b.test_bits) for a, b in pairs if a and b)
    if first.folds != second.folds or (holds_out and not same_rows):
        raise InputError(
            f"{path} splits {new.name} differently from the folders before it, so their results "
            "cannot be compared. Run them with the same evaluation and seed."
        )
    if first.truth.task.positive != second.truth.task.positive:
        raise InputError(f"{path} has a different positive class for {new.name}. Report it alone.")


def _merge_datasets(dataset: DatasetScores, more: DatasetScores, path: Path) -> DatasetScores:
    """Return one data set's scores with the pipelines of `more`, from the folder `path`, added.

    A pipeline that both have is shown once: the one with more trials, or else the earlier.
    """
    kept = {each.key: each for each in dataset.pipelines}
    for new in more.pipelines:
        old = kept.setdefault(new.key, new)
        more_complete = max(old, new, key=_trial_count)
        kept[new.key] = replace(more_complete, is_listed=old.is_listed or new.is_listed)
        differs = not np.isclose(old.score, new.score, atol=0)
        if old.is_complete and new.is_complete and differs:
            note = (
                f"{new.label} has different results in {path} than in an earlier folder, and only "
                "one is shown. To see both, give one a label."
            )
            _add_note(dataset, note)
    # No model is far above the largest class only if that holds in both folders.
    majority_accuracy = None if more.majority_accuracy is None else dataset.majority_accuracy
    return replace(dataset, pipelines=list(kept.values()), majority_accuracy=majority_accuracy)


def _trial_count(pipeline: PipelineScores) -> tuple[int, int]:
    """Return the number of a pipeline's finished folds, and of its trials with its controls'."""
    trials = pipeline.result.trials.values()
    return len(pipeline.result.finished), sum(
        trial is not None for kind in trials for trial in kind
    )
