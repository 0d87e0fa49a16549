import html
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import make_classification
from sklearn.metrics import recall_score

import hybridsel
from hybridsel.cli.report import report as command
from hybridsel.evaluation.ranks import holm
from hybridsel.evaluation.splitters import PAPER_WARNING
from hybridsel.experiment.folder import Folder
from hybridsel.report.contents import read_report
from hybridsel.report.diagnostics import class_shares, recall_of, stage_fits
from hybridsel.report.pipeline_scores import verdict_of
from tests.report.examples import HOSTILE

ALL_TABLES = ("--tables", "latex", "--tables", "markdown", "--tables", "csv")


def write(path, *options):
    CliRunner().invoke(command, [str(path), *options], catch_exceptions=False)
    if "--only" not in options:
        return html.unescape((path / "report.html").read_text(encoding="utf-8"))


def headings(section):
    return {exhibit.heading for exhibit in (section.exhibits | section.details).values()}


def svg_texts(path):
    return [each.text for each in ElementTree.parse(path).iterfind(".//{*}text")]


def test_a_verdict_needs_a_small_p_value():
    cases = [(1, 0.01), (-1, 0.01), (9, 0.05), (9, np.nan)]
    expected = ["better", "worse", "too close to tell", "too few folds to test"]
    assert [verdict_of(*case) for case in cases] == expected


def test_verdicts_are_corrected_within_a_data_set_without_the_controls_themselves(folder):
    report = read_report(path := folder("grid"))
    summary, pipelines = Folder(path).read_results().summary, report.datasets[0].pipelines
    for control, expected in ("random", summary["vs_random_p"][:4]), ("full", summary["vs_full_p"]):
        corrected = [each.gaps[control].p_holm for each in pipelines if control in each.gaps]
        np.testing.assert_allclose(corrected, holm(expected))


def test_a_selector_and_a_reducer_of_one_name_are_different_pipelines(tmp_path):
    config = {
        "dataset": ["heart", "wine"],
        "selector": ["none", "guided"],
        "reducer": ["none", "guided"],
        "evaluation": "holdout",
    }
    summary = hybridsel.run(config, output=tmp_path / "run").summary.query("dataset == 'heart'")
    write(tmp_path / "run", "--tables", "csv")
    table = pd.read_csv(tmp_path / "run/tables/heart-against-all-the-data.csv", index_col=0)
    assert list(table.index) == [
        *("guided features → mlp", "guided rows → mlp", "guided rows → guided features → mlp")
    ]
    np.testing.assert_allclose(table["difference"], summary["vs_full"][1:], atol=1e-6)
    scores = pd.read_csv(tmp_path / "run/tables/across-data-sets-accuracy-by-data-set.csv")
    shown = scores[["all data → mlp", *table.index]].iloc[0]
    np.testing.assert_allclose(shown, summary["accuracy"])


def test_a_folder_of_format_1_has_a_report(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/results", tmp_path / "old")
    page = write(tmp_path / "old")
    assert all(text in page for text in ("mfcnn → cfs → mlp", "86.67", "all data → mlp", "85.00"))


def test_a_clear_loss_is_called_worse_on_each_data_set_and_overall(tmp_path):
    config = {
        "dataset": [{"source": "vowel", "name": name} for name in "abcdef"],
        "selector": {"name": "random", "rows": 22},
        "network": "knn",
        "evaluation": "holdout",
    }
    cost = -hybridsel.run(config, output=tmp_path).summary["vs_full"][0]
    write(tmp_path, "--tables", "csv")
    single = pd.read_csv(tmp_path / "tables/a-against-all-the-data.csv").iloc[0]
    assert (single["difference"], single["verdict"]) == (pytest.approx(-cost), "worse")
    overall = pd.read_csv(tmp_path / "tables/across-data-sets-against-all-the-data.csv").iloc[0]
    assert (overall["losses"], overall["verdict"]) == (6, "worse")


def test_recall_and_balance_agree_with_the_cells(folder):
    dataset = read_report(folder("grid")).datasets[0]
    cells, y = dataset.pipelines[0].result.finished, dataset.overview.y
    truth = np.concatenate([y[cell.test_rows] for cell in cells])
    recall = recall_score(truth, np.concatenate([c.predictions for c in cells]), average=None)
    np.testing.assert_allclose(recall_of(dataset.pipelines[0]), 100 * recall)
    shares = class_shares(dataset.overview, stage_fits(dataset, "selector"))
    assert shares[0][1] == pytest.approx(100 * 268 / 768)
    kept = np.concatenate([y[cell.kept_rows] for cell in cells])
    assert shares[1][1] == pytest.approx(100 * kept.mean())


def test_recall_and_balance_count_each_row_by_its_weight(loans):
    weights = np.exp(loans["x0"].to_numpy())
    config = {"selector": "random", "network": "tree", "evaluation": "holdout"}
    results = hybridsel.run(config | {"dataset": loans.assign(sample_weight=weights)}, output="a")
    dataset = read_report("a").datasets[0]
    balanced = results.summary["balanced_accuracy"][0]
    assert recall_of(dataset.pipelines[0]).mean() == pytest.approx(balanced)
    shares = class_shares(dataset.overview, stage_fits(dataset, "selector"))
    assert shares[0][0] == pytest.approx(100 * np.average(loans["loan"] == "bad", weights=weights))


def test_only_what_applies_is_shown(folder):
    report = read_report(path := folder("plain"))
    _, plain = report.sections
    assert headings(plain) == {"Results", "Recall by class", "Time by stage"}
    (limit,) = report.limits
    assert "`controls: true`" in limit
    assert limit in write(path)
    _, grid = read_report(folder("grid")).sections
    assert headings(grid) - headings(plain) == {
        *("Against random rows", "Against all the data", "Class balance", "Kept rows"),
        *("Accuracy against size", "Against the controls", "Convergence", "Kept row numbers"),
    }
    _, across, first, *_ = read_report(folder("hostile")).sections
    assert "Critical difference" in headings(across)
    assert "Columns chosen" in headings(first)


def test_the_page_is_self_contained_and_changes_no_other_file(folder):
    path = folder("grid")
    before = {each: each.read_bytes() for each in path.rglob("[!.]*") if each.is_file()}
    page = write(path, "--figures", "svg", *ALL_TABLES)
    assert not re.search(r'src=|href="(?!#|data:)|url\((?!#)|@import|>nan<', page)
    assert page == write(path)
    assert all(each.read_bytes() == content for each, content in before.items())


def test_the_paper_protocol_is_labelled_in_every_output(folder):
    path = folder("paper")
    assert PAPER_WARNING in write(path, "--figures", "svg", *ALL_TABLES)
    figures, tables = list(path.glob("figures/*")), list(path.glob("tables/*"))
    assert len(figures) > 10
    assert len(tables) == 3 * 8 + 2  # the row numbers exist only as CSV
    assert all(PAPER_WARNING in " ".join(svg_texts(figure)) for figure in figures)
    for table in tables:
        label = "paper (optimistic)" if table.suffix == ".csv" else PAPER_WARNING
        assert label in table.read_text(encoding="utf-8")


def test_hostile_names_stay_text_in_every_export(folder):
    path = folder("hostile")
    write(path, "--figures", "svg", *ALL_TABLES, "--only", "a-b", "--only", "accuracy-by-data-set")
    assert all(re.fullmatch(r"[a-z0-9-]+\.\w+", each.name) for each in path.glob("[ft]*/*"))
    texts = "".join(svg_texts(path / "figures/a-b-columns-chosen.svg")).replace(" ", "")
    assert all(name.replace(" ", "") in texts for name in HOSTILE)
    table = path / "tables/across-data-sets-accuracy-by-data-set"
    assert "'=1+1" in list(pd.read_csv(table.with_suffix(".csv"))["data set"])
    assert "\n../\\$x\\$ &" in table.with_suffix(".tex").read_text(encoding="utf-8")
    assert "| &lt;script&gt;" in table.with_suffix(".md").read_text(encoding="utf-8")


def test_each_figure_exports_as_pdf(folder):
    path = folder("plain")
    write(path, "--figures", "pdf")
    starts = {each.name: each.read_bytes()[:5] for each in path.glob("figures/*")}
    assert starts == {"wine-recall-by-class.pdf": b"%PDF-", "wine-time-by-stage.pdf": b"%PDF-"}


@pytest.mark.parametrize("name", ["grid", "hostile"])
@pytest.mark.parametrize("share", [0.3, 0.9, 1])
def test_an_interrupted_run_says_what_is_missing(folder, name, share):
    path = folder(name)
    cells = sorted(path.glob("cells/*"))
    lost = round(share * len(cells))
    for cell in cells[:lost]:
        cell.unlink()
    page = write(path, *ALL_TABLES)
    if share < 0.5:
        write(path, "--figures", "svg", "--only", "accuracy-against-size")
    assert f"Incomplete: {lost} of {len(cells)} trials" in page
    assert not re.search(r">[^<]*\bnan\b", page)
    assert all("Incomplete" in " ".join(svg_texts(each)) for each in path.glob("figures/*"))


def test_failed_trials_are_listed_with_their_reason(tmp_path):
    selectors = [{"name": "random", "rows": rows} for rows in (0.5, 178)]
    config = {"dataset": "wine", "selector": selectors, "network": "knn", "evaluation": "paper"}
    reason = hybridsel.run(config, output=tmp_path).failures["reason"][0]
    page = write(tmp_path)
    assert reason in page


def test_many_classes_and_columns_are_cut_to_what_a_figure_holds(tmp_path):
    X, y = make_classification(400, 120, n_informative=12, n_classes=40, random_state=0)
    pd.DataFrame(X).add_prefix("x").assign(y=[f"c{each}" for each in y]).to_csv(
        tmp_path / "wide.csv", index=False
    )
    config = {
        "dataset": str(tmp_path / "wide.csv"),
        "selector": "fcnn",
        "reducer": {"name": "mrmr", "features": [40, 60]},
        "network": "knn",
        "evaluation": "holdout",
    }
    hybridsel.run(config, output=tmp_path / "run")
    exhibits = read_report(tmp_path / "run").sections[1].details
    for name, count in (("recall-by-class", 12), ("class-balance", 12), ("columns-chosen", 30)):
        figure = exhibits[f"wide-{name}"]
        assert len(re.findall(rb">[cx]\d+</text>", figure.render("svg", name))) == count
        assert f"the {count}" in figure.caption


@pytest.mark.parametrize("place", [[], ["-o", "else where/page"]])
def test_the_pages_export_commands_work_in_its_folder_and_leave_it_alone(
    folder, monkeypatch, place
):
    path = folder("plain")
    CliRunner().invoke(command, [str(path), "--details", *place], catch_exceptions=False)
    monkeypatch.chdir(place[-1] if place else path)
    page = Path("report.html").read_text(encoding="utf-8")
    Path("report.html").write_text(edited := page + "my note", encoding="utf-8")
    lines = re.findall(r"^hybridsel report (.*)", html.unescape(page), re.M)
    assert [CliRunner().invoke(command, shlex.split(line)).exit_code for line in lines] == [0, 0]
    assert Path("report.html").read_text(encoding="utf-8") == edited
    assert Path("tables/answer-summary.tex").is_file()
    assert Path("figures/wine-time-by-stage.pdf").is_file()


def test_an_export_in_another_metric_has_its_own_name(folder):
    path = folder("plain")
    write(path, "--only", "answer-summary", "--metric", "accuracy")
    write(path, "--only", "answer-summary", "--metric", "auc")
    write(path, "--only", "answer-summary-log-loss", "--metric", "log_loss")
    assert {each.stem for each in path.glob("tables/*")} == {
        *("answer-summary", "answer-summary-auc", "answer-summary-log-loss")
    }
    assert "mean accuracy" in (path / "tables/answer-summary.tex").read_text(encoding="utf-8")


def test_figures_have_names_and_links_and_a_percent_sign_stays_with_its_number(folder):
    page = write(folder("plain"))
    assert page.count("<svg") == page.count('<svg role="img" aria-label="wine: ') == 2
    assert all(f'href="#{name}"' in page for name in re.findall('<figure id="(.*?)"', page))
    assert re.search(r"\d\N{NO-BREAK SPACE}% accuracy", page)


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(hybridsel.InputError, match="not a results folder"):
        write(tmp_path)
    assert not any(tmp_path.iterdir())
