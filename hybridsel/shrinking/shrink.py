"""`hybridsel.shrink` and `hybridsel.columns`: from a source to a smaller table."""

import logging
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field

from hybridsel._core.arrays import Ints
from hybridsel._core.files.output_folder import OutputFolder
from hybridsel._core.frames import as_pandas
from hybridsel._core.memory import LARGE_CELLS
from hybridsel._core.parameters import Budget, Whole, check_value, count_of
from hybridsel._core.phrases import counted, listed
from hybridsel._core.threads import exclusive_threads
from hybridsel.config.dataset_entries import frame_of, is_xy
from hybridsel.config.parsing import checked_budget
from hybridsel.data.describe import describe
from hybridsel.data.large.sample import Sampling
from hybridsel.data.options import WEIGHTS_NAME
from hybridsel.data.parquet_export import stored_rows
from hybridsel.data.readers.raw import kept_in_file
from hybridsel.data.sources import LoadedSource, load_or_sample
from hybridsel.data.writing import cells_of_rows, notes_on_reading_back
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import CrossValidation
from hybridsel.experiment.backends import Setting
from hybridsel.experiment.cluster import backend
from hybridsel.experiment.provenance import versions
from hybridsel.experiment.trial_store import TrialStore
from hybridsel.pipeline.splitting import check_splittable, rows_of, training_rows
from hybridsel.registry import Role
from hybridsel.shrinking.answer import Answer, Progress, Shrinker
from hybridsel.shrinking.lines import FileLines
from hybridsel.shrinking.output import (
    MAIN_FILES,
    PROGRESS_FOLDER,
    SmallerTable,
    expected_files,
    write_folder,
)
from hybridsel.shrinking.prices import read_costs
from hybridsel.shrinking.request import Command, Request
from hybridsel.shrinking.soft_source import join_soft_lines
from hybridsel.shrinking.unread_rows import check_request, rows_of_sample
from hybridsel.shrinking.verdict import Verdict

_SHOWN_ROWS = 100_000
_SampleRows = Annotated[int, Field(ge=100)]
_log = logging.getLogger("hybridsel")


@dataclass(frozen=True)
class Shrunk:
    """The result of `shrink` or `columns`.

    `data` is the smaller table, `rows` holds the positions of its rows in the source (from 0), and
    `columns` the names of its columns. `verdict` says what it loses, and `curve` has the scores of
    each size that was tried. `ranking` is the table of ranking.csv, or None if the columns were not
    ranked.
    """

    rows: Ints  # positions among the source's data rows, from 0
    columns: list[str]  # all of them, if they are projected
    verdict: Verdict
    curve: pd.DataFrame = field(repr=False)
    ranking: pd.DataFrame | None = field(repr=False)
    _table: SmallerTable = field(repr=False)

    @cached_property
    def data(self) -> pd.DataFrame:
        """The smaller table, with the lines and columns of data.csv."""
        return self._table.frame()


class _Wishes(TypedDict):
    """What the user asks for, as the arguments of `Request.of`."""

    rows: Budget | None
    features: Budget | str | None
    budget: float | None
    tolerance: float | None
    metric: str | None
    methods: dict[Role, Any]
    project: bool
    labels: str
    allow_import: bool


class _Run(NamedTuple):
    """Where a search is computed and written, with its seed and the rows that it reads."""

    output: str | Path | None
    overwrite: bool
    seed: int
    sample_rows: int | None
    jobs: int | None
    scheduler: str | None
    progress: Progress


def shrink(
    source: Any,
    y: Any = None,
    *,
    output: str | Path | None = None,
    rows: Budget | str | None = None,
    features: Budget | str | None = None,
    costs: Any = None,
    budget: float | None = None,
    tolerance: float | None = None,
    metric: str | None = None,
    positive: object = None,
    network: Any = None,
    selector: Any = None,
    reducer: Any = None,
    project: bool = False,
    labels: str = "own",
    sample_rows: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    allow_import: bool = False,
    progress: Progress = lambda *_: None,
    **options: Any,
) -> Shrunk:
    """Find a smaller training set, and write it to the folder `output` if that is given.

    The source is anything that `load_dataset` reads, with the same options, or X with `y`. By
    default, it searches for the smallest table within the `tolerance`, which is how much of the
    metric you accept to lose (1 percentage point by default). `rows` and `features` fix the size
    instead, as counts or shares (0.1 or "10%"). With one of them and a `tolerance`, it searches
    for the other. `costs` and `budget` are as in `columns`. The learner (`network`), the `selector`
    and the `reducer` are each given as in a config, or as an estimator.

    Of a long CSV or Parquet source, the search reads a sample of about `sample_rows` rows.
    """
    wishes: _Wishes = {
        "rows": None if rows is None else checked_budget("rows", rows),
        "features": features,
        "budget": budget,
        "tolerance": tolerance,
        "metric": metric,
        "methods": {"selector": selector, "reducer": reducer, "network": network},
        "project": project,
        "labels": labels,
        "allow_import": allow_import,
    }
    run = _Run(output, overwrite, seed, sample_rows, jobs, scheduler, progress)
    return _answer("shrink", source, y, options, costs, positive, wishes, run)


def columns(
    source: Any,
    y: Any = None,
    *,
    output: str | Path | None = None,
    features: Budget | str | None = None,
    costs: Any = None,
    budget: float | None = None,
    tolerance: float | None = None,
    metric: str | None = None,
    positive: object = None,
    network: Any = None,
    reducer: Any = None,
    sample_rows: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    allow_import: bool = False,
    progress: Progress = lambda *_: None,
    **options: Any,
) -> Shrunk:
    """Find the fewest or cheapest columns that do as well as all of them, and keep every row.

    `costs` maps names to costs, or is a table with `column`, `cost` and optionally `bundle`. The
    columns of one bundle are paid for once. With a `budget` (the most that the columns may cost) or
    a number of `features`, it keeps the best columns within that limit, and searches for fewer only
    if you also give a `tolerance`. The other arguments are those of `shrink`.
    """
    if refused := options.keys() & {"rows", "selector", "labels", "project"}:
        raise InputError(
            f"`columns` only chooses among the table's columns. For `{min(refused)}`, use `shrink`."
        )
    wishes: _Wishes = {
        "rows": None,
        "features": features,
        "budget": budget,
        "tolerance": tolerance,
        "metric": metric,
        "methods": {"selector": "none", "reducer": reducer, "network": network},
        "project": False,
        "labels": "own",
        "allow_import": allow_import,
    }
    run = _Run(output, overwrite, seed, sample_rows, jobs, scheduler, progress)
    return _answer("columns", source, y, options, costs, positive, wishes, run)


def _answer(
    command: Command,
    source: Any,
    y: Any,
    options: dict[str, Any],
    costs: Any,
    positive: object,
    wishes: _Wishes,
    run: _Run,
) -> Shrunk:
    """Read the source with its `options`, answer the `wishes` of a `Request`, and write it all."""
    source = as_pandas(source)
    if y is not None or is_xy(source):
        source, implied = frame_of(*(source if y is None else (source, y)))
        options = implied | options
    seed, folder = check_value("seed", Whole, run.seed), None
    if run.output:
        inputs = [source, options.get("test"), costs]
        folder = OutputFolder(run.output, inputs, overwrite=run.overwrite)
        folder.check(MAIN_FILES)
    loaded = load_or_sample(source, options, _sampling(wishes, run.sample_rows, seed))
    _log.info(describe(loaded.dataset))
    dataset, source_lines = join_soft_lines(loaded.dataset, seed)
    loaded = loaded._replace(dataset=dataset)
    if dataset.soft_labels is not None:
        _log.info(
            "The table is read as %s with soft labels, each with one line per class.",
            counted(len(source_lines), "row"),
        )
        if wishes["labels"] == "soft":  # a second teacher could only blur them
            wishes["labels"] = "own"
    prices = None if costs is None else read_costs(costs, loaded)
    if loaded.sample:
        wishes["rows"] = rows_of_sample(wishes["rows"], loaded.sample, len(training_rows(dataset)))
    request = Request.of(dataset, command, costs=prices, **wishes)
    if loaded.sample:
        check_request(request, loaded.sample, len(training_rows(dataset)))
    all_rows, notes = rows_of(dataset, positive)
    splitter = CrossValidation()
    for note in notes + check_splittable(dataset, all_rows, splitter):
        _log.warning(note)
    setting = Setting(dataset, all_rows, splitter, "auto", seed)
    with ExitStack() as stack:
        store = None
        if folder:
            stack.enter_context(folder.locked(expected_files(request, loaded)))
            store = TrialStore(folder.path / PROGRESS_FOLDER)
            if finished := store.keys():
                _log.info("Resuming the search from %d finished trials.", len(finished))
        if dataset.X.size >= LARGE_CELLS and not isinstance(source, pd.DataFrame):
            # The cells' text is larger than their numbers, and is not needed until the end.
            file = stack.enter_context(TemporaryFile())
            loaded = loaded._replace(table=kept_in_file(loaded.table, file))
            pa.default_memory_pool().release_unused()
        with exclusive_threads(run.jobs), backend(run.scheduler, keep_folds=True) as workers:
            answer = Shrinker(setting, request, workers, store, run.progress, loaded.sample).run()
        table = _smaller_table(source, loaded, source_lines, answer, wishes["labels"])
        verdict = answer.verdict
        if folder:
            about = {"hash": dataset.digest, "versions": versions([request.recipe.full])}
            write_folder(folder, table, answer, about)
            shutil.rmtree(folder.path / PROGRESS_FOLDER, ignore_errors=True)
            _warn_of_the_file(table, verdict)
    return Shrunk(table.source_rows, verdict.columns, verdict, answer.curve, answer.ranking, table)


def _sampling(wishes: _Wishes, sample_rows: int | None, seed: int) -> Sampling | None:
    """Return how a long source is sampled, or None if all its rows may have to be projected."""
    sample_rows = check_value("sample_rows", _SampleRows | None, sample_rows)
    if wishes["project"] and not (wishes["rows"] or sample_rows):
        return None
    kept = partial(count_of, wishes["rows"]) if wishes["rows"] else None
    return Sampling(sample_rows, kept, seed)


def _smaller_table(
    source: Any, loaded: LoadedSource, source_lines: Ints, answer: Answer, labels: str
) -> SmallerTable:
    """Collect the cells of the chosen lines and columns, and log the methods' notes."""
    dataset, (kept, lines, verdict, *_) = loaded.dataset, answer
    if labels == "soft" and dataset.classes and lines.weights is None and dataset.weights is None:
        lines = lines._replace(weights=np.ones(len(lines.rows)))  # the column is expected
    sample = loaded.sample
    streamed = loaded if sample and verdict.rows_kept == verdict.rows else None
    if streamed:  # some rows of the sample show what the file's columns hold
        step = max(1, len(lines.rows) // _SHOWN_ROWS)
        lines = FileLines(lines.rows[::step], lines.labels[::step], None)
    elif sample and sample.is_weighted and lines.weights is None:
        assert dataset.weights is not None
        lines = lines._replace(weights=dataset.weights[lines.rows])
    # A number keeps the text of its own cell, unless a teacher's value replaces it.
    written = lines.labels if dataset.classes or verdict.labels == "soft" else None
    cells = cells_of_rows(
        loaded, lines.rows, verdict.columns, labels=written, row_weights=lines.weights
    )
    stored = stored_rows(
        loaded, lines.rows, cells.column_names, labels=written, row_weights=lines.weights
    )
    for note in (*kept.selection_log.notes, *(kept.reducer.log.notes if kept.reducer else ())):
        _log.warning(note)
    if labels == "soft" and verdict.labels == "own":
        _log.warning(
            "So many rows are needed that no selector ran. The rows keep their own labels instead "
            "of soft labels."
        )
    projection = kept.reducer.reduction if kept.reducer and verdict.is_projected else None
    source_rows = np.unique(source_lines[lines.rows])
    if sample:
        source_rows = sample.all_positions() if streamed else sample.positions[source_rows]
    return SmallerTable(source, dataset, lines, source_rows, cells, projection, stored, streamed)


def _warn_of_the_file(table: SmallerTable, verdict: Verdict) -> None:
    """Warn of what data.csv cannot say of itself, and of its columns that are no features."""
    for note in notes_on_reading_back(table.cells, table.dataset):
        _log.warning(f"data.csv: {note}")
    expected = {*verdict.columns, table.dataset.target, WEIGHTS_NAME}
    if others := [repr(name) for name in table.cells.column_names if name not in expected]:
        _log.warning(
            "data.csv: These columns are included, but were not tested as inputs: "
            f"{listed(others)}."
        )
