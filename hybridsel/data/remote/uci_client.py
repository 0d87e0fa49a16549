"""Data sets of the UCI repository."""

import json
from pathlib import Path
from typing import Any

import requests

from hybridsel.data import catalog
from hybridsel.data.remote import servers
from hybridsel.data.remote.servers import DownloadError, Facts, Progress
from hybridsel.errors import InputError
from hybridsel.task import TaskName

_MIN_ROW_SHARE = 0.95  # of the stated number of rows, which is not always exact
# The types that a target may have in each task. UCI gives Integer to codes and counts alike.
_TARGET_TYPES: dict[TaskName, set[str]] = {
    "classification": {"Categorical", "Binary", "Integer"},
    "regression": {"Continuous", "Integer"},
}


def download_set(key: str, path: Path, progress: Progress) -> Facts:
    """Save a data set's CSV file at `path`, and return its description."""
    description = servers.with_retries(lambda: _describe(key))
    if not description["data_url"]:
        problem = "UCI offers this set only as an archive, with no CSV file."
        if entry := catalog.find("uci", int(key)):
            other = f"the bundled {entry.name}" if entry.bundled else f"openml:{entry.openml_id}"
            raise InputError(f"{problem} Use {other}.")
        raise InputError(f"{problem} Download it from UCI's site, and give the table's path.")

    def save() -> None:
        servers.download(description["data_url"], path, progress)
        _check_csv(path, description)

    def columns_with(field: str, value: str) -> list[str]:
        return [each["name"] for each in description["variables"] if each.get(field) == value]

    servers.with_retries(save)
    mark = description.get("missing_values_symbol")
    return Facts(
        int(description["uci_id"]),
        description["name"],
        description.get("last_updated") or "",
        targets=columns_with("role", "Target"),
        ignored=columns_with("role", "Other"),
        ids=columns_with("role", "ID"),
        nominal=columns_with("type", "Categorical"),
        missing=[str(mark)] if mark else [],
        task=_stated_task(description),
        continuous=columns_with("type", "Continuous"),
    )


def _stated_task(description: dict[str, Any]) -> TaskName | None:
    """Return the set's task, if UCI lists only one of the two and its targets' types agree."""
    tasks = [task for task in _TARGET_TYPES if task.title() in (description.get("tasks") or ())]
    types = {each.get("type") for each in description["variables"] if each.get("role") == "Target"}
    return tasks[0] if len(tasks) == 1 and types and types <= _TARGET_TYPES[tasks[0]] else None


def _describe(key: str) -> dict[str, Any]:
    """Request the description of the data set with this id from UCI's API."""
    response = requests.get(servers.address("uci"), {"id": key}, timeout=servers.TIMEOUT)
    if response.status_code != 404:
        response.raise_for_status()
        reply = json.loads(response.content)
        if reply["status"] == 200:
            return reply["data"]
        if reply["status"] not in (400, 404):
            raise DownloadError(f"it reports status {reply['status']}")
    raise InputError("UCI has no such data set.")


def _check_csv(path: Path, description: dict[str, Any]) -> None:
    """Raise DownloadError unless the file has a described column and nearly all stated rows.

    UCI publishes no checksum, so this check takes the place of one.
    """
    table = servers.read_download(path)
    if all(table.match(each["name"]) is None for each in description["variables"]):
        raise DownloadError("the file does not match its description")
    rows, stated_rows = len(table.lines), description.get("num_instances") or 1
    if rows < _MIN_ROW_SHARE * stated_rows:
        raise DownloadError(f"the file has {rows:,} of {stated_rows:,} rows")
