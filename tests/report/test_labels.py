from hybridsel.config.settings import load_config
from hybridsel.pipeline.labels import Labeller


def described(**config):
    return [each.written() for each in load_config({"dataset": "wine"} | config).all_pipelines()]


def names(pipelines):
    return list(map(Labeller(pipelines).pipeline, pipelines))


def test_a_name_shows_the_stages_in_their_order():
    grid = {"selector": {"chain": ["enn", "fcnn"]}, "reducer": "pca"}
    pipelines = described(
        pipelines=[grid, grid | {"order": "features-first"}, {"selector": "none"}]
    )
    assert names(pipelines) == ["enn+fcnn → pca → mlp", "pca → enn+fcnn → mlp", "all data → mlp"]


def test_a_stage_is_named_after_the_stages_that_it_was_fitted_on():
    reducers = [{"name": "pca", "fit_on": "selected"}, {"name": "cfs", "fit_on": "all"}]
    pipelines = described(selector="enn", reducer=reducers)
    assert [Labeller(pipelines).stage(each, "reducer") for each in pipelines] == [
        "enn → pca",
        "cfs",
    ]


def test_descriptions_that_read_alike_still_get_different_names():
    (plain,) = described()
    pipelines = [plain | {"network": {"class": "a.B", "depth": depth}} for depth in (1, "1")]
    assert names(pipelines) == ["all data → a.B(depth=1)", "all data → a.B(depth=1) #2"]
