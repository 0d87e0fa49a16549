"""The command `hybridsel run`, which runs an experiment and prints its summary."""

import math
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridsel._core.phrases import counted
from hybridsel.cli import terminal

if TYPE_CHECKING:
    from hybridsel.evaluation.metrics import Metric
    from hybridsel.experiment.results import Results

_CONTROL_TITLES = {
    "full": "vs all data",
    "random": "vs random rows",
    "random_soft": "vs random rows, soft labels",
}


@click.command()
@click.argument("config", type=terminal.PATH)
@click.option(
    "--output",
    "-o",
    type=terminal.PATH,
    help="The results folder.  [default: results/NAME for the config NAME.yaml]",
)
@terminal.set_option
@terminal.jobs_option
@terminal.overwrite_option
@click.option(
    "--reuse",
    is_flag=True,
    help="Reuse the stored trials even if code or libraries have changed since they ran.",
)
@terminal.import_option
@terminal.scheduler_option
def run(
    config: Path,
    output: Path | None,
    assignments: tuple[str, ...],
    allow_import: bool,
    **settings: Any,
) -> None:
    """Run an experiment that compares methods.

    CONFIG is a YAML file that lists the data sets and the pipelines. The command prints a summary
    and writes a results folder. The exit status is 1 if any trial (one pipeline on one fold)
    failed.
    """
    from hybridsel.config.settings import load_config
    from hybridsel.experiment import runner

    experiment = load_config(config, assignments, allow_import)
    output = output or experiment.output or Path("results", config.stem)
    with terminal.working() as progress:
        results = runner.run(experiment, output=output, progress=progress, **settings)
    _print_summary(results)
    click.echo(f"Results are in {output}", err=True)
    if results.reasons:
        raise click.ClickException(
            f"{counted(len(results.reasons), 'trial')} failed. The reasons are in "
            f"{output / 'failures.csv'}."
        )


def _print_summary(results: "Results") -> None:
    """Print one line for each data set and pipeline, and notes on how to read them."""
    from hybridsel.evaluation.metrics import METRICS
    from hybridsel.experiment import constant_models
    from hybridsel.experiment.results import NAMES

    summary = results.summary
    if summary.empty:
        return
    metric, near_majority = results.metric, results.near_majority
    planned = {each["name"]: len(each["folds"]) for each in results.record["datasets"]}
    lines = summary.to_dict("records")
    # A pipeline that is its own control has no difference to show.
    by_names = {tuple(each.names[name] for name in NAMES): each for each in results.pipelines}
    for row, control in product(lines, results.controls):
        result = by_names[tuple(row[name] for name in NAMES)]
        if result.pairs(control) and result.is_own_control(control):
            row[f"vs_{control}"] = math.nan
    controls = [
        name for name in results.controls if not all(math.isnan(row[f"vs_{name}"]) for row in lines)
    ]
    shown = [metric]
    if near_majority and metric.name == "accuracy" and summary["auc"].notna().any():
        shown.insert(0, METRICS["auc"])
    finished = [result for result in results.pipelines if result.finished]
    marks = [constant_models.MARK * constant_models.learnt_nothing(each) for each in finished]
    rows = [
        [
            *(row[name] for name in NAMES),
            _rows_kept_text(row),
            f"{round(row['features_kept'], 1):g}/{row['features']:.0f}",
            *(_value_text(row, each, planned[row["dataset"]]) + mark for each in shown),
            *(_difference_text(row, f"vs_{name}", metric) for name in controls),
        ]
        for row, mark in zip(lines, marks, strict=True)
    ]
    titles = [*(each.title for each in shown), *(_CONTROL_TITLES[name] for name in controls)]
    terminal.print_table([*NAMES, "rows", "features", *titles], rows, text_columns=len(NAMES))
    splits = "; ".join(dict.fromkeys(each["split"] for each in results.record["datasets"]))
    scope = f"Held-out {metric.title} in {metric.unit} ({splits})"
    if controls:
        scope += "; differences with approximate 95 % intervals"
    click.echo(results.splitter.caveat or f"{scope}.")
    if (summary["folds"] < summary["dataset"].map(planned)).any():
        click.echo("* Some folds failed: this is the mean of the others.")
    for note in constant_models.constant_model_notes(finished):
        click.echo(terminal.printable(note))
    if metric.name == "accuracy":
        for name, accuracy in near_majority.items():
            click.echo(
                f"{terminal.printable(name)}: always predicting the largest class already has an "
                f"accuracy of {accuracy:.2f} %, so compare by AUC instead: --set "
                "evaluation.metric=auc."
            )


def _rows_kept_text(row: Any) -> str:
    """Return "kept/training" rows, with the number of lines if the rows have soft labels.

    A line is one training example: a soft-labelled row counts once for each class.
    """
    text = f"{row['rows_kept']:.0f}/{row['train_rows']:.0f}"
    if row["lines_kept"] != row["rows_kept"]:
        text += f" ({row['lines_kept']:.0f} lines)"
    return text


def _value_text(row: Any, metric: "Metric", planned: int) -> str:
    """Return the metric's mean as text, starred if fewer than the `planned` folds finished."""
    value = row[metric.name]
    text = "-" if math.isnan(value) else f"{value:.{metric.digits_near(value)}f}"
    return f"{text}*" if row["folds"] < planned else text


def _difference_text(row: Any, name: str, metric: "Metric") -> str:
    """Return the difference in the column `name` as text, with its interval if it has one."""
    if math.isnan(row[name]):
        return "-"
    digits = metric.digits_near(row[metric.name])
    mean, low, high = (f"{row[name + end]:+.{digits}f}" for end in ("", "_low", "_high"))
    return mean if math.isnan(row[f"{name}_low"]) else f"{mean} [{low}, {high}]"
