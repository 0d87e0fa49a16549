import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hybridsel
from hybridsel.registry import METHODS

HEAVY = """
import sys
from hybridsel.cli import cli
cli(["--help"], standalone_mode=False)
sys.exit(", ".join({"numba", "sklearn", "pandas", "numpy"} & set(sys.modules)) or 0)
"""
# A command that prints its argument, where click believes that it runs on Windows.
ON_WINDOWS = """
import os, types
import click
import hybridsel.cli
echo = click.Command("echo", params=[click.Argument(["text"])], callback=lambda text: print(text))
hybridsel.cli.cli = click.Group(commands=[echo])
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
hybridsel.cli.main()
"""


def test_help_loads_nothing_heavy():
    result = subprocess.run([sys.executable, "-c", HEAVY], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "shrink" in result.stdout
    assert "..." not in result.stdout.partition("Commands:")[2]


def test_wildcards_in_options_stay_as_typed_on_windows(tmp_path):
    (tmp_path / "a").touch()  # which "?" would match
    result = subprocess.run(
        [sys.executable, "-c", ON_WINDOWS, "echo", "?"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert (result.stdout, result.stderr) == ("?\n", "")


def test_list_shows_every_method_with_its_options(command):
    listing = command("list").stdout
    assert all(f"  {method.name} " in listing for method in METHODS)
    assert all(word in listing for word in ("spambase", "levels=2", "solver=", "D. J. Slate"))


def test_run_prints_the_summary_and_keeps_the_rest_for_standard_error(command, config):
    result = command("run", config("first.yaml", dataset="wine", selector="mfcnn"))
    header, row, note = result.stdout.splitlines()
    assert "vs all data" in header
    assert "vs random rows" in header
    assert row.split()[:4] == ["wine", "mfcnn", "none", "mlp"]
    assert row.count("[") == 2
    assert "95 %" in note
    assert "178 rows" in result.stderr
    assert Path("results/first/summary.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "no config file"),
        (["run", "config.yaml", "--set", "seed"], "KEY=VALUE"),
        (["run", "config.yaml", "--set", "dataset=wien"], "Did you mean 'wine'"),
        (["run", "config.yaml", "-o", "config.yaml"], "is a file"),
        (["run", "config.yaml", "-o", "config.yaml/out"], "Not a directory"),
        (["table", "--datasets", "iris"], "not a data set of this study"),
        (["report", "."], "not a results folder"),
    ],
)
def test_bad_input_gets_one_line(command, config, arguments, message):
    config(dataset="wine")
    assert message in command(*arguments, status=1).stderr.splitlines()[-1]


def test_kernels_compile_once_with_a_notice_and_only_if_needed(config, tmp_path):
    def errors():
        arguments = [
            sys.executable,
            "-m",
            "hybridsel",
            "run",
            config(dataset="wine"),
            "--overwrite",
        ]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        return subprocess.run(arguments, env=environment, capture_output=True, check=True).stderr

    assert errors().count(b"Compiling") == 1
    assert b"Compiling" not in errors()
    compiled = {path.name.partition(".")[0] for path in (tmp_path / "kernels").rglob("*.nbi")}
    assert "stratify" in compiled
    package = Path(hybridsel.__file__).parent
    for unused in ("selection/neighbours/*.py", "**/anteda.py", "**/paper_solver.py"):
        modules = {path.stem for path in package.glob(unused)}
        assert modules, f"No module matches {unused}."
        assert compiled.isdisjoint(modules)


def test_a_name_may_start_with_a_tilde_that_stands_for_no_home(command, config, csv):
    csv(np.arange(40.0)[:, None] ** 0.5, ["a", "b"] * 20, name="~copy of table.csv")
    config("~my config.yaml", dataset="~copy of table.csv", network="tree", evaluation="holdout")
    command("run", "~my config.yaml", "-o", "~my results")
    assert Path("~my results/summary.csv").is_file()


def test_the_summary_shows_auc_where_accuracy_cannot_judge(command, config, csv, loans):
    printed = command("run", config(dataset=csv(loans))).stdout
    assert "AUC" in printed.splitlines()[0]
    assert "largest class" in printed
    assert "AUC" not in command("run", config("other.yaml", dataset="wine")).stdout


def test_a_pipeline_that_is_its_own_control_shows_a_dash(command, config):
    path = config(dataset="wine", selector=["random", "cnn"], network="tree", evaluation="holdout")
    header, random_row, cnn_row = command("run", path).stdout.splitlines()[:3]
    assert header.endswith("vs random rows")
    assert (random_row.count("["), random_row.split()[-1]) == (1, "-")
    assert cnn_row.count("[") == 2


def test_a_control_that_no_pipeline_differs_from_has_no_column(command, config):
    path = config(dataset="wine", selector="random", network="tree", evaluation="holdout")
    assert command("run", path).stdout.splitlines()[0].endswith("vs all data")
