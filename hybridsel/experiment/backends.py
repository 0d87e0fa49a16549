"""The unit of work, and computing it on this machine's threads."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

from hybridsel._core.threads import parallel_map
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import RowFacts, Splitter
from hybridsel.pipeline.cell import Cell
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.evaluate import evaluate
from hybridsel.pipeline.fitting import Fitter
from hybridsel.preprocessing.encoder import Encoding


class Failure(NamedTuple):
    reason: str


Outcome = Cell | Failure
Finished = Callable[[str, Outcome], None]  # told each cell's key and outcome at once


@dataclass(frozen=True, eq=False)
class Setting:
    """What all the cells of one data set share."""

    dataset: Dataset
    rows: RowFacts
    splitter: Splitter
    encoding: Encoding
    seed: int


class FoldTask(NamedTuple):
    """Cells of one fold, by key. They run together because they share stages."""

    repeat: int
    fold: int
    pipelines: dict[str, Pipeline]


Work = list[tuple[Setting, FoldTask]]


def compute_here(work: Work, finished: Finished) -> None:
    parallel_map(lambda job: run_fold(*job, finished), work)


def run_fold(setting: Setting, task: FoldTask, finished: Finished) -> None:
    """Compute each cell. One that fails stops no other."""
    seed = (setting.seed, task.repeat, task.fold)
    train, test = setting.splitter.split(setting.rows, *seed)
    fitter = Fitter(setting.dataset, setting.rows.groups, train, setting.encoding, seed)

    def run_cell(key: str) -> None:
        outcome: Outcome
        try:
            outcome = evaluate(setting.dataset, fitter, task.pipelines[key], test)
        except CancelledError:
            raise
        except InputError as error:
            outcome = Failure(str(error))
        except Exception as error:
            outcome = Failure(f"{type(error).__name__}: {error}")
        finished(key, outcome)

    parallel_map(run_cell, task.pipelines)
