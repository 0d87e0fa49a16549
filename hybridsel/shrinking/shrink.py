"""Choosing a budget, testing it, and applying it to all rows."""

import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hybridsel._core.arrays import Ints
from hybridsel._core.outputs import output_folder
from hybridsel._core.parameters import Budget, NonNegative, Whole, check_value, count_of
from hybridsel._core.threads import only_threads
from hybridsel.config.parsing import amount, parse_choices
from hybridsel.data.dataset import Dataset
from hybridsel.data.describe import describe
from hybridsel.data.sources import SourceLike, load_dataset
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import CrossValidation
from hybridsel.pipeline.fitting import Fitter, Trained
from hybridsel.pipeline.splitting import check_splittable, row_facts
from hybridsel.shrinking import search
from hybridsel.shrinking.output import check_folder, write_folder
from hybridsel.shrinking.trial import Recipe, Size, Trial, cross_validation, set_aside
from hybridsel.shrinking.verdict import Verdict

DEFAULT_TOLERANCE = 1.0
_CURVE_POINTS = 5
_log = logging.getLogger("hybridsel")
Folds = list[tuple[Ints, Ints]]


@dataclass(frozen=True)
class Shrunk:
    rows: Ints  # positions among the source's data rows, from 0
    columns: list[str]  # all of them, if they are projected
    verdict: Verdict
    curve: pd.DataFrame


def shrink(
    source: SourceLike,
    *,
    output: str | Path | None = None,
    rows: Budget | None = None,
    features: Budget | None = None,
    tolerance: float | None = None,
    project: bool = False,
    network: str = "mlp",
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Callable[[int, None], None] = lambda done, total: None,
    **options: Any,
) -> Shrunk:
    """Find a smaller training set, and write it to the folder `output` if that is given.

    `rows` and `features` are counts or shares. With neither, or with a `tolerance` in points,
    whichever is not given is searched for. The options are those of `load_dataset`.
    """
    rows = None if rows is None else amount("rows", rows)
    features = None if features is None else amount("features", features)
    tolerance = check_value("tolerance", NonNegative | None, tolerance)
    seed = check_value("seed", Whole, seed)
    searched = None in (rows, features) and (tolerance is not None or not (rows or features))
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    if project and not (features or searched):
        raise InputError("A projection needs a number of features, or a tolerance to search with.")
    if output:
        check_folder(output_folder(output), source, overwrite)
    dataset = load_dataset(source, **options)
    _log.info(describe(dataset))
    groups = _checked_groups(dataset)
    total, everything = len(dataset.y), np.arange(len(dataset.y))
    recipe = Recipe(
        len(dataset.columns), project, parse_choices("network", network, "refused")[0][0]
    )
    size = Size(_count(rows, total, "rows") / total, _count(features, recipe.features, "features"))
    stages, scored = itertools.count(), itertools.count(1)

    def trial(folds: Folds) -> Trial:
        stage = (seed, next(stages))
        return Trial(dataset, groups, folds, recipe, stage, lambda: progress(next(scored), None))

    with only_threads(jobs):
        visible, hidden = set_aside(dataset.y, groups, seed) if searched else (everything, None)
        judge = trial(cross_validation(dataset.y, groups, visible, seed))
        shares = search.row_ladder(judge.train_rows, len(dataset.classes))
        if searched:
            counts = [size.features] if features else search.feature_ladder(recipe.features)
            size = search.smallest(judge, [size.rows] if rows else shares, counts, tolerance)
        curve = _curve(judge, size, shares, total)
        if hidden is not None:
            # A small table trains several times, so that one unlucky seed does not decide.
            judge = trial([(visible, hidden)] * (1 if total > 50_000 else 4))
        verdict = _verdict(judge, size, total, tolerance, searched)
        del judge  # and its copies of the rows
        fitter = Fitter(dataset, groups, everything, "onehot", (seed,))
        trained = fitter.train(recipe.pipeline(size))
    for note in (note for log in trained.logs for note in log.notes):
        _log.warning(note)
    columns = _column_names(dataset, trained)
    if output:
        write_folder(
            output_folder(output), source, options, dataset, trained, columns, verdict, curve
        )
    return Shrunk(dataset.source_rows[trained.rows], columns, verdict, curve)


def _count(budget: Budget | None, total: int, unit: str) -> int:
    if (count := count_of(budget or 1.0, total)) > total:
        raise InputError(f"Cannot keep {count:,} {unit}: the table has {total:,}.")
    return count


def _checked_groups(dataset: Dataset) -> Ints:
    rows, notes = row_facts(dataset)
    groups = rows.groups
    if groups.max() < 7:
        unit = "distinct rows" if dataset.groups is None else "groups"
        raise InputError(f"{dataset.name} has only {groups.max() + 1} {unit}: too small to tell.")
    for note in notes + check_splittable(dataset, rows, CrossValidation()):
        _log.warning(note)
    return groups


def _curve(trial: Trial, chosen: Size, shares: list[float], total: int) -> pd.DataFrame:
    """Every size that was tried, and guided and random rows along the chosen features."""
    spaced = shares[:: -max(1, round((len(shares) - 1) / (_CURVE_POINTS - 1)))]
    line = [chosen, *(Size(share, chosen.features) for share in spaced)]
    points = [(size, "guided") for size in [trial.recipe.whole, *trial.tried, *line]]
    points += [(size, "random") for size in line]
    table = pd.DataFrame(
        (selector, count_of(size.rows, total), size.features, *trial.accuracy(size, selector)[:3])
        for size, selector in dict.fromkeys(points)
    ).set_axis(
        ["selector", "rows", "features", "accuracy", "accuracy_low", "accuracy_high"], axis=1
    )
    table.insert(3, "values", table["rows"] * table["features"])
    keys = ["selector", "features", "rows"]
    return table.drop_duplicates(keys).sort_values(keys, ignore_index=True)


def _verdict(trial: Trial, size: Size, total: int, tolerance: float, searched: bool) -> Verdict:
    kept, whole = count_of(size.rows, total), trial.recipe.whole
    return Verdict(
        rows=total,
        rows_kept=kept,
        features=whole.features,
        features_kept=size.features,
        tolerance=tolerance,
        searched=searched,
        test_rows=trial.test_rows,
        accuracy=trial.accuracy(size).mean,
        vs_full=trial.gain(size, whole),
        balanced_vs_full=trial.balanced_gain(size),
        vs_random=trial.gain(size, size, "random") if kept < total else None,
    )


def _column_names(dataset: Dataset, trained: Trained) -> list[str]:
    kept = range(len(dataset.columns)) if trained.columns is None else trained.columns
    return [dataset.columns[index].name for index in kept]
