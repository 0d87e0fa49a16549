"""Modules' files and what they import, read in order to notice when they change."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def source_of(module: str) -> bytes | None:
    """The text of a loaded module, if it comes from a Python file."""
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return path.read_bytes() if path.suffix == ".py" and path.is_file() else None


def is_users_module(module: str) -> bool:
    """Whether it is loaded from a file of the user's: not Python's, a package's or ours."""
    return _is_users_file(module, getattr(sys.modules.get(module), "__file__", None))


def _is_users_file(module: str, file: str | None) -> bool:
    path = Path(file or "")
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    is_library = installed or path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and not is_library and module.partition(".")[0] != "hybridsel"


def with_imports(modules: Iterable[str], follow: Callable[[str], bool]) -> set[str]:
    """The modules and the loaded ones that they import, going on through those that `follow`."""
    found, pending = set(), list(modules)
    while pending:
        if (name := pending.pop()) not in found and name in sys.modules:
            found.add(name)
            if follow(name):
                pending += _imports_of(name, skipped=ast.FunctionDef | ast.ClassDef)
    return found


def load_users_imports(modules: Iterable[str]) -> set[str]:
    """The user's modules that these import, also inside functions. Those are loaded now."""
    found, pending = set(), list(modules)
    while pending:
        if (name := pending.pop()) not in found and _load_if_users(name):
            found.add(name)
            pending += _imports_of(name, skipped=())
    return found


def _load_if_users(module: str) -> bool:
    # The name may be a function's, or that of a module whose failure the user's code handles.
    with suppress(Exception):
        package = module.partition(".")[0]
        spec = None if module in sys.modules else find_spec(package)
        if spec and _is_users_file(package, spec.origin):
            import_module(module)
    return is_users_module(module)


def _imports_of(module: str, skipped: Any) -> list[str]:
    source = source_of(module)
    return _imported_names(source, sys.modules[module].__package__, skipped) if source else []


@cache
def _imported_names(source: bytes, package: str | None, skipped: Any) -> list[str]:
    """Every dotted name that a module imports outside the `skipped` kinds of statement."""
    names, pending = [], list[ast.AST](ast.parse(source).body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        elif not isinstance(node, skipped):
            pending += ast.iter_child_nodes(node)
    return names


@cache
def syntax_digest(source: bytes) -> str:
    """A hash of a module that ignores its comments, docstrings, layout and line ends."""
    tree = ast.parse(source)
    pending: list[Any] = [tree]
    while pending:
        scope = pending.pop()
        if ast.get_docstring(scope, clean=False) is not None:
            del scope.body[0]
        pending += [node for node in scope.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return digest(ast.dump(tree, annotate_fields=False).encode())
