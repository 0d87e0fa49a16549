"""A file as lines of text, whatever its encoding, packed or not."""

import gzip
import io
import math
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from hybridsel.data import limits

# By preference, since UTF-8 text is also valid Windows-1252, but seldom the other way round.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]


class TextFile:
    def __init__(self, path: Path, gzipped: bool) -> None:
        self._path, self._gzipped = path, gzipped
        not_ascii, packed = bytearray(), path.stat().st_size
        limits.check_size(packed, packed)
        with self._open() as file:
            while block := file.read(1 << 16):
                limits.check_size(file.tell(), packed)
                if not block.isascii():
                    not_ascii += block
        # No threshold, since a table of short codes is a mess by the standards of prose.
        matches = charset_normalizer.from_bytes(
            not_ascii, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        valid = [name for match in matches for name in match.could_be_from_charset]
        self._encoding = min(valid, key=_ENCODINGS.index, default="utf_8")

    def _open(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.GzipFile(self._path) if self._gzipped else self._path.open("rb")

    def lines(self) -> Iterator[str]:
        encoding = "utf_8_sig" if self._encoding == "utf_8" else self._encoding
        with io.TextIOWrapper(self._open(), encoding, newline="") as file:
            yield from file
