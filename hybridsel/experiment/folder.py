"""The results folder: which experiment it holds, and where each thing is stored."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hybridsel._core.files.output_folder import OutputFolder
from hybridsel._core.files.writing import (
    PARTIAL_SUFFIX,
    DamagedFileError,
    write_atomically,
    write_csv,
)
from hybridsel.errors import InputError
from hybridsel.experiment.cell_store import (
    KEY_LENGTH,
    KEY_PATTERN,
    CellStore,
    read_fields,
    write_fields,
)
from hybridsel.experiment.results import DatasetOverview, Results, cell_keys
from hybridsel.pipeline.cell import Cell
from hybridsel.pipeline.storage.migrations import upgraded, with_all_measures

PAGE_NAME = "report.html"
_DERIVED_FILES = ("folds.csv", "summary.csv", "failures.csv", PAGE_NAME)
_OVERVIEW_FIELDS = ("target", "classes", "columns", "y", "groups", "view_rows", "view", "weights")
_OPTIONAL_OVERVIEW_FIELDS = ("source_rows",)


class Folder:
    """A results folder: run.json, the finished cells, the data sets' overviews and the tables."""

    def __init__(self, path: str | Path) -> None:
        self._output = OutputFolder(path)
        self.path = self._output.path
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
        """Lock the folder for the run in `record`, and write its run.json and overviews.

        A folder that holds another experiment is refused unless `overwrite` is set, which deletes
        its cells. Files that hybridsel did not write, and the `inputs`, are never replaced. With
        `reuse`, `record` is changed to list stored cells that other code computed.
        """
        from hybridsel.experiment import growth  # it imports Numba, which a report can spare

        self._output = OutputFolder(self.path, inputs)
        with self._output.locked(["run.json", *_DERIVED_FILES]):
            resumes = not overwrite and (self.path / "run.json").exists()
            if resumes and (stored := self._cells.keys()):
                old = self.read_record()
                if reason := growth.conflict(old, record):
                    raise InputError(
                        f"{self.path} holds another experiment: {reason}. "
                        "Choose another --output, or replace it with --overwrite."
                    )
                if reuse:  # a damaged cell cannot stand in for a new one
                    stored = [key for key in stored if self._cells.read([key])]
                growth.adopt(old, record, stored, reuse)
            with self._output.staging(outdated=_DERIVED_FILES) as new:
                write_atomically(new / "run.json", json.dumps(record, indent=1) + "\n")
            for subfolder in ("cells", "datasets"):  # caches, whose files are named by hashes
                self._remove(f"{subfolder}/.*{PARTIAL_SUFFIX}")  # left by an interrupted write
                if overwrite:
                    self._remove(f"{subfolder}/{KEY_PATTERN}.npz")
            for entry in record["datasets"]:
                path = self._overview_path(entry["hash"])
                write_fields(
                    path, overviews[entry["name"]], _OVERVIEW_FIELDS + _OPTIONAL_OVERVIEW_FIELDS
                )
            yield

    def _remove(self, pattern: str) -> None:
        for path in self.path.glob(pattern):
            path.unlink()

    def read_record(self) -> dict[str, Any]:
        """Return the content of run.json in the current format, or refuse a folder without one."""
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
        """Return the finished cells among those that the record lists, by key."""
        return self._cells.read(cell_keys(record), record["format_version"])

    def write_cell(self, key: str, cell: Cell) -> None:
        self._cells.write(key, cell)

    def _overview_path(self, digest: str) -> Path:
        return self.path / "datasets" / f"{Path(digest).name[:KEY_LENGTH]}.npz"

    def write_tables(self, results: Results) -> None:
        """Write folds.csv and summary.csv, and failures.csv if any cell failed."""
        with self._output.staging() as new:
            write_csv(new / "folds.csv", results.folds)
            write_csv(new / "summary.csv", results.summary)
            if len(results.failures):
                write_csv(new / "failures.csv", results.failures)

    def read_results(self) -> Results:
        """Return the results of all finished cells, even if the run was interrupted."""
        record = self.read_record()
        cells, overviews = self.read_cells(record), {}
        for entry in record["datasets"]:
            path, version = self._overview_path(entry["hash"]), record["format_version"]
            try:
                overview = DatasetOverview(
                    **read_fields(
                        "overview", path, version, _OVERVIEW_FIELDS, _OPTIONAL_OVERVIEW_FIELDS
                    )
                )
            except (FileNotFoundError, DamagedFileError):
                raise InputError(f"{self.path} is incomplete. Run its config again.") from None
            overviews[entry["name"]] = overview
            truth = overview.truth(entry["positive"])
            for key in cell_keys({"datasets": [entry]}) & cells.keys():
                cells[key] = with_all_measures(cells[key], truth)
        return Results(record, overviews, cells)
