"""What a splitter needs to know of a data set, and whether it can split it."""

import numpy as np

from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import RowFacts, Splitter
from hybridsel.preprocessing.duplicates import equal_rows


def row_facts(dataset: Dataset) -> tuple[RowFacts, list[str]]:
    """The classes and the sets of rows that stay together, with notes for the user."""
    groups, notes = dataset.groups, []
    if groups is None:
        groups, by_chance = equal_rows(dataset.X)
        if by_chance:
            groups = np.arange(len(groups))
            notes = [
                "Its columns allow few combinations, so rows repeat by chance: it is split plainly."
            ]
    return RowFacts(dataset.y, groups), notes


def check_splittable(dataset: Dataset, rows: RowFacts, splitter: Splitter) -> list[str]:
    """Refuse a table that the splitter cannot split; return notes on its rare classes."""
    parts = splitter.parts
    if (count := rows.groups.max() + 1) < parts:
        unit = "distinct rows" if dataset.groups is None else "groups"
        raise InputError(f"{dataset.name} has only {count} {unit}, too few to split {parts} ways.")
    sizes = zip(dataset.classes, np.bincount(dataset.y), strict=True)
    rare = ", ".join(f"{name!r} ({size})" for name, size in sizes if size < parts)
    return [f"Classes with too few rows to appear in all {parts} parts: {rare}."] if rare else []
