"""The guided selector, which keeps the rows, with their own labels, that a learner needs most."""

from typing import NamedTuple, Self

import numpy as np

from hybridsel._core.arrays import Float64, Ints
from hybridsel._core.parameters import estimator
from hybridsel.evaluation.metrics import MetricNames, metrics_named
from hybridsel.sampling.rows import Rows
from hybridsel.selection.clusters import class_parts, representatives
from hybridsel.selection.draws import stratified_systematic_draw
from hybridsel.selection.guided.exchange import select_by_exchange
from hybridsel.selection.guided.outputs import (
    TeacherOutputs,
    label_uncertainty,
    rebalanced_probabilities,
)
from hybridsel.selection.guided.rounds import (
    PrioritySample,
    RoundPlan,
    Scores,
    add_in_rounds,
    distance_inputs,
    top_up_rare_classes,
)
from hybridsel.selection.guided.student import StudentSelector
from hybridsel.selection.guided.swaps import MAX_SWAPPED_BUDGET, improve_by_swaps
from hybridsel.selection.guided.values import ValueGuide
from hybridsel.task import Regression

# How much the teacher's uncertainty raises a row's sampling weight.
_UNCERTAINTY_WEIGHT = 3  # No clear change from 1.5 to 6 on seven real tables.
# The exponent of the student's shortfall in the acquisition score.
_SHORTFALL_POWER = 4  # No clear change from 2 to 8 on seven real tables.
# Where the student falls short by less than this, the teacher's uncertainty decides.
_MIN_SHORTFALL = 0.07  # No clear change from 0.035 to 0.14 on seven real tables.

# The ridge surrogate chooses at most so many initial rows, among so many, for so many classes.
_MAX_SURROGATE_CHOICES = 32  # No clear change from 16 to 64 on nine bundled sets at 10 %.
_MAX_SURROGATE_CANDIDATES = 384  # No clear change from 192 to 768 at budgets of 15 to 60 rows.
_MAX_SURROGATE_CLASSES = 10  # Doubling it loses 1.4 points of accuracy at small budgets.
# Without the surrogate, there are at least so many initial rows for each class, on average.
_MIN_INITIAL_ROWS_PER_CLASS = 3  # No clear change from 2 to 6 at small budgets with many classes.
# Up to this budget for each class, those rows come from k-means instead of a draw.
_TINY_BUDGET_PER_CLASS = 6  # No clear change from 3 to 12 at small budgets with many classes.

# The inverse temperature of the target probabilities, by what the metric needs. Predicted classes
# are learnt best from clean labels, a ranking needs some of their noise, and log loss all of it.
_SHARPNESS = {
    "predictions": 4,  # No clear change from 2 to 8 on nine bundled sets and four real tables.
    "scores": 1.5,  # Halved or doubled, it loses 0.3 to 0.6 points of AUC, which is near the noise.
    "probabilities": 1,  # Halving it raises log loss by 0.046 on four real tables.
}


class TargetTransform(NamedTuple):
    """The change that turns the teacher's probabilities into those that serve the metric best."""

    balance: float  # from 0, which keeps the class prior, to 1, which makes it uniform
    sharpness: float  # an inverse temperature
    only_predictions: bool  # True if the metrics read only the predicted class, and no scores

    @classmethod
    def for_metrics(cls, names: MetricNames) -> Self:
        """Return the mildest transform that any of these metrics asks for."""
        metrics = metrics_named(names)
        return cls(
            balance=min(metric.rare_class_emphasis for metric in metrics),
            sharpness=min(_SHARPNESS[metric.needs] for metric in metrics),
            only_predictions=all(metric.needs == "predictions" for metric in metrics),
        )

    def for_budget(self, share: float) -> Self:
        """Return the transform for keeping this share of the rows: the more, the less sharp.

        Many rows average out the noise of their labels, and scores then gain from every label.
        """
        if self.only_predictions:
            return self
        # No clear change for a slope from 1 to 4 on five real tables at 30 %.
        return self._replace(sharpness=self.sharpness ** (1 - 2 * share))


class RowScores(NamedTuple):
    """The values that the selector derives, for each row, from the teacher's probabilities."""

    target_proba: Float64  # what a student should predict
    uncertainty: Float64  # the teacher's `label_uncertainty`, times `_UNCERTAINTY_WEIGHT`
    sampling_weight: Float64

    @classmethod
    def compute(
        cls, transform: TargetTransform, teacher_proba: Float64, labels: Ints, class_shares: Float64
    ) -> Self:
        """Score the rows so that the labels of a weighted sample follow the target probabilities.

        As in rejection sampling, a row's weight is the target probability of its label divided by
        the teacher's. For a metric of scores, the teacher's uncertainty raises that weight.
        """
        target_proba = rebalanced_probabilities(
            teacher_proba, class_shares, transform.balance, transform.sharpness
        )
        uncertainty = _UNCERTAINTY_WEIGHT * label_uncertainty(teacher_proba, class_shares)
        at_label = np.arange(len(labels)), labels
        sampling_weight = np.maximum(target_proba[at_label] / teacher_proba[at_label], 1e-12)
        if not transform.only_predictions:
            sampling_weight = sampling_weight * (1 + uncertainty)
        return cls(target_proba, uncertainty, sampling_weight)


class GuidedState(NamedTuple):
    """The results that `GuidedSelector` shares among all budgets."""

    teacher_proba: Float64
    class_shares: Float64
    sample: PrioritySample


@estimator
class GuidedSelector(StudentSelector[GuidedState | ValueGuide]):
    """Keep the rows from which a learner best learns what a teacher learnt from all rows.

    The teacher is a model that is trained on all rows, and the metric turns its probabilities into
    those that a learner should predict. They are made sharper for a metric of predicted classes,
    and shifted towards the rare classes for a metric that counts all classes alike. The first rows
    are drawn so that their labels follow those probabilities. Then, in a few rounds, a second
    model, the student, trains on the rows so far, and gets more rows where it falls short. The rows
    keep their labels and get no weights. Every class keeps a row, but the classes' shares change.

    For a numeric target, rows are drawn where the student is far from the teacher and the row's own
    value is near it, in such a way that the values above and below the teacher's cancel out.

    The selector takes unscaled columns with missing values, and a data frame's strings and dates.
    With many rows it costs about two fits of the default teacher, and about seven of any other.

    Args:
        rows: How many rows to keep, as a count or as a share.
        teacher: A learner to use as the teacher, which is cross-validated. Default: the MLP,
            corrected by small boosted trees where that helps, and fitted once if rows are many.
        metric: Your metric, or a list. Default: that of the config, or else accuracy and AUC.
            It has no effect on a numeric target.
        student: The learner that the rows are for, which trains only on small sets of rows. If it
            clearly beats the default teacher, it replaces it. Default: a copy of the teacher.
        max_rounds: The maximum number of rounds in which a student trains. Default: 8.
        student_members: The `n_members` of a student that is the default MLP. Fewer are quicker.
        categorical_features: A mask, or the positions, of the columns that hold category codes.
        date_features: A mask, or the positions, of the columns that hold days since 1970.
        prescaled: Give the teacher the columns as they are, as after `GuidedProjection`.
        random_state: The seed of the teacher and the draws.
        task: "classification" or "regression". By default, the values of `y` decide.
    """

    needs_classes = False

    metric: MetricNames = None

    def _prepare(
        self, rows: Rows, outputs: TeacherOutputs, rng: np.random.Generator
    ) -> GuidedState | ValueGuide:
        if isinstance(rows.task, Regression):
            metrics_named(self.metric, rows.task.name)  # refuses a metric of classes
            return ValueGuide.of(rows, outputs.calibrated(rows, rng), rng)
        transform, class_shares = TargetTransform.for_metrics(self.metric), rows.class_shares()
        scores = RowScores.compute(transform, outputs.raw, rows.y, class_shares)
        # This sorts by class, and then by the teacher's probability of that class.
        sort_key = rows.y + outputs.raw[np.arange(len(rows)), rows.y]
        sample = PrioritySample.draw(rows, scores.sampling_weight, sort_key, rng)
        return GuidedState(outputs.raw, class_shares, sample)

    def _choose_for_budget(
        self, rows: Rows, state: GuidedState | ValueGuide, count: int, rng: np.random.Generator
    ) -> Ints:
        if count == len(rows):
            return np.arange(count)
        plan = self._plan(rows, count, self._student())
        if isinstance(state, ValueGuide):
            return state.choose(rows, plan, rng)
        pool, inverse_inclusion = state.sample.pool(count)
        labels = rows.y[pool]
        transform = TargetTransform.for_metrics(self.metric).for_budget(count / len(rows))
        scores = RowScores.compute(transform, state.teacher_proba[pool], labels, state.class_shares)
        scores = scores._replace(sampling_weight=scores.sampling_weight * inverse_inclusion)

        def acquisition(candidates: Ints, student_proba: Float64) -> Scores:
            """Score rows by how far the student's probability of their label is below target."""
            target = scores.target_proba[candidates, labels[candidates]]
            predicted = student_proba[np.arange(len(candidates)), labels[candidates]]
            shortfall = np.maximum(_arcsine_root(target) - _arcsine_root(predicted), 0)
            floor = _MIN_SHORTFALL**_SHORTFALL_POWER * scores.uncertainty[candidates]
            need = shortfall**_SHORTFALL_POWER + floor
            return Scores(scores.sampling_weight[candidates] * need)

        initial = _initial_rows(rows, pool, scores, plan, rng)
        if transform.balance or not transform.only_predictions:  # every metric but accuracy
            initial = top_up_rare_classes(initial, labels, scores.sampling_weight, count, rng)
        chosen = add_in_rounds(plan, rows, pool, initial, acquisition, rng, diversify=True)
        if count > MAX_SWAPPED_BUDGET:
            return chosen
        in_pool = np.flatnonzero(np.isin(pool, chosen))
        return pool[
            improve_by_swaps(
                plan.student, rows.take(pool), scores.target_proba, in_pool, acquisition, rng
            )
        ]


def _initial_rows(
    rows: Rows, pool: Ints, scores: RowScores, plan: RoundPlan, rng: np.random.Generator
) -> Ints:
    """Return the positions in the pool of the rows on which the first student is trained.

    They are drawn by their sampling weight, unless they are so few that luck would matter. Then a
    ridge surrogate of the network chooses them or, if there are many classes, k-means does.
    """
    strata, n_classes = rows.strata[pool], rows.task.n_outputs
    if plan.initial_size <= 2 * _MAX_SURROGATE_CHOICES and n_classes <= _MAX_SURROGATE_CLASSES:
        return _best_rows_for_surrogate(rows, pool, scores, plan.budget, rng)
    size = max(plan.initial_size, min(plan.budget, _MIN_INITIAL_ROWS_PER_CLASS * n_classes))
    drawn = stratified_systematic_draw(scores.sampling_weight, strata, size, rng)
    if plan.budget <= _TINY_BUDGET_PER_CLASS * n_classes:
        return _cluster_representatives(rows, pool, scores.sampling_weight, drawn, rng)
    return drawn


def _best_rows_for_surrogate(
    rows: Rows, pool: Ints, scores: RowScores, budget: int, rng: np.random.Generator
) -> Ints:
    """Return the positions in the pool of a few rows, chosen by `select_by_exchange`."""
    # A third of the budget is left for the rounds. Leaving none raises log loss by about 0.25.
    size = min(budget, max(rows.task.n_outputs, min(_MAX_SURROGATE_CHOICES, 2 * budget // 3)))
    n_eligible = int((scores.sampling_weight > 0).sum())
    n_candidates = max(size, min(n_eligible, _MAX_SURROGATE_CANDIDATES))
    candidates = stratified_systematic_draw(
        scores.sampling_weight, rows.strata[pool], n_candidates, rng
    )
    inputs, labels = distance_inputs(rows, pool[candidates]), rows.y[pool[candidates]]
    return candidates[select_by_exchange(inputs, labels, scores.target_proba[candidates], size)]


def _cluster_representatives(
    rows: Rows, pool: Ints, sampling_weight: Float64, drawn: Ints, rng: np.random.Generator
) -> Ints:
    """Replace the `drawn` rows of each stratum by as many rows that are nearest to its k-means."""
    strata = rows.strata[pool]
    parts = class_parts(strata, np.bincount(strata[drawn], minlength=strata.max() + 1))
    weights = np.maximum(sampling_weight, 1e-12)
    return representatives(distance_inputs(rows, pool), weights, parts, rng)


def _arcsine_root(probabilities: Float64) -> Float64:
    """Return the variance-stabilising transform of the probabilities.

    On this scale, a label is as informative about a probability near 0 as about one near a half.
    """
    return np.arcsin(np.sqrt(probabilities.clip(0, 1)))
