"""Data sets, tasks and suites of OpenML, through the openml package."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from unittest.mock import patch
from xml.etree import ElementTree

import openml
import pyarrow as pa
import pyarrow.parquet
import requests
from openml.exceptions import OpenMLPrivateDatasetError, OpenMLServerError, OpenMLServerException

from hybridsel.data.dataset import GivenSplit
from hybridsel.data.remote import servers
from hybridsel.data.remote.deadline import call_with_deadline
from hybridsel.data.remote.servers import DownloadError, Facts, Progress
from hybridsel.data.remote.tasks import OpenMLTask
from hybridsel.errors import InputError
from hybridsel.task import TaskName

_REFUSALS = {  # by the server's error code
    111: "OpenML has no such data set.",
    151: "OpenML has no such task.",
    601: "OpenML has no such suite.",
    602: "This suite is private.",
}
_TASK_KINDS: dict[openml.tasks.TaskType, TaskName] = {
    openml.tasks.TaskType.SUPERVISED_CLASSIFICATION: "classification",
    openml.tasks.TaskType.SUPERVISED_REGRESSION: "regression",
}
_SUPPORTED = "Supervised Classification or Supervised Regression"
_HIGH_LOAD = 107  # the server's error code for a fault that may pass
_HOLDOUT_ROUNDING = 0.01  # the share of the rows by which a stratified holdout may miss its size
_client_lock = threading.Lock()

Reply = TypeVar("Reply")


def download_set(key: str, path: Path, progress: Progress) -> Facts:
    """Save a data set at `path`, and return its description.

    The ARFF file is preferred, since it has a checksum, and the Parquet file is the fallback. The
    package does not download either: it would hold the first in memory with no limit, and get the
    second over plain HTTP.
    """
    with _client() as folder:
        try:
            _call_package(lambda: openml.datasets.get_dataset(key))
        except RuntimeError:
            raise InputError("OpenML has no active data set of this name.") from None
        except KeyError as error:
            if error.args != ("oml:url",):  # a set with no ARFF file may still have Parquet
                raise
        # The package saves the whole description, but shows neither the status nor Parquet's URL.
        description = ElementTree.parse(next(folder.rglob("description.xml")))

    def values(name: str) -> list[str]:
        texts = (element.text or "" for element in description.iterfind(f"{{*}}{name}"))
        return list(filter(None, map(str.strip, texts)))

    def value(name: str) -> str:
        return next(iter(values(name)), "")

    parquet_url = value("parquet_url")
    try:
        if not value("url"):
            raise DownloadError("there is no ARFF file")
        servers.with_retries(
            lambda: _save_arff(value("url"), value("md5_checksum"), path, progress)
        )
    except (requests.RequestException, DownloadError) as arff_error:
        if not parquet_url:
            raise
        try:
            servers.with_retries(lambda: _save_parquet(parquet_url, path, progress))
        except (requests.RequestException, DownloadError) as error:
            raise DownloadError(
                f"for ARFF, {servers.reason(arff_error)}; for Parquet, {servers.reason(error)}"
            ) from None
    return Facts(
        int(value("id")),
        value("name"),
        value("version"),
        targets=values("default_target_attribute"),
        ignored=values("ignore_attribute"),
        ids=values("row_id_attribute"),
        status=value("status") or "active",
    )


def _save_arff(url: str, stated_checksum: str, path: Path, progress: Progress) -> None:
    """Download an ARFF file, and verify its MD5 checksum or, without one, that it parses."""
    checksum = servers.download(url, path, progress)
    if not stated_checksum:
        servers.read_download(path)
    elif checksum != stated_checksum:
        raise DownloadError("the file does not match its checksum")


def _save_parquet(url: str, path: Path, progress: Progress) -> None:
    """Download a Parquet file, and verify that it is complete."""
    servers.download(url, path, progress)
    try:
        pyarrow.parquet.read_metadata(path)  # which stands at the end of the file
    except (pa.ArrowException, OSError):
        raise DownloadError("the file is not a complete table") from None


def download_task(task_id: int) -> OpenMLTask:
    """Download a classification or regression task with its splits. Other types are refused."""
    # To list the classes, which we do not need, the package may download the whole set by itself.
    no_class_labels = patch.object(openml.OpenMLDataset, "retrieve_class_labels", return_value=None)
    with _client() as folder, no_class_labels:
        try:
            task = _call_package(lambda: openml.tasks.get_task(task_id))
        except (NotImplementedError, ValueError) as error:
            if not re.search("Task ?[Tt]ype", str(error)):  # a type that the package lacks
                raise
            raise InputError(f"This task is not one of {_SUPPORTED}.") from None
        if task.task_type_id not in _TASK_KINDS:
            raise InputError(
                f"This task's type is {task.task_type}, and not {_SUPPORTED}. "
                f"Its data set is openml:{task.dataset_id}."
            )
        # The package reads the splits from its cache, where they lie beside the task. They are
        # saved there by us, since `call_with_deadline` would slow the parsing of a large file.
        splits_url = task.estimation_procedure["data_splits_url"]
        splits_path = next(folder.rglob("task.xml")).with_name("datasplits.arff")
        servers.with_retries(lambda: servers.download(splits_url, splits_path, lambda *_: None))
        try:
            repeats, folds, _ = task.get_split_dimensions()
        except OSError:
            raise
        except Exception:  # the package's ARFF parser has errors of its own
            raise DownloadError("the file of splits is not a complete table") from None
    splits = [
        GivenSplit(repeat, fold, *task.get_train_test_split_indices(fold=fold, repeat=repeat))
        for repeat, fold in product(range(repeats), range(folds))
    ]
    _check_complete(splits, task.estimation_procedure)
    kind = _TASK_KINDS[task.task_type_id]
    return OpenMLTask(task_id, task.dataset_id, task.target_name, splits, kind)


def _check_complete(splits: list[GivenSplit], procedure: dict[str, Any]) -> None:
    """Raise DownloadError if the splits fall short of the task's estimation procedure.

    Their file has no checksum, so this is the only way to notice that it was truncated.
    """
    stated = procedure["parameters"]
    expected = int(stated.get("number_repeats") or 1) * int(stated.get("number_folds") or 1)
    if len(splits) < expected:
        raise DownloadError(f"the file of splits has {len(splits)} of {expected} folds")
    sizes = [len(split.train) + len(split.test) for split in splits]
    is_truncated = procedure["type"] in ("crossvalidation", "holdout") and sizes[-1] < sizes[0]
    if procedure["type"] == "holdout" and stated.get("percentage"):
        test_rows = float(stated["percentage"]) / 100 * sizes[-1]
        is_truncated |= abs(len(splits[-1].test) - test_rows) > max(
            1, _HOLDOUT_ROUNDING * sizes[-1]
        )
    if is_truncated:
        raise DownloadError("the file of splits ends within a fold")


def download_suite(key: str) -> list[int]:
    """Return the ids of a suite's tasks."""
    with _client():
        try:
            tasks = _call_package(lambda: openml.study.get_suite(key)).tasks
        except ValueError as error:
            if "entity type" not in str(error):
                raise
            raise InputError("This is a study of runs, and not a suite of tasks.") from None
    if not tasks:
        raise InputError("This suite has no tasks.")
    return tasks


@contextmanager
def _client() -> Iterator[Path]:
    """Configure the openml package with our settings and an empty cache, and yield that folder.

    The settings are global, so the user's are restored afterwards. The package's errors become an
    InputError or a DownloadError.
    """
    # Without a handler on the root logger, the package's logging would add one for stderr.
    null_handler = logging.NullHandler()
    with _client_lock, TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        users_settings = openml.config.get_config_as_dict()
        our_settings = {
            "server": servers.address("openml"),
            "apikey": "",  # a user's key must not go to whichever server the environment names
            "retry_policy": "human",
            "connection_n_retries": 1,  # it would also retry an untrusted certificate
            "cachedir": folder,
        }
        _configure(our_settings)
        logging.root.addHandler(null_handler)
        try:
            yield Path(folder)
        except OpenMLPrivateDatasetError:
            raise InputError("This data set is private.") from None
        except OpenMLServerException as error:
            if error.code in _REFUSALS:
                raise InputError(_REFUSALS[error.code]) from None
            raise _reported_error(error) from None
        finally:
            _configure(users_settings)
            logging.root.removeHandler(null_handler)


def _configure(settings: dict[str, Any]) -> None:
    """Apply settings in the form of `openml.config.get_config_as_dict` to the package."""
    openml.config.server, openml.config.apikey = settings["server"], settings["apikey"]
    openml.config.set_retry_policy(settings["retry_policy"], settings["connection_n_retries"])
    openml.config.set_root_cache_directory(settings["cachedir"])


def _call_package(call: Callable[[], Reply]) -> Reply:
    """Run a call of the openml package with our timeout, and retry it after a transient fault."""

    def attempt() -> Reply:
        try:
            return call_with_deadline(call, servers.TIMEOUT)
        except OpenMLServerException as error:
            if error.code == _HIGH_LOAD:
                raise _reported_error(error) from None
            raise
        except OpenMLServerError as error:  # the reply is not OpenML's XML, as from a gateway
            if status := re.search(r"Status code: ([3-5]\d\d)", str(error)):
                raise DownloadError(f"HTTP status {status[1]}") from None
            raise

    return servers.with_retries(attempt)


def _reported_error(error: OpenMLServerException) -> DownloadError:
    """Return a DownloadError that quotes the server's own message on one line."""
    message = " ".join(error.message.removesuffix(" - None").split())[:200]
    return DownloadError(f"it reports {message.rstrip('.')!r}")
