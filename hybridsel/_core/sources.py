"""Reading the code that a result depends on, to notice when it changes."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType
from typing import Any


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def source_of(module: str) -> bytes | None:
    """The text of a loaded module, if it comes from a Python file."""
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return path.read_bytes() if path.suffix == ".py" and path.is_file() else None


def with_imports(modules: Iterable[str], follow: Callable[[str], bool]) -> set[str]:
    """The modules and the loaded ones that they import, going on through those that `follow`."""
    found, pending = set(), list(modules)
    while pending:
        if (name := pending.pop()) not in found and name in sys.modules:
            found.add(name)
            if follow(name) and (source := source_of(name)):
                pending += _imported_names(source, sys.modules[name].__package__)
    return found


@cache
def _imported_names(source: bytes, package: str | None) -> list[str]:
    """Every dotted name that a module imports outside its functions and classes."""
    names, pending = [], list[ast.AST](ast.parse(source).body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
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


def code_digest(value: Any) -> str:
    """A hash of a class or function from a script or notebook, and of what it uses from there."""
    parts, seen, pending = [], set(), [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str | int | float | tuple):
            parts.append(repr(item))
        elif id(item) not in seen and getattr(item, "__module__", None) == value.__module__:
            seen.add(id(item))
            if inspect.isclass(item):
                own = [part for name, part in vars(item).items() if not _is_metadata(name, part)]
                pending += [*item.__bases__, *own]
            elif inspect.isfunction(item):
                for code in _nested_code(item.__code__):
                    constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
                    constants = [c for c in constants if c is None or c != item.__doc__]
                    parts.append(repr((code.co_code, code.co_names, constants)))
                    pending += [item.__globals__.get(name) for name in code.co_names]
                pending += [*(item.__defaults__ or ()), *(item.__kwdefaults__ or {}).values()]
    return digest("".join(parts).encode())


def _is_metadata(name: str, value: Any) -> bool:
    return name.startswith("__") and not inspect.isfunction(value)


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)
