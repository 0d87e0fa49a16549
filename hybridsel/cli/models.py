"""The commands `hybridsel fit` and `hybridsel predict`, which train and apply a saved model."""

import sys
from pathlib import Path
from typing import Any

import click

from hybridsel.cli import terminal


@click.command()
@click.argument("config", type=terminal.PATH)
@click.option("--output", "-o", type=terminal.PATH, required=True, help="The model file to write.")
@terminal.set_option
@terminal.jobs_option
@terminal.import_option
def fit(
    config: Path, output: Path, assignments: tuple[str, ...], jobs: int | None, allow_import: bool
) -> None:
    """Train a pipeline on all rows, and save the model.

    CONFIG is a YAML file that names one data set and one pipeline.
    """
    from hybridsel.config.settings import load_config
    from hybridsel.experiment import final_fit

    experiment = load_config(config, assignments, allow_import)
    with terminal.compile_notice():
        model = final_fit.fit(experiment, output=output, jobs=jobs)
    click.echo(terminal.printable(repr(model)))
    click.echo(f"The model is in {output}", err=True)


@click.command()
@click.argument("model", type=terminal.PATH)
@click.argument("data")
@click.option(
    "--output", "-o", type=terminal.PATH, help="The CSV file to write.  [default: standard output]"
)
@click.option(
    "--probabilities", "--proba", is_flag=True, help="Also write the probability of each class."
)
@terminal.reading_options
def predict(
    model: Path, data: str, output: Path | None, probabilities: bool, **options: Any
) -> None:
    """Predict the target for each row of a table.

    MODEL is a file that `hybridsel fit` wrote. The columns of DATA are matched to it by name.
    """
    import pandas as pd

    from hybridsel._core.files.predictions_file import check_predictions, write_predictions
    from hybridsel._core.files.writing import csv_bytes
    from hybridsel.pipeline.storage.model_file import load

    if output:
        check_predictions(output, [model, data])
    loaded = load(model)
    with terminal.compile_notice():
        if loaded.classes or probabilities:  # the labels are written as training wrote them
            predictions, class_probabilities = loaded.classify(data, **options)
            table = pd.DataFrame({"prediction": pd.Index(loaded.classes)[predictions]})
        else:
            table = pd.DataFrame({"prediction": loaded.predict(data, **options)})
    if probabilities:
        table[[f"probability_{name}" for name in loaded.classes]] = class_probabilities
    if output:
        write_predictions(output, csv_bytes(table), [model, data])
    else:
        sys.stdout.buffer.write(csv_bytes(table))
