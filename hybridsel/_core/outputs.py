"""The one rule for what a command may replace."""

from collections.abc import Iterable
from pathlib import Path

from hybridsel.errors import InputError


def check_outputs(
    outputs: Iterable[Path], inputs: Iterable[object], *, ours: bool, overwrite: bool = True
) -> None:
    """Refuse, before any work, outputs whose writing would lose something.

    An output is never an input, by whatever path or link. A file with content is replaced only if
    hybridsel wrote it, which the caller tells by `ours`, and only with `overwrite`.
    """
    sources = [Path(each).expanduser() for each in inputs if isinstance(each, str | Path)]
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


def output_folder(path: str | Path) -> Path:
    folder = Path(path).expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file; the output is a folder.")
    return folder
