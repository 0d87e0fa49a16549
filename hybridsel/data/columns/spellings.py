"""Which texts are spellings of one label, and the order of labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel.data.columns.text_cells import TextCells
from hybridsel.data.readers.raw import tidy

_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_FULL_STOP = re.compile(r"(?<=\w)\.$")
_INITIALS = frozenset("ynmft")  # of yes, no, male, female, true and false


class Levels(NamedTuple):
    codes: Ints  # for each distinct text of the cells
    labels: tuple[str, ...]  # in natural order
    joined: dict[str, str]  # each other spelling, and the label that it joined


def levels_of(cells: TextCells) -> Levels:
    """The labels of a column. Each takes its commonest spelling; declared ones are never joined."""
    texts = cells.texts.to_pylist()
    written = [_label(text) for text in texts]
    if cells.declared and len(set(written)) < len(written):
        written = texts
    counts: Counter[str] = Counter()
    for label, count in zip(written, cells.counts.tolist(), strict=True):
        counts[label] += count
    initials = {label.casefold() for label in counts} <= _INITIALS
    spellings = defaultdict(list)
    for label in counts:
        key = label.casefold() if initials else _spelling_key(label)
        spellings[label if cells.declared else key].append(label)
    chosen: dict[str, str] = {}
    for alike in spellings.values():
        best = min(alike, key=lambda label: (label.endswith("."), -counts[label], label))
        chosen |= dict.fromkeys(alike, best)
    labels = tuple(sorted(set(chosen.values()), key=_natural_order))
    position = {label: index for index, label in enumerate(labels)}
    codes = np.array([position[chosen[label]] for label in written], dtype=np.intp)
    return Levels(codes, labels, {label: best for label, best in chosen.items() if label != best})


def match_levels(cells: TextCells, labels: Sequence[str]) -> Ints:
    """For each distinct text, the one label that it spells, or else -1."""
    texts = cells.texts.to_pylist()
    codes = np.full(len(texts), -1, dtype=np.intp)
    keys: list[Callable[[str], str]] = [str, _label, _spelling_key, _loose_key]
    for key in keys:
        if (codes >= 0).all():
            break
        position: dict[str, int] = {}
        for index, label in enumerate(map(key, labels)):
            position[label] = -1 if label in position else index
        for index in np.flatnonzero(codes < 0).tolist():
            codes[index] = position.get(key(texts[index]), -1)
    return codes


def _label(text: str) -> str:
    """A category's name. 2.0 is 2, since file formats disagree on how to write it."""
    text = tidy(text)
    number = re.sub(r",0$", ".0", text)
    if "." in number and _DECIMAL.fullmatch(number) and float(number).is_integer():
        return str(int(float(number))) if abs(float(number)) < 2**53 else text
    return text


def _spelling_key(text: str) -> str:
    """The same for over, Over, OVER and `over.`, and for 1, 01 and +1.

    Case has a meaning in hId and hid, and in codes as short as A and a, or Aa and AA.
    """
    label = _FULL_STOP.sub("", " ".join(unicodedata.normalize("NFKC", _label(text)).split()))
    if _WHOLE.fullmatch(label):
        return str(int(label))
    lower = label.lower()
    is_word = sum(map(str.isalpha, label)) > 2 or lower in ("no", "ok")
    if is_word and label in (label.upper(), label.title(), label.capitalize()):
        return lower
    return label


def _loose_key(text: str) -> str:
    """The same for any case, and for a number as pandas writes it back."""
    label = _spelling_key(text).casefold()
    number = label.replace(",", ".")
    return f"{float(number):.15g}" if _DECIMAL.fullmatch(number) else label


def _natural_order(label: str) -> tuple[object, ...]:
    """Numbers by value, then words by the alphabet with runs of digits by value."""
    if _DECIMAL.fullmatch(label):
        return 0, float(label), label
    parts = re.split(r"([0-9]+)", label.casefold())
    return 1, [float(part) if index % 2 else part for index, part in enumerate(parts)], label
