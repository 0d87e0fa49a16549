"""The command `hybridsel table`, which reproduces a paper's tables."""

import textwrap
from itertools import product
from pathlib import Path
from typing import Any

import click

from hybridsel._core.phrases import counted
from hybridsel.cli import terminal
from hybridsel.papers import PAPERS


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
        click.echo(f"\n{textwrap.fill(each.caption, 100)}")
        header = [column.title for column in each.columns]
        terminal.print_table(header, each.text_rows(), text_columns=1)
    click.echo(f"The tables are in {folder.path}, as CSV, Markdown and LaTeX.", err=True)
    if failed:
        raise click.ClickException(
            f"{counted(failed, 'trial')} failed, so some entries of the tables are empty."
        )
