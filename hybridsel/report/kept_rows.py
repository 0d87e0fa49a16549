"""The numbers of the rows that each pipeline kept, which are exported as CSV but never shown."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hybridsel.report.pipeline_scores import DatasetScores, PipelineScores


class RowNumbers(NamedTuple):
    """A list of the rows that some pipelines kept of one data set, made only when it is wanted."""

    heading: str
    caption: str
    pipelines: list[PipelineScores]

    @property
    def line_count(self) -> int:
        """The number of lines in `frame`."""
        return sum(len(trial.kept_rows) for p in self.pipelines for trial in p.result.finished)

    def frame(self) -> pd.DataFrame:
        """Return a line for each pipeline, fold and kept row. Rows are numbered from 1."""
        overview = self.pipelines[0].result.overview
        title, numbers = "row", overview.source_rows
        if numbers is None:
            title, numbers = "row_with_target", np.arange(len(overview.y))
        return pd.concat(
            pd.DataFrame(
                {"pipeline": each.label, "repeat": repeat, "fold": fold}
                | {title: numbers[trial.kept_rows].astype(np.int64) + 1}
            )
            for each in self.pipelines
            for (repeat, fold), trial in each.trials.items()
        ).reset_index(drop=True)


def kept_row_numbers(dataset: DatasetScores) -> Iterator[RowNumbers]:
    """Yield the list of the kept rows, if some selector keeps rows of the table."""
    # A user's sampler may make up rows of its own, which the folder does not keep.
    pipelines = [
        each
        for each in dataset.pipelines
        if each.uses("selector") and len(each.result.finished[0].kept_rows)
    ]
    if not pipelines:
        return
    numbering = "Rows are numbered from 1 among the source's data rows."
    if dataset.overview.source_rows is None:
        numbering = "Rows are numbered from 1, and those without a target are not counted."
    caption = f"A CSV file lists the rows that each pipeline kept in each fold. {numbering}"
    yield RowNumbers("Kept row numbers", caption, pipelines)
