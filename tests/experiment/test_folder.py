"""The results folder: resuming it, and keeping it whole through errors and interruptions."""

import errno
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import hybridsel
from hybridsel import InputError
from hybridsel.experiment.folder import Folder

BASE = {"dataset": "wine", "selector": "mfcnn", "evaluation": {"folds": 3, "repeats": 1}}
LONG = BASE | {
    "dataset": "pima",
    "network": {"name": "mlp", "max_iter": 20},
    "evaluation": {"repeats": 30},
}
DESIGNED = """dataset selector reducer network repeat fold train_rows rows_kept features
features_kept accuracy balanced_accuracy log_loss accuracy_full accuracy_random select_seconds
reduce_seconds train_seconds""".split()  # noqa: SIM905


def files(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*")}


def stored():
    return {path: path.stat().st_mtime_ns for path in Path("out/cells").glob("*.npz")}


def accuracies(folder):
    return pd.read_csv(f"{folder}/folds.csv").filter(like="accuracy")


def start(path):
    arguments = [sys.executable, "-m", "hybridsel", "run", path, "-o", "out"]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_trials(process, count):
    while len(list(Path("out/cells").glob("*.npz"))) < count and process.poll() is None:
        time.sleep(0.002)


def test_the_folder_holds_the_tables_and_all_that_they_derive_from():
    results = hybridsel.run(BASE, output="out")
    assert list(pd.read_csv("out/folds.csv"))[: len(DESIGNED)] == DESIGNED
    pd.testing.assert_frame_equal(Folder("out").read_results().summary, results.summary)
    record = json.loads(Path("out/run.json").read_text())
    assert record["datasets"][0]["hash"] == hybridsel.load_dataset("wine").digest
    assert record["config"]["selector"][0]["levels"] == 2
    before = stored()
    hybridsel.run(record["config"], output="out")
    assert stored() == before


def test_an_added_method_computes_only_its_own_trials():
    hybridsel.run(BASE, output="out")
    before = stored()
    results = hybridsel.run(BASE | {"selector": ["enn", "mfcnn"]}, output="out")
    assert stored().items() >= before.items()
    assert len(stored()) == len(before) + 2 * 3
    assert len(results.summary) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"dataset": "heart"},
        {"evaluation": "holdout"},
        {"encoding": "ordinal"},
    ],
)
def test_another_experiment_needs_overwrite(change):
    hybridsel.run(BASE, output="out")
    Path("out/my-notes.txt").write_text("mine")
    before = files()
    with pytest.raises(InputError, match="--overwrite"):
        hybridsel.run(BASE | change, output="out")
    assert files() == before
    results = hybridsel.run(BASE | change, output="out", overwrite=True)
    assert len(stored()) == len(results.trials)
    assert Path("out/my-notes.txt").read_text() == "mine"


def test_changed_data_is_never_served_old_trials(csv, mixed):
    config = BASE | {"dataset": csv(mixed)}
    hybridsel.run(config, output="out")
    mixed.loc[0, "noise"] += 1
    csv(mixed)
    with pytest.raises(InputError, match="the data differ"):
        hybridsel.run(config, output="out")


@pytest.mark.parametrize("name", ["summary.csv", "report.html", "run.json"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_someone_elses_file_is_left_alone_even_with_overwrite(name, was_ours):
    if was_ours:
        hybridsel.run(BASE, output=".")
    Path(name).write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        hybridsel.run(BASE, output=".", overwrite=True)
    assert Path(name).read_text() == "mine"


def test_a_table_of_ours_is_not_replaced_while_it_is_the_input():
    hybridsel.run(BASE | {"evaluation": {"repeats": 4}}, output="out")
    Path("link.csv").symlink_to("out/folds.csv")
    before, dataset = files(), {"source": "link.csv", "target": "repeat", "groups": "none"}
    with pytest.raises(InputError, match="itself"):
        hybridsel.run({"dataset": dataset}, output="out", overwrite=True)
    assert files() == before


def test_a_record_without_content_gets_one_message(command, config):
    Path("out").mkdir()
    Path("out/run.json").write_text('{"format_version": 1}')
    assert "damaged" in command("report", "out", status=1).stderr
    assert "did not write" in command("run", config(**BASE), "-o", "out", status=1).stderr


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_lock_that_is_refused_does_not_stop_a_run(code, monkeypatch):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr("fcntl.flock", refuse)
    assert len(hybridsel.run(BASE, output="out").folds) == 3


def test_a_damaged_trial_is_computed_again():
    expected = hybridsel.run(BASE, output="out").folds["log_loss"]
    for path in list(stored())[::2]:
        path.write_bytes(path.read_bytes()[:-40])
    assert hybridsel.run(BASE, output="out").folds["log_loss"].equals(expected)


def test_a_full_disk_loses_no_finished_trial(command, config, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, content):
        if len(stored()) < 4:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        result = command("run", config(**BASE), "-o", "out", "-j", 1, status=1)
    assert "No space left" in result.stderr
    assert len(list(Path("out/cells").iterdir())) == 4
    assert "4 of 9 trials were already" in command("run", config(**BASE), "-o", "out").stderr


@pytest.mark.slow
def test_kills_and_interrupts_then_two_runs_at_once_change_no_accuracy(config):
    path, rng = config(**LONG), random.Random(0)
    hybridsel.run(LONG, output="calm")
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        process = start(path)
        wait_for_trials(process, len(stored()) + rng.randint(1, 40))
        process.send_signal(stop)
        errors = process.communicate()[1]
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert "Traceback" not in errors
    assert 0 < len(Folder("out").read_results().folds) < 150
    for process in [start(path), start(path)]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    pd.testing.assert_frame_equal(accuracies("out"), accuracies("calm"))
    assert not list(Path("out").rglob("*.partial"))


def test_names_stay_text_in_a_spreadsheet(csv, mixed):
    source = csv(mixed.rename(columns={"height": "=1+1"}), name="@sum.csv")
    hybridsel.run({"dataset": source, "reducer": {"name": "mrmr", "features": 1}}, output="out")
    folds = pd.read_csv("out/folds.csv")
    assert folds["dataset"][0] == pd.read_csv("out/summary.csv")["dataset"][0] == "'@sum"
    assert "'=1+1" in set(folds["columns_kept"])
