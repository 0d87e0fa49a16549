"""The conversion of a server's copy of a catalog set to the papers' table, and its check."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, Self

import pyarrow.compute as pc

from hybridsel.data import catalog
from hybridsel.data.readers.raw import RawTable, as_text


class CatalogCopy(NamedTuple):
    """A catalog entry, with the recipe for its copy on one server."""

    entry: catalog.CatalogEntry
    recipe: catalog.ServerRecipe

    @classmethod
    def find(cls, service: str, server_id: int) -> Self | None:
        """Return the copy that has this id on "openml" or "uci", or None if it is unknown."""
        entry = catalog.find(service, server_id)
        if entry is None or (service == "uci" and not entry.uci_has_table):
            return None
        return cls(entry, entry.openml if service == "openml" else entry.uci)

    @property
    def names(self) -> list[str]:
        """The columns that the catalog expects the file to have."""
        return [name for name in (self.recipe.target, *self.recipe.drop) if name]

    def apply(self, table: RawTable) -> RawTable:
        """Return the table with the papers' target, and without the columns that they lack."""
        excluded = dict(table.excluded)
        if len(table.targets) > 1:  # a lone former target is a feature in the papers
            excluded |= dict.fromkeys(table.targets, "another target")
        for name in self.recipe.drop:
            if (index := table.match(name)) is not None:
                excluded[index] = f"not an input of the catalog's {self.entry.name}"
        target = table.match(self.recipe.target)
        targets = table.targets if target is None else (target,)
        return replace(table, targets=targets, excluded=excluded)

    def differences(self, table: RawTable, missing: Collection[str]) -> list[str]:
        """Return a phrase for each count of rows, features or classes that is not the catalog's.

        An empty column does not count as a feature. `missing` holds the marks for a missing cell.
        """

        def count_values(index: int) -> int:
            cells = pc.unique(as_text(table.column(index))).to_pylist()
            return len({cell.strip() for cell in cells} - {"", "?", *missing})

        columns = set(range(len(table.names))).difference(table.targets, table.excluded)
        features = sum(count_values(index) > 0 for index in columns)
        if not table.targets:  # the user names one of the columns
            features, classes = features - 1, self.entry.classes
        elif len(table.targets) == 1:
            classes = count_values(table.targets[0])
        else:  # an indicator for each class
            classes = len(table.targets)
        return [
            f"{count:,} {what} instead of {expected:,}"
            for what, count, expected in (
                ("rows", len(table.lines), self.entry.server_rows),
                ("features", features, self.entry.features),
                ("classes", classes, self.entry.classes),
            )
            if count != expected
        ]
