"""The one rule for what a command may replace, and replacing several files as a whole."""

import re
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hybridsel._core.files import PARTIAL_SUFFIX
from hybridsel._core.paths import user_path
from hybridsel.errors import InputError


def check_outputs(
    outputs: Iterable[Path], inputs: Iterable[object], *, ours: bool, overwrite: bool = True
) -> None:
    """Refuse, before any work, outputs whose writing would lose something.

    An output is never an input, by whatever path or link. A file with content is replaced only if
    hybridsel wrote it, which the caller tells by `ours`, and only with `overwrite`.
    """
    sources = [user_path(each) for each in inputs if isinstance(each, str | Path)]
    outputs = list(outputs)
    if folder := next((path for path in outputs if path.is_dir()), None):
        raise InputError(f"{folder} is a folder; the output is a file.")
    present = [path for path in outputs if path.is_file() and path.stat().st_size > 0]
    for path in present:
        if any(source.is_file() and source.samefile(path) for source in sources):
            raise InputError(f"The output would replace the input {path} itself. Choose another.")
    if present and not ours:
        raise InputError(
            f"{present[0]} exists, and hybridsel did not write it as this kind of output. "
            "Choose another output, or delete the file."
        )
    if present and not overwrite:
        raise InputError(f"{present[0]} exists. Choose another --output, or pass --overwrite.")


def begins_with(path: Path, pattern: bytes) -> bool:
    """Whether the file is there and its start matches: how a kind of output is recognised."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(1 << 16)))


def output_folder(path: str | Path) -> Path:
    folder = user_path(path)
    if folder.is_file():
        raise InputError(f"{folder} is a file; the output is a folder.")
    return folder


@contextmanager
def replacing_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a temporary folder. If the block succeeds, its files take the place of all `names`.

    Ctrl-C waits for the few renames, so the folder never holds old files beside new ones.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(f".new-*{PARTIAL_SUFFIX}"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with TemporaryDirectory(PARTIAL_SUFFIX, ".new-", folder) as staging:
        yield Path(staging)
        with _uninterrupted():
            for name in names:
                if (new := Path(staging, name)).exists():
                    new.replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    caught: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if caught:
        signal.raise_signal(signal.SIGINT)
