"""A selected tenth of the rows of real tables with a numeric target, beside a random tenth.

The ratio is the share of the gap in R² between a random tenth and all rows that is closed. For a
group of tables it comes from their mean R². Each R² is a mean over a few seeds. LightGBM is the
student of the rows that are chosen for it. The teacher is the default one.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from benchmarks import real_tables
from benchmarks.harness import Comparison
from benchmarks.real_tables import REGRESSION, REGRESSION_DESIGN, REGRESSION_HELD_OUT
from hybridsel import DistilledSelector, GuidedSelector, KMeansSelector, RandomSelector
from hybridsel._core.threads import threads
from hybridsel.preprocessing.estimator_input import checked_rows
from hybridsel.sampling.rows import Rows
from hybridsel.selection.guided.rounds import distance_inputs
from hybridsel.teacher import Teacher

LEARNERS = {"MLP": None, "LightGBM": LGBMRegressor(verbose=-1, n_jobs=1)}
GROUPS = {"design": REGRESSION_DESIGN, "held out": REGRESSION_HELD_OUT, "all": REGRESSION}
SEEDS = range(3)
SHARE = 0.1
TARGETS = {"distilled": 0.75, "guided": 0.5}


def compare() -> Iterator[Comparison]:
    if not real_tables.available(REGRESSION):
        return
    logging.getLogger("hybridsel").setLevel(logging.ERROR)  # of levels that only test rows have
    for label, names in {**{name: [name] for name in REGRESSION}, **GROUPS}.items():
        for learner in LEARNERS:
            tables = [measure(name)[learner] for name in names]
            means = {arm: np.mean([table[arm] for table in tables], axis=0) for arm in tables[0]}
            full, random = means.pop("all rows")[0], means.pop("random")[0]
            for arm, (r2, bias) in means.items():
                yield Comparison(
                    arm,
                    f"{learner}, {label}",
                    "the gain of all rows, and of this tenth, over a random tenth",
                    full - random,
                    r2 - random,
                    TARGETS.get(arm) if label in GROUPS else None,
                    f"R² {r2:.2f}, random {random:.2f}, all rows {full:.2f}; bias {bias:+.3f} sd",
                    "%",
                )


@cache
def measure(name: str) -> dict[str, dict[str, Any]]:
    """Return, by learner and arm, the R² in percent and the mean error in standard deviations."""
    X, y, X_test, y_test = real_tables.load(name).arrays()
    reader = GuidedSelector(task="regression")
    table = checked_rows(reader, pd.concat([X, X_test]), np.append(y, y_test))
    rows, test = table.take(np.arange(len(y))), table.take(np.arange(len(y), len(table)))
    figures = {learner: defaultdict(list) for learner in LEARNERS}
    with threadpool_limits(1), threads(1):
        for seed in SEEDS:
            for learner, arm, kept in _arms(rows, seed):
                model = Teacher.train(LEARNERS[learner], kept, np.random.default_rng(seed))
                predicted = model.outputs(test.X)[:, 0]
                bias = (predicted - test.y).mean() / test.y.std()
                figures[learner][arm].append((100 * r2_score(test.y, predicted), bias))
    return {
        learner: {arm: np.mean(values, axis=0) for arm, values in by_arm.items()}
        for learner, by_arm in figures.items()
    }


def _arms(rows: Rows, seed: int) -> Iterator[tuple[str, str, Rows]]:
    """Yield the learner, the name and the training rows of each arm."""
    settings = {"rows": SHARE, "random_state": seed, "task": "regression"}
    inputs, arms = distance_inputs(rows, np.arange(len(rows))), {"all rows": rows}
    for arm, baseline in (("random", RandomSelector), ("k-means", KMeansSelector)):
        arms[arm] = _kept(rows, baseline(**settings).fit(inputs, rows.y))
    settings |= {"categorical_features": rows.categorical, "date_features": rows.dates}
    control = DistilledSelector(choice="random", **settings).fit(rows.X, rows.y)
    arms["random soft"] = _kept(rows, control)
    for learner in LEARNERS:
        yield from ((learner, arm, kept) for arm, kept in arms.items())
    for arm, selector in (("guided", GuidedSelector), ("distilled", DistilledSelector)):
        for_mlp = _kept(rows, selector(**settings).fit(rows.X, rows.y))
        yield "MLP", arm, for_mlp
        yield "LightGBM", f"{arm} for the MLP", for_mlp
        fitted = selector(student=LEARNERS["LightGBM"], **settings).fit(rows.X, rows.y)
        yield "LightGBM", arm, _kept(rows, fitted)


def _kept(rows: Rows, selector: Any) -> Rows:
    """Return the rows that a fitted selector keeps, with the teacher's values if it gives any."""
    kept = rows.take(selector.sample_indices_)
    return replace(kept, soft_labels=getattr(selector, "soft_labels_", None))
