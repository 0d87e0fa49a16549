"""More cores, more workers, and the memory of a run on a million rows."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import Comparison, generate
from benchmarks.shell import HYBRIDSEL, execute, run_command, save_csv

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield _jobs(folder)
        yield _workers(folder)
        source = save_csv(folder / "million.csv", *generate(1_000_000, 20, 2))
        partitioned = {"name": "mfcnn", "partition_size": 20_000}
        for name, pipeline in {
            "MFCNN, AntEDA": {"selector": partitioned, "reducer": "anteda"},
            "guided": {"selector": "guided", "reducer": "guided", "order": "features-first"},
        }.items():
            run = execute(*run_command(folder, dataset=source, **pipeline))
            note = f"{name}, MLP; 10 folds with controls in {run.seconds:.0f} s"
            yield Comparison(
                "peak memory", "1,000,000", "the limit", run.peak_gigabytes, 1.5, 1, note, "GB"
            )


def _jobs(folder: Path) -> Comparison:
    command = [*HYBRIDSEL, "table", "--overwrite", "-o", folder]
    execute(*command, "--datasets", "wine,letter", "--repeats", 1)  # compiles
    one, two = (execute(*command, "--jobs", jobs) for jobs in (1, 2))
    note = "the same tables" if one.output == two.output else "DIFFERENT TABLES"
    return Comparison("table, 2 jobs", "Table I", "1 job", two.seconds, one.seconds, 1.7, note)


def _workers(folder: Path) -> Comparison:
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
