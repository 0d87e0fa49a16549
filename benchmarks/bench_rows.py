"""Guided and distilled rows on the real tables, beside five rivals, for the MLP and LightGBM.

The teacher is the default one. Each learner is the student of its own rows, and gets its inputs as
it would in a run.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

from benchmarks import real_tables
from benchmarks.harness import Comparison
from benchmarks.real_tables import DESIGN, HELD_OUT, TALL
from hybridsel import (
    CCS,
    CaseControlSelector,
    DistilledSelector,
    GuidedSelector,
    KMeansSelector,
    MVSSelector,
    RandomSelector,
    threads,
)
from hybridsel.evaluation.metrics import METRICS, Answers
from hybridsel.preprocessing.estimator_input import checked_rows
from hybridsel.sampling.rows import Rows
from hybridsel.selection.guided.rounds import distance_inputs
from hybridsel.teacher import Teacher

LEARNERS = {"MLP": None, "LightGBM": LGBMClassifier()}
# A tenth of amazon_access cannot hold its thousands of levels, so it is also reported apart.
FEW_LEVELS = tuple(name for name in TALL if name != "amazon_access")
GROUPS = {"design": DESIGN, "held out": HELD_OUT, "all": TALL, "without amazon_access": FEW_LEVELS}
RIVALS = ("random 10%", "k-means 10%", "CCS 10%", "case-control 10%", "MVS 10%")
SOFT_CONTROL = "random soft 2%"


class Figures(NamedTuple):
    """A learner's scores on the test rows, and the CPU time of choosing its training rows."""

    accuracy: float
    balanced_accuracy: float
    auc: float
    log_loss: float
    seconds: float  # of selecting; for all rows, of training

    def __str__(self) -> str:
        return (
            f"accuracy {self.accuracy:.2f}, balanced {self.balanced_accuracy:.2f}, "
            f"AUC {self.auc:.2f}, log loss {self.log_loss:.4f}"
        )


def compare() -> Iterator[Comparison]:
    if not real_tables.available(TALL):
        return
    for learner in LEARNERS:
        for group, names in GROUPS.items():
            by_set = [measure(name, learner) for name in names]
            means = {arm: Figures(*np.mean([each[arm] for each in by_set], 0)) for arm in by_set[0]}
            yield from _means(f"{learner}, {group}", means)
            yield from _targets(f"{learner}, {group}", means)
        for name in TALL:
            yield from _one_set(name, learner)


def _means(data: str, means: dict[str, Figures]) -> Iterator[Comparison]:
    """Yield each arm's mean AUC against that of all rows. An arm is a method at one budget."""
    full = 100 - means["all rows"].auc
    for arm, figures in means.items():
        yield Comparison(
            arm, data, "all rows, 100 - AUC", 100 - figures.auc, full, None, str(figures), "%"
        )


def _targets(data: str, means: dict[str, Figures]) -> Iterator[Comparison]:
    """Yield the comparisons that the guided and distilled rows are meant to win."""

    def in_auc(arm: str, peer: str, min_auc: float) -> Comparison:
        peer = f"{peer}, 100 - AUC"
        return Comparison(arm, data, peer, 100 - means[arm].auc, 100 - min_auc, 1, unit="%")

    def in_log_loss(arm: str, peer: str, max_loss: float) -> Comparison:
        return Comparison(
            arm, data, f"{peer}, log loss", means[arm].log_loss, max_loss, 1, unit="nats"
        )

    full, control = means["all rows"], means[SOFT_CONTROL]
    best_auc = max(means[arm].auc for arm in RIVALS)
    yield in_auc("distilled 10%", "no loss against all rows", full.auc)
    yield in_log_loss("distilled 10%", "all rows plus 2%", 1.02 * full.log_loss)
    yield in_auc(
        "distilled 2%", "case-control at 10% plus 0.5", means["case-control 10%"].auc + 0.5
    )
    yield in_log_loss("distilled 2%", "best rival at 10%", min(means[a].log_loss for a in RIVALS))
    third = "a third of the way from the soft control to all rows"
    yield in_auc("distilled 2%", third, (2 * control.auc + full.auc) / 3)
    yield in_log_loss("distilled 2%", third, (2 * control.log_loss + full.log_loss) / 3)
    yield in_auc("guided for AUC 5%", "best rival at 10%", best_auc)


def _one_set(name: str, learner: str) -> Iterator[Comparison]:
    """Yield the comparisons of AUC and of time on one table."""
    by_arm, data = measure(name, learner), f"{learner}, {name}"
    full, guided = by_arm["all rows"], "guided for AUC 5%"
    ours, max_error = 100 - by_arm[guided].auc, 101 - by_arm["random 10%"].auc
    yield Comparison(guided, data, "random 10% less 1, 100 - AUC", ours, max_error, 1, unit="%")
    for arm in ("distilled 10%", "guided 20%"):
        figures, peer = by_arm[arm], "all rows, 100 - AUC"
        yield Comparison(
            arm, data, peer, 100 - figures.auc, 100 - full.auc, None, str(figures), "%"
        )
        if learner == "MLP":
            yield Comparison(arm, data, "4 trainings", figures.seconds, 4 * full.seconds, 1)


@cache
def measure(name: str, learner: str) -> dict[str, Figures]:
    """Return the learner's figures on the test rows, for each way to choose its training rows."""
    X, y, X_test, y_test = real_tables.load(name).arrays()
    table = checked_rows(GuidedSelector(), pd.concat([X, X_test]), np.append(y, y_test))
    rows, test = table.take(np.arange(len(y))), table.take(np.arange(len(y), len(table)))
    positive = int(rows.class_shares().argmin()) if rows.task.n_outputs == 2 else None
    by_arm = {}
    with threadpool_limits(1), threads(1):
        for arm, kept, seconds in _arms(rows, LEARNERS[learner]):
            start = time.process_time()
            model = Teacher.train(LEARNERS[learner], kept, np.random.default_rng(1))
            seconds = time.process_time() - start if kept is rows else seconds
            scores = model.outputs(test.X)
            answers = Answers(test.y, scores.argmax(1), scores, test.weights_or_ones, positive)
            values = [METRICS[metric].score(answers).value for metric in Figures._fields[:-1]]
            by_arm[arm] = Figures(*values, seconds)
    return by_arm


def _arms(rows: Rows, student: Any) -> Iterator[tuple[str, Rows, float]]:
    """Yield each arm's name, its training rows, and the seconds that choosing them took."""
    inputs = distance_inputs(rows, np.arange(len(rows)))
    for method, rival in (
        ("random", RandomSelector),
        ("k-means", KMeansSelector),
        ("CCS", CCS),
        ("case-control", CaseControlSelector),
    ):
        fitted = rival(rows=0.1, random_state=0).fit(inputs, rows.y)
        yield f"{method} 10%", _kept(rows, fitted), 0
    settings = {"categorical_features": rows.categorical, "date_features": rows.dates}
    settings |= {"random_state": 0}
    with_student = settings | {"student": student}
    for method, selector, shares in (
        ("MVS", MVSSelector(**settings), [0.1]),
        ("guided for AUC", GuidedSelector(metric="auc", **with_student), [0.05]),
        ("guided", GuidedSelector(**with_student), [0.1, 0.2]),
        ("distilled", DistilledSelector(**with_student), [0.02, 0.1]),
    ):
        start = time.process_time()
        fit_at = selector.fit_path(rows.X, rows.y)
        shared = time.process_time() - start
        for share in shares:
            start, fitted = time.process_time(), fit_at(share)
            seconds = shared + time.process_time() - start
            yield f"{method} {share:.0%}", _kept(rows, fitted), seconds
    labelled = _kept(rows, fit_at(1.0))  # by the last teacher, that of the distilled rows
    for share in (0.02, 0.1):
        control = RandomSelector(rows=share, random_state=0).fit(inputs, rows.y)
        yield f"random soft {share:.0%}", labelled.take(control.sample_indices_), 0
    yield "all rows", rows, 0


def _kept(rows: Rows, selector: Any) -> Rows:
    """Return the rows that a fitted selector keeps, with its soft labels or its weights."""
    kept = rows.take(selector.sample_indices_)
    if hasattr(selector, "soft_labels_"):
        return replace(kept, soft_labels=selector.soft_labels_)
    return replace(kept, weights=getattr(selector, "sample_weight_", None))
