"""Table II of Abroudi et al. (2013): as printed, on held-out rows, and the gap to the print."""

from typing import Any

import pandas as pd

from hybridsel.evaluation.splitters import PAPER_LABEL, PAPER_WARNING
from hybridsel.experiment.results import Results
from hybridsel.papers.paper import FOLDER, Runner, Table, formatted

_EXTRA = "wisconsin"  # not in Table I, but the printed figures for breast look like its own
_COUNTS = ["I", "F"]


def printed() -> pd.DataFrame:
    return pd.read_csv(FOLDER / "table2-printed.csv", index_col="dataset")


def tables(settings: dict[str, Any], run: Runner) -> list[Table]:
    evaluation = {"protocol": "paper", "repeats": settings["evaluation"].get("repeats", 1)}
    papers_arms = settings["pipelines"][:3]
    optimistic = run(settings | {"evaluation": evaluation, "pipelines": papers_arms}, "paper")
    held_out = run(settings, "heldout")
    reference = printed()
    reference.loc[_EXTRA] = reference.loc["breast"]
    paper = _by_arm(optimistic, "accuracy").reindex(columns=reference.columns)
    return [
        _table("table2-paper", f"Table II, accuracy in percent. {PAPER_WARNING}", paper),
        _held_out_table(held_out, list(reference.columns)),
        _table(
            "table2-gap",
            "Ours under the optimistic paper protocol, minus the printed Table II.",
            paper - reference.loc[paper.index],
            sign="+",
        ),
    ]


def _by_arm(results: Results, measure: str) -> pd.DataFrame:
    """A row a data set and a column an arm, with the rows and features that HYBRID kept."""
    rows: dict[str, dict[str, float]] = {each["name"]: {} for each in results.record["datasets"]}
    planned = len(results.pipelines[0].folds)
    for line in results.summary.query(f"folds == {planned}").to_dict("records"):
        row = rows[line["dataset"]]
        arm = {"random": "rnd"}.get(name := line["selector"].partition("(")[0], name)
        if arm == "mfcnn" and line["reducer"] != "none":
            arm, row["F"] = "hybrid", line["features_kept"]
        elif arm == "mfcnn":
            row["I"] = round(line["rows_kept"])
        row[f"{'full' if arm == 'none' else arm}_{line['network']}"] = line[measure]
    return pd.DataFrame(list(rows.values()), index=list(rows))


def _held_out_table(results: Results, printed_columns: list[str]) -> Table:
    columns = [*printed_columns, "guided_mlp", "guided_nfn", "full_mlp", "full_nfn"]
    means, lows = (
        _by_arm(results, m).reindex(columns=columns) for m in ("accuracy", "accuracy_low")
    )
    caption = (
        f"Table II on held-out rows: accuracy in percent over {len(results.pipelines[0].folds)} "
        "test sets, ± half an approximate 95 % interval. I counts rows of a training fold. "
        "GUIDED is our method at the same I and F; FULL is all the data."
    )
    margins = (means - lows).drop(columns=_COUNTS)
    return _table("table2-heldout", caption, means, margins, results.protocol)


def _table(
    name: str,
    caption: str,
    values: pd.DataFrame,
    margins: pd.DataFrame | None = None,
    protocol: str = PAPER_LABEL,
    sign: str = "",
) -> Table:
    data = values if margins is None else values.join(margins.add_suffix("_margin"))
    data = data.round(2).assign(protocol=protocol).rename_axis("dataset").reset_index()
    papers_sets = values.drop(index=_EXTRA, errors="ignore")
    mean = papers_sets.drop(columns=_COUNTS).mean(skipna=False).to_frame("mean").T
    body = pd.concat(
        [papers_sets, mean.head(int(len(papers_sets) > 1)), values.loc[values.index == _EXTRA]]
    )
    shown = pd.DataFrame({"data set": body.index}, index=body.index)
    for column in values:
        digits = 0 if column in _COUNTS else 2 if margins is None else 1
        cells = formatted(body[column], f"{{:{sign}.{digits}f}}")
        if margins is not None and column in margins:
            cells += formatted(margins[column].reindex(body.index), " ±{:.1f}")
        shown[str(column).replace("_", " ").upper()] = cells
    if _EXTRA in values.index:
        caption += f" {_EXTRA} is not in the paper: it is shown beside breast, outside the mean."
    return Table(name, caption, data, shown)
