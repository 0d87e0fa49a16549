"""What the rows beyond a sample would add, and the verdict on a sample as one on its source."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel._core.parameters import Budget, count_of
from hybridsel.data.large.sample import Sample
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import METRICS
from hybridsel.evaluation.splitters import Split
from hybridsel.learner.training import can_use_weights
from hybridsel.pipeline.estimates import mean_of
from hybridsel.pipeline.splitting import training_rows
from hybridsel.pipeline.trial import Trial
from hybridsel.shrinking.alternatives import SUBSET_SHARES, Alternative
from hybridsel.shrinking.criteria import Limits, read_loss
from hybridsel.shrinking.curve_fit import Loss, gain_from_doubling, margin_for_one_file
from hybridsel.shrinking.folds import on_splits
from hybridsel.shrinking.plausible import largest_gain
from hybridsel.shrinking.request import Request
from hybridsel.shrinking.scorer import FoldScorer
from hybridsel.shrinking.verdict import Verdict

# The share of a limit that the search keeps, however much the unread rows may add. The file is
# then not `within`, but it is still small.
_MIN_SHARE_OF_LIMIT = 0.25
_FIRST_REPEAT = 3  # after those of the stages


class UnreadRows(NamedTuple):
    """What the learner would gain from the whole source, in each metric that has a say."""

    sample: Sample
    gains: dict[str, Loss]  # over the sample
    more_rows: Loss | None  # from twice the source's rows, in the first of those metrics
    margins: dict[str, float]  # of half the sample's loss, which stands in for a file's

    @classmethod
    def measure(cls, sample: Sample, scorer: FoldScorer, metrics: list[str]) -> "UnreadRows":
        """Extrapolate from smaller samples, which lack whole groups as the sample does."""
        dataset, full = scorer.setting.dataset, scorer.trials(scorer.full)
        smaller = [_trials_of_smaller_sample(sample, scorer, share) for share in SUBSET_SHARES]
        fold_rows = float(np.mean([len(split.train) for split in scorer.splits]))
        searched, total = len(training_rows(dataset)), sample.n_source_rows

        by_metric = {
            name: [read_loss(trials, full, scorer.truth, METRICS[name]) for trials in smaller]
            for name in metrics
        }

        def gain(name: str, rows: int, growth: float) -> Loss:
            readings = by_metric[name]
            if any(math.isnan(reading.row_variance) for reading in readings):
                return Loss(math.nan, math.nan, math.nan)
            found = gain_from_doubling(np.array(SUBSET_SHARES), readings, rows / fold_rows, growth)
            room = largest_gain(METRICS[name], mean_of(full, name))
            return Loss(*(min(value, room) for value in found))

        gains = {name: gain(name, searched, total / searched) for name in metrics}
        more_rows: Loss | None = gain(metrics[0], total, 2)
        # Twice the source would double its rare classes too, which the smaller samples do not show.
        if sample.is_weighted or math.isnan(gains[metrics[0]].high):
            more_rows = None
        margins = {name: margin_for_one_file(half, 0) for name, (half, _) in by_metric.items()}
        return cls(sample, gains, more_rows, margins)

    def against_source(self, loss: Loss, name: str, has_all_rows: bool) -> Loss:
        """Return a smaller table's loss against the sample as its loss against the source."""
        gain = self.gains[name]
        # A file with all rows gains from the unread ones too, but perhaps less than all columns do.
        return loss.plus(Loss.around(0, gain.high) if has_all_rows else gain)

    def left_of(self, limits: Limits, has_all_rows: bool) -> Limits:
        """Return about what a size may lose against the sample, for the search to aim at."""
        left = {}
        for name, limit in limits.items():
            own = Loss.around(0, self.margins[name])
            added = self.against_source(own, name, has_all_rows).high - own.high
            left[name] = float(np.fmax(limit - added, _MIN_SHARE_OF_LIMIT * limit))
        return left

    def allows(self, losses: dict[str, Loss], limits: Limits, has_all_rows: bool) -> bool:
        """Return whether each loss is within the source's limit, or as small as is sought."""
        return all(
            self.against_source(losses[name], name, has_all_rows).high <= limit
            or losses[name].high <= _MIN_SHARE_OF_LIMIT * limit
            for name, limit in limits.items()
        )

    def restate(self, verdict: Verdict, limits: Limits, keeps_all_rows: bool) -> Verdict:
        """Return the verdict with the source's rows, and with its losses against all of them."""
        sample, searched, total = self.sample, verdict.rows, self.sample.n_source_rows

        def of_file(loss: Loss, name: str, features: int, has_all_rows: bool) -> Loss:
            is_source = has_all_rows and features == verdict.features and not verdict.is_projected
            return loss if is_source else self.against_source(loss, name, has_all_rows)

        def restated(other: Alternative) -> Alternative:
            has_all_rows = other.rows == searched
            loss = of_file(other.loss, verdict.first_metric, other.features, has_all_rows)
            return other._replace(rows=total if has_all_rows else other.rows, loss=loss)

        metrics = dict(verdict.metrics)
        for name, (loss, _) in verdict.losses.items():
            whole = of_file(loss, name, verdict.features_kept, keeps_all_rows)
            metrics[name] = metrics[name]._replace(loss=whole, limit=limits[name])
        sizes = zip(verdict.classes.items(), sample.class_sizes.tolist(), strict=True)
        changes: dict[str, Any] = {"is_weighted": verdict.is_weighted or sample.is_weighted}
        if keeps_all_rows:
            changes = {"rows_kept": total, "lines_kept": total}
        return replace(
            verdict,
            rows=total,
            rows_searched=searched,
            unread_rows=self.gains,
            classes={
                name: (size, size if keeps_all_rows else kept) for (name, (_, kept)), size in sizes
            },
            metrics=metrics,
            alternatives=list(map(restated, verdict.alternatives)),
            more_rows=self.more_rows,
            **changes,
        )


def rows_of_sample(budget: Budget | None, sample: Sample, searched: int) -> Budget | None:
    """Return a budget of the source's rows as one of the `searched` rows, of which 1.0 is all."""
    if budget is None:
        return None
    total = sample.n_source_rows
    if (count := count_of(budget, total)) > total:
        raise InputError(f"Cannot keep {count:,} rows: the table has {total:,}.")
    if searched <= count < total:
        raise InputError(
            f"--rows asks for {count:,} of the table's {total:,} rows, but they are chosen from a "
            f"sample of {searched:,}. Keep fewer rows, or raise or drop --sample-rows."
        )
    return 1.0 if count == total else count


def check_request(request: Request, sample: Sample, searched: int) -> None:
    """Refuse a learner that cannot use the sample's weights, or a projection of all rows."""
    recipe = request.recipe
    if sample.is_weighted and not can_use_weights(recipe.network.prototype):
        raise InputError(
            f"{recipe.network.name} cannot use weights, which a sample needs for its rare classes. "
            "Choose another --network, or raise --sample-rows."
        )
    projects = recipe.reducer and not recipe.keeps_columns
    selects = recipe.selector and (not recipe.takes_rows or (request.rows or searched) < searched)
    if projects and not selects:
        raise InputError(
            "A projection is written only for rows of the sample. Give --rows below the sample's "
            "size, or drop --sample-rows."
        )


def _trials_of_smaller_sample(sample: Sample, scorer: FoldScorer, share: float) -> list[Trial]:
    """Score the learner on a share of each fold's training rows.

    A rare class has fewer unread rows to gain from, so it loses fewer here: none, if the sample
    has all of them. Its weights keep the source's odds.
    """
    setting, dataset = scorer.setting, scorer.setting.dataset
    ranks, chances = sample.ranks[dataset.source_rows], sample.chances[dataset.source_rows]
    repeat = _FIRST_REPEAT + SUBSET_SHARES.index(share) * scorer.folds
    shares = np.full(len(ranks), share)
    if sample.is_weighted:
        shares **= np.log(chances) / np.log(sample.chances.min())
    splits = [
        Split(_subset(train, ranks < shares, dataset.strata), test) for train, test in scorer.splits
    ]
    if not sample.is_weighted:
        return scorer.on(on_splits(setting, splits, repeat)).trials(scorer.full)
    assert setting.rows.weights is not None
    trials = []
    for fold, split in enumerate(splits):  # one at a time, since test rows keep their weights
        weights = setting.rows.weights.copy()
        weights[split.train] *= share / shares[split.train]
        weighted = replace(setting, rows=replace(setting.rows, weights=weights))
        trials += scorer.on(on_splits(weighted, [split], repeat + fold)).trials(scorer.full)
    return trials


def _subset(train: Ints, is_drawn: Mask, strata: Ints) -> Ints:
    """Return the training rows that are drawn, with at least one from each stratum."""
    is_kept = is_drawn[train]
    present, firsts = np.unique(strata[train], return_index=True)
    is_kept[firsts[~np.isin(present, strata[train[is_kept]])]] = True
    return train[is_kept]
