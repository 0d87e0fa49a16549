"""Random numbers inside kernels: SplitMix64, whose state is an array of one word."""

import numpy as np
from numpy.typing import NDArray

from hybridsel._numba.jit import inline

State = NDArray[np.uint64]


def new_state(rng: np.random.Generator) -> State:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inline
def uniform(state: State) -> float:
    """A number in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    word = state[0]
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inline
def below(state: State, stop: int) -> int:
    """A whole number in range(stop)."""
    return int(uniform(state) * stop)
