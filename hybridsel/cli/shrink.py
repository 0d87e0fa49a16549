"""hybridsel shrink"""

from pathlib import Path
from typing import Any

import click

from hybridsel.cli import terminal
from hybridsel.registry import methods


def _budget(text: str) -> int | float:
    if text.endswith("%"):
        return float(text[:-1]) / 100
    return int(text) if text.isdecimal() else float(text)


@click.command()
@click.argument("data")
@click.option("--output", "-o", type=terminal.PATH, required=True, help="The folder to write.")
@click.option("--rows", type=_budget, metavar="R", help="A count, or a share: 0.1 or 10%.")
@click.option("--features", type=_budget, metavar="F", help="A count, or a share.")
@click.option(
    "--tolerance",
    type=float,
    metavar="POINTS",
    help="Search for the smallest table that loses no more accuracy.  [default: 1]",
)
@click.option("--project", is_flag=True, help="Combine the columns, instead of keeping some.")
@click.option("--network", type=click.Choice(list(methods("network"))), default="mlp")
@click.option("--target", metavar="COL", help="The class column.  [default: the last]")
@click.option("--groups", metavar="COL", help="Its equal values stay on one side of every split.")
@click.option("--drop", multiple=True, metavar="COL", help="A column to leave out.")
@click.option("--categorical", multiple=True, metavar="COL", help="A column of categories.")
@click.option("--numeric", multiple=True, metavar="COL", help="A column of numbers, not of ids.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@terminal.reading_options
@click.option("--seed", type=int, default=0)
@terminal.jobs_option
@terminal.overwrite_option
def shrink(data: str, output: Path, **settings: Any) -> None:
    """Write a smaller training set, with held-out evidence.

    DATA is a file, a bundled set, openml:ID or uci:ID.
    """
    from hybridsel.shrinking.shrink import shrink as shrink_data

    with terminal.working("sizes scored") as progress:
        shrunk = shrink_data(data, output=output, progress=progress, **settings)
    click.echo(shrunk.verdict)
    click.echo(f"The smaller table is {output / 'data.csv'}", err=True)
