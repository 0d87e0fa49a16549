"""The command `hybridsel report`, which writes a page, figures and tables from results."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hybridsel.cli import terminal

if TYPE_CHECKING:
    from hybridsel.report.tabular.tables import CaptionedTable


@click.command(short_help="Write an HTML report on results folders.")
@click.argument("folders", type=terminal.PATH, metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--metric",
    metavar="NAME",
    help="Compare by this metric, such as auc or rmse.  [default: the config's]",
)
@click.option("--against", metavar="LABEL", help="Test this method against each of the others.")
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
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="Write only this figure or table, as PDF or LaTeX by default, and leave the page as it "
    "is. Can be repeated.",
)
@click.option(
    "--no-page",
    is_flag=True,
    help="Write all figures and tables, as PDF and LaTeX by default, and leave the page as it is.",
)
@click.option(
    "--details",
    is_flag=True,
    help="Show every figure and table of each data set, even if there are more than three sets.",
)
@click.option(
    "--output", "-o", type=terminal.PATH, help="The folder to write to.  [default: the first DIR]"
)
def report(
    folders: tuple[Path, ...],
    metric: str | None,
    against: str | None,
    figures: tuple[str, ...],
    tables: tuple[str, ...],
    only: tuple[str, ...],
    no_page: bool,
    details: bool,
    output: Path | None,
) -> None:
    """Write report.html, one self-contained page, for one or more results folders."""
    from hybridsel._core.files.output_folder import OutputFolder
    from hybridsel._core.files.writing import write_atomically
    from hybridsel.experiment.folder import PAGE_NAME, Folder
    from hybridsel.report.contents import read_report
    from hybridsel.report.export import exports, write_exports
    from hybridsel.report.page import export_command, to_html

    folder = OutputFolder(output or folders[0])
    for each in folders:
        Folder(each).read_record()  # a mistyped DIR must not be created
    if only:
        figures, tables = figures or ("pdf",), tables or ("latex",)
    elif no_page and not (figures or tables):
        figures, tables = ("pdf",), ("latex",)
    writes_page = not (only or no_page)
    with folder.locked([PAGE_NAME] if writes_page else []), folder.staging() as new:
        content = read_report(*folders, metric=metric, against=against)
        exhibits = exports(content, only)
        for line in (*content.sections[0].sentences, *content.limits, *content.caveats):
            click.echo(terminal.printable(line), err=True)
        if content.against:
            _print_table(content.against)
        staged = write_exports(content, exhibits, new, figures, tables, are_named=bool(only))
        if writes_page:
            command = export_command(list(content.folders), folder.path, metric, against)
            page = to_html(content, command, details)
            write_atomically(new / PAGE_NAME, page.encode(errors="replace"))
    written = [folder.path / path.relative_to(new) for path in staged]
    subfolders = sorted({path.parent for path in written})
    for path in written if only else [folder.path / PAGE_NAME] * writes_page + subfolders:
        click.echo(path)


def _print_table(table: "CaptionedTable") -> None:
    """Print a table with its caption to standard error. Standard output lists the files."""
    click.echo(f"\n{terminal.printable(table.caption)}", err=True)
    header = [column.title for column in table.columns]
    text_columns = [column.is_numeric for column in table.columns].index(True)
    terminal.print_table(header, table.text_rows(), text_columns, err=True)
