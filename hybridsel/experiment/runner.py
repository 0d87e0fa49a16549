"""Running an experiment: plan it, read back what is finished, and compute the rest."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the limit below reaches it)
from threadpoolctl import threadpool_limits

from hybridsel._core.threads import parallel_map, threads
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.experiment.cells import Cell, FoldTask, Outcome, run_fold
from hybridsel.experiment.folder import Folder
from hybridsel.experiment.overview import overview_of
from hybridsel.experiment.plan import DatasetPlan, make_plan
from hybridsel.experiment.results import Results

Work = list[tuple[DatasetPlan, FoldTask]]
Finished = Callable[[str, Outcome], None]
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
    with cores(jobs):
        plans, record = make_plan(config)
        overviews = {plan.dataset.name: overview_of(plan.dataset, plan.groups) for plan in plans}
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
            _compute(_unfinished(plans, set(cells)), finished, scheduler)
            results = Results(record, overviews, cells, reasons)
            if folder:
                folder.write_tables(results)
    _tell(results)
    return results


@contextmanager
def cores(jobs: int | None) -> Iterator[None]:
    """Run on `jobs` threads of our own. BLAS threads beneath them would fight for the cores."""
    with threads(jobs), threadpool_limits(1):
        yield


def _unfinished(plans: list[DatasetPlan], done: set[str]) -> Work:
    """Fold by fold, and in each the largest data set first, so that no core idles at the end.

    A small set's time is mostly Python's, which threads cannot share, but which can overlap with
    a large set's kernels.
    """
    by_size = sorted(plans, key=lambda plan: -plan.dataset.X.size * len(plan.dataset.classes))
    return [
        (plan, replace(task, pipelines=left))
        for tasks in zip(*(plan.tasks for plan in by_size), strict=True)
        for plan, task in zip(by_size, tasks, strict=True)
        if (left := {key: each for key, each in task.pipelines.items() if key not in done})
    ]


def _compute(work: Work, finished: Finished, scheduler: str | None) -> None:
    if scheduler:
        from hybridsel.experiment.cluster import compute_on_cluster

        compute_on_cluster(scheduler, work, finished)
    else:
        parallel_map(lambda job: run_fold(job[0].dataset, job[0].groups, job[1], finished), work)


def _tell(results: Results) -> None:
    """Log each method's notes and each failure once, with the number of cells that it concerns."""
    notes: Counter[tuple[str, str]] = Counter()
    for line in results.pipelines:
        notes.update((line.names["dataset"], n) for cell in line.finished for n in cell.notes)
    for (dataset, note), count in notes.most_common(10):
        _log.warning("%s: %s (cells: %d)", dataset, note, count)
    failed = Counter(
        (row[0], " / ".join(row[1:4]) + ("" if row[6] == "own" else f" ({row[6]} control)"), row[7])
        for row in results.failures.itertuples(index=False)
    )
    for (dataset, pipeline, reason), count in failed.items():
        _log.error("Failed on %s, %s (folds: %d): %s", dataset, pipeline, count, reason)
