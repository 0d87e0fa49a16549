"""Bounds on a config, far above real use. Past them a run is refused before any work."""

import math

from hybridsel.errors import InputError

CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 20
CONFIG_VALUES = 100_000  # with YAML's aliases written out
PIPELINES = 10_000
CELLS = 1_000_000


def check_grid_size(*sides: int, limit: int = PIPELINES, unit: str = "pipelines") -> None:
    if (size := math.prod(sides)) > limit:
        raise InputError(f"the grid has {size:,} {unit}; the limit is {limit:,}. Split it up.")
