"""The commands `hybridsel shrink` and `hybridsel columns`, which find a smaller table."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hybridsel
from hybridsel.cli import terminal

if TYPE_CHECKING:
    from hybridsel.shrinking.shrink import Shrunk
    from hybridsel.shrinking.verdict import Verdict


def _budget(text: str) -> int | float | str:
    if text.endswith("%"):
        return text
    return int(text) if text.isdecimal() else float(text)


_SHARED_OPTIONS = (
    click.argument("data"),
    click.option(
        "--output",
        "-o",
        type=terminal.PATH,
        required=True,
        help="The folder to write the results to.",
    ),
    click.option(
        "--features",
        type=_budget,
        metavar="F",
        help="How many columns to keep, as a count or a share, such as 5 or 25%.",
    ),
    click.option(
        "--costs",
        metavar="FILE",
        help="A table of what each column costs, with the header column, cost and, optionally, "
        "bundle. The columns of one bundle are paid for once.",
    ),
    click.option(
        "--budget",
        type=float,
        metavar="AMOUNT",
        help="The most that the kept columns may cost together. It needs --costs.",
    ),
    click.option(
        "--tolerance",
        type=float,
        metavar="POINTS",
        help="How much of the metric you accept to lose, in percentage points. For log_loss, mae "
        "and rmse it is a percentage of the error with all the data.  [default: 1]",
    ),
    click.option(
        "--metric",
        metavar="NAME",
        help="The metric that the tolerance applies to: accuracy, balanced_accuracy, auc, "
        "average_precision, f1 or log_loss; for regression, r2, mae or rmse.  [default: the first "
        "three together, or r2 and mae]",
    ),
    click.option(
        "--positive",
        metavar="CLASS",
        help="The positive class, for AUC and F1.  [default: the rarer of two classes]",
    ),
    click.option(
        "--network",
        metavar="NAME",
        help="The learner that you will train, such as lightgbm. Each size is tested with it.  "
        "[default: mlp]",
    ),
    click.option(
        "--reducer",
        metavar="NAME",
        help="The method that chooses columns.  [default: guided-columns]",
    ),
    terminal.import_option,
    click.option(
        "--keep",
        multiple=True,
        metavar="COL",
        help="A column that is always kept. Can be repeated.",
    ),
    click.option(
        "--test", metavar="FILE", help="A file of test rows, used only to test the result."
    ),
    click.option("--folds", metavar="COL", help="A column that gives each row's test fold."),
    click.option(
        "--time",
        metavar="COL",
        help="A column of dates or numbers. Models are then tested on later rows than they are "
        "trained on.",
    ),
    click.option(
        "--weights",
        metavar="COL",
        help="A column of row weights, or none to use no weights.  [default: sample_weight, if "
        "present]",
    ),
    click.option(
        "--target", metavar="COL", help="The column to predict.  [default: the last column]"
    ),
    click.option(
        "--groups",
        metavar="COL",
        help="A column of group ids, such as patients. A group is never split between training and "
        "test rows.",
    ),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="The kind of target.  [default: inferred from its values]",
    ),
    click.option(
        "--drop", multiple=True, metavar="COL", help="A column to leave out. Can be repeated."
    ),
    click.option(
        "--categorical",
        multiple=True,
        metavar="COL",
        help="A column to read as categories. Can be repeated.",
    ),
    click.option(
        "--numeric",
        multiple=True,
        metavar="COL",
        help="A column to read as numbers, even if it looks like an id. Can be repeated.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option(
        "--strict/--no-strict",
        default=True,
        help="Refuse a downloaded data set that does not match its description.",
    ),
    terminal.reading_options,
    click.option(
        "--sample-rows",
        type=int,
        metavar="N",
        help="Search a sample of about N rows, if a CSV or Parquet source has more.  "
        "[default: 50,000 to 300,000, if it has four times as many]",
    ),
    click.option(
        "--seed", type=int, default=0, help="The random seed. The same seed gives the same result."
    ),
    terminal.jobs_option,
    terminal.scheduler_option,
    terminal.overwrite_option,
)


def _shared_options(command: Any) -> Any:
    for option in reversed(_SHARED_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.option(
    "--rows",
    type=_budget,
    metavar="R",
    help="How many rows to keep, as a count or a share, such as 500, 0.1 or 10%.",
)
@click.option("--selector", metavar="NAME", help="The method that chooses rows.  [default: guided]")
@click.option(
    "--project",
    is_flag=True,
    help="Make new features that combine all columns, instead of keeping some columns.",
)
@click.option(
    "--labels",
    type=click.Choice(["own", "soft"]),
    default="own",
    help="Write the rows' own labels, or soft labels: the predictions of a model trained on all "
    "rows. Soft labels need far fewer rows.  [default: own]",
)
@_shared_options
def shrink(data: str, output: Path, **settings: Any) -> None:
    """Write a smaller training set, and test what it loses.

    DATA is a file, a bundled data set, openml:ID or uci:ID. By default, the command searches for
    the smallest table whose loss on held-out rows is within the tolerance. --rows or --features
    fixes the size instead. With one of them and --tolerance, it searches for the other.

    A selector, reducer or learner is given by name, by import path, or as a mapping with its
    options: --network '{name: mlp, max_iter: 20}'.
    """
    verdict = _answer(hybridsel.shrink, data, output, settings)
    subject = "The whole table is in" if verdict.is_whole else "The smaller table is"
    click.echo(f"{subject} {output / 'data.csv'}", err=True)


@click.command(short_help="Find the fewest or cheapest columns a model needs.")
@_shared_options
def columns(data: str, output: Path, **settings: Any) -> None:
    """Find the fewest or cheapest columns that a model needs.

    DATA is a file, a bundled data set, openml:ID or uci:ID. Every row is kept. By default, the
    command searches for the shortest list of columns (with --costs, the cheapest) whose loss on
    held-out rows is within the tolerance. With --budget or --features, it lists the best columns
    within that limit instead, and searches only if you also give --tolerance.
    """
    _answer(hybridsel.columns, data, output, settings)
    click.echo(f"The list is {output / 'columns.txt'}", err=True)


def _answer(
    function: Callable[..., "Shrunk"], data: str, output: Path, settings: dict[str, Any]
) -> "Verdict":
    """Call `shrink` or `columns` with a progress bar, and print and return its verdict."""
    from hybridsel.config.yaml_text import parse_value

    for role in settings.keys() & {"selector", "reducer", "network"}:
        settings[role] = settings[role] and parse_value(settings[role], f"--{role}")
    with terminal.working("Reading the data") as progress:
        shrunk = function(data, output=output, progress=progress, **settings)
    click.echo(terminal.printable(str(shrunk.verdict)))
    return shrunk.verdict
