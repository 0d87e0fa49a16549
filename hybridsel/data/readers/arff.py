"""The reader of Weka's ARFF format, dense or sparse, and of KEEL's variant of it."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hybridsel.data import limits
from hybridsel.data.options import WEIGHTS_NAME
from hybridsel.data.readers.arff_header import (
    QUOTED,
    Attribute,
    Statement,
    read_declarations,
    split_at_commas,
    unquote,
    weka_tokens,
)
from hybridsel.data.readers.numbers import BLANKS, plain_numbers
from hybridsel.data.readers.raw import RawTable, table_of
from hybridsel.data.readers.records import Record
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError

# All before the first % outside quotes. A quote opens only at the start of a value.
_UNCOMMENTED = re.compile(rf"((?:(?<![^\s,{{])(?:{QUOTED})|[^%])*).*")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*([-+.\w]+)\s*\}$")


def is_arff(file: TextFile) -> bool:
    """Return whether a file begins with an ARFF declaration, after any comments."""
    _, first = next(_statements(file), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(file: TextFile) -> RawTable:
    """Read an ARFF file. Instance weights, if it has any, become a column `sample_weight`."""
    statements = _statements(file)
    attributes, roles = read_declarations(statements)
    names = [attribute.name for attribute in attributes]
    weights: dict[int, str] = {}
    rows = list(_without_weights(statements, weights))
    if any(text.startswith("{") for _, text in rows):
        written = _sparse_table(rows, attributes)
    else:
        written = table_of(names, (_dense_record(row, len(names)) for row in rows))

    def column(index: int) -> pa.Array:
        if index == len(names):
            return pa.array([weights.get(line, "1") for line in written.lines])
        return _checked_values(written.column(index), attributes[index], written.location)

    table = RawTable(
        [*names, WEIGHTS_NAME] if weights else names,
        column,
        written.lines,
        nominal=frozenset(index for index, each in enumerate(attributes) if each.is_nominal),
        declares_types=True,
    )
    targets = tuple(table.find(name, "@outputs") for name in roles.get("@output", ()))
    inputs = {table.match(name) for name in roles.get("@input", table.names)}
    # A misspelt input must not cost the table a column.
    others = set() if None in inputs else set(range(len(attributes))) - inputs
    excluded = dict.fromkeys(others, "not among the file's @inputs")
    return replace(table, targets=targets, excluded=excluded)


def _statements(file: TextFile) -> Iterator[Statement]:
    """Yield the number and text of each line that is not empty once its comment is removed."""
    for line, text in enumerate(map(str.strip, file.lines()), start=1):
        statement = _UNCOMMENTED.sub(r"\1", text).rstrip() if "%" in text else text
        if statement:
            yield line, statement


def _without_weights(rows: Iterable[Statement], weights: dict[int, str]) -> Iterator[Statement]:
    """Yield the rows without a final weight such as `{0.5}`, and store it in `weights` by line."""
    for line, text in rows:
        if text.endswith("}") and (weight := _WEIGHT.search(text)):
            weights[line], text = weight[1], text[: weight.start()].rstrip(", \t")
        yield line, text


def _dense_record(row: Statement, width: int) -> Record:
    """Split a dense row into exactly `width` cells, or raise InputError."""
    line, text = row
    cells = split_at_commas(text)  # KEEL's values may hold blanks
    if len(cells) != width:
        cells = weka_tokens(text)
    if len(cells) != width:
        raise InputError(f"Line {line} has {len(cells)} values for {width} attributes.")
    return line, cells


def _sparse_entries(row: Statement, width: int) -> Iterable[tuple[int, str]]:
    """Return the (attribute number, value) pairs of a row, which may be sparse or dense."""
    line, text = row
    if not text.startswith("{"):
        return enumerate(_dense_record(row, width)[1])
    if not text.endswith("}"):
        raise InputError(f"Line {line} lacks its closing brace.")
    tokens = weka_tokens(text[1:-1])
    pairs = list(zip(tokens[::2], chain(tokens[1::2], [""]), strict=False))
    for index, value in pairs:
        if not (value and index.isdecimal() and int(index) < width):
            raise InputError(
                f"Line {line} has {f'{index} {value}'.strip()!r} where an attribute's number, from "
                f"0 to {width - 1}, and a value belong."
            )
    return [(int(index), value) for index, value in pairs]


def _sparse_table(rows: Sequence[Statement], attributes: Sequence[Attribute]) -> RawTable:
    """Return a table that stores only the written cells, and expands a column on request."""
    limits.check_shape(len(rows), len(attributes))
    filled_rows = [array("q") for _ in attributes]
    texts = [[attribute.default] for attribute in attributes]
    for position, row in enumerate(rows):
        for index, value in _sparse_entries(row, len(attributes)):
            filled_rows[index].append(position)
            texts[index].append(value)

    def column(index: int) -> pa.Array:
        cells = pa.array(texts[index])
        if (
            attributes[index].kind == "numeric"
            and (values := plain_numbers(cells, ".")) is not None
        ):
            cells = pa.array(values)
        positions = np.zeros(len(rows), dtype=np.int32)
        positions[filled_rows[index]] = np.arange(1, len(cells))
        return cells.take(positions)

    return RawTable([each.name for each in attributes], column, [line for line, _ in rows])


def _checked_values(
    cells: pa.Array, attribute: Attribute, location: Callable[[int], str]
) -> pa.Array:
    """Return a column's cells without quotes, checked against the attribute's declaration.

    A quoted ? is a value if it is declared, and a bare one is always missing. `location` names a
    row for an error message.
    """
    if attribute.kind == "numeric" and (
        cells.type == pa.float64() or not pc.any(pc.match_substring_regex(cells, "['\"]")).as_py()
    ):
        return cells
    distinct = cells.dictionary_encode()
    values = []
    for position, text in enumerate(map(str.strip, distinct.dictionary.to_pylist())):
        value = unquote(text).strip()
        if text in BLANKS or (value in BLANKS and value not in attribute.levels):
            values.append("")
        elif (checked := attribute.checked(value)) is not None:
            values.append(checked)
        else:
            row = pc.index(distinct.indices, position).as_py()
            problem = "the date format" if attribute.kind == "date" else "among the declared values"
            raise InputError(
                f"{location(row).capitalize()} has {value!r}, which is not {problem} of "
                f"{attribute.name!r}."
            )
    texts = pa.array(values, pa.string()).take(distinct.indices)
    return texts.dictionary_encode() if attribute.kind == "nominal" else texts
