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
from hybridsel._core.outputs import check_outputs, output_folder
from hybridsel.errors import InputError
from hybridsel.experiment.results import DatasetOverview, Results, cell_keys
from hybridsel.pipeline.cell import Cell
from hybridsel.pipeline.migrations import StoredKind, upgraded

_DERIVED = ("folds.csv", "summary.csv", "failures.csv", "report.html")
_STORED = ("cells/" + "[0-9a-f]" * 24 + ".npz", "datasets/" + "[0-9a-f]" * 24 + ".npz")
# Stored by these names, whatever the classes come to hold. A change here is a change of format.
_CELL_FIELDS = ("measures", "kept_bits", "test_bits", "predictions", "columns", "curves", "notes")
_OVERVIEW_FIELDS = ("target", "classes", "columns", "y", "groups", "view_rows", "view")


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = output_folder(path)

    @contextmanager
    def claim(
        self, record: dict[str, Any], overviews: dict[str, DatasetOverview], overwrite: bool
    ) -> Iterator[None]:
        """Hold the folder for this experiment, unless it belongs to another."""
        sources = [entry["origin"]["source"] for entry in record["datasets"]]
        tables = [self.path / name for name in _DERIVED]
        check_outputs(tables, sources, ours=(self.path / "run.json").exists())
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
                path = self._overview_path(entry["hash"])
                _write_fields(path, overviews[entry["name"]], _OVERVIEW_FIELDS)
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
            return None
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
            return upgraded("run", record, record["format_version"], self.path)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged, or is not hybridsel's.") from None

    def read_cells(self, record: dict[str, Any]) -> dict[str, Cell]:
        """The experiment's finished cells. A damaged one counts as unfinished."""
        cells = {}
        for key in cell_keys(record):
            try:
                path = self.path / "cells" / f"{key}.npz"
                cells[key] = Cell(**_read_fields("cell", path, record, _CELL_FIELDS))
            except (FileNotFoundError, DamagedFileError):
                continue
        return cells

    def write_cell(self, key: str, cell: Cell) -> None:
        _write_fields(self.path / "cells" / f"{key}.npz", cell, _CELL_FIELDS)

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
        overviews = {}
        try:
            for entry in record["datasets"]:
                path = self._overview_path(entry["hash"])
                fields = _read_fields("overview", path, record, _OVERVIEW_FIELDS)
                overviews[entry["name"]] = DatasetOverview(**fields)
        except (FileNotFoundError, DamagedFileError):
            raise InputError(f"{self.path} is incomplete. Run its config again.") from None
        return Results(record, overviews, self.read_cells(record))


def _write_fields(path: Path, value: object, names: tuple[str, ...]) -> None:
    write_archive(path, {name: getattr(value, name) for name in names})


def _read_fields(
    kind: StoredKind, path: Path, record: dict[str, Any], names: tuple[str, ...]
) -> dict[str, Any]:
    content = upgraded(kind, read_archive(path), record["format_version"], path)
    if content.keys() < set(names):
        raise DamagedFileError(path)
    return {name: content[name] for name in names}
