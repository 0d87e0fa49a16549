"""Separate descriptions for steps that are written alike but hold different objects.

Two classes from one factory function share a name, and so do two lambdas. Trials, labels and
reports identify a step by its description, so each such step gets a `variant` in it.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from hybridsel._core.fingerprint import fingerprint
from hybridsel.config.labels import identity
from hybridsel.pipeline.description import Like, Pipeline, Step


def with_variants(pipelines: Sequence[Pipeline]) -> list[Pipeline]:
    """Return the pipelines, with a `variant` on each step that another could be mistaken for."""
    variants = _variants([step for pipeline in pipelines for step in pipeline.steps()])
    if not variants:
        return list(pipelines)

    def marked(step: Step) -> Step:
        """Return the step with its variant set, also in the selectors that its budget refers to."""
        budget = step.budget
        if isinstance(budget, Like):
            budget = replace(budget, selector=tuple(map(marked, budget.selector)))
        return replace(step, budget=budget, variant=variants.get(step.identity))

    return [
        Pipeline(
            tuple(map(marked, each.selector)),
            each.reducer and marked(each.reducer),
            marked(each.network),
            each.order,
        )
        for each in pipelines
    ]


def _variants(steps: list[Step]) -> dict[Hashable, str]:
    """Return the variant for each `Step.identity` that shares its description with another."""
    alike: dict[str, dict[Hashable, Step]] = defaultdict(dict)
    for step in steps:
        if step.objects:
            alike[_description_of_objects(step)].setdefault(step.identity, step)
    variants = {}
    for group in (group for group in alike.values() if len(group) > 1):
        # A hash comes before the position, so that `reuse` does not swap reordered steps' trials.
        uses: Counter[str | None] = Counter()
        for step_identity, step in group.items():
            content = fingerprint(step.objects, with_code=True).digest
            uses[content] += 1
            variants[step_identity] = f"{content or 'object'}-{uses[content]}"
    return variants


def _description_of_objects(step: Step) -> str:
    """Return the part of a step's description that covers its `objects`, as JSON."""
    if "self" in step.objects:
        return identity([step.name, step.options])
    return identity({name: step.options.get(name) for name in step.objects})
