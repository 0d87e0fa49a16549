"""Reading a table into a Dataset, beside pandas' reader for the same file.

pandas only parses. Ours also decides what each column is, checks it, and builds the matrix.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import SHAPES, Comparison, columns
from hybridsel import load_dataset

_WORDS = np.array(["low", "medium", "high", "extreme"])
_PEAK = """
import sys, pandas, pathlib, re, hybridsel
{}(sys.argv[1])
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        yield from _million_rows(path)
        for shape in SHAPES:
            _frame(shape).to_csv(path, index=False)
            yield _against("CSV", shape, path, pd.read_csv)
        tall = _frame("tall")
        tall.to_csv(path, index=False, sep=";", decimal=",")
        yield _against("CSV, decimal commas", "tall", path, pd.read_csv, sep=";", decimal=",")
        tall.to_parquet(path)
        yield _against("Parquet", "tall", path, pd.read_parquet, use_threads=False)
        tall[:5000].to_excel(path, index=False, engine="xlsxwriter")
        yield _against("xlsx", "5,000 x 20", path, pd.read_excel, engine="calamine")


def _million_rows(path: Path) -> Iterator[Comparison]:
    random, rows = np.random.default_rng(0), 1_000_000
    kinds: dict[str, Callable[[], Any]] = {
        "4 decimals": lambda: random.normal(size=rows).round(4),
        "17 digits": lambda: random.normal(size=rows),
        "integers": lambda: random.integers(0, 100, rows),
        "words": lambda: pa.array(_WORDS).take(random.integers(0, 4, rows)),
    }
    for kind, draw in kinds.items():
        table = {f"x{index}": draw() for index in range(20)} | {"y": random.integers(0, 2, rows)}
        pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))
        del table
        yield _against(f"CSV, {kind}", "1M x 20", path, pd.read_csv, target=1 / 1.5)
        if kind == "17 digits" and sys.platform == "linux":
            peaks = _peak("hybridsel.load_dataset", path), _peak("pandas.read_csv", path)
            yield Comparison(
                "CSV, peak memory", "1M x 20", "pandas.read_csv", *peaks, None, "", "MB"
            )


def _frame(shape: str) -> pd.DataFrame:
    X, y, categorical = columns(shape)
    cells = _WORDS[X.astype(int)] if categorical.all() else X.round(5)
    return pd.DataFrame(cells).add_prefix("x").assign(y=y)


def _against(
    stage: str,
    data: str,
    path: Path,
    peer: Callable[..., pd.DataFrame],
    target: float | None = None,
    **options: Any,
) -> Comparison:
    ours, theirs = load_dataset(path).X.shape, peer(path, **options).shape
    note = f"{ours[0]} x {ours[1]} and the target; pandas {theirs[0]} x {theirs[1]}"
    # By the wall clock, since both parse a large file on all cores.
    readers = (lambda: load_dataset(path), lambda: peer(path, **options))
    times = [min(timeit.repeat(read, number=1, repeat=4)) for read in readers]
    return Comparison(stage, data, f"pandas.{peer.__name__}", *times, target, note)


def _peak(reader: str, path: Path) -> float:
    """The most memory, in MB, of a new process that reads the file."""
    return int(subprocess.check_output([sys.executable, "-c", _PEAK.format(reader), path])) / 1024
