"""Improving a tiny set of rows by swaps that the student itself judges.

On a handful of rows, one row can change the encoding of a column and with it the whole model. Only
training on the rows shows that.
"""

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import Learner
from hybridsel.sampling.rows import Rows
from hybridsel.selection.draws import systematic_draw
from hybridsel.selection.guided.rounds import Acquisition, train_student

# On eight bundled sets, swaps gain 2.6 points of accuracy with 6 rows, and 0.7 with 12.
MAX_SWAPPED_BUDGET = 16
_N_SWAPS = 12  # Doubling it makes no clear change on six bundled sets.


def improve_by_swaps(
    student: Learner,
    pool: Rows,
    target_proba: Float64,
    chosen: Ints,
    acquisition: Acquisition,
    rng: np.random.Generator,
) -> Ints:
    """Try to replace each chosen row in turn, and keep the swaps that lower the student's error.

    `chosen` and the result hold positions in `pool`. The error is the squared distance from
    `target_proba` on the whole pool. No swap removes the last row of a class.
    """
    seed = int(rng.integers(2**31))  # all students share it, so that only their rows differ

    def trained_on(positions: Ints) -> tuple[float, Float64]:
        trained = train_student(student, pool.take(np.sort(positions)), np.random.default_rng(seed))
        outputs = trained.outputs(pool.X)
        return float(pool.weights_or_ones @ np.square(outputs - target_proba).sum(axis=1)), outputs

    error, outputs = trained_on(chosen)
    for turn in range(_N_SWAPS):
        others = np.setdiff1d(np.arange(len(pool)), chosen)
        scores = acquisition(others, outputs[others]).for_draw
        if not scores.any():
            break
        swapped = chosen.copy()
        swapped[turn % len(chosen)] = others[systematic_draw(scores, 1, rng)[0]]
        if np.isin(pool.y[chosen], pool.y[swapped]).all():
            new_error, new_outputs = trained_on(swapped)
            if new_error < error:
                chosen, error, outputs = swapped, new_error, new_outputs
    return chosen
