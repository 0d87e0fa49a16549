"""The answer, `--against`, `--only`, `--metric` and several folders, against summary.csv."""

import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import hybridsel
from hybridsel.evaluation.metrics import METRICS, metrics_of
from hybridsel.report.answer import Standings
from hybridsel.report.contents import read_report
from hybridsel.report.page import to_html
from hybridsel.report.significance import TOO_FEW_SETS
from hybridsel.report.tabular.latex import to_latex

STORED = Path(__file__).parents[1] / "stored"
TWO_FOLDS = {"network": "knn", "evaluation": {"folds": 2, "repeats": 1}}


def table(report, name):
    """Return the report's table of that name as a frame, indexed by its first column."""
    exhibits = {
        key: exhibit
        for section in report.sections
        for key, exhibit in (section.exhibits | section.details).items()
    }
    frame = exhibits[name].frame()
    return frame.set_index(frame.columns[0])


def with_names_and_sizes(summary):
    """Return summary.csv with each pipeline's name and size, as the report should give them."""
    stages = summary[["selector", "reducer", "network"]].to_numpy()
    names = [" → ".join(each for each in row if each != "none") for row in stages]
    size = 100 * summary.eval("rows_kept / train_rows * features_kept / features")
    return summary.assign(name=[n if "→" in n else f"all data → {n}" for n in names], size=size)


def run(folder, **config):
    return with_names_and_sizes(hybridsel.run(TWO_FOLDS | config, output=folder, jobs=1).summary)


def name_of(standings, key):
    return standings.row(key)["name"]


@pytest.fixture
def many(folder):
    path = folder("many")
    return path, with_names_and_sizes(pd.read_csv(path / "summary.csv"))


def test_the_wording_of_the_answer():
    """The one golden text. Its folder is stored, so its figures never change."""
    shutil.copytree(STORED / "format-1/results", "stored")
    assert read_report("stored").sections[0].sentences == [
        "Apart from the controls, the best pipeline is mfcnn → cfs → mlp, with 86.67 % accuracy "
        "from 35 % of the rows and 50 % of the columns. Its difference is +1.67 points against "
        "all the data and +8.33 points against random rows. It is also the smallest pipeline "
        "within one point of all the data (85.00 %).",
        "Against all the data, mfcnn → cfs → mlp wins on 1 of 2 folds and loses on 0, with a mean "
        "difference of +1.67 points (95 % interval \N{MINUS SIGN}33.84 to +37.17). The difference "
        "is not significant.",
        "Against random rows, mfcnn → cfs → mlp wins on 2 of 2 folds and loses on 0, with a mean "
        "difference of +8.33 points (95 % interval \N{MINUS SIGN}34.52 to +51.18). The difference "
        "is not significant.",
    ]


def test_the_answer_names_the_best_and_the_smallest_within_a_point(many):
    path, summary = many
    means = summary.groupby("name")[["accuracy", "size"]].mean()
    controls, methods = means.filter(like="all data", axis=0), means.query("size < 100")
    best = methods["accuracy"].idxmax()
    smallest = methods[methods["accuracy"] >= controls["accuracy"].max() - 1]["size"].idxmin()
    report = read_report(path)
    standings = Standings.of(report.datasets)
    assert name_of(standings, standings.best) == best
    assert standings.row(standings.best)["score"] == pytest.approx(methods["accuracy"].max())
    assert name_of(standings, standings.smallest) == smallest
    assert best in report.answer
    assert smallest in report.answer
    shown = table(report, "answer-summary")
    assert shown["accuracy"][:-2].is_monotonic_decreasing
    assert set(shown.index[-2:]) == set(controls.index)
    np.testing.assert_allclose(shown["size %"], means["size"][shown.index], rtol=1e-6)
    gaps = summary.query("name == 'fcnn → knn'")["vs_random"]
    row = shown.loc["fcnn → knn"]
    assert row["vs random rows"] == pytest.approx(gaps.mean())
    assert row["wins vs random rows"] == (gaps > 1e-9).sum()
    assert row["losses vs random rows"] == (gaps < -1e-9).sum()


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log_loss"])
def test_no_pipeline_is_both_smaller_and_better_than_a_pick(many, metric):
    for dataset in read_report(many[0], metric=metric).datasets:
        standings = Standings.of([dataset])
        sizes, gains = standings.means["size"], METRICS[metric].sign * standings.means["score"]
        for key in standings.picks:
            assert name_of(standings, key) in standings.answer()
            assert not ((sizes < sizes[key] - 1e-9) & (gains > gains[key] + 1e-9)).any()


def test_the_opening_compares_each_selector_with_random_rows(many):
    path, summary = many
    opening = " ".join(read_report(path).sections[0].sentences)
    for selector in ("enn", "fcnn", "kmeans"):
        rows = summary[summary["selector"].str.startswith(selector)]
        best = rows.groupby("name")["accuracy"].mean().idxmax()
        wins = (rows[rows["name"] == best]["vs_random"] > 1e-9).sum()
        assert f"Against random rows, {best} wins on {wins} of 4 data sets" in opening


def test_a_test_without_power_says_how_many_data_sets_it_needs(many):
    report = read_report(many[0])
    available, comparisons, needed = "4", "22", "10"
    assert re.findall(r"\d+", report.limits[0]) == [available, comparisons, needed]
    verdicts = table(report, "across-data-sets-against-all-the-data")["verdict"]
    assert set(verdicts) == {TOO_FEW_SETS}


def test_tables_across_data_sets_agree_with_the_summary(many):
    path, summary = many
    report, rows = read_report(path), summary.query("name == 'fcnn → mrmr → knn'")
    expected = {
        "accuracy": rows["accuracy"],
        "row-reduction": 100 * (1 - rows["rows_kept"] / rows["train_rows"]),
        "feature-reduction": 100 * (1 - rows["features_kept"] / rows["features"]),
        "time": 1000 * rows.filter(like="_seconds").sum(axis="columns"),
    }
    for name, values in expected.items():
        column = table(report, f"across-data-sets-{name}-by-data-set")["fcnn → mrmr → knn"]
        np.testing.assert_allclose(
            column[[*rows["dataset"], "mean"]], [*values, values.mean()], 1e-6
        )
    scores = report.sections[1].exhibits["across-data-sets-accuracy-by-data-set"]
    np.testing.assert_allclose(
        scores.frame()["fcnn → mrmr → knn SD"][:4], rows["accuracy_sd"], 1e-6
    )


def test_controls_stand_apart_in_the_table_for_a_paper(many):
    path, summary = many
    exhibits = read_report(path).sections[1].exhibits
    scores = exhibits["across-data-sets-accuracy-by-data-set"]
    methods, controls = scores.columns[1:23], scores.columns[23:]
    assert [each.is_control for each in scores.columns[1:]] == [False] * 22 + [True] * 22
    assert not any(cell.bold for column in controls for cell in column.cells)
    wine = [column.cells[0] for column in methods]
    assert {round(c.value, 6) for c in wine if c.bold} == {round(max(c.value for c in wine), 6)}
    frame = scores.frame().set_index("data set")
    ranks = frame.loc["mean rank"].dropna().filter(regex="(knn|tree)$")
    assert (len(ranks), ranks.mean()) == (22, pytest.approx(11.5))
    expected = summary.query("name == 'fcnn → knn'")["accuracy_random"]
    np.testing.assert_allclose(frame["random rows for fcnn → knn"][:4], expected, 1e-6)
    assert len(exhibits["across-data-sets-critical-difference"].draw.args[0]) == 22
    assert "{controls}" in to_latex(scores, "name")


def test_the_exported_summary_is_one_table_that_keeps_its_caveat(command, many):
    formats = [f"--tables={form}" for form in ("latex", "markdown", "csv")]
    command("report", many[0], "-o", "out", "--only", "answer-summary", *formats)
    latex, markdown = (
        Path(f"out/tables/answer-summary.{end}").read_text() for end in ("tex", "md")
    )
    assert latex.count(r"\begin{table}") == latex.count(r"\begin{tabular}") == 1
    assert all("no verdict against all the data" in each for each in (latex, markdown))
    assert "†" not in markdown
    verdicts = pd.read_csv("out/tables/answer-summary.csv")["verdict vs all the data"]
    assert set(verdicts.dropna()) == {TOO_FEW_SETS}


def test_a_pipeline_is_tested_against_every_other_and_a_method_against_its_peers(many):
    path, summary = many
    scores = summary.pivot(index="dataset", columns="name", values="accuracy")
    tests = table(read_report(path, against="fcnn->knn"), "answer-against-the-others")
    expected = (scores["fcnn → knn"].mean() - scores.mean()).drop("fcnn → knn")
    np.testing.assert_allclose(tests["difference"], expected[tests.index], atol=1e-5)
    assert len(tests) == 23
    tests = table(read_report(path, against="fcnn"), "answer-against-the-others")
    assert len(tests) == 4 * 5
    assert all(each.endswith("mrmr → tree") for each in tests.loc["fcnn → mrmr → tree", "against"])
    with pytest.raises(hybridsel.InputError, match="Did you mean 'fcnn'"):
        read_report(path, against="fcn")


def test_on_one_data_set_another_pipeline_is_tested_as_a_control_would_be(tmp_path):
    row = run(tmp_path, dataset="pima", selector="fcnn", evaluation={"folds": 5}).iloc[0]
    test = table(read_report(tmp_path, against="fcnn"), "answer-against-the-others").iloc[0]
    expected = row[["vs_full", "vs_full_low", "vs_full_high", "vs_full_p"]]
    assert list(test[["difference", "low", "high", "Holm p"]]) == pytest.approx(list(expected))


def test_learners_have_no_control_column_and_the_command_prints_their_tests(command):
    Path("learners.yaml").write_text("{dataset: wine, network: [knn, tree]}")
    assert "vs all data" not in command("run", "learners.yaml", "-o", "learners").output
    result = command("report", "learners", "--against", "knn")
    test = table(read_report("learners", against="knn"), "answer-against-the-others").iloc[0]
    assert re.search(rf"all data → tree +{re.escape(f'{test.difference:+.2f}')} ", result.stderr)
    assert result.stdout == "learners/report.html\n"


def test_a_lower_log_loss_is_better_everywhere(tmp_path):
    sets = [{"source": "wine", "name": name} for name in "abcdef"]
    summary = run(tmp_path, dataset=sets, selector={"name": "random", "rows": 4}, network="tree")
    report = read_report(tmp_path, metric="log_loss", against="random")
    assert list(table(report, "answer-summary").index) == ["random → tree", "all data → tree"]
    standings = Standings.of(report.datasets)
    assert name_of(standings, standings.best) == "random → tree"  # all the data is only a control
    for name in ("across-data-sets-against-all-the-data", "answer-against-the-others"):
        test = table(report, name).iloc[0]
        assert test["difference"] > 0
        assert (test["wins"], test["losses"], test["verdict"]) == (0, 6, "worse")
        assert test["Holm p"] == pytest.approx(stats.binomtest(0, 6).pvalue)
    losses = table(report, "across-data-sets-log-loss-by-data-set")["random → tree"]
    assert losses["a"] == pytest.approx(summary["log_loss"][0])
    assert standings.tolerated_score == pytest.approx(1.01 * summary["log_loss_full"][0])


def test_several_folders_give_the_report_of_one_run_of_them_all(tmp_path):
    run("whole", dataset=["wine", "labor"], selector=["enn", "fcnn"])
    run("a", dataset="wine", selector="enn")
    run("b", dataset=["wine", "labor"], selector="fcnn")
    run("c", dataset="labor", selector=["enn", "fcnn"])
    whole, joined = read_report("whole"), read_report("a", "b", "c")
    assert joined.sections[0].sentences == whole.sections[0].sentences
    for name in (
        "answer-summary",
        "across-data-sets-accuracy-by-data-set",
        "wine-against-random-rows",
    ):
        pd.testing.assert_frame_equal(table(joined, name), table(whole, name), check_like=True)
    partial = read_report("a", "b")
    assert "enn → knn *" in table(partial, "answer-summary").index


def test_labels_tell_apart_the_methods_of_different_folders():
    run("a", dataset="wine", selector={"name": "kmeans", "rows": 0.2})
    run("b", dataset="wine", selector={"name": "kmeans", "rows": 0.4})
    names = set(table(read_report("a", "b"), "answer-summary").index)
    assert names == {"kmeans(rows=0.2) → knn", "kmeans(rows=0.4) → knn", "all data → knn"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "splits wine differently"),
        ({"evaluation": "holdout"}, "splits wine differently"),
        ({"evaluation": "paper"}, "optimistic"),
        ({"encoding": "ordinal"}, "encoding"),
    ],
)
def test_folders_that_cannot_be_compared_are_refused(command, change, message):
    run("a", dataset="wine", selector="enn")
    run("b", dataset="wine", selector="fcnn", **change)
    assert message in command("report", "a", "b", status=1).output


def test_two_tables_of_one_name_stand_apart():
    run("a", dataset={"source": "wine", "name": "mine"})
    run("b", dataset={"source": "labor", "name": "mine"})
    assert [each.name for each in read_report("a", "b").datasets] == ["mine", "mine (b)"]


def test_one_figure_or_table_is_written_by_name(command, many):
    path = many[0]
    command("report", path, "-o", "out", "--only", "critical-difference", "--only", "wine-results")
    assert {each.as_posix() for each in Path("out").rglob("[!.]*.*")} == {
        "out/figures/across-data-sets-critical-difference.pdf",
        "out/tables/wine-results.tex",
    }
    assert (
        "Did you mean 'wine-results'"
        in command("report", path, "--only", "wine-result", status=1).output
    )
    assert "no metric 'acc'" in command("report", path, "--metric", "acc", status=1).output


@pytest.mark.parametrize("metric", metrics_of("classification"))
def test_any_metric_gives_the_report_of_a_run_in_that_metric(metric):
    config = {"dataset": "pima", "selector": "fcnn", "network": "tree"}
    run("plain", **config)
    row = run("own", **config, evaluation=TWO_FOLDS["evaluation"] | {"metric": metric}).iloc[0]
    for report in (read_report("plain", metric=metric), read_report("own")):
        shown = table(report, "answer-summary").loc["fcnn → tree"]
        values = shown[[METRICS[metric].title, "vs all the data", "vs random rows"]]
        assert list(values) == pytest.approx(list(row[[metric, "vs_full", "vs_random"]]))


def test_a_folder_of_format_1_offers_the_metrics_that_it_has(command):
    shutil.copytree(STORED / "format-1/results", "old")
    refusal = command("report", "old", "--metric", "auc", status=1).output
    assert "from: accuracy, balanced_accuracy, f1, log_loss." in refusal
    for metric in ("balanced_accuracy", "f1", "log_loss"):
        report = read_report("old", metric=metric)
        assert report.datasets[0].metric.name == metric
        assert table(report, "answer-summary")[METRICS[metric].title].notna().all()
        assert METRICS[metric].title in report.answer


def test_where_accuracy_cannot_judge_the_answer_says_so_with_auc(csv):
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.05
    row = run(
        "rare", dataset=csv(rng.normal(size=(600, 3)) + 0.5 * y[:, None], y), network="mlp"
    ).iloc[0]
    report = read_report("rare")
    assert report.datasets[0].majority_accuracy == pytest.approx(100 * (1 - y.mean()))
    assert report.limits == Standings.of(report.datasets).baseline_warnings()
    figures = row[["accuracy_majority", "accuracy", "auc"]]
    assert re.findall(r"\d+\.\d+", report.limits[0]) == [f"{value:.2f}" for value in figures]
    assert table(report, "answer-summary")["AUC"].iloc[0] == pytest.approx(row["auc"])
    assert read_report("rare", metric="auc").limits == []
    run("easy", dataset="wine")
    assert read_report("easy").limits == []


def test_a_page_that_is_not_a_report_is_not_replaced(command):
    run("a", dataset="wine")
    Path("report.html").write_text("mine")
    command("report", "a", "-o", ".", status=1)
    assert Path("report.html").read_text() == "mine"


def test_labels_sweeps_and_each_data_sets_own_split_reach_the_page(csv):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "day": np.arange(300) + 0.5})
    timed = {"source": csv(frame, frame["x"] > 0), "time": "day"}
    selector = {"name": "enn", "label": "Ours", "n_neighbors": {"sweep": [1, 3]}}
    hybridsel.run({"dataset": [timed, "wine"], "selector": selector, "network": "knn"}, output="a")
    report = read_report("a", against="Ours")
    assert len({each.protocol for each in report.datasets}) == 2
    page = html.unescape(to_html(report))
    assert all(each.protocol in page for each in report.datasets)
    assert ">Ours(n_neighbors=3) → knn</text>" in page
    assert list(table(report, "answer-against-the-others")["against"]) == ["all data → knn"] * 2


EXPORTS = ["figures/wine-time-by-stage.pdf", "figures/wine-time-by-stage.svg"] + [
    f"tables/answer-summary.{form}" for form in ("tex", "md", "csv")
]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_replaces_an_earlier_one_but_no_file_of_the_users(command, name):
    run("a", dataset="wine")
    arguments = ["report", "a", "--only", "answer-summary", "--only", "time-by-stage"]
    arguments += [f"--figures={form}" for form in ("pdf", "svg")]
    arguments += [f"--tables={form}" for form in ("latex", "markdown", "csv")]
    command(*arguments)
    command(*arguments)
    if name.startswith("figures"):
        Figure().savefig(Path("a", name))
    else:
        Path("a", name).write_text("my own, and the only copy\n")
    mine = Path("a", name).read_bytes()
    assert "did not write" in command(*arguments, status=1).output
    assert Path("a", name).read_bytes() == mine


def test_means_over_different_data_sets_are_called_so():
    run("a", dataset="wine", selector="enn")
    run("b", dataset="labor", selector="fcnn")
    report = read_report("a", "b")
    means = Standings.of(report.datasets).means
    assert set(means["name"][~means["complete"]]) == {"enn → knn *", "fcnn → knn *"}
    assert sum("*" in limit for limit in report.limits) == 1  # it explains the mark


def test_reused_trials_are_named_on_the_page():
    run("a", dataset="wine")
    record = json.loads(Path("a/run.json").read_text())
    record["reused"] = [{"cells": 2, "changed": ["numpy 1.0 to 2.0"]}]
    Path("a/run.json").write_text(json.dumps(record))
    report = read_report("a")
    (limit,) = report.limits
    assert "2 trials" in limit
    assert "numpy 1.0 to 2.0" in limit
    assert limit in to_html(report)


def test_one_data_set_in_two_formats_is_not_counted_as_two(command):
    stored = next((STORED / "format-1").rglob("run.json"))
    record = json.loads(stored.read_text())
    dataset = {"source": "wine", "name": record["datasets"][0]["name"]}
    run("a", dataset=dataset, encoding=record["config"]["encoding"])
    assert "cannot be matched" in command("report", "a", stored.parent, status=1).output


def test_soft_labels_bring_their_own_control_to_the_terminal_and_the_summary(command, config):
    selector = ["enn", {"name": "distilled", "rows": 20, "teacher": "tree"}]
    settings = TWO_FOLDS | {"dataset": "wine", "selector": selector, "network": "tree"}
    assert "vs random rows, soft labels" in command("run", config(**settings), "-o", "a").stdout
    summary = with_names_and_sizes(pd.read_csv("a/summary.csv")).set_index("name")
    gaps = summary["accuracy"] - summary["accuracy_random_soft"]
    assert gaps.notna().tolist() == [False, True]
    shown = table(read_report("a"), "answer-summary")["vs soft-labelled random rows"]
    np.testing.assert_allclose(shown[gaps.index], gaps, atol=1e-5)
    run("b", **settings, reducer=["none", "pca"])
    page = to_html(read_report("b"))
    assert page[page.index('id="answer-summary"') : page.index("</figure>")].count("<table") == 1
