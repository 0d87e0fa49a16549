"""The evaluation protocols: which rows train and which rows test."""

from dataclasses import dataclass

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel.config.settings import Evaluation
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.preprocessing.stratify import assign_parts, equal_rows

PAPER_LABEL = "paper (optimistic)"  # in the `protocol` column of a table
PAPER_WARNING = (
    "Optimistic: the paper protocol selects on all rows, labels included, and tests on the rows "
    "that the selector left out. It does not estimate accuracy on new rows."
)


@dataclass(frozen=True, eq=False)
class Split:
    """One fold of one repeat. It is drawn on demand, so a long plan holds no rows."""

    evaluation: Evaluation
    seed: int
    repeat: int
    fold: int

    def test_mask(self, labels: Ints, groups: Ints) -> Mask:
        """The rows held out. The paper protocol holds out none."""
        settings = self.evaluation
        if settings.protocol == "paper":
            return np.zeros(len(labels), dtype=np.bool_)
        shares = [settings.test_size, 1 - settings.test_size]
        if settings.protocol == "cv":
            shares = [1 / settings.folds] * settings.folds
        rng = np.random.default_rng([self.seed, 0 if settings.fixed_split else self.repeat])
        parts = assign_parts(labels, groups, shares, rng)
        # Very uneven groups or classes can leave a part empty; it takes one group from the fullest.
        for empty in np.flatnonzero(np.bincount(parts, minlength=len(shares)) == 0):
            firsts = np.unique(groups, return_index=True)[1]
            donors = firsts[parts[firsts] == np.bincount(parts[firsts]).argmax()]
            parts[groups == groups[donors[np.bincount(groups)[groups[donors]].argmin()]]] = empty
        return parts == self.fold


def folds_per_repeat(evaluation: Evaluation) -> int:
    return evaluation.folds if evaluation.protocol == "cv" else 1


def splits(evaluation: Evaluation, seed: int) -> list[Split]:
    return [
        Split(evaluation, seed, repeat, fold)
        for repeat in range(evaluation.repeats)
        for fold in range(folds_per_repeat(evaluation))
    ]


def split_groups(dataset: Dataset) -> tuple[Ints, list[str]]:
    """Number the sets of rows that stay on one side of every split, with notes for the user."""
    if dataset.groups is not None:
        return dataset.groups, []
    codes, by_nature = equal_rows(dataset.X)
    if by_nature and codes.max() + 1 < len(codes):
        note = "Its columns allow few combinations, so rows repeat by nature: it is split plainly."
        return np.arange(len(codes)), [note]
    return codes, []


def check_splittable(dataset: Dataset, groups: Ints, evaluation: Evaluation) -> list[str]:
    """Refuse a table that the protocol cannot split; return notes on its rare classes."""
    parts = {"cv": evaluation.folds, "holdout": 2, "paper": 1}[evaluation.protocol]
    if (count := groups.max() + 1) < parts:
        unit = "distinct rows" if dataset.groups is None else "groups"
        raise InputError(f"{dataset.name} has only {count} {unit}, too few to split {parts} ways.")
    sizes = zip(dataset.classes, np.bincount(dataset.y), strict=True)
    rare = ", ".join(f"{name!r} ({size})" for name, size in sizes if size < parts)
    return [f"Classes with too few rows to appear in all {parts} parts: {rare}."] if rare else []
