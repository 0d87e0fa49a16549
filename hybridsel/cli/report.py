"""hybridsel report"""

import shlex
from pathlib import Path

import click

from hybridsel.cli import terminal


@click.command()
@click.argument("folders", type=terminal.PATH, metavar="DIR...", nargs=-1, required=True)
@click.option("--metric", metavar="NAME", help="Such as auc or log_loss.  [default: the config's]")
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
    from hybridsel._core.files import write_whole
    from hybridsel._core.outputs import output_folder
    from hybridsel.experiment.folder import Folder
    from hybridsel.report.contents import read_report
    from hybridsel.report.export import check_exports, exports, write_exports
    from hybridsel.report.page import to_html

    folder = output_folder(output or folders[0])
    if only:
        figures, tables = figures or ("pdf",), tables or ("latex",)
    else:
        Folder(folder).check_page(inputs=[])
    content = read_report(*folders, metric=metric, against=against)
    exhibits = exports(content, only)
    check_exports(exhibits, folder, figures, tables)
    for line in (content.answer, *content.limits, *content.caveats):
        click.echo(terminal.printable(line), err=True)
    if only:
        for path in write_exports(content, exhibits, folder, figures, tables):
            click.echo(path)
        return
    options = {"--metric": metric, "--against": against, "--output": output}
    given = [str(word) for option, value in options.items() if value for word in (option, value)]
    command = shlex.join(["hybridsel", "report", *map(str, folders), *given])
    write_whole(folder / "report.html", to_html(content, command, details).encode(errors="replace"))
    click.echo(folder / "report.html")
    written = write_exports(content, exhibits, folder, figures, tables)
    for subfolder in sorted({path.parent for path in written}):
        click.echo(subfolder)
