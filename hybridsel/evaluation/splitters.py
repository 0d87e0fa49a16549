"""The registry of splitters, which divide a data set's rows into training and test rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hybridsel._core.arrays import Float64, Ints, Mask
from hybridsel.errors import InputError
from hybridsel.sampling.rows import Rows

PAPER_LABEL = "paper (optimistic)"
PAPER_WARNING = (
    "Optimistic: the paper protocol selects on all rows, labels included, and tests on the rows "
    "that the selector left out. It does not estimate accuracy on new rows."
)


class Split(NamedTuple):
    """The positions of the training rows and of the test rows of one fold."""

    train: Ints
    test: Ints | None  # None means the rows that the selector leaves out

    @classmethod
    def holding_out(cls, tested: Mask) -> "Split":
        """Return the split that tests the masked rows and trains on all others."""
        return cls(np.flatnonzero(~tested), np.flatnonzero(tested))


@dataclass(frozen=True, kw_only=True)
class Splitter(ABC):
    """The base of the evaluation protocols. Its fields are its keys in a config.

    A splitter computes each split on demand from a seed, and so holds no rows.
    """

    label: ClassVar[str]  # in the `protocol` column of a table
    caveat: ClassVar[str] = ""  # a warning that is shown with all of its results
    holds_out: ClassVar[bool] = True  # if not, there are no controls and no intervals

    repeats: int = 1
    fixed_split: bool = False  # if true, all repeats use the same split

    @property
    @abstractmethod
    def parts(self) -> int:
        """The number of random parts that it divides the rows into; 1 if it draws none."""

    @property
    def folds_per_repeat(self) -> int:
        return 1

    def identity(self) -> dict[str, Any]:
        """Return what a trial's key records of the splitter. More repeats do not change it."""
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return settings | {"repeats": None, "kind": self.label}

    def fold_ids(self) -> list[tuple[int, int]]:
        """Return the repeat number and the fold number of each split."""
        return [
            (repeat, fold)
            for repeat in range(self.repeats)
            for fold in range(self.folds_per_repeat)
        ]

    @abstractmethod
    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        """Return the training and test rows of one fold of one repeat."""

    @abstractmethod
    def _describe_once(self) -> str:
        """Return a phrase that describes a single repeat."""

    def describe(self) -> str:
        """Return the protocol in words, such as "5-fold cross-validation, 2 times"."""
        if self.repeats == 1:
            return self._describe_once()
        repeated = f"{self._describe_once()}, {self.repeats} times"
        return f"{repeated} on the same split" if self.fixed_split else repeated

    def _random_parts(self, rows: Rows, shares: Sequence[float], seed: int, repeat: int) -> Ints:
        """Return the part of each row, in a random stratified partition of whole groups.

        The parts get about the given shares of the rows, and none is left empty.
        """
        from hybridsel.sampling.stratify import assign_parts  # a report needs no compiler

        groups = rows.groups
        rng = np.random.default_rng([seed, 0 if self.fixed_split else repeat])
        parts = assign_parts(rows.strata, groups, shares, rng)
        # Very uneven groups or classes can leave a part empty.
        for empty in np.flatnonzero(np.bincount(parts, minlength=len(shares)) == 0):
            parts[groups == _group_to_move(groups, parts)] = empty
        return parts


def _group_to_move(groups: Ints, parts: Ints) -> int:
    """Return a group to fill an empty part: the smallest of the part with the most groups."""
    numbers, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
    group_parts = parts[first_rows]
    in_fullest = group_parts == np.bincount(group_parts).argmax()
    return int(numbers[in_fullest][sizes[in_fullest].argmin()])


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Splitter):
    """Repeated stratified k-fold cross-validation that keeps each group in one fold."""

    label = "cv"

    folds: int = 5
    repeats: int = 2

    @property
    def parts(self) -> int:
        return self.folds

    @property
    def folds_per_repeat(self) -> int:
        return self.folds

    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        shares = [1 / self.folds] * self.folds
        return Split.holding_out(self._random_parts(rows, shares, seed, repeat) == fold)

    def _describe_once(self) -> str:
        return f"{self.folds}-fold cross-validation"


@dataclass(frozen=True, kw_only=True)
class Holdout(Splitter):
    """A random stratified split that tests about `test_size` of the rows, in whole groups."""

    label = "holdout"
    parts = 2

    test_size: float = 0.25

    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        shares = [self.test_size, 1 - self.test_size]
        return Split.holding_out(self._random_parts(rows, shares, seed, repeat) == 0)

    def _describe_once(self) -> str:
        return f"{100 * self.test_size:.3g} % of the rows held out"


@dataclass(frozen=True, kw_only=True)
class PaperProtocol(Splitter):
    """The hybrid paper's optimistic protocol: select on all rows, and test on those left out."""

    label = PAPER_LABEL
    caveat = PAPER_WARNING
    holds_out = False
    parts = 1

    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        return Split(np.arange(len(rows)), None)

    def _describe_once(self) -> str:
        return "paper protocol (optimistic)"


@dataclass(frozen=True, kw_only=True)
class ForwardChaining(CrossValidation):
    """Cross-validation in time, which always trains on the past.

    The time is cut into `folds` + 1 periods. Each period but the first is tested once, after
    training on all periods before it.
    """

    label = "cv in time"

    repeats: int = 1

    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        periods = _periods(rows, np.arange(1, self.folds + 1) / (self.folds + 1))
        return _without_tested_groups(rows, periods <= fold, periods == fold + 1)

    def _describe_once(self) -> str:
        return f"{self.folds} periods, each tested after training on the time before it"


@dataclass(frozen=True, kw_only=True)
class LatestHoldout(Holdout):
    """A split in time that tests the latest `test_size` of the rows."""

    label = "holdout in time"

    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        latest = _periods(rows, np.array([1 - self.test_size])) == 1
        return _without_tested_groups(rows, ~latest, latest)

    def _describe_once(self) -> str:
        return f"the latest {super()._describe_once()}"


def _periods(rows: Rows, shares: Float64) -> Ints:
    """Return the period of each row, numbered from 0 in the order of time.

    The periods end near the given cumulative shares of the rows. Rows with equal times are in the
    same period.
    """
    assert rows.time is not None
    _, time_ranks, sizes = np.unique(rows.time, return_inverse=True, return_counts=True)
    if len(sizes) <= len(shares):
        raise InputError(
            f"The time has {len(sizes)} values, too few for {len(shares) + 1} periods."
        )
    starts = 1 + np.abs(sizes.cumsum() / len(time_ranks) - shares[:, None]).argmin(axis=1)
    # Move the boundaries so that each period has at least one distinct time.
    order = np.arange(len(starts))
    starts = np.minimum(np.maximum.accumulate(starts - order), len(sizes) - len(starts)) + order
    return np.searchsorted(starts, time_ranks, side="right")


def _without_tested_groups(rows: Rows, earlier: Mask, tested: Mask) -> Split:
    """Return a split that trains on the earlier rows, except those in a tested row's group.

    Raise an `InputError` if that removes more than half of the earlier rows.
    """
    train = earlier & ~np.isin(rows.groups, rows.groups[tested])
    if 2 * train.sum() < earlier.sum():
        raise InputError(
            "Most earlier rows share a group with later ones, or are their copies, so they "
            "cannot be split by time and by group. Name a finer id as `groups`, or set "
            "`groups` (--groups) to none to split by time alone."
        )
    return Split(np.flatnonzero(train), np.flatnonzero(tested))


@dataclass(frozen=True, kw_only=True)
class GivenSplits(Splitter):
    """The splits that came with the data. More repeats change only the methods' seeds."""

    label = "given"
    parts = 1

    source: str
    splits: Mapping[tuple[int, int], Split] = field(compare=False)  # by repeat and fold

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"ids": list(self.splits)}

    @property
    def folds_per_repeat(self) -> int:
        return len(self.splits)

    def fold_ids(self) -> list[tuple[int, int]]:
        offsets = [run * self._given_repeats for run in range(self.repeats)]
        return [(offset + repeat, fold) for offset in offsets for repeat, fold in self.splits]

    def split(self, rows: Rows, seed: int, repeat: int, fold: int) -> Split:
        return self.splits[repeat % self._given_repeats, fold]

    @property
    def _given_repeats(self) -> int:
        """The number of repeats among the splits that came with the data."""
        return 1 + max(repeat for repeat, _ in self.splits)

    def _describe_once(self) -> str:
        if len(self.splits) == 1:
            return f"the {self.source}"
        return f"the {len(self.splits)} splits of the {self.source}"


# The splitters, by their names in a config.
SPLITTERS: dict[str, type[Splitter]] = {
    "cv": CrossValidation,
    "holdout": Holdout,
    "paper": PaperProtocol,
}
# The splitter that replaces each random one for a data set with a time column.
IN_TIME: dict[type[Splitter], type[Splitter]] = {
    CrossValidation: ForwardChaining,
    Holdout: LatestHoldout,
}
