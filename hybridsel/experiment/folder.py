"""The results folder: who may write to it, and where each thing is stored."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hybridsel._core.files import (
    PARTIAL_SUFFIX,
    DamagedFileError,
    read_archive,
    write_archive,
    write_csv,
    write_whole,
)
from hybridsel.errors import InputError
from hybridsel.experiment.cells import Cell
from hybridsel.experiment.overview import DatasetOverview
from hybridsel.experiment.plan import FORMAT_VERSION
from hybridsel.experiment.results import Results, cell_keys

_DERIVED = ("folds.csv", "summary.csv", "failures.csv", "report.html")
_STORED = ("cells/" + "[0-9a-f]" * 24 + ".npz", "datasets/" + "[0-9a-f]" * 24 + ".npz")


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    @contextmanager
    def claim(
        self, record: dict[str, Any], overviews: dict[str, DatasetOverview], overwrite: bool
    ) -> Iterator[None]:
        """Hold the folder for this experiment, unless it belongs to another."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; the results need a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        with self._locked():
            if overwrite:
                self._remove("run.json", *_DERIVED, *_STORED)
            elif change := self._conflict(record):
                raise InputError(
                    f"{self.path} holds another experiment: {change}. "
                    "Choose another --output, or replace it with --overwrite."
                )
            self._remove("report.html")  # it would show the run before
            self._remove(*(f"{part}.*{PARTIAL_SUFFIX}" for part in ("", "cells/", "datasets/")))
            write_whole(self.path / "run.json", json.dumps(record, indent=1) + "\n")
            for entry in record["datasets"]:
                write_archive(self._overview_path(entry["hash"]), vars(overviews[entry["name"]]))
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logging.getLogger("hybridsel").warning("Waiting for another run in %s.", self.path)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _remove(self, *patterns: str) -> None:
        for pattern in patterns:
            for path in self.path.glob(pattern):
                path.unlink()

    def _conflict(self, new: dict[str, Any]) -> str | None:
        """Why the new experiment is not the stored one, with or without added methods."""
        if not (self.path / "run.json").exists():
            found = [name for name in _DERIVED if (self.path / name).exists()]
            return f"it has a {found[0]} of unknown origin" if found else None
        old = self.read_record()
        finished = {path.stem for path in self.path.glob(_STORED[0])}
        if not finished and self.path.joinpath("failures.csv").exists():
            return None
        data = [{each["name"]: each["hash"] for each in run["datasets"]} for run in (old, new)]
        if data[0] != data[1]:
            return "the data differ"
        for key in ("evaluation", "seed", "encoding", "controls"):
            if old["config"][key] != new["config"][key]:
                return f"the setting {key!r} differs"
        for name, version in old["versions"].items():
            if version != new["versions"].get(name):
                return f"it was made with another version of {name.replace('code', 'hybridsel')}"
        if (cell_keys(old, "own") & finished) - cell_keys(new, "own"):
            return "one of its methods is changed or missing here"
        return None

    def read_record(self) -> dict[str, Any]:
        path = self.path / "run.json"
        if not path.is_file():
            inside = ", ".join(sorted(str(each.parent) for each in self.path.glob("*/run.json")))
            hint = f" These are: {inside}." if inside else ""
            raise InputError(f"{self.path} is not a results folder: it has no run.json.{hint}")
        try:
            record = json.loads(path.read_bytes())
            if record["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.path} is in a newer format. Upgrade hybridsel to open it.")
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged, or is not hybridsel's.") from None
        return record

    def read_cells(self, record: dict[str, Any]) -> dict[str, Cell]:
        """The experiment's finished cells. A damaged one counts as unfinished."""
        cells = {}
        for key in cell_keys(record):
            try:
                cells[key] = Cell(**read_archive(self.path / "cells" / f"{key}.npz"))
            except (FileNotFoundError, DamagedFileError):
                continue
        return cells

    def write_cell(self, key: str, cell: Cell) -> None:
        write_archive(self.path / "cells" / f"{key}.npz", vars(cell))

    def _overview_path(self, digest: str) -> Path:
        return self.path / "datasets" / f"{Path(digest).name[:24]}.npz"

    def write_tables(self, results: Results) -> None:
        write_csv(self.path / "folds.csv", results.folds)
        write_csv(self.path / "summary.csv", results.summary)
        if len(results.failures):
            write_csv(self.path / "failures.csv", results.failures)
        else:
            self._remove("failures.csv")

    def read_results(self) -> Results:
        """All that has finished, also of a run that was interrupted."""
        record = self.read_record()
        try:
            overviews = {
                entry["name"]: DatasetOverview(**read_archive(self._overview_path(entry["hash"])))
                for entry in record["datasets"]
            }
        except (FileNotFoundError, DamagedFileError):
            raise InputError(f"{self.path} is incomplete. Run its config again.") from None
        return Results(record, overviews, self.read_cells(record))
