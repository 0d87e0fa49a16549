"""The config's keys, defaults and validation, with errors that say how to mend a mistake."""

import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from hybridsel._core.files.paths import user_path
from hybridsel.config.bounds import check_grid_size
from hybridsel.config.dataset_entries import ClassName, Source, listed_sources
from hybridsel.config.parsing import parse_choices
from hybridsel.config.variants import with_variants
from hybridsel.config.yaml_text import read_settings, with_setting
from hybridsel.errors import InputError, suggest
from hybridsel.evaluation.metrics import METRICS
from hybridsel.evaluation.splitters import SPLITTERS, Splitter
from hybridsel.pipeline.description import Order, Pipeline, written
from hybridsel.preprocessing.encoder import Encoding
from hybridsel.registry import DEFAULT_NETWORK, Role

ConfigSource = str | Path | Mapping[str, Any]
_MAX_PROBLEMS = 20  # how many mistakes one error message lists


class Evaluation(BaseModel):
    """The way rows are split and scored. A key that is left out has its splitter's default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    protocol: str = Field(
        "cv",
        description="How the rows are split into training and test rows.",
        json_schema_extra={"enum": list(SPLITTERS)},
    )
    folds: StrictInt | None = Field(
        None, ge=2, description="The number of folds, for `cv`. The default is 5."
    )
    repeats: StrictInt | None = Field(
        None,
        ge=1,
        description="How many times the evaluation is repeated. The default is 2 for `cv`, and "
        "otherwise 1.",
    )
    test_size: float | None = Field(
        None, gt=0, lt=1, description="The share of test rows, for `holdout`. The default is 0.25."
    )
    fixed_split: bool | None = Field(
        None, description="Use the same split in every repeat, and change only the methods' seeds."
    )
    metric: str | None = Field(
        None,
        description="The metric in which pipelines are compared with the controls, and which the "
        "guided methods optimise. The default is accuracy, or r2 for regression.",
        json_schema_extra={"enum": [*METRICS, None]},
    )
    positive: ClassName = Field(
        None,
        description="The positive class, for AUC and F1. The default is the rarer of two classes.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, entry: Any) -> Any:
        """Read a bare protocol, such as `holdout`, as `{protocol: holdout}`."""
        return entry if isinstance(entry, dict) else {"protocol": entry}

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        """Refuse an unknown protocol or metric, and a key that belongs to another protocol."""
        if self.protocol not in SPLITTERS:
            raise InputError(f"unknown protocol. {suggest(self.protocol, SPLITTERS)}")
        if self.metric not in (*METRICS, None):
            raise InputError(f"unknown metric. {suggest(self.metric, METRICS)}")
        for key in self.splitter_settings():
            owners = [name for name, kind in SPLITTERS.items() if hasattr(kind, key)]
            if self.protocol not in owners:
                raise InputError(
                    f"{key} is an option of the protocol {owners[0]}, not of {self.protocol}."
                )
        return self

    def splitter_settings(self) -> dict[str, Any]:
        """Return the splitter's keyword arguments that the user gave."""
        return self.model_dump(exclude={"protocol", "metric", "positive"}, exclude_none=True)

    @property
    def splitter(self) -> Splitter:
        return SPLITTERS[self.protocol](**self.splitter_settings())

    def written(self) -> dict[str, Any]:
        """Return the settings as a config would give them, with the splitter's defaults.

        `repeats` stays None if it was not given, since its default depends on whether a data set
        has its own splits.
        """
        scoring = {"repeats": self.repeats, "metric": self.metric, "positive": self.positive}
        return {"protocol": self.protocol} | asdict(self.splitter) | scoring


def _method_field(role: Role) -> tuple[PlainValidator, PlainSerializer]:
    """Return the validator that parses one role's entry, and the serializer that writes it."""

    def parse(entry: Any, info: ValidationInfo) -> Any:
        return parse_choices(role, entry, bool(info.context and info.context["allow_import"]))

    return PlainValidator(parse), PlainSerializer(lambda chains: list(map(written, chains)))


class Grid(BaseModel):
    """A grid of pipelines: every combination of the selectors, reducers and networks listed."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    selector: Annotated[Any, *_method_field("selector")] = Field(
        "none",
        description="The selector, which chooses rows. Give one, a list to compare, or `{chain: "
        "[enn, fcnn]}` to apply several in turn.",
    )
    reducer: Annotated[Any, *_method_field("reducer")] = Field(
        "none",
        description="The reducer, which keeps or combines columns. Give one, or a list to compare.",
    )
    network: Annotated[Any, *_method_field("network")] = Field(
        DEFAULT_NETWORK,
        description="The learner, which is the model to train. Give one, or a list to compare.",
    )
    order: Order = Field(
        "rows-first",
        description="Whether the selector or the reducer runs first. With `features-first`, the "
        "selector sees the reduced features.",
    )

    def expand(self) -> list[Pipeline]:
        """Return one pipeline for each combination."""
        return [
            Pipeline(selector, reducer[0] if reducer else None, network[0], self.order)
            for selector, reducer, network in product(self.selector, self.reducer, self.network)
        ]


class Config(Grid):
    """An experiment: data sets, one or more grids of pipelines, and how to evaluate them."""

    dataset: Annotated[list[Source], BeforeValidator(listed_sources)] = Field(
        min_length=1,
        description="The data set: a source, a mapping of `source` and its options, or a list of "
        "these.",
    )
    pipelines: list[Grid] = Field(
        [],
        description="A list of grids, each with its own `selector`, `reducer`, `network` and "
        "`order`. A key that a grid lacks is taken from the top level.",
    )
    encoding: Encoding = Field(
        "auto",
        description="How columns are encoded as numbers. `auto` suits each method; `onehot` and "
        "`ordinal` are the conventional, plain encodings.",
    )
    evaluation: Annotated[Evaluation, PlainSerializer(Evaluation.written)] = Field(
        Evaluation(),
        description="The protocol, or a mapping of its options. The default is 5-fold "
        "cross-validation, repeated twice.",
    )
    controls: bool = Field(
        True,
        description="Compare each pipeline with two controls: its learner trained on all the data, "
        "and on as many random rows.",
    )
    seed: StrictInt = Field(
        0,
        ge=0,
        description="The random seed. The same seed gives the same result with any number of jobs.",
    )
    output: Path | None = Field(
        None,
        description="The results folder, relative to the current folder. The default is under "
        "results/.",
    )
    _path: Path | None = None  # of the YAML file, if the config came from one

    @model_validator(mode="before")
    @classmethod
    def _fill_grids(cls, entry: dict[str, Any]) -> dict[str, Any]:
        """Move the top-level methods and order into each grid of `pipelines` that lacks its own."""
        grids = entry.get("pipelines")
        if not (isinstance(grids, list) and grids and all(isinstance(g, dict) for g in grids)):
            return entry
        shared = {key: entry[key] for key in Grid.model_fields if key in entry}
        rest = {key: value for key, value in entry.items() if key not in shared}
        return rest | {"pipelines": [shared | grid for grid in grids]}

    @model_validator(mode="after")
    def _check_grids(self) -> Self:
        """Refuse too many pipelines, and a pipeline without a selector under `paper`."""
        grids = self.pipelines or [self]
        check_grid_size(sum(len(g.selector) * len(g.reducer) * len(g.network) for g in grids))
        lacks_selector = any(not chain for grid in grids for chain in grid.selector)
        if lacks_selector and not self.evaluation.splitter.holds_out:
            raise InputError(
                "the paper protocol tests on the rows that the selector leaves out, so it needs a "
                "selector."
            )
        return self

    @property
    def input_files(self) -> list[Any]:
        """The config's own file and the data files, which no output may replace."""
        return [self._path, *(file for source in self.dataset for file in source.files)]

    def sources(self) -> list[Source]:
        """Return one source for each data set, with globs and OpenML suites expanded."""
        return [each for source in self.dataset for each in source.expanded()]

    @property
    def has_controls(self) -> bool:
        """True if controls are asked for and the protocol has held-out rows to score them on."""
        return self.controls and self.evaluation.splitter.holds_out

    def all_pipelines(self) -> list[Pipeline]:
        """Return the distinct pipelines of all grids, in the order in which they are listed."""
        grids: Sequence[Grid] = self.pipelines or [self]
        listed = [pipeline for grid in grids for pipeline in grid.expand()]
        return with_variants(list(dict.fromkeys(listed)))

    def written(self) -> dict[str, Any]:
        """Return a JSON config that gives the same experiment, with every default filled in."""
        unused = set(Grid.model_fields) if self.pipelines else {"pipelines"}
        return self.model_dump(mode="json", exclude=unused) | {"controls": self.has_controls}


def load_config(
    source: ConfigSource, assignments: Sequence[str] = (), allow_import: bool = False
) -> Config:
    """Read and validate a config, given as the path of a YAML file or as a mapping.

    `assignments` are the KEY=VALUE changes of `--set`. With `allow_import`, the config may name
    classes outside hybridsel. One `InputError` lists the mistakes.
    """
    if isinstance(source, Mapping):
        settings, folder, where = dict(source), Path(), "The config"
    else:
        source = user_path(source)
        settings, folder, where = read_settings(source), source.parent, str(source)
    search_path = list(sys.path)
    if allow_import:
        sys.path.append(str(folder.resolve()))  # a user's module may lie beside the config
    try:
        for assignment in assignments:
            settings = with_setting(settings, assignment)
        assigned_keys = {assignment.partition("=")[0].strip() for assignment in assignments}
        # A path typed in the shell starts from the shell's folder.
        folders = {
            key: Path() if assigned_keys & {"dataset", f"dataset.{key}"} else folder
            for key in ("source", "test")
        }
        context = {"folders": folders, "allow_import": allow_import}
        config = Config.model_validate(settings, context=context)
        config._path = source if isinstance(source, Path) else None
        return config
    except ValidationError as error:
        problems = list(dict.fromkeys(map(_explain, error.errors())))
        separator = "\n  " if len(problems) > 1 else " "
        raise InputError(f"{where}:{separator}{separator.join(problems[:_MAX_PROBLEMS])}") from None
    finally:
        sys.path[:] = search_path


def _explain(problem: Any) -> str:
    """Return one of pydantic's errors as a message that names the key and the remedy."""
    path = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    given = textwrap.shorten(repr(problem["input"]), 100, placeholder=" ...")
    message = f"{problem['msg'].replace('Input should', 'should')}, got {given}."
    if problem["type"] == "extra_forbidden":
        key = path.pop()
        owners = {"dataset": Source, "evaluation": Evaluation, "pipelines": Grid}
        owner: Any = owners[path[0]] if path else Config
        valid = (name for name, field in owner.model_fields.items() if not field.exclude)
        message = f"unknown key {key!r}. {suggest(key, valid)}"
        if owner is Config and key in Source.model_fields:
            message = f"{key!r} is an option of the data set, as in --set dataset.{key}=VALUE."
    elif problem["type"] == "missing":
        message = f"the key {path.pop()!r} is missing."
    elif problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    return f"{'.'.join(path)}: {message}" if path else message
