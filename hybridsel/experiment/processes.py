"""Computing a grid of small data sets in several processes.

Such cells spend most of their time in Python, whose lock threads would have to share.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from joblib import Parallel, delayed

from hybridsel._core.estimators import is_estimator
from hybridsel._core.threads import core_count, only_threads, stopped_by
from hybridsel.errors import InputError
from hybridsel.experiment.backends import Finished, FoldTask, Outcome, Setting, Work

_MOST_VALUES = 100_000  # of a small data set
# The cells that take about twice as long as a process needs to start. A fork has this process's
# imports, and loads only its kernels.
_CELLS_A_FORK, _CELLS_A_SPAWN = 50, 400
_WORKER_LIMITS = ExitStack()  # open for as long as a worker lives


def process_count(work: Work) -> int:
    """How many processes pay for this work. Below two, threads do better."""
    pipelines = [pipeline for _, task in work for pipeline in task.pipelines.values()]
    is_small = all(setting.dataset.X.size <= _MOST_VALUES for setting, _ in work)
    # A user's class may not survive the way to another process.
    is_ours = all(
        step.is_registered and not any(map(is_estimator, step.prototype.get_params().values()))
        for pipeline in set(pipelines)
        for step in pipeline.steps()
    )
    if not (is_small and is_ours) or multiprocessing.current_process().daemon:
        return 0
    cells_each = _CELLS_A_FORK if _can_fork() else _CELLS_A_SPAWN
    return min(core_count(), len(work), len(pipelines) // cells_each)


def _can_fork() -> bool:
    """A fork inherits the locks that other threads hold, and macOS's libraries do not allow it."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def processes(count: int) -> Iterator["Processes"]:
    """Forks are made at once, so the block may start threads, such as a progress bar's."""
    if not _can_fork():
        yield Processes(count, forks=None)
        return
    context = multiprocessing.get_context("fork")
    forks = ProcessPoolExecutor(count, context, _become_fork, (os.getpid(),))
    other_children, children = set(multiprocessing.active_children()), set()
    try:
        with warnings.catch_warnings():
            # Python also counts the idle threads of libraries such as Arrow, which expect forks.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            forks.submit(int)  # the first task, however empty, starts them all
        children = set(multiprocessing.active_children()) - other_children
        yield Processes(count, forks)
    except BaseException:
        for child in children:
            if child.pid and child.is_alive():
                with suppress(ProcessLookupError):
                    os.kill(child.pid, signal.SIGUSR1)
        forks.shutdown(wait=False, cancel_futures=True)
        raise
    forks.shutdown()


class Processes:
    """Workers only compute. This process stores their cells."""

    def __init__(self, count: int, forks: ProcessPoolExecutor | None) -> None:
        self._count, self._forks = count, forks

    def compute(self, work: Work, finished: Finished) -> None:
        try:
            for outcomes in self._computed_folds(work):
                for key, outcome in outcomes.items():
                    finished(key, outcome)
        except BrokenProcessPool:
            raise InputError(
                "A worker process was killed, perhaps for lack of memory. Fewer --jobs need less."
            ) from None

    def _computed_folds(self, work: Work) -> Iterable[dict[str, Outcome]]:
        jobs = [(setting, task, os.getpid()) for setting, task in work]
        if self._forks:
            futures = [self._forks.submit(_compute_fold, *job) for job in jobs]
            return (future.result() for future in as_completed(futures))
        spawned = Parallel(self._count, "loky", return_as="generator_unordered", max_nbytes=None)
        return spawned(delayed(_compute_fold)(*job) for job in jobs)


def _compute_fold(setting: Setting, task: FoldTask, parent: int) -> dict[str, Outcome]:
    if os.getpid() != parent:  # joblib stays in this process where it may not start others
        _become_worker(parent)
    return setting.fold(task.repeat, task.fold).outcomes(task.pipelines)


def _become_fork(parent: int) -> None:
    """SIGUSR1 ends its folds. Killing it could leave the pool waiting for half a message."""
    stop = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: stop.set())
    _WORKER_LIMITS.enter_context(stopped_by(stop))
    _become_worker(parent)


@cache
def _become_worker(parent: int) -> None:
    """Keep to one core, leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    _WORKER_LIMITS.enter_context(only_threads(1))
    gc.freeze()  # the imports' objects last, so collections need not visit them
