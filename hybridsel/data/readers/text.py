"""A file as lines of text, whatever its encoding, packed or not."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path

import chardet

from hybridsel.data import limits

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class TextFile:
    def __init__(self, path: Path, gzipped: bool) -> None:
        self._path, self._gzipped = path, gzipped
        content, packed = bytearray(), path.stat().st_size
        limits.check_size(packed, packed)
        with self._open() as file:
            while block := file.read(1 << 20):
                content += block
                limits.check_size(len(content), packed)
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        self._encoding = found["encoding"] or "utf-8"

    def _open(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.GzipFile(self._path) if self._gzipped else self._path.open("rb")

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as file:
            yield from file
