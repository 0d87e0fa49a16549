"""Limits on the size of a config, far above real use. A larger one is refused before any work."""

import math

from hybridsel.errors import InputError

MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_DEPTH = 20  # levels of nested lists and mappings
MAX_CONFIG_VALUES = 100_000  # with YAML's aliases written out
MAX_PIPELINES = 10_000
MAX_TRIALS = 1_000_000  # data sets x pipelines x folds


def check_grid_size(*sides: int, limit: int = MAX_PIPELINES, unit: str = "pipelines") -> None:
    """Refuse a grid if the product of its sides exceeds the limit. `unit` is for the message."""
    if (size := math.prod(sides)) > limit:
        raise InputError(
            f"the grid has {size:,} {unit}; the limit is {limit:,}. Split it into several configs."
        )
