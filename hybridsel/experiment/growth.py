"""Resuming and extending the experiment that a results folder already holds."""

import logging
from typing import Any

from hybridsel._core.phrases import counted, listed
from hybridsel.experiment.provenance import changes, uncheckable
from hybridsel.experiment.results import trial_keys
from hybridsel.experiment.trial_store import QUESTION_LENGTH
from hybridsel.pipeline.storage.migrations import hashing_of

Record = dict[str, Any]  # the content of run.json


def conflict(old: Record, new: Record) -> str | None:
    """Return why the new run is another experiment, or None if it may share the old folder.

    A run may add or remove data sets, pipelines and repeats, and may change the metric.
    """
    if hashing_of(old) != hashing_of(new):
        return "it was made by an earlier release of hybridsel"
    if old["task"] != new["task"]:
        return f"its task is {old['task']}"
    before, now = ({each["name"]: each["hash"] for each in run["datasets"]} for run in (old, new))
    if any(before[name] != now[name] for name in before.keys() & now.keys()):
        return "the data differ"
    if set(before.values()).isdisjoint(now.values()):
        return "it has none of these data sets"
    settings = [_fixed_settings(run["config"]) for run in (old, new)]
    differing = [key for key in settings[0] if settings[0][key] != settings[1].get(key)]
    return f"the setting {differing[0]!r} differs" if differing else None


def _fixed_settings(config: Record) -> Record:
    """Return the settings that must stay the same for a folder's trials to remain valid."""
    free = ("repeats", "metric")  # these change no finished trial
    evaluation = {key: value for key, value in config["evaluation"].items() if key not in free}
    return {"seed": config["seed"], "encoding": config["encoding"], "evaluation": evaluation}


def adopt(old: Record, new: Record, stored: list[str], reuse: bool) -> None:
    """Carry the old record's provenance into `new`, and warn of trials whose code has changed.

    `stored` lists the keys of the trials on disk, the oldest first. With `reuse`, `new` is changed
    to list such stale trials in place of those that would be computed again.
    """
    new["provenance"] = codes = old["provenance"] | new["provenance"]
    latest = {_question(key): key for key in stored if _code(key) in codes}
    missing = trial_keys(new).difference(stored)
    # For a missing trial, the stored one that answers its question with other code.
    stale = {key: latest[_question(key)] for key in missing if _question(key) in latest}
    if not stale:
        return
    pairs = {(_code(stored_key), _code(key)) for key, stored_key in stale.items()}
    changed = sorted({text for before, now in pairs for text in changes(codes[before], codes[now])})
    unchecked = sorted({text for _, now in pairs for text in uncheckable(codes[now])})
    if not (changed or unchecked):
        changed = ["the modules that the methods import"]
    reasons = {"Changed since the last run": changed, "Cannot be checked for changes": unchecked}
    logging.getLogger("hybridsel").warning(
        "%s. The %s that this affects %s %s.",
        ". ".join(f"{title}: {listed(texts, 8)}" for title, texts in reasons.items() if texts),
        counted(len(stale), "trial"),
        "is" if len(stale) == 1 else "are",
        "reused" if reuse else "computed again; --reuse keeps stored trials",
    )
    if reuse:
        changed += [f"possibly {text}" for text in unchecked]
        new["reused"] = [{"cells": len(stale), "changed": changed}]
        for entry in (each for dataset in new["datasets"] for each in dataset["cells"]):
            for kind, keys in entry.items():
                if keys:
                    entry[kind] = [stale.get(key, key) for key in keys]


def _question(key: str) -> str:
    """Return the part of a trial's key that hashes its data, split and pipeline."""
    return key[:QUESTION_LENGTH]


def _code(key: str) -> str:
    """Return the part of a trial's key that identifies the code and libraries."""
    return key[QUESTION_LENGTH:]
