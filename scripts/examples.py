"""The runner of the examples in the README and the guide, which rewrites their outputs in place.

A page is followed from top to bottom, in an empty folder:

- A block after a sentence that ends in "as `NAME`:" is saved as that file.
- The `hybridsel` commands of an `sh` block are run, and so is a `python` block.
- A `text` block directly after either of these is its output.
- A picture whose title is a path, as in `![text](docs/a.png "small/curve.png")`, is that file.
"""

import io
import logging
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from hybridsel.cli import cli, terminal

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
_SHRINK_PAGE = ROOT / "docs/guide/shrink.md"
# The pages of a group share a folder, so that the README's command runs only once.
PAGE_GROUPS = [
    [README, _SHRINK_PAGE],
    *([page] for page in sorted(ROOT.glob("docs/guide/*.md")) if page != _SHRINK_PAGE),
]

BLOCK = re.compile(
    r"(?:\bas\s`(?P<file>[^`]+)`:\n\n)?"
    r"^```(?P<language>\w+)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.M | re.S,
)
_PICTURE = re.compile(r'!\[[^]]*\]\((?P<copy>\S+) "(?P<original>\S+)"\)')


class Reader:
    """A reader who follows pages in the current folder, and has a table and costs of their own."""

    def __init__(self) -> None:
        self._printed: dict[str, str] = {}
        self._variables: dict[str, Any] = {}
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(100, 3)).round(2), columns=["age", "dose", "price"])
        table["price"] += 3 * table["age"]
        table["outcome"] = np.where(table["age"] > 0, "ill", "well")
        table.to_csv("my.csv", index=False)
        Path("my-costs.csv").write_text("column,cost\nage,1\ndose,5\nprice,2\n")

    def follow(self, page: Path) -> str:
        """Run a page's examples, and return its text with the outputs that they gave."""
        return BLOCK.sub(self._follow_block, page.read_text(encoding="utf-8"))

    def _follow_block(self, block: re.Match[str]) -> str:
        if block["file"]:
            Path(block["file"]).write_text(block["code"], encoding="utf-8")
            return block[0]
        if block["code"] not in self._printed:
            self._printed[block["code"]] = self._run(block["language"], block["code"])
        if block["output"] is None:
            return block[0]
        before = block.string[block.start() : block.start("output")]
        return f"{before}{self._printed[block['code']]}```\n"

    def _run(self, language: str, code: str) -> str:
        """Return what the code prints on both streams, in the order that a terminal shows."""
        printed = io.BytesIO()
        stream = io.TextIOWrapper(printed, encoding="utf-8", write_through=True)
        with redirect_stdout(stream), redirect_stderr(stream):
            if language == "python":
                exec(code, self._variables)
            elif language == "sh":
                for arguments in re.findall(r"^hybridsel (.*)", code, re.M):
                    _run_command(arguments)
            else:
                raise ValueError(f"This {language} block is neither a file nor an output:\n{code}")
        return printed.getvalue().decode().lstrip("\n")


def _run_command(arguments: str) -> None:
    """Run a command as its own process would, once the kernels have been compiled."""
    log = logging.getLogger("hybridsel")
    try:
        with mock.patch.object(terminal, "compile_notice", nullcontext):
            status = cli.main(shlex.split(arguments, comments=True), standalone_mode=False)
    finally:
        log.handlers, log.propagate = [], True
        log.setLevel(logging.NOTSET)
    if status:
        raise RuntimeError(f"`hybridsel {arguments}` ended with status {status}.")


def pictures(page: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each picture that a page's examples write, and the copy that the page shows."""
    for picture in _PICTURE.finditer(page.read_text(encoding="utf-8")):
        yield Path(picture["original"]), page.parent / picture["copy"]


def main() -> None:
    """Rewrite the outputs and the pictures of every page."""
    for pages in PAGE_GROUPS:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            reader = Reader()
            for page in pages:
                print(page.relative_to(ROOT), flush=True)
                page.write_text(reader.follow(page), encoding="utf-8")
                for original, copy in pictures(page):
                    shutil.copyfile(original, copy)


if __name__ == "__main__":
    main()
