"""The ranking of the columns with its evidence, as the table of ranking.csv."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import parallel_map
from hybridsel.evaluation.metrics import metrics_of
from hybridsel.experiment.backends import Fold
from hybridsel.pipeline.description import Step
from hybridsel.pipeline.trial import Trial
from hybridsel.reduction.copies import NO_ORIGINAL
from hybridsel.sampling.draws import stratified_draw, subsample_positions
from hybridsel.sampling.rows import Rows
from hybridsel.shrinking.column_list import ColumnList
from hybridsel.shrinking.recipe import Recipe

EVERY_COUNT, _GROWTH = 24, 1.4  # beyond so many columns, the scored counts grow by this factor
_ROWS, _MAX_ROWS, _RARE_ROWS = 5000, 40_000, 100
_MAX_TEST_ROWS = 20_000


def ranking_table(
    recipe: Recipe,
    listing: ColumnList,
    fold: Fold,
    tested: list[Trial],
    is_shortest: bool,
    is_enough: bool,
) -> pd.DataFrame:
    """Return a line for each column: the kept ones, and then the others by their ranking.

    The scores are those of `fold`'s own ranking on its test rows, which that ranking never saw.
    `tested` has the trial of the chosen size on each fold that confirmed it. `is_shortest` says
    that fewer columns did not pass, and `is_enough` that the kept ones did.
    """
    ranking, n_kept = listing.ranking, len(listing.kept)
    on_fold = fold.fitter.reducer(recipe.reducer_for(n_kept)).ranker.ranking_
    names = np.array([column.name for column in fold.setting.dataset.columns], dtype=object)
    sample, rng = fold.fitter.training, np.random.default_rng(fold.setting.seed)
    counts = _counts(n_kept, len(ranking))
    scores = _scores(recipe.full.network, fold, sample, [on_fold[:count] for count in counts], rng)
    chosen = Counter(column for trial in tested for column in listing.as_kept(trial.columns or []))
    table = pd.DataFrame(
        {
            "rank": np.arange(1, len(names) + 1),
            "column": names[ranking],
            "kept": np.arange(len(names)) < n_kept,
            "folds_chosen": [chosen[column] for column in ranking],
            "folds": len(tested),
        }
    )
    metrics = list(metrics_of(recipe.task))
    table = table.join(pd.DataFrame(scores, index=np.array(counts) - 1, columns=metrics))
    table["stand_ins"] = ["; ".join(names[listing.stand_ins.get(each, [])]) for each in ranking]
    statuses, related = _statuses(listing, fold.setting.dataset.keep, is_shortest)
    if not is_enough:  # then what the list lacks is no minor matter
        statuses[statuses == "minor"] = "left out"
    table["status"] = statuses[ranking]
    table["related_to"] = np.append(names, "")[related[ranking]]
    if recipe.costs:
        table["cost"] = recipe.costs.of_columns()[ranking]
        table["total_cost"] = recipe.costs.running_totals(ranking)[1:]
    return table


def _statuses(
    listing: ColumnList, required: Sequence[int], is_shortest: bool
) -> tuple[NDArray[np.object_], Ints]:
    """Return each column's status, and the column that it repeats or could replace, or -1."""
    ranker, n_columns = listing.ranker, len(listing.ranking)
    statuses = np.full(n_columns, "dropped", dtype=object)
    related = np.array(getattr(ranker, "copy_of_", np.full(n_columns, NO_ORIGINAL)))
    if hasattr(ranker, "gains_"):
        statuses[:] = np.where(ranker.gains_ > 0, "minor", "no gain")
        statuses[ranker.is_over_budget_] = "over budget"
    for column, stand_ins in listing.stand_ins.items():
        if is_shortest or statuses[column] != "no gain" or column in required:
            statuses[[column, *stand_ins]] = "interchangeable" if stand_ins else "needed"
            related[stand_ins] = column
    return statuses, related


def _counts(kept: int, columns: int) -> list[int]:
    """Return the lengths of the ranking's prefixes that are scored."""
    counts = list(range(1, min(columns, EVERY_COUNT) + 1))
    while counts[-1] < min(columns, 2 * kept):
        counts.append(min(columns, math.ceil(_GROWTH * counts[-1])))
    return sorted({*counts, kept, columns})


def _scores(
    network: Step, fold: Fold, sample: Rows, column_sets: list[Ints], rng: np.random.Generator
) -> list[dict[str, float]]:
    """Return the metrics with each set of columns. To save time, it trains on a sample."""
    if network.is_registered and "n_members" in network.options:
        network = network.with_parameters(n_members=1)
    sizes = np.bincount(sample.strata)
    wanted = np.clip(_RARE_ROWS * len(sample.y) // sizes[sizes > 0].min(), _ROWS, _MAX_ROWS)
    drawn = stratified_draw(sample.strata, min(len(sample.y), int(wanted)), rng, sample.weights)
    sample = sample.take(np.sort(drawn))
    assert fold.test is not None
    dataset, truth = fold.setting.dataset, fold.setting.truth
    test = fold.test[subsample_positions(len(fold.test), _MAX_TEST_ROWS, rng)]

    def score(columns: Ints) -> dict[str, float]:
        columns = np.sort(columns)
        fitted = fold.fitter.context.train_network(network, sample.take_columns(columns))
        predictions, exact = fitted.predict(dataset.X[np.ix_(test, columns)])
        scores = None if exact is None else exact.astype(np.float32)
        return truth.measures(truth.answers(test, predictions, scores, fitted.gives_probabilities))

    return parallel_map(score, column_sets)
