"""What the two studies share: their packaged config, their data sets and the form of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hybridsel._core.files import write_csv, write_whole
from hybridsel.config.yaml_text import read_settings
from hybridsel.data.catalog import CatalogEntry, entries
from hybridsel.errors import InputError, suggest
from hybridsel.experiment.results import Results
from hybridsel.report.markup import to_latex, to_markdown

FOLDER = Path(__file__).parent
Runner = Callable[[dict[str, Any], str], Results]  # runs a config into the subfolder named


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    data: pd.DataFrame  # for programs
    shown: pd.DataFrame  # for people

    def write(self, folder: Path) -> None:
        write_csv(folder / f"{self.name}.csv", self.data)
        write_whole(
            folder / f"{self.name}.md", to_markdown(self.shown, self.caption, formatted=True)
        )
        write_whole(folder / f"{self.name}.tex", to_latex(self.shown, self.caption, formatted=True))


def study_config(study: str, wanted: Sequence[str] = (), server: str = "bundled") -> dict[str, Any]:
    """A study's packaged config, on the sets wanted: names or ids of the study's sets, or `all`."""
    settings = read_settings(FOLDER / f"{study}.yaml")
    suite = "table1" if study == "hybrid" else study
    known = {
        name: entry
        for name, entry in entries().items()
        if suite in entry.suites or name in settings["dataset"]
    }
    sources = {name: _source(entry, server) for name, entry in known.items()}
    names = {_source(entry, other): entry.name for entry in known.values() for other in _SERVERS}
    chosen = {}
    for item in list(known) if list(wanted) == ["all"] else wanted or settings["dataset"]:
        if item not in known and item not in names:
            raise InputError(f"{item!r} is not a set of this study. {suggest(item, known)}")
        chosen[names.get(item, item)] = sources.get(item, item)
    return settings | {"dataset": [{"source": s, "name": name} for name, s in chosen.items()]}


_SERVERS = ("openml", "uci")


def _source(entry: CatalogEntry, server: str) -> str:
    if server == "bundled" and entry.bundled:
        return entry.name
    if server == "uci" and entry.uci_id:
        return f"uci:{entry.uci_id}"
    return f"openml:{entry.openml_id}"


def formatted(values: "pd.Series[Any]", pattern: str) -> "pd.Series[str]":
    return values.map(lambda value: "" if pd.isna(value) else pattern.format(value))
