"""Tests of paired differences, over the folds of one data set or over several data sets."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from hybridsel._core.phrases import counted
from hybridsel.evaluation import ranks
from hybridsel.evaluation.metrics import Metric
from hybridsel.pipeline.estimates import Pair
from hybridsel.report.pipeline_scores import (
    ALPHA,
    ControlGap,
    DatasetScores,
    PipelineScores,
    values_by_dataset,
    verdict_of,
)
from hybridsel.report.tabular.tables import (
    TableColumn,
    number_column,
    p_value_column,
    tally_column,
    text_column,
)

TOO_FEW_SETS = "too few data sets"  # the verdict of a test that could not have been significant


def axis_label(metric: Metric) -> str:
    """Return the metric's title with its unit, and with "lower is better" for a loss."""
    remarks = ["%"] * metric.is_percent + ["lower is better"] * metric.lower_is_better
    return f"{metric.title} ({', '.join(remarks)})"


def difference_label(metric: Metric) -> str:
    """Return a name for a difference in the metric, such as "difference in AUC (points)"."""
    remarks = ["points"] * metric.is_percent + ["negative is better"] * metric.lower_is_better
    return f"difference in {metric.title} ({', '.join(remarks)})"


def over_datasets(differences: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Test each column of differences over the data sets, and return a row for each column.

    The rows are those of `ranks.signed_rank_tests`, with a `verdict`. Wins are gains, even for a
    loss, while `difference` keeps the metric's own sign.
    """
    tests = ranks.signed_rank_tests(metric.sign * differences)
    tests["difference"] *= metric.sign
    has_power = differences.count() >= ranks.sets_needed(len(tests), ALPHA)
    verdicts = pd.Series(map(verdict_of, tests["direction"], tests["p_holm"]), index=tests.index)
    return tests.assign(verdict=verdicts.where(has_power | (tests["p_holm"] < ALPHA), TOO_FEW_SETS))


def lack_of_power_note(tests: pd.DataFrame) -> str:
    """Return a sentence on tests that had too few data sets to be significant, or else ""."""
    underpowered = tests[tests["verdict"] == TOO_FEW_SETS]
    if underpowered.empty:
        return ""
    n_datasets = int(underpowered[["wins", "ties", "losses"]].sum(axis="columns").max())
    corrected = f", corrected for {len(tests)} comparisons," if len(tests) > 1 else ""
    return (
        f"On {counted(n_datasets, 'data set')}, even a win on each is not significant: Wilcoxon's "
        f"test{corrected} needs at least {ranks.sets_needed(len(tests), ALPHA)} data sets."
    )


def fold_tally(pairs: Sequence[Pair], dataset: DatasetScores) -> dict[str, int]:
    """Return in how many folds the first trial of a pair beats, ties and loses to the second."""
    metric = dataset.metric
    gaps = [
        trial.measures[metric.name] - control.measures[metric.name]
        for trial, control in pairs
        if control
    ]
    gains = metric.sign * np.round(gaps, dataset.tie_digits())
    return {"wins": sum(gains > 0), "ties": sum(gains == 0), "losses": sum(gains < 0)}


def control_tests(datasets: Sequence[DatasetScores], control: str) -> pd.DataFrame:
    """Return the pipelines' tests against one kind of control, as a frame indexed by key.

    It has the columns `difference`, `wins`, `ties`, `losses`, `p_holm` and `verdict`. Several data
    sets are tested by Wilcoxon's test. One is tested over its folds, which adds `low` and `high`.
    """
    metric = datasets[0].metric
    if len(datasets) > 1:
        return over_datasets(values_by_dataset(datasets, partial(_complete_gap, control)), metric)
    rows = {
        each.key: each.gaps[control]._asdict() | fold_tally(each.result.pairs(control), datasets[0])
        for each in datasets[0].pipelines
        if control in each.gaps
    }
    columns = [*ControlGap._fields, "wins", "ties", "losses"]
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=columns)


def _complete_gap(control: str, pipeline: PipelineScores) -> float | None:
    """Return a pipeline's difference from a control, or None unless that finished every fold."""
    is_complete = control in pipeline.gaps and all(pipeline.result.trials[control])
    return pipeline.gaps[control].difference if is_complete else None


def result_columns(tests: pd.DataFrame, score_format: str) -> list[TableColumn]:
    """Return the table columns that show a frame of tests, with intervals if it has them."""
    value_names = [name for name in ("difference", "low", "high") if name in tests]
    return [
        *(number_column(name, tests[name], f"+z{score_format}") for name in value_names),
        tally_column("W/T/L", tests),
        p_value_column("Holm p", tests["p_holm"]),
        text_column("verdict", tests["verdict"]),
    ]


def method_caption(datasets: Sequence[DatasetScores]) -> str:
    """Return the sentences of a caption that explain a table of tests."""
    if len(datasets) > 1:
        return (
            "W/T/L counts the data sets won, tied and lost. The verdict comes from Wilcoxon's "
            "signed-rank test over the data sets, at the 5 % level after Holm's correction."
        )
    return (
        "W/T/L counts the folds won, tied and lost. The verdict comes from a paired test, at the "
        "5 % level after Holm's correction. The 95 % interval, from low to high, is not corrected."
    )
