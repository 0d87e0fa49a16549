"""Whole commands, beside the same job in scikit-learn and imbalanced-learn."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import SHAPES, SHORTEST, Comparison, columns
from benchmarks.shell import HYBRIDSEL, execute, run_command, save_csv
from hybridsel.data.catalog import entries
from hybridsel.registry import METHODS

PEER = [sys.executable, Path(__file__).with_name("peer_experiment.py")]
IMPORTS = [sys.executable, "-c", "import numba, sklearn"]


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _start_up(folder)
        sources = [str(entries()[name].path) for name in ("spambase", "magic")]
        yield _whole_run(folder, "spambase, magic", sources, epochs=40, target=10)
        list(_every_method(folder, "wine", "wine"))  # compiles
        for shape in SHAPES:
            X, y, categorical = columns(shape)
            source = save_csv(folder / "table.csv", X, y, categorical.any())
            yield _whole_run(folder, shape, [source], epochs=20, target=2)
            yield _predict(folder, shape, source)
            yield from _every_method(folder, shape, source)


def _start_up(folder: Path) -> Iterator[Comparison]:
    """Yield the time of a small run, with compiled kernels and without."""
    pipeline = {"selector": "mfcnn", "reducer": "anteda", "network": "mlp"}
    command = run_command(folder, dataset="wine", **pipeline)
    warm, floor = execute(*command, tries=8).seconds, execute(*IMPORTS, tries=8).seconds
    first = execute(*command, NUMBA_CACHE_DIR=str(folder / "kernels")).seconds
    note = "MFCNN, AntEDA and the MLP, 10 folds, both controls"
    yield Comparison("warm run", "wine", "import numba, sklearn", warm, floor, 1 / 2, note)
    yield Comparison("first run", "wine", "a warm run", first, warm, None, note)


def _whole_run(
    folder: Path, name: str, sources: list[str], epochs: int, target: float
) -> Comparison:
    """Compare `hybridsel run` with the same experiment in peer_experiment.py."""
    # With `max_iter` the MLP does not tune itself: it is one plain fit, as the peer's is.
    network = {"name": "mlp", "hidden_layer_sizes": 64, "batch_size": 64, "max_iter": epochs}
    pipeline = {"selector": "enn", "reducer": {"name": "pca", "features": 6}, "network": network}
    ours = execute(*run_command(folder, dataset=sources, encoding="onehot", **pipeline), tries=2)
    theirs = execute(*PEER, "run", epochs, *sources)
    scores = pd.read_csv(folder / "out/folds.csv")[["accuracy", "accuracy_full", "accuracy_random"]]
    note = f"{epochs} epochs; accuracy {scores.mean(axis=None):.1f} against {theirs.output.strip()}"
    return Comparison("run", name, "imbalanced-learn", ours.seconds, theirs.seconds, target, note)


def _predict(folder: Path, shape: str, source: str) -> Comparison:
    """Compare `hybridsel predict` with a script that loads a pickled scikit-learn pipeline."""
    network = {"name": "mlp", "hidden_layer_sizes": 64, "tune": False}
    run_command(folder, dataset=source, network=network, encoding="onehot")
    execute(*HYBRIDSEL, "fit", folder / "config.yaml", "-o", folder / "model")
    execute(*PEER, "fit", source, folder / "pickle")
    ours = execute(*HYBRIDSEL, "predict", folder / "model", source, "-o", folder / "p.csv", tries=3)
    theirs = execute(*PEER, "predict", folder / "pickle", source, folder / "q.csv", tries=3)
    peer = "a pickled scikit-learn pipeline"
    return Comparison("predict", shape, peer, ours.seconds, theirs.seconds, None, "mostly imports")


def _every_method(folder: Path, shape: str, source: str) -> Iterator[Comparison]:
    """Yield each method's time inside `hybridsel run`, against one default MLP training."""
    grids = [{method.role: method.name} for method in METHODS]
    config = {"pipelines": grids, "evaluation": "holdout", "controls": False}
    execute(*run_command(folder, dataset=source, **config), "--jobs", 1)
    rows = pd.read_csv(folder / "out/summary.csv").to_dict("records")
    column = {"selector": "select_seconds", "reducer": "reduce_seconds", "network": "train_seconds"}
    unit = rows[grids.index({"network": "mlp"})]["train_seconds"]
    for method, row in zip(METHODS, rows, strict=True):
        seconds = row[column[method.role]]
        if min(seconds, unit) < SHORTEST:
            continue
        stage, note = f"{method.role} {method.name}", f"accuracy {row['accuracy']:.1f}"
        yield Comparison(stage, shape, "one MLP training", seconds, unit, None, note)
