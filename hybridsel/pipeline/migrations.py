"""The stored formats' versions, and the one place where older ones are brought up to date.

A change of format raises its version, and adds a step for each of its kinds of content. Readers
then know today's fields alone.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from hybridsel.errors import InputError

Content = dict[str, Any]
StoredKind = Literal["model", "run", "cell", "overview"]  # the last three make a results folder

MODEL_FORMAT, FOLDER_FORMAT = 2, 1


def _model_from_1(content: Content) -> Content:
    return content | _reading_from_1(content)


def _reading_from_1(content: Content) -> Content:
    """Format 1 knew of its columns' notation only the config's decimal mark, and had no dates."""
    reading = content["reading"]
    notation = {
        "decimal": reading["decimal"],
        "thousands": reading["decimal"] is not None,
        "day_first": None,
        "has_gaps": True,
    }
    return {
        "columns": [c | {"is_date": False, "notation": notation} for c in content["columns"]],
        "class_type": _class_type_in_1(content["classes"]),
        "missing": reading["missing"],
    }


def _class_type_in_1(classes: list[str]) -> str:
    if set(classes) <= {"False", "True"}:
        return "bool"
    with suppress(TypeError, ValueError):
        numbers = [json.loads(label) for label in classes]
        if [f"{number:.15g}" for number in numbers] == classes:
            return "int" if all(isinstance(number, int) for number in numbers) else "float"
    return "str"


_STEPS: dict[tuple[StoredKind, int], Callable[[Content], Content]] = {  # by the older version
    ("model", 1): _model_from_1,
}


def upgraded(kind: StoredKind, content: Content, version: int, where: object) -> Content:
    newest = MODEL_FORMAT if kind == "model" else FOLDER_FORMAT
    if version > newest:
        raise InputError(
            f"{where} is in format {version}, newer than this hybridsel's {newest}. "
            "Upgrade hybridsel to open it."
        )
    for older in range(version, newest):
        content = _STEPS[kind, older](content)
    return content
