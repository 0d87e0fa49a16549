"""Scoring pipelines on the folds of one stage, as the trials of an experiment."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial

from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import METRICS
from hybridsel.experiment.backends import Failure, FoldTask, Outcome, Setting, Threads
from hybridsel.experiment.cluster import Cluster
from hybridsel.experiment.plan import TrialKeys
from hybridsel.experiment.trial_store import TrialStore
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.trial import Trial
from hybridsel.shrinking.criteria import read_loss
from hybridsel.shrinking.curve_fit import Reading
from hybridsel.shrinking.folds import scored_rows, splits_of


class FoldScorer:
    """Scores pipelines on the same folds. With a store, an interrupted search goes on from it."""

    def __init__(
        self,
        setting: Setting,
        full: Pipeline,
        workers: Threads | Cluster,
        store: TrialStore | None,
        on_scored: Callable[[], None],
    ) -> None:
        """`full` is the control on all the data. `on_scored` is called after each batch."""
        self.setting, self.truth, self.full = setting, setting.truth, full
        self.splits = splits_of(setting)
        self.folds, self.test_rows = len(self.splits), len(scored_rows(self.splits))
        self._workers, self._store, self._on_scored = workers, store, on_scored
        self._keys = cache(partial(TrialKeys().of, setting))
        self._outcomes: dict[str, Outcome] = {}
        self._has_noted_refusal = False
        self.reading = cache(self._reading)

    def trials(self, pipeline: Pipeline, folds: int | None = None) -> list[Trial]:
        """Return the pipeline's trial on each fold, or on the first few. Raise if one failed."""
        self.prepare([pipeline], folds)
        trials = []
        for key in self._keys(pipeline)[:folds]:
            if isinstance(outcome := self._outcomes[key], Failure):
                raise InputError(outcome.reason)
            trials.append(outcome)
        return trials

    def _reading(
        self, pipeline: Pipeline, metric: str, folds: int, against: Pipeline | None = None
    ) -> Reading:
        """Return the pipeline's loss on the first few folds, by default against all the data."""
        against = against or self.full
        if pipeline == against:
            return Reading(0, 0, 0, folds=0, test_rows=0)
        own, control = self.trials(pipeline, folds), self.trials(against, folds)
        return read_loss(own, control, self.truth, METRICS[metric])

    def note_refusal(self, share: float, error: InputError) -> None:
        """Tell the user, once, that a method refused a share of the rows."""
        if not self._has_noted_refusal:
            self._has_noted_refusal = True
            note = (
                f"Training on {100 * share:.3g} % of the rows failed, so the search keeps more: "
                f"{error}"
            )
            logging.getLogger("hybridsel").warning(note)

    def prepare(self, pipelines: Sequence[Pipeline], folds: int | None = None) -> None:
        """Compute the missing trials of several pipelines at once, which keeps more cores busy."""
        keys = {pipeline: self._keys(pipeline)[:folds] for pipeline in pipelines}
        wanted = [key for each in keys.values() for key in each if key not in self._outcomes]
        if not wanted:
            return
        if self._store:
            self._outcomes |= self._store.read(wanted)

        def finished(key: str, outcome: Outcome) -> None:
            if self._store and isinstance(outcome, Trial):
                self._store.write(key, outcome)
            self._outcomes[key] = outcome

        work = []
        for at, fold in enumerate(self.setting.splitter.fold_ids()[:folds]):
            missing = {each[at]: p for p, each in keys.items() if each[at] not in self._outcomes}
            if missing:
                work.append((self.setting, FoldTask(*fold, missing)))
        self._workers.compute(work, finished)
        self._on_scored()
