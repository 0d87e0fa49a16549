"""The code of a class or function as it is in memory, which a file may lack or have outgrown."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from hybridsel._core.estimators import is_estimator
from hybridsel._core.module_text import digest, is_users_module

_LAYOUT_ONLY = ("NOP", "EXTENDED_ARG")


class LoadedCode:
    """Follows what a class or function uses, within its module and the user's other ones."""

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()  # all that it reaches
        self._home = value.__module__
        # Holding the items keeps their ids from being given to others.
        seen: dict[int, Any] = {}
        texts, pending = [], [value]
        while pending:
            item = pending.pop()
            if item is None or isinstance(item, str | bytes | int | float | range | np.generic):
                texts.append(repr(item))
            elif isinstance(item, tuple) or id(item) not in seen:
                seen[id(item)] = item
                pending += self._parts(item)
        self.digest = digest(repr(texts).encode())

    def _parts(self, item: Any) -> list[Any]:
        match item:
            case list() | tuple():
                return [len(item), *item]
            case Mapping():
                return [len(item), *item.keys(), *item.values()]
            case set() | frozenset():
                return sorted(item, key=repr)
            case np.ndarray():
                values = item.tolist() if item.dtype.hasobject else digest(item.tobytes())
                return [item.shape, values]
            case CodeType():
                return list(_instructions(item))
            case property():
                return [item.fget, item.fset]
            case cached_property():
                return [item.func]
            case partial():
                return [item.func, item.args, item.keywords]
        if inspect.ismodule(item):
            self.modules.add(item.__name__)
            return [item.__name__]
        if inspect.isclass(item) or inspect.isfunction(item):
            return self._definition(item)
        if is_estimator(item):
            return [type(item), item.get_params(deep=False)]
        return [inspect.unwrap(item)] if callable(item) and hasattr(item, "__wrapped__") else []

    def _definition(self, item: type | FunctionType) -> list[Any]:
        module = item.__module__ or ""
        self.modules.add(module)
        if module not in (self._home, "__main__") and not is_users_module(module):
            return [item.__qualname__]
        if isinstance(item, type):
            members = [part for name, part in vars(item).items() if not _is_metadata(name, part)]
            return [*item.__bases__, *members]
        defaults = item.__defaults__, item.__kwdefaults__
        return [item.__code__, *defaults, *_enclosed(item), *_globals_used(item)]


def _is_metadata(name: str, value: Any) -> bool:
    return name.startswith("__") and not inspect.isfunction(value)


def _instructions(code: CodeType) -> Iterator[Any]:
    """The same whatever the comments, the docstring and the line breaks."""
    everything = list(dis.get_instructions(code))
    kept = [each for each in everything if each.opname not in _LAYOUT_ONLY]
    offsets = [each.offset for each in kept]
    for each in kept:
        is_jump = each.opcode in dis.hasjrel
        yield each.opname, int(np.searchsorted(offsets, each.argval)) if is_jump else each.argval


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            yield cell.cell_contents


def _globals_used(function: FunctionType) -> Iterator[Any]:
    """Also those that it takes from another of the user's modules, as `module.name`."""
    for code in _nested_code(function.__code__):
        for instruction, following in pairwise(dis.get_instructions(code)):
            # A list that it only appends to is its output, and grows with every run.
            if instruction.opname == "LOAD_GLOBAL" and following.argval != "append":
                yield (value := function.__globals__.get(instruction.argval))
                if inspect.ismodule(value) and is_users_module(value.__name__):
                    yield from map(vars(value).get, code.co_names)


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)
