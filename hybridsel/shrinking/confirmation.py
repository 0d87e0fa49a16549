"""Testing one size on new folds and seeds, or the very file on the rows of a test file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hybridsel._core.threads import parallel_map
from hybridsel.evaluation.metrics import METRICS
from hybridsel.experiment.backends import Fold
from hybridsel.pipeline.description import Pipeline
from hybridsel.pipeline.trial import Trial, Truth
from hybridsel.shrinking.criteria import Limits, read_loss
from hybridsel.shrinking.curve_fit import Loss, margin_for_one_file
from hybridsel.shrinking.recipe import Size
from hybridsel.shrinking.scorer import FoldScorer
from hybridsel.shrinking.search import Search

_GROWTHS = (1.3, 1.4, 1.6, 2)  # the least factors on the values, after each size that fails
# A few folds say little about the variance between files, so the search's estimate counts too,
# as so many degrees of freedom.
_SEARCH_FREEDOM = 12
_NETWORK_SEEDS = 3  # with which the very file is trained on, so that no one seed decides


class Evidence(NamedTuple):
    """The trials of a size and of its controls, and its loss in each metric that has a say."""

    own: list[Trial]
    full: list[Trial]
    random: list[Trial] | None  # None if all rows are kept
    losses: dict[str, Loss]

    def is_within(self, limits: Limits) -> bool:
        return all(self.losses[name].high <= limit for name, limit in limits.items())


def confirm(
    scorer: FoldScorer,
    folds: int,
    pipeline: Pipeline,
    limits: Limits,
    file_variances: Mapping[str, float],
) -> Evidence:
    """Score a pipeline on the first few folds, and bound the loss of one more file of its size.

    `file_variances` are the search's estimates by metric, where it has any for such a size.
    """
    random = pipeline.random_control()
    scorer.prepare([each for each in (pipeline, scorer.full, random) if each], folds)
    losses = {}
    for name in limits:
        reading = scorer.reading(pipeline, name, folds)
        between_files, freedom = max(reading.fold_variance, 0), reading.folds - 1
        if name in file_variances:
            estimates = between_files, file_variances[name]
            between_files = float(np.average(estimates, weights=(freedom, _SEARCH_FREEDOM)))
            margin = margin_for_one_file(reading, between_files)
        else:
            margin = margin_for_one_file(reading, between_files, freedom)
        losses[name] = Loss.around(reading.loss, margin)
    random_trials = scorer.trials(random, folds) if random else None
    return Evidence(
        scorer.trials(pipeline, folds), scorer.trials(scorer.full, folds), random_trials, losses
    )


def sizes_to_confirm(search: Search, first: Size, counts: Sequence[int]) -> Iterator[Size]:
    """Yield the first size and, for as long as the caller goes on, a few larger ones.

    Each is solved from curves that include the confirmations that have failed. The last one keeps
    all the rows that it may. `counts` are the numbers of columns that a size may have.
    """
    size = first
    for growth in (*_GROWTHS, np.inf, np.inf):
        yield size
        search.failed.append(size)
        larger = [each for each in search.candidates() if each.features >= size.features]
        larger = [each for each in larger if each.values > size.values]
        # More rows have not helped, so the columns may be to blame. None is bought on suspicion.
        if len(search.failed) > 1 and not search.costs:
            larger = [each for each in larger if each.features > size.features] or larger
        grown = [each for each in larger if each.values >= growth * size.values]
        grown = grown or [each for each in larger if each.rows == search.shares[-1]]
        wider = [count for count in counts[:-1] if count > size.features]
        if grown and (curves := search.curves()):
            size = curves.smallest(grown) or grown[int(curves.used_shares(grown).argmin())]
        elif wider:  # the curves know no larger size, so try more columns than were scored
            size = Size(search.shares[-1], wider[len(wider) // 2])
        else:
            return


def judge_file(fold: Fold, pipeline: Pipeline, full: Pipeline, limits: Limits) -> Evidence:
    """Train on the very file with several seeds, and score on the fold's test rows."""

    def trials(each: Pipeline) -> list[Trial]:
        return parallel_map(lambda seed: fold.evaluate(each, seed), range(_NETWORK_SEEDS))

    own, random = trials(pipeline), pipeline.random_control()
    if pipeline == full:
        return Evidence(own, own, None, dict.fromkeys(limits, Loss(0, 0, 0)))
    controls = trials(full)
    losses = {name: _loss_over_seeds(own, controls, fold.setting.truth, name) for name in limits}
    return Evidence(own, controls, trials(random) if random else None, losses)


def _loss_over_seeds(own: Sequence[Trial], full: Sequence[Trial], truth: Truth, name: str) -> Loss:
    """Bound the loss of one more training. The trials share their test rows, and differ by seed."""
    reading = read_loss(own, full, truth, METRICS[name])
    differences = [a.measures[name] - b.measures[name] for a, b in zip(own, full, strict=True)]
    between_seeds = float(np.var(differences, ddof=1))
    reading = reading._replace(fold_variance=between_seeds)
    margin = margin_for_one_file(reading, between_seeds, freedom=len(own) - 1)
    return Loss.around(reading.loss, margin)
