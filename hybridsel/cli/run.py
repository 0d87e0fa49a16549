"""hybridsel run"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridsel.cli import terminal

if TYPE_CHECKING:
    from hybridsel.experiment.results import Results


@click.command()
@click.argument("config", type=terminal.PATH)
@click.option("--output", "-o", type=terminal.PATH, help="[default: results/CONFIG's name]")
@terminal.set_option
@terminal.jobs_option
@terminal.overwrite_option
@click.option("--allow-import", is_flag=True, help="Let the config name classes to import and run.")
@terminal.scheduler_option
def run(
    config: Path,
    output: Path | None,
    assignments: tuple[str, ...],
    allow_import: bool,
    **settings: Any,
) -> None:
    """Run an experiment, print its summary and write a results folder."""
    from hybridsel.config.settings import load_config
    from hybridsel.experiment import runner

    experiment = load_config(config, assignments, "allowed" if allow_import else "refused")
    output = output or experiment.output or Path("results", config.stem)
    with terminal.working() as progress:
        results = runner.run(experiment, output=output, progress=progress, **settings)
    _print_summary(results)
    click.echo(f"Results are in {output}", err=True)
    if results.reasons:
        raise click.ClickException(f"{len(results.reasons)} cells failed; see failures.csv there.")


def _print_summary(results: "Results") -> None:
    from hybridsel.experiment.results import NAMES

    summary = results.summary
    if summary.empty:
        return
    planned = len(results.pipelines[0].folds)
    titles = {"full": "vs all data", "random": "vs random rows"}
    controls = [name for name in titles if summary[f"vs_{name}"].notna().any()]
    rows = [
        [
            *(row[name] for name in NAMES),
            f"{row['rows_kept']:.0f}/{row['train_rows']:.0f}",
            f"{round(row['features_kept'], 1):g}/{row['features']:.0f}",
            f"{row['accuracy']:.2f}" + ("*" if row["folds"] < planned else ""),
            *(_difference(row, f"vs_{name}") for name in controls),
        ]
        for row in summary.to_dict("records")
    ]
    header = [*NAMES, "rows", "features", "accuracy", *(titles[name] for name in controls)]
    terminal.print_table(header, rows, text_columns=len(NAMES))
    scope = f"Held-out accuracy in percent, over {planned} test set(s)"
    if controls:
        scope += "; differences in points, with approximate 95 % intervals"
    click.echo(results.splitter.caveat or f"{scope}.")
    if (summary["folds"] < planned).any():
        click.echo("* Some folds failed: this is the mean of the others.")


def _difference(row: Any, name: str) -> str:
    if math.isnan(row[name]):
        return "-"
    interval = f" [{row[name + '_low']:+.2f}, {row[name + '_high']:+.2f}]"
    return f"{row[name]:+.2f}{'' if 'nan' in interval else interval}"
