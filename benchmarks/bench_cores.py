"""More cores, and more workers."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import hybridsel
from benchmarks import real_tables
from benchmarks.harness import Comparison, generate
from benchmarks.shell import HYBRIDSEL, execute, run_command

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _one_fit()
        yield _jobs(folder)
        yield from _commands(folder)
        yield _workers(folder)


def _one_fit() -> Iterator[Comparison]:
    """Yield the wall time of one large fit of each method, on all cores against one."""
    X, y = generate(400_000, 20, 2)
    X = (X / X.std(axis=0)).astype(np.float32)
    wide = {"hidden_layer_sizes": (256, 256), "batch_size": 2048, "max_iter": 1}
    for name, settings, rows in (
        ("MFCNN", {}, 60_000),
        ("ENN", {}, 60_000),
        ("DROP3", {}, 60_000),
        ("MFCNN", {"partition_size": 20_000}, len(X)),
        ("KMeansSelector", {}, len(X)),
        ("GuidedSelector", {}, len(X)),
        ("DistilledSelector", {}, len(X)),
        ("AntEDA", {}, len(X)),
        ("CFS", {}, len(X)),
        ("GuidedColumns", {}, len(X)),
        ("MLPClassifier", {}, len(X)),
        ("MLPClassifier", wide, len(X)),
        ("ProductUnitClassifier", {}, 60_000),
    ):
        times, states = [np.inf, np.inf], []
        for turn in range(4):
            model = getattr(hybridsel, name)(**settings)
            vars(model).update({"random_state": 0} if hasattr(model, "random_state") else {})
            with threadpool_limits(1), hybridsel.threads(None if turn % 2 else 1):
                start = time.perf_counter()
                model.fit(X[:rows], y[:rows])
                times[turn % 2] = min(times[turn % 2], time.perf_counter() - start)
            states.append(joblib.hash(vars(model)))
        note = f"{'the same' if len(set(states)) == 1 else 'ANOTHER'} result {settings or ''}"
        yield Comparison(name, f"{rows:,}", "one core", times[1], times[0], None, note)


def _jobs(folder: Path) -> Comparison:
    """Compare `hybridsel table` with two jobs and with one."""
    command = [*HYBRIDSEL, "table", "--overwrite", "-o", folder]
    execute(*command, "--datasets", "wine,letter", "--repeats", 1)  # compiles
    one, two = (execute(*command, "--jobs", jobs) for jobs in (1, 2))
    note = "the same tables" if one.output == two.output else "DIFFERENT TABLES"
    return Comparison("table, 2 jobs", "Table I", "1 job", two.seconds, one.seconds, 1.7, note)


def _commands(folder: Path) -> Iterator[Comparison]:
    """Yield the times of `run` and `shrink` with two jobs against one."""
    small_sets = run_command(
        folder,
        dataset=["heart", "breast", "wine", "sonar", "pima", "ionosphere", "bupa"],
        selector=["mfcnn", "enn", {"name": "kmeans", "rows": 0.2}],
        reducer=["none", "pca", "cfs"],
        network=["mlp", "nfn"],
    )
    commands = {("run", "7 small sets"): small_sets}
    for name in real_tables.available(("adult",)):
        source, output = real_tables.folder / f"{name}.csv.gz", folder / "small"
        commands["shrink", name] = [*HYBRIDSEL, "shrink", source, "-o", output, "--overwrite"]
    for (stage, data), command in commands.items():
        two, one = (execute(*command, "--jobs", jobs, tries=jobs) for jobs in (2, 1))
        note = "the same result" if one.output == two.output else "ANOTHER RESULT"
        yield Comparison(f"{stage}, 2 jobs", data, "1 job", two.seconds, one.seconds, 1.7, note)


def _workers(folder: Path) -> Comparison:
    """Compare a run on two local Dask workers with one on a single worker."""
    grid = {"selector": ["mfcnn", "enn"], "reducer": "anteda", "network": ["mlp", "nfn"]}
    command = run_command(folder, dataset=["letter", "magic"], evaluation={"repeats": 4}, **grid)
    seconds, tables, found = [], [], folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments: object) -> None:
            dask = [sys.executable, "-m", "dask", *map(str, arguments), *_LOCAL]
            stack.callback(subprocess.Popen(dask, stderr=subprocess.DEVNULL).kill)
            time.sleep(4)

        start("scheduler", "--port", 0, "--scheduler-file", found)
        address = json.loads(found.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", 1, "--no-nanny")
            execute(*command, "--scheduler", address, "--set", "dataset=wine")  # loads the kernels
            seconds.append(execute(*command, "--scheduler", address).seconds)
            tables.append(pd.read_csv(folder / "out/folds.csv").filter(regex="accuracy|loss"))
    note = "identical results" if tables[0].equals(tables[1]) else "DIFFERENT RESULTS"
    return Comparison("run, 2 Dask workers", "letter, magic", "1 worker", *seconds[::-1], 1.7, note)
