import numpy as np
import pytest

from hybridsel._numba import vectors as simd
from hybridsel._numba.elementary import exp, log
from hybridsel._numba.jit import kernel
from hybridsel._numba.splitmix import below, new_state, uniform


@kernel
def apply_operations(pair, vectors, numbers):
    a, b = simd.load(pair, (0, 0)), simd.load(pair, (1, 0))
    total = simd.splat(1)
    total += a * 0.5 - b / 3
    simd.store(vectors, (0, 0), total)
    simd.store(vectors, (1, 0), simd.fma(a, b, 2.0))
    simd.store(vectors, (2, 0), simd.where((a < b) & (a > 0), simd.sqrt(a * a), -1.0))
    simd.store(vectors, (3, 0), simd.maximum(a, b) - simd.minimum(a, b))
    numbers[0], numbers[1], numbers[2] = simd.lane_sum(a), simd.lane_min(a), simd.lane_max(a)
    numbers[3], numbers[4] = simd.bits(a >= b), simd.count_true((a == b) | (a <= 0))


@kernel
def apply_exp_and_log(x, exps, logs):
    for start in range(0, len(x), simd.LANES):
        simd.store(exps, start, exp(simd.load(x, start)))
        simd.store(logs, start, log(simd.load(exps, start)))


@kernel
def draw(state, fractions, wholes):
    for index in range(len(fractions)):
        fractions[index], wholes[index] = uniform(state), below(state, 5)


def test_vector_operations_match_numpy():
    a, b = pair = np.random.default_rng(0).integers(-4, 5, (2, 16)).astype(np.float32)
    vectors, numbers = simd.aligned_zeros(4, 16), np.zeros(5)
    apply_operations(pair, vectors, numbers)
    expected = [1 + a / 2 - b / 3, a * b + 2, np.where((a < b) & (a > 0), a, -1), abs(a - b)]
    np.testing.assert_allclose(vectors, expected, atol=1e-6)
    mask = sum(1 << int(lane) for lane in np.flatnonzero(a >= b))
    assert list(numbers) == [a.sum(), a.min(), a.max(), mask, ((a == b) | (a <= 0)).sum()]
    assert vectors.ctypes.data % 64 == 0


def test_exp_and_log_match_numpy():
    x = np.linspace(-80, 80, 4096, dtype=np.float32)
    exps, logs = np.empty_like(x), np.empty_like(x)
    apply_exp_and_log(x, exps, logs)
    np.testing.assert_allclose(exps, np.exp(x.clip(-60, 60).astype(float)), rtol=4e-7)
    np.testing.assert_allclose(logs, np.log(exps.astype(float)), rtol=3e-7, atol=2e-7)


def test_random_numbers_are_uniform():
    fractions, wholes = np.empty(20_000), np.empty(20_000, dtype=np.intp)
    draw(new_state(np.random.default_rng(0)), fractions, wholes)
    assert np.quantile(fractions, [0, 0.3, 1]) == pytest.approx([0, 0.3, 1], abs=0.01)
    assert np.bincount(wholes) == pytest.approx([4000] * 5, rel=0.05)
