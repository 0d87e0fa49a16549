"""One budget of cores, shared by the cells of a grid and by the blocks inside one fit.

A `parallel_map` takes the cores that are idle at that moment, so maps nest without running more
threads than cores. Callers cut their work by the data's shape alone, never by the number of
threads: that is why results do not depend on it.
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
    def __init__(self, count: int) -> None:
        self.count, self.spare = count, threading.Semaphore(count - 1)


_ALL_CORES = _Cores(int(os.environ.get("NUMBA_NUM_THREADS") or joblib.cpu_count()))
_cores = contextvars.ContextVar("cores", default=_ALL_CORES)
_stop_signals = contextvars.ContextVar[tuple[threading.Event, ...]]("stop_signals", default=())
_openmp = contextvars.ContextVar[ThreadpoolController | None]("openmp", default=None)


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use at most `count` cores inside the block. The default is NUMBA_NUM_THREADS: all of them."""
    if count is not None and count < 1:
        raise InputError(f"The number of jobs should be at least 1, got {count}.")
    token = _cores.set(_cores.get() if count is None else _Cores(count))
    try:
        yield
    finally:
        _cores.reset(token)


@contextmanager
def only_threads(count: int | None) -> Iterator[None]:
    """As `threads`, and BLAS and OpenMP get no threads beneath ours, to fight for the cores."""
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the limit reaches it)

    libraries = ThreadpoolController()
    token = _openmp.set(libraries.select(user_api="openmp"))
    try:
        with threads(count), libraries.limit(limits=1):
            yield
    finally:
        _openmp.reset(token)


def core_count() -> int:
    return _cores.get().count


@contextmanager
def stopped_by(stop: threading.Event) -> Iterator[None]:
    """Once `stop` is set, the block's work ends at its next `checkpoint`."""
    token = _stop_signals.set((*_stop_signals.get(), stop))
    try:
        yield
    finally:
        _stop_signals.reset(token)


def checkpoint() -> None:
    """End this thread's work if it was interrupted. Long loops call it between kernel calls."""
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
        # Ctrl-C must not wait for a core: the debt is paid as soon as one is free.
        threading.Thread(target=spare.acquire, daemon=True).start()
        raise
    spare.acquire()


def blocks(length: int, size: int) -> list[tuple[int, int]]:
    """Cut range(length) into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order, on this thread and on any idle cores. A helper costs about 0.1 ms to start."""
    tasks = list(items)
    if len(tasks) == 1:
        checkpoint()
        return [function(tasks[0])]
    return _Map(function, tasks).run()


class _Map:
    def __init__(self, function: Callable[[Any], Any], tasks: list[Any]) -> None:
        self._function, self._tasks = function, tasks
        self._results: list[Any] = [None] * len(tasks)
        self._pending = iter(range(len(tasks)))
        self._cores, self._stop = _cores.get(), threading.Event()
        self._helpers: list[threading.Thread] = []
        self._errors: list[BaseException] = []

    def run(self) -> list[Any]:
        try:
            with stopped_by(self._stop):
                self._work()
            if self._helpers:
                with waiting():
                    for helper in self._helpers:
                        helper.join()
        except BaseException as error:
            self._stop.set()
            if not (self._errors and isinstance(error, CancelledError)):
                raise
        if self._errors:
            raise self._errors[0]
        return self._results

    def _work(self) -> None:
        for index in self._pending:
            checkpoint()
            # No more tasks are open than there are cores, even while some wait: they hold memory.
            wanted = index + 1 < len(self._tasks) and len(self._helpers) + 1 < self._cores.count
            if wanted and self._cores.spare.acquire(blocking=False):
                context = contextvars.copy_context()
                helper = threading.Thread(target=context.run, args=(self._assist,), daemon=True)
                self._helpers.append(helper)
                helper.start()
            self._results[index] = self._function(self._tasks[index])

    def _assist(self) -> None:
        openmp = _openmp.get()  # its limit holds for one thread alone
        try:
            with openmp.limit(limits=1) if openmp else nullcontext():
                self._work()
        except BaseException as error:
            self._errors.append(error)
            self._stop.set()
        finally:
            self._cores.spare.release()
