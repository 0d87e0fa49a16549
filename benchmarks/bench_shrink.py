"""Does `shrink --tolerance 1` keep its word? It never sees the test rows that judge it here."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import hybridsel
from benchmarks.harness import Comparison
from hybridsel.data.catalog import entries
from hybridsel.preprocessing.duplicates import default_groups
from hybridsel.preprocessing.stratify import assign_parts

SEEDS = range(3)
LARGE = 2000


def compare() -> Iterator[Comparison]:
    bundled = [entry for entry in entries().values() if entry.bundled]
    losses, shares = [], []
    for entry in bundled:
        full, small, share = np.mean([_trial(entry, seed) for seed in SEEDS], axis=0)
        losses.append(full - small)
        shares += [share] * (entry.rows > LARGE)
        note = f"accuracy {small:.2f} against {full:.2f}"
        yield Comparison(
            "values kept", entry.name, "the whole table", share, 100.0, None, note, "%"
        )
    note = f"{len(bundled)} sets, {len(SEEDS)} outer folds each"
    yield Comparison(
        "mean loss", "bundled", "the tolerance", np.mean(losses), 1.0, None, note, "points"
    )
    yield Comparison(
        "mean values kept", "large sets", "a quarter", np.mean(shares), 25.0, 1, "", "%"
    )


def _trial(entry, seed: int) -> tuple[float, float, float]:
    """Test accuracy from the whole training part and from data.csv, and the share that it keeps."""
    table, data = (
        pd.read_csv(entry.path, dtype=str, keep_default_na=False),
        hybridsel.load_dataset(entry.name),
    )
    parts = assign_parts(data.y, default_groups(data.X), [0.2] * 5, np.random.default_rng(1))
    test = table[parts == seed]
    words = [column.name for column in data.columns if column.levels]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table[parts != seed].to_csv(folder / "train.csv", index=False)
        shrunk = hybridsel.shrink(folder / "train.csv", output=folder, seed=seed, categorical=words)

        def accuracy(name: str, columns: list[str]) -> float:
            kinds = {"categorical": [w for w in words if w in columns] + ["class"]}
            configs = ({"dataset": {"source": folder / name, **kinds}, "seed": n} for n in range(3))
            guesses = [hybridsel.fit(config).predict(test).astype(str) for config in configs]
            return 100 * np.mean(guesses == test["class"].to_numpy())

        verdict = shrunk.verdict
        share = 100 * verdict.rows_kept * verdict.features_kept / (verdict.rows * verdict.features)
        return accuracy("train.csv", words), accuracy("data.csv", shrunk.columns), share
