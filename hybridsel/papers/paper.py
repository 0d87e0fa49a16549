"""What the two studies share: their packaged config, their data sets and their finished results."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hybridsel.config.yaml_text import read_settings
from hybridsel.data.catalog import CatalogEntry, entries
from hybridsel.errors import InputError, suggest
from hybridsel.experiment.results import Results
from hybridsel.papers import PAPERS
from hybridsel.pipeline.labels import Description, Labeller, method_name
from hybridsel.report.pipeline_scores import descriptions_of, read_scores

_SERVERS = ("openml", "uci")
FOLDER = Path(__file__).parent
Runner = Callable[[dict[str, Any], str], Results]  # runs a config into the subfolder named


def study_config(study: str, wanted: Sequence[str] = (), server: str = "bundled") -> dict[str, Any]:
    """A study's packaged config, on the sets wanted: names or ids of the study's sets, or `all`."""
    settings = read_settings(FOLDER / f"{study}.yaml")
    known = {
        name: entry
        for name, entry in entries().items()
        if PAPERS[study].suite in entry.suites or name in settings["dataset"]
    }
    sources = {name: _source(entry, server) for name, entry in known.items()}
    names = {_source(entry, other): entry.name for entry in known.values() for other in _SERVERS}
    chosen = {}
    for item in list(known) if list(wanted) == ["all"] else wanted or settings["dataset"]:
        if item not in known and item not in names:
            raise InputError(f"{item!r} is not a set of this study. {suggest(item, known)}")
        chosen[names.get(item, item)] = sources.get(item, item)
    return settings | {"dataset": [{"source": s, "name": name} for name, s in chosen.items()]}


def _source(entry: CatalogEntry, server: str) -> str:
    if server == "bundled" and entry.bundled:
        return entry.name
    if server == "uci" and entry.uci_has_table:
        return f"uci:{entry.uci_id}"
    return f"openml:{entry.openml_id}"


def method_names(pipeline: Description) -> tuple[str, str]:
    """The selector and the reducer of a pipeline, or of a grid that has one of each."""
    parts = [pipeline.get(role, "none") for role in ("selector", "reducer")]
    selector, reducer = (part if isinstance(part, str) else method_name(part) for part in parts)
    return selector, reducer


def complete_pipelines(results: Results) -> Iterator[tuple[Description, dict[str, Any]]]:
    """Each pipeline that finished every fold of a data set, and its row of summary.csv."""
    for dataset in read_scores(results, Labeller(descriptions_of(results))):
        yield from ((p.description, p.summary) for p in dataset.pipelines if p.is_complete)
