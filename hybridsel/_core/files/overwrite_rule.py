"""The rule for which files a command may replace."""

from collections.abc import Iterable
from pathlib import Path

from hybridsel._core.files.paths import user_path
from hybridsel.errors import InputError


def check_outputs(
    outputs: Iterable[Path], inputs: Iterable[object], *, ours: bool, overwrite: bool = True
) -> None:
    """Raise InputError if writing the outputs would replace a file that must be kept.

    An input is never replaced, by whatever path or link it is reached. Any other file with content
    is replaced only with `overwrite`, and only if `ours` says that hybridsel wrote it and nobody
    edited it.
    """
    sources = [user_path(each) for each in inputs if isinstance(each, str | Path)]
    outputs = list(outputs)
    if folder := next((path for path in outputs if path.is_dir()), None):
        raise InputError(f"{folder} is a folder, but the output must be a file.")
    present = [path for path in outputs if path.is_file() and path.stat().st_size > 0]
    for path in present:
        if any(source.is_file() and source.samefile(path) for source in sources):
            raise InputError(
                f"The output would replace the input {path} itself. Choose another output."
            )
    if present and not ours:
        raise InputError(
            f"{present[0]} exists, and hybridsel did not write it, or it was edited since. "
            "Choose another output, or move or delete the file."
        )
    if present and not overwrite:
        raise InputError(f"{present[0]} exists. Choose another --output, or pass --overwrite.")
