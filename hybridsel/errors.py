"""The error for input that the user can correct."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """An error in the data or the settings. The command line prints it without a traceback."""


def suggest(word: object, valid: Iterable[str]) -> str:
    """Return a sentence that names the valid word nearest to `word`, or else lists them all."""
    choices = list(valid)
    if nearest := get_close_matches(str(word), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else '.'}"
