import shutil
from pathlib import Path

import pandas as pd
import pytest

from hybridsel._core.files.output_folder import OutputFolder
from hybridsel.papers import PAPERS
from hybridsel.papers.hybrid import printed
from hybridsel.papers.paper import study_config
from hybridsel.report.tabular.markup import SUFFIXES
from tests.report.examples import compile_latex

RESULTS = Path(__file__).parents[2] / "results"
SMALL = ["table", "--datasets", "wine,breast,wisconsin", "--repeats", 1]


def test_table_two_comes_in_every_form_with_the_same_bytes_at_any_jobs(command):
    shown = command(*SMALL, "-o", "one", "-j", 1).stdout
    command(*SMALL, "-o", "two", "-j", 2)
    for name in ("paper", "heldout", "gap"):
        for form in ("csv", "md", "tex"):
            text = Path(f"one/table2-{name}.{form}").read_text()
            assert text == Path(f"two/table2-{name}.{form}").read_text()
            assert ("optimistic" in text.lower()) == (name != "heldout")
    assert "Optimistic" in shown
    assert "bold" not in shown
    assert " *" in next(line for line in shown.splitlines() if line.startswith("wine  "))
    if shutil.which("pdflatex"):
        inputs = "".join(rf"\input{{{path.as_posix()}}}" for path in Path("one").glob("*.tex"))
        start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        Path("d.tex").write_text(start + inputs + r"\end{document}")
        compile_latex("d.tex")

    paper, held_out, gap = (
        pd.read_csv(f"one/table2-{name}.csv", index_col=0) for name in ("paper", "heldout", "gap")
    )
    columns, sets = list(printed()), ["wine", "breast"]
    assert list(paper)[:8] == list(held_out)[:8] == columns
    assert held_out[["guided_mlp", "guided_nfn", "full_mlp", "full_nfn"]].notna().all(axis=None)
    expected = paper.loc[sets, columns] - printed().loc[sets]
    assert gap.loc[sets, columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.011)
    mean = next(line for line in shown.splitlines() if line.startswith("mean  ")).replace("*", "")
    assert float(mean.split()[1]) == pytest.approx(paper.loc[sets, "rnd_mlp"].mean(), abs=0.011)
    rows = pd.read_csv("one/heldout/folds.csv").query("selector != 'none'")
    assert (rows.groupby(["dataset", "fold"])["rows_kept"].nunique() == 1).all()


def test_the_config_has_the_printed_sets_and_feature_counts():
    settings = study_config("hybrid")
    assert [each["name"] for each in settings["dataset"]] == [*printed().index, "wisconsin"]
    features = settings["pipelines"][2]["reducer"]["features"]["per_dataset"]
    assert features.items() >= printed()["F"].to_dict().items()


def test_sets_that_are_not_bundled_join_by_id():
    def sources(*given):
        return {each["name"]: each["source"] for each in study_config(*given)["dataset"]}

    assert len(sources("tsea")) == 13
    assert len(sources("tsea", ["all"])) == 18
    wanted = {"pima": "pima", "waveform": "openml:60", "parkinsons": "uci:174"}
    assert sources("tsea", ["pima", "waveform", "uci:174"]) == wanted
    assert sources("hybrid", ["magic"], "openml") == {"magic": "openml:1120"}


def test_the_tsea_study_can_keep_one_split(command):
    arguments = ["--datasets", "appendicitis,labor", "--repeats", 2, "--fixed-split", "-o", "out"]
    assert "Holm" in command("table", "--study", "tsea", *arguments).stdout
    table = pd.read_csv("out/tsea.csv")
    assert " ".join(table) == "dataset reducer network accuracy accuracy_sd features features_kept"
    assert len(table) == 2 * 9
    assert (table.query("network == 'knn'")["accuracy_sd"] == 0).all()
    assert pd.read_csv("out/tsea-tests.csv")["p_holm"].between(0, 1).all()


@pytest.mark.parametrize("name", ["tsea.tex", "tsea.csv", "tsea-tests.md"])
def test_a_file_of_the_users_is_refused_before_any_work(command, name):
    Path(name).write_text("dataset,my notes\n")
    result = command("table", "--study", "tsea", "-o", ".", "--overwrite", status=1)
    assert "did not write" in result.stderr
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize("study", PAPERS)
def test_the_published_tables_are_known_as_ours(study):
    names = [name + end for name in PAPERS[study].load().TABLE_NAMES for end in SUFFIXES.values()]
    assert all((RESULTS / name).exists() for name in names)
    OutputFolder(RESULTS).check(names)
