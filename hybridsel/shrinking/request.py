"""What the user asks of `shrink`, checked against the data."""

import logging
from dataclasses import dataclass
from typing import Any, Literal

from hybridsel import registry
from hybridsel._core.parameters import Budget, NonNegative, check_value, count_of
from hybridsel.config.parsing import checked_budget
from hybridsel.data.dataset import Dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import METRICS, metrics_named
from hybridsel.pipeline.feasibility import can_output, check_metric
from hybridsel.pipeline.splitting import training_rows
from hybridsel.reduction.costs import Costs
from hybridsel.registry import Role
from hybridsel.shrinking import criteria
from hybridsel.shrinking.recipe import Recipe, feature_ladder

DEFAULT_TOLERANCE = 1.0
Command = Literal["shrink", "columns"]


@dataclass(frozen=True)
class Request:
    """The methods, the budgets that are fixed, the sides to search, and the tolerance."""

    command: Command
    recipe: Recipe
    budget: float | None  # the most that the columns may cost
    rows: int | None  # None where the search or the method decides
    features: int | None
    searches_rows: bool
    searches_features: bool
    may_draw_at_random: bool  # no selector was asked for
    tolerance: float
    metric: str | None
    multiples: dict[str, int]  # of the tolerance, for each metric that has a say

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        command: Command,
        *,
        rows: Budget | None = None,
        features: Budget | str | None,
        costs: Costs | None,
        budget: float | None,
        tolerance: float | None,
        metric: str | None,
        methods: dict[Role, Any],
        project: bool = False,
        labels: str,
        allow_import: bool,
    ) -> "Request":
        """Check the arguments of `shrink` against the data, and fill in their defaults."""
        task = dataset.task.name
        served = [each.name for each in metrics_named(metric, task)]
        entries = _with_defaults(
            methods, project, check_value("labels", Literal["own", "soft"], labels)
        )
        recipe = Recipe.of(dataset, entries, metric or served, allow_import)
        budget = check_value("budget", NonNegative | None, budget)
        _check_column_choice(recipe, command, costs, budget)
        if costs:
            recipe = recipe.with_costs(costs, budget)
        multiples = criteria.DEFAULT[task]
        if not all(can_output(recipe.network, METRICS[name].needs) for name in multiples):
            multiples = criteria.WITHOUT_SCORES
        if metric:
            check_metric(recipe.network, METRICS[metric])
            multiples = {metric: 1}
        row_count = _count("rows", rows, len(training_rows(dataset)), recipe.takes_rows)
        feature_count = _count("features", features, recipe.features, recipe.takes_features)
        rows_are_free = recipe.takes_rows and not rows
        features_are_free = recipe.takes_features and not features
        # A method that decides for itself is a budget too: the other side then stays whole.
        rows_are_fixed = bool(recipe.selector) and not rows_are_free
        features_are_fixed = bool(recipe.reducer) and (not features_are_free or budget is not None)
        tolerance = check_value("tolerance", NonNegative | None, tolerance)
        searches = tolerance is not None or not (rows_are_fixed or features_are_fixed)
        if searches and rows and features_are_free:
            logging.getLogger("hybridsel").info(
                "You fixed the rows and gave a tolerance, so the search is for the fewest columns. "
                "To keep all columns, add --reducer none."
            )
        if project and not (features or searches):
            raise InputError(
                "A projection needs a number of features, or a tolerance to search with."
            )
        return cls(
            command,
            recipe,
            budget,
            rows=row_count,
            features=feature_count,
            searches_rows=searches and rows_are_free,
            searches_features=searches and features_are_free,
            may_draw_at_random=methods["selector"] is None and labels == "own",
            tolerance=DEFAULT_TOLERANCE if tolerance is None else tolerance,
            metric=metric,
            multiples=multiples,
        )

    @property
    def searches(self) -> bool:
        return self.searches_rows or self.searches_features

    @property
    def reduces_features(self) -> bool:
        """Whether the number of features is searched for, or has a budget."""
        return bool(self.searches_features or self.features or self.budget is not None)

    def feature_counts(self, dataset: Dataset, is_dense: bool) -> list[int]:
        """Return rising counts of features up to the most that the file may have."""
        reducer, features = self.recipe.reducer, self.recipe.features
        is_bounded = reducer and reducer.method.bounded_by_classes
        most = min(len(dataset.classes) - 1, features) if is_bounded else features
        ladder = feature_ladder(features, max(1, len(dataset.keep)), most, is_dense)
        return counts_up_to(ladder, self.features or features)


def counts_up_to(counts: list[int], most: int) -> list[int]:
    """Return the rising counts below `most`, followed by `most`."""
    return [*(count for count in counts if count < most), most]


def _check_column_choice(
    recipe: Recipe, command: Command, costs: Costs | None, budget: float | None
) -> None:
    """Refuse a reducer that cannot give a list of columns, or cannot respect their costs."""
    reducer = recipe.reducer
    if budget is not None and costs is None:
        raise InputError("A budget needs the columns' costs: give --costs.")
    if reducer and (costs or command == "columns") and not reducer.keeps_columns:
        raise InputError(
            f"{reducer.name} combines all columns, so all would still have to be collected. Choose "
            f"a reducer that keeps some, such as {registry.COLUMN_REDUCER}."
        )
    if budget is not None and not recipe.takes_costs:
        raise InputError(f"Only {registry.COLUMN_REDUCER} can meet a budget: leave out --reducer.")
    if reducer and costs and not recipe.takes_costs:
        note = f"{reducer.name} chooses columns without regard to their costs."
        logging.getLogger("hybridsel").warning(note)


def _with_defaults(methods: dict[Role, Any], project: bool, labels: str) -> dict[Role, Any]:
    if labels == "soft" and methods["selector"] is not None:
        raise InputError(
            "Soft labels use their own selector: give either --labels soft or --selector, not both."
        )
    defaults: dict[Role, str] = {
        "selector": registry.SOFT_SELECTOR if labels == "soft" else registry.ROW_SELECTOR,
        "reducer": registry.PROJECTION if project else registry.COLUMN_REDUCER,
        "network": registry.DEFAULT_NETWORK,
    }
    return {
        role: name if methods[role] is None else methods[role] for role, name in defaults.items()
    }


def _count(unit: str, budget: Budget | str | None, total: int, is_taken: bool) -> int | None:
    """Return a budget as a count. `is_taken` says whether the method accepts a budget."""
    if budget is None:
        return None
    if not is_taken:
        raise InputError(
            f"That method decides for itself how many {unit} to keep: leave out --{unit}."
        )
    if (count := count_of(checked_budget(unit, budget), total)) > total:
        raise InputError(f"Cannot keep {count:,} {unit}: the table has {total:,}.")
    return count
