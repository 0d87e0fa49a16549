"""Finished cells on disk, one file each."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hybridsel._core.files import DamagedFileError, read_archive, write_archive
from hybridsel.pipeline.cell import Cell
from hybridsel.pipeline.storage.migrations import FOLDER_FORMAT, StoredKind, upgraded

# A cell's key is a hash of its question, and then the id of the code that answers it.
QUESTION_LENGTH, CODE_LENGTH = 16, 8
KEY_LENGTH = QUESTION_LENGTH + CODE_LENGTH
KEY_PATTERN = "[0-9a-f]" * KEY_LENGTH
# Stored by these names, whatever the class comes to hold. A change here is a change of format.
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


class CellStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keys(self) -> list[str]:
        """The oldest first."""
        paths = self.folder.glob(f"{KEY_PATTERN}.npz")
        return [path.stem for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns)]

    def read(self, keys: Iterable[str], version: int = FOLDER_FORMAT) -> dict[str, Cell]:
        """Those that are finished. A damaged one counts as unfinished."""
        cells = {}
        for key in keys:
            try:
                cells[key] = Cell(**read_fields("cell", self._path(key), version, _FIELDS))
            except (FileNotFoundError, DamagedFileError):
                continue
        return cells

    def write(self, key: str, cell: Cell) -> None:
        write_fields(self._path(key), cell, _FIELDS)

    def _path(self, key: str) -> Path:
        # The key is from run.json, which must not lead outside the folder.
        return self.folder / f"{Path(key).name}.npz"


def write_fields(path: Path, value: object, names: tuple[str, ...]) -> None:
    write_archive(path, {name: getattr(value, name) for name in names})


def read_fields(
    kind: StoredKind, path: Path, version: int, names: tuple[str, ...]
) -> dict[str, Any]:
    try:
        content = upgraded(kind, read_archive(path), version, path)
        return {name: content[name] for name in names}
    except KeyError:
        raise DamagedFileError(path) from None
