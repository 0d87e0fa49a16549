"""Reading the costs of a data set's columns from a table or a mapping."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hybridsel._core.phrases import listed
from hybridsel.data.columns.reader import CellError, ColumnReader
from hybridsel.data.sources import LoadedSource, open_table
from hybridsel.errors import InputError, suggest
from hybridsel.reduction.costs import Costs

_FIELDS = ("column", "cost", "bundle")
_log = logging.getLogger("hybridsel")


def read_costs(source: Any, loaded: LoadedSource) -> Costs:
    """Return the costs of the data set's features. One that `source` does not list is free.

    `source` maps names to costs, or is a table with `column`, `cost` and optionally `bundle`.
    """
    if isinstance(source, Mapping | pd.Series):
        if not len(source):
            return Costs.of([0] * len(loaded.dataset.columns))
        source = pd.DataFrame([(str(name), cost) for name, cost in source.items()], dtype=object)
        source = source.reindex(columns=range(2)).set_axis(_FIELDS[:2], axis=1).infer_objects()
    with open_table(source, "costs") as reader:
        lines = _read_lines(reader)
        for note in reader.notes:
            _log.warning("costs: %s", note)
        by_name: dict[str, tuple[float, str | None]] = {}
        for row, (name, cost, bundle) in enumerate(lines):
            if (position := loaded.table.match(name)) is None:
                raise InputError(
                    f"The data has no column {name!r}, which is named on {reader.location(row)}. "
                    f"{suggest(name, loaded.table.names)}"
                )
            if by_name.setdefault(loaded.table.names[position], (cost, bundle)) != (cost, bundle):
                raise InputError(f"The column {name!r} is listed again on {reader.location(row)}.")
        # A bundle's price may stand beside a column that is no feature, such as a dropped one.
        names = [column.name for column in loaded.dataset.columns]
        all_names = [*names, *(by_name.keys() - set(names))]
        costs, bundles = zip(*(by_name.get(name, (0.0, None)) for name in all_names), strict=True)
        all_costs = Costs.of(costs, bundles)
    if free := [repr(name) for name in names if name not in by_name]:
        _log.info("These columns have no listed cost, so they are free: %s.", listed(free))
    return all_costs._replace(bundles=all_costs.bundles[: len(names)])


def _read_lines(reader: ColumnReader) -> list[tuple[str, float, str | None]]:
    """Return the column, cost and bundle of each line of a table of costs."""
    table = reader.table
    column, cost, bundle = positions = [table.match(field) for field in _FIELDS]
    if column is None or cost is None:
        raise InputError(
            "A table of costs needs the header `column`, `cost` and, optionally, `bundle`. "
            f"This one has {listed([repr(name) for name in table.names])}."
        )
    if unused := [repr(name) for at, name in enumerate(table.names) if at not in positions]:
        _log.warning("The table of costs has columns that are not used: %s.", listed(unused))
    names = _texts(reader, column)
    bundles = [""] * len(names) if bundle is None else _texts(reader, bundle)
    bundles = [name.casefold() for name in bundles]
    try:
        costs = reader.numbers(cost).values
    except CellError as error:  # its advice is for the columns of a data set
        raise InputError(error.problem) from None
    reader.refuse(cost, (costs < 0) | np.isinf(costs), "but a cost must be a number of at least 0")
    priced = {name for name, value in zip(bundles, costs, strict=True) if name and value >= 0}
    is_unknown = np.isnan(costs) & ~np.isin(bundles, list(priced))
    reader.refuse(cost, is_unknown, "where a cost is needed", "Write 0 for a free column")
    return [
        (name, float(value), bundle_name or None)
        for name, value, bundle_name in zip(names, np.nan_to_num(costs), bundles, strict=True)
    ]


def _texts(reader: ColumnReader, index: int) -> list[str]:
    """Return a column's cells as written, since a name such as NA is no missing value here."""
    return ["" if cell is None else str(cell).strip() for cell in reader.cells(index).to_pylist()]
