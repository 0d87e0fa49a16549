from typing import NamedTuple

import numpy as np

from hybridsel._numba.hints import borrowed, prefetch
from hybridsel._numba.jit import kernel


class Pair(NamedTuple):
    values: np.ndarray
    factor: float


@kernel
def scale(pair, out):
    pair, out = borrowed((pair, out))
    for row in range(len(out)):
        prefetch(pair.values, row)
        out[row] = pair.values[row][-1] * pair.factor


def test_hints_change_no_result():
    values, out = np.arange(6.0).reshape(3, 2), np.zeros(3)
    scale(Pair(values, 2.0), out)
    assert out.tolist() == [2, 6, 10]
