"""Comparing the pipelines over several data sets."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from hybridsel.evaluation import ranks
from hybridsel.report.figures import CaptionedFigure
from hybridsel.report.rank_diagram import rank_diagram
from hybridsel.report.scores import AGAINST, ALPHA, DatasetScores, judge
from hybridsel.report.tables import CaptionedTable, numbers, p_values, words


def across_exhibits(
    datasets: Sequence[DatasetScores],
) -> Iterator[CaptionedFigure | CaptionedTable]:
    """Only a pipeline that finished every fold of a data set has a score there."""
    complete = [[each for each in dataset.pipelines if each.is_complete] for dataset in datasets]
    labels = {each.key: each.label for pipelines in complete for each in pipelines}
    if not labels:
        return
    scores = pd.DataFrame({p.key: p.summary["accuracy"] for p in each} for each in complete)
    for control, against in AGAINST.items():
        gaps = pd.DataFrame(
            {
                each.key: each.gaps[control].difference
                for each in pipelines
                if control in each.gaps and all(each.result.cells[control])
            }
            for pipelines in complete
        )
        if not gaps.empty:
            yield _signed_ranks(against, ranks.signed_rank_tests(gaps), labels)
    columns = [words("pipeline", scores.columns.map(labels))]
    if min(scores.dropna().shape) > 1:
        yield _critical_difference(scores, labels)
        columns.append(numbers("mean rank", ranks.mean_ranks(scores)))
    columns += [numbers(dataset.name, scores.iloc[at]) for at, dataset in enumerate(datasets)]
    yield CaptionedTable("Accuracy by data set", "In percent. The best rank is 1.", columns)


def _signed_ranks(against: str, tests: pd.DataFrame, labels: dict[str, str]) -> CaptionedTable:
    caption = (
        f"The mean difference in points from {against}, and the data sets on which it is "
        "above, at and below zero. The test is Wilcoxon's, with Holm's correction."
    )
    columns = [
        words("pipeline", tests.index.map(labels)),
        numbers("difference", tests["difference"], "+z.2f"),
        *(numbers(name, tests[name], ".0f") for name in ("wins", "ties", "losses")),
        p_values("Holm p", tests["p_holm"]),
        words("verdict", map(judge, tests["direction"], tests["p_holm"])),
    ]
    return CaptionedTable(f"Against {against}", caption, columns)


def _critical_difference(scores: pd.DataFrame, labels: dict[str, str]) -> CaptionedFigure:
    sets, methods = scores.dropna().shape
    p = ranks.friedman(scores)
    finding = "finds that they differ" if p < ALPHA else "finds no difference"
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    caption = (
        f"Mean ranks by accuracy over {sets} data sets, the best on the left. Friedman's test "
        f"{finding} ({shown}). A bar joins pipelines that Nemenyi's test cannot tell apart at "
        "the 5 % level."
    )
    if sets < len(scores):
        caption += f" Data sets left out for unfinished cells: {len(scores) - sets}."
    means = ranks.mean_ranks(scores).sort_values(kind="stable")
    critical = ranks.critical_difference(sets, methods, ALPHA)
    names = [labels[key] for key in means.index]
    draw = partial(rank_diagram, names, np.array(means, dtype=np.float64), critical, p < ALPHA)
    return CaptionedFigure("Critical difference", caption, draw)
