"""The data set of a sample from a stream, and the record of how it relates to the source."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.phrases import counted
from hybridsel.data import limits
from hybridsel.data.columns.roles import find_roles
from hybridsel.data.dataset import Dataset
from hybridsel.data.large.census import Census, take_census
from hybridsel.data.large.draw import Draw, Drawn
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.columnar import with_rows
from hybridsel.data.readers.raw import RawTable
from hybridsel.data.readers.stream import Stream
from hybridsel.errors import InputError

_SAMPLE_CELLS, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 6_000_000, 50_000, 300_000
_WHOLE_SAMPLES = 4  # a table of at most so many default samples is read whole
_ROWS_FOR_EACH_KEPT = 2  # the least that a default sample has, so that a selector has a choice


class Sample(NamedTuple):
    """Which rows of a stream a data set holds. Its `source_rows` are positions in these arrays."""

    stream: Stream
    census: Census
    positions: Ints  # among the source's data rows
    ranks: Float64  # from 0 to 1; the rows below any value are a smaller sample of the same kind
    chances: Float64  # with which the rows were drawn
    class_sizes: Ints  # in the source, for each of the data set's classes
    is_weighted: bool  # whether rare classes have more than their share, and so smaller weights

    @property
    def n_source_rows(self) -> int:
        """The number of rows with a target that the source has."""
        return int(self.census.sizes.sum())

    def all_positions(self) -> Ints:
        """Return the positions of those rows."""
        return np.flatnonzero(self.census.has_target(0, self.stream.n_rows))


class Sampling(NamedTuple):
    """How a long source is to be sampled."""

    rows: int | None  # the user's size of the sample, which is also the most rows to read whole
    kept: Callable[[int], int] | None  # the rows to be chosen from it, for the source's length
    seed: int

    def most_whole_rows(self, width: int) -> int:
        """Return the most rows that a table may have and still be read whole."""
        return self.rows or min(_WHOLE_SAMPLES * _default_rows(width), _most_rows(width))

    def size(self, n_rows: int, width: int) -> int:
        """Return the number of rows to draw. By default that is enough to choose the kept ones."""
        kept = self.kept(n_rows) if self.kept else n_rows
        if self.rows or kept >= n_rows:  # all rows are written without being held
            return self.rows or _default_rows(width)
        size = min(max(_default_rows(width), _ROWS_FOR_EACH_KEPT * kept), n_rows)
        if size > _most_rows(width):
            raise InputError(
                f"--rows asks for {kept:,} of the table's {n_rows:,} rows, but at most "
                f"{_most_rows(width) // _ROWS_FOR_EACH_KEPT:,} can be chosen. Keep fewer rows."
            )
        return size


def _default_rows(width: int) -> int:
    """Return the size of a sample whose search takes under 2 GB, unless the table is very wide."""
    rows = int(np.clip(_SAMPLE_CELLS // width, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    return min(rows, _most_rows(width) // 2)


def _most_rows(width: int) -> int:
    return min(limits.MAX_ROWS, limits.MAX_CELLS // width)


def read_sample(
    table: RawTable,
    options: SourceOptions,
    assemble: Callable[[RawTable], Dataset],
    size: int,
    seed: int,
) -> tuple[Dataset, RawTable, Sample]:
    """Draw a sample of a table's stream, and return its data set, its cells and its record.

    A first draw by rows shows whether there are groups. If so, a second one keeps them whole.
    """
    assert table.stream is not None
    stream, width, roles = table.stream, len(table.header), find_roles(table, options)
    census = take_census(table, stream, options, roles)
    table = replace(table, guessed_task=census.task)
    draw = Draw(stream, census, roles.target, size, seed)
    limits.check_shape(min(draw.size, stream.n_rows), width)
    drawn = draw.rows(width)
    dataset = assemble(with_rows(table, drawn.block))
    if dataset.groups_column is not None:
        draw = draw.by_groups(table.positions[dataset.groups_column], drawn)
        del dataset, drawn  # so that two samples are never held
        drawn = draw.rows(width)
        dataset = assemble(with_rows(table, drawn.block))
    pa.default_memory_pool().release_unused()

    is_training = dataset.source_rows >= 0
    rows = dataset.source_rows[is_training]
    factors = np.ones(len(dataset.y))
    factors[is_training] = drawn.chances.min() / drawn.chances[rows]
    if is_weighted := bool((factors < 1).any()):
        own = 1 if dataset.weights is None else dataset.weights
        dataset = replace(dataset, weights=own * factors)
    class_sizes = np.arange(0)
    if dataset.classes:
        firsts = np.unique(dataset.y[is_training], return_index=True)[1]
        class_sizes = census.sizes[drawn.strata[rows[firsts]]]
    ranks = drawn.keys / drawn.chances
    sample = Sample(stream, census, drawn.positions, ranks, drawn.chances, class_sizes, is_weighted)
    notes = (*_notes(draw, drawn, sample), *dataset.notes)
    return replace(dataset, notes=notes), with_rows(table, drawn.block), sample


def _notes(draw: Draw, drawn: Drawn, sample: Sample) -> list[str]:
    notes = [f"Read a sample of {len(drawn.keys):,} of the {sample.n_source_rows:,} rows."]
    if sample.is_weighted:
        notes.append("Rare classes have more than their share of the sample. Weights undo that.")
    if count := len(draw.large_groups):
        notes.append(f"The sample has only some rows of {counted(count, 'large group')}.")
    if draw.splits_rare_groups:
        notes.append("Of most groups with a rare class, only the rows of that class were drawn.")
    if count := len(sample.census.left_out):
        notes.append(f"Left out {counted(count, 'row')} of the source with no target, or totals.")
    return notes
