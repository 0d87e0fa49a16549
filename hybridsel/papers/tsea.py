"""The experiment of Tallón-Ballesteros et al. (2013), and tests of its two claims."""

from typing import Any

import pandas as pd

from hybridsel.evaluation.ranks import against_baseline, friedman, mean_ranks
from hybridsel.papers.paper import Runner, Table, formatted

_COLUMNS = ["dataset", "reducer", "network", "accuracy", "accuracy_sd", "features", "features_kept"]
_BASELINE = "tsea"


def tables(settings: dict[str, Any], run: Runner) -> list[Table]:
    results = run(settings, "tsea")
    planned = len(results.pipelines[0].folds)
    summary = results.summary.query(f"folds == {planned}")
    evolved = summary["network"] == "punn"
    method = summary["network"].mask(evolved, _BASELINE)
    method = method.where(summary["reducer"] == "none", summary["reducer"])

    def by_method(values: "pd.Series[Any]") -> pd.DataFrame:
        wide = values.set_axis(pd.MultiIndex.from_arrays([summary["dataset"], method])).unstack()
        return wide.reindex(index=summary["dataset"].unique(), columns=method.unique())

    accuracy = by_method(summary["accuracy"])
    spread = by_method(formatted(summary["accuracy_sd"], " ±{:.1f}"))
    shown = by_method(formatted(summary["accuracy"], "{:.1f}")) + spread
    shown.loc["mean"] = formatted(accuracy.mean(skipna=False), "{:.1f}")
    split = "one split" if results.record["config"]["evaluation"]["fixed_split"] else "new splits"
    caption = (
        f"Test accuracy in percent, ± standard deviation over {planned} run(s) on {split} of "
        "75/25. TSEA alone, TSEA after each filter, then the references; the tree is not C4.5."
    )
    shown = shown.fillna("").rename_axis("data set").reset_index()
    main = Table("tsea", caption, summary[_COLUMNS].round(2), shown)
    if _BASELINE not in accuracy:
        return [main]
    removed = by_method(100 * (1 - summary["features_kept"] / summary["features"])).mean()
    return [main, _tests(accuracy, removed, list(method[evolved].unique()))]


def _tests(accuracy: pd.DataFrame, removed: "pd.Series[float]", evolved: list[str]) -> Table:
    """Two families of tests, each corrected on its own: the filters, and the references."""
    references = [_BASELINE, *(name for name in accuracy if name not in evolved)]
    families = {"filters": accuracy[evolved], "references": accuracy[references]}
    data = pd.concat(
        against_baseline(scores, _BASELINE).assign(
            mean_rank=mean_ranks(scores),
            tsea_mean_rank=mean_ranks(scores)[_BASELINE],
            inputs_removed=removed,
            friedman_p=friedman(scores)[1],
            family=family,
        )
        for family, scores in families.items()
    )
    data = data.rename_axis("method").reset_index()
    shown = pd.DataFrame(
        {
            "method": data["method"],
            "inputs removed %": formatted(data["inputs_removed"], "{:.1f}"),
            "vs tsea": formatted(data["difference"], "{:+.2f}"),
            "wins-ties-losses": data[["wins", "ties", "losses"]].astype(str).agg("-".join, axis=1),
            "Wilcoxon p": formatted(data["p"], "{:.3f}"),
            "Holm p": formatted(data["p_holm"], "{:.3f}"),
            "Friedman p": formatted(data["friedman_p"], "{:.3f}"),
        }
    )
    caption = (
        f"Each method against TSEA alone, on one mean for each of {len(accuracy)} data set(s). "
        "The filters and the references are each one family, for Friedman's test and for Holm."
    )
    return Table("tsea-tests", caption, data.round(4), shown)
