"""One budget of cores, shared by the cells of a grid and by the blocks inside one fit.

A `parallel_map` takes the cores that are idle at that moment, so maps nest without running more
threads than cores. Callers cut their work by the data's shape alone, never by the number of
threads: that is why results do not depend on it.
"""

import contextvars
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

_spare_cores = contextvars.ContextVar(
    "spare_cores",
    default=threading.Semaphore(numba.config.NUMBA_NUM_THREADS - 1),  # noqa: B039
)
_stop_signals = contextvars.ContextVar[tuple[threading.Event, ...]]("stop_signals", default=())


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use at most `count` cores inside the block. The default is NUMBA_NUM_THREADS: all of them."""
    spare = _spare_cores.get() if count is None else threading.Semaphore(count - 1)
    token = _spare_cores.set(spare)
    try:
        yield
    finally:
        _spare_cores.reset(token)


def checkpoint() -> None:
    """End this thread's work if it was interrupted. Long loops call it between kernel calls."""
    if any(signal.is_set() for signal in _stop_signals.get()):
        raise CancelledError


@contextmanager
def waiting() -> Iterator[None]:
    """Lend this thread's core to other work while the thread is blocked."""
    spare = _spare_cores.get()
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
    results: list[Any] = [None] * len(tasks)
    pending = iter(range(len(tasks)))
    spare, stop = _spare_cores.get(), threading.Event()
    helpers: list[threading.Thread] = []
    errors: list[BaseException] = []

    def work() -> None:
        for index in pending:
            checkpoint()
            if index + 1 < len(tasks) and spare.acquire(blocking=False):
                context = contextvars.copy_context()
                helper = threading.Thread(target=context.run, args=(assist,), daemon=True)
                helper.start()
                helpers.append(helper)
            results[index] = function(tasks[index])

    def assist() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            spare.release()

    token = _stop_signals.set((*_stop_signals.get(), stop))
    try:
        work()
        if helpers:
            with waiting():
                for helper in helpers:
                    helper.join()
    except BaseException as error:
        stop.set()
        if not (errors and isinstance(error, CancelledError)):
            raise
    finally:
        _stop_signals.reset(token)
    if errors:
        raise errors[0]
    return results
