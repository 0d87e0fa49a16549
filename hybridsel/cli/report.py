"""The command `hybridsel report`, which writes a page, figures and tables from results."""

import shlex
from pathlib import Path

import click

from hybridsel.cli import terminal


@click.command(short_help="Write an HTML report on results folders.")
@click.argument("folders", type=terminal.PATH, metavar="DIR...", nargs=-1, required=True)
@click.option("--metric", metavar="NAME", help="Such as auc or rmse.  [default: the config's]")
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
    help="Write just this figure or table, as PDF or LaTeX by default. Can be repeated.",
)
@click.option("--details", is_flag=True, help="Show every figure of every data set, however many.")
@click.option("--output", "-o", type=terminal.PATH, help="A folder.  [default: the first DIR]")
def report(
    folders: tuple[Path, ...],
    metric: str | None,
    against: str | None,
    figures: tuple[str, ...],
    tables: tuple[str, ...],
    only: tuple[str, ...],
    details: bool,
    output: Path | None,
) -> None:
    """Write report.html, one self-contained page, for one or more results folders."""
    from hybridsel._core.files.output_folder import OutputFolder
    from hybridsel._core.files.writing import write_atomically
    from hybridsel.experiment.folder import PAGE_NAME, Folder
    from hybridsel.report.contents import read_report
    from hybridsel.report.export import exports, write_exports
    from hybridsel.report.page import to_html

    folder = OutputFolder(output or folders[0])
    for each in folders:
        Folder(each).read_record()  # a mistyped DIR must not be created
    if only:
        figures, tables = figures or ("pdf",), tables or ("latex",)
    options = {"--metric": metric, "--against": against, "--output": output}
    given = [str(word) for option, value in options.items() if value for word in (option, value)]
    command = shlex.join(["hybridsel", "report", *map(str, folders), *given])
    with folder.locked([] if only else [PAGE_NAME]), folder.staging() as new:
        content = read_report(*folders, metric=metric, against=against)
        exhibits = exports(content, only)
        for line in (content.answer, *content.limits, *content.caveats):
            click.echo(terminal.printable(line), err=True)
        staged = write_exports(content, exhibits, new, figures, tables)
        if not only:
            page = to_html(content, command, details)
            write_atomically(new / PAGE_NAME, page.encode(errors="replace"))
    written = [folder.path / path.relative_to(new) for path in staged]
    subfolders = sorted({path.parent for path in written})
    for path in written if only else [folder.path / PAGE_NAME, *subfolders]:
        click.echo(path)
