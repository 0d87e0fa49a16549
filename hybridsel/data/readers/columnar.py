"""Tables whose columns have types: Parquet files and data frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hybridsel.data import limits
from hybridsel.data.readers.raw import Batch, RawTable, as_text
from hybridsel.errors import InputError


def read_parquet(path: Path) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        schema, facts = file.schema_arrow, file.metadata
    limits.check_shape(facts.num_rows, len(schema))
    unpacked = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
    limits.check_size(unpacked, path.stat().st_size)

    def batches() -> Iterator[pa.RecordBatch]:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield from file.iter_batches(use_threads=False)

    table = _table(schema, batches)
    # pandas stores a frame's index after its columns, where the target is looked for.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    indices = {i: "a data frame's index" for i, name in enumerate(schema.names) if name in index}
    return replace(table, excluded={**table.excluded, **indices})


def read_frame(frame: pd.DataFrame) -> RawTable:
    arrays = [_array(cells) for _, cells in frame.items()]
    rows = pa.table(arrays, names=[str(name) for name in frame.columns])
    return _table(rows.schema, rows.to_batches)


def _array(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = pd.Series(cells.to_numpy(), name=cells.name)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.categories.dtype == object:
        cells = cells.astype("str").astype("category")
    try:
        return pa.array(cells.astype("str") if cells.dtype == object else cells)
    except pa.ArrowException:
        raise InputError(f"Column {cells.name!r} holds {cells.dtype}, not plain cells.") from None


def _table(schema: pa.Schema, typed: Callable[[], Iterable[pa.RecordBatch]]) -> RawTable:
    kinds = list(enumerate(schema.types))
    return RawTable(
        schema.names,
        lambda: (_batch(rows) for rows in typed()),
        lambda row: f"row {row + 1}",
        nominal=frozenset(index for index, kind in kinds if pa.types.is_dictionary(kind)),
        excluded={index: "not numbers or text" for index, kind in kinds if _is_opaque(kind)},
    )


def _batch(rows: pa.RecordBatch) -> Batch:
    # Through text, a float32 0.1 becomes the 0.1 that a CSV file gives.
    return [
        cells
        if cells.type == pa.float64()
        else as_text(pa.nulls(len(cells)) if _is_opaque(cells.type) else cells)
        for cells in rows.columns
    ]


def _is_opaque(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or kind in (pa.binary(), pa.large_binary())
