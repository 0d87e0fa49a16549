"""The splitters, listed once: which rows train, and which rows test."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints, Mask

PAPER_LABEL = "paper (optimistic)"
PAPER_WARNING = (
    "Optimistic: the paper protocol selects on all rows, labels included, and tests on the rows "
    "that the selector left out. It does not estimate accuracy on new rows."
)


class RowFacts(NamedTuple):
    """What a splitter may know of the rows."""

    labels: Ints
    groups: Ints  # numbers from 0; the rows of one stay on one side


class Split(NamedTuple):
    train: Ints
    test: Ints | None  # None for the rows that the selector leaves out

    @classmethod
    def holding_out(cls, tested: Mask) -> "Split":
        return cls(np.flatnonzero(~tested), np.flatnonzero(tested))


@dataclass(frozen=True, kw_only=True)
class Splitter(ABC):
    """Its fields are its keys in a config. It draws a split on demand, and so holds no rows."""

    label: ClassVar[str]  # in the `protocol` column of a table
    caveat: ClassVar[str] = ""  # goes wherever its figures go
    holds_out: ClassVar[bool] = True  # if not, there are no controls and no intervals

    repeats: int = 1
    fixed_split: bool = False

    @property
    @abstractmethod
    def parts(self) -> int:
        """How many ways it cuts the rows."""

    @property
    def folds_per_repeat(self) -> int:
        return 1

    def fold_ids(self) -> list[tuple[int, int]]:
        """The repeat and the fold of each split."""
        return [(r, fold) for r in range(self.repeats) for fold in range(self.folds_per_repeat)]

    @abstractmethod
    def split(self, rows: RowFacts, seed: int, repeat: int, fold: int) -> Split: ...

    @abstractmethod
    def _describe_once(self) -> str: ...

    def describe(self) -> str:
        if self.repeats == 1:
            return self._describe_once()
        again = f"{self._describe_once()}, {self.repeats} times"
        return f"{again} on the same split" if self.fixed_split else again

    def _deal(self, rows: RowFacts, shares: Sequence[float], seed: int, repeat: int) -> Ints:
        """A part for each row, by class and in whole groups."""
        from hybridsel.preprocessing.stratify import assign_parts  # a report needs no compiler

        labels, groups = rows.labels, rows.groups
        rng = np.random.default_rng([seed, 0 if self.fixed_split else repeat])
        parts = assign_parts(labels, groups, shares, rng)
        # Very uneven groups or classes can leave a part empty; it takes one group from the fullest.
        for empty in np.flatnonzero(np.bincount(parts, minlength=len(shares)) == 0):
            firsts = np.unique(groups, return_index=True)[1]
            donors = firsts[parts[firsts] == np.bincount(parts[firsts]).argmax()]
            parts[groups == groups[donors[np.bincount(groups)[groups[donors]].argmin()]]] = empty
        return parts


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Splitter):
    label = "cv"

    folds: int = 5
    repeats: int = 2

    @property
    def parts(self) -> int:
        return self.folds

    @property
    def folds_per_repeat(self) -> int:
        return self.folds

    def split(self, rows: RowFacts, seed: int, repeat: int, fold: int) -> Split:
        shares = [1 / self.folds] * self.folds
        return Split.holding_out(self._deal(rows, shares, seed, repeat) == fold)

    def _describe_once(self) -> str:
        return f"{self.folds}-fold cross-validation"


@dataclass(frozen=True, kw_only=True)
class Holdout(Splitter):
    label = "holdout"
    parts = 2

    test_size: float = 0.25

    def split(self, rows: RowFacts, seed: int, repeat: int, fold: int) -> Split:
        shares = [self.test_size, 1 - self.test_size]
        return Split.holding_out(self._deal(rows, shares, seed, repeat) == 0)

    def _describe_once(self) -> str:
        return f"{100 * self.test_size:.3g} % of the rows held out"


@dataclass(frozen=True, kw_only=True)
class PaperProtocol(Splitter):
    label, caveat, holds_out = PAPER_LABEL, PAPER_WARNING, False
    parts = 1

    def split(self, rows: RowFacts, seed: int, repeat: int, fold: int) -> Split:
        return Split(np.arange(len(rows.labels)), None)

    def _describe_once(self) -> str:
        return "paper protocol (optimistic)"


SPLITTERS: dict[str, type[Splitter]] = {
    "cv": CrossValidation,
    "holdout": Holdout,
    "paper": PaperProtocol,
}
