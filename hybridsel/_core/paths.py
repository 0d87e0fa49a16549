"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: str | Path) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as ~$book.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
