import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import hybridsel
from hybridsel.experiment import processes, runner

CONFIG = {"dataset": ["wine", "heart"], "selector": "mfcnn", "evaluation": {"repeats": 1}}


@pytest.fixture
def pools(monkeypatch):
    """The size of each pool of processes that is started, for however few cells."""
    counts = []

    def watch(work, finished, count):
        counts.append(count)
        processes.compute_in_processes(work, finished, count)

    monkeypatch.setattr(processes, "_CELLS_A_PROCESS", 1)
    monkeypatch.setattr(runner, "compute_in_processes", watch)
    return counts


def test_processes_give_the_results_of_one_thread(pools):
    one, two = (hybridsel.run(CONFIG, jobs=jobs).folds for jobs in (1, 2))
    assert pools == [2] and len(two) == 10
    same = [name for name in one if "seconds" not in name]
    pd.testing.assert_frame_equal(one[same], two[same])


@pytest.mark.parametrize("change", [{"network": GaussianNB()}, {"dataset": "spambase"}])
def test_a_users_class_or_a_large_table_stays_in_this_process(pools, change):
    assert hybridsel.run(CONFIG | {"network": "knn"} | change, jobs=2).failures.empty
    assert not pools


def test_ctrl_c_leaves_no_process_and_no_noise(config):
    path = config(dataset="wine", network="knn", evaluation={"repeats": 2000})
    command = [sys.executable, "-m", "hybridsel", "run", path, "-o", "out", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        while len(list(Path("out/cells").glob("*"))) < 50:
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]  # returns when all that share the pipe end
    assert process.returncode == 130 and b"Warning" not in errors
