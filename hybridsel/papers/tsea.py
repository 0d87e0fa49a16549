"""The experiment of Tallón-Ballesteros et al. (2013), and tests of its two claims."""

from typing import Any

import pandas as pd

from hybridsel._core.phrases import counted
from hybridsel.config.labels import Description, method_name, steps_of
from hybridsel.evaluation.ranks import friedman, mean_ranks, signed_rank_tests
from hybridsel.papers.paper import Runner, complete_pipelines
from hybridsel.report.tabular.tables import (
    CaptionedTable,
    number_column,
    p_value_column,
    tally_column,
    text_column,
)

# The columns of tsea.csv.
_COLUMNS = ["dataset", "reducer", "network", "accuracy", "accuracy_sd", "features", "features_kept"]
TABLE_NAMES = ("tsea", "tsea-tests")
_BASELINE = "tsea"  # the method that all others are tested against: TSEA without a filter
_PAPERS_NAMES = {"punn": _BASELINE}  # the paper's names for our networks, where they differ


def tables(settings: dict[str, Any], run: Runner) -> list[CaptionedTable]:
    """Run the study, and return its table of accuracies and its table of tests against TSEA.

    The second is left out unless TSEA and another method have finished.
    """
    results = run(settings, "tsea")
    rows = [
        summary | _method_and_family(pipeline) for pipeline, summary in complete_pipelines(results)
    ]
    summary = pd.DataFrame(rows, columns=[*_COLUMNS, "method", "family"])
    summary["removed"] = 100 * (1 - summary["features_kept"] / summary["features"])

    def by_method(measure: str) -> pd.DataFrame:
        """Return a measure with a row for each data set and a column for each method."""
        wide = summary.pivot(index="dataset", columns="method", values=measure)
        return wide.reindex(index=summary["dataset"].unique(), columns=summary["method"].unique())

    accuracy, spreads = by_method("accuracy"), by_method("accuracy_sd")
    body = pd.concat([accuracy, accuracy.mean(skipna=False).to_frame("mean").T])
    is_best = body.eq(body.max(axis="columns"), axis="index")
    columns = [text_column("data set", body.index)] + [
        number_column(method, body[method], ".1f")
        .with_spreads(spreads[method].reindex(body.index))
        .bold_where(is_best[method])
        for method in body.columns
    ]
    split = "one split" if settings["evaluation"].get("fixed_split") else "new splits"
    caption = (
        "Test accuracy in percent, ± standard deviation over "
        f"{counted(len(results.pipelines[0].folds), 'run')} on {split} of 75/25. The columns show "
        "TSEA alone, TSEA after each filter, and the reference learners; the tree is not C4.5. The "
        "best of each row is in bold."
    )
    main = CaptionedTable("tsea", caption, columns, summary[_COLUMNS].round(2), footer_rows=1)
    others = summary[summary["method"] != _BASELINE]
    if _BASELINE not in accuracy or others.empty:
        return [main]
    families = others.groupby("family")["method"].unique()
    return [main, _tests_table(accuracy, by_method("removed").mean(), families)]


def _method_and_family(pipeline: Description) -> dict[str, str]:
    """Return the name of a pipeline's column, and the family of tests that it belongs to."""
    if steps_of(pipeline["reducer"]):
        return {"method": method_name(pipeline["reducer"]), "family": "filters"}
    network = method_name(pipeline["network"])
    return {"method": _PAPERS_NAMES.get(network, network), "family": "references"}


def _tests_table(
    accuracy: pd.DataFrame, removed: "pd.Series[float]", families: "pd.Series[Any]"
) -> CaptionedTable:
    """Return the table of each method's tests against TSEA alone, over the data sets.

    `removed` holds each method's mean percentage of features removed, and `families` lists the
    methods of each family. The p-values of each family are corrected separately.
    """

    def test(family: object, methods: list[str]) -> pd.DataFrame:
        scores = accuracy[[_BASELINE, *methods]]
        tests = signed_rank_tests(scores[methods].sub(scores[_BASELINE], axis="index"))
        return tests.drop(columns="direction").assign(
            mean_rank=mean_ranks(scores),
            tsea_mean_rank=mean_ranks(scores)[_BASELINE],
            inputs_removed=removed,
            friedman_p=friedman(scores),
            family=str(family),
        )

    data = pd.concat(test(family, list(methods)) for family, methods in families.items())
    columns = [
        text_column("method", data.index),
        number_column("inputs removed %", data["inputs_removed"], ".1f"),
        number_column("vs tsea", data["difference"], "+.2f"),
        tally_column("W/T/L", data),
        p_value_column("Wilcoxon p", data["p"]),
        p_value_column("Holm p", data["p_holm"]),
        p_value_column("Friedman p", data["friedman_p"]),
    ]
    caption = (
        "Each method is compared with TSEA alone, by its mean accuracy on each of "
        f"{counted(len(accuracy), 'data set')}. The filters and the reference learners are "
        "separate families in Friedman's test and Holm's correction. W/T/L counts the data sets "
        "won, tied and lost."
    )
    return CaptionedTable("tsea-tests", caption, columns, data.reset_index(names="method").round(4))
