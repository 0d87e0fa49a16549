"""Downloads from OpenML and the UCI repository."""

import hashlib
import json
import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partialmethod
from http.client import HTTPResponse
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from hybridsel.data import limits
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.by_format import read_file
from hybridsel.errors import InputError

TIMEOUT = 15.0  # the seconds that a server may stay silent

Progress = Callable[[int, int | None], object]  # takes the bytes so far, and in all if known


class Facts(NamedTuple):
    """What a server says about a data set."""

    id: int
    title: str
    version: str
    targets: list[str]
    ignored: list[str]
    nominal: list[str]
    missing: list[str]


def address(service: str) -> str:
    """The root of a service's API. A bare host in the environment gets the usual path."""
    host, path = {
        "openml": ("https://www.openml.org", "/api/v1/xml"),
        "uci": ("https://archive.ics.uci.edu", "/api/dataset"),
    }[service]
    url = (os.environ.get(f"HYBRIDSEL_{service.upper()}_URL") or host).rstrip("/")
    return url if url.endswith(path) else url.removesuffix("/api") + path


def from_openml(key: str, path: Path, progress: Progress) -> Facts:
    """Save a set's ARFF file. The client describes it, but downloads with no limit on size."""
    with _openml_client(path.parent) as openml:
        try:
            found = openml.datasets.get_dataset(key)
        except (openml.exceptions.OpenMLServerNoResult, RuntimeError):
            raise InputError("OpenML has no such data set.") from None
        except openml.exceptions.OpenMLPrivateDatasetError:
            raise InputError("This data set is private.") from None
        except openml.exceptions.OpenMLServerException as error:
            raise ConnectionError(f"it reports {error.message}") from None
        except openml.exceptions.OpenMLServerError as error:
            status = re.search(r"Status code: ([3-5]\d\d)", str(error))
            raise (ConnectionError(f"HTTP status {status[1]}") if status else error) from None
    checksum = _download(found.url, path, progress)
    if found.md5_checksum not in (None, checksum):
        raise ConnectionError("the file does not match its checksum")
    targets = found.default_target_attribute.split(",") if found.default_target_attribute else []
    ignored = ",".join(filter(None, [found.row_id_attribute, *(found.ignore_attribute or [])]))
    ignored_names = [name.strip("\"' ") for name in ignored.split(",") if name]
    return Facts(found.dataset_id, found.name, str(found.version), targets, ignored_names, [], [])


def from_uci(key: str, path: Path, progress: Progress) -> Facts:
    """Save a set's CSV file. It has no checksum, so its columns and rows are checked instead."""
    try:
        with _get(f"{address('uci')}?{urlencode({'id': key})}") as response:
            reply = json.loads(response.read(1 << 26))
    except HTTPError as error:
        if error.code != 404:
            raise
        reply = {"status": 404}
    if reply["status"] in (400, 404):
        raise InputError("UCI has no such data set.")
    found = reply["data"]
    if not found["data_url"]:
        raise InputError("UCI has no CSV file of this set. Download it and give its path.")
    _download(found["data_url"], path, progress)
    variables = found["variables"]
    _check_csv(path, [each["name"] for each in variables], found.get("num_instances") or 1)
    return Facts(
        int(found["uci_id"]),
        found["name"],
        found.get("last_updated") or "",
        targets=[each["name"] for each in variables if each["role"] == "Target"],
        ignored=[each["name"] for each in variables if each["role"] in ("ID", "Other")],
        nominal=[each["name"] for each in variables if each.get("type") == "Categorical"],
        missing=[str(mark)] if (mark := found.get("missing_values_symbol")) else [],
    )


def _check_csv(path: Path, names: list[str], stated_rows: int) -> None:
    try:
        table = read_file(path, SourceOptions(header=True))
        rows = len(table.lines)
    except InputError:
        raise ConnectionError("the file is not a whole table") from None
    if all(table.match(name) is None for name in names):
        raise ConnectionError("the file is not the table described")
    if rows < 0.95 * stated_rows:  # the stated counts are not exact
        raise ConnectionError(f"the file has {rows:,} of {stated_rows:,} rows")


def _get(url: str) -> HTTPResponse:
    if not url.startswith(("http://", "https://")):
        raise ConnectionError(f"{url!r} is not a web address")
    return urlopen(url, timeout=TIMEOUT)


def _download(url: str, path: Path, progress: Progress) -> str:
    """Save a file and return its MD5 hash."""
    checksum, size = hashlib.md5(usedforsecurity=False), 0
    with _get(url) as response, path.open("wb") as file:
        total = response.length
        while block := response.read1(1 << 20):
            size += file.write(block)
            limits.check_size(total or size, total or size)
            checksum.update(block)
            progress(size, total)
    if size < (total or 0):
        raise ConnectionError("the file was cut short")
    return checksum.hexdigest()


_client_lock = threading.Lock()


@contextmanager
def _openml_client(folder: Path) -> Iterator[Any]:
    """The openml package with our settings. They are global, so the caller's are put back."""
    import openml  # takes seconds
    import requests

    def configure(server: str, apikey: str, connection_n_retries: int, cachedir: Path) -> None:
        openml.config.server, openml.config.apikey = server, apikey
        openml.config.connection_n_retries = connection_n_retries
        openml.config.set_root_cache_directory(cachedir)

    silence = logging.NullHandler()  # or the client would give the root logger a handler to stderr
    with _client_lock:
        old = openml.config.get_config_as_dict()
        # A user's key must not go to whichever server the environment names.
        configure(address("openml"), "", 1, folder)
        logging.root.addHandler(silence)
        try:
            # The client has no timeout, nor a way to give it a session.
            timed = partialmethod(requests.Session.request, timeout=TIMEOUT)
            with patch.object(requests.Session, "request", timed):
                yield openml
        finally:
            configure(old["server"], old["apikey"], old["connection_n_retries"], old["cachedir"])
            logging.root.removeHandler(silence)
