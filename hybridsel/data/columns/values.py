"""Whole columns of a RawTable, as numbers or as labels."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints, Mask
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.numbers import (
    BLANKS,
    ParsedNumbers,
    is_marked,
    marked_numbers,
    parse_numbers,
    plain_numbers,
)
from hybridsel.data.readers.raw import RawTable, as_text, tidy
from hybridsel.errors import InputError

_DECIMAL = re.compile(r"[+-]?[0-9]+(\.[0-9]+(e[+-]?[0-9]+)?)?", re.IGNORECASE)


@dataclass(frozen=True)
class TextCells:
    """A column as its distinct texts, and each row's position among them, or -1 if missing."""

    texts: pa.Array
    codes: Ints
    decimal: str | None

    @cached_property
    def parsed(self) -> ParsedNumbers:
        return parse_numbers(self.texts, self.decimal)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each text to one for each row, with NaN for a missing cell."""
        return np.append(values, np.float32("nan")).take(self.codes)

    def among(self, chosen: Mask) -> Mask:
        """The rows that hold one of the chosen texts."""
        return np.append(chosen, False)[self.codes]

    def at(self, row: int) -> str:
        return self.texts[self.codes[row]].as_py()

    def take(self, rows: Ints) -> "TextCells":
        """These rows, with only the texts that they hold."""
        codes = self.codes[rows]
        used = np.bincount(codes + 1, minlength=len(self.texts) + 1)[1:] > 0
        renumbered = np.append(np.cumsum(used) - 1, -1)
        return TextCells(self.texts.filter(used), renumbered[codes], self.decimal)

    def labels(self, levels: tuple[str, ...] | None = None) -> tuple[Ints, tuple[str, ...]]:
        """Each text's position in `levels` or -1, and the levels: by default its own, sorted."""
        labels = [_label(text) for text in self.texts.to_pylist()]
        if levels is None:
            levels = tuple(sorted(set(labels), key=_natural_order))
        position = {level: index for index, level in enumerate(levels)}
        return np.array([position.get(label, -1) for label in labels], dtype=np.intp), levels


Cells = Float64 | TextCells


def read_columns(
    table: RawTable, wanted: Collection[int], labels: Collection[int], options: SourceOptions
) -> dict[int, Cells]:
    """The wanted columns: as numbers if that is plainly all they hold, except for `labels`."""
    if not table.lines:
        raise InputError("There are no data rows.")
    decimal = options.decimal or table.decimal
    marks = marked_numbers(options.missing, decimal)
    columns: dict[int, Cells] = {}
    for index in wanted:
        cells = table.column(index)
        values = None if index in labels else plain_numbers(cells, decimal)
        if values is None:
            columns[index] = _text(cells, options.missing, decimal)
        else:
            columns[index] = np.where(np.isin(values, marks), np.nan, values) if marks else values
    return columns


def _text(cells: pa.Array, missing: tuple[str, ...], decimal: str | None) -> TextCells:
    column = as_text(cells).dictionary_encode()
    texts = pc.utf8_trim_whitespace(column.dictionary)
    if missing:
        texts = pc.if_else(is_marked(texts, missing, decimal), "", texts)
    texts = pc.if_else(pc.is_in(texts, pa.array(BLANKS)), None, texts)
    distinct = texts.dictionary_encode()
    codes = distinct.indices.fill_null(-1).to_numpy().astype(np.min_scalar_type(-len(texts) - 1))
    return TextCells(distinct.dictionary, codes.take(column.indices.to_numpy()), decimal)


def _label(text: str) -> str:
    """A category's name. 2.0 is 2, since file formats disagree on how to write it."""
    text = tidy(text)
    number = re.sub(r",0$", ".0", text)
    if "." in number and _DECIMAL.fullmatch(number) and float(number).is_integer():
        return str(int(float(number))) if abs(float(number)) < 2**53 else text
    return text


def _natural_order(label: str) -> tuple[object, ...]:
    """Numbers by value, then words by the alphabet with runs of digits by value."""
    if _DECIMAL.fullmatch(label):
        return 0, float(label), label
    parts = re.split(r"([0-9]+)", label.casefold())
    return 1, [float(part) if index % 2 else part for index, part in enumerate(parts)], label
