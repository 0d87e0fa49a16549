"""Helpers for both papers' studies: their packaged configs, data sets and finished results."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hybridsel.config.labels import Description, Labeller, method_name
from hybridsel.config.yaml_text import read_settings
from hybridsel.data.catalog import CatalogEntry, entries
from hybridsel.errors import InputError, suggest
from hybridsel.experiment.results import Results
from hybridsel.papers import PAPERS
from hybridsel.report.pipeline_scores import descriptions_of, read_scores

_SERVERS = ("openml", "uci")  # where a data set can be downloaded
FOLDER = Path(__file__).parent
Runner = Callable[[dict[str, Any], str], Results]  # runs a config into the subfolder named


def study_config(study: str, wanted: Sequence[str] = (), server: str = "bundled") -> dict[str, Any]:
    """Return a study's packaged config, for the `wanted` data sets from the given server.

    `wanted` holds names or ids, such as "uci:174", of the study's data sets, or just "all". By
    default the config's own data sets are used.
    """
    settings = read_settings(FOLDER / f"{study}.yaml")
    known = {
        name: entry
        for name, entry in entries().items()
        if PAPERS[study].suite in entry.suites or name in settings["dataset"]
    }
    name_of_id = {_source(entry, each): entry.name for entry in known.values() for each in _SERVERS}
    if list(wanted) == ["all"]:
        wanted = list(known)
    chosen = {}  # each set's source, by its name
    for item in wanted or settings["dataset"]:
        if item in known:
            chosen[item] = _source(known[item], server)
        elif item in name_of_id:
            chosen[name_of_id[item]] = item
        else:
            raise InputError(f"{item!r} is not a data set of this study. {suggest(item, known)}")
    return settings | {
        "dataset": [{"source": source, "name": name} for name, source in chosen.items()]
    }


def _source(entry: CatalogEntry, server: str) -> str:
    """Return a data set's source on the server, or on OpenML if that server lacks it."""
    if server == "bundled" and entry.bundled:
        return entry.name
    if server == "uci" and entry.uci_has_table:
        return f"uci:{entry.uci_id}"
    return f"openml:{entry.openml_id}"


def method_names(pipeline: Description) -> tuple[str, str]:
    """Return the selector's and the reducer's name in a pipeline, or a grid with one of each."""
    parts = [pipeline.get(role, "none") for role in ("selector", "reducer")]
    selector, reducer = (part if isinstance(part, str) else method_name(part) for part in parts)
    return selector, reducer


def complete_pipelines(results: Results) -> Iterator[tuple[Description, dict[str, Any]]]:
    """Yield the description and summary row of each pipeline, on each data set it completed."""
    for dataset in read_scores(results, Labeller(descriptions_of(results))):
        yield from ((p.description, p.summary) for p in dataset.pipelines if p.is_complete)
