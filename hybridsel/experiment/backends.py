"""The units of work, a fold and its trials, and the backend that computes them on threads."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from traceback import walk_tb
from typing import NamedTuple

from hybridsel._core.arrays import Ints
from hybridsel._core.memory import LARGE_CELLS, release_freed_memory
from hybridsel._core.threads import core_count, parallel_map
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import Splitter
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.evaluate import evaluate
from hybridsel.pipeline.fit.fitter import Fitter
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.preprocessing.encoder import Encoding
from hybridsel.sampling.rows import Rows


class Failure(NamedTuple):
    """The outcome of a trial that raised an error, with the message for the user."""

    reason: str


Outcome = Trial | Failure
Finished = Callable[[str, Outcome], None]  # called with a trial's key and outcome when it ends


@dataclass(frozen=True, eq=False)
class Setting:
    """The data, splitter, encoding and seed that all trials of one data set share."""

    dataset: Dataset
    rows: Rows
    splitter: Splitter
    encoding: Encoding
    seed: int

    @property
    def truth(self) -> Truth:
        return Truth(self.rows.y, self.rows.groups, self.rows.weights, self.rows.task)

    def fold(self, repeat: int, fold: int) -> "Fold":
        """Split the rows for this repeat and fold, and return the fold with nothing fitted yet."""
        seed = (self.seed, repeat, fold)
        train, test = self.splitter.split(self.rows, *seed)
        fitter = Fitter(self.rows.take(train), self.dataset.keep, self.encoding, seed)
        return Fold(self, fitter, test)


class Fold(NamedTuple):
    """One split of a data set, with a fitter that caches the stages fitted on it so far."""

    setting: Setting
    fitter: Fitter
    test: Ints | None  # None if the protocol tests on the rows that the selector leaves out

    def evaluate(self, pipeline: Pipeline, draw: int = 0) -> Trial:
        """Train and score one pipeline on this split. `draw` picks the network's seed."""
        dataset, truth = self.setting.dataset, self.setting.truth
        if dataset.X.size >= LARGE_CELLS:
            release_freed_memory()
        return evaluate(dataset, truth, self.fitter, pipeline, self.test, draw)

    def compute(self, pipelines: dict[str, Pipeline], finished: Finished) -> None:
        """Compute the trial of each pipeline in parallel, and pass it with its key to `finished`.

        An error in one trial becomes a `Failure`, and stops no other.
        """

        def compute_trial(key: str) -> None:
            outcome: Outcome
            try:
                outcome = self.evaluate(pipelines[key])
            except CancelledError:
                raise
            except InputError as error:
                outcome = Failure(str(error))
            except Exception as error:
                place = _place_in_users_code(error, pipelines[key])
                outcome = Failure(f"{type(error).__name__}: {error}{place}")
            finished(key, outcome)

        parallel_map(compute_trial, pipelines)

    def outcomes(self, pipelines: dict[str, Pipeline]) -> dict[str, Outcome]:
        """Compute the trials and return their outcomes by key, for another process to store."""
        outcomes: dict[str, Outcome] = {}
        self.compute(pipelines, outcomes.__setitem__)
        return outcomes


def _place_in_users_code(error: Exception, pipeline: Pipeline) -> str:
    """Return " (FILE, line N)" if the error arose in the module of a class that the user named."""
    modules = {
        type(step.prototype).__module__ for step in pipeline.steps() if not step.is_registered
    }
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") in modules
    ]
    return places[-1] if places else ""


class FoldTask(NamedTuple):
    """The pipelines to compute on one fold, by trial key. They run together to share stages."""

    repeat: int
    fold: int
    pipelines: dict[str, Pipeline]


Work = list[tuple[Setting, FoldTask]]


class Threads:
    """The backend that computes trials on this machine's threads.

    With `keep_folds`, fitted stages stay in memory between calls, for a search that returns to the
    same folds.
    """

    def __init__(self, keep_folds: bool) -> None:
        self._keep_folds = keep_folds
        self.release_folds()

    def release_folds(self) -> None:
        """Forget the folds that have been kept, to free their memory."""
        self.fold = cache(Setting.fold) if self._keep_folds else Setting.fold

    def compute(self, work: Work, finished: Finished) -> None:
        """Compute all trials of the work, and call `finished` for each."""

        def compute_fold(job: tuple[Setting, FoldTask]) -> None:
            setting, (repeat, fold, pipelines) = job
            self.fold(setting, repeat, fold).compute(pipelines, finished)

        parallel_map(compute_fold, work, None if self._keep_folds else _max_open_folds(work))


def _max_open_folds(work: Work) -> int | None:
    """Return how many folds of a large table may be held at once, or None for one on each core.

    Each holds copies of the table. The trials of one fold share those, and keep two cores busy.
    """
    large = [task for setting, task in work if setting.dataset.X.size >= LARGE_CELLS]
    if not large or all(len(task.pipelines) == 1 for task in large):
        return None
    return (core_count() + 1) // 2
