"""The steps of `shrink`: search for a size, confirm it, choose the file, and give the verdict."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hybridsel import registry
from hybridsel._core.parameters import count_of
from hybridsel.data.large.sample import Sample
from hybridsel.evaluation.metrics import METRICS
from hybridsel.experiment.backends import Setting, Threads
from hybridsel.experiment.cluster import Cluster
from hybridsel.experiment.leaks import score_without_leaks
from hybridsel.experiment.trial_store import TrialStore
from hybridsel.pipeline.feasibility import check_fit
from hybridsel.pipeline.fit.fitter import Kept
from hybridsel.pipeline.splitting import training_rows
from hybridsel.pipeline.trial import Trial
from hybridsel.shrinking import criteria
from hybridsel.shrinking.alternatives import (
    Kind,
    Tested,
    alternatives_to,
    gain_from_more_rows,
    search_rows_again,
)
from hybridsel.shrinking.column_list import ColumnList, steady_list
from hybridsel.shrinking.column_search import (
    counts_to_confirm,
    fewest_as_good,
    fill_curve,
    find_count,
)
from hybridsel.shrinking.confirmation import Evidence, confirm, judge_file, sizes_to_confirm
from hybridsel.shrinking.curve_fit import Loss
from hybridsel.shrinking.curve_table import LossChart, curve_table, loss_chart
from hybridsel.shrinking.folds import (
    FIRST_LOOK,
    PILOT,
    TEST_FILE,
    enough_folds,
    first_fold,
    plan_stages,
    unscored_classes,
)
from hybridsel.shrinking.lines import FileLines
from hybridsel.shrinking.ranking import ranking_table
from hybridsel.shrinking.recipe import Recipe, Size, row_ladder
from hybridsel.shrinking.request import Request, counts_up_to
from hybridsel.shrinking.scorer import FoldScorer
from hybridsel.shrinking.search import FIRST_SHARE, Search
from hybridsel.shrinking.text import as_text
from hybridsel.shrinking.unread_rows import UnreadRows
from hybridsel.shrinking.verdict import (
    Verdict,
    describe_columns,
    describe_file,
    metric_results,
    needs_encoder,
    what_would_settle,
    within_bounds,
)

Progress = Callable[[int, None, str], None]  # the batches scored, no total, and the state in words
# The files that a confirmation tests at least. A search of the rows has measured their spread.
_MIN_FILES, _MIN_FILES_SEARCHED = 5, 3


class Answer(NamedTuple):
    """All that `shrink` found."""

    kept: Kept
    lines: FileLines
    verdict: Verdict
    curve: pd.DataFrame
    chart: LossChart
    ranking: pd.DataFrame | None  # if the reducer ranks the columns


class Choice(NamedTuple):
    """A size, the search whose recipe it is for, and its test."""

    search: Search
    size: Size
    evidence: Evidence
    failed_sizes: int = 0


class Findings(NamedTuple):
    """What the search learnt of other sizes than the file's."""

    search: Search
    by_kind: dict[Kind, Search]
    more_rows: Loss | None = None  # what twice the rows would gain
    enough_features: int | None = None  # fewer than a fixed budget, which do as well


class Shrinker:
    """Answers one request for one data set."""

    def __init__(
        self,
        setting: Setting,
        request: Request,
        workers: Threads | Cluster,
        store: TrialStore | None,
        progress: Progress,
        sample: Sample | None = None,
    ) -> None:
        self._sample = sample
        self._unread: UnreadRows | None = None
        self.dataset, self.request, self._workers = setting.dataset, request, workers
        self._progress, self._batches, self._state = progress, 0, "Searching"
        self.stages = plan_stages(
            setting, _MIN_FILES_SEARCHED if request.searches_rows else _MIN_FILES
        )
        self.scorer, self.confirmation = (
            FoldScorer(stage, request.recipe.full, workers, store, self._count_batch)
            for stage in (self.stages.search, self.stages.confirmation)
        )
        self._total_rows = len(training_rows(self.dataset))
        self._pilot_folds = len(enough_folds(setting.rows, self.scorer.splits, PILOT))
        fold_rows = min(len(split.train) for split in self.scorer.splits)
        self._ladder = row_ladder(fold_rows, setting.rows.task.n_outputs)
        self._shares = self._ladder
        if not request.searches_rows:
            self._shares = [request.rows / self._total_rows if request.rows else 1.0]
        first = request.recipe.pipeline(Size(self._shares[0], request.recipe.features))
        self._keeps_all_rows = not first.selector
        self._all_counts = request.feature_counts(self.dataset, is_dense=self._keeps_all_rows)
        smallest = request.recipe.pipeline(Size(self._shares[0], self._counts[0]))
        for note in check_fit([smallest], self.dataset, self._total_rows):
            logging.getLogger("hybridsel").warning(note)
        self._file = Setting.fold(*first_fold(self.stages.file))
        self._ranker = None
        if request.reduces_features and request.recipe.takes_costs:
            # No file holds a copy of another column, or columns beyond the budget.
            self._ranker = self._ranker_of_file(self._all_counts[-1])
            most = min(self._all_counts[-1], max(self._ranker.n_usable_, 1))
            self._all_counts = counts_up_to(self._all_counts, most)
            if self._ranker.get_support().sum() < most == request.recipe.features:
                recipe = replace(request.recipe, drops_spare_columns=True)
                self.request = replace(request, recipe=recipe)

    def run(self) -> Answer:
        request, recipe = self.request, self.request.recipe
        if self._sample:
            self._unread = UnreadRows.measure(self._sample, self.scorer, list(request.multiples))
            self._workers.release_folds()
        search = Search(self.scorer, recipe, self._limits(1), self._shares, self.confirmation)
        if recipe.costs and self._ranker:
            search.costs = recipe.costs.running_totals(self._ranker.ranking_)
        unscored = unscored_classes(self.stages.search)
        if unscored or not self._has_learnt(self.scorer.trials(recipe.full)):
            return self._answer(self._confirmed(search, None), Findings(search, {}))
        found = self._find_size(search) if request.searches else None
        findings = self._look_around(search, found or self._largest)
        self._workers.release_folds()
        choice = self._random_if_no_larger(findings.search, found, findings.by_kind)
        return self._answer(self._confirmed(*choice), findings)

    def _find_size(self, search: Search) -> Size | None:
        if self._keeps_all_rows:
            return find_count(search, self._counts, self._pilot_folds)
        return search.find_size(self._counts, self._pilot_folds)

    def _look_around(self, search: Search, size: Size) -> Findings:
        """Score what the verdict says of other sizes than the file's."""
        self._tell(size, "Scoring the alternatives")
        request, recipe, enough = self.request, self.request.recipe, None
        if request.reduces_features and not request.searches_features and recipe.keeps_columns:
            # A search of its own, so that the curves of the rows do not depend on it.
            own = search if self._keeps_all_rows else replace(search, folds_scored={})
            enough = fewest_as_good(own, size.features, self._all_counts)
        if request.command == "columns":
            if recipe.takes_features:
                fill_curve(search, size.features, self._all_counts, self._pilot_folds)
            return Findings(search, {}, enough_features=enough)
        by_kind = self._other_searches(search, size)
        if not request.searches and recipe.takes_rows:  # for the curve and the alternatives
            start = self._largest._replace(rows=min(self._largest.rows, FIRST_SHARE))
            search = search_rows_again(search, recipe, self._ladder, start, self._pilot_folds)
        if self._unread:  # it knows what more rows would gain
            return Findings(search, by_kind, None, enough)
        more_rows = gain_from_more_rows(self.scorer, recipe, next(iter(search.limits)))
        return Findings(search, by_kind, more_rows, enough)

    @property
    def _counts(self) -> list[int]:
        """The counts of features that the file may have, in rising order."""
        return self._all_counts if self.request.searches_features else self._all_counts[-1:]

    @property
    def _largest(self) -> Size:
        """The whole table without its copies of columns, but for the sides that the user fixed."""
        return Size(self._shares[-1], self._counts[-1])

    def _ranker_of_file(self, count: int) -> Any:
        """Return the reducer as fitted on all rows, or None if it ranks no columns."""
        return self._file.fitter.reducer(self.request.recipe.reducer_for(count)).ranker

    def _limits(self, multiple: float) -> criteria.Limits:
        """Return what a size may lose against the rows that were read."""
        limits = self._source_limits(multiple)
        return self._unread.left_of(limits, self._keeps_all_rows) if self._unread else limits

    def _source_limits(self, multiple: float) -> criteria.Limits:
        full, tolerance = self.scorer.trials(self.scorer.full), multiple * self.request.tolerance
        return criteria.limits_of(full, self.scorer.truth, self.request.multiples, tolerance)

    def _has_learnt(self, trials: list[Trial], also_on_latest: bool = True) -> bool:
        """Return whether a model surely beats a constant answer; with a time, also at its end."""
        metric = METRICS[next(iter(self.request.multiples))]
        is_timed = also_on_latest and self.dataset.time is not None
        parts = [trials, trials[:1]] if is_timed else [trials]
        return all(criteria.skill(part, self.scorer.truth, metric).low > 0 for part in parts)

    def _other_searches(self, search: Search, size: Size) -> dict[Kind, Search]:
        """Search for the rows that would do at random, with all columns, and with soft labels."""
        recipe, folds = search.recipe, self._pilot_folds
        random = recipe.with_selector(registry.RANDOM_SELECTOR)
        # Random rows need no teacher, so all folds cost little, and they may become the answer.
        starts: dict[Kind, tuple[Recipe, Size, int]] = {
            "random-rows": (random, Size(3 * size.rows, size.features), self.scorer.folds)
        }
        if recipe.takes_rows and (recipe.takes_features or not recipe.reducer):
            starts["rows-only"] = recipe, Size(size.rows, recipe.features), folds
        if recipe.can_soften and not recipe.is_soft and self.dataset.soft_labels is None:
            soft = recipe.with_selector(registry.SOFT_SELECTOR)
            starts["soft-labels"] = soft, Size(size.rows / 4, size.features), folds
        searches = {}
        for kind, (other, start, count) in starts.items():
            # The main search serves where it can, since it will know of the sizes that fail.
            is_covered = other == recipe and start.features == size.features
            if is_covered and self.request.searches_rows:
                searches[kind] = search
            else:
                searches[kind] = search_rows_again(search, other, self._ladder, start, count)
        return searches

    def _random_if_no_larger(
        self, search: Search, size: Size | None, by_kind: dict[Kind, Search]
    ) -> tuple[Search, Size | None]:
        """Prefer random rows where no more of them are needed, since they are fit for more uses."""
        if self.request.searches_rows and self.request.may_draw_at_random:
            drawn = by_kind["random-rows"].solve()
            if drawn and drawn.rows < 1 and (size is None or drawn.rows <= size.rows):
                return by_kind["random-rows"], drawn
        return search, size

    def _confirmed(self, search: Search, first: Size | None) -> Choice:
        """Confirm the first size, or a larger one. If none passes, test the largest."""
        failed, sizes = 0, counts_to_confirm if self._keeps_all_rows else sizes_to_confirm
        for size in sizes(search, first, self._counts) if first else ():
            evidence = self._confirm(search, size)
            if self._passes(evidence, search, size):
                return Choice(search, size, evidence, failed)
            failed += 1
        return Choice(search, self._largest, self._confirm(search, self._largest), failed)

    def _passes(self, evidence: Evidence, search: Search, size: Size) -> bool:
        if self._unread:
            return self._unread.allows(evidence.losses, self._source_limits(1), size.rows == 1)
        return evidence.is_within(search.limits)

    def _confirm(self, search: Search, size: Size) -> Evidence:
        self._tell(size, "Confirming")
        pipeline = search.recipe.pipeline(size)
        if pipeline == self.scorer.full:  # it loses nothing, so the search's trials are enough
            return confirm(self.scorer, self.scorer.folds, pipeline, search.limits, {})
        # The search's estimates are for selected rows.
        scorer, variances = self.confirmation, search.file_variances() if pipeline.selector else {}
        first_look = len(enough_folds(scorer.setting.rows, scorer.splits, FIRST_LOOK))
        # Once the other folds have been scored for one size, they are for every size.
        if variances and not search.failed:
            evidence = confirm(scorer, first_look, pipeline, search.limits, variances)
            if self._passes(evidence, search, size):
                return evidence
        return confirm(scorer, scorer.folds, pipeline, search.limits, variances)

    def _column_list(self, choice: Choice) -> ColumnList | None:
        """Choose the file's columns, if the reducer ranks them."""
        recipe, count = choice.search.recipe, choice.size.features
        if not (self.request.reduces_features and recipe.takes_features and recipe.keeps_columns):
            return None
        if (ranker := self._ranker_of_file(count)) is None:
            return None
        trials = [*choice.evidence.own, *choice.search.trials_with(count)]
        if self.dataset.time is not None:  # the folds have not seen the newest rows
            trials = []
        lists = [trial.columns for trial in trials if trial.columns]
        fitter = self._file.fitter
        listing = steady_list(ranker, fitter.training, lists, self.stages.file.seed)
        fitter.fix_columns(recipe.reducer_for(count), listing.kept)
        return listing

    def _answer(self, choice: Choice, findings: Findings) -> Answer:
        search, by_kind, more_rows, enough_features = findings
        request, dataset, limits = self.request, self.dataset, search.limits
        recipe, size, evidence = choice.search.recipe, choice.size, choice.evidence
        pipeline, metric = recipe.pipeline(size, request.rows), next(iter(limits))
        for other in (search, *by_kind.values()):  # with all rows, every selector gives one file
            other.failed += [
                e for e in choice.search.failed if e.rows == 1 and e not in other.failed
            ]
        self._tell(size, "Choosing the file")
        scoring = self._workers.fold(*first_fold(self.stages.confirmation))
        self._workers.release_folds()
        fold, listing, ranking = self._file, self._column_list(choice), None
        kept = fold.fitter.keep(pipeline)
        if listing and (by_kind or request.command == "columns"):
            is_enough = self._passes(evidence, search, size)
            is_searched = self._keeps_all_rows and size.features < self._counts[-1]
            # With costs, a column can be in the shortest list only because it is cheap.
            is_shortest = is_searched and not recipe.costs
            ranking = ranking_table(recipe, listing, scoring, evidence.own, is_shortest, is_enough)
        judge, test_set = self.stages.confirmation, self.stages.confirmed_on
        if fold.test is not None and len(fold.test):
            judge, test_set = self.stages.file, TEST_FILE
            evidence = judge_file(fold, pipeline, recipe.full, limits)
        elif pipeline == recipe.full:
            judge = self.stages.search
        file = Tested(recipe, size, evidence.losses)
        alternatives = list(alternatives_to(file, request.searches, search, by_kind, self._limits))
        if request.command == "columns":  # the file itself is the one with all rows
            alternatives = [each for each in alternatives if each.kind != "columns-only"]
            alternatives = alternatives if request.searches else []
        lines = FileLines.of(dataset, kept)
        has_learnt = self._has_learnt(self.scorer.trials(recipe.full))
        is_informative = has_learnt and self._has_learnt(evidence.full)
        verdict = Verdict(
            **describe_file(dataset, pipeline, kept, lines),
            **describe_columns(dataset, recipe.costs, kept, listing, enough_features),
            command=request.command,
            needs_encoder=needs_encoder(pipeline.network),
            features_asked=request.features,
            budget=request.budget,
            tolerance=request.tolerance,
            metric=request.metric,
            metrics=metric_results(evidence, limits, self.scorer.truth),
            searched=request.searches,
            has_learnt=is_informative,
            learnt_on_other_rows=not is_informative
            and self._has_learnt(self.scorer.trials(recipe.full), also_on_latest=False),
            unscored_classes=sorted(
                {*unscored_classes(judge), *unscored_classes(self.stages.search)}
            ),
            failed_sizes=choice.failed_sizes,
            test_rows=len(np.unique(np.concatenate([trial.test_rows for trial in evidence.own]))),
            test_set=test_set,
            alternatives=alternatives,
            more_rows=more_rows,
            leaks=[dataset.columns[position].name for position in dataset.leaks],
            without_leaks=score_without_leaks(self.stages.search, recipe.full, METRICS[metric]),
            weights_column=dataset.weights_column,
            ordered_by=dataset.ordered_by,
        )
        if self._unread:
            verdict = self._unread.restate(verdict, self._source_limits(1), not pipeline.selector)
        if ranking is not None and request.searches_features:
            is_spare = ranking["kept"] & (ranking["status"] == "no gain")
            verdict = replace(verdict, kept_without_gain=list(ranking["column"][is_spare]))
        settlement = what_would_settle(verdict, search, self._source_limits)
        verdict = replace(verdict, to_settle=settlement)
        searches = [choice.search, search, *by_kind.values()]
        verdict = within_bounds(verdict)
        return Answer(
            kept,
            lines,
            replace(verdict, text=as_text(verdict)),
            curve_table(searches, size, choice.evidence),
            loss_chart(searches, size, verdict),
            ranking,
        )

    def _tell(self, size: Size, activity: str) -> None:
        rows = count_of(size.rows, self._total_rows)
        self._state = f"Best so far: {rows:,} rows x {size.features:,} features. {activity}"
        self._progress(self._batches, None, self._state)

    def _count_batch(self) -> None:
        self._batches += 1
        self._progress(self._batches, None, self._state)
