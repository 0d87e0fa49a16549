import numba
import numpy as np
import pytest

from hybridsel._numba import vectors
from hybridsel._numba.elementary import exp, log
from hybridsel._numba.jit import kernel
from hybridsel._numba.splitmix import below, new_state, uniform


@kernel
def apply_operations(pair, results, numbers):
    a, b = vectors.load(pair, (0, 0)), vectors.load(pair, (1, 0))
    total = vectors.splat(1)
    total += a * 0.5 - b / 3
    vectors.store(results, (0, 0), total)
    vectors.store(results, (1, 0), vectors.fma(a, b, 2.0))
    vectors.store(results, (2, 0), vectors.where((a < b) & (a > 0), vectors.sqrt(a * a), -1.0))
    vectors.store(results, (3, 0), vectors.maximum(a, b) - vectors.minimum(a, b))
    numbers[0], numbers[1], numbers[2] = (
        vectors.lane_sum(a),
        vectors.lane_min(a),
        vectors.lane_max(a),
    )
    numbers[3], numbers[4] = (
        vectors.bits(a >= b),
        vectors.count_bits(vectors.bits((a == b) | (a <= 0))),
    )


@kernel
def apply_exp_and_log(x, exps, logs):
    for start in range(0, len(x), vectors.LANES):
        vectors.store(exps, start, exp(vectors.load(x, start)))
        vectors.store(logs, start, log(vectors.load(exps, start)))


@kernel
def draw(state, fractions, wholes):
    for index in range(len(fractions)):
        fractions[index], wholes[index] = uniform(state), below(state, 5)


def test_vector_operations_match_numpy():
    a, b = pair = np.random.default_rng(0).integers(-4, 5, (2, 16)).astype(np.float32)
    results, numbers = vectors.aligned_zeros(4, 16), np.zeros(5)
    apply_operations(pair, results, numbers)
    expected = [1 + a / 2 - b / 3, a * b + 2, np.where((a < b) & (a > 0), a, -1), abs(a - b)]
    np.testing.assert_allclose(results, expected, atol=1e-6)
    mask = sum(1 << int(lane) for lane in np.flatnonzero(a >= b))
    assert list(numbers) == [a.sum(), a.min(), a.max(), mask, ((a == b) | (a <= 0)).sum()]
    assert results.ctypes.data % 64 == 0


def test_exp_and_log_match_numpy():
    x = np.linspace(-80, 80, 4096, dtype=np.float32)
    exps, logs = np.empty_like(x), np.empty_like(x)
    apply_exp_and_log(x, exps, logs)
    np.testing.assert_allclose(exps, np.exp(x.clip(-60, 60).astype(float)), rtol=4e-7)
    np.testing.assert_allclose(logs, np.log(exps.astype(float)), rtol=3e-7, atol=2e-7)


def test_vectors_past_the_end_are_refused_when_bounds_are_checked(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    total = numba.njit(lambda array, start: vectors.lane_sum(vectors.load(array, start)))
    ones = np.ones(20, dtype=np.float32)
    assert total(ones, 4) == 16
    with pytest.raises(IndexError):
        total(ones, 5)


def test_random_numbers_are_uniform():
    fractions, wholes = np.empty(20_000), np.empty(20_000, dtype=np.intp)
    draw(new_state(np.random.default_rng(0)), fractions, wholes)
    assert np.quantile(fractions, [0, 0.3, 1]) == pytest.approx([0, 0.3, 1], abs=0.01)
    assert np.bincount(wholes) == pytest.approx([4000] * 5, rel=0.05)
