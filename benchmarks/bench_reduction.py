"""AntEDA and EDA beside NumPy, the filters beside Weka and fast-select, and growth with rows."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import arff
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

import hybridsel
from benchmarks.harness import SHAPES, Comparison, columns, encoded, generate, seconds
from benchmarks.numpy_peers import colony, strategy
from hybridsel import BIRS, AntEDA
from hybridsel.papers.hybrid import printed
from hybridsel.reduction.filters.discretisation import discretise
from hybridsel.reduction.filters.tallies import ColumnsByClass
from hybridsel.registry import methods

TABLES = [*SHAPES, "spambase", "letter"]
WEKA_JAR = Path("/usr/share/java/weka.jar")
WEKA_EVALUATORS = {
    "cfs": "CfsSubsetEval",
    "spbi-cfs": "CfsSubsetEval",
    "fcbf": "SymmetricalUncertAttributeEval",
    "cns": "ConsistencySubsetEval",
    "spbi-cns": "ConsistencySubsetEval",
    "cnbi-cns": "ConsistencySubsetEval",
}
CONSISTENCY_ROWS = 5000  # Weka's consistency is too slow to time on more


def _against_lda() -> Comparison:
    """Compare AntEDA's mean nearest-mean training error with LDA's, at Table II's sizes.

    LDA gives at most classes - 1 features.
    """
    errors = []
    for name, count in printed()["F"].items():
        X, y = encoded(name)
        models = hybridsel.AntEDA(n_components=count, random_state=0), LinearDiscriminantAnalysis()
        projected = [model.fit_transform(X, y)[:, :count] for model in models]
        errors.append([100 - 100 * NearestCentroid().fit(Z, y).score(Z, y) for Z in projected])
    return Comparison("anteda, error", "13 sets", "LDA", *np.mean(errors, axis=0), 1, "", "%")


def compare() -> Iterator[Comparison]:
    yield _against_lda()
    yield from _projections()
    yield from _beside_weka()
    yield from _beside_fast_select()
    yield from _growth()


def _reducer(name: str, **parameters: Any) -> Any:
    method = methods("reducer")[name]
    return method.load()(**method.preset, **parameters)


def _projections() -> Iterator[Comparison]:
    for name in [*TABLES, "bupa", "magic"]:
        yield _beside_numpy("anteda", colony, name, target=5)
    for name in SHAPES:
        yield _beside_numpy("eda", strategy, name, target=2)


def _beside_numpy(stage: str, twin: Any, name: str, target: float) -> Comparison:
    """Compare a projection's time with that of its twin in NumPy, for as many iterations."""
    X, y = encoded(name)
    ours = _reducer(stage, random_state=0).fit(X, y)
    curves = []
    peer = partial(twin, X, y, len(ours.components_), seed=0, max_iter=ours.n_iter_)
    times = seconds(partial(ours.fit, X, y), 0.3), seconds(lambda: curves.append(peer()), 0.3)
    note = f"training error {ours.error_curve_[-1]:.3f} and {curves[0][-1]:.3f}"
    return Comparison(stage, name, "the same search in NumPy", *times, target, note)


def _beside_weka() -> Iterator[Comparison]:
    """Yield each filter's time against Weka's, if Weka is installed."""
    if not (WEKA_JAR.exists() and shutil.which("javac")):
        print("  skipped: Weka, or the JDK that runs its timer, is not installed")
        return
    command = ["java", "-cp", WEKA_JAR, Path(__file__).with_name("WekaTimer.java")]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with TemporaryDirectory() as folder, subprocess.Popen(command, **pipes) as weka:
        for name in TABLES:
            for stage in WEKA_EVALUATORS:
                yield _weka_comparison(weka, Path(folder), stage, name)


def _weka_comparison(weka: Any, folder: Path, stage: str, name: str) -> Comparison:
    """Compare one filter on one table with Weka, which runs in the process `weka`."""
    X, y, categorical = columns(name)
    note = ""
    if stage.endswith("cns") and len(X) > CONSISTENCY_ROWS:
        rows = np.random.default_rng(0).choice(len(X), CONSISTENCY_ROWS, replace=False)
        X, y, note = X[rows], y[rows], f", on {CONSISTENCY_ROWS} rows"
    path = folder / f"{name}-{len(X)}.arff"
    if not path.exists():
        _write_arff(path, np.column_stack([X, y]), [*categorical, True])
    ours = _reducer(stage, categorical_features=categorical).fit(X, y)
    search, peer = "best-first", "Weka"
    if isinstance(ours, BIRS):
        search, peer = " ".join(map(str, ours.order_)), "Weka's scores, given our ranking"
    elif stage == "fcbf":
        search, peer = "rank", "Weka's SU ranking, FCBF's first step"
    print(path, WEKA_EVALUATORS[stage], search, sep="\t", file=weka.stdin, flush=True)
    theirs, chosen = json.loads(weka.stdout.readline())
    if stage == "fcbf":
        note = "same top column" if chosen[0] == ours.selected_[0] else "ANOTHER top column"
    else:
        note = ("same" if set(chosen) == set(ours.selected_) else "OTHER") + " columns" + note
    target = 10 if stage == "cfs" and name not in SHAPES else 2
    return Comparison(
        stage, name, peer, seconds(partial(ours.fit, X, y), 0.1), theirs, target, note
    )


def _write_arff(path: Path, table: Any, nominal: list[bool]) -> None:
    kinds = [
        [str(level) for level in np.unique(column).tolist()] if is_nominal else "NUMERIC"
        for column, is_nominal in zip(table.T, nominal, strict=True)
    ]
    attributes = [(f"column{place}", kind) for place, kind in enumerate(kinds)]
    path.write_text(
        arff.dumps({"relation": "table", "attributes": attributes, "data": table.tolist()})
    )


def _beside_fast_select() -> Iterator[Comparison]:
    """Yield mRMR's time against fast-select's on the same bins, if that is installed."""
    if not find_spec("fast_select"):
        print("  skipped: fast-select is not installed")
        return
    import numba
    from fast_select import mRMR

    numba.set_num_threads(1)
    for name in TABLES:
        X, y, categorical = columns(name)
        bins, _ = discretise(ColumnsByClass(X, y), categorical)
        # The two differ on columns of one bin, which we take last.
        codes, labels = bins.codes[:-1][bins.sizes[:-1] > 1].T.copy(), bins.codes[-1]
        ours = _reducer("mrmr", categorical_features=[True] * codes.shape[1]).fit(codes, labels)
        theirs = mRMR(len(ours.selected_), backend="cpu")
        theirs.fit(codes, labels)  # compile first: `seconds` does not repeat a call of over 10 s
        times = [seconds(partial(model.fit, codes, labels), 0.1) for model in (ours, theirs)]
        same = set(ours.selected_) == set(theirs.top_features_)
        note = f"{'same' if same else 'OTHER'} columns, from the same bins"
        yield Comparison("mrmr", name, "fast-select", times[0], times[1], note=note)


def _growth() -> Iterator[Comparison]:
    """Yield how each reducer's time grows from 100,000 to a million rows."""
    X, y = generate(1_000_000, 20, 2)
    reducers = {name: _reducer(name) for name in [*WEKA_EVALUATORS, "mrmr"]}
    for stage, reducer in {"anteda": AntEDA(random_state=0), **reducers}.items():
        few = seconds(partial(reducer.fit, X[:100_000], y[:100_000]), 0.2)
        many = seconds(partial(reducer.fit, X, y), 0.2)
        note = f"{many / few:.1f}x the time"
        max_ratio = 12 if stage == "anteda" else 13  # the filters sort
        peer = f"{max_ratio}x our time on 100,000 rows"
        yield Comparison(stage, "1,000,000", peer, many, max_ratio * few, 1, note)
