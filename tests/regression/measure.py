"""The runs that the accuracy regression repeats: both papers' configs, and the defaults."""

from pathlib import Path

import pandas as pd

import hybridsel
from hybridsel.papers.paper import study_config

RECORDED = Path(__file__).with_name("recorded.csv")
KEYS = ["dataset", "selector", "reducer", "network", "measure"]
_MEASURES = ["accuracy", "rows_kept", "features_kept"]
_SHORT = {"evaluation": {"folds": 3, "repeats": 1}, "controls": False}
_TABLE_1 = [each["name"] for each in study_config("hybrid")["dataset"][:13]]
RUNS = {
    # Quick enough for test_faults.py to compile and run it in broken copies of the package.
    "slice": {
        "dataset": "chess",
        "selector": ["none", "mfcnn"],
        "network": {"name": "mlp", "activation": "logistic"},
        **_SHORT,
    },
    "table2": study_config("hybrid", _TABLE_1) | _SHORT,
    "defaults": {"dataset": _TABLE_1, "network": ["mlp", "nfn"], **_SHORT},
    "tsea": study_config("tsea", ["appendicitis", "heart", "hepatitis", "lymphography", "pima"])
    | _SHORT,
}


def measure(config):
    """Each figure of a run. Over several sets also their means, which vary far less."""
    results = hybridsel.run(config)
    assert results.failures.empty, results.failures
    figures = results.summary.melt(KEYS[:4], _MEASURES, var_name="measure")
    if figures["dataset"].nunique() > 1:
        means = figures.groupby(KEYS[1:], as_index=False)["value"].mean()
        figures = pd.concat([figures, means.assign(dataset="mean")])
    return figures.set_index(KEYS)["value"]
