"""The figures on the front page are those that the benchmarks wrote."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
README = " ".join((ROOT / "README.md").read_text().split())


def benchmark(suite):
    return pd.read_csv(ROOT / f"results/benchmarks/{suite}.csv")


def test_the_lengths_and_losses_of_the_lists_are_the_benchmarks():
    notes = benchmark("lists").query("stage == 'columns'")["note"]
    tables = pd.DataFrame([dict(re.findall(r"(\w[\w ]*) (-?[\d.]+)", note)) for note in notes])
    mean = tables.astype(float).mean()
    assert (
        f"On {len(tables)} real tables, `columns` keeps {mean['kept']:.0f} columns on average, "
        f"where scikit-learn's `RFECV` keeps {mean['RFECV kept']:.0f}. Against all columns, its "
        f"lists lose {mean['AUC lost']:.1f} points of AUC on average, and those of `RFECV` "
        f"{mean['RFECV AUC lost']:.1f} "
    ) in README


def test_the_gains_over_random_rows_are_the_comparisons():
    results = pd.read_csv(ROOT / "results/selectors.csv")
    gains = results.groupby("selector")["vs_random"].mean()
    by_method = gains.groupby(lambda label: label.partition("(")[0]).mean().drop("random")
    assert (
        f"On {results['dataset'].nunique()} bundled data sets, {(by_method < 0).sum()} of "
        f"{len(by_method)} row selectors are less accurate on average than random rows. Our "
        f"`guided` selector, with a tenth of the rows, is {gains['guided(rows=0.1)']:.1f} points"
    ) in README


def test_the_accuracies_on_new_rows_are_those_of_table_ii():
    mean = pd.read_csv(ROOT / "results/table2-heldout.csv", index_col="dataset")
    mean = mean.drop(["wisconsin", "mean"], errors="ignore").mean(numeric_only=True)
    assert (
        f"{mean['mfcnn_mlp']:.1f} % with MFCNN's rows, and {mean['rnd_mlp']:.1f} % with random rows"
    ) in README


def test_the_table_of_columns_is_the_benchmarks():
    means = benchmark("columns").query("stage == 'mean AUC'").set_index("data")
    page = (ROOT / "docs/methods/columns.md").read_text()
    for title, group in {"7 tall": "design", "6 other tall": "held out", "4 wide": "wide"}.items():
        figures = re.search(rf"^\| {title} \| ([\d.]+) \| ([\d.]+) ", page, re.M).groups()
        aucs = 100 - means.loc[group, ["ours", "theirs"]]
        assert list(map(float, figures)) == pytest.approx(aucs.tolist(), abs=0.051)


def test_the_findings_on_the_second_paper_are_those_of_its_table():
    assert "remove over half of the inputs on average, but find no significant gain" in README
    filters = pd.read_csv(ROOT / "results/tsea-tests.csv").query("family == 'filters'")
    assert filters["inputs_removed"].mean() > 50
    assert filters["p_holm"].min() > 0.05


def test_the_speed_of_the_wrapper_is_the_benchmarks():
    svc = benchmark("coreset").query("stage == 'svc'")
    changes = svc["note"].str.extract(r"AUC \S+ ([+-][\d.]+)")[0].astype(float)
    assert (
        f"an `SVC` trains {svc['ratio'].median():.0f} times sooner on the median of {len(svc)} "
        f"real tables, and loses at most {-changes.min():.1f} points of AUC"
    ) in README
