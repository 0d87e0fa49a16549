"""Scoring pipelines on the search's folds, as cells of an experiment."""

from collections.abc import Callable

from hybridsel.errors import InputError
from hybridsel.experiment.backends import Failure, FoldTask, Outcome, Setting, Threads
from hybridsel.experiment.cell_store import CellStore
from hybridsel.experiment.cluster import Cluster
from hybridsel.experiment.plan import CellKeys
from hybridsel.pipeline.cell import Cell
from hybridsel.pipeline.description import Pipeline


class Trial:
    """Every pipeline meets the same folds. With a store, an interrupted search goes on from it."""

    def __init__(
        self,
        setting: Setting,
        workers: Threads | Cluster,
        store: CellStore | None,
        scored: Callable[[], None],
    ) -> None:
        self.setting, self.truth = setting, setting.truth
        self._workers, self._store, self._scored = workers, store, scored
        self._keys = CellKeys()
        self._cells: dict[Pipeline, list[Cell]] = {}

    def cells(self, pipeline: Pipeline) -> list[Cell]:
        """One for each fold."""
        self.prepare([pipeline])
        return self._cells[pipeline]

    def prepare(self, pipelines: list[Pipeline]) -> None:
        """Score several pipelines at once, which keeps more cores busy."""
        keys = {p: self._keys.of(self.setting, p) for p in pipelines if p not in self._cells}
        if not keys:
            return
        wanted = [key for each in keys.values() for key in each]
        cells = self._store.read(wanted) if self._store else {}
        failures: dict[str, str] = {}

        def finished(key: str, outcome: Outcome) -> None:
            if isinstance(outcome, Failure):
                # Raising here would cancel stages on other folds, which later sizes share.
                failures[key] = outcome.reason
                return
            if self._store:
                self._store.write(key, outcome)
            cells[key] = outcome

        tasks = [
            FoldTask(*fold, {each[at]: p for p, each in keys.items() if each[at] not in cells})
            for at, fold in enumerate(self.setting.splitter.fold_ids())
        ]
        self._workers.compute([(self.setting, task) for task in tasks if task.pipelines], finished)
        if failures:
            raise InputError(failures[min(failures, key=wanted.index)])
        for pipeline, each in keys.items():
            self._cells[pipeline] = [cells[key] for key in each]
            self._scored()
