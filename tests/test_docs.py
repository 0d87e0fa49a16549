"""The configs, commands and code that the docs show all run, and their links lead somewhere."""

import json
import re
import shlex
import shutil
import sys
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median

import pytest
import yaml
from sklearn.datasets import load_wine

import hybridsel
from hybridsel.cli import cli
from scripts.examples import BLOCK, PAGE_GROUPS, README, ROOT, Reader, pictures
from tests.report.examples import compile_latex

PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]
GUIDE = [page for pages in PAGE_GROUPS for page in pages]
README_GROUP, COMPARE_GROUP = PAGE_GROUPS[0], [ROOT / "docs/guide/compare.md"]
SCORE = re.compile(r"\d\d\.\d\d")
ONE_SPLIT = {"protocol": "holdout"}
RUN_LANGUAGES = {"python", "yaml", "sh"}
# Blocks that are only shown. `py` marks Python that needs a library which the tests lack.
SHOWN_LANGUAGES = {"console", "text", "csv", "latex", "py"}


def code_blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


OTHER_PAGES_WITH_EXAMPLES = [
    page
    for page in PAGES
    if page not in GUIDE and RUN_LANGUAGES & {language for language, _ in code_blocks(page)}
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
@pytest.mark.parametrize("page", OTHER_PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_outside_the_guide_run(page, command, csv, mixed, monkeypatch):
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
            checked += len(re.findall(r"^make ", text, re.M))  # the next test has these
    assert checked


def test_the_make_targets_exist():
    text = "".join(page.read_text() for page in PAGES)
    named = set(re.findall(r"(?:^|`)make ([\w-]+)(?=$|`|  | [A-Z]+=)", text, re.M))
    assert {"install", "test", "examples"} <= named
    assert named <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


def test_the_options_that_the_guide_names_exist():
    known = {name for each in cli.commands.values() for one in each.params for name in one.opts}
    named = {name for page in GUIDE for name in re.findall(r"--[a-z][a-z-]*", page.read_text())}
    assert named - known == {"--no-deps"}  # pip's


def outputs(text):
    return [block["output"] for block in BLOCK.finditer(text) if block["output"] is not None]


def follow(pages, monkeypatch):
    """Run the pages' examples exactly as they are printed, and return the real outputs."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    reader = Reader()
    real = [output for page in pages for output in outputs(reader.follow(page))]
    assert real
    assert all(real)
    for page in pages:
        assert all(outputs(page.read_text())), "Run `make examples`."
        assert all(original.exists() for original, _ in pictures(page))
    return real


def agrees(shown, real):
    """Return whether a verdict on a page is the real one, apart from a CPU's rounding.

    Rounding can lead the search to another size, which changes counts, losses and some words.
    Then most words must agree, and most scores within a point. Equal scores show that the
    search went the same way, and then every word must agree.
    """
    shown, real = shown.split(), real.split()
    masked = ([re.sub(r"-?\d[\d,.]*", "0", word) for word in words] for words in (shown, real))
    matcher = SequenceMatcher(None, *masked, autojunk=False)
    gaps = [
        abs(float(shown[first + at]) - float(real[second + at]))
        for first, second, length in matcher.get_matching_blocks()
        for at in range(length)
        if SCORE.fullmatch(shown[first + at]) and shown[first + at + 1] != "%"
    ]
    if not any(gaps):
        return shown == real
    return median(gaps) < 1 and matcher.ratio() > 0.85


def test_a_verdict_may_differ_by_rounding_but_not_be_out_of_date():
    shown = "Kept 77 of 699 rows: 11.02 % of all. The AUC is 99.45 against 99.51, which is safe."
    assert agrees(shown, shown.replace(". ", ".\n"))
    assert agrees(shown, shown.replace("77", "98").replace("11.0", "14.0").replace(".45", ".31"))
    assert not agrees(shown, shown.replace("Kept", "Chose"))
    assert not agrees(shown, shown.replace("77", "98"))
    assert not agrees(shown, shown.replace("99.45", "95.45"))
    assert not agrees(shown, "No smaller table was found. The AUC is 99.31 with every row.")


@pytest.mark.slow
def test_the_readme_shows_a_real_verdict_and_the_guide_trains_on_the_file(monkeypatch):
    verdict, _, predictions = follow(README_GROUP, monkeypatch)
    assert json.loads(Path("small/verdict.json").read_text())["finding"] == "within"
    for page in README_GROUP:
        assert agrees(outputs(page.read_text())[0], verdict), f"Run `make examples`:\n{verdict}"
    assert re.findall(r"\w+", predictions) == ["benign", "malignant"]


@pytest.mark.slow
def test_the_guide_leads_from_a_new_selector_to_a_paper(monkeypatch):
    follow(COMPARE_GROUP, monkeypatch)
    included = re.findall(r"\\(?:input|includegraphics)\{(.*)\}", Path("paper.tex").read_text())
    written = {path.with_suffix("").as_posix() for path in Path().glob("study/[ft]*/*")}
    assert written == set(included)
    assert "Spread" in Path(f"{included[0]}.tex").read_text()
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")
    compile_latex("paper.tex")
    assert "undefined" not in compile_latex("paper.tex")  # LaTeX's warning of a broken reference
    assert Path("paper.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
@pytest.mark.parametrize(
    "pages",
    [pages for pages in PAGE_GROUPS if pages not in (README_GROUP, COMPARE_GROUP)],
    ids=lambda pages: pages[0].name,
)
def test_the_rest_of_the_guide_runs_as_printed(pages, monkeypatch):
    assert len(follow(pages, monkeypatch)) == len(outputs(pages[0].read_text()))


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)\)", README.read_text())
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
        for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)[^)]*\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not leads_somewhere(*link)] == []
