"""Feature selection by backward elimination, guided by small models on validation rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Budget, Learner, NonNegative, Whole, estimator
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import MetricNames, metrics_named
from hybridsel.reduction.copies import NO_ORIGINAL, find_copies, without_functions
from hybridsel.reduction.costs import Costs, for_each_column, is_within
from hybridsel.reduction.filters.ranking_filter import RankingFilter
from hybridsel.reduction.stepwise.bins import BinnedRows
from hybridsel.reduction.stepwise.ranker import Ranker, Ranking
from hybridsel.reduction.stepwise.teachers_choice import teachers_choice
from hybridsel.sampling.rows import ColumnKind, Rows

_MAX_ROWS = 48_000  # a larger table is sampled
_MAX_PURCHASES = 3  # attempts to spend a budget, each of which trains the networks again


@estimator
class GuidedColumns(RankingFilter):
    """Rank the columns by what each adds to the ones before it, on validation rows.

    A linear discriminant makes a shortlist of 64 columns. Networks are then trained with columns
    hidden at random, and the column that adds least for its cost is dropped, repeatedly. This keeps
    columns that matter only in combination. Of two interchangeable columns, the cheaper is kept or,
    at equal cost, the earlier. Missing values, categories and dates need no encoding.

    `ranking_` lists all columns, the most important first, and each prefix of it is a good subset.
    Copies of other columns come last, and `copy_of_` holds the position of each column's original,
    or -1. `gains_` holds how far each column lowered the mean loss, beyond chance. `n_usable_` is
    the largest number of columns that includes no copy and is within `max_cost`. `fit` samples at
    most 48,000 rows, including all rows of a rare class, and takes O(rows * columns) time.

    Args:
        n_features: How many columns to keep, as a count or a share. The default is half, rounded
            up, or as many as `max_cost` allows. With `costs`, it is an upper limit.
        keep: The names, positions or mask of columns that are always kept. They count towards
            `n_features`.
        costs: The cost of each column, as a list in column order or a mapping by name. A column
            that is not named is free.
        bundles: The bundle of each column, as a list in column order or a mapping by name. The
            columns of one bundle are paid for once.
        max_cost: The most that the kept columns may cost together.
        teacher: The learner that you will train on the columns. It is fitted up to six times, to
            choose between this ranking and the discriminant's. By default there is none, and it is
            ignored with `costs`.
        metric: The metrics that the columns should score well on. Default: accuracy and AUC, or R².
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: A mask, or the positions, of the columns that hold days since 1970.
        task: "classification" or "regression". By default, it is inferred from `y`.
        random_state: The seed of the sample, the folds and the models.
    """

    costs: Sequence[NonNegative] | Mapping[str | Whole, NonNegative] | None = None
    bundles: Sequence[str | int | None] | Mapping[str | Whole, str | int] | None = None
    max_cost: NonNegative | None = None
    teacher: Learner = None
    metric: MetricNames = None

    def _rank(self, rows: Rows, origins: Ints, required: Ints, rng: np.random.Generator) -> Ints:
        costs = self._checked_costs(required)
        budget = np.inf if self.max_cost is None else max(self.max_cost - costs.total(required), 0)
        costs = costs.after_buying(required)
        binned = BinnedRows.of(rows, _MAX_ROWS, rng)
        ranker = Ranker(binned, origins, metrics_named(self.metric, rows.task.name), costs, rng)
        is_affordable = costs.affordable(budget)
        ranker = ranker.without(np.flatnonzero(~is_affordable))
        self.copy_of_, functions = find_copies(
            _own_columns(rows, origins), ranker.forward(required).columns, costs, required
        )
        copies = np.flatnonzero(self.copy_of_ != NO_ORIGINAL)
        ranker = ranker.without(copies)
        if self.teacher is None or costs.prices.any():
            ranking = ranker.backward(required)
        else:
            ranking = teachers_choice(ranker, required, self.teacher)
        ranked, self.gains_, superseded = ranking
        self._functions, self._has_prices = functions | superseded, bool(costs.prices.any())
        usable = ranked
        if self.max_cost is not None:
            usable = _best_within(budget, ranker, required, ranking)
            if not len(usable):
                raise InputError(
                    f"No column that varies costs {self.max_cost:g} or less. Raise the budget."
                )
        self._usable, self.is_over_budget_ = usable, ~is_affordable | (self.gains_ > 0)
        self.is_over_budget_[usable] = False
        self.n_usable_ = len(usable if self._has_prices else self._distinct(len(usable)))
        return np.concatenate((usable, ranked, copies))

    def _checked_costs(self, required: Ints) -> Costs:
        """Return the costs that the parameters give, if the required columns are affordable."""
        if self.costs is None and (self.max_cost is not None or self.bundles is not None):
            raise InputError("`max_cost` and `bundles` need `costs`.")
        columns = self.n_features_in_, getattr(self, "feature_names_in_", None)
        costs = Costs.of(
            for_each_column(self.costs, *columns, "costs", default=0),
            for_each_column(self.bundles, *columns, "bundles", default=None),
        )
        if self.max_cost is not None and not is_within(costs.total(required), self.max_cost):
            raise InputError(
                f"The columns to keep cost {costs.total(required):g}, which is more than the "
                f"budget of {self.max_cost:g}."
            )
        return costs

    def _keep_first(self, budget: Budget | None) -> Self:
        if budget is None and self.max_cost is not None:
            budget = self.n_usable_
        return super()._keep_first(budget)

    def _top(self, count: int) -> Ints:
        """Return the best columns. Without costs, copies fill a count that the others cannot."""
        kept, self.notes_ = np.array(self._distinct(count), np.intp), []
        if len(kept) == count or self._has_prices or self.max_cost is not None:
            return kept
        self.notes_.append(f"Only {len(kept):,} columns are neither copies nor constant.")
        return np.append(kept, self.ranking_[~np.isin(self.ranking_, kept)])[:count]

    def _distinct(self, count: int) -> list[int]:
        # With costs, no further column is bought to fill the place of one that has become spare.
        offered = self._usable[:count] if self._has_prices else self._usable
        return without_functions(offered, count, self._functions)


def _best_within(budget: float, ranker: Ranker, required: Ints, ranking: Ranking) -> Ints:
    """Return the required columns, and then the best ones that the budget buys, in order."""
    columns, gains, _ = ranking
    expected_gains, costs = gains.copy(), ranker.costs
    for _ in range(_MAX_PURCHASES):
        is_bought = costs.best_within(budget, expected_gains)
        is_bought[required] = True
        if (ranking.gains[~is_bought] > 0).any() and is_bought.any():
            columns, gains, _ = ranker.without(np.flatnonzero(~is_bought)).backward(required)
        # Those that only helped with a column that was not bought make room for others.
        is_useless = is_bought & (gains <= 0)
        is_useless[required] = False
        if not is_useless.any():
            break
        expected_gains[is_useless] = 0
    is_kept = (is_bought & ~is_useless)[columns]
    return columns[is_kept] if is_kept.any() else ranking.columns[:1]


def _own_columns(rows: Rows, origins: Ints) -> Rows:
    """Return the rows with only the user's columns, without the calendar features of dates."""
    is_date = np.bincount(origins) > 1
    kinds = np.where(is_date, ColumnKind.DATE, rows.kinds[: len(is_date)])
    return replace(rows, X=rows.X[:, : len(is_date)], kinds=kinds)
