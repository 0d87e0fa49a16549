"""Training any classifier on what is known of its rows, as a pipeline's network or as a teacher."""

from typing import Any

import numpy as np

from hybridsel._core.arrays import Float64
from hybridsel._core.estimators import fit_keywords, takes
from hybridsel.evaluation.splitters import CrossValidation, ForwardChaining, RowFacts, Split
from hybridsel.preprocessing.soft_labels import as_lines

_DEFAULT_FOLDS = 5  # scikit-learn's, for cv=None


def fit_learner(
    learner: Any,
    name: str,
    inputs: Any,
    rows: RowFacts,
    weights: Float64 | None,
    soft_labels: Float64 | None,
) -> None:
    """Train it in place. One that takes no soft labels gets a line for each row and class."""
    if soft_labels is not None and not takes(learner.fit, "soft_labels"):
        lines = as_lines(soft_labels, weights)
        time = None if rows.time is None else rows.time[lines.rows]
        rows = RowFacts(lines.labels, rows.groups[lines.rows], time)
        inputs, weights = inputs.take(lines.rows, axis=0), lines.weights
    _bind_inner_splits(learner, rows)
    offered = {"groups": rows.groups, "time": rows.time, "soft_labels": soft_labels}
    learner.fit(inputs, rows.labels, **fit_keywords(learner, name, weights, **offered))


def _bind_inner_splits(learner: Any, rows: RowFacts) -> None:
    """Make a search such as GridSearchCV keep to the groups and the time."""
    folds = learner.get_params(deep=False).get("cv", "")
    if not (folds is None or isinstance(folds, int)):
        return
    if rows.time is None and np.bincount(rows.groups).max() == 1:
        return
    kind = CrossValidation if rows.time is None else ForwardChaining
    splitter = kind(folds=folds or _DEFAULT_FOLDS, repeats=1)
    splits = [splitter.split(rows, 0, *fold) for fold in splitter.fold_ids()]
    usable = [split for split in splits if _can_score(split, rows)]
    learner.set_params(cv=[tuple(split) for split in usable or splits])


def _can_score(split: Split, rows: RowFacts) -> bool:
    """Few groups can leave a fold empty, or with one class. That would void all mean scores."""
    has_test_rows = split.test is not None and len(split.test) > 0
    return has_test_rows and len(np.unique(rows.labels[split.train])) > 1
