"""A data set on a server, with the roles that the server and our catalog give its columns."""

from collections.abc import Iterable
from dataclasses import replace

from hybridsel.data import catalog
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.by_format import read_file
from hybridsel.data.readers.raw import RawTable
from hybridsel.data.remote import cache


def read_remote(
    source: str, options: SourceOptions
) -> tuple[RawTable, SourceOptions, dict[str, str]]:
    """The table, the options with the server's mark for a missing cell, and the origin."""
    download = cache.fetch(source)
    facts = download.facts
    table = read_file(download.path, SourceOptions(header=True))
    table = replace(
        table,
        decimal=".",
        nominal=table.nominal.union(_positions(table, facts.nominal)),
        targets=_positions(table, facts.targets),
        excluded=dict.fromkeys(_positions(table, facts.ignored), "not a feature, says the server"),
    )
    for entry in catalog.entries().values():
        if download.service == "openml" and facts.id == entry.openml_id:
            table = _as_in_papers(table, entry.name, entry.openml, options)
        elif download.service == "uci" and facts.id == entry.uci_id:
            table = _as_in_papers(table, entry.name, entry.uci, options)
    origin = {
        "id": str(facts.id),
        "title": facts.title,
        "version": facts.version,
        "sha256": download.sha256,
        "server": download.server,
    }
    return table, options.model_copy(update={"missing": (*options.missing, *facts.missing)}), origin


def _as_in_papers(
    table: RawTable, name: str, recipe: catalog.ServerRecipe, options: SourceOptions
) -> RawTable:
    targets = _positions(table, [recipe.target]) or table.targets
    if table.targets and targets != table.targets and options.target is None:
        table.notes.append(
            f"The target is {table.names[targets[0]]!r}, as in the catalog's {name}."
        )
    excluded = dict(table.excluded)
    if len(table.targets) > 1:  # a lone former target is a feature in the papers
        excluded |= dict.fromkeys(table.targets, "another target")
    reason = f"not a feature of the catalog's {name}"
    excluded |= dict.fromkeys(_positions(table, recipe.drop), reason)
    return replace(table, targets=targets, excluded=excluded)


def _positions(table: RawTable, names: Iterable[str]) -> tuple[int, ...]:
    return tuple(index for name in names if (index := table.match(name)) is not None)
