"""How small and how large a table may be. The upper limits stop a wrong file, not real use."""

from hybridsel.errors import InputError

MIN_ROWS = 5
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 1_000
MAX_FOLDS = 1_000  # given by a column
MAX_MAGNITUDE = 1e100  # sums of squares stay finite
MAX_BYTES = 8 << 30  # of a file, unpacked, or a download
MAX_PACKING = 200  # unpacked size over packed size, for a file that unpacks to over ANY_PACKING
ANY_PACKING = 256 << 20  # bytes


def check_shape(rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"The table has more than {limit:,} {what}, which is the limit.")


def check_size(unpacked: int, packed: int) -> None:
    limit = min(MAX_BYTES, max(ANY_PACKING, MAX_PACKING * packed))
    if unpacked > limit:
        raise InputError(
            f"The file holds more than {limit >> 20:,} MB, the limit for one of {packed:,} bytes."
        )
