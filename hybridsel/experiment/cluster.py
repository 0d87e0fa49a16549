"""Computing cells on a Dask cluster, with the same `run_fold` as a local run."""

import pickle
import uuid
import warnings
from typing import Any

from hybridsel._core.threads import only_threads
from hybridsel.errors import InputError
from hybridsel.experiment.backends import Failure, Finished, Outcome, Setting, Work, run_fold
from hybridsel.experiment.versions import versions

_CONNECT_SECONDS = 10


def compute_on_cluster(address: str, work: Work, finished: Finished) -> None:
    """Workers only compute. This process stores their cells, so they need no shared disk."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask: install hybridsel's `cluster` extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if len(work) < sum(client.nthreads().values()):
            work = _cell_by_cell(work)
        sent: dict[Setting, Any] = {}
        tasks = {}
        for setting, task in work:
            if setting not in sent:
                # As a task, not scattered: the scheduler can then restore it if its worker dies.
                sent[setting] = _submit(client, _unpack, setting)
            future = _submit(client, _run_task, (task, versions()), sent[setting])
            tasks[future] = task
        for future in as_completed(tasks, loop=client.loop):
            task = tasks.pop(future)
            try:
                outcomes = future.result()
            except Exception as error:  # such as a task that has killed several workers
                outcomes = dict.fromkeys(task.pipelines, Failure(f"on the cluster: {error}"))
            for key, outcome in outcomes.items():
                finished(key, outcome)


def _cell_by_cell(work: Work) -> Work:
    """With fewer folds than workers, repeating a shared stage costs less than idle workers do."""
    return [
        (setting, task._replace(pipelines={key: pipeline}))
        for setting, task in work
        for key, pipeline in task.pipelines.items()
    ]


def _submit(client: Any, function: Any, payload: Any, *inputs: Any) -> Any:
    # As bytes, or Dask would hash the payload, and take its dataclasses apart to look for tasks.
    key = f"hybridsel{function.__name__}-{uuid.uuid4().hex}"
    return client.submit(function, pickle.dumps(payload), *inputs, key=key)


def _unpack(payload: bytes) -> Any:
    return pickle.loads(payload)


def _run_task(payload: bytes, setting: Setting) -> dict[str, Outcome]:
    task, expected = _unpack(payload)
    if differing := [name for name in expected if expected[name] != versions()[name]]:
        raise InputError(f"a worker has other versions than this machine: {', '.join(differing)}.")
    outcomes: dict[str, Outcome] = {}
    with only_threads(1):
        run_fold(setting, task, outcomes.__setitem__)
    return outcomes
