import pandas as pd
import pytest

from tests.regression.measure import KEYS, RECORDED, RUNS, measure


@pytest.mark.parametrize("run", RUNS)
def test_figures_are_as_recorded(run):
    recorded = pd.read_csv(RECORDED).query("run == @run").set_index(KEYS)
    both = recorded.join(measure(RUNS[run]), how="outer")
    outside = both[~((both["value"] - both["mean"]).abs() <= both["tolerance"])]
    assert outside.empty, f"If the change is meant, run `make record`.\n{outside.to_string()}"
