"""The smaller table, as files and as a data frame."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hybridsel._core.files import csv_bytes, write_csv, write_whole
from hybridsel._core.module_text import digest
from hybridsel._core.outputs import begins_with, check_outputs, replacing_together
from hybridsel.data.dataset import Dataset
from hybridsel.data.options import WEIGHTS_NAME
from hybridsel.data.sources import SourceLike
from hybridsel.data.writing import write_cells
from hybridsel.pipeline.fitted import BesideColumns, LinearMap, Reduction
from hybridsel.preprocessing.encoder import GAP_LEVEL, Encoder
from hybridsel.shrinking.candidate import FileLines
from hybridsel.shrinking.curve import draw_curve
from hybridsel.shrinking.ranking import draw_ranking
from hybridsel.shrinking.verdict import Verdict

PROGRESS_FOLDER = ".hybridsel-search"  # the cells of a search that has not ended
_FILES = (
    *("data.csv", "rows.csv", "transform.csv", "projected.csv", "curve.csv", "curve.png"),
    *("ranking.csv", "ranking.png", "verdict.txt", "verdict.json"),
)


@dataclass(frozen=True)
class SmallerTable:
    """Some lines and columns of a source."""

    source: SourceLike
    dataset: Dataset
    lines: FileLines
    cells: pa.Table
    projection: Reduction | None

    def frame(self) -> pd.DataFrame:
        """What pandas reads from data.csv, or a data frame's own cells."""
        with TemporaryDirectory() as scratch:
            write_cells(self.cells, path := Path(scratch, "data.csv"))
            table = pd.read_csv(path, keep_default_na=False, na_values=["", "?"])
        if not isinstance(self.source, pd.DataFrame):
            numeric = [c.name for c in self.dataset.columns if c.levels is None and not c.is_date]
            for name in table.columns.intersection(numeric):
                table[name] = pd.to_numeric(table[name], errors="coerce")
            return table
        dataset, own = self.dataset, self.source.rename(columns=str)
        cells = own.iloc[dataset.source_rows[self.lines.rows]].reset_index(drop=True)
        shared = table.columns.intersection(list(own.columns[~own.columns.duplicated(keep=False)]))
        if self.lines.weights is not None:
            shared = shared.difference([WEIGHTS_NAME])
        table[shared] = cells[shared]
        if dataset.target in shared:  # each line takes its label from a row of that class
            examples = dataset.source_rows[np.unique(dataset.y, return_index=True)[1]]
            table[dataset.target] = own[dataset.target].array.take(examples[self.lines.labels])
        return table


def check_folder(folder: Path, inputs: list[Any], overwrite: bool) -> None:
    """Refuse, before any work, a folder in which something would be lost."""
    record, data = folder / "verdict.json", folder / "data.csv"
    ours = begins_with(record, rb'\{\s*"format_version": \d+,\s*"finding"')
    check_outputs([folder / name for name in _FILES], inputs, ours=ours, overwrite=overwrite)
    if ours and data.is_file():
        # A table that was edited, or put in its place, is the user's. Format 1 cannot tell.
        written = re.search(r'"data_hash": "(\w+)"', record.read_text(errors="replace"))
        check_outputs([data], [], ours=not written or written[1] == digest(data.read_bytes()))


def write_folder(
    folder: Path,
    table: SmallerTable,
    verdict: Verdict,
    curve: pd.DataFrame,
    ranking: pd.DataFrame | None,
    about: dict[str, Any],
) -> None:
    with replacing_together(folder, _FILES) as new:
        write_cells(table.cells, new / "data.csv")
        numbers = table.dataset.source_rows[np.unique(table.lines.rows)] + 1
        write_csv(new / "rows.csv", pd.DataFrame({"row": numbers}))
        if table.projection:
            _write_projection(new, table, table.projection)
        write_csv(new / "curve.csv", curve, "%.6g")
        draw_curve(curve, verdict).savefig(new / "curve.png", dpi=130)
        if ranking is not None:
            write_csv(new / "ranking.csv", ranking, "%.6g")
            forced = len(set(table.dataset.keep))
            draw_ranking(ranking, verdict, forced).savefig(new / "ranking.png", dpi=130)
        record = {"format_version": 2, **verdict.written(), **about}
        record["data_hash"] = digest((new / "data.csv").read_bytes())
        write_whole(new / "verdict.json", json.dumps(record, indent=1) + "\n")
        write_whole(new / "verdict.txt", f"{verdict}\n")


def _write_projection(folder: Path, table: SmallerTable, projection: Reduction) -> None:
    """The kept rows after the projection and, if it is linear, its weights."""
    dataset, (rows, labels, row_weights) = table.dataset, table.lines
    X, columns, kept = dataset.X[rows], list(dataset.columns), pd.DataFrame()
    if isinstance(projection, BesideColumns):
        kept = table.frame()[[columns[at].name for at in projection.columns]]
        X, columns = X[:, projection.others], [columns[at] for at in projection.others]
        projection = projection.projection
    values = projection.transform(X)
    outputs = [f"z{number + 1}" for number in range(values.shape[1])]
    projected = pd.concat([kept, pd.DataFrame(values, columns=outputs)], axis=1)
    projected.insert(projected.shape[1], dataset.target, np.array(dataset.classes)[labels], True)
    if row_weights is None and dataset.weights is not None:
        row_weights = dataset.weights[rows]
    if row_weights is not None:
        projected[WEIGHTS_NAME] = row_weights
    write_whole(folder / "projected.csv", csv_bytes(projected))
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
