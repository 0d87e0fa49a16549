"""A server's copy of a catalog set: how it becomes the papers' table, and whether it is."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, Self

import pyarrow.compute as pc

from hybridsel.data import catalog
from hybridsel.data.readers.raw import RawTable, as_text


class CatalogCopy(NamedTuple):
    entry: catalog.CatalogEntry
    recipe: catalog.ServerRecipe

    @classmethod
    def find(cls, service: str, server_id: int) -> Self | None:
        entry = catalog.find(service, server_id)
        if entry is None or (service == "uci" and not entry.uci_has_table):
            return None
        return cls(entry, entry.openml if service == "openml" else entry.uci)

    @property
    def names(self) -> list[str]:
        """The columns that the catalog expects the file to have."""
        return [name for name in (self.recipe.target, *self.recipe.drop) if name]

    def apply(self, table: RawTable) -> RawTable:
        """The table with the papers' target and features."""
        excluded = dict(table.excluded)
        if len(table.targets) > 1:  # a lone former target is a feature in the papers
            excluded |= dict.fromkeys(table.targets, "another target")
        for name in self.recipe.drop:
            if (index := table.match(name)) is not None:
                excluded[index] = f"not a feature of the catalog's {self.entry.name}"
        target = table.match(self.recipe.target)
        targets = table.targets if target is None else (target,)
        return replace(table, targets=targets, excluded=excluded)

    def differences(self, table: RawTable, missing: Collection[str]) -> list[str]:
        """How the table's counts differ from the catalog's. An empty column is no feature."""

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
