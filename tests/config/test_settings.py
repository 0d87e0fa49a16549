"""Reading a config: its YAML, its keys, its schema, and the messages for its mistakes."""

import json
from pathlib import Path

import jsonschema
import pytest
from sklearn.base import BaseEstimator

from hybridsel import InputError
from hybridsel.config.labels import label_pipelines
from hybridsel.config.schema import config_schema
from hybridsel.config.settings import load_config
from hybridsel.config.yaml_text import read_settings
from hybridsel.pipeline.description import SET_BY_RUNNER
from hybridsel.registry import METHODS

ROOT = Path(__file__).parents[2]
CONFIGS = [*ROOT.glob("configs/*.yaml"), *ROOT.glob("hybridsel/papers/*.yaml")]
ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9)
)


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(config_schema())


def load(text, *assignments, **options):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config("c.yaml", assignments, **options)


def labels(text, *assignments):
    return [" ".join(each) for each in label_pipelines(load(text, *assignments).all_pipelines())]


def test_plain_values_follow_yaml_1_2():
    config = load("dataset: {source: wine, target: no}\nnetwork: {name: mlp, learning_rate: 1e-3}")
    assert config.dataset[0].target == "no"
    assert config.all_pipelines()[0].network.options["learning_rate"] == 0.001


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_loads(encoding):
    assert load("dataset: wine\r\nseed: 3 # größer\r\n".encode(encoding)).seed == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 3: the key 'seed' is repeated"),
        ("selctor: mfcnn", "unknown key 'selctor'. Did you mean 'selector'"),
        ("evaluation: {fold: 3}", "evaluation: unknown key 'fold'. Did you mean 'folds'"),
        ("evaluation: {folds: 1}", "evaluation.folds: should be greater than or equal to 2"),
        ("evaluation: {test_size: 0.3}", "is an option of the protocol holdout"),
        ("evaluation: {protocol: holdout, folds: 10}", "folds is an option of the protocol cv"),
        ("evaluation: holdot", "Did you mean 'holdout'"),
        ("evaluation: paper", "needs a selector"),
        ("path: wine.csv", "unknown key 'path'"),
        ("selector: {name: guided, teacher: {name: mlp, x: 1}}", "teacher: unknown option 'x'"),
        ("selector: mfcn", "Did you mean 'mfcnn'"),
        ("selector: anteda", "is a reducer, not a selector"),
        ("selector: {name: random, rows: {like: Mine}}", "name or its whole entry: unknown"),
        ("target: class", "dataset.target=VALUE"),
        ("selector: {name: random, rows: 150%}", "rows should be a count"),
        ("selector: []", "the list is empty"),
        ("selector: {rows: 3}", "needs a name"),
        ("selector: {name: enn, rows: 0.2}", "enn: this method decides for itself how many rows"),
        ("selector: {name: random, rows: 1.5}", "rows should be a count"),
        ("selector: {name: random, rows: true}", "rows should be a count"),
        ("reducer: {name: cfs, features: 2}", "takes no 'features'"),
        ("reducer: {name: pca, fit_on: test}", "fit_on cannot be 'test'"),
        ("reducer: {chain: [pca, fda]}", "a chain is a list of selectors"),
        ("reducer: sklearn.decomposition.PCA", "Name a class as"),
        ("network: none", "unknown network 'none'"),
        ("network: {name: mlp, max_itre: 3}", "Did you mean 'max_iter'"),
        ("network: {name: mlp, activation: tanh}", "activation should be 'relu'"),
        ("network: {class: sklearn.svm.SVC}", "--allow-import"),
        ("seed: -1\nnetwork: x", "network: unknown.*\n  seed: should"),
        ("seed: [1", "line 2"),
        ("evaluation:\n\tfolds: 3", "line 3: YAML does not allow tabs"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("seed: " + "[" * 5000, "nested deeper"),
        ("seed: &loop [*loop]", "nested deeper"),
        (ALIASES, "expands past"),
        ("#" * 1_000_001, "over the limit"),
        (f"selector: {{chain: [{'[enn, cnn, pop], ' * 30}]}}", "the limit is 10,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_a_message_that_names_it(text, message):
    with pytest.raises(InputError, match=message):
        load(f"dataset: wine\n{text}")


@pytest.mark.parametrize(
    "path", ["os.system", "subprocess.Popen", "sklearn.cluster.KMeans", "no.Such", "x"]
)
def test_only_estimator_classes_of_the_right_kind_are_imported(path):
    with pytest.raises(InputError, match=r"cannot be a network|cannot import"):
        load(f"dataset: wine\nnetwork: {{class: {path}}}", allow_import=True)


def test_lists_make_a_grid_whose_labels_show_only_what_differs():
    text = """
        dataset: wine
        selector: [{chain: [enn, fcnn]}, {name: random, rows: [1, 1.0, {like: mfcnn}]}]
        reducer: {name: pca, features: 2}
    """
    assert labels(text) == [
        "enn+fcnn pca mlp",
        "random(rows=1) pca mlp",
        "random(rows=1.0) pca mlp",
        "random(rows=like mfcnn) pca mlp",
    ]


def test_several_grids_share_the_keys_above_them():
    text = """
        dataset: wine
        selector: mfcnn
        pipelines: [{reducer: pca}, {reducer: pca, order: features-first}, {network: nfn}, {}, {}]
    """
    assert labels(text) == [
        "mfcnn [rows-first] pca mlp",
        "mfcnn [features-first] pca mlp",
        "mfcnn none nfn",
        "mfcnn none mlp",
    ]


def test_set_reaches_into_short_forms_and_lists():
    text = "dataset: wine\nselector: [none, random, ccs]"
    config = load(text, "selector.rows=0.2", "evaluation.folds=3", "dataset.drop=ash")
    assert [step.budget for p in config.all_pipelines() for step in p.selector] == [0.2, 0.2]
    assert (config.evaluation.folds, config.dataset[0].drop) == (3, ("ash",))


def test_a_data_file_is_found_from_the_config(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/c.yaml").write_text("dataset: my.csv")
    assert load_config("sub/c.yaml").dataset[0].source == str(Path("sub/my.csv"))
    assert load_config("sub/c.yaml", ["dataset=other.csv"]).dataset[0].source == "other.csv"
    tested = load_config("sub/c.yaml", ["dataset.test=new.csv"]).dataset[0]
    assert (tested.source, str(tested.test)) == (str(Path("sub/my.csv")), "new.csv")


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.role}-{method.name}")
def test_every_parameter_is_reachable(method, validator):
    parameters = {k: v for k, v in method.load()().get_params().items() if k not in SET_BY_RUNNER}
    config = load_config({"dataset": "wine", method.role: {"name": method.name, **parameters}})
    validator.validate(config.written())
    assert load_config(config.written()).all_pipelines() == config.all_pipelines()


def test_the_schema_accepts_our_configs_and_refuses_mistakes(command, validator):
    assert json.loads(command("schema").stdout) == validator.schema
    validator.check_schema(validator.schema)
    for path in CONFIGS:
        validator.validate(read_settings(path))
        assert load_config(path, allow_import=True).all_pipelines()
    for mistake in ({"selctor": "enn"}, {"selector": {"name": "enn", "rows": 2}}, {"network": "x"}):
        assert not validator.is_valid({"dataset": "wine", **mistake})


def test_a_source_has_no_key_frame():
    with pytest.raises(InputError, match="unknown key 'frame'"):
        load("dataset: {source: wine, frame: 3}")


def test_a_network_that_cannot_be_fitted_is_refused():
    class Unfit(BaseEstimator):
        def predict(self, X):
            return X

    with pytest.raises(InputError, match="with fit and predict"):
        load_config({"dataset": "wine", "network": Unfit})
