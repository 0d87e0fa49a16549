"""Table II of Abroudi et al. (2013): under its own protocol, on held-out rows, and against print.

An *arm* is a pair of a selector and a reducer. The table has a column for each arm and network.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from hybridsel.config.labels import method_name
from hybridsel.evaluation.splitters import PAPER_LABEL, PAPER_WARNING
from hybridsel.experiment.results import Results
from hybridsel.papers.paper import FOLDER, Runner, complete_pipelines, method_names
from hybridsel.report.tabular.tables import CaptionedTable, number_column, text_column

TABLE_NAMES = ("table2-paper", "table2-heldout", "table2-gap")
# The arms that the paper printed, with the table's name for each.
_PRINTED_ARMS = {
    ("random", "none"): "rnd",
    ("mfcnn", "none"): "mfcnn",
    ("mfcnn", "anteda"): "hybrid",
}
# All arms: those, our guided methods, and all the data.
_ARMS = {**_PRINTED_ARMS, ("guided", "guided"): "guided", ("none", "none"): "full"}
# The table's counts of instances and features: the arm and the measure that each is from.
_COUNTS = {"I": ("mfcnn", "rows_kept"), "F": ("hybrid", "features_kept")}
# Data sets that the paper's Table I lacks, each with the printed data set that it resembles.
_STAND_INS = {"wisconsin": "breast"}


def printed() -> pd.DataFrame:
    """Return Table II as the paper printed it, indexed by data set."""
    return pd.read_csv(FOLDER / "table2-printed.csv", index_col="dataset")


def tables(settings: dict[str, Any], run: Runner) -> list[CaptionedTable]:
    """Run the study under the paper's protocol and on held-out rows, and return three tables.

    They hold the accuracies under each protocol, and the gap between the first and the print.
    """
    evaluation = {"protocol": "paper", "repeats": settings["evaluation"].get("repeats", 1)}
    grids = [grid for grid in settings["pipelines"] if method_names(grid) in _PRINTED_ARMS]
    optimistic = run(settings | {"evaluation": evaluation, "pipelines": grids}, "paper")
    held_out = run(settings, "heldout")
    paper = _by_arm(optimistic, "accuracy")
    reference = printed().loc[[_STAND_INS.get(name, name) for name in paper.index]]
    gap = paper - reference.set_axis(paper.index)
    gap_caption = (
        "Our results under the optimistic paper protocol, minus those printed in Table II."
    )
    return [
        _accuracy_table("table2-paper", f"Table II, accuracy in percent. {PAPER_WARNING}", paper),
        _held_out_table(held_out),
        _accuracy_table("table2-gap", gap_caption, gap, is_gap=True),
    ]


def _by_arm(results: Results, measure: str) -> pd.DataFrame:
    """Return a frame of one measure, with a row per data set and a column per arm and network.

    The columns of the printed table come first, with its counts of instances (I) and features (F).
    """
    rows: dict[str, dict[str, float]] = {each["name"]: {} for each in results.record["datasets"]}
    for pipeline, summary in complete_pipelines(results):
        row, arm = rows[summary["dataset"]], _ARMS[method_names(pipeline)]
        row[f"{arm}_{method_name(pipeline['network'])}"] = summary[measure]
        for title, (counted_arm, size) in _COUNTS.items():
            if arm == counted_arm:
                row[title] = round(summary[size])
    table = pd.DataFrame(list(rows.values()), index=list(rows))
    return table.reindex(columns=printed().columns.union(table.columns, sort=False))


def _held_out_table(results: Results) -> CaptionedTable:
    """Return the table of held-out accuracies, each with half the width of its interval."""
    means = _by_arm(results, "accuracy")
    margins = (means - _by_arm(results, "accuracy_low")).drop(columns=list(_COUNTS))
    caption = (
        f"Table II on held-out rows: accuracy in percent over {len(results.pipelines[0].folds)} "
        "test sets, ± half the width of an approximate 95 % interval. I is the number of rows kept "
        "from a training fold, and F the number of features. GUIDED is our method with the same I "
        "and F, and FULL uses all the data."
    )
    return _accuracy_table("table2-heldout", caption, means, margins, results.protocol)


def _accuracy_table(
    name: str,
    caption: str,
    values: pd.DataFrame,
    margins: pd.DataFrame | None = None,
    protocol: str = PAPER_LABEL,
    is_gap: bool = False,
) -> CaptionedTable:
    """Return `values` in the layout of Table II, with a row of means and any `margins` as ±.

    Data sets that the paper lacks stand below the means, and do not count in them. With `is_gap`,
    the values are differences: they show their signs, and none is bold.
    """
    data = values if margins is None else values.join(margins.add_suffix("_margin"))
    data = data.round(2).assign(protocol=protocol).rename_axis("dataset").reset_index()
    stand_ins = values.index.intersection(list(_STAND_INS))
    body = values.drop(index=stand_ins)
    footer_rows = 0
    if len(body) > 1:
        footer_rows = 1 + len(stand_ins)
        body.loc["mean"] = body.drop(columns=list(_COUNTS)).mean(skipna=False)
    body = pd.concat([body, values.loc[stand_ins]])
    columns = [text_column("data set", body.index)]
    accuracies = body.drop(columns=list(_COUNTS))
    is_best = accuracies.eq(accuracies.max(axis="columns"), axis="index")
    sign, digits = "+" if is_gap else "", 2 if margins is None else 1
    for key in values.columns:
        number_format = f"{sign}.0f" if key in _COUNTS else f"{sign}.{digits}f"
        column = number_column(key.replace("_", " ").upper(), body[key], number_format)
        if key in is_best and not is_gap:
            column = column.bold_where(is_best[key])
        if margins is not None and key in margins:
            column = column.with_spreads(margins[key].reindex(body.index))
        # A wide table is split between the pairs of networks, and not within one.
        columns.append(replace(column, explains_previous=key.endswith("_nfn") or key in _COUNTS))
    if not is_gap:
        caption += " The best of each row is in bold."
    for each in stand_ins:
        caption += (
            f" {each} is not in the paper: it is shown beside {_STAND_INS[each]}, and is left out "
            "of the mean."
        )
    return CaptionedTable(name, caption, columns, data, footer_rows)
