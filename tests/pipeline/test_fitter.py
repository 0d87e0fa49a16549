"""How the stages of a pipeline combine: chains, budgets, orders and shared work."""

import numpy as np
import pytest

import hybridsel
from hybridsel.config.settings import load_config
from hybridsel.learner.training import can_use_weights
from hybridsel.pipeline.fit.fitter import Fitter
from hybridsel.pipeline.splitting import rows_of
from hybridsel.registry import methods
from tests.methods import quick_entries, quick_estimator

GRID = {
    "dataset": ["wine", "breast"],
    "selector": ["mfcnn", {"name": "random", "rows": 0.3}],
    "reducer": ["none", {"name": "anteda", "features": 2, "max_iter": 10}],
    "network": ["mlp", "nfn"],
    "evaluation": {"folds": 3, "repeats": 1},
}


def prototype(role, entry):
    return quick_estimator(methods(role)[entry["name"]])


def test_a_shared_stage_is_computed_once(monkeypatch):
    calls, fit = [], hybridsel.MFCNN.fit
    monkeypatch.setattr(hybridsel.MFCNN, "fit", lambda *given: calls.append(1) or fit(*given))
    hybridsel.run(GRID, jobs=3)
    assert len(calls) == 2 * 3


def test_fit_on_leaves_the_selection_as_it_is():
    reducers = [{"name": "pca", "features": 2, "fit_on": rows} for rows in ("selected", "all")]
    selected, every = hybridsel.run(GRID | {"reducer": reducers, "network": "mlp"}).pipelines[:2]
    for first, second in zip(selected.finished, every.finished, strict=True):
        assert first.kept_rows.tolist() == second.kept_rows.tolist()
        assert first.measures["log_loss"] != second.measures["log_loss"]


def test_a_chain_selects_among_the_rows_of_the_link_before():
    selectors = ["enn", {"chain": ["enn", "fcnn"]}, {"name": "kmeans", "rows": {"like": "enn"}}]
    edited, chained, alike = hybridsel.run({"dataset": "heart", "selector": selectors}).pipelines
    for first, second, third in zip(edited.finished, chained.finished, alike.finished, strict=True):
        assert set(second.kept_rows) < set(first.kept_rows)
        assert len(third.kept_rows) == len(first.kept_rows)


@pytest.mark.parametrize("order", ["rows-first", "features-first"])
def test_every_method_combines_with_every_other(csv, mixed, order):
    selectors, reducers, networks = map(quick_entries, ("selector", "reducer", "network"))
    # A network that takes no weights is refused after a selector that gives some.
    unweighted = [
        e for e in selectors if not getattr(prototype("selector", e), "weighs_rows", False)
    ]
    weighable = [each for each in networks if can_use_weights(prototype("network", each))]
    grids = [
        {"selector": selectors, "reducer": reducers},
        {"selector": unweighted, "network": networks},
        {"selector": [each for each in selectors if each not in unweighted], "network": weighable},
        {"selector": "mfcnn", "reducer": reducers, "network": networks},
    ]
    config = {"dataset": csv(mixed), "pipelines": grids, "order": order, "evaluation": "holdout"}
    results = hybridsel.run(config | {"controls": False})
    assert results.failures.empty
    assert (results.folds["features_kept"] <= 5).all()
    assert results.folds["accuracy"].median() > 70


def test_the_soft_control_trains_its_own_teacher_and_gets_the_same_labels():
    config = load_config({"dataset": "pima", "selector": {"name": "distilled", "rows": 300}})
    (pipeline,) = config.all_pipelines()
    fitter = Fitter(rows_of(hybridsel.load_dataset("pima"))[0], [], "auto", (0,))
    chosen, drawn = (fitter.keep(each).rows for each in (pipeline, pipeline.soft_control()))
    common, in_chosen, in_drawn = np.intersect1d(chosen.ids, drawn.ids, return_indices=True)
    assert 0 < len(common) < len(chosen) == len(drawn)
    np.testing.assert_array_equal(chosen.soft_labels[in_chosen], drawn.soft_labels[in_drawn])


def test_a_share_in_a_chain_is_of_the_rows_that_reach_it():
    selectors = ["enn", {"chain": ["enn", {"name": "kmeans", "rows": np.float64(0.9)}]}]
    edited, chained = hybridsel.run({"dataset": "pima", "selector": selectors}).pipelines
    for first, second, control in zip(
        edited.finished, *[chained.trials[k] for k in ("own", "random")], strict=True
    ):
        assert len(second.kept_rows) == len(control.kept_rows) == round(0.9 * len(first.kept_rows))


def test_like_counts_among_all_features_in_either_order():
    alike = {"selector": {"name": "random", "rows": {"like": "mfcnn"}}, "reducer": "pca"}
    grids = [{"selector": "mfcnn"}, alike, alike | {"order": "features-first"}]
    results = hybridsel.run({"dataset": "sonar", "pipelines": grids, "evaluation": "holdout"})
    assert results.summary["rows_kept"].nunique() == 1


def test_a_scale_that_is_named_holds_after_the_guided_projection():
    networks = [{"name": "mlp", "scale": scale} for scale in ("auto", "none", "standard")]
    config = {"dataset": "sonar", "reducer": "guided", "network": networks, "evaluation": "holdout"}
    auto, none, standard = hybridsel.run(config).summary["log_loss"]
    assert auto == none != standard
