"""The results folder: which experiment it holds, and where each thing is stored."""

import json
import logging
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
from hybridsel.experiment.results import DatasetOverview, Results, trial_keys
from hybridsel.experiment.trial_store import (
    KEY_LENGTH,
    KEY_PATTERN,
    TrialStore,
    read_fields,
    write_fields,
)
from hybridsel.pipeline.storage.migrations import upgraded, with_all_measures
from hybridsel.pipeline.trial import Trial

PAGE_NAME = "report.html"
_DERIVED_FILES = ("folds.csv", "summary.csv", "failures.csv", PAGE_NAME)
_OVERVIEW_FIELDS = ("target", "classes", "columns", "y", "groups", "view_rows", "view", "weights")
_OPTIONAL_OVERVIEW_FIELDS = ("source_rows",)


class Folder:
    """A results folder: run.json, the finished trials, the data sets' overviews and the tables."""

    def __init__(self, path: str | Path) -> None:
        self._output = OutputFolder(path)
        self.path = self._output.path
        self._trials = TrialStore(self.path / "cells")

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
        its trials. Files that hybridsel did not write, and the `inputs`, are never replaced. With
        `reuse`, `record` is changed to list stored trials that other code computed.
        """
        from hybridsel.experiment import growth  # it imports Numba, which a report can spare

        self._output = OutputFolder(self.path, inputs)
        with self._output.locked(["run.json", *_DERIVED_FILES]):
            resumes = not overwrite and (self.path / "run.json").exists()
            if resumes and (stored := self._trials.keys()):
                old = self.read_record()
                if reason := growth.conflict(old, record):
                    raise InputError(
                        f"{self.path} holds another experiment: {reason}. Choose another --output, "
                        "or replace it with --overwrite."
                    )
                if reuse:  # a damaged trial cannot stand in for a new one
                    stored = [key for key in stored if self._trials.read([key])]
                growth.adopt(old, record, stored, reuse)
            had_page = (self.path / PAGE_NAME).exists()
            with self._output.staging(outdated=_DERIVED_FILES) as new:
                write_atomically(new / "run.json", json.dumps(record, indent=1) + "\n")
            if had_page:
                logging.getLogger("hybridsel").info(
                    f"{PAGE_NAME} showed the earlier results, so it was removed. After this run, "
                    "use `hybridsel report` to make it and any exported figures and tables anew."
                )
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
            if record.keys() >= {"config", "pipelines", "provenance"} and trial_keys(record):
                return record
        raise InputError(f"{path} is damaged, or was not written by hybridsel.")

    def read_trials(self, record: dict[str, Any]) -> dict[str, Trial]:
        """Return the finished trials among those that the record lists, by key."""
        return self._trials.read(trial_keys(record), record["format_version"])

    def write_trial(self, key: str, trial: Trial) -> None:
        self._trials.write(key, trial)

    def _overview_path(self, digest: str) -> Path:
        return self.path / "datasets" / f"{Path(digest).name[:KEY_LENGTH]}.npz"

    def write_tables(self, results: Results) -> None:
        """Write folds.csv and summary.csv, and failures.csv if any trial failed."""
        with self._output.staging() as new:
            write_csv(new / "folds.csv", results.folds)
            write_csv(new / "summary.csv", results.summary)
            if len(results.failures):
                write_csv(new / "failures.csv", results.failures)

    def read_results(self) -> Results:
        """Return the results of all finished trials, even if the run was interrupted."""
        record = self.read_record()
        trials, overviews = self.read_trials(record), {}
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
            for key in trial_keys({"datasets": [entry]}) & trials.keys():
                trials[key] = with_all_measures(trials[key], truth)
        return Results(record, overviews, trials)
