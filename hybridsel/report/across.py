"""Comparing the pipelines over several data sets."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hybridsel.evaluation import ranks
from hybridsel.report import charts
from hybridsel.report.exhibits import Exhibit, Figures, Table
from hybridsel.report.study import AGAINST, ALPHA, Study, judge


def across_exhibits(studies: Sequence[Study]) -> Iterator[Exhibit]:
    """Only a pipeline that finished every fold of a data set has a score there."""
    scores = pd.DataFrame(
        [
            {e.pipeline: e.mean("accuracy") for e in s.with_references if e.complete}
            for s in studies
        ],
        index=[study.name for study in studies],
    )
    if scores.empty:
        return
    whole = scores.dropna()
    table = scores.T.reset_index(names="pipeline", allow_duplicates=True)
    if min(whole.shape) > 1:
        yield _critical_difference(whole, len(scores))
        table.insert(1, "mean rank", ranks.mean_ranks(whole).to_numpy(), allow_duplicates=True)
    yield Table("Accuracy by data set", "Mean accuracy in percent. The best rank is 1.", table)
    for control, against in AGAINST.items():
        caption = (
            f"The mean difference in points from {against}, and the data sets on which it is "
            "above, at and below zero. The test is Wilcoxon's, with Holm's correction; it needs "
            "six data sets or more to find anything."
        )
        if len(tests := signed_ranks(studies, control)):
            yield Table(f"Against {against}", caption, tests.reset_index(names="pipeline"))


def _critical_difference(whole: pd.DataFrame, planned: int) -> Figures:
    p = ranks.friedman(whole)[1]
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    caption = (
        f"Mean ranks by accuracy over {len(whole)} data sets, the best on the left. A bar joins "
        "pipelines that Nemenyi's test cannot tell apart at the 5 % level. Friedman's test "
        + (f"finds that they differ ({shown})." if p < ALPHA else f"finds no difference ({shown}).")
    )
    if len(whole) < planned:
        caption += f" Data sets left out for unfinished cells: {planned - len(whole)}."
    title, means = "Critical difference", {str(k): v for k, v in ranks.mean_ranks(whole).items()}
    canvas = charts.rank_diagram(title, means, ranks.critical_difference(whole, ALPHA))
    return Figures(title, caption, [canvas])


def signed_ranks(studies: Sequence[Study], control: str) -> pd.DataFrame:
    """For each pipeline, a test of its differences from a control over all the data sets."""
    gaps = pd.DataFrame(
        {
            entry.pipeline: entry.differences[control].mean
            for entry in study.entries
            if control in entry.differences and entry.complete and all(entry.line.cells[control])
        }
        for study in studies
    )
    table = ranks.against_baseline(gaps.assign(control=0), "control").drop(columns="p")
    # The test is of ranks, so they give its direction: one outlier can turn the mean round.
    directions = (np.sign(gaps) * gaps[gaps != 0].abs().rank()).sum()
    table["verdict"] = list(map(judge, directions, table["p_holm"]))
    return table.rename(columns={"p_holm": "Holm p"})
