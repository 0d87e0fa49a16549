"""The smaller table, as files and as a data frame."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hybridsel._core.arrays import Ints
from hybridsel._core.files.output_folder import OutputFolder
from hybridsel._core.files.writing import csv_bytes, file_hash, write_atomically, write_csv
from hybridsel.data.dataset import Dataset
from hybridsel.data.options import WEIGHTS_NAME
from hybridsel.data.sources import SourceLike
from hybridsel.data.writing import frame_of_cells, write_cells
from hybridsel.pipeline.fitted import BesideColumns, LinearMap, Reduction
from hybridsel.preprocessing.encoder import GAP_LEVEL, Encoder
from hybridsel.shrinking.answer import Answer
from hybridsel.shrinking.lines import FileLines
from hybridsel.shrinking.page import as_page
from hybridsel.shrinking.request import Request

PROGRESS_FOLDER = ".hybridsel-search"  # the trials of a search that has not ended
MAIN_FILES = (
    "data.csv",
    "rows.csv",
    "curve.csv",
    "curve.png",
    "verdict.txt",
    "verdict.json",
    "report.html",
)
_LIST_FILE = "columns.txt"
_RANKING_FILES = ("ranking.csv", "ranking.png")
_PROJECTION_FILES = ("transform.csv", "projected.csv")
_DATA_HASH_LENGTH = 12
_DPI = 130


@dataclass(frozen=True)
class SmallerTable:
    """Some lines and columns of a source."""

    source: SourceLike
    dataset: Dataset
    lines: FileLines
    source_rows: Ints  # the positions of the kept ones among the source's data rows
    cells: pa.Table
    projection: Reduction | None

    def frame(self) -> pd.DataFrame:
        """Return the cells of data.csv, with a data frame's own types if the source is one."""
        table = frame_of_cells(self.cells, self.dataset)
        if not isinstance(self.source, pd.DataFrame):
            return table
        dataset, own = self.dataset, self.source.rename(columns=str)
        cells = own.iloc[dataset.source_rows[self.lines.rows]].reset_index(drop=True)
        shared = table.columns.intersection(list(own.columns[~own.columns.duplicated(keep=False)]))
        if self.lines.weights is not None:
            shared = shared.difference([WEIGHTS_NAME])
        if not (dataset.classes or np.array_equal(self.lines.labels, dataset.y[self.lines.rows])):
            shared = shared.difference([dataset.target])  # it holds a teacher's values
        table[shared] = cells[shared]
        if dataset.classes and dataset.target in shared:  # a line takes a row's label of that class
            examples = dataset.source_rows[np.unique(dataset.y, return_index=True)[1]]
            table[dataset.target] = own[dataset.target].array.take(examples[self.lines.labels])
        return table


def expected_files(request: Request) -> tuple[str, ...]:
    """Return the files that a request is likely to write, to be checked before the search."""
    reducer = request.recipe.reducer
    files = (*MAIN_FILES, _LIST_FILE) if request.command == "columns" else MAIN_FILES
    if not (reducer and reducer.is_registered and request.reduces_features):
        return files
    return files + (_RANKING_FILES if reducer.method.keeps_columns else _PROJECTION_FILES)


def write_folder(
    folder: OutputFolder, table: SmallerTable, answer: Answer, about: dict[str, Any]
) -> None:
    """Write all files of a result together. `about` goes into verdict.json."""
    # These import Matplotlib, which is slow.
    from hybridsel._core.files.figure_files import figure_bytes
    from hybridsel.shrinking.figures import draw_costs, draw_losses, draw_ranking

    verdict, ranking, dataset = answer.verdict, answer.ranking, table.dataset
    with folder.staging(outdated=(_LIST_FILE, *_RANKING_FILES, *_PROJECTION_FILES)) as new:
        write_cells(table.cells, new / "data.csv")
        write_csv(new / "rows.csv", pd.DataFrame({"row": table.source_rows + 1}))
        if table.projection:
            _write_projection(new, table, table.projection)
        write_csv(new / "curve.csv", answer.curve, "%.6g")
        draw = partial(draw_losses, answer.chart, verdict)
        if verdict.command == "columns":
            names = (" ".join(name.splitlines()) for name in verdict.columns)
            write_atomically(new / _LIST_FILE, "".join(f"{name}\n" for name in names))
            draw = partial(draw_costs, answer.curve, answer.chart.metric, verdict)
        picture = figure_bytes(draw, "png", dpi=_DPI)
        write_atomically(new / "curve.png", picture)
        page = as_page(verdict, ranking, dataset, answer.chart.metric, picture)
        write_atomically(new / "report.html", page)
        if ranking is not None:
            write_csv(new / "ranking.csv", ranking, "%.6g")
            draw = partial(draw_ranking, ranking, verdict, forced=len(set(dataset.keep)))
            write_atomically(new / "ranking.png", figure_bytes(draw, "png", dpi=_DPI))
        record = {"format_version": 3, **verdict.written(), **about}
        record["data_hash"] = file_hash(new / "data.csv")[:_DATA_HASH_LENGTH]
        write_atomically(new / "verdict.json", json.dumps(record, indent=1) + "\n")
        write_atomically(new / "verdict.txt", f"{verdict}\n")


def _write_projection(folder: Path, table: SmallerTable, projection: Reduction) -> None:
    """Write the kept rows after the projection and, if it is linear, its weights."""
    dataset, (rows, labels, row_weights) = table.dataset, table.lines
    X, columns, kept = dataset.X[rows], list(dataset.columns), pd.DataFrame()
    if isinstance(projection, BesideColumns):
        kept = table.frame()[[columns[at].name for at in projection.columns]]
        X, columns = X[:, projection.others], [columns[at] for at in projection.others]
        projection = projection.projection
    values = projection.transform(X)
    outputs = [f"z{number + 1}" for number in range(values.shape[1])]
    projected = pd.concat([kept, pd.DataFrame(values, columns=outputs)], axis=1)
    targets = np.array(dataset.classes)[labels] if dataset.classes else labels
    projected.insert(projected.shape[1], dataset.target, targets, True)
    if row_weights is None and dataset.weights is not None:
        row_weights = dataset.weights[rows]
    if row_weights is not None:
        projected[WEIGHTS_NAME] = row_weights
    write_atomically(folder / "projected.csv", csv_bytes(projected))
    if not (isinstance(projection, LinearMap) and isinstance(projection.encoder, Encoder)):
        return
    encoder = projection.encoder
    weights = (projection.components * encoder.factors).T
    constant = -encoder.centres @ weights - projection.components @ projection.mean
    terms = []
    for source, code in zip(encoder.sources, encoder.levels, strict=True):
        column, value = columns[source], encoder.imputation[source]
        if code == GAP_LEVEL:
            terms.append((column.name, "(empty)", 1.0))
        elif column.levels is None:
            terms.append((column.name, "", value))
        else:
            terms.append((column.name, column.levels[int(code)], float(value == code)))
    transform = pd.DataFrame([*terms, ("", "", np.nan)], columns=["column", "level", "if_missing"])
    transform[outputs] = np.vstack([weights, constant])
    write_csv(folder / "transform.csv", transform, float_format=None)
