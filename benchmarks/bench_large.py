"""Large tables: `shrink` on 20 million rows, `run` on a million, and the bound on unread rows."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import hybridsel
from benchmarks import real_tables
from benchmarks.harness import Comparison, generate
from benchmarks.shell import HYBRIDSEL, Finished, execute, run_command, save_csv

_MILLION = 1_000_000
_TABLES = ("adult", "bank_marketing", "connect4", "electricity", "hotel_bookings", "weather_aus")
_SAMPLE_ROWS, _SEEDS = 5000, 3


def compare() -> Iterator[Comparison]:
    logging.getLogger("hybridsel").setLevel(logging.ERROR)
    with TemporaryDirectory() as scratch:
        yield from _streaming(Path(scratch))
        yield from _memory_of_run(Path(scratch))
        if names := real_tables.available(_TABLES):
            yield from _unread_rows(Path(scratch), names)


def _streaming(folder: Path) -> Iterator[Comparison]:
    (small, _), (large, verdict) = (_shrink(folder, millions) for millions in (1, 20))
    note = f"{verdict['finding']}: {verdict['rows_kept']:,} x {verdict['features_kept']}"
    seconds = large.cpu_seconds, small.cpu_seconds
    yield Comparison("shrink", "20M x 20", "a million rows", *seconds, 1 / 3, note)
    note = f"{small.peak_gigabytes:.2f} GB for a million rows, which are read whole"
    yield Comparison("shrink, memory", "20M x 20", "2 GB", large.peak_gigabytes, 2, 1, note, "GB")


def _memory_of_run(folder: Path) -> Iterator[Comparison]:
    source = save_csv(folder / "million.csv", *generate(_MILLION, 20, 2))
    partitioned = {"name": "mfcnn", "partition_size": 20_000}
    for name, pipeline in {
        "MFCNN, AntEDA": {"selector": partitioned, "reducer": "anteda"},
        "guided": {"selector": "guided", "reducer": "guided", "order": "features-first"},
    }.items():
        run = execute(*run_command(folder, dataset=source, **pipeline), "--jobs", 2)
        note = f"{name}, MLP; 10 folds with controls in {run.cpu_seconds:.0f} s of CPU time"
        yield Comparison("run, memory", "1M x 20", "1.5 GB", run.peak_gigabytes, 1.5, 1, note, "GB")


def _unread_rows(folder: Path, names: tuple[str, ...]) -> Iterator[Comparison]:
    """Set the bound that a small sample gives against what all rows gain on the test rows."""
    misses = []
    for name in names:
        table = real_tables.load(name)
        table.train.to_parquet(source := folder / "real.parquet")
        # The mean over samples and seeds, since the bound is on the expected gain.
        truth = np.mean([_gain(table, seed) for seed in range(_SEEDS)])
        # The gain does not depend on the file, so this asks for one that costs little to find.
        options = {"reducer": "none", "metric": "auc", "sample_rows": _SAMPLE_ROWS, "jobs": 1}
        verdicts = (hybridsel.columns(source, seed=s, **options).verdict for s in range(_SEEDS))
        means, _, highs = np.array([each.unread_rows["auc"] for each in verdicts]).T
        misses += list(truth > highs)
        note = f"{len(table.train):,} rows; the estimate is {means.mean():.2f}"
        yield Comparison(
            "unread rows, bound", name, "the truth", highs.mean(), truth, None, note, "%"
        )
    note = f"{sum(misses)} of {len(misses)} samples of {_SAMPLE_ROWS:,} rows"
    yield Comparison(
        "gain above the bound", "real", "the goal", 100 * np.mean(misses), 5, 1, note, "%"
    )


def _gain(table: real_tables.RealTable, seed: int) -> float:
    """Return the default MLP's AUC with all training rows, less that with a sample of them."""
    aucs = []
    for train in table.train, table.train.sample(_SAMPLE_ROWS, random_state=seed):
        config = {"dataset": {"source": train, "test": table.test}, "controls": False, "seed": seed}
        aucs.append(hybridsel.run(config, jobs=1).summary["auc"].iloc[0])
    return aucs[0] - aucs[1]


def write_table(path: Path, millions: int) -> None:
    """Write a table of 20 features, whose every million is one generated million with new noise."""
    X, y = generate(_MILLION, 20, 2)
    names, rng = [*(f"f{number}" for number in range(20)), "label"], np.random.default_rng(0)
    schema = pa.table([*X[:1].T, y[:1]], names=names).schema
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(millions):
            noisy = X.T + 0.5 * rng.standard_normal(X.T.shape, dtype=np.float32)
            writer.write_table(pa.table([*noisy, y], names=names))


def _shrink(folder: Path, millions: int) -> tuple[Finished, dict[str, Any]]:
    source, output = folder / "table.parquet", folder / f"out{millions}"
    write_table(source, millions)
    finished = execute(*HYBRIDSEL, "shrink", source, "-o", output, "--jobs", 2)
    return finished, json.loads((output / "verdict.json").read_text())
