"""The results folder: who may write to it, and where each thing is stored."""

import json
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hybridsel._core.files import PARTIAL_SUFFIX, DamagedFileError, write_csv, write_whole
from hybridsel._core.outputs import begins_with, check_outputs, output_folder
from hybridsel.errors import InputError
from hybridsel.experiment.cell_store import (
    KEY_LENGTH,
    KEY_PATTERN,
    CellStore,
    read_fields,
    write_fields,
)
from hybridsel.experiment.results import NAMES, DatasetOverview, Results, cell_keys
from hybridsel.pipeline.cell import Cell
from hybridsel.pipeline.storage.migrations import upgraded, with_all_measures

_TABLES = ("folds.csv", "summary.csv", "failures.csv")
_PAGE = "report.html"
_OVERVIEW_FIELDS = ("target", "classes", "columns", "y", "groups", "view_rows", "view", "weights")
_log = logging.getLogger("hybridsel")


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = output_folder(path)
        self._cells = CellStore(self.path / "cells")

    @contextmanager
    def claim(
        self,
        record: dict[str, Any],
        overviews: dict[str, DatasetOverview],
        inputs: list[Any],
        *,
        overwrite: bool,
        reuse: bool,
    ) -> Iterator[None]:
        """Hold the folder for this experiment, unless it belongs to another, or to someone else."""
        from hybridsel.experiment import growth  # it imports Numba, which a report can spare

        self._check_files(inputs)
        self.path.mkdir(parents=True, exist_ok=True)
        with self._locked():
            if overwrite:
                self._remove(f"cells/{KEY_PATTERN}.npz", f"datasets/{KEY_PATTERN}.npz")
            elif (self.path / "run.json").exists() and (stored := self._cells.keys()):
                old = self.read_record()
                if reason := growth.conflict(old, record):
                    raise InputError(
                        f"{self.path} holds another experiment: {reason}. "
                        "Choose another --output, or replace it with --overwrite."
                    )
                if reuse:  # a damaged cell cannot stand in for a new one
                    stored = [key for key in stored if self._cells.read([key])]
                growth.adopt(old, record, stored, reuse)
            self._remove(*_TABLES, _PAGE)  # they derive from the cells, and show the run before
            for subfolder in ("", "cells/", "datasets/"):
                self._remove(f"{subfolder}.*{PARTIAL_SUFFIX}")  # left by an interrupted write
            write_whole(self.path / "run.json", json.dumps(record, indent=1) + "\n")
            for entry in record["datasets"]:
                path = self._overview_path(entry["hash"])
                write_fields(path, overviews[entry["name"]], _OVERVIEW_FIELDS)
            yield

    def _check_files(self, inputs: list[Any]) -> None:
        is_results = begins_with(self.path / "run.json", rb'\{\s*"format_version": \d+,\s*"config"')
        check_outputs([self.path / "run.json"], inputs, ours=is_results)
        for path in map(self.path.joinpath, _TABLES):
            ours = is_results and begins_with(path, ",".join(NAMES).encode())
            check_outputs([path], inputs, ours=ours)
        self.check_page(inputs)

    def check_page(self, inputs: list[Any]) -> None:
        path = self.path / _PAGE
        check_outputs([path], inputs, ours=begins_with(path, rb"(?s).*hybridsel report</title>"))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if not self._can_lock():
            _log.warning("%s cannot be locked, so start no second run there.", self.path)
            yield
            return
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _log.warning("Waiting for another run in %s.", self.path)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _can_lock(self) -> bool:
        """Some network mounts refuse every lock, which on a shared file looks like another run."""
        probe = self.path / f".{uuid.uuid4().hex}.lock"
        try:
            with FileLock(probe, blocking=False):
                return True
        except (OSError, NotImplementedError):
            return False
        finally:
            probe.unlink(missing_ok=True)

    def _remove(self, *patterns: str) -> None:
        for pattern in patterns:
            for path in self.path.glob(pattern):
                path.unlink()

    def read_record(self) -> dict[str, Any]:
        path = self.path / "run.json"
        if not path.is_file():
            inside = ", ".join(sorted(str(each.parent) for each in self.path.glob("*/run.json")))
            hint = f" These are: {inside}." if inside else ""
            raise InputError(f"{self.path} is not a results folder: it has no run.json.{hint}")
        with suppress(
            json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError, TypeError
        ):
            record = json.loads(path.read_bytes())
            record = upgraded("run", record, record["format_version"], self.path)
            if record.keys() >= {"config", "pipelines", "provenance"} and cell_keys(record):
                return record
        raise InputError(f"{path} is damaged, or is not hybridsel's.")

    def read_cells(self, record: dict[str, Any]) -> dict[str, Cell]:
        return self._cells.read(cell_keys(record), record["format_version"])

    def write_cell(self, key: str, cell: Cell) -> None:
        self._cells.write(key, cell)

    def _overview_path(self, digest: str) -> Path:
        return self.path / "datasets" / f"{Path(digest).name[:KEY_LENGTH]}.npz"

    def write_tables(self, results: Results) -> None:
        write_csv(self.path / "folds.csv", results.folds)
        write_csv(self.path / "summary.csv", results.summary)
        if len(results.failures):
            write_csv(self.path / "failures.csv", results.failures)

    def read_results(self) -> Results:
        """All that has finished, also of a run that was interrupted."""
        record = self.read_record()
        cells, overviews = self.read_cells(record), {}
        for entry in record["datasets"]:
            path, version = self._overview_path(entry["hash"]), record["format_version"]
            try:
                overview = DatasetOverview(
                    **read_fields("overview", path, version, _OVERVIEW_FIELDS)
                )
            except (FileNotFoundError, DamagedFileError):
                raise InputError(f"{self.path} is incomplete. Run its config again.") from None
            overviews[entry["name"]] = overview
            truth = overview.truth(entry["positive"])
            for key in cell_keys({"datasets": [entry]}) & cells.keys():
                cells[key] = with_all_measures(cells[key], truth)
        return Results(record, overviews, cells)
