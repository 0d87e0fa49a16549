"""Downloaded data sets on disk. Only a whole, checked download gets in, by an atomic rename."""

import hashlib
import json
import os
import re
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.error import HTTPError

import platformdirs

from hybridsel._core.files import replacing, write_whole
from hybridsel.data.remote import servers
from hybridsel.data.remote.servers import Facts, Progress
from hybridsel.errors import InputError

_SOURCE = re.compile(r"(?i)(openml):\s*(\w[\w.()+-]{0,127})|(uci):\s*([0-9]{1,9})")


class Download(NamedTuple):
    service: str
    server: str
    sha256: str
    facts: Facts

    @property
    def path(self) -> Path:
        return folder() / self.service / f"{self.sha256}.data"


def folder() -> Path:
    return Path(os.environ.get("HYBRIDSEL_CACHE") or platformdirs.user_cache_dir("hybridsel"))


def fetch(source: str, progress: Progress = lambda *_: None, refresh: bool = False) -> Download:
    """A source's download, from the cache if it is there and came from the same server."""
    match = _SOURCE.fullmatch(source)
    if match is None:
        raise InputError("A source on a server is openml:ID, openml:NAME or uci:ID.")
    service, key = (part.lower() for part in match.groups() if part)
    cached = None if refresh else _cached(service, key)
    if cached and cached.server == servers.address(service):
        return cached
    try:
        return _download(service, key, progress)
    except ConnectionError as error:
        if cached:
            return cached
        raise InputError(
            f"The download from {servers.address(service)} failed: {error}. Try again later, or "
            "get the file another way and give its path as the source."
        ) from None
    except OSError as error:
        raise InputError(
            f"The cache {folder()} cannot be written ({error.strerror}). "
            "Set HYBRIDSEL_CACHE to another folder."
        ) from None


def _cached(service: str, key: str) -> Download | None:
    """A damaged entry counts as none."""
    try:
        record = json.loads((folder() / service / f"{key}.json").read_bytes())
        download = Download(service, record.pop("server"), record.pop("sha256"), Facts(**record))
        return download if _sha256(download.path) == download.sha256 else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _download(service: str, key: str, progress: Progress) -> Download:
    home = folder() / service
    home.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=home, ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, "download")
        client = servers.from_openml if service == "openml" else servers.from_uci
        try:
            facts = client(key, path, progress)
        except InputError:
            raise
        except Exception as error:  # a bad reply makes the OpenML client raise almost anything
            raise ConnectionError(_reason(error)) from None
        download = Download(service, servers.address(service), _sha256(path), facts)
        # The data goes first and is named by its hash, so a record never points at other bytes.
        with replacing(download.path) as partial:
            path.replace(partial)
    record = {"server": download.server, "sha256": download.sha256, **facts._asdict()}
    for name in {key, facts.id}:
        write_whole(home / f"{name}.json", json.dumps(record, indent=1))
    return download


def _reason(error: BaseException) -> str:
    if isinstance(error, HTTPError):
        return f"HTTP status {error.code}"
    # HTTP libraries wrap the plain cause in several layers, each in its own way.
    for inner in (error.__cause__, getattr(error, "reason", None), *error.args):
        if isinstance(inner, BaseException):
            return _reason(inner)
    if not isinstance(error, OSError | HTTPException):
        return "its reply is not a description of a data set"
    if isinstance(error, TimeoutError):
        return f"no answer within {servers.TIMEOUT:g} s"
    return " ".join(str(getattr(error, "strerror", None) or error).split())[:200]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
