"""The columns that a learner needs most."""

import numpy as np

from hybridsel._core.arrays import Ints
from hybridsel._core.parameters import Learner, Metrics, estimator, metric_names
from hybridsel.reduction.filters.ranking_filter import RankingFilter
from hybridsel.reduction.stepwise.backward import backward_ranking
from hybridsel.reduction.stepwise.bins import FEW_ROWS, BinnedRows
from hybridsel.reduction.stepwise.discriminant import Discriminant
from hybridsel.reduction.stepwise.folds import Folds
from hybridsel.reduction.stepwise.forward import TreeReferee, forward_ranking
from hybridsel.reduction.stepwise.network_models import NetworkModels
from hybridsel.reduction.stepwise.teachers_choice import teachers_choice
from hybridsel.reduction.stepwise.tree_models import MOST_TREE_CLASSES, TreeModels
from hybridsel.teacher import LabelledRows

_MOST_ROWS = 16_000
_SHORTLIST = 64  # the columns that elimination puts in order
_LEAST_ASIDE = 16
_MOST_TREE_OUTPUTS = 1 << 17  # rows x classes; beyond it, trees are slow and weak


@estimator
class GuidedColumns(RankingFilter):
    """Rank the columns by what each adds to the ones before it, on rows set aside.

    Forward selection by a linear discriminant and small boosted trees makes a shortlist of 64.
    Backward elimination by brief networks then puts it in order. So of two copies one goes, and
    columns that only matter together stay. It takes gaps, categories and dates as they are.

    `ranking_` lists all columns, the most needed first, and each prefix of it is a good subset.
    It reads at most 16,000 rows, with all those of a rare class, in O(rows * columns) time.

    Args:
        n_features: Columns to keep, as a count or a share; by default half, rounded up.
        keep: A mask, or the positions, of columns that must stay. They count among `n_features`.
        teacher: The classifier that the columns are for. In up to nine fits, it chooses
            between this ranking, the forward one and a linear one. Default: none has a say.
        metric: What they are to score well by. Default: accuracy and AUC.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: The same for the columns that hold days since 1970.
        random_state: Seeds the sample, the folds and the models.
    """

    teacher: Learner = None
    metric: Metrics = None

    def _rank(self, rows: LabelledRows, first: list[int], rng: np.random.Generator) -> Ints:
        binned, metrics = BinnedRows.of(rows, _MOST_ROWS, rng), metric_names(self.metric)
        count, varying = len(binned.rows), np.flatnonzero(binned.varies)
        folds = Folds(binned, 4 if count < FEW_ROWS else 2, metrics, rng)
        if len(folds.aside) < _LEAST_ASIDE or len(rows.classes) == 1:
            return forward_ranking(Discriminant(binned), first)
        seed, trees, referee = int(rng.integers(2**31)), None, None
        if count * len(rows.classes) <= _MOST_TREE_OUTPUTS:
            trees = TreeModels(binned, folds, seed)
            referee = TreeReferee(trees, folds, varying)
        forward = forward_ranking(Discriminant(binned), first, referee)
        ranking, shortlist = forward.copy(), forward[: len(first) + _SHORTLIST]
        # Among more columns than rows, a network's favourites are mostly chance.
        if 1 < len(varying) < count:
            networks = NetworkModels(binned, folds, shortlist, seed)
            judging = trees if len(rows.classes) <= MOST_TREE_CLASSES else None
            ranking[: len(shortlist)] = backward_ranking(
                shortlist, len(first), folds, networks, judging
            )
        if self.teacher is None or not (single := Folds(binned, 1, metrics, rng)).splits:
            return ranking
        rankings = [ranking, forward, forward_ranking(Discriminant(binned), first)]
        return teachers_choice(rankings, len(first), self.teacher, binned.rows, single, seed)
