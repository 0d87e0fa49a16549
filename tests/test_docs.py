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
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ONE_SPLIT = {"protocol": "holdout"}
RUN_LANGUAGES = {"python", "yaml", "sh"}
# Blocks that are only shown. `py` marks Python that needs a library which the tests lack.
SHOWN_LANGUAGES = {"console", "text", "latex", "py"}


def code_blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


# tests/report/test_manual.py follows compare.md, whose commands need several data sets.
PAGES_WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.name != "compare.md" and RUN_LANGUAGES & {language for language, _ in code_blocks(page)}
]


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


def test_every_code_block_is_run_or_is_marked_as_only_shown():
    blocks = [(page.name, language) for page in PAGES for language, _ in code_blocks(page)]
    assert {language for _, language in blocks} >= RUN_LANGUAGES
    assert [block for block in blocks if block[1] not in RUN_LANGUAGES | SHOWN_LANGUAGES] == []
    fences = sum(len(re.findall(r"^\s*```", page.read_text(), re.M)) for page in PAGES)
    assert fences == 2 * len(blocks)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, command, csv, mixed, monkeypatch):
    shutil.copytree(ROOT / "configs", "configs")
    mine = mixed.rename(columns={"kind": "outcome"})
    csv(mine, name="my.csv")
    csv(mine.assign(notes="", zip=mine.index % 4, patient_id=mine.index // 3), name="clinic.csv")
    csv(mixed.drop(columns="kind"), name="new.csv")
    monkeypatch.setattr(sys, "path", list(sys.path))
    names = dict(zip("Xy", load_wine(return_X_y=True), strict=True))
    checked = 0
    for language, text in code_blocks(page):
        if saved_as := re.match(r"# (\S+\.(?:py|yaml))\n", text):
            Path(saved_as[1]).write_text(text)
        if language == "python":
            exec(text, names)
            checked += 1
        elif language == "yaml":
            config = {"dataset": "sonar", "evaluation": ONE_SPLIT} | yaml.safe_load(text)
            results = hybridsel.run(config, allow_import=True)
            assert results.failures.empty
            assert len(results.summary)
            checked += 1
        elif language == "sh":
            for line in re.findall(r"^hybridsel .*", text, re.M):
                run_command(command, line)
                checked += 1
            for target in re.findall(r"^make (\w+)", text, re.M):
                assert f"\n{target}:" in (ROOT / "Makefile").read_text()
                checked += 1
    assert checked


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)\)", (ROOT / "README.md").read_text())
    assert {ROOT / path for path in listed} == set(ROOT.glob("docs/**/*.md"))


def leads_somewhere(page, path, anchor):
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
    return anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_links_lead_somewhere():
    links = [
        (page, path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not leads_somewhere(*link)] == []
