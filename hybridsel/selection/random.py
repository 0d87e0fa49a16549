"""The baseline that every selector has to beat."""

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import generator
from hybridsel.preprocessing.sampling import stratified_draw
from hybridsel.selection.base import BudgetedSelector
from hybridsel.selection.neighbours.distance import FloatRows


class RandomSelector(BudgetedSelector):
    """A random draw that keeps the shares of the classes, and a row of each if `rows` allows it.

    Args:
        rows: How many rows to keep, as a count or as a share.
        random_state: The seed of the draw.
    """

    def _choose(self, X: FloatRows, labels: Ints, count: int) -> Ints:
        return stratified_draw(labels, count, generator(self.random_state))
