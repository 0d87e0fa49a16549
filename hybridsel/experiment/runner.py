"""Running an experiment: plan it, read back what is finished, and compute the rest."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path
from typing import Any

from hybridsel._core.threads import exclusive_threads
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.experiment.backends import Outcome, Work
from hybridsel.experiment.cluster import backend
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.overview import overview_of
from hybridsel.experiment.plan import DatasetPlan, make_plan
from hybridsel.experiment.processes import Processes, process_count
from hybridsel.experiment.results import MAX_NOTES, NAMES, Results, trial_keys
from hybridsel.pipeline.trial import Trial

_log = logging.getLogger("hybridsel")


def run(
    config: ConfigSource | Config,
    *,
    output: str | Path | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    reuse: bool = False,
    allow_import: bool = False,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run a config, given as a YAML file or as a dict, and return its tables as data frames.

    A results folder is written, and resumed, only if `output` or the config names one. A trial (one
    pipeline on one fold) that fails is listed in `failures`, and does not stop the others.
    `progress` is called with the number of finished trials and their total. Stored trials are
    computed again if code or libraries have changed, or if a method is defined in a script, a
    notebook or a function; `reuse` keeps them.
    """
    if not isinstance(config, Config):
        config = load_config(config, allow_import=allow_import)
    with exclusive_threads(jobs):
        plans, record = make_plan(config)
        overviews = {
            plan.setting.dataset.name: overview_of(plan.setting.dataset, plan.setting.rows)
            for plan in plans
        }
        if path := output or config.output:
            folder = Folder(path)
            inputs = config.input_files
            with folder.claim(record, overviews, inputs, overwrite=overwrite, reuse=reuse):
                trials, reasons = _complete(plans, record, folder, scheduler, progress)
                results = Results(record, overviews, trials, reasons)
                folder.write_tables(results)
        else:
            trials, reasons = _complete(plans, record, None, scheduler, progress)
            results = Results(record, overviews, trials, reasons)
    _log_notes_and_failures(results)
    return results


def _complete(
    plans: list[DatasetPlan],
    record: dict[str, Any],
    folder: Folder | None,
    scheduler: str | None,
    progress: Callable[[int, int], None] | None,
) -> tuple[dict[str, Trial], dict[str, str]]:
    """Read or compute every trial. Return the trials, and the reason for each failure, by key."""
    trials = folder.read_trials(record) if folder else {}
    reasons: dict[str, str] = {}
    wanted = trial_keys(record)
    if trials:
        _log.info("%d of %d trials were already finished.", len(trials), len(wanted))

    def show_progress() -> None:
        if progress:
            progress(len(trials) + len(reasons), len(wanted))

    def finished(key: str, outcome: Outcome) -> None:
        if isinstance(outcome, Trial):
            if folder:
                folder.write_trial(key, outcome)
            trials[key] = outcome
        else:
            reasons[key] = outcome.reason
        show_progress()

    work = _unfinished(plans, wanted - set(trials))
    count = 0 if scheduler else process_count(work)
    with nullcontext(Processes(count)) if count > 1 else backend(scheduler) as workers:
        show_progress()
        workers.compute(work, finished)
    return trials, reasons


def _unfinished(plans: list[DatasetPlan], missing: set[str]) -> Work:
    """Return the tasks for the `missing` trials, whose keys it removes from that set.

    The order is fold by fold, and within a fold the largest data set first, so that no core idles
    at the end. A small set's time is mostly Python's, which threads cannot share, but which can
    overlap with a large set's kernels.
    """
    by_size = sorted(
        plans, key=lambda plan: -plan.setting.dataset.X.size * plan.setting.rows.task.n_outputs
    )
    work = []
    for tasks in zip_longest(*(plan.tasks for plan in by_size)):
        for plan, task in zip(by_size, tasks, strict=True):
            if task is None:  # this data set has fewer folds
                continue
            pending = {key: pipeline for key, pipeline in task.pipelines.items() if key in missing}
            if pending:
                work.append((plan.setting, task._replace(pipelines=pending)))
                missing.difference_update(pending)  # one table can be listed under two names
    return work


def _log_notes_and_failures(results: Results) -> None:
    """Log each method's notes and each failure once, with the number of trials that it concerns."""
    notes: Counter[tuple[str, str]] = Counter()
    for result in results.pipelines:
        for trial in result.finished:
            notes.update((result.names["dataset"], note) for note in trial.notes)
    for (dataset, note), count in notes.most_common(MAX_NOTES):
        _log.warning("%s: %s (trials: %d)", dataset, note, count)
    failures = results.failures[[*NAMES, "cell", "reason"]]
    for (dataset, *stages, kind, reason), count in Counter(map(tuple, failures.to_numpy())).items():
        pipeline = " / ".join(stages) + ("" if kind == "own" else f" ({kind} control)")
        _log.error("Failed on %s, %s (folds: %d): %s", dataset, pipeline, count, reason)
