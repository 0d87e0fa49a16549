"""hybridsel report"""

from pathlib import Path

import click

from hybridsel.cli import terminal


@click.command()
@click.argument("folder", type=terminal.PATH, metavar="DIR")
@click.option(
    "--figures",
    multiple=True,
    type=click.Choice(["svg", "pdf"]),
    help="Also write each figure to DIR/figures. Can be repeated.",
)
@click.option(
    "--tables",
    multiple=True,
    type=click.Choice(["latex", "markdown", "csv"]),
    help="Also write each table to DIR/tables. Can be repeated.",
)
def report(folder: Path, figures: tuple[str, ...], tables: tuple[str, ...]) -> None:
    """Write report.html, one self-contained page, for a results folder."""
    from hybridsel._core.files import write_whole
    from hybridsel.report.contents import read_report
    from hybridsel.report.export import export
    from hybridsel.report.page import to_html

    content = read_report(folder)
    write_whole(folder / "report.html", to_html(content).encode(errors="replace"))
    click.echo(folder / "report.html")
    for caveat in content.caveats:
        click.echo(caveat, err=True)
    export(content, folder, figures, tables)
    for subfolder, formats in (("figures", figures), ("tables", tables)):
        if formats:
            click.echo(folder / subfolder)
