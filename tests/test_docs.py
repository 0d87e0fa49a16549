"""The configs, commands and code that the docs show all run, and their links lead somewhere."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from sklearn.datasets import load_wine

import hybridsel
from hybridsel.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ONE_SPLIT = {"protocol": "holdout"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_command(command, line):
    """Run a line, cut down to one small set if it would take minutes."""
    name, *arguments = shlex.split(line, comments=True)[1:]
    if name == "fetch" or re.search("--scheduler|openml|uci", line):
        cli.commands[name].make_context(name, arguments)  # tested elsewhere, with servers
    elif name == "table":
        command(name, *arguments, "--datasets", "heart", "--repeats", 1, "--overwrite")
    elif name == "run" and "--set" not in arguments and "quickstart" not in line:
        command(name, *arguments, "--set", "dataset=sonar", "--set", "evaluation=holdout")
    else:
        command(name, *arguments)


# tests/report/test_manual.py follows paper.md, whose commands need several data sets.
@pytest.mark.slow
@pytest.mark.usefixtures("brief_search")
@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "paper.md"], ids=lambda p: p.name)
def test_examples_run(page, command, csv, mixed, monkeypatch):
    shutil.copytree(ROOT / "configs", "configs")
    mine = mixed.rename(columns={"kind": "outcome"})
    csv(mine, name="my.csv")
    csv(mine.assign(notes="", zip=mine.index % 4, patient_id=mine.index // 3), name="clinic.csv")
    csv(mixed.drop(columns="kind"), name="new.csv")
    monkeypatch.setattr(sys, "path", list(sys.path))
    names = dict(zip("Xy", load_wine(return_X_y=True), strict=True))
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if saved_as := re.match(r"# (\S+\.(?:py|yaml))\n", text):
            Path(saved_as[1]).write_text(text)
        if language == "python":
            exec(text, names)
        elif language == "yaml":
            config = {"dataset": "sonar", "evaluation": ONE_SPLIT} | yaml.safe_load(text)
            results = hybridsel.run(config, allow_import=True)
            assert results.failures.empty and len(results.summary)
        elif language == "sh":
            for line in re.findall(r"^hybridsel .*", text, re.M):
                run_command(command, line)
            for target in re.findall(r"^make (\w+)", text, re.M):
                assert f"\n{target}:" in (ROOT / "Makefile").read_text()


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w-]+\.md)\)", (ROOT / "README.md").read_text())
    assert {ROOT / path for path in listed} == set(ROOT.glob("docs/*.md"))


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
