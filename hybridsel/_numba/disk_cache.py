"""Where compiled kernels are kept.

Numba's cache misses an edit to a callee or a constant in another file. So each module's kernels
get a folder that is named after its source and that of all it imports.
"""

import ast
import hashlib
import os
import shutil
import sys
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import numba
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]


@cache
def cache_folder(module: str, users_root: str) -> str | None:
    """Make the folder for today's sources and remove earlier ones. None if it cannot be written."""
    # Other installations may share the root, and Numba does not tell checked code from unchecked.
    setting = sys.modules[module].__file__, numba.__version__, numba.config.BOUNDSCHECK
    variant = _digest(repr(setting).encode())
    parent = Path(users_root or _default_root(), "kernels", f"{module.split('.')[-1]}-{variant}")
    try:
        folder = parent / _digest(b"".join(map(_source, sorted(_with_imports(module)))))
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


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _with_imports(module: str) -> set[str]:
    """The module, and those of its package and of ours that it imports, directly or not."""
    packages, found, pending = {"hybridsel", module.split(".")[0]}, set(), [module]
    while pending:
        name = pending.pop()
        is_loaded_file = getattr(sys.modules.get(name), "__file__", None)
        if name not in found and name.split(".")[0] in packages and is_loaded_file:
            found.add(name)
            pending += _imported_names(name)
    return found


@cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()


@cache
def _imported_names(module: str) -> list[str]:
    """Every dotted name that the module imports. Kernels cannot see a function's own imports."""
    names, pending = [], list[ast.AST](ast.parse(_source(module)).body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            origin = resolve_name(relative, sys.modules[module].__package__)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return names
