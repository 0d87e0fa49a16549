"""The generator of docs/reference/api.md, from the commands, the config's models and docstrings."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args

import click
from pydantic import BaseModel

import hybridsel
from hybridsel._core.parameters import Learner, adapter, defaults, hints
from hybridsel.cli import cli
from hybridsel.config.dataset_entries import Source
from hybridsel.config.schema import RUNNER_OPTIONS
from hybridsel.config.settings import Config, Evaluation
from hybridsel.pipeline.description import BUDGET_KEYS, SET_BY_RUNNER, budget_parameter
from hybridsel.registry import LIBRARY_NETWORKS, METHODS, Method, Role, methods

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "api.md"

_OPENING = """\
<!-- Made from the code by `make reference`. Edit the code, not this page. -->
# Reference

[Commands](#commands) · [Config](#config) · [Selectors](#selectors) · [Reducers](#reducers) ·
[Networks](#networks) · [Python](#python)"""
_TYPE_WORDS = {"integer": "integer", "number": "number", "boolean": "`true`, `false`"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def page() -> str:
    """Return the whole reference page as Markdown."""
    blocks = [_OPENING, *_command_blocks(), *_config_blocks()]
    for role in get_args(Role):
        blocks.extend(_method_blocks(role))
    blocks.extend(_python_blocks())
    return "\n\n".join(filter(None, blocks)) + "\n"


def _command_blocks() -> Iterator[str]:
    """Yield the Markdown blocks for every command: its usage, its help and its options."""
    yield "## Commands"
    for name, command in cli.commands.items():
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        usage = " ".join(["hybridsel", name, *map(_argument, arguments)])
        options = [each for each in command.params if isinstance(each, click.Option)]
        yield f"### hybridsel {name}"
        yield f"`{usage}`"
        yield inspect.cleandoc(command.help or "")
        yield _table(("option", "default", "meaning"), map(_option_row, options))


def _placeholder(parameter: click.Parameter) -> str:
    """Return the text that stands for a parameter's value in a usage line."""
    choices = parameter.to_info_dict()["type"].get("choices", ())
    return parameter.metavar or "|".join(choices) or parameter.name.upper()


def _argument(argument: click.Argument) -> str:
    return _placeholder(argument) if argument.required else f"[{_placeholder(argument)}]"


def _option_row(option: click.Option) -> tuple[str, str, str]:
    """Return an option's names, default and meaning, as the cells of a table row."""
    names = [f"`{name}`" for name in (*option.opts, *option.secondary_opts)]
    if not option.is_flag:
        names[0] = f"`{option.opts[0]} {_placeholder(option)}`"
    meaning, _, stated = (option.help or "").partition("  [default: ")
    if meaning and option.multiple and "repeated" not in meaning:
        meaning += " Can be repeated."
    default = stated.removesuffix("]")
    if option.required:
        default = "required"
    elif type(option.default) in (str, int) or option.default is True:
        default = _written(option.default)
    return ", ".join(names), default, meaning


def _config_blocks() -> Iterator[str]:
    """Yield the Markdown blocks for the keys of a config."""
    yield "## Config"
    yield "[Running experiments](config.md) shows how these keys combine."
    yield _keys_table(Config)
    yield "### Options of a data set"
    yield (
        "[Data](data.md) has the rules for reading. A column is given by its name, or else by its\n"
        "number from 1. A list with a single item needs no brackets."
    )
    yield _keys_table(Source)
    yield "### Options of the evaluation"
    yield _keys_table(Evaluation)
    yield "### Options of a method"
    yield (
        "A method is given by its name, or as a mapping with its `name`, any parameters of its\n"
        "class, and these keys."
    )
    yield _table(("key", "meaning"), ((f"`{key}`", text) for key, text in RUNNER_OPTIONS.items()))
    yield (
        "The lists below give each method's default [`scale`](../methods/networks.md). A value\n"
        "in brackets applies when `encoding` is `onehot` or `ordinal`. A blank default means\n"
        "`None`. In a run, `random_state` is set from the config's `seed`."
    )


def _keys_table(model: type[BaseModel]) -> str:
    """Return a table of a pydantic model's keys, with their values, defaults and meanings."""
    rows = []
    for key, schema in model.model_json_schema()["properties"].items():
        field = model.model_fields[key]
        default = "required" if field.is_required() else _written(field.default)
        rows.append((f"`{key}`", _allowed(schema), default, field.description or ""))
    return _table(("key", "values", "default", "meaning"), rows)


def _method_blocks(role: Role) -> Iterator[str]:
    """Yield the Markdown blocks for one role: a table of its methods, then each class."""
    listed = methods(role).values()
    yield f"## {role.capitalize()}s"
    yield _table(("name", "class", "`scale`", "summary"), map(_method_row, listed))
    if role == "network":
        yield "The following learners take [their libraries' own options](extending.md)."
        rows = [(f"`{name}`", f"`{e.path}`", e.summary) for name, e in LIBRARY_NETWORKS.items()]
        yield _table(("name", "class", "summary"), rows)
    for class_name in dict.fromkeys(method.class_name for method in listed):
        yield from _estimator_blocks(class_name, role)


def _method_row(method: Method) -> tuple[str, str, str, str]:
    """Return a method's name, class, scaling and summary, as the cells of a table row."""
    link = f"[`{method.class_name}`](#{method.class_name.lower()})"
    if method.preset:
        link += " with " + ", ".join(f"`{key}: {value}`" for key, value in method.preset.items())
    takes_raw_columns = "categorical_features" in defaults(method.load())
    scale = "none" if takes_raw_columns else method.scale
    plain = "" if method.plain_scale == scale else f" (`{method.plain_scale}`)"
    return f"`{method.name}`", link, f"`{scale}`{plain}", method.summary


def _estimator_blocks(name: str, role: Role | None = None) -> Iterator[str]:
    """Yield the Markdown blocks for one exported estimator: its prose and its parameters."""
    estimator_class = getattr(hybridsel, name)
    prose, meanings = _docstring(estimator_class)
    parameters = defaults(estimator_class)
    if not meanings and name.endswith("Regressor"):  # it has its classifier's parameters
        of_classifier = _docstring(getattr(hybridsel, name.replace("Regressor", "Classifier")))[1]
        meanings = {key: text for key, text in of_classifier.items() if key in parameters}
    in_config = dict.fromkeys(SET_BY_RUNNER, "Python only") if role else {}
    budget = budget_parameter(role, parameters) if role else None
    if role and budget and budget != BUDGET_KEYS[role]:
        in_config[budget] = f"`{BUDGET_KEYS[role]}` in a config"
    rows = [
        (
            f"`{key}` ({in_config[key]})" if key in in_config else f"`{key}`",
            _values_of(hints(estimator_class)[key]),
            _written(parameters[key]),
            meanings.get(key, ""),
        )
        for key in dict.fromkeys([*meanings, *parameters])
    ]
    yield f"### {name}"
    yield prose
    yield _table(("parameter", "values", "default", "meaning"), rows)


def _python_blocks() -> Iterator[str]:
    """Yield the Markdown blocks for the exported names that are not methods of the registry."""
    yield "## Python"
    yield "Each class above, and each name below, is imported from `hybridsel`."
    method_classes = {method.class_name for method in METHODS}
    for name in sorted(set(hybridsel.__all__) - method_classes, key=str.lower):
        exported = getattr(hybridsel, name)
        if hasattr(exported, "get_params"):
            yield from _estimator_blocks(name)
            continue
        yield f"### {name}"
        if not inspect.isfunction(exported):
            yield _docstring(exported)[0]
            continue
        yield f"`hybridsel.{name}{_signature(exported)}`"
        yield _docstring(exported)[0]
        if is_dataclass(returned := inspect.signature(exported).return_annotation):
            yield f"**Returns** a `{returned.__name__}`. {_docstring(returned)[0]}"


def _signature(function: Any) -> inspect.Signature:
    """Return a signature without annotations, whose text varies between library versions."""
    parameters = [
        each.replace(
            annotation=each.empty,
            default=None if inspect.isfunction(each.default) else each.default,
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return inspect.Signature(parameters)


def _docstring(documented: Any) -> tuple[str, dict[str, str]]:
    """Return a docstring's prose, and what its `Args:` section says of each parameter."""
    prose, _, arguments = inspect.cleandoc(documented.__doc__).partition("\n\nArgs:\n")
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", arguments, re.M)
    return prose, {name: " ".join(text.split()) for name, text in entries}


def _values_of(hint: Any) -> str:
    """Return the values that a parameter with this type hint allows, in words."""
    return "estimator" if hint == Learner else _allowed(adapter(hint).json_schema())


def _allowed(schema: Mapping[str, Any]) -> str:
    """Return the values that a JSON Schema allows, in words. None is not mentioned."""
    if "anyOf" in schema:
        # Sorted, since the order of a union depends on which equal union Python met first.
        forms = sorted(filter(None, map(_allowed, schema["anyOf"])))
        if len(forms) == 2 and forms[1] == f"list ({forms[0]})":
            return f"{forms[0]}, or a list"
        return " or ".join(forms)
    if "const" in schema or "enum" in schema:
        return ", ".join(map(_written, schema.get("enum") or [schema["const"]]))
    kind = schema.get("type")
    if kind == "array":
        items = _allowed(schema.get("items", {}))
        return f"list ({items})" if items else "list"
    if kind == "object":
        return "mapping"
    if kind == "string":
        return "text"
    bounds = ", ".join(
        f"{sign} {schema[key]:,.10g}" for key, sign in _BOUNDS.items() if key in schema
    )
    return f"{_TYPE_WORDS.get(str(kind), '')} {bounds}".strip()


def _written(value: Any) -> str:
    """Return a default or a choice as a config writes it, or "" if it is None or empty."""
    if value is None or value in ("", (), []) or isinstance(value, BaseModel):
        return ""
    if value is inspect.Parameter.empty:
        return "required"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, or "" if there are no rows."""
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    if not lines:
        return ""
    return "\n".join(["| " + " | ".join(header) + " |", "|" + "---|" * len(header), *lines])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
