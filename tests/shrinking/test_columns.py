"""`hybridsel columns`, and the costs of columns in `shrink`."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import hybridsel
from hybridsel import InputError
from hybridsel.data.sources import load_source
from hybridsel.sampling.rows import Rows
from hybridsel.shrinking.column_list import steady_list
from hybridsel.shrinking.prices import read_costs
from hybridsel.task import Classification

COSTS = "column,cost,bundle\nincome,9,\ncents,2,\n<b>lab</b>,30,Lab\nlab2,,lab\nnoise,50,\n"


@pytest.fixture(scope="module")
def frame():
    """Three columns matter. The income is also there in cents."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2400, 4)).round(2))
    frame.columns = ["income", "<b>lab</b>", "lab2", "noise"]
    signal = frame.iloc[:, :3] @ [4, 3, 2] + rng.logistic(size=2400)
    return frame.assign(cents=frame["income"] * 100, part=frame.index % 3, label=signal > 0)


def columns(frame, **options):
    return hybridsel.columns(frame, network=LinearDiscriminantAnalysis(), folds="part", **options)


def test_the_command_lists_the_cheapest_columns_that_do_as_well(command, csv, frame):
    Path("costs.csv").write_text(COSTS)
    result = command("columns", csv(frame), "-o", "list", "--costs", "costs.csv", "--folds", "part")
    assert "The cost is 32 instead of 91." in result.stdout
    assert Path("list/columns.txt").read_text() == "<b>lab</b>\nlab2\ncents\n"
    verdict = json.loads(Path("list/verdict.json").read_text())
    assert (verdict["finding"], verdict["cost"], verdict["cost_all"]) == ("within", 32, 91)
    assert verdict["copies"] == {"income": "cents"}
    assert len(pd.read_csv("list/data.csv")) == len(frame)
    assert set(pd.read_csv("list/curve.csv")["rows"]) == {len(frame)}
    statuses = pd.read_csv("list/ranking.csv", index_col="column")["status"]
    assert statuses[["income", "cents"]].tolist() == ["interchangeable"] * 2
    assert statuses[["lab2", "noise"]].tolist() == ["needed", "no gain"]
    page = Path("list/report.html").read_text()
    assert "interchangeable with cents" in page
    assert "<b>lab" not in page


def test_without_costs_the_first_of_two_copies_is_kept_for_every_seed(frame):
    for seed in range(2):
        answer = columns(frame, seed=seed)
        assert answer.columns == ["income", "<b>lab</b>", "lab2"]
        assert answer.verdict.cost is None


def test_a_budget_is_met_and_the_verdict_says_what_it_loses(frame):
    costs = {"income": 9, "cents": 12, "<b>lab</b>": 30, "lab2": 5, "noise": 1}
    answer = columns(frame, costs=costs, budget=20)
    assert (answer.columns, answer.verdict.cost) == (["income", "lab2"], 14)
    assert answer.verdict.finding == "outside"
    assert answer.ranking.set_index("column")["status"]["<b>lab</b>"] == "over budget"


@pytest.mark.parametrize("function", [hybridsel.columns, hybridsel.shrink])
def test_a_count_is_not_filled_with_copies_and_fewer_columns_are_named(frame, function):
    options = {"selector": "random"} if function is hybridsel.shrink else {}
    learner = LinearDiscriminantAnalysis()
    verdict = function(frame, features=5, network=learner, folds="part", **options).verdict
    assert verdict.columns == ["income", "<b>lab</b>", "lab2", "noise"]
    assert verdict.enough_columns == ["income", "<b>lab</b>", "lab2"]
    assert "--features 3" in " ".join(str(verdict).split())


def test_the_verdict_names_the_kept_columns_that_show_no_gain():
    answer = hybridsel.columns("heart", network="knn", tolerance=0.01)
    spare = answer.ranking.query("kept and status == 'no gain'")["column"].tolist()
    assert answer.verdict.kept_without_gain == spare != []
    assert f"{len(spare)} of the kept columns ({spare[0]}," in " ".join(str(answer.verdict).split())


def test_a_share_may_be_a_percentage_and_the_verdict_says_that_no_row_could_go(frame):
    options = {"network": "knn", "selector": "random", "folds": "part"}
    verdict = hybridsel.shrink(frame, features="40%", tolerance=0, **options).verdict
    assert (verdict.features_kept, verdict.rows_kept) == (2, len(frame))
    assert "All rows are kept" in str(verdict)


def test_a_cheap_band_does_not_shut_out_its_source(frame):
    banded = frame.drop(columns=["noise", "cents"]).assign(band=frame["income"] > 0)
    verdict = columns(banded, costs={"income": 100, "band": 1}, target="label").verdict
    assert (verdict.finding, verdict.columns) == ("within", ["income", "<b>lab</b>", "lab2"])
    assert verdict.needs_encoder


def test_shrink_takes_costs(frame):
    options = {"network": LinearDiscriminantAnalysis(), "selector": "random", "folds": "part"}
    verdict = hybridsel.shrink(
        frame, costs={"income": 9, "cents": 2, "noise": 7}, **options
    ).verdict
    assert (verdict.cost, verdict.cost_all) == (2, 18)
    assert verdict.rows_kept < len(frame)


def test_the_list_is_the_one_that_most_folds_agree_on():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    X[:, 4] = X[:, 0]
    rows = Rows.from_arrays(X, np.arange(200) % 2, Classification([0, 1]))
    ranker = SimpleNamespace(ranking_=np.arange(5), get_support=lambda indices: np.array([0, 1]))

    def chosen(*of_folds):
        return steady_list(ranker, rows, of_folds, seed=0).kept.tolist()

    assert chosen([0, 2]) == [0, 1]
    assert chosen([0, 2], [0, 2], [0, 3]) == [0, 2]
    assert chosen([1, 4], [1, 4], [0, 2], [0, 2], [0, 1]) == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        COSTS,
        "\ufeffColumn;Cost;Bundle\r\nIncome ;9,00;\r\ncents;2;\r\n<b>lab</b>;30;x\r\nlab2;30;x\r\n"
        "noise;50;\r\n",
        "bundle,cost,column\n,$9,income\n,$2,cents\nx,$0,<b>lab</b>\nx,$0,lab2\n,$50,noise\n"
        "x,$30,part\n",
    ],
)
def test_costs_are_read_as_people_write_them(frame, text):
    Path("costs.csv").write_text(text, encoding="utf-8", newline="")
    costs = read_costs("costs.csv", load_source(frame.head(100), drop=["part"]))
    assert costs.of_columns().tolist() == [9, 30, 30, 50, 2]
    assert costs.total(range(5)) == 91


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "column,cost\nincom,1\n",
            "no column 'incom', which is named on line 2. Did you mean 'income'",
        ),
        ("column,price\nincome,1\n", "needs the header `column`, `cost`"),
        ("column,cost\nnoise,2\nincome,-1\n", "'-1' on line 3"),
        ("column,cost\nnoise,2\nincome,\n", "no value on line 3"),
        ("column,cost\nnoise,2\nincome,dear\nlab2,1\n", "'dear' on line 3"),
        ("column,cost\nincome,1\nincome,2\n", "listed again on line 3"),
        ("column,cost,bundle\nincome,1,x\nnoise,2,x\n", "has the costs 1 and 2"),
    ],
)
def test_a_faulty_table_of_costs_gets_one_clear_error(command, csv, frame, text, message):
    Path("costs.csv").write_text(text)
    result = command("columns", csv(frame.head(100)), "-o", "o", "--costs", "costs.csv", status=1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 3}, "give --costs"),
        ({"costs": {"income": 1}, "budget": 3, "reducer": "rfe"}, "Only guided-columns"),
        ({"reducer": "pca"}, "combines all columns"),
        ({"rows": 10}, "use `shrink`"),
    ],
)
def test_a_request_that_cannot_give_a_list_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        columns(frame.head(100), **options)


def test_a_config_gives_costs_by_name(frame):
    reducer = {"name": "guided-columns", "costs": {"income": 9}, "max_cost": 5}
    config = {"dataset": frame.drop(columns="part"), "reducer": reducer, "network": "tree"}
    model = hybridsel.fit(config)
    assert (model.predict(frame.drop(columns="income")) == frame["label"]).mean() > 0.8
