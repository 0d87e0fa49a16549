"""Weka's ARFF, dense or sparse, and KEEL's form of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hybridsel.data.readers.numbers import BLANKS
from hybridsel.data.readers.raw import RawTable, Record, table_of
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"((?>{_QUOTED}|[^\s{{]+))\s*(?:\{{(.*)\}}|([a-zA-Z]+))")
_ITEM = re.compile(rf",((?:\s*\d+\s)?\s*(?:{_QUOTED})\s*(?=,|$)|[^,]*)")
_UNCOMMENTED = re.compile(rf"((?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*).*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES = ("numeric", "real", "integer", "string", "date")


class _Attribute(NamedTuple):
    name: str
    levels: frozenset[str] | None
    default: str  # what a sparse row means by leaving it out


def is_arff(file: TextFile) -> bool:
    _, first = next(_statements(file), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(file: TextFile) -> RawTable:
    attributes, roles, data_line = _declarations(_statements(file))
    nominal = [(i, each.levels) for i, each in enumerate(attributes) if each.levels is not None]

    def records() -> Iterator[Record]:
        for line, text in _statements(file):
            if line > data_line:
                cells = _sparse(line, text, attributes) if text[0] == "{" else _dense(text)
                if len(cells) != len(attributes):
                    raise InputError(
                        f"Line {line} has {len(cells)} values for {len(attributes)} attributes."
                    )
                for index, levels in nominal:
                    if cells[index].strip() not in levels:
                        raise InputError(
                            f"Line {line} has {cells[index].strip()!r}, which is not among the "
                            f"declared values of {attributes[index].name!r}."
                        )
                yield line, cells

    table = table_of([attribute.name for attribute in attributes], records())
    targets = tuple(table.find(name, "@outputs") for name in roles.get("@output", ()))
    inputs = {table.match(name) for name in roles.get("@input", table.names)}
    # A misspelt input must not cost the table a column.
    others = set() if None in inputs else set(range(len(attributes))) - inputs
    excluded = dict.fromkeys(others, "not among the file's @inputs")
    declared = frozenset(index for index, _ in nominal)
    return replace(table, nominal=declared, targets=targets, excluded=excluded)


def _statements(file: TextFile) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(map(str.strip, file.lines()), start=1):
        if statement := _UNCOMMENTED.sub(r"\1", text).rstrip() if "%" in text else text:
            yield line, statement


def _declarations(
    statements: Iterator[tuple[int, str]],
) -> tuple[list[_Attribute], dict[str, list[str]], int]:
    """The attributes, the names that KEEL lists as inputs and outputs, and the line of @data."""
    attributes, roles = [], {}
    for line, text in statements:
        keyword = text.split()[0].lower()
        rest = text[len(keyword) :].strip()
        if keyword == "@attribute":
            while not _ATTRIBUTE.match(rest) and (more := next(statements, (0, "@"))[1])[0] != "@":
                rest += f" {more}"  # a list of values over several lines
            attributes.append(_attribute(line, rest))
        elif keyword.removesuffix("s") in ("@input", "@output"):
            roles[keyword.removesuffix("s")] = [_unquote(name) for name in _items(rest)]
        elif keyword == "@data" and attributes:
            return attributes, roles, line
        elif keyword != "@relation":
            raise InputError(f"Line {line} has {text[:40]!r} where @attribute or @data belongs.")
    raise InputError("There is no @data line.")


def _attribute(line: int, text: str) -> _Attribute:
    match = _ATTRIBUTE.match(text)
    if match is None or (match[3] and match[3].lower() not in _TYPES):
        raise InputError(
            f"Line {line} needs a name and a type: {', '.join(_TYPES)} or a list in braces."
        )
    if match[3]:
        default = "?" if match[3].lower() in ("string", "date") else "0"
        return _Attribute(_unquote(match[1]), None, default)
    levels = [_unquote(level).strip() for level in _items(match[2])]
    return _Attribute(_unquote(match[1]), frozenset([*levels, *BLANKS]), levels[0])


def _items(text: str) -> list[str]:
    """Split at the commas outside quotes."""
    return _ITEM.findall(f",{text}")


def _unquote(item: str) -> str:
    item = item.strip()
    if len(item) < 2 or item[0] not in "'\"" or item[-1] != item[0]:
        return item
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), item[1:-1])


def _dense(text: str) -> list[str]:
    if "," not in text:  # Weka also takes blanks as separators
        return [_unquote(item) for item in re.findall(rf"{_QUOTED}|\S+", text)]
    return list(map(_unquote, _items(text))) if "'" in text or '"' in text else text.split(",")


def _sparse(line: int, text: str, attributes: list[_Attribute]) -> list[str]:
    cells = [attribute.default for attribute in attributes]
    inside, brace, _ = text[1:].rpartition("}")
    if not brace:
        raise InputError(f"Line {line} lacks its closing brace.")
    for item in filter(str.strip, _items(inside)):
        index, *value = item.split(maxsplit=1)
        if not (value and index.isdecimal() and int(index) < len(cells)):
            raise InputError(
                f"Line {line} has {item.strip()!r} where an attribute's number, from 0 to "
                f"{len(cells) - 1}, and a value belong."
            )
        cells[int(index)] = _unquote(value[0])
    return cells
