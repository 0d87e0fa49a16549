"""A file as lines of text, whatever its encoding, packed or not."""

import gzip
import io
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import NamedTuple, Self

import charset_normalizer

from hybridsel.data import limits
from hybridsel.errors import InputError

_BLOCK = 1 << 18
# By preference: UTF-8 text also decodes as Windows-1252, but seldom the other way round.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]


class TextFile(NamedTuple):
    path: Path
    gzipped: bool
    encoding: str = "utf_8"

    @classmethod
    def examine(cls, path: Path, gzipped: bool) -> Self:
        """Check the file's size, and find its encoding from its first block that is not ASCII."""
        size, packed, evidence = 0, path.stat().st_size, b""
        limits.check_size(packed, packed)
        with cls(path, gzipped).open() as file:
            while (gzipped or not evidence) and (block := file.read(_BLOCK)):
                size += len(block)
                limits.check_size(size, packed)
                if not (evidence or block.isascii()):
                    evidence = block
                    while evidence[-1] > 127 and len(evidence) < 2 * _BLOCK and file.peek(1):
                        evidence += file.read(4)  # to the end of a character
        # No threshold: a table of short codes is a mess by the standards of prose.
        matches = charset_normalizer.from_bytes(evidence, cp_isolation=_ENCODINGS, threshold=inf)
        possible = {name for match in matches for name in match.could_be_from_charset}
        if not possible:
            raise InputError("This is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        return cls(path, gzipped, min(possible, key=_ENCODINGS.index))

    def open(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.GzipFile(self.path) if self.gzipped else self.path.open("rb")

    def lines(self) -> Iterator[str]:
        encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
        with io.TextIOWrapper(self.open(), encoding, newline="") as file:
            yield from file
