"""Timing a stage without the time that its thread spends compiling or loading kernels."""

import threading
import time
from collections.abc import Callable
from typing import Any

from numba.core import event


class _CompilerTime(threading.local):
    depth = 0
    seconds = 0.0


_compiler = _CompilerTime()


class _Listener(event.Listener):
    def on_start(self, _: Any) -> None:
        _compiler.depth += 1
        if _compiler.depth == 1:
            _compiler.seconds -= time.perf_counter()

    def on_end(self, _: Any) -> None:
        _compiler.depth -= 1
        if _compiler.depth == 0:
            _compiler.seconds += time.perf_counter()


event.register("numba:compiler_lock", _Listener())


def stopwatch() -> Callable[[], float]:
    """Start timing. Call the result, on the same thread, for the seconds since."""
    start = time.perf_counter() - _compiler.seconds
    return lambda: time.perf_counter() - _compiler.seconds - start
