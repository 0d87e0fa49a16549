"""A labelled table, as every command sees it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hybridsel._core.arrays import Float64, Ints, Mask


@dataclass(frozen=True)
class Column:
    """A feature. A categorical one has `levels`, in the order of its codes."""

    name: str
    levels: tuple[str, ...] | None = None

    def term(self, code: float) -> str:
        """The name of the indicator of one level, or of the column itself if `code` is NaN."""
        if self.levels is None or np.isnan(code):
            return self.name
        return f"{self.name}={self.levels[int(code)]}"


@dataclass(frozen=True, eq=False)
class Dataset:
    """One column of X a feature, with category codes as numbers and NaN for a missing cell."""

    name: str
    X: Float64
    y: Ints  # positions in `classes`
    columns: tuple[Column, ...]
    target: str
    classes: tuple[str, ...]
    source_rows: Ints  # each row's position among the source's data rows, from 0
    groups: Ints | None = None  # numbers from 0
    notes: tuple[str, ...] = ()  # what was left out, and why
    origin: Mapping[str, str] = field(default_factory=dict)  # source, and a server's id and version

    @property
    def categorical(self) -> Mask:
        return np.array([column.levels is not None for column in self.columns], dtype=np.bool_)

    @cached_property
    def digest(self) -> str:
        """A hash of all that results depend on. It is the same for any file form of one table."""
        digest = hashlib.sha256(repr((self.X.shape, self.columns, self.classes)).encode())
        for array in (self.X, self.y, self.groups):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()
