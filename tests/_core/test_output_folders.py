"""No command loses a file that the user made or edited, or leaves old files beside new ones."""

import errno
import hashlib
import json
import logging
import os
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import hybridsel
from hybridsel import InputError
from hybridsel._core.files import output_folder
from hybridsel._core.files.output_folder import BACKUP_NAME, MANIFEST_NAME, OutputFolder

STORED = Path(__file__).parents[1] / "stored"
RUN = {"dataset": "wine", "network": "tree", "evaluation": {"folds": 2, "repeats": 1}}
QUICK = {"rows": 40, "selector": "random", "network": "tree", "jobs": 1}


def contents(folder="out"):
    """Return the bytes of each file outside the hidden ones, by its relative path."""
    files = {p.relative_to(folder).as_posix(): p for p in Path(folder).rglob("*") if p.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".")}


def write(files, outdated=()):
    folder = OutputFolder("out")
    with folder.locked(), folder.staging(outdated) as new:
        for name, text in files.items():
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)


def append_to(path):
    with Path(path).open("ab") as file:
        file.write(b"my note\n")


def test_the_manifest_has_the_hash_of_every_file_that_was_written(command):
    hybridsel.run(RUN, output="out")
    hybridsel.shrink("wine", output="out", **QUICK)
    command("report", "out", "--tables", "csv")
    listed = json.loads(Path("out", MANIFEST_NAME).read_text())["sha256"]
    files = {name: content for name, content in contents().items() if not name.endswith(".npz")}
    assert listed == {name: [hashlib.sha256(files[name]).hexdigest()] for name in files}


def test_shrink_keeps_the_users_files_under_names_that_it_does_not_need():
    hybridsel.shrink("wine", output="out", **QUICK)
    mine = dict.fromkeys(["projected.csv", "transform.csv", "ranking.csv"], b"my,own,work\n")
    for name, content in mine.items():
        Path("out", name).write_bytes(content)
    hybridsel.shrink("wine", output="out", overwrite=True, **QUICK)
    assert contents().items() >= mine.items()


def test_shrink_refuses_the_users_ranking_before_it_searches():
    Path("out").mkdir()
    Path("out/ranking.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        hybridsel.shrink("wine", output="out", features=2, overwrite=True, **QUICK)
    assert [path.name for path in Path("out").iterdir()] == ["ranking.csv"]


def test_an_outdated_file_is_deleted_unless_it_was_edited():
    write({"a": "1", "b": "1"})
    Path("out/b").write_text("edited")
    write({"c": "2"}, outdated=["a", "b"])
    assert contents() == {"b": b"edited", "c": b"2"}


def test_an_outdated_file_that_is_the_input_is_not_deleted():
    hybridsel.shrink("wine", output="out", features=2, project=True, reducer="pca", **QUICK)
    before = contents()
    with pytest.raises(InputError, match="itself"):
        hybridsel.shrink("out/projected.csv", output="out", overwrite=True, **QUICK | {"rows": 20})
    assert contents() == before


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_that_appears_during_the_search_is_not_replaced(overwrite):
    def meanwhile(*_):
        Path("out/data.csv").write_text("mine")

    with pytest.raises(InputError, match="did not write"):
        hybridsel.shrink("wine", output="out", progress=meanwhile, overwrite=overwrite, **QUICK)
    assert contents() == {"data.csv": b"mine"}


def test_a_file_that_appears_during_a_run_is_not_replaced_and_the_trials_stay():
    with pytest.raises(InputError, match="did not write"):
        hybridsel.run(RUN, output="out", progress=lambda *_: Path("out/folds.csv").write_text("me"))
    assert Path("out/folds.csv").read_text() == "me"
    assert len(list(Path("out/cells").iterdir())) == 2


def test_a_result_that_was_written_during_the_search_needs_overwrite():
    def second(*_):
        if not Path("out/verdict.json").exists():
            hybridsel.shrink("wine", output="out", **QUICK | {"rows": 60})

    with pytest.raises(InputError, match="--overwrite"):
        hybridsel.shrink("wine", output="out", progress=second, **QUICK)
    assert len(pd.read_csv("out/data.csv")) == 60


def test_a_second_shrink_waits_for_the_first_and_then_needs_overwrite(monkeypatch):
    is_waiting, others = threading.Event(), []

    def notice(message, *_):
        if message.startswith("Waiting"):
            is_waiting.set()

    def start_another(*_):
        if not others:
            others.append(pool.submit(hybridsel.shrink, "wine", output="out", **QUICK))
            assert is_waiting.wait(60)

    monkeypatch.setattr(logging.getLogger("hybridsel"), "warning", notice)
    with ThreadPoolExecutor(1) as pool:
        hybridsel.shrink("wine", output="out", progress=start_another, **QUICK | {"rows": 60})
        with pytest.raises(InputError, match="--overwrite"):
            others[0].result()
    assert len(pd.read_csv("out/data.csv")) == 60


@pytest.mark.parametrize("name", ["summary.csv", "folds.csv", "run.json", "report.html"])
def test_run_does_not_replace_an_edited_file(command, name):
    hybridsel.run(RUN, output="out")
    command("report", "out")
    append_to(f"out/{name}")
    before = contents()
    with pytest.raises(InputError, match="edited"):
        hybridsel.run(RUN, output="out", overwrite=True)
    assert contents() == before


@pytest.mark.parametrize("name", ["report.html", "tables/answer-summary.tex"])
def test_report_does_not_replace_an_edited_file(command, name):
    hybridsel.run(RUN, output="out")
    command("report", "out", "--tables", "latex")
    append_to(f"out/{name}")
    before = contents()
    refusal = command("report", "out", "--tables", "latex", status=1)
    assert "edited" in refusal.stderr
    assert contents() == before


def test_a_file_that_is_held_open_leaves_the_old_result_whole(command, monkeypatch):
    arguments = ["shrink", "wine", "--selector", "random", "--network", "tree", "-o", "out"]
    command(*arguments, "--rows", 40)
    before, held = contents(), Path("out/rows.csv").resolve()

    def as_on_windows(operation):
        def refuse_the_held_file(*paths, **options):
            if held in [Path(path).resolve() for path in paths]:
                raise PermissionError(errno.EACCES, "The file is in use", str(held))
            return operation(*paths, **options)

        return refuse_the_held_file

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink"):
            patch.setattr(os, name, as_on_windows(getattr(os, name)))
        assert "in use" in command(*arguments, "--rows", 60, "--overwrite", status=1).stderr
    assert contents() == before
    command(*arguments, "--rows", 60, "--overwrite")
    assert len(pd.read_csv("out/data.csv")) == 60


@pytest.mark.parametrize("finished", range(5))
def test_a_folder_can_be_written_again_after_a_crash_between_two_moves(finished, monkeypatch):
    move_together = output_folder.move_together

    def crash(moves):
        move_together(moves[:finished])
        raise SystemExit

    write({"a": "1", "b": "1"})
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(output_folder, "move_together", crash)
        write({"a": "2", "b": "2"})
    assert len(set(contents().values())) <= 1
    write({"a": "3", "b": "3"})
    assert contents() == {"a": b"3", "b": b"3"}


def test_files_are_staged_in_folders_with_ordinary_permissions():
    """On Windows, a file keeps the permissions of the folder in which it was made."""
    folder = OutputFolder("out")
    with folder.locked(), folder.staging() as new:
        modes = {stat.S_IMODE(path.stat().st_mode) for path in (new, new.parent, folder.path)}
    assert len(modes) == 1


def test_a_damaged_manifest_loses_no_file():
    write({"a": "1"})
    Path("out", MANIFEST_NAME).write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match="did not write"):
        write({"a": "2"})
    assert contents() == {"a": b"1"}


KINDS = ("results", "projected", "ranked", "report", "table")
OLD_FOLDERS = [path for kind in KINDS for path in sorted(STORED.glob(f"format-[12]/{kind}"))]


@pytest.mark.parametrize("path", OLD_FOLDERS, ids=lambda p: f"{p.parent.name}-{p.name}")
def test_an_old_folder_tells_our_files_from_the_users(path):
    shutil.copytree(path, "out")
    names = [name for name in contents() if not name.endswith(".npz")]
    OutputFolder("out").check(names)
    for name in set(names) - {"data.csv"}:  # which can hold anything
        Path("out", name).write_text("mine")
        with pytest.raises(InputError, match="did not write"):
            OutputFolder("out").check([name])
        shutil.copy(path / name, Path("out", name))


@pytest.mark.parametrize("kind", ["projected", "ranked"])
def test_a_stored_manifest_tells_our_files_from_the_users(kind):
    shutil.copytree(STORED / "format-3" / kind, "out")
    OutputFolder("out").check(["data.csv", "verdict.json", "report.html"])
    Path("out/data.csv").write_text("mine")
    with pytest.raises(InputError):
        OutputFolder("out").check(["data.csv"])


@pytest.mark.parametrize("version", [1, 2])
def test_shrink_replaces_an_old_result_and_keeps_a_backup_once(version):
    shutil.copytree(STORED / f"format-{version}/projected", "out")
    append_to("out/curve.csv")
    before = contents()
    Path("out/ranking.csv").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        hybridsel.shrink("wine", output="out", **QUICK)
    for _ in range(2):
        hybridsel.shrink("wine", output="out", overwrite=True, **QUICK)
    assert not Path("out/projected.csv").exists()
    assert Path("out/ranking.csv").read_text() == "mine"
    (backup,) = Path("out", BACKUP_NAME).iterdir()
    assert contents(backup) == before


def test_an_edited_table_in_an_old_result_is_not_replaced():
    shutil.copytree(STORED / "format-2/projected", "out")
    append_to("out/data.csv")
    with pytest.raises(InputError, match="edited"):
        hybridsel.shrink("wine", output="out", overwrite=True, **QUICK)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_results_folder_takes_a_report_and_then_a_run(command, version):
    for part in ("results", "report"):
        shutil.copytree(STORED / f"format-{version}" / part, "out", dirs_exist_ok=True)
    command("report", "out", "--tables", "latex", "--tables", "csv")
    hybridsel.run(RUN, output="out", overwrite=True)
    assert list(pd.read_csv("out/summary.csv")["dataset"]) == ["wine"]


@pytest.fixture
def predict(command):
    Path("out").mkdir()
    model, rows = (STORED / "format-2" / name for name in ("tree.model", "rows.csv"))
    return lambda *more, **end: command("predict", model, rows, "-o", "out/p.csv", *more, **end)


def test_predict_replaces_its_output_until_that_is_edited(predict):
    predict()
    predict("--probabilities")
    append_to("out/p.csv")
    before = contents()
    assert "edited" in predict(status=1).stderr
    assert contents() == before
    assert [path.name for path in Path("out").iterdir()] == ["p.csv"]


def test_predict_can_be_repeated_without_a_cache(predict):
    Path(os.environ["HYBRIDSEL_CACHE"]).write_text("a file, so nothing can be stored below it")
    predict()
    predict("--probabilities")
    assert len(pd.read_csv("out/p.csv").columns) > 1


def test_fit_can_be_repeated_and_writes_one_file():
    for _ in range(2):
        hybridsel.fit({"dataset": "wine", "network": "tree"}, output="out/my.model")
    assert [path.name for path in Path("out").iterdir()] == ["my.model"]
