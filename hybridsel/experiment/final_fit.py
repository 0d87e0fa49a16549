"""Training a config's one pipeline on all rows, as a model to keep."""

import logging
from pathlib import Path

import numpy as np

from hybridsel._core.outputs import check_outputs
from hybridsel._core.threads import only_threads
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.errors import InputError
from hybridsel.experiment.plan import load_datasets
from hybridsel.experiment.versions import versions
from hybridsel.pipeline.feasibility import check_fit
from hybridsel.pipeline.fitting import Fitter
from hybridsel.pipeline.labels import label_pipelines
from hybridsel.pipeline.model import Model
from hybridsel.pipeline.model_file import is_model, save
from hybridsel.pipeline.splitting import row_facts


def fit(
    config: ConfigSource | Config, *, output: str | Path | None = None, jobs: int | None = None
) -> Model:
    """Train a config's one pipeline on all rows, and save it if `output` is given."""
    if not isinstance(config, Config):
        config = load_config(config, imports="unsavable")
    pipeline, *others = config.all_pipelines()
    if others or config.dataset[1:]:
        raise InputError(
            "fit trains one pipeline on one data set, but the config lists several. "
            "Choose with --set, as in --set network=mlp."
        )
    if output:
        output = Path(output).expanduser()
        check_outputs([output], [config.dataset[0].source], ours=is_model(output))
    (dataset,) = load_datasets(config)
    rows = np.arange(len(dataset.y))
    check_fit([pipeline], dataset, len(rows))
    with only_threads(jobs):
        fitter = Fitter(
            dataset, row_facts(dataset)[0].groups, rows, config.encoding, (config.seed,)
        )
        trained = fitter.train(pipeline)
    for note in (note for log in trained.logs for note in log.notes):
        logging.getLogger("hybridsel").warning(note)
    about = {
        "label": " / ".join(name for name in label_pipelines([pipeline])[0] if name != "none"),
        "pipeline": pipeline.written(),
        "dataset": dataset.name,
        "target": dataset.target,
        "rows": len(rows),
        "rows_kept": trained.rows_kept,
        "features_kept": trained.features_kept,
        "versions": versions(),
    }
    missing = config.dataset[0].missing
    model = Model(
        trained.model, dataset.columns, dataset.classes, dataset.class_type, missing, about
    )
    if output:
        save(model, output)
    return model
