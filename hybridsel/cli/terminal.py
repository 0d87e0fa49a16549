"""The parts that the commands share: options, messages, the progress bar and tables."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from hybridsel._core.files.paths import user_path
from hybridsel._core.phrases import printable as printable


class _UserPath(click.Path):
    """A path argument in which a leading tilde stands for the home folder."""

    def convert(self, value: Any, *context: Any) -> Path:
        return user_path(value)  # a shell leaves a quoted tilde as it is


PATH = _UserPath()
import_option = click.option(
    "--allow-import",
    is_flag=True,
    help="Allow methods that are named by an import path. This runs their code.",
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="How many CPU cores to use.  [default: all]"
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace earlier results in the output folder."
)
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a key of the config, such as selector.rows=0.2. Can be repeated.",
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run the work on the Dask cluster whose scheduler is at this address.",
)


def reading_options(command: Any) -> Any:
    """Add the options that say how a file is written. They arrive as `load_dataset`'s keywords."""
    for option in (
        click.option("--sheet", help="The sheet to read from an Excel workbook."),
        click.option(
            "--decimal",
            type=click.Choice([".", ","]),
            help="The decimal mark of the file's numbers.",
        ),
        click.option(
            "--date-order",
            type=click.Choice(["dmy", "mdy"]),
            help="Whether the day or the month comes first in dates such as 01/02/2024.",
        ),
        click.option(
            "--charset", metavar="NAME", help="The character set of a text file, such as gbk."
        ),
        click.option(
            "--missing",
            multiple=True,
            metavar="MARK",
            help="A word or number that marks a missing value. Can be repeated.",
        ),
    ):
        command = option(command)
    return command


class MessageHandler(logging.Handler):
    """A log handler that prints each distinct message once, to standard error.

    A command may read one data set for several runs, which would repeat its description.
    """

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            print(printable(message), file=sys.stderr)


@contextmanager
def compile_notice() -> Iterator[None]:
    """Print one notice if Numba compiles any kernel inside the block."""
    from numba.core import event

    class Notice(event.Listener):
        shown = False

        def on_start(self, _: Any) -> None:
            if not self.shown:
                self.shown = True
                print(
                    "Compiling numerical code for this machine. This happens once for each method.",
                    file=sys.stderr,
                )

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def working(unit: str = "trials") -> Iterator[Callable[..., None]]:
    """Show a progress bar, and yield a function that moves it to (done, total[, description]).

    There is no bar unless standard error is a terminal. The block also has a `compile_notice`.
    """
    with compile_notice():
        if not sys.stderr.isatty():
            yield lambda *_: None
            return
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        console = Console(stderr=True, highlight=False)
        bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        task = bar.add_task(unit, total=None)

        def move(done: int, total: int, text: str = unit) -> None:
            bar.update(task, completed=done, total=total, description=text)

        with bar:
            yield move


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int, err: bool = False
) -> None:
    """Print a table without cutting or wrapping any cell.

    The first `text_columns` columns are aligned to the left, and the others to the right.
    """
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        click.secho("  ".join(cells).rstrip(), bold=number == 0, err=err)
