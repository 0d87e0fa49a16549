"""Budgets in whole columns, columns that must stay, and one ranking for every budget."""

from functools import wraps

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression

import hybridsel
from hybridsel.config.parsing import parse_choices
from hybridsel.pipeline.description import Pipeline, Step
from hybridsel.pipeline.fit.fitter import Fitter
from hybridsel.pipeline.splitting import rows_of
from hybridsel.registry import methods
from tests.methods import QUICK

USERS_SELECTORS = [
    SelectKBest(),
    RFE(LogisticRegression()),
    SelectFromModel(LogisticRegression()),
    SequentialFeatureSelector(LogisticRegression(), cv=2),
]


def frame(rows=400):
    """The class follows a word of eight levels, and two numbers."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["a", "b", "noise", "more_noise"])
    table["word"] = rng.choice(list("stuvwxyz"), rows)
    table["region"] = rng.choice(["north", "south", "east"], rows)
    signal = table["a"] + table["b"] + 3 * table["word"].isin(list("suwy")) - 1.5
    return table.assign(label=np.where(signal + rng.normal(size=rows) / 2 > 0, "yes", "no"))


def fitter(**options):
    dataset = hybridsel.load_dataset(frame(), target="label", **options)
    return Fitter(rows_of(dataset)[0], dataset.keep, "auto", (0,))


def kept(fitting, entry):
    ((step,),) = parse_choices("reducer", entry, True)
    return fitting.keep(Pipeline((), step, Step.registered("network", "mlp")))


@pytest.mark.parametrize("selector", USERS_SELECTORS)
def test_a_users_selector_gets_its_budget_in_whole_columns(selector):
    found = kept(fitter(), {"class": selector, "features": 3})
    assert found.columns.tolist() == [0, 1, 4]
    assert found.rows.categorical.tolist() == [False, False, True]
    assert kept(fitter(), {"class": selector, "features": 1.0}).features_kept == 6


def test_a_selectors_own_setting_counts_columns_too():
    assert kept(fitter(), SelectKBest(k=2)).rows.X.shape[1] == 2


@pytest.mark.parametrize("name", [*methods("reducer"), SelectKBest(), TruncatedSVD()])
def test_no_reducer_drops_a_column_to_keep(name):
    entry = {"name": name, **QUICK.get(name, {})} if isinstance(name, str) else {"class": name}
    ((step,),) = parse_choices("reducer", entry, True)
    fitting = fitter(keep=["region", "noise"])
    found = kept(fitting, entry | ({"features": 3} if step.budget_parameter else {}))
    whole = kept(fitting, {"name": "mrmr", "features": 6}).rows.X
    for column in (2, 5):
        assert (whole[:, [column]] == found.rows.X).all(axis=0).any()
    if step.budget_parameter:
        assert found.features_kept == 3
        assert kept(fitting, entry | {"features": 2}).columns.tolist() == [2, 5]


def test_a_budget_below_the_columns_to_keep_is_refused():
    with pytest.raises(hybridsel.InputError, match="`keep` names 2"):
        hybridsel.shrink(frame(), target="label", keep=["region", "noise"], features=1)


def test_a_projection_beside_kept_columns_is_written_and_saved(tmp_path):
    frame().to_csv(path := tmp_path / "table.csv", index=False)
    hybridsel.shrink(path, keep=["region"], features=3, project=True, output=tmp_path / "small")
    projected = pd.read_csv(tmp_path / "small/projected.csv")
    assert list(projected) == ["region", "z1", "z2", "label"]
    assert projected["region"].equals(pd.read_csv(tmp_path / "small/data.csv")["region"])

    config = {
        "dataset": {"source": str(path), "keep": ["region"]},
        "reducer": {"name": "guided", "features": 3},
    }
    model = hybridsel.fit(config)
    hybridsel.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(
        hybridsel.load(tmp_path / "model.npz").predict_proba(path), model.predict_proba(path)
    )
    assert (model.predict(path) == frame()["label"]).mean() > 0.85


def test_all_budgets_share_one_ranking(monkeypatch):
    fits, fit = [], LogisticRegression.fit

    @wraps(fit)
    def counted_fit(*arguments, **keywords):
        fits.append(1)
        return fit(*arguments, **keywords)

    monkeypatch.setattr(LogisticRegression, "fit", counted_fit)
    fitting, found, fits_so_far = fitter(), [], []
    for count in (3, 1, 5):
        entry = {"name": "guided-columns", "features": count, "teacher": LogisticRegression()}
        found.append(kept(fitting, entry))
        fits_so_far.append(len(fits))
    assert 0 < fits_so_far[0] == fits_so_far[-1]
    assert [each.features_kept for each in found] == [3, 1, 5]
    assert found[0].columns.tolist() == sorted(found[2].reducer.ranker.ranking_[:3]) == [0, 1, 4]
