"""The random selector, which is the baseline that every other selector has to beat."""

from typing import Self

from numpy.typing import ArrayLike

from hybridsel._core.parameters import generator
from hybridsel.preprocessing.targets import checked_weights
from hybridsel.sampling.draws import stratified_draw
from hybridsel.selection.base import BudgetedSelector


class RandomSelector(BudgetedSelector):
    """Draw a stratified random sample, with at least one row of each class if `rows` allows it.

    For a numeric target, up to ten quantile bins take the place of the classes.

    Args:
        rows: How many rows to keep, as a count or as a share.
        random_state: The seed of the draw.
        task: "classification" or "regression". By default, it is inferred from `y`.
    """

    needs_classes = False

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the rows to keep. Rows of weight 0 are drawn last; other weights are ignored."""
        data, target, task = self._checked_data(X, y)
        count, rng = self._count(len(data)), generator(self.random_state)
        weights = checked_weights(sample_weight, len(data))
        chosen = stratified_draw(task.strata(target), count, rng, weights)
        self.notes_ = []
        return self._keep(data, target, task, chosen)
