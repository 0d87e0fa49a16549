"""The commands `hybridsel list` and `hybridsel schema`, which show what a config can name."""

import json
import textwrap

import click

from hybridsel.cli.terminal import print_table
from hybridsel.registry import LIBRARY_NETWORKS, Role, methods

_SECTIONS: dict[str, Role] = {"selectors": "selector", "reducers": "reducer", "networks": "network"}


@click.command("list")
@click.argument("section", required=False, type=click.Choice(["datasets", *_SECTIONS]))
def list_command(section: str | None) -> None:
    """List the bundled data sets, and the methods with their options."""
    if section in (None, "datasets"):
        _print_datasets()
    for title, role in _SECTIONS.items():
        if section in (None, title):
            click.secho(f"\n{title}", bold=True)
            _print_methods(role)


def _print_datasets() -> None:
    from hybridsel.data.catalog import entries

    rows = [
        [
            entry.name,
            entry.credit,
            *map(str, (entry.rows, entry.features, entry.classes or "regression")),
        ]
        for entry in entries().values()
        if entry.bundled
    ]
    print_table(["data set", "credit", "rows", "columns", "classes"], rows, text_columns=2)


def _print_methods(role: Role) -> None:
    """Print each method of one role, with its summary and its options' defaults."""
    from hybridsel.pipeline.description import BUDGET_KEYS, Step

    for name, method in methods(role).items():
        step = Step.registered(role, name)
        budget = {BUDGET_KEYS[role]: None} if step.budget_parameter else {}
        options = " ".join(
            f"{key}={_one_word(value)}"
            for key, value in (budget | step.written()).items()
            if key != "name"
        )
        only = "" if "regression" in method.tasks else " (classification only)"
        click.echo(f"  {name:<16}{method.summary}{only}")
        click.secho(textwrap.indent(textwrap.fill(options, 80), " " * 18), dim=True)
    if role == "network":
        for name, network in LIBRARY_NETWORKS.items():
            click.echo(f"  {name:<16}{network.summary}")
            click.secho(f"{'':18}It takes the options of {network.path}.", dim=True)


def _one_word(value: object) -> str:
    """Return a string as it is, and any other value as JSON without spaces."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


@click.command(short_help="Print the JSON Schema of a config file.")
def schema() -> None:
    """Print the JSON Schema of a config file, for completion in editors."""
    from hybridsel.config.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=1))
