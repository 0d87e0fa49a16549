"""Running an experiment: plan it, read back what is finished, and compute the rest."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path

from hybridsel._core.threads import only_threads
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.experiment.backends import Finished, Outcome, Work
from hybridsel.experiment.cluster import backend
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.overview import overview_of
from hybridsel.experiment.plan import DatasetPlan, make_plan
from hybridsel.experiment.processes import compute_in_processes, process_count
from hybridsel.experiment.results import NAMES, Results, cell_keys
from hybridsel.pipeline.cell import Cell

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

    A results folder is written, and resumed, only if `output` or the config names one. A cell
    that fails is listed in `failures` and stops no other. `progress` is told the number of cells
    that are finished, and of all. `reuse` keeps cells that other code or libraries computed.
    """
    if not isinstance(config, Config):
        config = load_config(config, allow_import=allow_import)
    with only_threads(jobs):
        plans, record = make_plan(config)
        settings = [plan.setting for plan in plans]
        overviews = {s.dataset.name: overview_of(s.dataset, s.rows.groups) for s in settings}
        folder = Folder(path) if (path := output or config.output) else None
        inputs = [config.path, *(file for source in config.dataset for file in source.files)]
        claim = folder and folder.claim(record, overviews, inputs, overwrite=overwrite, reuse=reuse)
        with claim or nullcontext():
            cells = folder.read_cells(record) if folder else {}
            reasons: dict[str, str] = {}
            wanted = cell_keys(record)
            total = len(wanted)
            if cells:
                _log.info("%d of %d cells were already finished.", len(cells), total)

            def finished(key: str, outcome: Outcome) -> None:
                if isinstance(outcome, Cell):
                    if folder:
                        folder.write_cell(key, outcome)
                    cells[key] = outcome
                else:
                    reasons[key] = outcome.reason
                if progress:
                    progress(len(cells) + len(reasons), total)

            if progress:
                progress(len(cells), total)
            _compute(_unfinished(plans, wanted - set(cells)), finished, scheduler)
            results = Results(record, overviews, cells, reasons)
            if folder:
                folder.write_tables(results)
    _tell(results)
    return results


def _compute(work: Work, finished: Finished, scheduler: str | None) -> None:
    if not scheduler and (count := process_count(work)) > 1:
        compute_in_processes(work, finished, count)
        return
    with backend(scheduler) as workers:
        workers.compute(work, finished)


def _unfinished(plans: list[DatasetPlan], missing: set[str]) -> Work:
    """Fold by fold, and in each the largest data set first, so that no core idles at the end.

    A small set's time is mostly Python's, which threads cannot share, but which can overlap with
    a large set's kernels.
    """
    by_size = sorted(
        plans, key=lambda p: -p.setting.dataset.X.size * len(p.setting.dataset.classes)
    )
    work = []
    for tasks in zip_longest(*(plan.tasks for plan in by_size)):
        for plan, task in zip(by_size, tasks, strict=True):
            if task and (left := {k: each for k, each in task.pipelines.items() if k in missing}):
                work.append((plan.setting, task._replace(pipelines=left)))
                missing.difference_update(left)  # one table can be listed under two names
    return work


def _tell(results: Results) -> None:
    """Log each method's notes and each failure once, with the number of cells that it concerns."""
    notes: Counter[tuple[str, str]] = Counter()
    for result in results.pipelines:
        notes.update((result.names["dataset"], n) for cell in result.finished for n in cell.notes)
    for (dataset, note), count in notes.most_common(10):
        _log.warning("%s: %s (cells: %d)", dataset, note, count)
    failures = results.failures[[*NAMES, "cell", "reason"]]
    for (dataset, *stages, kind, reason), count in Counter(map(tuple, failures.to_numpy())).items():
        pipeline = " / ".join(stages) + ("" if kind == "own" else f" ({kind} control)")
        _log.error("Failed on %s, %s (folds: %d): %s", dataset, pipeline, count, reason)
