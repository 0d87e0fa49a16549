"""Names for pipelines in tables: each method's name, and the options that tell it from others."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from hybridsel.pipeline.description import BUDGET_KEYS, Chain, Like, PerDataset, Pipeline, Step

_ABSENT = object()


class Label(NamedTuple):
    selector: str
    reducer: str
    network: str


def label_pipelines(pipelines: Sequence[Pipeline]) -> list[Label]:
    """A different label for each pipeline."""
    telling = _telling_options({step for pipeline in pipelines for step in pipeline.steps()})

    def name(steps: Chain) -> str:
        return "+".join(map(name_step, steps)) or "none"

    def name_step(step: Step) -> str:
        settings = step.written()
        if isinstance(step.budget, Like):
            settings["rows"] = f"like {name(step.budget.selector)}"
        elif isinstance(step.budget, PerDataset):
            settings[BUDGET_KEYS[step.role]] = "/".join(map(str, step.budget.budgets.values()))
        shown = [f"{key}={_text(settings[key])}" for key in telling[step] if key in settings]
        return f"{step.name}({', '.join(shown)})" if shown else step.name

    labels = [
        Label(name(p.selector), name((p.reducer,) if p.reducer else ()), name((p.network,)))
        for p in pipelines
    ]
    uses = Counter(labels)
    return [
        label._replace(selector=f"{label.selector} [{pipeline.order}]")
        if uses[label] > 1
        else label
        for label, pipeline in zip(labels, pipelines, strict=True)
    ]


def _telling_options(steps: set[Step]) -> dict[Step, list[str]]:
    """For each step, the options in which steps of its method differ."""
    by_method: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for step in steps:
        by_method.setdefault((step.role, step.name), []).append(step.written())
    differing = {
        method: sorted(
            key
            for key in set().union(*variants)
            if len({repr(variant.get(key, _ABSENT)) for variant in variants}) > 1
        )
        for method, variants in by_method.items()
    }
    return {step: differing[step.role, step.name] for step in steps}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
