"""Running a grid of small data sets in worker processes."""

import multiprocessing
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
from hybridsel._core.threads import core_count
from hybridsel.config.settings import load_config
from hybridsel.experiment import processes, runner
from hybridsel.experiment.plan import make_plan

CONFIG = {"dataset": ["wine", "heart"], "selector": "mfcnn", "evaluation": {"repeats": 1}}


@pytest.fixture
def pools(monkeypatch):
    """Start a process for each job, however few the trials, and list the size of each pool."""
    counts = []

    def watch(count):
        counts.append(count)
        return processes.Processes(count)

    monkeypatch.setattr(runner, "process_count", lambda work: core_count())
    monkeypatch.setattr(runner, "Processes", watch)
    return counts


def test_processes_give_the_results_of_one_thread(pools):
    one, two = (hybridsel.run(CONFIG, jobs=jobs).folds for jobs in (1, 2))
    assert pools == [2]
    assert len(two) == 10
    same = [name for name in one if "seconds" not in name]
    pd.testing.assert_frame_equal(one[same], two[same])


@pytest.mark.filterwarnings("ignore:.*tasks:UserWarning")
def test_a_killed_worker_gives_one_message(pools):
    def kill_workers(done, _):
        if done == 1:
            for worker in multiprocessing.active_children():
                worker.terminate()

    with pytest.raises(hybridsel.InputError, match="worker process was killed"):
        hybridsel.run(CONFIG | {"evaluation": {"repeats": 50}}, jobs=2, progress=kill_workers)


@pytest.mark.filterwarnings("ignore:.*tasks:UserWarning")
def test_an_interruption_in_python_ends_the_workers(pools):
    workers = []

    def interrupt(done, _):
        if done:
            workers.extend(multiprocessing.active_children())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hybridsel.run(CONFIG | {"evaluation": {"repeats": 50}}, jobs=2, progress=interrupt)
    assert workers
    assert not any(worker.is_alive() for worker in workers)


PARENT = """
import multiprocessing, os, time
from hybridsel.experiment.processes import _become_worker

def work(parent, ready):
    os.getppid = lambda: parent
    _become_worker(parent)
    ready.send(True)
    time.sleep(60)
    print("outlived its parent")

if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=work, args=(os.getpid(), theirs)).start()
    print(ours.recv(), flush=True)
    os._exit(0)
"""


def test_a_worker_ends_with_its_parent_where_getppid_does_not_change():
    """As on Windows, where a worker has a handle of its parent instead."""
    Path("parent.py").write_text(PARENT)
    # The call returns when all processes that share the pipe have ended.
    assert subprocess.check_output([sys.executable, "parent.py"], text=True) == "True\n"


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({}, 2),
        ({"evaluation": {"repeats": 1}}, 0),
        ({"network": GaussianNB()}, 0),
        ({"dataset": "spambase"}, 0),
    ],
)
def test_only_many_trials_of_our_methods_on_small_tables_get_processes(change, count):
    config = {"dataset": "wine", "network": "knn", "evaluation": {"repeats": 200}} | change
    plans, _ = make_plan(load_config(config))
    work = [(plan.setting, task) for plan in plans for task in plan.tasks]
    with hybridsel.threads(2):
        assert processes.process_count(work) == count


def test_ctrl_c_leaves_no_process_and_no_noise(config):
    path = config(dataset="wine", network="knn", evaluation={"repeats": 2000})
    command = [sys.executable, "-m", "hybridsel", "run", path, "-o", "out", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        while len(list(Path("out/cells").glob("*"))) < 50:
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]  # returns when all that share the pipe end
    assert process.returncode == 130
    assert b"Warning" not in errors
