import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine, make_classification

import hybridsel
from hybridsel import InputError, ProductUnitClassifier


def quick(**parameters):
    settings = {"generations": 15, "population_size": 50, "random_state": 0}
    return ProductUnitClassifier(**settings | parameters)


@pytest.fixture
def frame():
    X, y = make_classification(200, 12, n_informative=6, n_classes=3, random_state=0)
    table = pd.DataFrame(X, columns=[f"column {at} (cm)" for at in range(12)])
    table["time"], table["constant"], table["flag"] = 1.7e9 + 100 * X[:, 0], 3.0, X[:, 1] > 0
    return table, np.array(["low", "mid", "high"])[y]


def evaluate(formula, table):
    """Follow the text as a reader would, and return each class's score."""
    known = {name: table[name].to_numpy(float) for name in table}
    scores = {}
    for line in re.sub(r"\n {4,}", " ", formula).splitlines():
        if line.startswith("  "):
            name, expression = line.strip().split(" = ")
            names = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
            code = re.sub(names, lambda match: f"known[{match[0]!r}]", expression)
            known[name] = eval(code.replace("^", "**"), {"known": known, "clip": np.clip})
            if name.startswith("f("):
                scores[name[2:-1]] = known[name] + np.zeros(len(table))
    return pd.DataFrame(scores)


@pytest.mark.parametrize("polish", [False, True])
def test_the_formula_evaluates_to_the_probabilities(frame, polish):
    X, y = frame
    model = quick(polish=polish).fit(X[:100], y[:100])  # the other rows leave the training range
    scores = evaluate(str(model), X)
    assert list(scores) == list(model.classes_)
    assert softmax(scores.to_numpy(), axis=1) == pytest.approx(model.predict_proba(X), abs=1e-4)
    assert "constant" not in str(model)
    assert max(map(len, str(model).splitlines())) <= 100


def test_the_formula_takes_names():
    model = quick()
    assert str(model) == repr(model)
    model.fit([[0, 5], [1, 5], [2, 5], [3, 5]] * 9, [0, 0, 1, 1] * 9)
    assert "[x0] = 1 + clip(x0 / 3, 0, 1)" in str(model)
    assert "[dose]^" in model.formula(["dose", "age"])
    assert "f(ill) = 0" in model.formula(class_names=["well", "ill"])
    with pytest.raises(InputError, match="feature_names should hold 2 names, got 1"):
        model.formula(["dose"])


def test_units_do_not_matter_and_new_rows_are_clipped():
    X, y = make_classification(100, 5, random_state=0)
    model, scaled = quick().fit(X, y), quick().fit(X * 2.0**100, y)
    assert np.array_equal(model.predict_proba(X), scaled.predict_proba(X * 2.0**100))
    far = model.predict_proba([X.max(axis=0) + 1e30, X.min(axis=0) - 1e30])
    assert np.array_equal(far, model.predict_proba([X.max(axis=0), X.min(axis=0)]))


@pytest.mark.parametrize("two_stage", [False, True])
@pytest.mark.parametrize("annealing", [False, True])
def test_without_the_polish_the_fittest_network_is_returned(frame, two_stage, annealing):
    X, y = frame
    model = quick(polish=False, two_stage=two_stage, annealing=annealing, max_nodes=2).fit(X, y)
    own = model.predict_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)]
    assert model.fitness_curve_[-1] == pytest.approx(1 / (1 - np.log(own).mean()), rel=1e-4)
    assert model.fitness_curve_[-1] > model.fitness_curve_[0]
    assert len(model.fitness_curve_) == 15 + two_stage
    assert len(model.coefficients_) <= 2 + two_stage


def test_evolution_alone_finds_a_product():
    X = np.random.default_rng(0).uniform(1, 2, (600, 4))
    y = X[:, 0] ** 2 / X[:, 1] > 1.5
    model = quick(polish=False, generations=100, population_size=200).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.95


@pytest.mark.slow
def test_the_polish_adds_the_nodes_that_many_classes_need_unless_told_not_to():
    data = hybridsel.load_dataset("vowel")
    train = np.random.default_rng(0).random(len(data.y)) < 0.75
    model = quick().fit(data.X[train], data.y[train])
    assert model.score(data.X[~train], data.y[~train]) > 0.85
    assert np.all(np.diff(model.polish_curve_) <= 0)
    assert len(quick(max_nodes=2).fit(data.X, data.y).coefficients_) <= 3
    assert len(quick(max_nodes=2, polish_nodes=7).fit(data.X, data.y).coefficients_) == 7


def test_the_polish_does_not_memorise_a_wide_table():
    data = hybridsel.load_dataset("promoter")
    X = pd.get_dummies(pd.DataFrame(data.X).astype(str)).to_numpy()
    assert quick().fit(X[::2], data.y[::2]).score(X[1::2], data.y[1::2]) > 0.8


@pytest.mark.slow
def test_threads_do_not_change_the_result_and_sampling_is_reported():
    X, y = make_classification(9000, 40, n_informative=6, n_classes=3, random_state=0)
    models = []
    for count in (1, 3):
        with hybridsel.threads(count):
            models.append(quick(generations=3, population_size=100).fit(X, y))
    assert np.array_equal(models[0].predict_proba(X), models[1].predict_proba(X))
    assert "evolution used a sample of 3,846" in models[0].notes_[0]
    assert not quick(generations=1, sample_size=1.0, polish=False).fit(X, y).notes_


@pytest.mark.parametrize("polish", [False, True])
def test_degenerate_tables(polish):
    assert quick(polish=polish).fit([[1], [2]], ["a", "a"]).predict_proba([[3]]).tolist() == [[1]]
    model = quick(polish=polish).fit(np.ones((8, 2)), [0] * 6 + [1] * 2)
    assert model.predict_proba([[0, 9]])[0] == pytest.approx([0.75, 0.25], abs=0.02)
    assert "[x" not in str(model)


def test_a_dozen_rows_do_not_flatten_the_network():
    X, y = load_wine(return_X_y=True)
    model = ProductUnitClassifier(population_size=30, generations=10, random_state=0)
    assert model.fit(X[::15], y[::15]).score(X, y) > 0.8
