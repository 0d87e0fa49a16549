"""The report of 24 pipelines on 21 data sets, against a warm run of one pipeline on wine."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Comparison
from benchmarks.shell import HYBRIDSEL, execute, run_command
from hybridsel.data.catalog import entries

# Quick methods: the report takes as long whatever computed its trials.
GRID = {
    "selector": ["none", "enn", "fcnn", "pop", {"name": "random", "rows": [0.1, 0.3]}],
    "reducer": ["none", {"name": "mrmr", "features": 0.5}],
    "network": [{"name": "mlp", "max_iter": 10}, "knn"],
}


def compare() -> Iterator[Comparison]:
    bundled = sorted(
        (e for e in entries().values() if e.bundled and e.classes), key=lambda entry: entry.rows
    )
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        wine = run_command(folder, dataset="wine", selector="mfcnn", reducer="anteda")
        warm = execute(*wine, tries=4).cpu_seconds
        execute(*run_command(folder, dataset=[entry.name for entry in bundled[:21]], **GRID))
        seconds = execute(*HYBRIDSEL, "report", folder / "out", tries=2).cpu_seconds
        page = (folder / "out/report.html").read_bytes()
        note = f"CPU time; {page.count(b'<svg')} figures, {len(page) / 1e6:.1f} MB"
        yield Comparison("report", "24 x 21", "a warm run on wine", seconds, warm, 1 / 10, note)
