"""Forward selection: the discriminant proposes each next column, and the trees may overrule it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from hybridsel._core.arrays import Ints
from hybridsel._core.threads import checkpoint
from hybridsel.reduction.stepwise.discriminant import Discriminant
from hybridsel.reduction.stepwise.folds import Folds
from hybridsel.reduction.stepwise.tree_models import MOST_TREE_CLASSES, Boosted, TreeModels

_MOST_STEPS = 128  # later columns are ranked all at once
_MOST_TREE_STEPS, _PATIENCE = 20, 4
_SCREENED = 48
_REFITS = (0, 1, 2, 3, 4, 6, 8, 11, 15)  # the steps at which the trees start afresh
_CANDIDATES, _MORE_CANDIDATES, _WIDE_STEPS = 5, 24, (0, 2, 4, 8, 15)
_FINALISTS = 3


def forward_ranking(
    discriminant: Discriminant, first: Sequence[int], referee: "TreeReferee | None" = None
) -> Ints:
    """`first`, and then all the columns that vary."""
    chosen = list(first)
    for column in first:
        discriminant.add(column)
    while discriminant.free.sum() > 1 and len(chosen) - len(first) < _MOST_STEPS:
        checkpoint()
        column, evidence = discriminant.proposal(), 0.0
        if referee and referee.has_more_to_say:
            column, evidence = referee.choice(chosen, column)
        discriminant.add(column, evidence)
        chosen.append(column)
    return np.append(chosen, discriminant.remainder()).astype(np.intp)


class TreeReferee:
    """Tries a few candidates a step: those that did best when last tried, or in the screening."""

    def __init__(self, models: TreeModels, folds: Folds, columns: Ints) -> None:
        self._models, self._folds = models, folds
        self._screened = models.screened(columns)[:_SCREENED].tolist()
        self._last_gains = dict.fromkeys(self._screened, np.inf)
        # The best of so many columns of noise would lead by about this many standard errors.
        self._chance = max(1.0, float(-ndtri(1 / max(2, len(columns)))))
        self._step, self._idle_steps = 0, 0
        self._base: Boosted

    @property
    def has_more_to_say(self) -> bool:
        return self._step < _MOST_TREE_STEPS and self._idle_steps < _PATIENCE

    def choice(self, chosen: list[int], proposal: int) -> tuple[int, float]:
        """The next column, and the trees' evidence for it as a chi-square statistic."""
        if self._step in _REFITS:
            self._base = self._models.fit(chosen)
        candidates = self._candidates(chosen, proposal)
        models = dict(
            zip(candidates, self._models.extended(self._base, chosen, candidates), strict=True)
        )
        before, found = self._base.predictions, {c: models[c].predictions for c in candidates}
        losses = {column: float(found[column].losses.sum()) for column in candidates}
        self._last_gains |= {column: max(losses.values()) - losses[column] for column in candidates}
        finalists, best = sorted(candidates, key=losses.__getitem__)[:_FINALISTS], proposal
        is_useful = found[finalists[0]].lead_over(before) > self._chance
        if is_useful:
            if found[finalists[0]].lead_over(found[proposal]) > 1:
                best = finalists[0]
            if len(before.probabilities) <= MOST_TREE_CLASSES:
                finalists = list(dict.fromkeys([best, *finalists]))
                best = finalists[self._folds.best_by_metric([found[c] for c in finalists], 0)]
        self._base, self._step = models[best], self._step + 1
        self._idle_steps = 0 if is_useful else self._idle_steps + 1
        return best, 2 * (before.losses.sum() - losses[best]) if is_useful else 0

    def _candidates(self, chosen: list[int], proposal: int) -> list[int]:
        screened = [column for column in self._screened if column not in chosen]
        count = _MORE_CANDIDATES if self._step in _WIDE_STEPS else _CANDIDATES
        promising = sorted(
            (c for c in self._last_gains if c not in chosen), key=lambda c: -self._last_gains[c]
        )
        return list(dict.fromkeys([proposal, *screened[:2], *promising[:count]]))
