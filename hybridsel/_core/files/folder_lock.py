"""The lock that lets one command at a time write to a folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

LOCK_NAME = ".hybridsel.lock"
_log = logging.getLogger("hybridsel")


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, after waiting for any other thread or process that has it."""
    if not _can_lock(folder):
        _log.warning(
            "%s cannot be locked. Do not start another command that writes there until this one "
            "ends.",
            folder,
        )
        yield
        return
    # A singleton is reentrant, so a call from a progress callback does not wait for its caller.
    lock = FileLock(folder.resolve() / LOCK_NAME, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _log.warning("Waiting for another command that writes to %s.", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _can_lock(folder: Path) -> bool:
    """Return whether the folder's file system supports locks, by locking a new file.

    Some network mounts refuse every lock, which would look like another command that holds it.
    """
    probe = folder / f".{uuid4().hex}.lock"
    try:
        with FileLock(probe, blocking=False):
            return True
    except (OSError, NotImplementedError):
        return False
    finally:
        probe.unlink(missing_ok=True)
