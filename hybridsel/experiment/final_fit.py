"""Training a config's one pipeline on all rows, as a model to keep."""

import logging
from pathlib import Path

from hybridsel._core.files.overwrite_rule import check_outputs
from hybridsel._core.files.paths import user_path
from hybridsel._core.threads import exclusive_threads
from hybridsel.config.labels import label_pipelines
from hybridsel.config.settings import Config, ConfigSource, load_config
from hybridsel.errors import InputError
from hybridsel.evaluation.metrics import metric_for
from hybridsel.experiment.plan import load_datasets
from hybridsel.experiment.provenance import versions
from hybridsel.pipeline.feasibility import check_fit
from hybridsel.pipeline.fit.calibration import calibrated
from hybridsel.pipeline.fit.fitter import Fitter
from hybridsel.pipeline.model import Model
from hybridsel.pipeline.splitting import rows_of, training_rows
from hybridsel.pipeline.storage.model_file import check_savable, is_model, save

_log = logging.getLogger("hybridsel")


def fit(
    config: ConfigSource | Config,
    *,
    output: str | Path | None = None,
    jobs: int | None = None,
    allow_import: bool = False,
) -> Model:
    """Train a config's one pipeline on all rows, and save it if `output` is given."""
    if not isinstance(config, Config):
        config = load_config(config, allow_import=allow_import)
    sources = config.sources()
    listed, *others = config.all_pipelines()
    if others or len(sources) > 1:
        varied = [
            role
            for role in ("selector", "reducer", "network")
            if any(getattr(other, role) != getattr(listed, role) for other in others)
        ]
        keys = " and ".join(["dataset"] * (len(sources) > 1) + varied) or "order"
        raise InputError(
            f"fit trains one pipeline on one data set, but the config lists several under {keys}. "
            "Choose with --set KEY=VALUE. The value replaces the whole entry, so include its "
            "options, as in --set 'selector={name: guided, rows: 0.2}'."
        )
    if output:
        output = user_path(output)
        check_savable(listed.written())
        check_outputs([output], config.input_files, ours=is_model(output))
    (dataset,) = load_datasets(sources)
    positions = training_rows(dataset)
    metric = metric_for(dataset.task.name, config.evaluation.metric)
    pipeline = listed.for_task(dataset.task.name).resolved(dataset.name, metric.name)
    for note in check_fit([pipeline], dataset, len(positions)):
        _log.warning(note)
    with exclusive_threads(jobs):
        rows, _ = rows_of(dataset)
        fitter = Fitter(rows.take(positions), dataset.keep, config.encoding, (config.seed,))
        trained = fitter.train(pipeline)
        fitted = trained.model
        if pipeline.selector:
            fitted = calibrated(fitted, pipeline, fitter, dataset.keep)
    for stage in trained.logs:
        for note in stage.notes:
            _log.warning(note)
    about = {
        "label": " / ".join(name for name in label_pipelines([listed])[0] if name != "none"),
        "pipeline": pipeline.written(),
        "dataset": dataset.name,
        "target": dataset.target,
        "rows": len(positions),
        "rows_kept": trained.rows_kept,
        "features_kept": trained.features_kept,
        "versions": versions([pipeline]),
    }
    missing = config.dataset[0].missing
    model = Model(fitted, dataset.columns, dataset.classes, dataset.class_type, missing, about)
    if output:
        save(model, output)
    return model
