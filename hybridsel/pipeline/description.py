"""Pipelines as a config describes them: which methods, with which settings, before any fitting."""

import json
from collections.abc import Container, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from hybridsel._core.estimators.inspection import changed_parameters, is_estimator, safe_clone
from hybridsel._core.estimators.libraries import library_of
from hybridsel._core.fingerprint import Fingerprint, fingerprint
from hybridsel._core.parameters import defaults
from hybridsel.errors import InputError
from hybridsel.learner.tasks import check_task, following_task, needs_classes
from hybridsel.pipeline.plain_values import plain
from hybridsel.preprocessing.encoder import Scale
from hybridsel.registry import (
    COLUMN_REDUCER,
    DEFAULT_NETWORK,
    LIBRARY_NETWORKS,
    RANDOM_SELECTOR,
    ROW_SELECTOR,
    Method,
    Role,
    imported_method,
    methods,
)
from hybridsel.task import TaskName

Order = Literal["rows-first", "features-first"]
BUDGET_KEYS = {"selector": "rows", "reducer": "features", "network": ""}  # a network has no budget
BUDGET_PARAMETERS = {
    "selector": ("rows",),
    "reducer": (
        "n_components",
        "n_features",
        "k",
        "n_features_to_select",
        "max_features",
        "features",
    ),
}
# Parameters of our classes that the data set decides, and that a config therefore lacks.
SET_BY_RUNNER = ("categorical_features", "date_features", "keep", "task")
_FOR_ANY_TASK = {"selector": ROW_SELECTOR, "reducer": COLUMN_REDUCER, "network": DEFAULT_NETWORK}
VARIANT_KEY = "#variant"  # no parameter can have this name


def budget_parameter(role: Role, parameters: Container[str]) -> str | None:
    """Return which of an estimator's parameters sets its number of rows or features, if any."""
    return next((name for name in BUDGET_PARAMETERS.get(role, ()) if name in parameters), None)


@dataclass(frozen=True)
class Like:
    """A budget of as many rows as another selector keeps in the same fold."""

    selector: "Chain"
    # A random control counts what its own pipeline kept, which may select among reduced features.
    after_reducer: bool = False


@dataclass(frozen=True)
class PerDataset:
    """A budget with its own count or share for each data set, by the data set's name."""

    budgets: Mapping[str, int | float]


@dataclass(frozen=True, eq=False)
class Step:
    """One selector, reducer or network, with all its settings.

    `name` is its name in the registry, or the import path of a user's class. `budget` is how many
    rows or features it keeps, as a count, a share or a rule. `scale` is how its inputs are scaled,
    and `fit_on` says whether a reducer learns from all training rows or from the selected ones.
    """

    role: Role
    name: str
    prototype: Any  # the unfitted estimator, without its budget and seed
    options: Mapping[str, Any] = field(default_factory=dict)  # its parameters, as a config has them
    budget: int | float | Like | PerDataset | None = None
    scale: Scale | Literal["auto"] = "auto"
    fit_on: Literal["selected", "all"] = "all"
    label: str | None = None  # for people alone: it has no part in `key`
    variant: str | None = None  # tells apart steps that are written alike: config/variants.py

    @classmethod
    def registered(cls, role: Role, name: str, budget: Any = None, **given: Any) -> "Step":
        """Return the step for a built-in method, with the given parameters and its defaults."""
        step = cls.of_class(role, name, methods(role)[name].load(), given)
        return step if budget is None else replace(step, budget=budget)

    @classmethod
    def of_class(
        cls, role: Role, name: str, estimator_class: Any, given: Mapping[str, Any]
    ) -> "Step":
        """Return the step for one of a built-in method's classes, with its default budget."""
        options = {**defaults(estimator_class), **methods(role)[name].preset, **given}
        parameter = budget_parameter(role, options)
        budget = options.pop(parameter) if parameter else None
        for key in SET_BY_RUNNER:
            options.pop(key, None)
        if options.get("random_state") is None:
            options.pop("random_state", None)  # the runner derives it from the seed
        return cls(role, name, estimator_class(**options), plain(options), budget)

    @property
    def is_registered(self) -> bool:
        """True for a built-in method, and False for a user's or another library's class."""
        return self.name in methods(self.role)

    @property
    def method(self) -> Method:
        """The step's entry in the registry. A user's class gets one with no special traits."""
        return methods(self.role).get(self.name) or imported_method(self.role, self.name)

    @property
    def keeps_columns(self) -> bool:
        """True for a reducer that keeps some of the user's columns, instead of combining them."""
        return self.method.keeps_columns or hasattr(self.prototype, "get_support")

    @cached_property
    def budget_parameter(self) -> str | None:
        """The name of the estimator's parameter that receives the budget, or None."""
        return budget_parameter(self.role, self.prototype.get_params(deep=False))

    def with_parameters(self, **parameters: Any) -> "Step":
        """Return a copy with these parameters changed, in the estimator and in `options`."""
        prototype = safe_clone(self.prototype).set_params(**parameters)
        return replace(self, prototype=prototype, options={**self.options, **plain(parameters)})

    def for_task(self, task: TaskName) -> "Step":
        """Return the step with the learners that serve this task, or refuse a step that cannot."""
        step = self._following(task)
        step._check_task(task)
        if isinstance(self.budget, Like):
            chain = tuple(each.for_task(task) for each in self.budget.selector)
            return replace(step, budget=replace(self.budget, selector=chain))
        return step

    def _following(self, task: TaskName) -> "Step":
        """Return the step with regressors in place of the classifiers that follow the task."""
        if library_of(self.prototype) and self.name not in LIBRARY_NETWORKS:
            return self  # its class was chosen on purpose
        try:
            prototype = following_task(task, self.prototype)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if prototype is self.prototype:
            return self
        parameters = changed_parameters(prototype)
        if self.is_registered:
            options = self.of_class(self.role, self.name, type(prototype), parameters).options
        else:
            options = {key: plain(parameters.get(key, old)) for key, old in self.options.items()}
        return replace(self, prototype=prototype, options=options)

    def _check_task(self, task: TaskName) -> None:
        """Refuse a method, a network or a teacher that is for another task."""
        is_refused = task not in self.method.tasks or (
            task == "regression" and self.role != "network" and needs_classes(self.prototype)
        )
        if is_refused:
            others = [name for name, each in methods(self.role).items() if task in each.tasks]
            raise InputError(
                f"The {self.role} {self.name} needs classes, but the task is {task}. Choose "
                f"another, such as {_FOR_ANY_TASK[self.role]} (for {task}: {', '.join(others)}), "
                "or set `task` to classification if the numbers are classes."
            )
        if self.role == "network":
            check_task(task, self.prototype, self.name)
        for role in ("teacher", "student"):
            if self.is_registered and (learner := getattr(self.prototype, role, None)) is not None:
                check_task(task, learner, f"The {role} of {self.name}")

    def resolved(self, dataset: str, metric: str | list[str]) -> "Step":
        """Return the step as it runs on the data set of this name, without its label.

        A `PerDataset` budget becomes that data set's number. A built-in method whose `metric`
        parameter is unset gets the experiment's metric.
        """
        budget = self.budget
        if isinstance(budget, PerDataset):
            if dataset not in budget.budgets:
                key = BUDGET_KEYS[self.role]
                raise InputError(f"{self.name}: {key}.per_dataset has no entry for {dataset}.")
            budget = budget.budgets[dataset]
        elif isinstance(budget, Like):
            chain = tuple(step.resolved(dataset, metric) for step in budget.selector)
            budget = replace(budget, selector=chain)
        step = replace(self, budget=budget, label=None)
        if self.is_registered and "metric" in self.options and self.options["metric"] is None:
            return step.with_parameters(metric=metric)
        return step

    def written(self) -> dict[str, Any]:
        """Return the step as a config would give it, in plain JSON values."""
        entry = {"name" if self.is_registered else "class": self.name, **self.options}
        if self.budget is not None:
            entry[BUDGET_KEYS[self.role]] = _written_budget(self.budget)
        if self.role == "reducer":
            entry["fit_on"] = self.fit_on
        if self.label is not None:
            entry["label"] = self.label
        if self.variant is not None:
            entry[VARIANT_KEY] = self.variant
        return entry | {"scale": self.scale}

    @cached_property
    def key(self) -> str:
        """The step's role and settings as canonical JSON, without its label."""
        return json.dumps([self.role, replace(self, label=None).written()], sort_keys=True)

    @cached_property
    def objects(self) -> dict[str, Any]:
        """The estimators that `key` cannot describe in full, by the parameter that holds each.

        Any estimator but one of ours is such an object itself, under the name "self".
        """
        if not type(self.prototype).__module__.startswith("hybridsel."):
            return {"self": self.prototype}
        parameters = self.prototype.get_params(deep=False)
        return {name: value for name, value in parameters.items() if is_estimator(value)}

    @cached_property
    def fingerprint(self) -> Fingerprint:
        """The hash of `objects`, with the classes and functions that they refer to."""
        return fingerprint(self.objects)

    @cached_property
    def identity(self) -> Hashable:
        """A value that two steps share only if their `objects` are interchangeable.

        A class or function is equal only to itself, and so is an object that cannot be hashed.
        """
        digest, definitions = self.fingerprint
        return (digest or id(self.prototype), definitions) if self.objects else None

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        """Compare two steps by their settings, budgets and estimator objects, ignoring labels."""
        if not isinstance(other, Step):
            return False
        # `key` has only the description of the steps that a budget refers to.
        return (self.key, self.budget, self.identity) == (other.key, other.budget, other.identity)


Chain = tuple[Step, ...]  # selectors that run in turn; empty for none


def written(part: Step | Chain | None) -> Any:
    """Return a step or a chain as a config would give it, or "none" if there is no step."""
    if not part:
        return "none"
    if isinstance(part, Step):
        return part.written()
    return {"chain": [step.written() for step in part]} if len(part) > 1 else part[0].written()


def _written_budget(budget: int | float | Like | PerDataset) -> Any:
    """Return a budget as a config would give it: a number, or a mapping for a rule."""
    if isinstance(budget, Like):
        return {"like_reduced" if budget.after_reducer else "like": written(budget.selector)}
    return {"per_dataset": dict(budget.budgets)} if isinstance(budget, PerDataset) else budget


@dataclass(frozen=True)
class Pipeline:
    """A chain of row selectors, an optional feature reducer and a network, not yet fitted."""

    selector: Chain
    reducer: Step | None
    network: Step
    order: Order = "rows-first"

    def __post_init__(self) -> None:
        """Reset `order` and `fit_on` where they have no effect, so equal pipelines share trials."""
        if not (self.selector and self.reducer):
            object.__setattr__(self, "order", "rows-first")
        if self.reducer and (not self.selector or self.order == "features-first"):
            object.__setattr__(self, "reducer", replace(self.reducer, fit_on="all"))

    def for_task(self, task: TaskName) -> "Pipeline":
        """Return the pipeline with the learners that serve this task: see `Step.for_task`."""
        selector = tuple(step.for_task(task) for step in self.selector)
        reducer = self.reducer and self.reducer.for_task(task)
        return Pipeline(selector, reducer, self.network.for_task(task), self.order)

    def resolved(self, dataset: str, metric: str | list[str]) -> "Pipeline":
        """Return the pipeline as it runs on the data set of this name: see `Step.resolved`."""
        selector = tuple(step.resolved(dataset, metric) for step in self.selector)
        reducer = self.reducer and self.reducer.resolved(dataset, metric)
        return Pipeline(selector, reducer, self.network.resolved(dataset, metric), self.order)

    def controls(self) -> dict[str, "Pipeline | None"]:
        """Return the baselines that the pipeline is compared with, by their names in the tables.

        A control that does not apply to this pipeline is None.
        """
        return {
            "full": self.full_control(),
            "random": self.random_control(),
            "random_soft": self.soft_control(),
        }

    def soft_control(self) -> "Pipeline | None":
        """Return the pipeline with a random choice of soft-labelled rows, if it has soft labels.

        The control trains its own teacher, with the same settings and seed.
        """
        if not self.selector or (settings := self.selector[-1].method.soft_control) is None:
            return None
        last = self.selector[-1].with_parameters(**settings)
        return replace(self, selector=(*self.selector[:-1], last))

    def full_control(self) -> "Pipeline":
        """Return the pipeline that trains the same network on all training rows and columns."""
        return Pipeline((), None, self.network)

    def random_control(self) -> "Pipeline | None":
        """Return the pipeline with a stratified random draw of as many rows as its selector keeps.

        A pipeline without a selector has no such control.
        """
        if not self.selector:
            return None
        # Only one of our own selectors, on its own, is known to keep exactly its budget.
        budget = self.selector[-1].budget
        if budget is None or len(self.selector) > 1 or not self.selector[0].is_registered:
            budget = Like(self.selector, after_reducer=self.order == "features-first")
        return replace(self, selector=(Step.registered("selector", RANDOM_SELECTOR, budget),))

    def steps(self) -> Iterator[Step]:
        """Yield every step that the pipeline fits, including those that a budget refers to."""
        pending = [step for step in (*self.selector, self.reducer, self.network) if step]
        while pending:
            step = pending.pop(0)
            yield step
            if isinstance(step.budget, Like):
                pending.extend(step.budget.selector)

    def written(self) -> dict[str, Any]:
        """Return the pipeline as a config would give it, in plain JSON values."""
        parts = {"selector": self.selector, "reducer": self.reducer, "network": self.network}
        return {role: written(part) for role, part in parts.items()} | {"order": self.order}
