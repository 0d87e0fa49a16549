"""The table of `--against`: one method, or one pipeline, tested against each of the others."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from hybridsel.config.labels import ROLES, Labeller
from hybridsel.errors import InputError, suggest
from hybridsel.evaluation.intervals import Estimate
from hybridsel.evaluation.ranks import holm
from hybridsel.report import significance
from hybridsel.report.pipeline_scores import (
    DatasetScores,
    PipelineScores,
    keys_that_learnt_nothing,
    pipelines_by_key,
    values_by_dataset,
    verdict_of,
)
from hybridsel.report.tabular.tables import CaptionedTable, TableColumn, text_column

_Pairing = tuple[PipelineScores, PipelineScores]


def against_table(datasets: Sequence[DatasetScores], label: str, paired: bool) -> CaptionedTable:
    """Return a table that tests the method or pipeline called `label` against the others.

    On several data sets the test is Wilcoxon's, and on one it is a paired test over the folds. That
    test needs `paired`, which says that all pipelines were tested on the same rows.
    """
    metric, pipelines = datasets[0].metric, pipelines_by_key(datasets)
    pairings = _pairings(list(pipelines.values()), datasets[0].labeller, label)
    if len(datasets) > 1:
        scores = values_by_dataset(datasets, lambda each: each.score).reindex(
            columns=list(pipelines)
        )
        gaps = [scores[tested.key] - scores[other.key] for tested, other in pairings]
        tests = significance.over_datasets(pd.DataFrame(dict(enumerate(gaps))), metric)
    else:
        tests = pd.DataFrame(
            _test_over_folds(*pairing, datasets[0], paired) for pairing in pairings
        )
        tests["p_holm"] = holm(tests["p"])
        gains = metric.sign * tests["difference"]
        tests["verdict"] = list(map(verdict_of, gains, tests["p_holm"]))
    constant = keys_that_learnt_nothing(datasets)

    def name_column(title: str, side: Sequence[PipelineScores]) -> TableColumn:
        labels = text_column(title, (each.label for each in side))
        return labels.with_marks(each.key in constant for each in side)

    subjects, others = zip(*pairings, strict=True)
    subject, names = subjects[0].label, [name_column("against", others)]
    if len({each.key for each in subjects}) > 1:
        subject = label
        names.insert(0, name_column("pipeline", subjects))
    caption = (
        f"The {significance.difference_label(metric)} between {subject} and each of the others. "
        f"{significance.method_caption(datasets)} {significance.lack_of_power_note(tests)}"
    )
    columns = names + significance.result_columns(tests, datasets[0].score_format())
    return CaptionedTable("Against the others", caption.strip(), columns)


def _pairings(pipelines: list[PipelineScores], labeller: Labeller, label: str) -> list[_Pairing]:
    """Return the pairs of pipelines to compare: one that `label` names, and one that it does not.

    If `label` names a method of several pipelines, each of them is paired with the pipelines that
    differ from it in that stage alone, if there are any. Otherwise each is paired with all others.
    """
    wanted = " → ".join(part.strip() for part in label.replace("->", "→").split("→"))
    # Every name by which a user may call a stage of a pipeline.
    stage_names = [
        (name, each, role)
        for each in pipelines
        for role in ROLES
        for name in labeller.names_of(each.description, role)
    ]
    uses = [(each, role) for name, each, role in stage_names if name == label]
    subjects = {each.key: each for each in pipelines if each.label in (label, wanted)}
    subjects = subjects or {each.key: each for each, _ in uses}
    if not subjects:
        known = dict.fromkeys(
            [*(name for name, _, _ in stage_names), *(p.label for p in pipelines)]
        )
        raise InputError(f"No method or pipeline is called {label!r}. {suggest(label, known)}")
    others = [each for each in pipelines if each.key not in subjects]
    if not others:
        raise InputError(f"Every pipeline has {label!r}, so there is none to test it against.")
    peers = [
        (each, other)
        for each, role in uses
        for other in others
        if all(
            each.description[other_role] == other.description[other_role]
            for other_role in ROLES
            if other_role != role
        )
    ]
    if len(subjects) > 1 and peers:
        return peers
    return [(each, other) for each in subjects.values() for other in others]


def _test_over_folds(
    tested: PipelineScores, other: PipelineScores, dataset: DatasetScores, paired: bool
) -> dict[str, float]:
    """Return the difference of two pipelines on one data set, with its test and fold counts.

    The other pipeline is treated as a control. Unless `paired`, the interval and p-value are NaN.
    """
    result = replace(
        tested.result,
        keys=tested.result.keys | {"other": other.result.keys["own"]},
        trials=tested.result.trials | {"other": other.result.trials["own"]},
    )
    estimate = Estimate(tested.score - other.score)
    if paired:
        estimate = result.estimate(tested.metric, "other")
    values = dict(zip(("difference", "low", "high", "p"), estimate, strict=True))
    return values | significance.fold_tally(result.pairs("other"), dataset)
