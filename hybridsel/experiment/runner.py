"""Running an experiment: plan it, read back what is finished, and compute the rest."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path

from hybridsel._core.threads import only_threads
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.experiment.backends import Outcome, Work, compute_here
from hybridsel.experiment.cluster import compute_on_cluster
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.overview import overview_of
from hybridsel.experiment.plan import DatasetPlan, make_plan
from hybridsel.experiment.results import NAMES, Results
from hybridsel.pipeline.cell import Cell

_log = logging.getLogger("hybridsel")


def run(
    config: ConfigSource | Config,
    *,
    output: str | Path | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    allow_import: bool = False,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run a config, given as a YAML file or as a dict, and return its tables as data frames.

    A results folder is written, and resumed, only if `output` or the config names one. A cell
    that fails is listed in `failures` and stops no other. `progress` is told the number of cells
    that are finished, and of all.
    """
    if not isinstance(config, Config):
        config = load_config(config, imports="allowed" if allow_import else "refused")
    with only_threads(jobs):
        plans, record = make_plan(config)
        settings = [plan.setting for plan in plans]
        overviews = {s.dataset.name: overview_of(s.dataset, s.rows.groups) for s in settings}
        folder = Folder(path) if (path := output or config.output) else None
        with folder.claim(record, overviews, overwrite) if folder else nullcontext():
            cells = folder.read_cells(record) if folder else {}
            reasons: dict[str, str] = {}
            total = sum(len(task.pipelines) for plan in plans for task in plan.tasks)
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
            work = _unfinished(plans, set(cells))
            if scheduler:
                compute_on_cluster(scheduler, work, finished)
            else:
                compute_here(work, finished)
            results = Results(record, overviews, cells, reasons)
            if folder:
                folder.write_tables(results)
    _tell(results)
    return results


def _unfinished(plans: list[DatasetPlan], done: set[str]) -> Work:
    """Fold by fold, and in each the largest data set first, so that no core idles at the end.

    A small set's time is mostly Python's, which threads cannot share, but which can overlap with
    a large set's kernels.
    """
    by_size = sorted(
        plans, key=lambda p: -p.setting.dataset.X.size * len(p.setting.dataset.classes)
    )
    return [
        (plan.setting, task._replace(pipelines=left))
        for tasks in zip_longest(*(plan.tasks for plan in by_size))
        for plan, task in zip(by_size, tasks, strict=True)
        if task and (left := {key: each for key, each in task.pipelines.items() if key not in done})
    ]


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
