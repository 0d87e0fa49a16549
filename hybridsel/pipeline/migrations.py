"""The stored formats' versions, and the one place where older ones are brought up to date.

A change of format raises its version, and adds a step for each of its kinds of content. Readers
then know today's fields alone.
"""

from collections.abc import Callable
from typing import Any, Literal

from hybridsel.errors import InputError

Content = dict[str, Any]
StoredKind = Literal["model", "run", "cell", "overview"]  # the last three make a results folder

MODEL_FORMAT, FOLDER_FORMAT = 1, 1

_STEPS: dict[tuple[StoredKind, int], Callable[[Content], Content]] = {}  # by the older version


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
