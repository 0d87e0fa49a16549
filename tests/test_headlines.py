"""The figures on the front page are those that the benchmarks wrote."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def benchmark(suite):
    return pd.read_csv(ROOT / f"results/benchmarks/{suite}.csv")


def test_the_verdict_is_the_one_that_was_printed():
    assert (ROOT / "results/loans-verdict.txt").read_text() in README


def test_the_table_of_rows_is_the_benchmarks():
    measured = benchmark("rows").query("peer == 'all rows, 100 - AUC'").set_index(["stage", "data"])
    lines = re.findall(r"^\| (all rows|`\S+` 10 %).* \| ([\d.]+) \| ([\d.]+) \|$", README, re.M)
    assert len(lines) == 5
    for rows, *figures in lines:
        stage = rows.replace("`", "").replace(" %", "%")
        for learner, figure in zip(("MLP", "LightGBM"), figures, strict=True):
            auc = 100 - measured.loc[(stage, f"{learner}, all"), "ours"]
            assert float(figure) == pytest.approx(auc, abs=0.051)


def test_the_readmes_claim_for_the_default_mlp_agrees_with_the_stored_benchmark():
    assert "as good as default CatBoost on those tables, and trains in under a second" in README
    means = benchmark("real").query("data == 'all' and peer == 'catboost'").set_index("stage")
    assert abs(means.loc["100 - AUC", "ours"] - means.loc["100 - AUC", "theirs"]) < 0.2
    assert means.loc["fit", "ours"] < 1


def test_the_table_of_columns_is_the_benchmarks():
    means = benchmark("columns").query("stage == 'mean AUC'").set_index("data")
    page = (ROOT / "docs/methods/columns.md").read_text()
    for title, group in {"7 tall": "design", "6 other tall": "held out", "4 wide": "wide"}.items():
        figures = re.search(rf"^\| {title} \| ([\d.]+) \| ([\d.]+) ", page, re.M).groups()
        aucs = 100 - means.loc[group, ["ours", "theirs"]]
        assert list(map(float, figures)) == pytest.approx(aucs.tolist(), abs=0.051)
