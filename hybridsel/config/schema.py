"""The config's JSON Schema, derived from the same annotations that validate a config."""

from typing import Any, get_args

from hybridsel._core.parameters import Budget, adapter, defaults, hints
from hybridsel.config.parsing import PERCENTAGE
from hybridsel.config.settings import Config
from hybridsel.pipeline.description import BUDGET_KEYS, SET_BY_RUNNER, Step, budget_parameter
from hybridsel.preprocessing.encoder import Scale
from hybridsel.registry import LIBRARY_NETWORKS, Method, Role, methods, names

Schema = dict[str, Any]
# The options that a config can give a method beside the parameters of its class.
RUNNER_OPTIONS = {
    "rows": "How many rows a selector keeps: a count, a share of the training rows such as 0.25, "
    "or `{like: mfcnn}` for as many as that selector keeps.",
    "features": "How many features a reducer gives: a count, or a share of the table's columns "
    "before encoding.",
    "fit_on": "Whether a reducer is fitted on `all` training rows (the default) or on the "
    "`selected` ones.",
    "label": "The method's name in tables and figures.",
    "scale": "How the method's input is scaled: `robust`, `ramps`, `standard`, `minmax` or `none`. "
    "The default, `auto`, depends on the method.",
}


def config_schema() -> Schema:
    """Return the schema of a whole config, including its short forms and every method."""
    schema = Config.model_json_schema()
    definitions, keys = schema["$defs"], schema["properties"]
    for role in get_args(Role):
        definitions[role] = _role_schema(role)
        keys[role] = definitions["Grid"]["properties"][role] = _reference(role)
    keys["dataset"] = _one_or_several({"anyOf": [{"type": "string"}, _reference("Source")]})
    protocol = definitions["Evaluation"]["properties"]["protocol"]
    keys["evaluation"] = {"anyOf": [protocol, _reference("Evaluation")]}
    for option in definitions["Source"]["properties"].values():
        if option.pop("type", None) == "array":  # one name needs no brackets
            del option["items"]
            option |= _one_or_several({"type": ["string", "number"]})
    definitions["Source"]["properties"]["target"]["anyOf"].append({"type": "integer"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _role_schema(role: Role) -> Schema:
    """Return the schema of every form that a `selector`, `reducer` or `network` can take."""
    forms: list[Schema] = [
        {"enum": names(role)},
        *map(_method_schema, methods(role).values()),
        {"type": "object", "required": ["class"], "properties": {"class": {"type": "string"}}},
        {"type": "array", "items": _reference(role), "minItems": 1},
    ]
    if role == "network":  # these take their libraries' own options
        name = {"enum": list(LIBRARY_NETWORKS)}
        forms.append({"type": "object", "required": ["name"], "properties": {"name": name}})
    else:
        forms.append({"enum": ["none", None]})
    if role == "selector":
        forms.append(_closed_object("chain", chain={"type": "array", "items": _reference(role)}))
    return {"anyOf": forms}


def _method_schema(method: Method) -> Schema:
    """Return the schema of `{name: ..., OPTION: ...}` for one registered method."""
    estimator = method.load()
    options = {
        name: adapter(hints(estimator)[name]).json_schema() | {"default": default}
        for name, default in (dict(defaults(estimator)) | dict(method.preset)).items()
        if name not in SET_BY_RUNNER
    }
    if parameter := budget_parameter(method.role, options):
        options[parameter] = options[BUDGET_KEYS[method.role]] = _budget_schema(method.role)
    for name in options.keys() & {"teacher", "student"}:
        options[name] = {"anyOf": [_reference("network"), {"type": "null"}]}
    options = {name: _or_sweep(option) for name, option in options.items()}
    options["label"] = {"type": "string"}
    if method.role == "reducer":
        options["fit_on"] = {"enum": ["selected", "all"], "default": Step.fit_on}
    options["scale"] = {"enum": ["auto", *get_args(Scale)], "default": "auto"}
    for key in options.keys() & RUNNER_OPTIONS.keys():
        options[key]["description"] = RUNNER_OPTIONS[key]
    return _closed_object("name", name={"const": method.name}, **options) | {
        "description": method.summary
    }


def _budget_schema(role: Role) -> Schema:
    """Return the schema of `rows` for a selector, or of `features` for a reducer."""
    amount = {"anyOf": [adapter(Budget).json_schema(), {"type": "string", "pattern": PERCENTAGE}]}
    forms = [amount, _closed_object("per_dataset", per_dataset={"additionalProperties": amount})]
    if role == "selector":
        forms.append(_closed_object("like", like=_reference(role)))
    return _one_or_several({"anyOf": forms})


def _or_sweep(option: Schema) -> Schema:
    """Return a schema that allows one value of the option, or `{sweep: [...]}` of several."""
    return {"anyOf": [option, _closed_object("sweep", sweep={"type": "array", "items": option})]}


def _closed_object(required: str, /, **properties: Schema) -> Schema:
    """Return the schema of a mapping that has only these keys, one of which is required."""
    return {
        "type": "object",
        "required": [required],
        "properties": properties,
        "additionalProperties": False,
    }


def _one_or_several(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
