"""Record the accuracy regression anew: make record.

Another CPU may round differently, which can act like another seed. So a figure's tolerance is five
standard deviations over ten seeds, plus a little for figures that happened not to vary.
"""

import pandas as pd

from tests.regression.measure import RECORDED, RUNS, measure

SEEDS = range(10)
SLACK = {"accuracy": 0.2, "rows_kept": 1.0, "features_kept": 0.34}


def record(run):
    values = pd.concat([measure(RUNS[run] | {"seed": seed}) for seed in SEEDS], axis=1)
    slack = values.index.get_level_values("measure").map(SLACK)
    table = pd.DataFrame({"mean": values.mean(axis=1), "tolerance": 5 * values.std(axis=1) + slack})
    return table.round(2).reset_index().assign(run=run)


if __name__ == "__main__":
    pd.concat(map(record, RUNS)).to_csv(RECORDED, index=False, lineterminator="\n")
