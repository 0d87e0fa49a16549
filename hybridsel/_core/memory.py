"""Giving freed memory back to the system."""

import ctypes
import sys

LARGE_CELLS = 1 << 23  # from this many cells on, a table's copies are worth some time to avoid


def release_freed_memory() -> None:
    """Return the free parts of glibc's heaps. Each thread has its own, which no other reuses."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
