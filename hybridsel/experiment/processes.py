"""Computing a large grid of small data sets in several processes.

Such cells spend most of their time in Python, whose lock threads would have to share.
"""

import os
import signal
import threading
import time
from functools import cache

from joblib import Parallel, delayed

from hybridsel._core.estimators import is_estimator
from hybridsel._core.threads import core_count
from hybridsel.experiment.backends import Finished, FoldTask, Outcome, Setting, Work

_MOST_VALUES = 100_000  # of a small data set
_CELLS_A_PROCESS = 400  # these take about twice as long as a process needs to start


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
    most = min(core_count(), len(work), len(pipelines) // _CELLS_A_PROCESS)
    return most if is_small and is_ours else 0


def compute_in_processes(work: Work, finished: Finished, count: int) -> None:
    pool = Parallel(count, backend="loky", return_as="generator_unordered", max_nbytes=None)
    for outcomes in pool(delayed(_compute_fold)(*job, os.getpid()) for job in work):
        for key, outcome in outcomes.items():
            finished(key, outcome)


def _compute_fold(setting: Setting, task: FoldTask, parent: int) -> dict[str, Outcome]:
    if os.getpid() != parent:  # joblib stays in this process where it may not start others
        _end_with(parent)
    return setting.fold(task.repeat, task.fold).compute_in_worker(task.pipelines)


@cache
def _end_with(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, as joblib's workers would by minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
