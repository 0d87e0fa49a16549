"""The command `hybridsel table`, which reproduces a paper's tables."""

import textwrap
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridsel._core.phrases import counted
from hybridsel.cli import terminal
from hybridsel.papers import PAPERS

if TYPE_CHECKING:
    from hybridsel.report.tabular.tables import CaptionedTable


@click.command()
@click.option(
    "--study",
    type=click.Choice(list(PAPERS)),
    default="hybrid",
    show_default=True,
    help="The paper: hybrid is Abroudi et al. (2013), and tsea is Tallón-Ballesteros et al. "
    "(2013).",
)
@click.option(
    "--datasets",
    default="",
    metavar="A,B",
    help="The paper's data sets to run, by name or id, or `all`.  [default: the bundled ones]",
)
@click.option(
    "--source",
    type=click.Choice(["bundled", "openml", "uci"]),
    default="bundled",
    help="Where to get the data sets. Any that are missing there are downloaded from OpenML.  "
    "[default: bundled]",
)
@click.option(
    "--output",
    "-o",
    type=terminal.PATH,
    help="The folder to write the tables to.  [default: results/STUDY-table]",
)
@click.option(
    "--repeats",
    type=click.IntRange(min=1),
    help="How many times to repeat the evaluation.  [default: 10]",
)
@click.option(
    "--fixed-split",
    is_flag=True,
    help="Use the same split in every repeat, and change only the methods' seeds.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    help="The random seed. The same seed gives the same result.",
)
@terminal.jobs_option
@terminal.overwrite_option
@terminal.scheduler_option
def table(
    study: str,
    datasets: str,
    source: str,
    output: Path | None,
    repeats: int | None,
    fixed_split: bool,
    seed: int,
    **run_options: Any,
) -> None:
    """Reproduce the tables of one of the two papers."""
    from hybridsel._core.files.output_folder import OutputFolder
    from hybridsel.experiment import runner
    from hybridsel.papers.paper import study_config
    from hybridsel.report.tabular.markup import SUFFIXES, write_table

    paper = PAPERS[study].load()
    folder = OutputFolder(output or Path("results", f"{study}-table"))
    settings = study_config(study, datasets.replace(",", " ").split(), source)
    settings["seed"] = seed
    settings["evaluation"]["fixed_split"] = fixed_split
    if repeats:
        settings["evaluation"]["repeats"] = repeats
    failed = 0

    def run(config: dict[str, Any], name: str) -> Any:
        """Run one of the paper's configs into a subfolder, and count its failed trials."""
        nonlocal failed
        with terminal.working(f"{name} trials") as progress:
            results = runner.run(
                config, output=folder.path / name, progress=progress, **run_options
            )
        failed += len(results.reasons)
        return results

    names = [name + suffix for name in paper.TABLE_NAMES for suffix in SUFFIXES.values()]
    with folder.locked(names):
        tables = paper.tables(settings, run)
        with folder.staging() as new:
            for each, form in product(tables, SUFFIXES):
                write_table(each, new, each.heading, form)
    for each in tables:
        _print_table(each)
    click.echo(f"The tables are in {folder.path}, as CSV, Markdown and LaTeX.", err=True)
    if failed:
        raise click.ClickException(
            f"{counted(failed, 'trial')} failed, so some entries of the tables are empty."
        )


def _print_table(table: "CaptionedTable") -> None:
    """Print a table under its caption. A star stands for bold type, which a pipe would lose."""
    caption = table.caption.replace("is in bold", "is marked with *")
    click.echo(f"\n{textwrap.fill(caption, 100)}")
    rows = [
        [f"*{text}" if cell.bold else text for cell, text in zip(cells, texts, strict=True)]
        for cells, texts in zip(table.rows, table.text_rows(), strict=True)
    ]
    terminal.print_table([column.title for column in table.columns], rows, text_columns=1)
