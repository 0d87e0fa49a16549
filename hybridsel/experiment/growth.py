"""How a new run relates to the one that a results folder holds."""

import logging
from collections import Counter
from typing import Any

from hybridsel._core.phrases import listed
from hybridsel.experiment.provenance import changes
from hybridsel.experiment.results import cell_keys
from hybridsel.pipeline.storage.migrations import FOLDER_FORMAT

Record = dict[str, Any]  # the content of run.json
_QUESTION = 16  # the characters of a cell's key that come before the id of its code


def conflict(old: Record, new: Record) -> str | None:
    """Why the new run is another experiment, and not the old one grown or pruned."""
    if old["format_version"] != FOLDER_FORMAT:
        return "it was made by an earlier release of hybridsel"
    before, now = ({each["name"]: each["hash"] for each in run["datasets"]} for run in (old, new))
    if any(before[name] != now[name] for name in before.keys() & now.keys()):
        return "the data differ"
    if set(before.values()).isdisjoint(now.values()):
        return "it has none of these data sets"
    settings = [_fixed_settings(run["config"]) for run in (old, new)]
    differing = [key for key in settings[0] if settings[0][key] != settings[1].get(key)]
    return f"the setting {differing[0]!r} differs" if differing else None


def _fixed_settings(config: Record) -> Record:
    free = ("repeats", "metric")
    evaluation = {key: value for key, value in config["evaluation"].items() if key not in free}
    return {"seed": config["seed"], "encoding": config["encoding"], "evaluation": evaluation}


def adopt(old: Record, new: Record, stored: list[str], reuse: bool) -> None:
    """Name the code that has changed under stored cells. With `reuse`, `new` lists those cells."""
    new["provenance"] = codes = old["provenance"] | new["provenance"]
    latest = {key[:_QUESTION]: key for key in stored if key[_QUESTION:] in codes}
    missing = cell_keys(new).difference(stored)
    stale = {key: latest[key[:_QUESTION]] for key in missing if key[:_QUESTION] in latest}
    if not stale:
        return
    pairs = Counter((found[_QUESTION:], key[_QUESTION:]) for key, found in stale.items())
    changed = sorted({text for before, now in pairs for text in changes(codes[before], codes[now])})
    action = "are reused" if reuse else "are computed again; --reuse would keep them"
    logging.getLogger("hybridsel").warning(
        "Changed since the last run: %s. The %d cells that this affects %s.",
        *(listed(changed, 8), len(stale), action),
    )
    if reuse:
        new["reused"] = [{"cells": len(stale), "changed": changed}]
        for entry in (each for dataset in new["datasets"] for each in dataset["cells"]):
            for kind, keys in entry.items():
                entry[kind] = keys and [stale.get(key, key) for key in keys]
