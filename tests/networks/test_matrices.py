import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hybridsel.networks.engine.matrices import ADD, PLAIN, TRANSPOSED, multiply, transpose


def flat(matrix):
    return matrix.reshape(-1), 0, matrix.shape[1]


@pytest.mark.parametrize("mode", [PLAIN, TRANSPOSED, ADD, ADD | TRANSPOSED])
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 19, 33), (64, 3, 64)])
def test_multiply(shape, mode):
    rows, depth, columns = shape
    out, left, right = np.random.default_rng(0).normal(size=(3, 64, 80)).astype(np.float32)
    factors = (left.T if mode & TRANSPOSED else left)[:rows, :depth]
    expected = factors @ right[:depth, :columns] + (out[:rows, :columns] if mode & ADD else 0)
    multiply(flat(out), flat(left), flat(right), shape, mode)
    assert_allclose(out[:rows, :columns], expected, atol=1e-5)


def test_transpose():
    matrix, out = np.arange(32 * 48, dtype=np.float32).reshape(32, 48), np.zeros((48, 64), "f4")
    transpose(flat(out), flat(matrix), 20, 35)
    assert_array_equal(out[:35, :20], matrix[:20, :35].T)
