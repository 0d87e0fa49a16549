"""Finished trials on disk, one file each."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hybridsel._core.files.writing import DamagedFileError, read_archive, write_archive
from hybridsel.pipeline.storage.migrations import FOLDER_FORMAT, StoredKind, upgraded
from hybridsel.pipeline.trial import Trial

# A trial's key has two parts, whose lengths are in hexadecimal digits.
QUESTION_LENGTH = 16  # the hash of its question: the data, the split and the pipeline
CODE_LENGTH = 8  # the id of the code and libraries that compute the answer
KEY_LENGTH = QUESTION_LENGTH + CODE_LENGTH
KEY_PATTERN = "[0-9a-f]" * KEY_LENGTH
# The fields of `Trial` that are stored. A change here is a change of format.
_FIELDS = (
    "measures",
    "kept_bits",
    "test_bits",
    "predictions",
    "scores",
    "columns",
    "curves",
    "notes",
)


class TrialStore:
    """A folder of finished trials, each in a file that is named after its key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keys(self) -> list[str]:
        """Return the keys of all stored trials, the oldest first."""
        paths = self.folder.glob(f"{KEY_PATTERN}.npz")
        return [path.stem for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns)]

    def read(self, keys: Iterable[str], version: int = FOLDER_FORMAT) -> dict[str, Trial]:
        """Return the stored trials among these keys, and skip any that is missing or damaged.

        `version` is the format in which they were written.
        """
        trials = {}
        for key in keys:
            try:
                trials[key] = Trial(**read_fields("trial", self._path(key), version, _FIELDS))
            except (FileNotFoundError, DamagedFileError):
                continue
        return trials

    def write(self, key: str, trial: Trial) -> None:
        write_fields(self._path(key), trial, _FIELDS)

    def _path(self, key: str) -> Path:
        # The key is from run.json, which must not lead outside the folder.
        return self.folder / f"{Path(key).name}.npz"


def write_fields(path: Path, value: object, names: tuple[str, ...]) -> None:
    """Write the named attributes of an object to an archive."""
    write_archive(path, {name: getattr(value, name) for name in names})


def read_fields(
    kind: StoredKind,
    path: Path,
    version: int,
    names: tuple[str, ...],
    optional: tuple[str, ...] = (),
) -> dict[str, Any]:
    """Read the named fields from an archive, after upgrading it from format `version`."""
    try:
        content = upgraded(kind, read_archive(path), version, path)
        return {name: content[name] for name in names} | {
            name: content.get(name) for name in optional
        }
    except KeyError:
        raise DamagedFileError(path) from None
