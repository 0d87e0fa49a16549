"""One budget of cores, shared by the trials of a grid and by the blocks inside one fit.

A `parallel_map` takes the cores that are idle at that moment, so maps nest without running more
threads than cores. Callers divide their work by the data's shape alone, never by the number of
threads, so results do not depend on that number.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from hybridsel.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Cores:
    """A budget of `count` cores. `spare` counts the idle ones; the calling thread holds one."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.spare = threading.Semaphore(count - 1)


_ALL_CORES = _Cores(int(os.environ.get("NUMBA_NUM_THREADS") or joblib.cpu_count()))
_cores = contextvars.ContextVar("cores", default=_ALL_CORES)
_stop_signals = contextvars.ContextVar[tuple[threading.Event, ...]]("stop_signals", default=())
_openmp = contextvars.ContextVar[ThreadpoolController | None]("openmp", default=None)


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use at most `count` cores inside the block, or keep the present budget if it is None.

    Outside any such block, the budget is NUMBA_NUM_THREADS, or else all cores.
    """
    if count is not None and count < 1:
        raise InputError(f"The number of jobs should be at least 1, got {count}.")
    token = _cores.set(_cores.get() if count is None else _Cores(count))
    try:
        yield
    finally:
        _cores.reset(token)


@contextmanager
def exclusive_threads(count: int | None) -> Iterator[None]:
    """Use at most `count` cores inside the block, and hold BLAS and OpenMP to one thread each.

    Their threads would otherwise compete with ours for the cores.
    """
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the limit reaches it)

    libraries = ThreadpoolController()
    token = _openmp.set(libraries.select(user_api="openmp"))
    try:
        with threads(count), libraries.limit(limits=1):
            yield
    finally:
        _openmp.reset(token)


def core_count() -> int:
    """Return the number of cores in the present budget."""
    return _cores.get().count


@contextmanager
def stopped_by(stop: threading.Event) -> Iterator[None]:
    """Make every `checkpoint` inside the block raise CancelledError once `stop` is set."""
    token = _stop_signals.set((*_stop_signals.get(), stop))
    try:
        yield
    finally:
        _stop_signals.reset(token)


def checkpoint() -> None:
    """Raise CancelledError if the work was stopped. Long loops call this between kernel calls."""
    if any(signal.is_set() for signal in _stop_signals.get()):
        raise CancelledError


@contextmanager
def waiting() -> Iterator[None]:
    """Lend this thread's core to other work while the thread is blocked."""
    spare = _cores.get().spare
    spare.release()
    try:
        yield
    except BaseException:
        # Ctrl-C must not wait for a core, so another thread takes it back once one is free.
        threading.Thread(target=spare.acquire, daemon=True).start()
        raise
    spare.acquire()


def blocks(length: int, size: int) -> list[tuple[int, int]]:
    """Cut range(length) into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function(item)` for each item in order, using this thread and any idle cores.

    An error stops the other threads, and is raised here. A thread costs about 0.1 ms to start.
    """
    tasks = list(items)
    if len(tasks) == 1:
        checkpoint()
        return [function(tasks[0])]
    return _Map(function, tasks).run()


class _Map:
    """One call of `parallel_map`. The caller and its helper threads share one queue of tasks."""

    def __init__(self, function: Callable[[Any], Any], tasks: list[Any]) -> None:
        self._function, self._tasks = function, tasks
        self._results: list[Any] = [None] * len(tasks)
        self._pending = iter(range(len(tasks)))
        self._cores, self._stop = _cores.get(), threading.Event()
        self._helpers: list[threading.Thread] = []
        self._errors: list[BaseException] = []

    def run(self) -> list[Any]:
        """Run tasks, wait for the helpers, and return the results or raise the first error."""
        try:
            with stopped_by(self._stop):
                self._work()
            if self._helpers:
                with waiting():
                    for helper in self._helpers:
                        helper.join()
        except BaseException as error:
            self._stop.set()
            # If a helper's failure cancelled this thread, that failure is the one to raise.
            if not (self._errors and isinstance(error, CancelledError)):
                raise
        if self._errors:
            raise self._errors[0]
        return self._results

    def _work(self) -> None:
        """Run tasks until none is left, and start a helper before each if a core is idle."""
        for index in self._pending:
            checkpoint()
            # No more tasks are open than there are cores, even while some wait: they hold memory.
            wants_helper = (
                index + 1 < len(self._tasks) and len(self._helpers) + 1 < self._cores.count
            )
            if wants_helper and self._cores.spare.acquire(blocking=False):
                context = contextvars.copy_context()
                helper = threading.Thread(target=context.run, args=(self._run_helper,), daemon=True)
                self._helpers.append(helper)
                helper.start()
            self._results[index] = self._function(self._tasks[index])

    def _run_helper(self) -> None:
        """Work in a helper thread, record any error for the caller, and give the core back."""
        openmp = _openmp.get()  # its limit holds for one thread alone
        try:
            with openmp.limit(limits=1) if openmp else nullcontext():
                self._work()
        except BaseException as error:
            self._errors.append(error)
            self._stop.set()
        finally:
            self._cores.spare.release()
