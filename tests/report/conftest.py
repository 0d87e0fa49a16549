import shutil

import numpy as np
import pandas as pd
import pytest

import hybridsel
from tests.report.examples import CONFIGS, HOSTILE


@pytest.fixture(scope="session")
def finished_runs(tmp_path_factory):
    """Runs each config once, on first use."""
    root = tmp_path_factory.mktemp("runs")
    labels = np.arange(210) % len(HOSTILE)
    values = np.eye(len(HOSTILE))[labels] * 4 + np.random.default_rng(0).normal(size=(210, 7))
    table = pd.DataFrame(values, columns=HOSTILE).assign(label=np.array(HOSTILE)[labels])
    table.to_csv(root / "hostile.csv", index=False)
    sources = [{"source": str(root / "hostile.csv"), "name": name} for name in HOSTILE[:4]]

    def run(name):
        if not (root / name).exists():
            hybridsel.run({"dataset": sources} | CONFIGS[name], output=root / name, jobs=1)
        return root / name

    return run


@pytest.fixture
def folder(finished_runs, tmp_path):
    """A results folder of the test's own, by its config's name."""
    return lambda name: shutil.copytree(finished_runs(name), tmp_path / name)
