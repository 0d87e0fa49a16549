"""Tables whose columns have types: Parquet files and data frames."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hybridsel.data import limits
from hybridsel.data.readers.raw import RawTable
from hybridsel.errors import InputError


def read_parquet(path: Path) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        schema, facts = file.schema_arrow, file.metadata
        limits.check_shape(facts.num_rows, len(schema))
        unpacked = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
        limits.check_size(unpacked, path.stat().st_size)
        table = _table(file.read(use_threads=False))
    # pandas stores a frame's index after its columns, where the target is looked for.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    indices = {i: "a data frame's index" for i, name in enumerate(schema.names) if name in index}
    return replace(table, excluded={**table.excluded, **indices})


def read_frame(frame: pd.DataFrame) -> RawTable:
    limits.check_shape(*frame.shape)
    arrays = [_array(cells) for _, cells in frame.items()]
    return _table(pa.table(arrays, names=[str(name) for name in frame.columns]))


def _array(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = pd.Series(cells.to_numpy(), name=cells.name)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.categories.dtype.kind == "O":
        cells = cells.astype("string").astype("category")
    try:
        return pa.array(cells.astype("string") if cells.dtype == object else cells)
    except pa.ArrowException:
        raise InputError(f"Column {cells.name!r} holds {cells.dtype}, not plain cells.") from None


def _table(rows: pa.Table) -> RawTable:
    kinds = list(enumerate(rows.schema.types))
    opaque = {index: "not numbers or text" for index, kind in kinds if _is_opaque(kind)}
    return RawTable(
        rows.column_names,
        lambda index: pa.nulls(len(rows)) if index in opaque else rows[index].combine_chunks(),
        range(1, len(rows) + 1),
        unit="row",
        nominal=frozenset(index for index, kind in kinds if pa.types.is_dictionary(kind)),
        excluded=opaque,
    )


def _is_opaque(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or kind in (pa.binary(), pa.large_binary())
