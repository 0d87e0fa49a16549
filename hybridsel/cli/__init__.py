"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import gc
import logging
import os
import signal
import sys
from typing import Any

import click

import hybridsel
from hybridsel.cli.fetch import fetch
from hybridsel.cli.listing import list_command, schema
from hybridsel.cli.models import fit, predict
from hybridsel.cli.report import report
from hybridsel.cli.run import run
from hybridsel.cli.shrink import columns, shrink
from hybridsel.cli.table import table
from hybridsel.cli.terminal import MessageHandler
from hybridsel.errors import InputError

_STDERR = 2  # the descriptor, since a signal may arrive in the middle of a write to sys.stderr


class _Commands(click.Group):
    """The group of all commands, with their shared handling of errors."""

    def invoke(self, context: click.Context) -> Any:
        """Run the command, and show an error that the user can mend without a traceback."""
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Try a smaller --jobs, which needs less memory."
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(hybridsel.__version__, prog_name="hybridsel")
def cli() -> None:
    """Find how few rows and columns of a table your model needs, so that you collect less data and
    train sooner. It is for neural networks and boosted trees that predict a class or a number.

    Start with `shrink` for a smaller training set, or `columns` for the columns worth collecting.
    To compare methods, use `run` and then `report`.
    """
    log = logging.getLogger("hybridsel")
    log.handlers, log.propagate = [MessageHandler()], False
    log.setLevel(logging.INFO)


for _command in (run, report, table, shrink, columns, fit, predict, schema, fetch, list_command):
    cli.add_command(_command)


def _stop_now(*_: object) -> None:
    """Handle Ctrl-C by printing a note and ending the process at once."""
    # Files appear whole or not at all, so there is nothing to wait for. An exception would be
    # slower, and is lost if it is raised inside one of the compiler's callbacks.
    show_cursor = b"\x1b[?25h" if os.isatty(_STDERR) else b""
    os.write(_STDERR, show_cursor + b"\nInterrupted. A results folder keeps its finished trials.\n")
    os._exit(128 + signal.SIGINT)  # as a shell reports it


def main() -> None:
    """Set up signals, streams and garbage collection, and run the command line."""
    signal.signal(signal.SIGINT, _stop_now)
    # After that abrupt exit, joblib tidies up behind its processes. It need not say so.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make some 400,000 lasting objects, and collecting among them would take a tenth of
    # a short run, at its start and again at exit.
    gc.set_threshold(1_000_000, 50, 100)
    try:
        # On Windows click would expand wildcards even in quotes, as in --missing "?".
        cli(windows_expand_args=False)
    finally:
        gc.freeze()
