"""Where compiled kernels are kept.

Numba's cache misses an edit to a callee or a constant in another file. So each module's kernels
get a folder that is named after its source and that of all it imports.
"""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

import numba
from platformdirs import user_cache_path

from hybridsel._core.module_text import digest, source_of, with_imports

_PACKAGE = Path(__file__).parents[1]


@cache
def cache_folder(module: str, users_root: str) -> str | None:
    """Make the folder for today's sources and remove earlier ones. None if it cannot be written."""
    # Other installations may share the root, and Numba does not tell checked code from unchecked.
    setting = sys.modules[module].__file__, numba.__version__, numba.config.BOUNDSCHECK
    variant = digest(repr(setting).encode())
    parent = Path(users_root or _default_root(), "kernels", f"{module.split('.')[-1]}-{variant}")
    try:
        folder = parent / digest(_sources(module))
        folder.mkdir(parents=True, exist_ok=True)
        for outdated in set(parent.iterdir()) - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
    except OSError:
        return None
    return str(folder) if os.access(folder, os.W_OK) else None


def _default_root() -> Path:
    return (
        _PACKAGE / "__pycache__" if os.access(_PACKAGE, os.W_OK) else user_cache_path("hybridsel")
    )


def _sources(module: str) -> bytes:
    """That of the module, and of those of its package and of ours that it imports."""

    def follow(name: str) -> bool:
        return name.partition(".")[0] in ("hybridsel", module.partition(".")[0])

    return b"".join(
        source_of(name) or b"" for name in sorted(with_imports([module], follow)) if follow(name)
    )
