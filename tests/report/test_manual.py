"""The manual's way from a new selector to a compiled paper, followed as it is written."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from tests.report.examples import compile_latex, needs_latex

PAGE = (Path(__file__).parents[2] / "docs/guide/compare.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```\w*\n(.*?)^```", PAGE, re.M | re.S)
SMALL_SETS = ["appendicitis", "hepatitis", "labor", "wine"]


def follow(command, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for text in BLOCKS:
        if saved_as := re.match(r"[#%] (\S+)\n", text):
            Path(saved_as[1]).write_text(text)
    config = yaml.safe_load(Path("study.yaml").read_text())
    assert len(config["dataset"]) == 20
    smaller = config | {"dataset": SMALL_SETS, "evaluation": {"folds": 2, "repeats": 1}}
    Path("study.yaml").write_text(yaml.safe_dump(smaller))
    for line in re.findall(r"^hybridsel (.*)", PAGE, re.M):
        command(*shlex.split(line))


def test_the_commands_write_what_the_paper_includes(command, monkeypatch):
    follow(command, monkeypatch)
    included = re.findall(r"\\(?:input|includegraphics)\{(.*)\}", Path("paper.tex").read_text())
    written = {path.with_suffix("").as_posix() for path in Path().glob("study/[ft]*/*")}
    assert written == set(included)
    assert "Spread" in Path(f"{included[0]}.tex").read_text()


@pytest.mark.slow
@needs_latex
def test_the_paper_compiles_within_its_margins(command, monkeypatch):
    follow(command, monkeypatch)
    compile_latex("paper.tex")
    assert "undefined" not in compile_latex("paper.tex")  # LaTeX's warning of a broken reference
    assert Path("paper.pdf").read_bytes().startswith(b"%PDF")
