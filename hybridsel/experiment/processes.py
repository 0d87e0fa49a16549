"""Computing a grid of small data sets in several processes.

Such trials spend most of their time in Python, whose lock threads would have to share.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing
from functools import cache

from joblib import Parallel, delayed

from hybridsel._core.estimators.inspection import is_estimator
from hybridsel._core.threads import core_count, exclusive_threads
from hybridsel.errors import InputError
from hybridsel.experiment.backends import Finished, FoldTask, Outcome, Setting, Work

_MAX_VALUES = 100_000  # rows x columns of the largest data set that counts as small
_TRIALS_PER_PROCESS = 400  # these take about twice as long as a process needs to start
_WORKER_LIMITS = ExitStack()  # open for as long as a worker lives


def process_count(work: Work) -> int:
    """Return how many worker processes to start. A count below two means that threads are used."""
    pipelines = [pipeline for _, task in work for pipeline in task.pipelines.values()]
    is_small = all(setting.dataset.X.size <= _MAX_VALUES for setting, _ in work)
    # A user's class may not survive pickling into another process.
    is_ours = all(
        step.is_registered and not any(map(is_estimator, step.prototype.get_params().values()))
        for pipeline in set(pipelines)
        for step in pipeline.steps()
    )
    if not (is_small and is_ours) or multiprocessing.current_process().daemon:
        return 0
    return min(core_count(), len(work), len(pipelines) // _TRIALS_PER_PROCESS)


class Processes:
    """The backend that computes trials in worker processes, for this process to store."""

    def __init__(self, count: int) -> None:
        self._count = count

    def compute(self, work: Work, finished: Finished) -> None:
        """Compute all trials of the work, one fold to a job, and call `finished` for each."""
        pool = Parallel(self._count, "loky", return_as="generator_unordered", max_nbytes=None)
        jobs = (delayed(_compute_fold)(setting, task, os.getpid()) for setting, task in work)
        try:
            # Closing the generator ends the workers at once if `finished` raises.
            with closing(pool(jobs)) as folds:
                for outcomes in folds:
                    for key, outcome in outcomes.items():
                        finished(key, outcome)
        except BrokenProcessPool:
            raise InputError(
                "A worker process was killed, perhaps for lack of memory. Try a smaller --jobs."
            ) from None


def _compute_fold(setting: Setting, task: FoldTask, parent: int) -> dict[str, Outcome]:
    """Compute one fold's trials in a worker. `parent` is the id of the main process."""
    if os.getpid() != parent:  # joblib stays in this process where it may not start others
        _become_worker(parent)
    return setting.fold(task.repeat, task.fold).outcomes(task.pipelines)


@cache
def _become_worker(parent: int) -> None:
    """Set up this process, once, to use one core, ignore Ctrl-C, and end with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    _WORKER_LIMITS.enter_context(exclusive_threads(1))
    gc.freeze()  # the imports' objects last, so collections need not visit them


def _exit_with_parent(parent_id: int) -> None:
    """Wait until the parent process has ended, and then end this one."""
    parent = multiprocessing.parent_process()
    # On Windows, getppid keeps its value when the parent ends, and loky provides a handle to wait
    # on. On other systems loky provides none, and an orphan gets a new parent.
    if parent is not None and parent.sentinel is not None:
        parent.join()
    else:
        while os.getppid() == parent_id:
            time.sleep(0.2)
    os._exit(1)
