"""`CoresetClassifier` around slow learners, against all rows and against as many random rows.

Times are CPU time on one thread, and include the selection. The fits on all rows take minutes, so
their results are kept in the folder that `--cache` or HYBRIDSEL_RIVALS names:

    python -m benchmarks.bench_coreset FOLDER --tables adult --learners svc --max-rows 20000
"""

import argparse
import json
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn import neural_network
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import HalvingRandomSearchCV, ParameterSampler, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import hybridsel
from benchmarks import real_tables
from benchmarks.harness import Comparison
from benchmarks.rivals import RIVALS, _with_calendar

# For each learner: how many times sooner it should finish, and the points of AUC that it may lose.
TARGETS = {
    "svc": (20, 0.3),
    "mlp": (5, 0.5),
    "sklearn-mlp": (5, 0.5),
    "catboost": (3, 0.5),
    "forest": (3, 0.5),
    "search": (4, 0.2),
}
SVC_ROWS = 30_000
# The share of the rows that is selected. Trees that train on soft labels get two lines for a row.
SHARES = dict.fromkeys(TARGETS, 0.1) | {"forest": 0.05, "search": 0.05}
SETTINGS = {
    "n_estimators": randint(100, 400),
    "learning_rate": loguniform(0.02, 0.2),
    "num_leaves": randint(8, 128),
    "min_child_samples": randint(5, 100),
    "colsample_bytree": uniform(0.5, 0.5),
    "reg_lambda": loguniform(0.01, 10),
}
N_SETTINGS = 30
SEARCH = {"cv": 3, "scoring": "roc_auc_ovr", "refit": False, "random_state": 0}


class Split(NamedTuple):
    """A table's training rows and test rows, in the form that one learner takes."""

    X: pd.DataFrame
    y: pd.Series
    new: pd.DataFrame
    new_y: pd.Series


class Result(NamedTuple):
    """The CPU time of one way to train, and the test AUC of its model in percent."""

    seconds: float
    auc: float


def _single_precision(X: Any) -> Any:
    return X.astype(np.float32)


def after_encoding(learner: Any) -> Any:
    """Return the learner in the pipeline that scikit-learn's manual suggests for mixed columns."""
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=32, sparse_output=False)
    encoder = make_column_transformer(
        (levels, make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    return make_pipeline(encoder, FunctionTransformer(_single_precision), learner)


def learner_and_split(learner: str, name: str, max_rows: int) -> tuple[Any, Split]:
    """Return an unfitted learner, and a table with at most `max_rows` training rows."""
    table = real_tables.load(name)
    X, y, new_X, new_y = table.arrays()
    max_rows = min(max_rows, len(y), SVC_ROWS if learner == "svc" else max_rows)
    y = y.sample(max_rows, random_state=0).sort_index()
    X, new_X = _with_calendar(X.loc[y.index], table.date), _with_calendar(new_X, table.date)
    if learner in ("catboost", "search"):
        model, X, new_X = RIVALS["lightgbm" if learner == "search" else learner](X, new_X, False)
        return model, Split(X, y, new_X, new_y)
    model = {
        "svc": SVC(),
        "mlp": hybridsel.MLPClassifier(hidden_layer_sizes=[512, 512], random_state=0),
        "sklearn-mlp": neural_network.MLPClassifier((512, 512), random_state=0),
        "forest": RandomForestClassifier(300, random_state=0),
    }[learner]
    return after_encoding(model), Split(X, y, new_X, new_y)


def measured(train: Callable[[], Any], split: Split) -> Result:
    """Time a function that returns a fitted model, and test that model."""
    with threadpool_limits(1), hybridsel.threads(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        start = time.process_time()
        model = train()
        seconds = time.process_time() - start
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(split.new)
        else:
            margins = model.decision_function(split.new)
            scores = margins if margins.ndim > 1 else np.outer(margins, [-1, 1])
    areas = [roc_auc_score(split.new_y == label, column) for label, column in enumerate(scores.T)]
    return Result(seconds, 100 * float(np.mean(areas)))


def stored(path: Path | None, train: Callable[[], Any], split: Split) -> Result:
    """Return the result that the file holds, after measuring and writing it if need be."""
    if path and path.exists():
        return Result(*json.loads(path.read_text()))
    result = measured(train, split)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return result


def trainers(learner: str, model: Any, split: Split, rows: float) -> dict[str, Callable[[], Any]]:
    """Return each way to train the learner, as a function that returns the fitted model."""
    X, y = split.X, split.y

    def on_share(model: Any, share: float) -> Any:
        kept = y.groupby(y).sample(frac=share, random_state=0).sample(frac=1, random_state=0)
        return model.fit(X.loc[kept.index], kept)

    def copy() -> Any:
        return model.copy() if learner == "catboost" else clone(model)

    ways = {
        "all": lambda: copy().fit(X, y),
        "coreset": lambda: hybridsel.CoresetClassifier(model, rows, random_state=0).fit(X, y),
        "random": lambda: on_share(copy(), rows),
    }
    if learner.endswith("mlp"):
        ways["half-epoch"] = lambda: on_share(copy().set_params(mlpclassifier__max_iter=1), 0.5)
    return ways


def searches(model: Any, split: Split, rows: float) -> dict[str, Callable[[], Any]]:
    """Return each way to choose among the same settings. All end with one fit on all rows."""
    settings = list(ParameterSampler(SETTINGS, N_SETTINGS, random_state=0))

    def grid(prefix: str = "") -> list[dict[str, Any]]:
        return [{prefix + name: [value] for name, value in each.items()} for each in settings]

    def refitted(search: Any) -> Any:
        best = search.fit(split.X, split.y).best_params_
        best = {name.removeprefix("estimator__"): value for name, value in best.items()}
        return clone(model).set_params(**best).fit(split.X, split.y)

    def on_selected(selector: Any) -> Any:
        with TemporaryDirectory() as memory:
            wrapper = hybridsel.CoresetClassifier(
                model, rows, selector=selector, memory=memory, random_state=0
            )
            candidates = grid("estimator__")
            return refitted(RandomizedSearchCV(wrapper, candidates, n_iter=N_SETTINGS, **SEARCH))

    halving = {"n_candidates": N_SETTINGS, "min_resources": "exhaust"}
    return {
        "all": lambda: refitted(RandomizedSearchCV(model, grid(), n_iter=N_SETTINGS, **SEARCH)),
        "coreset": lambda: on_selected(None),
        "random": lambda: on_selected(hybridsel.RandomSelector()),
        "halving": lambda: refitted(HalvingRandomSearchCV(model, grid(), **halving, **SEARCH)),
    }


def _compile_kernels(split: Split) -> None:
    """Load the compiled code, so that no measured time includes that."""
    X, y = split.X[:2500], split.y[:2500]
    for learner in SVC(), hybridsel.MLPClassifier():
        hybridsel.CoresetClassifier(after_encoding(learner), random_state=0).fit(X, y)


def compare(
    tables: Sequence[str] = real_tables.TALL,
    learners: Sequence[str] = tuple(TARGETS),
    max_rows: int = real_tables.MAX_ROWS,
    rows: float | None = None,
    cache: str | None = os.environ.get("HYBRIDSEL_RIVALS"),
) -> Iterator[Comparison]:
    """Yield a line for each learner and table, whose note has the AUC and the other ways."""
    for learner in learners:
        share = rows or SHARES[learner]
        for name in real_tables.available(tuple(tables)):
            model, split = learner_and_split(learner, name, max_rows)
            _compile_kernels(split)
            if learner == "search":
                ways = searches(model, split, share)
            else:
                ways = trainers(learner, model, split, share)
            ours, others = measured(ways.pop("coreset"), split), {}
            for way, train in ways.items():
                suffix = f"-{share}" if way == "random" else ""
                file = f"coreset-{learner}-{name}-{len(split.y)}-{way}{suffix}.json"
                others[way] = stored(Path(cache, file) if cache else None, train, split)
            whole, (speed, tolerance) = others.pop("all"), TARGETS[learner]
            change = ours.auc - whole.auc
            note = f"AUC {whole.auc:.2f} {change:+.2f}{' MISSED' * (change < -tolerance)}"
            for way, (seconds, auc) in others.items():
                note += f"; {way} {whole.seconds / seconds:.1f}x {auc - whole.auc:+.2f}"
            peer = f"all {len(split.y):,} rows"
            yield Comparison(learner, name, peer, ours.seconds, whole.seconds, speed, note)


def main() -> None:
    """Run the comparison on the tables and the learners that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of real tables: see real_tables.py")
    parser.add_argument("--tables", nargs="+", choices=real_tables.TALL, metavar="NAME")
    parser.add_argument("--learners", nargs="+", choices=TARGETS)
    parser.add_argument("--max-rows", type=int, help="the most training rows of a table")
    parser.add_argument("--rows", type=float, help="the share of them that is selected")
    parser.add_argument("--cache", help="a folder for the results of the rivals")
    options = {name: value for name, value in vars(parser.parse_args()).items() if value}
    real_tables.folder = options.pop("folder")
    for line in compare(**options):
        print(
            f"{line.stage:<12} {line.data:<20} {line.peer}: {line.theirs:6.1f} s, selected "
            f"{line.ours:5.1f} s, {line.theirs / line.ours:4.1f}x of {line.target}  {line.note}",
            flush=True,
        )


if __name__ == "__main__":
    main()
