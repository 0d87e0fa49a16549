"""Timing whole commands: wall time with start-up, on all cores."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

HYBRIDSEL = [sys.executable, "-m", "hybridsel"]


class Finished(NamedTuple):
    seconds: float
    peak_gigabytes: float
    output: str
    cpu_seconds: float


def execute(*arguments: object, tries: int = 1, **environment: str) -> Finished:
    """The quickest of several runs of a command."""
    runs = []
    for _ in range(tries):
        start = time.perf_counter()
        with subprocess.Popen(
            [str(each) for each in arguments],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{arguments} failed")
        unit = 1 if sys.platform == "darwin" else 1024
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        runs.append(Finished(wall, usage.ru_maxrss * unit / 1e9, output, cpu))
    return min(runs)


def run_command(folder: Path, **config: Any) -> list[object]:
    """The command that runs a config into folder/out."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return [*HYBRIDSEL, "run", folder / "config.yaml", "-o", folder / "out", "--overwrite"]


def save_csv(path: Path, X: Any, y: Any, words: bool = False) -> str:
    table = pd.DataFrame(X).add_prefix("f").round(5)
    (table.map("level{:g}".format) if words else table).assign(label=y).to_csv(path, index=False)
    return str(path)
