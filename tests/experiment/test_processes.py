import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from multiprocessing.connection import wait
from pathlib import Path

import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB

import hybridsel
from hybridsel._core.threads import checkpoint
from hybridsel.experiment import processes, runner
from hybridsel.experiment.backends import Setting

CONFIG = {"dataset": ["wine", "heart"], "selector": "mfcnn", "evaluation": {"repeats": 1}}


@pytest.fixture
def pools(monkeypatch):
    """The size of each pool of processes that is started, for however few cells."""
    counts = []

    def watch(count):
        counts.append(count)
        return processes.processes(count)

    monkeypatch.setattr(processes, "_CELLS_A_FORK", 1)
    monkeypatch.setattr(processes, "_CELLS_A_SPAWN", 1)
    monkeypatch.setattr(runner, "processes", watch)
    return counts


@pytest.fixture
def forks(monkeypatch):
    """Fork even beside the idle threads that other tests leave."""
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr(processes, "_can_fork", lambda: True)


@pytest.fixture
def spawns():
    """A second thread, as a notebook has."""
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    assert not processes._can_fork()
    yield
    done.set()


@pytest.mark.parametrize("start", ["forks", "spawns"])
def test_processes_give_the_results_of_one_thread(pools, start, request):
    request.getfixturevalue(start)
    one, two = (hybridsel.run(CONFIG, jobs=jobs).folds for jobs in (1, 2))
    assert pools == [2] and len(two) == 10
    same = [name for name in one if "seconds" not in name]
    pd.testing.assert_frame_equal(one[same], two[same])


def test_forks_can_boost_after_this_process_has_used_openmp(pools, forks):
    HistGradientBoostingClassifier(max_iter=1).fit([[0], [1]] * 20, [0, 1] * 20)
    network = {"name": "boosting", "max_iter": 2}
    assert hybridsel.run(CONFIG | {"network": network}, jobs=2).failures.empty and pools == [2]


def test_a_killed_worker_gives_one_message(pools, forks, monkeypatch):
    monkeypatch.setattr(Setting, "fold", lambda *_: os._exit(1))
    with pytest.raises(hybridsel.InputError, match="worker process was killed"):
        hybridsel.run(CONFIG, jobs=2)


def test_an_interruption_in_python_ends_the_folds_that_forks_hold(pools, forks, monkeypatch):
    fold = Setting.fold

    def endless_but_the_first(setting, repeat, number):
        for _ in range(6000 if number else 0):
            checkpoint()
            time.sleep(0.01)
        return fold(setting, repeat, number)

    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(Setting, "fold", endless_but_the_first)
    others = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt):
        hybridsel.run({"dataset": "wine", "network": "tree"}, jobs=2, progress=interrupt)
    left = set(multiprocessing.active_children()) - others
    assert pools == [2] and all(wait([child.sentinel], timeout=30) for child in left)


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
