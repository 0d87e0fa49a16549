"""The folds on which sizes are searched, and the other ones on which one size is confirmed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints, Mask
from hybridsel.errors import InputError
from hybridsel.evaluation.splitters import CrossValidation, ForwardChaining, GivenSplits, Split
from hybridsel.experiment.backends import Setting
from hybridsel.pipeline.splitting import training_rows
from hybridsel.sampling.rows import Rows

NEW_FOLDS, TEST_FILE = "new folds of the table", "the test file"  # as a verdict names its test rows
_MIN_GROUPS = 8
_FOLDS = 5
_LATEST_PERIODS = 3  # the earlier ones have too few training rows to resemble the file


class Precision(NamedTuple):
    """When a stage has scored enough rows to skip its remaining folds."""

    rows: int
    rare_rows: int
    folds: int


_STAGE = Precision(rows=60_000, rare_rows=3000, folds=2)  # the most that a stage scores
_SEARCH = Precision(rows=25_000, rare_rows=1500, folds=2)
PILOT = Precision(rows=6000, rare_rows=400, folds=1)  # to locate the size roughly
FIRST_LOOK = Precision(rows=20_000, rare_rows=1500, folds=2)  # a clear pass needs no more


class Stages(NamedTuple):
    """The same data set with the splits of each stage. Each stage gives the methods other seeds."""

    search: Setting
    confirmation: Setting
    file: Setting  # one split that trains on all rows, and tests on those of a test file, if any
    confirmed_on: str  # what the confirmation's test rows are, in words


def plan_stages(setting: Setting, min_files: int) -> Stages:
    """Choose the splits of all stages. A test file's rows are in none but the last.

    If the confirmation has fewer than `min_files` splits, they are repeated with other seeds.
    """
    dataset, training = setting.dataset, training_rows(setting.dataset)
    rows = setting.rows.without_features().take(training)
    if (count := rows.groups.max() + 1) < _MIN_GROUPS:
        unit = "distinct rows" if dataset.groups is None else "groups"
        raise InputError(
            f"{dataset.name} has only {count} {unit}: too few to test a smaller table. At least "
            f"{_MIN_GROUPS} are needed."
        )
    test = np.setdiff1d(np.arange(len(setting.rows)), training)
    if dataset.splits and not len(test):
        first_repeat = dataset.splits[0].repeat
        given = [Split(s.train, s.test) for s in dataset.splits if s.repeat == first_repeat]
        search = confirmation = enough_folds(rows, given, _STAGE)
        confirmed_on = f"the folds of the {dataset.split_source}"
    elif rows.time is not None:
        search = confirmation = _latest_periods(rows)
        confirmed_on = "the latest periods"
    else:
        search = enough_folds(rows, _drawn(rows, setting.seed, 0), _SEARCH)
        confirmation = enough_folds(rows, _drawn(rows, setting.seed, 1), _STAGE)
        confirmed_on = NEW_FOLDS
    confirmation = list(islice(cycle(confirmation), max(min_files, len(confirmation))))
    return Stages(
        on_splits(setting, search, 0),
        on_splits(setting, confirmation, 1),
        on_splits(setting, [Split(training, test)], 2),
        confirmed_on,
    )


def enough_folds(rows: Rows, splits: Iterable[Split], precision: Precision) -> list[Split]:
    """Return the first splits, up to the one with which every class and enough rows are scored."""
    chosen, sizes = [], np.zeros(rows.strata.max() + 1)
    for split in splits:
        chosen.append(split)
        sizes += np.bincount(rows.strata[split.test], minlength=len(sizes))
        if sizes.all() and len(chosen) >= precision.folds and sizes.sum() >= precision.rows:
            # With many classes, each counts for little in a mean over them.
            rare_rows = len(sizes) ** 2 / 4 / (1 / sizes).sum()
            if rare_rows >= precision.rare_rows:
                break
    return chosen


def first_fold(setting: Setting) -> tuple[Setting, int, int]:
    """Return the arguments of `Setting.fold` for the setting's first split."""
    return setting, *setting.splitter.fold_ids()[0]


def splits_of(setting: Setting) -> list[Split]:
    splitter = setting.splitter
    return [splitter.split(setting.rows, setting.seed, *fold) for fold in splitter.fold_ids()]


def unscored_classes(setting: Setting) -> list[str]:
    """Return the classes that no split both trains on and tests.

    With a time only the latest period counts, since the methods also judge by their latest rows.
    """
    if not setting.dataset.classes:
        return []
    rows, splits = setting.rows, splits_of(setting)

    def has_class(positions: Ints | None) -> Mask:
        weights = rows.weights_or_ones[positions]
        return np.bincount(rows.y[positions], weights, rows.task.n_outputs) > 0

    counted = splits if rows.time is None else splits[:1]
    is_scored = np.any([has_class(train) & has_class(test) for train, test in counted], axis=0)
    return [setting.dataset.classes[number] for number in np.flatnonzero(~is_scored)]


def scored_rows(splits: Sequence[Split]) -> Ints:
    return np.concatenate([split.test for split in splits if split.test is not None])


def on_splits(setting: Setting, splits: Sequence[Split], repeat: int) -> Setting:
    """Return the setting with these splits. Each repeat number gives the methods other seeds."""
    by_number = {(repeat, fold): split for fold, split in enumerate(splits)}
    return replace(setting, splitter=GivenSplits(source="search", splits=by_number))


def _drawn(rows: Rows, seed: int, repeat: int) -> Iterable[Split]:
    splitter = CrossValidation(folds=_FOLDS)
    return (splitter.split(rows, seed, repeat, fold) for fold in range(_FOLDS))


def _latest_periods(rows: Rows) -> list[Split]:
    """Return the splits that test the latest periods, starting with the last one."""
    assert rows.time is not None
    splitter = ForwardChaining(folds=max(1, min(_FOLDS, len(np.unique(rows.time)) - 1)))
    return [splitter.split(rows, 0, *fold) for fold in splitter.fold_ids()[::-1][:_LATEST_PERIODS]]
