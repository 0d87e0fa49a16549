"""Counts and lists, as messages give them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def listed(items: Sequence[str], most: int = 6) -> str:
    """The first few, and a count of the rest. A single further item is shown, not counted."""
    rest = len(items) - most
    return ", ".join(items) if rest <= 1 else f"{', '.join(items[:most])} and {rest:,} more"
