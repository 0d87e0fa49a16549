"""Computing trials on a Dask cluster, with the same folds as a local run."""

import pickle
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from hybridsel._core.threads import exclusive_threads
from hybridsel.errors import InputError
from hybridsel.experiment.backends import Failure, Finished, Fold, Outcome, Setting, Threads, Work
from hybridsel.experiment.provenance import ProvenanceReader, changes, installed_part

_CONNECT_SECONDS = 10  # how long to wait for the scheduler
_KEPT_FOLDS = 5  # how many folds each worker keeps, for a search that returns to them


@contextmanager
def backend(scheduler: str | None, keep_folds: bool = False) -> Iterator["Threads | Cluster"]:
    """Yield the backend for the Dask scheduler at that address, or else for local threads."""
    if not scheduler:
        yield Threads(keep_folds)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install hybridsel's `cluster` extra.") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield Cluster(client, keep_folds)


class Cluster:
    """The backend that computes trials on Dask workers.

    Workers send their trials back for this process to store, so they need no shared disk.
    """

    def __init__(self, client: Any, keep_folds: bool) -> None:
        self._client, self._keep_folds = client, keep_folds
        self._sent: dict[Setting, Any] = {}  # the future that holds each data set on the cluster

    def fold(self, setting: Setting, repeat: int, fold: int) -> Fold:
        """Return a fold on this machine. The stages that the workers have fitted stay there."""
        return setting.fold(repeat, fold)

    def release_folds(self) -> None:
        """Do nothing, since each worker keeps only its most recent folds."""

    def compute(self, work: Work, finished: Finished) -> None:
        """Compute all trials of the work on the cluster, and call `finished` for each."""
        from distributed import as_completed

        client, tasks, reader = self._client, {}, ProvenanceReader()
        if len(work) < sum(client.nthreads().values()):
            work = _trial_by_trial(work)
        for setting, task in work:
            if setting not in self._sent:
                # As a task, not scattered: the scheduler can then restore it if its worker dies.
                self._sent[setting] = _submit(client, _unpack, setting)
            expected = [installed_part(reader.of(each)) for each in task.pipelines.values()]
            payload = task, expected, self._keep_folds
            tasks[_submit(client, _run_task, payload, self._sent[setting])] = task
        for future in as_completed(tasks, loop=client.loop):
            task = tasks.pop(future)
            try:
                outcomes = future.result()
            except Exception as error:  # such as a task that has killed several workers
                outcomes = dict.fromkeys(task.pipelines, Failure(f"on the cluster: {error}"))
            for key, outcome in outcomes.items():
                finished(key, outcome)


def _trial_by_trial(work: Work) -> Work:
    """Split the work into one task for each trial.

    With fewer folds than workers, repeating a shared stage costs less than idle workers do.
    """
    return [
        (setting, task._replace(pipelines={key: pipeline}))
        for setting, task in work
        for key, pipeline in task.pipelines.items()
    ]


def _submit(client: Any, function: Any, payload: Any, *inputs: Any) -> Any:
    """Submit `function(pickled payload, *inputs)` under a new key, and return its future."""
    import cloudpickle  # Dask's, which can also send a class that a notebook defines

    # As bytes, or Dask would hash the payload, and take its dataclasses apart to look for tasks.
    key = f"hybridsel{function.__name__}-{uuid.uuid4().hex}"
    return client.submit(function, cloudpickle.dumps(payload), *inputs, key=key)


def _unpack(payload: bytes) -> Any:
    return pickle.loads(payload)


def _run_task(payload: bytes, setting: Setting) -> dict[str, Outcome]:
    """Compute a fold's trials on a worker, unless its code differs from the client's."""
    (repeat, fold, pipelines), expected, keep_folds = _unpack(payload)
    reader = ProvenanceReader()
    for pipeline, on_client in zip(pipelines.values(), expected, strict=True):
        # Which modules are loaded can differ, so only those on both machines are compared.
        on_worker = {
            name: value for name, value in reader.of(pipeline).items() if name in on_client
        }
        if differing := changes(on_client, on_worker):
            raise InputError(f"a worker differs from this machine: {', '.join(differing)}.")
    open_fold = _recent_fold if keep_folds else Setting.fold
    with exclusive_threads(1):
        return open_fold(setting, repeat, fold).outcomes(pipelines)


_recent_fold = lru_cache(maxsize=_KEPT_FOLDS)(Setting.fold)
