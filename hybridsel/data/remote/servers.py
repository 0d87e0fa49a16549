"""Code that the OpenML and UCI clients share: addresses, downloads, retries and error messages."""

import hashlib
import logging
import os
import ssl
import time
from collections.abc import Callable, Sequence
from http.client import IncompleteRead
from pathlib import Path
from typing import NamedTuple, TypeVar

import requests

from hybridsel.data import limits
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.by_format import read_file
from hybridsel.data.readers.raw import RawTable
from hybridsel.errors import InputError
from hybridsel.task import TaskName

TIMEOUT = 15.0  # the seconds that a server may stay silent
ATTEMPTS = 5  # with pauses of 1, 2, 3 and 4 s, as in the openml package

Progress = Callable[[int, int | None], object]  # takes the bytes so far, and in all if known
Reply = TypeVar("Reply")


class Facts(NamedTuple):
    """A server's description of a data set, with the names of the columns that have each role."""

    id: int
    title: str
    version: str
    targets: Sequence[str]
    ignored: Sequence[str]  # columns that are no features
    ids: Sequence[str] = ()
    nominal: Sequence[str] = ()
    missing: Sequence[str] = ()  # the marks for a missing cell
    status: str = "active"
    task: TaskName | None = None  # for `targets`, if the description leaves no doubt
    continuous: Sequence[str] = ()

    def warn_if_inactive(self) -> None:
        """Log a warning if OpenML lists the set as deactivated or in preparation."""
        if self.status != "active":
            logging.getLogger("hybridsel").warning(
                f"OpenML lists version {self.version} of {self.title} (id {self.id}) as "
                f"{self.status.replace('_', ' ')}, so it may have faults. Look for an active one."
            )


class DownloadError(Exception):
    """The error for a server that gave no usable reply. Its text ends a sentence that says why."""


def address(service: str) -> str:
    """Return the root URL of the API of "openml" or "uci".

    HYBRIDSEL_OPENML_URL and HYBRIDSEL_UCI_URL override it. A bare host there gets the usual path.
    """
    host, path = {
        "openml": ("https://www.openml.org", "/api/v1/xml"),
        "uci": ("https://archive.ics.uci.edu", "/api/dataset"),
    }[service]
    url = (os.environ.get(f"HYBRIDSEL_{service.upper()}_URL") or host).rstrip("/")
    return url if url.endswith(path) else url.removesuffix("/api") + path


def download(url: str, path: Path, progress: Progress) -> str:
    """Save a file, unpacked if it was compressed for the transfer, and return its MD5 hash."""
    checksum, size = hashlib.md5(usedforsecurity=False), 0
    with requests.get(url, stream=True, timeout=TIMEOUT) as response, path.open("wb") as file:
        response.raise_for_status()
        total = None if "Content-Encoding" in response.headers else response.raw.length_remaining
        for block in response.iter_content(1 << 16):
            size += file.write(block)
            limits.check_size(total or size, total or size)
            checksum.update(block)
            progress(size, total)
    return checksum.hexdigest()


def read_download(path: Path) -> RawTable:
    """Read a downloaded file that has no checksum, and raise DownloadError if it is no table."""
    try:
        return read_file(path, SourceOptions(header=True))
    except InputError:
        raise DownloadError("the file is not a complete table") from None


def with_retries(request: Callable[[], Reply]) -> Reply:
    """Return the result of `request()`, which is tried again after a transient fault."""
    for attempt in range(1, ATTEMPTS):
        try:
            return request()
        except (requests.RequestException, DownloadError) as error:
            if is_permanent(error):
                raise
        time.sleep(attempt)
    return request()


def is_permanent(error: Exception) -> bool:
    """Return whether a retry is pointless: it would fail in the same way, or time out again."""
    if isinstance(error, requests.HTTPError):
        status = error.response.status_code
        return status < 500 and status != requests.codes.too_many_requests
    return isinstance(_root_cause(error), TimeoutError | ssl.SSLCertVerificationError)


def reason(error: Exception) -> str:
    """Return why a download failed, in a few plain words."""
    if isinstance(error, DownloadError):
        return str(error)
    if isinstance(error, requests.HTTPError):
        return f"HTTP status {error.response.status_code}"
    match cause := _root_cause(error):
        case TimeoutError():
            return f"no answer within {TIMEOUT:g} s"
        case IncompleteRead():
            return "the reply was cut short"
        case ssl.SSLCertVerificationError():
            return (
                f"its certificate is not trusted ({cause.verify_message}); REQUESTS_CA_BUNDLE can "
                "name a file of trusted ones"
            )
        case OSError():
            return " ".join(str(cause.strerror or cause).split())[:200]
    return "its reply is not a description of a data set"


def _root_cause(error: BaseException) -> BaseException:
    """Return the innermost exception. HTTP libraries wrap it in layers, each in its own way."""
    for inner in (error.__cause__, getattr(error, "reason", None), *error.args):
        if isinstance(inner, BaseException):
            return _root_cause(inner)
    return error
