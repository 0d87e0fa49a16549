"""The command `hybridsel fetch`, which downloads data sets into the cache."""

import click

from hybridsel.cli.terminal import printable
from hybridsel.errors import InputError


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--refresh", is_flag=True, help="Download again, even if the data set is already in the cache."
)
def fetch(sources: tuple[str, ...], refresh: bool) -> None:
    """Download data sets for use offline.

    Each SOURCE is openml:ID, openml:NAME, openml-task:ID, openml-suite:ID or uci:ID. The files are
    stored in your cache folder, or in the folder that the variable HYBRIDSEL_CACHE names.
    """
    from hybridsel.data.options import is_suite
    from hybridsel.data.remote import cache

    failures = []
    waiting = list(sources)
    while waiting:
        source = waiting.pop(0)
        try:
            if is_suite(source):
                waiting[:0] = cache.suite_sources(source, refresh)
            else:
                click.echo(printable(f"{source}: {_fetch_one(source, refresh)}"))
        except InputError as error:
            failures.append(f"{source}: {error}")
    if failures:
        raise InputError("\n".join(failures))


def _fetch_one(source: str, refresh: bool) -> str:
    """Download one data set under a progress bar, and return a line that describes it."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    from hybridsel.data import catalog
    from hybridsel.data.remote import cache

    entry = catalog.entries().get(source)
    if entry and entry.bundled:
        return "bundled, so there is nothing to download"
    console = Console(stderr=True)
    parts = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*parts, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(source, total=None)
        download, _ = cache.fetch(
            source, lambda done, total: bar.update(task, completed=done, total=total), refresh
        )
    download.facts.warn_if_inactive()
    size = download.path.stat().st_size
    return f"{download.facts.title} (id {download.facts.id}), {size:,} bytes in {download.path}"
