"""An output folder, with its lock and its manifest of the files that hybridsel wrote there."""

import json
import logging
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from hybridsel._core.files.folder_lock import LOCK_NAME, folder_lock
from hybridsel._core.files.overwrite_rule import check_outputs
from hybridsel._core.files.paths import user_path
from hybridsel._core.files.unlisted_files import recognise_files
from hybridsel._core.files.writing import PARTIAL_SUFFIX, file_hash, move_together
from hybridsel.errors import InputError

MANIFEST_NAME = ".hybridsel-files.json"
BACKUP_NAME = ".hybridsel-backup"
_STAGING_PREFIX = ".hybridsel-new-"
_log = logging.getLogger("hybridsel")


class _Manifest(BaseModel):
    """The record of the files that hybridsel wrote in a folder, with their hashes."""

    # By relative path. A file has two hashes while it is being replaced, in case of a crash.
    sha256: dict[str, list[str]] = {}
    # Files from before the folder had a manifest. Nothing shows whether they were edited.
    unverified: list[str] = []


class OutputFolder:
    """A folder in which only files that hybridsel wrote, and nobody edited, are replaced.

    Files are named by their relative POSIX paths. `inputs` are the command's sources, which are
    never replaced. Without `overwrite`, no file is replaced at all.
    """

    def __init__(
        self, path: str | Path, inputs: Iterable[object] = (), *, overwrite: bool = True
    ) -> None:
        """Store the settings without creating the folder. Raise InputError if `path` is a file."""
        self.path = user_path(path)
        if self.path.is_file():
            raise InputError(f"{self.path} is a file, but the output must be a folder.")
        self._inputs, self._overwrite = list(inputs), overwrite

    def check(self, names: Iterable[str]) -> None:
        """Raise InputError if writing these files would replace one that must be kept."""
        manifest = self._read_manifest()
        for name in names:
            ours = self._is_ours(name, manifest)
            check_outputs([self.path / name], self._inputs, ours=ours, overwrite=self._overwrite)

    @contextmanager
    def locked(self, names: Collection[str] = ()) -> Iterator[None]:
        """Create and lock the folder, and check that the named files may be written."""
        if not (self.path / LOCK_NAME).exists():
            self.check(names)  # so that a refusal leaves no lock file behind
        self.path.mkdir(parents=True, exist_ok=True)
        with folder_lock(self.path):
            self.check(names)
            for abandoned in self.path.glob(f"{_STAGING_PREFIX}*{PARTIAL_SUFFIX}"):
                shutil.rmtree(abandoned, ignore_errors=True)
            yield

    @contextmanager
    def staging(self, outdated: Iterable[str] = ()) -> Iterator[Path]:
        """Yield an empty folder, whose files all move into this one if the block succeeds.

        The `outdated` files are deleted in the same step, if hybridsel wrote them and nobody edited
        them. The caller must hold the lock.
        """
        scratch = self.path / f"{_STAGING_PREFIX}{uuid4().hex[:8]}{PARTIAL_SUFFIX}"
        # On Windows a TemporaryDirectory is private, and its files stay so when they are moved.
        (scratch / "new").mkdir(parents=True)
        try:
            yield scratch / "new"
            self._commit(scratch, outdated)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _commit(self, scratch: Path, outdated: Iterable[str]) -> None:
        """Move the staged files into place, remove the outdated ones, and update the manifest.

        A replaced file from before the folder had a manifest is moved to a backup folder, since it
        may have been edited.
        """
        staged, before = scratch / "new", self._read_manifest()
        paths = sorted(path for path in staged.rglob("*") if path.is_file())
        new = {path.relative_to(staged).as_posix(): [file_hash(path)] for path in paths}
        names = {*new, *(name for name in outdated if self._is_ours(name, before))}
        self.check(sorted(names))
        old = sorted(name for name in names if (self.path / name).is_file())
        backed_up = [name for name in old if name in before.unverified]
        backup = self.path / BACKUP_NAME / uuid4().hex[:8]
        moves = [
            (self.path / name, (backup if name in backed_up else scratch / "old") / name)
            for name in old
        ]
        moves += [(staged / name, self.path / name) for name in new]

        # Both hashes of each file are listed during the moves, so a crash leaves all recognised.
        both_hashes = before.sha256 | {
            name: before.sha256.get(name, []) + new[name] for name in new
        }
        self._write_manifest(_Manifest(sha256=both_hashes, unverified=before.unverified), scratch)
        move_together(moves)
        untouched = {name: hashes for name, hashes in before.sha256.items() if name not in names}
        unverified = [name for name in before.unverified if name not in names]
        self._write_manifest(_Manifest(sha256=untouched | new, unverified=unverified), scratch)
        if backed_up:
            _log.info(
                "The replaced files, which an older version of hybridsel wrote, are kept in %s.",
                backup,
            )

    def _is_ours(self, name: str, manifest: _Manifest) -> bool:
        """Return whether a file exists exactly as hybridsel wrote it."""
        path, hashes = self.path / name, manifest.sha256.get(name)
        return hashes is not None and path.is_file() and file_hash(path) in hashes

    def _read_manifest(self) -> _Manifest:
        """Read the manifest. If it is absent or damaged, recognise our files by their content."""
        try:
            return _Manifest.model_validate_json((self.path / MANIFEST_NAME).read_bytes())
        except (FileNotFoundError, ValidationError):
            names = recognise_files(self.path)
            hashes = {name: [file_hash(self.path / name)] for name in names}
            return _Manifest(sha256=hashes, unverified=names)

    def _write_manifest(self, manifest: _Manifest, scratch: Path) -> None:
        """Replace the manifest atomically, by way of the `scratch` folder."""
        text = json.dumps(manifest.model_dump(), indent=1, sort_keys=True) + "\n"
        (scratch / MANIFEST_NAME).write_bytes(text.encode())
        (scratch / MANIFEST_NAME).replace(self.path / MANIFEST_NAME)
